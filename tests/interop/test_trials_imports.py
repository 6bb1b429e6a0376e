"""However a project is installed, a check in a trial imports the variant. The files that installers
leave are written by hand here; test_trials_python.py has the real ones."""

import os
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.repo import Repo
from tests.support.trials import assert_tests_the_base, said, trials_of

pytestmark = pytest.mark.usefixtures("way")

WANTS_BASE = "import calc.core; assert calc.core.SIDE == 'the base', calc.core.SIDE"
FINDER = """
import sys, importlib.util
class Finder:
    def find_spec(self, name, path=None, target=None):
        if name == "calc":
            return importlib.util.spec_from_file_location(name, {init!r})
sys.meta_path.{added}Finder())
"""


@pytest.fixture
def calc(repo):
    repo.write("pyproject.toml", '[project]\nname = "My-Calc"\n')
    repo.write("src/calc/__init__.py", "")
    repo.write("src/calc/core.py", "SIDE = 'the base'\n")
    repo.write("tests/check.py", WANTS_BASE)
    repo.write(".gitignore", "env/\n")
    repo.commit()
    repo.write("src/calc/core.py", "SIDE = 'the change'\n")
    return repo


def environment_at(folder):
    """Its site-packages."""
    venv.create(folder, symlinks=True)
    script = Repo(folder).write("bin/calc-check", f"#!{folder}/bin/python\n{WANTS_BASE}\n")
    script.chmod(0o755)
    return Repo(next(folder.glob("lib/*/site-packages")))


def install(calc, site, how):
    source = calc.root / "src"
    if how == "path":
        site.write("calc.pth", f"{source}\n")
    elif how == "link":
        (site.root / "calc").symlink_to(source / "calc")
    elif how == "wheel":
        for file in source.glob("calc/*.py"):
            site.write(f"calc/{file.name}", file.read_bytes())
        site.write("my_calc-1.dist-info/RECORD", "calc/__init__.py,,\ncalc/core.py,,\n")
    else:
        added = {"last finder": "append(", "first finder": "insert(0, "}[how]
        site.write("finds.py", FINDER.format(init=f"{source}/calc/__init__.py", added=added))
        site.write("calc.pth", "import finds\n")


@pytest.mark.parametrize("how", ["path", "link", "wheel", "last finder", "first finder"])
def test_an_install_leads_to_the_copy_and_never_fills_a_gap_in_it(calc, how):
    calc.write("src/calc/added.py", "")
    install(calc, environment_at(calc.root / ".venv"), how)
    assert_tests_the_base(calc, "python tests/check.py")
    with trials_of(calc) as sides:
        sides.output(sides.change, "python -c 'import calc.added'")
        assert not sides.run(sides.base, "python -c 'import calc.added'").outcome.passed


@pytest.mark.parametrize(
    "command",
    [
        "calc-check",
        "PYTHONPATH=tests python tests/check.py",
        "env -i .venv/bin/python -I tests/check.py",
        ". .venv/bin/activate; PYTHONPATH= python tests/check.py",
        """python -c 'import subprocess; subprocess.run("calc-check", check=True)'""",
    ],
)
def test_however_python_is_started(calc, command):
    install(calc, environment_at(calc.root / ".venv"), "path")
    assert_tests_the_base(calc, command)


def test_an_environment_in_a_subfolder(calc):
    install(calc, environment_at(calc.root / "tests/env"), "path")
    assert_tests_the_base(calc, {"run": "PYTHONPATH= env/bin/calc-check", "cwd": "tests"})


def test_an_environment_outside_the_repo_is_not_written_to(calc, tmp_path, monkeypatch):
    outside = tmp_path / "outside"
    install(calc, environment_at(outside), "path")
    monkeypatch.setenv("PATH", f"{outside}/bin:{os.environ['PATH']}")
    installs = """python -c 'import sys; open(sys.prefix + "/installed", "w")'"""
    assert_tests_the_base(calc, f"PYTHONPATH= calc-check && {installs}", outside)


def test_a_python_outside_any_environment(calc, home):
    site = sysconfig.get_path("purelib", "posix_user", {"userbase": home / ".local"})
    install(calc, Repo(Path(site)), "path")
    assert_tests_the_base(calc, f"PYTHONPATH=tests {sys._base_executable} tests/check.py")


def test_a_library_with_the_name_of_one_of_the_repos_folders_is_left_alone(calc):
    site = environment_at(calc.root / ".venv")
    site.write("tests/__init__.py", "print('the library')")
    site.write("other-1.dist-info/RECORD", "tests/__init__.py,,\n")
    with trials_of(calc) as sides:
        assert sides.output(sides.base, "python -I -c 'import tests'") == "the library\n"


def test_the_projects_own_sitecustomize_still_runs(calc):
    calc.write("src/sitecustomize.py", "print('customized')")
    with trials_of(calc) as sides:
        check = {"run": "python -c pass", "env": {"PYTHONPATH": "src"}}
        assert sides.output(sides.change, check) == "customized\n"


def test_the_work_trees_code_never_runs_in_place_of_the_variants(calc, tmp_path, way):
    """No hook reaches this Python, and it is told where the work tree is."""
    install(calc, environment_at(tmp_path / "hidden"), "path")
    python = "$ABOVE/hidden/bin/python -I -c 'from calc.core import SIDE; print(SIDE)'"
    with trials_of(calc) as sides:
        trial = sides.run(sides.base, {"run": python, "env": {"ABOVE": str(tmp_path)}})
    assert {"overlay": "the base", "copy": "PermissionError"}[way] in said(trial)


def test_a_wheel_from_an_unusual_folder_in_a_shared_namespace(repo):
    repo.write("setup.py", "setup(name='ns-calc', package_dir={'': 'source'})")
    repo.write("source/ns/calc.py", "SIDE = 'the base'\n")
    repo.commit()
    site = environment_at(repo.root / ".venv")
    for side in (repo.write("source/ns/calc.py", ""), site.write("ns/calc.py", "")):
        side.write_text("SIDE = 'the change'\n")
    site.write("ns_calc-1.dist-info/RECORD", "ns/calc.py,,\n")
    site.write("ns/other.py", "")
    check = "from ns import calc, other; assert calc.SIDE == 'the base', calc.SIDE"
    assert_tests_the_base(repo, f'python -c "{check}"')
