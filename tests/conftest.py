"""Every test gets a home, a PATH and an environment that cannot reach a real agent or login."""

import os
import shutil
import signal
import sys
from pathlib import Path

import coverage
import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.support.repo import ADDS, Repo  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SYSTEM_TOOLS = (
    "awk basename bash bwrap cat chmod cp cut dirname echo env false git grep head id ip ln ls "
    "make mkdir mktemp mount mv node npm printf rm sed setsid sh sleep sort tail touch tr true "
    "uname unshare wc yes"
)
PYTHON_TOOLS = "boulder boulder-hook invoke mypy nox pytest ruff"


def pytest_sessionfinish():
    """Coverage saves at exit, but xdist kills a worker that is slow to exit."""
    if measuring := coverage.Coverage.current():
        measuring.stop()
        measuring.save()


@pytest.fixture(scope="session", autouse=True)
def signals_reach_children():
    """Under `nohup` or `&` these are ignored, and a child would inherit that but not a handler."""
    for number in (signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def outside_env():
    """The environment as pytest got it, for tests that download a package."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}


@pytest.fixture(scope="session")
def tool_folder(tmp_path_factory, outside_env):
    folder = tmp_path_factory.mktemp("bin")
    search = {
        SYSTEM_TOOLS: f"/usr/bin:/bin:/usr/sbin:/sbin:{outside_env['PATH']}",
        PYTHON_TOOLS: str(Path(sys.executable).parent),
    }
    for names, path in search.items():
        for name in names.split():
            if found := shutil.which(name, path=path):
                (folder / name).symlink_to(found)
    # A symlink would lose the virtual environment.
    for name in ("python", "python3"):
        (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path_factory, tool_folder, monkeypatch, pytestconfig):
    """The fresh HOME. Boulder's own folder is `home / "boulder"`."""
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if not name.startswith(("PYTEST_CURRENT", "PYTEST_XDIST", "COVERAGE_")):
            monkeypatch.delenv(name)
    fresh = {
        "HOME": folder,
        "BOULDER_HOME": folder / "boulder",
        "PATH": tool_folder,
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "BOULDER_TRACEBACK": "1",
        # Compiling the scanner's rules takes seconds, so all tests and runs share them.
        "KF_RULE_CACHE_DIR": pytestconfig.cache.mkdir("scanner-rules"),
        "npm_config_update_notifier": "false",
    }
    for name, value in fresh.items():
        monkeypatch.setenv(name, str(value))
    (folder / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.invalid\n"
        "[init]\ndefaultBranch = main\n[gc]\nauto = 0\n"
    )
    return folder


@pytest.fixture
def needs(outside_env):
    """Skips a test whose program is absent. In CI, which installs them all, it fails."""

    def need(program):
        if not shutil.which(program):
            (pytest.fail if outside_env.get("CI") else pytest.skip)(f"{program} is not installed")

    return need


@pytest.fixture
def user_config(home):
    def write(text):
        (home / "boulder").mkdir(exist_ok=True)
        (home / "boulder/config.toml").write_text(text)

    return write


@pytest.fixture
def folder(tmp_path):
    """An empty folder that is no git repo."""
    return Repo(tmp_path / "work")


@pytest.fixture
def repo(folder):
    """A git repo with no commit."""
    folder.git("init", "-q")
    return folder


@pytest.fixture
def project(repo):
    """A committed module, whose one quick check passes for as long as it adds."""
    repo.write("calc.py", ADDS)
    repo.write(".gitignore", "__pycache__/\n.pytest_cache/\n")
    # As a linter it gets no trial on the base, which would cost each test half a second.
    repo.checks(adds="grep -q 'a + b' calc.py # lint")
    repo.commit("Start")
    return repo


@pytest.fixture(params=["overlay", "copy"])
def way(request, home, monkeypatch, outside_env):
    """Each way of isolation in turn. Only where namespaces are switched off may one be missing."""
    monkeypatch.setenv("BOULDER_ISOLATION", request.param)
    if request.param == "overlay" and outside_env.get("BOULDER_TEST_NO_NAMESPACES"):
        pytest.skip("user namespaces are switched off")
    return request.param
