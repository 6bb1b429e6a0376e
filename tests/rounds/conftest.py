import pytest

from tests.support.executor import BROKEN, Executor


@pytest.fixture
def executor(repo, user_config, outside_env):
    """Its repo's one quick check passes once `add` adds. No run is open yet."""
    if outside_env.get("BOULDER_TEST_NO_NAMESPACES"):
        pytest.skip("user namespaces are switched off")
    repo.write("calc.py", BROKEN)
    repo.write("notes.txt", "Kept\n")
    repo.write(".gitignore", "__pycache__/\n.pytest_cache/\n.env\n*.log\nbuild/\n")
    repo.checks(adds="grep 'a + b' calc.py || { echo It still subtracts; exit 1; } # lint")
    return Executor(repo, user_config)
