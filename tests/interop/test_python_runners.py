"""pytest and unittest, really run, directly and behind other programs."""

import subprocess
import sys

import pytest

from boulder.checks.runners import rerun_command
from tests.support.checks import Bench, assert_named_for_their_kinds, statuses, verdict

CALC = """
    def add(a, b):
        return (a +
                b)

    def sub(a, b):
        return a - b
"""
ADDS = "from calc import add\ndef test_adds():\n    assert add(1, 2) == 3\n"
FAILS = "def test_fails():\n    assert 1 + 1 == 3\n"
PASSED = {"tests/test_a.py::test_adds": "passed"}


@pytest.fixture
def bench(tmp_path):
    files = {"calc.py": CALC, "conftest.py": "", "tests/test_a.py": ADDS}
    return Bench(tmp_path / "a project").write(files)


def test_each_kind_of_pytest_result(bench):
    kinds = """
        import pytest
        class TestRule:
            @pytest.mark.parametrize("who", ["kim::900101"])
            def test_who(self, who): assert who == "lee"
        @pytest.mark.xfail
        def test_known(): assert False
        @pytest.mark.xfail
        def test_lucky(): pass
        @pytest.fixture
        def leaky():
            yield
            raise OSError
        def test_leaks(leaky): pass
    """
    bench.write({"tests/test_b.py": kinds, "tests/test_c.py": "import absent\n"})
    outcome = bench.run("pytest -x", keep_going=True)
    assert statuses(outcome) == PASSED | {
        "tests/test_b.py::TestRule::test_who[kim::900101]": "failed",
        "tests/test_b.py::test_known": "skipped",
        "tests/test_b.py::test_lucky": "skipped",
        "tests/test_b.py::test_leaks": "failed",
        "tests/test_c.py": "failed",
    }
    assert [case.file for case in outcome.cases if case.is_load_error] == ["tests/test_c.py"]
    [who] = [case for case in outcome.cases if case.name == "test_who"]
    assert who.public_id == "tests/test_b.py::TestRule::test_who"
    assert "'kim::900101' == 'lee'" in who.detail
    again = subprocess.run(
        rerun_command(outcome, who), shell=True, cwd=bench.root, capture_output=True, check=False
    )
    assert b" 1 failed in " in again.stdout


def test_a_conftest_that_does_not_load_is_one_case(bench):
    [case] = bench.write({"conftest.py": "import absent\n"}).run("pytest").cases
    assert (case.id, case.is_load_error) == ("conftest.py", True)
    assert "absent" in case.detail


def test_lines_that_only_a_type_checker_reads_are_not_missed(bench):
    typed = "import typing as t\nif t.TYPE_CHECKING:\n    A = 1\nelif not t:\n    A = 2\n"
    bench.write({"typed.py": typed, "conftest.py": "import typed\n"})
    assert bench.run("pytest", measure=["typed.py"]).coverage.missed == {"typed.py": {5}}


@pytest.mark.parametrize("leave", ["pytest.exit('x', returncode=0)", "os._exit(0)"])
def test_leaving_early_is_no_pass(bench, leave):
    bench.write({"tests/test_b.py": f"import os, pytest\ndef test_leaves(): {leave}\n{FAILS}"})
    outcome = bench.run("pytest")
    assert verdict(outcome) == ("not-run", "pytest stopped before all its tests had run")
    assert outcome.is_partial


@pytest.mark.parametrize(
    "flags", ["", "-p xdist -n 2", "tests/test_a.py tests/test_b.py tests/test_c.py"]
)
def test_selection_keeps_the_checks_own(bench, flags):
    bench.write({"tests/test_a.py": ADDS + FAILS, "tests/test_b.py": "import absent\n"})
    bench.write({"tests/test_c.py": ADDS, "slow/test_d.py": ADDS})
    outcome = bench.run(
        f"pytest -k 'not fails' --ignore slow {flags}",
        files=["tests/test_a.py", "slow/test_d.py"],
        measure=["calc.py"],
    )
    assert (outcome.status, statuses(outcome)) == ("passed", PASSED)
    assert outcome.coverage.missed == {"calc.py": {6}}


