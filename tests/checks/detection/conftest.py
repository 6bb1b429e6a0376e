import json

import pytest

from boulder.checks.detection import detect
from boulder.checks.detection.folders import Layout


@pytest.fixture
def detected(repo):
    """Writes files, with a dict as JSON, and detects."""

    def write_and_detect(files, *, split=False):
        for path, content in files.items():
            repo.write(path, json.dumps(content) if isinstance(content, dict) else content)
        return detect(Layout(repo.root), split=split)

    return write_and_detect
