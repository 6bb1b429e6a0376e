"""Trials under the real installers and environment managers of Python."""

import sys

import pytest

from tests.support.trials import assert_tests_the_base, said, trials_of

pytestmark = pytest.mark.usefixtures("package_index", "way")

CHECK = "import calc; assert calc.SIDE == 'the base', calc.SIDE"
BACKENDS = {
    "setuptools": "setuptools.build_meta",
    "hatchling": "hatchling.build",
    "uv_build": "uv_build",
    "poetry-core": "poetry.core.masonry.api",
}


def write_project(repo, backend, folder=".", source="src"):
    repo.write(
        f"{folder}/pyproject.toml",
        '[project]\nname = "calc"\nversion = "1"\nrequires-python = ">=3.9"\n'
        'scripts.calc-check = "calc:check"\n'
        f'[build-system]\nrequires = ["{backend}"]\nbuild-backend = "{BACKENDS[backend]}"\n',
    )
    repo.write(f"{folder}/tests/check.py", CHECK)
    repo.write(".gitignore", "build/\n")
    module = f"{folder}/{source}/calc/__init__.py"
    repo.write(module, "SIDE = 'the base'\ndef check():\n    assert SIDE.endswith('base'), SIDE\n")
    return module


def change(repo, module):
    repo.commit()
    repo.write(module, repo.read(module).replace("the base", "the change"))


@pytest.mark.parametrize(
    ("backend", "source", "how"),
    [
        ("setuptools", ".", "-e ."),
        ("setuptools", "src", "-e . --config-settings editable_mode=strict"),
        ("setuptools", "src", "."),
        ("hatchling", "src", "-e ."),
    ],
)
def test_installs(repo, real, backend, source, how):
    real("uv")
    change(repo, write_project(repo, backend, source=source))
    repo.run("sh", "-c", f"uv venv -p {sys.executable} && uv pip install -p .venv {how}").ok()
    assert_tests_the_base(repo, "calc-check && python tests/check.py")


@pytest.mark.exhaustive
def test_a_check_that_runs_pip_leaves_the_users_environment_alone(repo, real):
    real("uv")
    change(repo, write_project(repo, "poetry-core"))
    repo.run("uv", "venv", "--seed", "-p", sys.executable).ok()
    assert_tests_the_base(repo, "pip install -q -e . && calc-check && pip uninstall -qy calc pip")


@pytest.mark.parametrize(
    "command", ["uv run calc-check", "uv sync --locked && uv run python tests/check.py"]
)
def test_uv(repo, real, command):
    real("uv")
    module = write_project(repo, "uv_build")
    repo.run("uv", "sync", "-p", sys.executable).ok()
    change(repo, module)
    assert_tests_the_base(repo, command)


def test_uv_whose_cache_lacks_the_build_tools(repo, real, tmp_path, monkeypatch):
    real("uv")
    module = write_project(repo, "poetry-core")
    repo.run("uv", "sync", "-p", sys.executable).ok()
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "emptied"))
    change(repo, module)
    assert_tests_the_base(repo, "uv run calc-check")


@pytest.mark.parametrize("way", ["copy"], indirect=True)
def test_a_copy_links_uvs_cache_only_for_a_script_that_may_use_it(repo, home, monkeypatch):
    monkeypatch.setenv("UV_CACHE_DIR", str(home / "uv"))
    (home / "uv/archive-v0/wheel").mkdir(parents=True)
    (home / "uv/archive-v0/wheel/six.py").write_text("cached")
    repo.write("check.sh", "cat $UV_CACHE_DIR/*/*/six.py 2>/dev/null || echo empty\n")
    repo.commit()
    for added, seen in (("", "empty"), ("# uv sync\n", "cached")):
        repo.append("check.sh", added)
        with trials_of(repo) as sides:
            assert sides.output(sides.change, "sh check.sh").strip() == seen


def test_a_uv_workspace_with_its_environment_elsewhere(repo, real, tmp_path, monkeypatch):
    real("uv")
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str(tmp_path / "elsewhere"))
    module = write_project(repo, "uv_build", "libs/calc")
    repo.write("pyproject.toml", '[tool.uv.workspace]\nmembers = ["libs/*", "app"]\n')
    repo.write(
        "app/pyproject.toml",
        '[project]\nname = "app"\nversion = "1"\ndependencies = ["calc"]\n'
        "[tool.uv.sources]\ncalc.workspace = true\n",
    )
    repo.run("uv", "sync", "--all-packages", "-p", sys.executable).ok()
    change(repo, module)
    assert_tests_the_base(repo, {"run": "uv run calc-check", "cwd": "app"}, tmp_path / "elsewhere")


@pytest.mark.parametrize(
    "kept",
    [
        "in the cache",
        *(
            pytest.param(kept, marks=pytest.mark.exhaustive)
            for kept in ("in the project", "where its config says")
        ),
    ],
)
def test_poetry(repo, real, home, kept):
    real("poetry")
    module = write_project(repo, "poetry-core", "api")
    settings = {
        "in the project": "in-project = true",
        "in the cache": "in-project = false",
        "where its config says": f'path = "{home}/.cache/mine"',
    }
    repo.write("api/poetry.toml", f"[virtualenvs]\n{settings[kept]}\n")
    repo.run("poetry", "-C", "api", "install").ok()
    change(repo, module)
    (home / ".cache").mkdir(exist_ok=True)
    command = "poetry run calc-check"
    if kept == "in the project":
        command = f"poetry install && {command}"
    assert_tests_the_base(repo, {"run": command, "cwd": "api"}, home / ".cache")


def test_nox_with_uv(repo, real):
    real("uv")
    module = write_project(repo, "uv_build")
    repo.write(
        "noxfile.py",
        "import nox\n@nox.session(venv_backend='uv', reuse_venv=True)\ndef tests(session):\n"
        "    session.install('.')\n    session.run('calc-check')\n",
    )
    change(repo, module)
    assert_tests_the_base(repo, "nox -R")
    with trials_of(repo) as sides:
        sides.output(sides.base, {"nox": "tests"})
        assert "the change" in said(sides.run(sides.change, {"nox": "tests"}))


@pytest.mark.parametrize("tool", [pytest.param("nox", marks=pytest.mark.exhaustive), "tox"])
def test_sessions_that_install_with_pip_need_no_network(repo, real, home, tool):
    real("uv")
    module = write_project(repo, "setuptools")
    if tool == "tox":
        repo.run("sh", "-c", f"uv venv -p {sys.executable} && uv pip install -p .venv tox").ok()
    repo.write("tox.ini", "[testenv]\ndeps = six\ncommands = calc-check\n")
    repo.write(
        "noxfile.py",
        "import nox\n@nox.session(venv_backend='virtualenv')\ndef tests(session):\n"
        "    session.install('.', 'six')\n    session.run('calc-check')\n",
    )
    change(repo, module)
    assert_tests_the_base(repo, {"tox": "tox -e py", "nox": "nox"}[tool])


def test_an_installed_pytest_plugin(repo, real, monkeypatch):
    """pytest finds a plugin's modules by itself, to rewrite their assertions."""
    real("uv")
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    module = write_project(repo, "uv_build")
    repo.append("pyproject.toml", '[project.entry-points.pytest11]\ncalc = "calc"\n')
    repo.write("tests/test_side.py", f"def test_side():\n    {CHECK}\n")
    change(repo, module)
    repo.run("sh", "-c", f"uv venv -p {sys.executable} && uv pip install -p .venv pytest .").ok()
    assert_tests_the_base(repo, "pytest -q")
