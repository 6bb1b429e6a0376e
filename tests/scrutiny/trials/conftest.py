import tempfile
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def temporary(home, monkeypatch):
    """Boulder's temporary folder. Its path is short enough for a socket."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setattr(tempfile, "tempdir", folder)
        yield Path(folder)
