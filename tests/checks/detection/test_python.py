"""Which runner a Python project gets, and through which package manager."""

import sys

import pytest

PLAIN = "def test_it():\n    assert True\n"
CASE = """\
import unittest
class T(unittest.TestCase):
    def test_it(self):
        self.assertTrue(1)
"""
BARE_CLASS = "class TestBare:\n    one = 1\n\n    def test_it(self):\n        assert self.one\n"
DJANGO_CASE = CASE.replace("import unittest", "from django import test").replace("unittest", "test")
MANAGE = "import django\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'shop.settings')\n"
SITE = {"manage.py": MANAGE, "cart/tests.py": DJANGO_CASE}
PYTEST = "pytest -q -o pythonpath=."
UV = {"pyproject.toml": "[project]\ndependencies = ['pytest']\n", "uv.lock": "", "test_a.py": PLAIN}


def environment(name, *programs, made_by=""):
    files = {f"{name}/pyvenv.cfg": f"home = /usr/bin\n{made_by}", f"{name}/bin/python": ""}
    return files | {f"{name}/bin/{program}": "" for program in programs}


def runs(found):
    return [(check.cwd, check.command) for check in found.checks.values()]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"tests.py": CASE}, "python -m unittest"),
        ({"tests.py": PLAIN}, f"{PYTEST} -o 'python_files=test_*.py *_test.py tests.py'"),
        ({"lib/tests.py": "def test_odd(n):\n    return n % 2\n", "test_a.py": PLAIN}, PYTEST),
        ({"tests/test_a.py": CASE}, "python -m unittest discover -s tests"),
        ({"tests/test_a.py": CASE, "tests/__init__.py": ""}, "python -m unittest"),
        ({"a_test.py": CASE}, "python -m unittest discover -p '*test*.py'"),
        (
            {"tests/test_a.py": CASE, "tests/unit/test_b.py": CASE},
            "python -m unittest discover -s tests && python -m unittest discover -s tests/unit",
        ),
        ({"test_a.py": CASE, "test_b.py": PLAIN}, PYTEST),
        ({"tests.py": f"class TestConfig:\n    DEBUG = 1\n\n{CASE}"}, "python -m unittest"),
        (
            {"test_a.py": f"{CASE}{BARE_CLASS}class U(TestBare, T):\n    pass\n"},
            "python -m unittest",
        ),
        ({"test_a.py": CASE + BARE_CLASS}, PYTEST),
        ({"test_a.py": CASE, "conftest.py": ""}, PYTEST),
        ({"test_a.py": CASE, "requirements/dev.txt": "pytest-cov\n"}, PYTEST),
        (
            {"test_a.py": CASE, "requirements.txt": "pytest\n"} | environment("env", "pytest"),
            PYTEST,
        ),
        (
            {"test_a.py": CASE, "requirements.txt": "pytest\n"} | environment("env"),
            "python -m unittest",
        ),
        ({"src/a.py": "", "test_a.py": f"from src import a\n{PLAIN}"}, PYTEST),
        ({"manage.py": "import flask\n", "tests.py": CASE}, "python -m unittest"),
        (SITE, "python manage.py test"),
        (SITE | {"test_login.py": PLAIN, "requirements.txt": "pytest\n"}, "python manage.py test"),
        (
            SITE | {"shop/settings/test.py": "from .base import *\n"},
            "python manage.py test --settings=shop.settings.test",
        ),
        (
            {"manage.py": MANAGE, "test_a.py": PLAIN, "requirements.txt": "pytest-django\n"},
            "pytest -q --ds=shop.settings -o pythonpath=.",
        ),
        (
            {"src/manage.py": MANAGE, "src/test_a.py": DJANGO_CASE}
            | {"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = shop.settings\n"},
            "pytest -q -o pythonpath=src",
        ),
        ({"src/manage.py": MANAGE, "tests/test_a.py": DJANGO_CASE}, "python src/manage.py test"),
        (
            {"tests/settings.py": "INSTALLED_APPS = []\n", "tests/tests.py": CASE}
            | {"tests/forms.py": "from django import forms\n"},
            "python -m django test --settings=tests.settings",
        ),
        ({"runtests.py": "", "tests/test_a.py": DJANGO_CASE}, "python runtests.py"),
        (
            {"tests/manage.py": MANAGE, "tests/test_a.py": DJANGO_CASE},
            "python tests/manage.py test",
        ),
        (
            {"tests/settings.py": "INSTALLED_APPS = []\n", "tests/test_a.py": DJANGO_CASE},
            "python -m django test --settings=tests.settings",
        ),
    ],
)
def test_the_runner_is_the_one_that_the_tests_need(detected, files, expected):
    assert runs(detected(files)) == [(None, expected)]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pytest.toml", '[pytest]\npythonpath = ["lib"]\n'),
        (".pytest.toml", '[pytest]\r\n"pythonpath" = ["lib"]\r\n'),
        (".pytest.ini", "[pytest]\npythonpath: lib\n"),
        ("pyproject.toml", '[tool.pytest]\npythonpath = ["lib"]\n'),
        ("pyproject.toml", '[tool]\npytest.ini_options.pythonpath = "lib"\n'),
        ("setup.cfg", "[tool:pytest]\naddopts = -o pythonpath=lib\n"),
    ],
)
def test_the_projects_own_pythonpath_stays(detected, file, text):
    assert runs(detected({"test_a.py": PLAIN})) == [(None, PYTEST)]
    assert runs(detected({file: text})) == [(None, "pytest -q")]