@pytest.mark.parametrize(
    "command", ["pytest", "coverage run -m pytest && coverage report --fail-under 50"]
)
def test_lines(bench, command):
    bench.write({"unused.py": '"""Unused."""\nX = 1\n', "web.js": "go()\n"})
    outcome = bench.run(command, measure=["calc.py", "unused.py", "web.js"])
    assert outcome.passed
    assert outcome.coverage.ran == {"calc.py": {1, 2, 3, 5}, "unused.py": set()}
    assert outcome.coverage.missed == {"calc.py": {6}, "unused.py": {2}}
    assert outcome.coverage.unknown.startswith("web.js: ")


def test_coverage_is_brought_to_a_python_without_it(bench, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    test = "import unittest, calc\nclass T(unittest.TestCase):\n    def test(_): calc.sub(1, 1)\n"
    bench.write({"test_u.py": test})
    assert not bench.run(f"{tmp_path}/bare/bin/python -c 'import coverage'").passed
    outcome = bench.run(f"{tmp_path}/bare/bin/python -m unittest", measure=["calc.py"])
    assert outcome.coverage.missed == {"calc.py": {2, 3}}


def test_the_projects_own_settings_keep_working(bench, monkeypatch):
    bench.write(
        {
            "pytest.ini": "[pytest]\naddopts = --junitxml=own.xml\n",
            "mine/sitecustomize.py": "import builtins\nbuiltins.MINE = 1\n",
            "other/extra.py": "",
            "tests/test_a.py": "import extra\nMINE\n" + ADDS,
        }
    )
    monkeypatch.setenv("PYTHONPATH", str(bench.root / "mine"))
    outcome = bench.run("pytest", {"PYTHONPATH": str(bench.root / "other")})
    assert statuses(outcome) == PASSED
    assert "test_adds" in (bench.root / "own.xml").read_text()


def test_a_pytest_that_a_test_runs_is_not_the_checks(bench):
    nests = """
        import subprocess, sys
        def test_adds():
            assert subprocess.run([sys.executable, "-m", "pytest", "sample.py"]).returncode == 1
    """
    bench.write({"tests/test_a.py": nests, "sample.py": FAILS})
    assert statuses(bench.run("pytest")) == PASSED


@pytest.mark.parametrize(
    "command",
    [
        "make test",
        "sh run.sh",
        "nox -s tests",
        "PYTHONPATH=. uv run --no-project --active python -m pytest",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -p no:junitxml",
    ],
)
def test_pytest_behind_other_programs_in_a_folder(bench, real, command):
    real("make", "uv")
    bench.write(
        {
            "Makefile": "test:\n\tPYTHONPATH=. pytest\n",
            "run.sh": "export PYTHONPATH=.\npython -m pytest | cat\n",
            "noxfile.py": "import nox\n@nox.session(python=False)\ndef tests(s): s.run('pytest')\n",
        }
    )
    above = Bench(bench.root.parent)
    outcome = above.run(command, check={"cwd": "a project"}, measure=["a project/calc.py"])
    assert statuses(outcome) == {"a project/tests/test_a.py::test_adds": "passed"}
    assert outcome.coverage.missed == {"a project/calc.py": {6}}
    assert rerun_command(outcome, outcome.cases[0]).startswith("cd 'a project' && ")


def test_pytest_behind_poetry(bench, real, monkeypatch):
    real("poetry")
    monkeypatch.setenv("POETRY_VIRTUALENVS_CREATE", "false")
    bench.write({"pyproject.toml": "[tool.poetry]\npackage-mode = false\n"})
    assert statuses(bench.run("poetry run pytest")) == PASSED


def test_make_neither_ignores_a_failure_nor_skips_its_target(bench, real, monkeypatch):
    real("make")
    monkeypatch.setenv("MAKEFLAGS", "i")
    bench.write({"Makefile": "test:\n\tfalse\n"})
    assert bench.run("make test").status == "failed"
    (bench.root / "test").mkdir()
    for command in ("make test", "make -s test"):
        assert "list it in .PHONY" in bench.run(command).reason


def test_an_isolated_python_still_reports_but_is_not_measured(bench):
    outcome = bench.run("python -I -m pytest", measure=["calc.py"])
    assert (outcome.status, statuses(outcome)) == ("passed", PASSED)
    assert "drop -I" in outcome.coverage.unknown
    assert bench.run("python -I -m pytest --setup-only").status == "not-run"


UNITTESTS = '''
    import unittest
    class Works(unittest.TestCase):
        def test_it(self):
            """A docstring splits a verbose line."""
        @unittest.expectedFailure
        def test_known(self): self.fail()
    class NeedsServer(unittest.TestCase):
        @classmethod
        def setUpClass(cls): raise unittest.SkipTest("no server")
        def test_it(self): pass
'''


def test_each_kind_of_unittest_result(bench):
    bench.write({"test_u.py": UNITTESTS})
    expected = {
        "test_u.py::Works::test_it": "passed",
        "test_u.py::Works::test_known": "skipped",
        "test_u.py::NeedsServer::test_it": "skipped",
    }
    outcome = bench.run("python -m unittest")
    assert (outcome.status, statuses(outcome)) == ("passed", expected)
    parts = """
        import unittest
        class Parts(unittest.TestCase):
            def test_each(self):
                for n in (1, 2):
                    with self.subTest(n=n): self.assertEqual(n, 2)
    """
    bench.write({"test_a_part.py": parts, "test_broken.py": "import absent\n"})
    outcome = bench.run("python -m unittest -f", keep_going=True)
    failed = {"test_a_part.py::Parts::test_each": "failed", "test_broken.py": "failed"}
    assert statuses(outcome) == expected | failed
    assert "1 != 2" in outcome.cases[0].detail
    assert statuses(bench.run("python -m unittest", files=["test_u.py"])) == expected
    assert verdict(bench.run("python -m unittest -k NeedsServer test_u")) == (
        "not-run",
        "every test was skipped",
    )


SHOP = """
    import functools
    def logged(function):
        return functools.wraps(function)(lambda *args, **more: function(*args, **more))
    class Cart:
        def total(self): return self.lines
    @logged
    def price(n):
        assert n >= 0
        return 10 // n
    def wrong_call(): return price(1, 2)
    def find(): return None
"""
PYTHON_BODIES = {
    "assertion": [
        "assert shop.price(1) == 11",
        "self.assertEqual(shop.price(1), 11, 'No such file or directory')",
        "with self.assertRaises(ValueError): shop.price(1)",
        "mock.Mock().assert_called()",
    ],
    "missing": [
        "from shop import absent",
        "absent()",
        "shop.absent()",
        "shop.Cart().absent()",
        "with mock.patch('shop.absent'): pass",
        "shop.price(1, absent=True)",
        "shop.find(1)",
        "open('absent.txt')",
        "assert hasattr(shop, 'absent')",
    ],
    "error": [
        "shop.price(0)",
        "shop.price(-1)",
        "shop.Cart().total()",
        "shop.wrong_call()",
        "shop.find().name",
    ],
}
ONLY_PYTEST = """
    import pytest, shop
    def test_missing_fixture(absent): pass
    def test_missing_target(monkeypatch): monkeypatch.setattr(shop, "absent", 1)
    def test_assertion_did_not_raise():
        with pytest.raises(ValueError): shop.price(1)
"""


@pytest.mark.parametrize(
    ("command", "count"), [("python -m unittest", 19), ("pytest -p xdist -n 1 --tb=no", 22)]
)
def test_each_kind_of_failure(tmp_path, command, count):
    tests = "import shop, unittest\nfrom unittest import mock\nclass T(unittest.TestCase):\n"
    for kind, bodies in PYTHON_BODIES.items():
        for number, body in enumerate(bodies):
            tests += f"    def test_{kind}_{number}(self):\n        {body}\n"
    files = {"shop.py": SHOP, "test_shop.py": tests, "test_missing.py": "import absent\n"}
    bench = Bench(tmp_path / "shop").write(files | {"more_test.py": ONLY_PYTEST})
    assert_named_for_their_kinds(bench.run(command, keep_going=True), count)


TABLE = """
    import unittest, uuid
    class T(unittest.TestCase):
        def test_a(self): self.fail()
        def test_ab(self): self.skipTest("later")
        def test_b(self): pass
        def test_b_1(self): pass
        def test_row(self): pass
    setattr(T, f"test_row_0_{uuid.uuid4().hex}", T.test_row)
    del T.test_row
"""
both_runners = pytest.mark.parametrize("command", ["pytest", "python -m unittest"])


@both_runners
def test_only_the_asked_tests_run_and_a_run_can_stop_at_a_failure(bench, command):
    bench.write({"test_table.py": TABLE, "test_z.py": "import absent\n"})
    asked = ["test_table.py::T::test_b", "test_table.py::T::test_row"]
    outcome = bench.run(command, tests=asked, keep_going=True)
    assert (outcome.status, [case.public_id for case in outcome.cases]) == ("passed", asked)
    outcome = bench.run(
        command, files=["test_table.py"], keep_going=True, stop_at_first_failure=True
    )
    assert (statuses(outcome), outcome.is_partial) == (
        {"test_table.py::T::test_a": "failed"},
        False,
    )


@pytest.mark.exhaustive
def test_a_test_is_asked_for_with_all_its_parameters(bench):
    rows = "import pytest\n@pytest.mark.parametrize('n', ['a::b', 'c'])\ndef test_f(n): pass\n"
    bench.write({"tests/test_b.py": rows + FAILS})
    outcome = bench.run("pytest -p xdist -n 1", tests=["tests/test_b.py::test_f"])
    assert outcome.passed
    assert sorted(case.id[-6:] for case in outcome.cases) == ["[a::b]", "t_f[c]"]


def test_a_trial_runs_more_than_the_last_failures_and_updates_no_snapshot(bench):
    option = "def pytest_addoption(parser): parser.addoption('--snapshot-update', action='count')\n"
    updates = """
        import os
        def test_fails(): assert False
        def test_by_flag(pytestconfig): assert pytestconfig.option.snapshot_update
        def test_by_variable(): assert "UPDATE_GOLDEN" in os.environ
    """
    bench.write({"conftest.py": option, "tests/test_b.py": updates})
    command = "UPDATE_GOLDEN=1 pytest --lf --snapshot-update"
    assert [bench.run(command).reason for _ in range(2)] == [
        "1 of 4 tests failed",
        "1 of 1 tests failed",
    ]
    assert bench.run(command, keep_going=True).reason == "3 of 4 tests failed"


@both_runners
def test_a_skipped_subtest_does_not_skip_its_test(bench, command):
    tables = """
        import unittest
        class T(unittest.TestCase):
            def table(self, *skipped):
                for n in (1, 2):
                    with self.subTest(n=n):
                        if n in skipped: self.skipTest("later")
            def test_first(self): self.table(1)
            def test_last(self): self.table(2)
            def test_both(self): self.table(1, 2)
    """
    outcome = bench.write({"test_u.py": tables}).run(f"{command} test_u.py")
    assert {case.name: case.status for case in outcome.cases} == {
        "test_first": "passed",
        "test_last": "passed",
        "test_both": "skipped",
    }


def test_a_runner_that_a_test_starts_with_a_cleared_environment_is_not_the_checks(bench):
    nests = f"""
        import os, subprocess, sys
        from unittest import mock
        def test_adds(pytester):
            pytester.makepyfile({FAILS!r})
            only_path = {{"PYTHONPATH": os.environ["PYTHONPATH"]}}
            inner = f"{{sys.executable}} -m pytest; exit $?"
            assert subprocess.run(inner, shell=True, env=only_path).returncode == 1
            with mock.patch.dict(os.environ, clear=True):
                pytester.runpytest().assert_outcomes(failed=1)
    """
    outcome = bench.write({"tests/test_a.py": nests}).run("pytest -p pytester")
    assert (outcome.status, statuses(outcome)) == ("passed", PASSED)


@pytest.mark.parametrize(
    ("command", "method"),
    [
        ("pytest", "fork"),
        pytest.param("pytest", "spawn", marks=pytest.mark.exhaustive),
        pytest.param("coverage run -m pytest", "fork", marks=pytest.mark.exhaustive),
    ],
)
def test_lines_that_run_in_a_pool(bench, command, method):
    pooled = f"""
        import multiprocessing, time, calc
        def work(done):
            done.put(calc.add(1, 2))
            time.sleep(600)
        def test_pool():
            context = multiprocessing.get_context("{method}")
            with context.Pool(1) as pool:
                assert pool.apply(calc.sub, (3, 1)) == 2
            done = context.SimpleQueue()
            process = context.Process(target=work, args=[done])
            process.start()
            assert done.get() == 3
            process.terminate()
            process.join()
            assert process.exitcode == -15
    """
    outcome = bench.write({"tests/test_a.py": pooled}).run(command, measure=["calc.py"])
    assert (outcome.status, outcome.coverage.missed) == ("passed", {"calc.py": set()})


def test_settings_above_the_repo_may_not_choose_its_tests(bench):
    above = Bench(bench.write({"tests/test_b.py": FAILS}).root.parent)
    above.write({"pytest.ini": "[pytest]\naddopts = -q\n"})
    assert bench.run("pytest -k adds").passed
    above.write({"pytest.ini": "[pytest]\naddopts = -k adds\n"})
    assert bench.run("pytest").reason.startswith("a pytest.ini above the repo chooses")
