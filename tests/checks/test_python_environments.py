"""A check runs in the project's environment, wherever people keep that, and in no other."""

import os
import venv

import pytest

from boulder.checks.environment import environment

CASE = """\
import sys, unittest
class T(unittest.TestCase):
    def test_it(self):
        self.assertTrue(sys.prefix.endswith("/venv"))
"""


def make(folder, mark="pyvenv.cfg"):
    (folder / "bin").mkdir(parents=True)
    (folder / mark).touch()
    return str(folder / "bin")


def first_on_path(repo, cwd=None):
    return environment(repo.root, cwd)["PATH"].split(os.pathsep)[0]


@pytest.mark.parametrize("name", [".venv", "venv", "env", "shop-3.12", ".pixi/envs/default"])
def test_one_in_the_folder_outranks_the_roots(folder, name):
    at_root = make(folder.root / "venv")
    assert first_on_path(folder, "api/src") == at_root
    own = make(folder.root / "api" / name)
    assert first_on_path(folder, "api/src") == own


def test_the_active_one_wins_unless_it_is_another_projects(folder, tmp_path, monkeypatch):
    own = make(folder.root / "api/venv")
    for active in (tmp_path / "elsewhere", folder.root / "api/py39"):
        monkeypatch.setenv("VIRTUAL_ENV", str(active))
        assert first_on_path(folder, "api") == f"{active}/bin"
    monkeypatch.setenv("VIRTUAL_ENV", str(folder.root / "worker/venv"))
    assert first_on_path(folder, "api") == own
    assert "VIRTUAL_ENV" not in environment(folder.root, "api")


def test_pipenvs_is_found_by_the_project_that_it_names(folder, home):
    kept = home / ".local/share/virtualenvs/work-x"
    programs = make(kept)
    (kept / ".project").write_text("/another/project")
    assert first_on_path(folder) != programs
    (kept / ".project").write_text(str(folder.root))
    assert first_on_path(folder) == programs


def test_condas_is_found_by_its_name(folder, home, monkeypatch):
    programs = make(home / "miniforge/envs/shop", "conda-meta")
    (home / ".conda").mkdir()
    (home / ".conda/environments.txt").write_text(f"{home}/miniforge\n{home}/miniforge/envs/shop\n")
    monkeypatch.setenv("CONDA_PREFIX", str(home / "miniforge"))
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "base")
    assert first_on_path(folder) != programs
    folder.write("environment.yml", "name: shop\r\n")
    assert first_on_path(folder) == programs


def test_a_root_that_is_no_python_project_takes_its_only_ones(folder):
    folder.write("backend/requirements.txt", "")
    programs = make(folder.root / "backend/venv")
    assert first_on_path(folder) == programs
    folder.write("pyproject.toml", "")
    assert first_on_path(folder) != programs


def test_a_venv_that_git_does_not_ignore_and_that_has_no_pytest(repo):
    repo.write("tests.py", CASE)
    tree = repo.json("verify", code=1)["tree"]
    venv.create(repo.root / "venv", symlinks=True)
    done = repo.json("verify")
    assert (done["checks"][0]["tests"]["passed"], done["tree"]) == (1, tree)

    repo.write("test_more.py", "def test_more():\n    assert True\n")
    [check] = repo.json("verify", code=1)["checks"]
    assert check["status"] == "not-run"
    assert check["reason"].startswith("pytest is not installed in venv/")
    assert "lacks. Install it there" in repo.boulder("doctor").out
    assert "/venv/" in repo.json("init", "--dry-run")["files"][".gitignore"].splitlines()