def test_a_site_in_a_subfolder_runs_there_with_the_manager_above(detected):
    site = {f"web/{path}": text for path, text in SITE.items()}
    found = detected(site | {"pyproject.toml": "", "uv.lock": ""})
    assert runs(found) == [("web", "uv run --frozen python manage.py test")]


def test_only_init_looks_for_missing_migrations(repo, detected):
    assert list(detected(SITE | {"shop/settings.py": "NAME = DIR / 'db.sqlite3'\n"}).checks) == [
        "tests"
    ]
    written = {check["name"]: check["command"] for check in repo.json("init")["checks"]}
    assert written["migrations"] == "python manage.py makemigrations --check --dry-run"
    assert "db.sqlite3" in repo.read(".gitignore").splitlines()


@pytest.mark.parametrize(
    ("files", "has_uv", "start"),
    [
        (environment(".venv", made_by="uv = 0.9\n"), True, "uv run"),
        (environment(".venv", made_by="uv = 0.9\n"), False, "pytest"),
        (environment(".venv"), True, "pytest"),
        (environment("venv"), True, "pytest"),
    ],
)
def test_uv_runs_only_the_environment_that_it_made(detected, on_path, files, has_uv, start):
    if has_uv:
        on_path("uv")
    assert detected(UV | files).checks["tests"].command.startswith(start)


def test_pipenv_is_used_where_it_is_installed(detected, on_path):
    assert runs(detected({"Pipfile": "", "tests.py": CASE})) == [(None, "python -m unittest")]
    on_path("pipenv")
    assert runs(detected({})) == [(None, "pipenv run python -m unittest")]


def test_a_session_for_several_pythons_gives_way_to_the_environment(detected):
    noxfile = "@nox.session(python=['3.9', '3.13'])\ndef tests(s):\n    s.run('pytest')\n"
    assert runs(detected({"noxfile.py": noxfile, "test_a.py": PLAIN})) == [(None, "nox -s tests")]
    found = detected(environment("venv", "pytest"))
    assert runs(found) == [(None, PYTEST)]
    assert "several Pythons" in found.notes[0]


def test_a_missing_environment_is_named(detected):
    [note] = detected({"api/requirements.txt": "flask\n", "api/tests.py": CASE}).notes
    assert "link it as api/.venv" in note
    assert detected(environment("api/env")).notes == []


@pytest.mark.parametrize(
    ("file", "run"), [("pyrightconfig.json", "pyright"), ("ty.toml", "ty check")]
)
def test_other_type_checkers(detected, file, run):
    assert detected({file: ""}).checks["types"].run == run


def test_with_no_environment_tox_brings_the_packages(detected, on_path):
    minor = sys.version_info.minor
    listed = f"[tox]\nenvlist =\n    py27-dj1\n    py{{39, 3{minor}}}-dj{{42,52}}, docs\n"
    on_path("tox")
    assert detected(SITE | {"tox.ini": listed}).checks["tests"].run.split()[:3] == [
        *("tox", "-e", f"py3{minor}-dj42")
    ]
    assert runs(detected(environment("venv"))) == [(None, "python manage.py test")]


def test_no_mypy_from_outside_the_environment(detected):
    assert runs(detected({"mypy.ini": ""})) == [(None, "mypy .")]
    found = detected(environment("venv"))
    assert (found.checks, found.notes) == ({}, ["Left out `mypy .`: it is not installed in venv/."])
