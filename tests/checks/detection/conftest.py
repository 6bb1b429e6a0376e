import json
import os

import pytest

from boulder.checks.detection import detect
from boulder.checks.detection.folders import Layout


@pytest.fixture
def detected(repo):
    """Writes files, with a dict as JSON, and detects."""

    def write_and_detect(files, *, for_init=False):
        for path, content in files.items():
            repo.write(path, json.dumps(content) if isinstance(content, dict) else content)
        return detect(Layout(repo.root), for_init=for_init)

    return write_and_detect


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    """Puts a program of that name on PATH. Detection only looks for it."""

    def add(name):
        (tmp_path / name).touch(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    return add
