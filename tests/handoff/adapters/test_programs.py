"""A program runs from wherever people install one, and brings no more than it needs."""

import os
import shutil
import sys
import venv

import pytest

from boulder.errors import BoulderError


def test_an_npm_global_package_under_a_version_manager(
    confinement, define, send, script, tmp_path, monkeypatch
):
    prefix = tmp_path / "nvm/v22"
    script(prefix / "bin/runtime", '. "$1"')
    script(prefix / "lib/node_modules/helper/index.js", "echo from a dependency")
    script(prefix / "share/private", "echo LEAK")
    body = f"sh {prefix}/lib/node_modules/helper/index.js; sh {prefix}/share/private; true"
    script(prefix / "lib/node_modules/@a/agent/cli.js", body, "#!/usr/bin/env -S runtime")
    (prefix / "bin/agent").symlink_to("../lib/node_modules/@a/agent/cli.js")
    (tmp_path / "current").symlink_to(prefix)
    monkeypatch.setenv("PATH", f"{tmp_path}/current/bin:{os.environ['PATH']}")
    assert send(define(command=["agent"])) == "from a dependency\n"


def test_a_pipx_program_finds_its_packages(confinement, define, send, script, tmp_path):
    environment = tmp_path / "pipx/venvs/agent"
    venv.create(environment, symlinks=True)
    (next(environment.glob("lib/*/site-packages")) / "agent.py").write_text("print('imported')")
    program = script(environment / "bin/agent", "import agent, zlib", f"#!{environment}/bin/python")
    (tmp_path / "agent").symlink_to(program)
    assert send(define(command=[str(tmp_path / "agent")])) == "imported\n"


@pytest.mark.parametrize("interpreter", ["python3", sys.executable])
def test_a_script_named_in_argv_is_readable(confinement, define, send, home, interpreter):
    (home / "agent.py").write_text("print(input().upper())")
    assert send(define(command=[interpreter, "-u", "~/agent.py"]), b"hello") == "HELLO\n"


def test_a_shim_brings_its_version_manager(define, send, script, tmp_path):
    script("pyenv/libexec/pyenv", f'"{tmp_path}/pyenv/versions/3/bin/$2"')
    script("pyenv/versions/3/bin/agent", "echo chosen")
    shim = script("pyenv/shims/agent", f'exec "{tmp_path}/pyenv/libexec/pyenv" exec agent')
    assert send(define(command=[str(shim)])) == "chosen\n"


@pytest.mark.parametrize("entry", [".", "", "../installed"])
def test_a_relative_path_entry_finds_nothing(define, install, monkeypatch, entry):
    program = install("agent", "cat")
    assert define(command=["agent"]).missing() is None
    monkeypatch.chdir(program.parent)
    monkeypatch.setenv("PATH", f"{entry}:/nowhere")
    assert "not on PATH" in define(command=["agent"]).missing()
    assert "absolute path" in define(command=["./agent"]).missing()


def test_what_cannot_start_is_missing(define, script, monkeypatch):
    program = script("agent.sh", "cat")
    monkeypatch.chdir(program.parent)
    assert define(command=["sh", str(program)], read=["~/notes"]).missing() is None
    assert "absolute path" in define(command=["sh", "agent.sh"]).missing()
    assert "Start each path" in define(command=["sh", str(program)], read=["notes"]).missing()
    script(program, "cat", "#!/usr/bin/env absent-runtime")
    assert "needs absent-runtime" in define(command=[str(program)]).missing()


@pytest.mark.parametrize("form", ["program", "script", "link", "interpreter"])
def test_a_program_inside_the_workspace_is_refused(define, send, script, folder, tmp_path, form):
    def command(place):
        program = script(place / "agent.sh", "echo ran")
        link = tmp_path / f"link-to-{place.name}"
        link.symlink_to(program)
        shutil.copy("/bin/sh", place / "runtime")
        user = script(f"uses-{place.name}", "echo ran", f"#!{place}/runtime")
        forms = {"program": [program], "script": ["sh", program], "link": [link]}
        return [str(word) for word in forms.get(form, [user])]

    assert send(define(command=command(tmp_path / "outside"))) == "ran\n"
    with pytest.raises(BoulderError, match=r"adapter\.unconfined.*inside the workspace"):
        send(define(command=command(folder.root)))


def test_the_workspaces_virtual_environment_is_passed_over(
    define, send, script, folder, monkeypatch
):
    for name in ("sh", "bwrap"):
        script(folder.root / ".venv/bin" / name, f"touch {folder.root}/ran")
    monkeypatch.setenv("PATH", f"{folder.root}/.venv/bin:{os.environ['PATH']}")
    reply = send(define(command=[str(script("agent", "echo $PATH", "#!/usr/bin/env sh"))]))
    assert "/usr/bin" in reply
    assert str(folder.root) not in reply
    assert not (folder.root / "ran").exists()
