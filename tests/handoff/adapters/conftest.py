import os
from pathlib import Path

import pytest

from boulder.config.user import UserConfig
from boulder.handoff.adapters import find_adapter


@pytest.fixture
def define():
    """The adapter that these settings give in a user's config."""

    def define(name="mine", **settings):
        table = {key.replace("_", "-"): value for key, value in settings.items()}
        return find_adapter(name, UserConfig.parse({"adapters": {name: table}}, "test", "test"))

    return define


@pytest.fixture
def send(folder):
    def send(adapter, packet=b"{}", model=None, root=None):
        with adapter.open(root or folder.root, model) as channel:
            return channel.send(packet)

    return send


@pytest.fixture
def script(tmp_path):
    """Writes a program, by default a shell script, at a path under the test's folder."""

    def script(path, body, first_line="#!/bin/sh"):
        target = tmp_path / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(f"{first_line}\n{body}\n")
        target.chmod(0o755)
        return target

    return script


@pytest.fixture
def install(script, monkeypatch):
    """Writes a script, and puts its folder first on PATH."""

    def install(name, body, **options):
        program = script(Path("installed", name), body, **options)
        monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
        return program

    return install


@pytest.fixture(params=["bubblewrap", "landlock"])
def confinement(request, install, needs):
    if request.param == "bubblewrap":
        needs("bwrap")
    else:
        install("bwrap", "echo 'bwrap: user namespaces are off' >&2; exit 1")
    return request.param
