import shutil

import pytest


@pytest.fixture
def program(outside_env):
    """The path of an outside program, which the tests' own PATH leaves out."""

    def find(name):
        path = shutil.which(name, path=outside_env["PATH"])
        assert path, f"Install {name}, as .ci/run does."
        return path

    return find
