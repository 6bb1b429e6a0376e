"""The known traps of mutation, with real pytest and unittest."""

import sys

import pytest

from tests.support.scrutiny import RULE, TESTS, concerns, rules_project, scrutiny

pytestmark = pytest.mark.interop

HARD = """
import functools, pathlib


@functools.cache
def double(n):
    return n * 2


def countdown(n):
    seen = []
    while True:
        if n == 0:
            return seen
        seen.append(n)
        n -= 1


def fill(size):
    chunks = []
    while len(chunks) != size:
        chunks.append(bytearray(2**24))
        size = size - 1
    return len(chunks)


def clean(path, really=False):
    if really:
        pathlib.Path(path).unlink()
    return "done"
"""
OF_HARD = """
import gc, subprocess, sys, unittest
import hard

gc.freeze()


class Hard(unittest.TestCase):
    def test_warms_the_cache(self):
        self.assertIsNotNone(hard.double(4))

    def test_endless(self):
        for n in (0, 2):
            with self.subTest(n):
                self.assertEqual(hard.countdown(n), [2, 1][:n])

    def test_greedy(self):
        self.assertEqual(hard.fill(2), 1)

    def test_in_a_process(self):
        code = "import hard; print(hard.clean('precious.txt'))"
        self.assertEqual(subprocess.check_output([sys.executable, "-c", code]), b"done\\n")

    def test_swallows_everything(self):
        try:
            assert hard.clean("precious.txt") == "done"
        except BaseException:
            pass
"""
FEE = "\n\ndef fee(total):\n    return 0 if total >= 50 else 5\n"
LOOSE = "from rules import fee\n\n\ndef test_fee():\n    assert fee(10) is not None\n"
ALWAYS_PASSES = (
    "import pytest\n@pytest.hookimpl(wrapper=True)\ndef pytest_runtest_makereport():\n"
    "    report = yield\n    report.outcome = 'passed'\n    return report\n"
)


def names(tests):
    return sorted(test.rpartition("::")[2] for test in tests)


@pytest.mark.parametrize(
    ("way", "check"),
    [("overlay", "python -m pytest -q -W error -p xdist -n 2"), ("copy", "python -m unittest")],
    indirect=["way"],
)
def test_endless_greedy_and_harmful_mutants_leave_nothing_behind(repo, way, check):
    first = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): assert self\n"
    files = {"precious.txt": "kept", "test_first.py": first, "tests/test_rules.py": ""}
    rules_project(repo, check, **files)
    repo.write("hard.py", HARD)
    repo.write("test_hard.py", OF_HARD)
    found = scrutiny(repo)
    assert names(found["proved"]) == ["test_endless", "test_greedy", "test_in_a_process"]
    loose = [each["test"] for each in found["concerns"] if each["id"] == "tests.too_loose"]
    assert names(loose) == ["test_swallows_everything", "test_warms_the_cache"]
    assert found["unknown"] == []
    assert (repo.root / "precious.txt").read_text() == "kept"


@pytest.fixture
def loose(repo):
    """Return a function that makes a change with a loose test, on a base with more files."""

    def change(**files):
        rules_project(repo, **files)
        repo.append("rules.py", FEE)
        repo.write("tests/test_fee.py", LOOSE)
        return repo

    return change


def test_a_comment_dismisses_a_line_and_the_config_all_of_them(loose):
    repo = loose()
    assert concerns(scrutiny(repo)) == [("tests.too_loose", False), ("change.unchecked", False)]
    repo.write("rules.py", RULE + FEE.replace("else 5", "else 5  # pragma: no mutate"))
    assert concerns(scrutiny(repo)) == [("tests.too_loose", False), ("change.suppressed", False)]
    repo.write("rules.py", RULE + FEE)
    repo.append("boulder.toml", "\n[scrutiny]\nmutants = 0\n")
    repo.git("commit", "-qm", "Try no mutants", "boulder.toml")
    found = scrutiny(repo, "--base", "HEAD")
    assert (found["concerns"], found["mutants"]["tried"]) == ([], 0)


def test_a_batch_in_which_no_test_can_fail_counts_for_nothing(loose):
    found = scrutiny(loose(**{"conftest.py": ALWAYS_PASSES}))
    assert (found["concerns"], found["proved"]) == ([], [])
    assert "no test failed when the code was made to fail" in found["unknown"][0]


def test_a_test_that_fails_without_its_neighbour_notices_nothing(loose):
    repo = loose()
    needs = "\nSEEN = []\ndef test_a(): SEEN.append(1)\ndef test_b(): assert fee(1) and SEEN\n"
    repo.write("tests/test_fee.py", "from rules import fee" + needs)
    found = scrutiny(repo)
    assert found["proved"] == []
    assert "test_b failed in the trial with no mutant" in found["unknown"][0]


def test_code_that_only_moved_gets_no_mutants(repo):
    rules_project(repo)
    repo.write("ages.py", RULE)
    repo.write("rules.py", "from ages import is_adult\n")
    assert scrutiny(repo)["mutants"] == {"tried": 0, "caught": 0, "untried": 0}


def test_a_path_set_in_the_command_keeps_boulder_in(loose):
    found = scrutiny(loose(check=f"PYTHONPATH=. {sys.executable} -m pytest -q"))
    assert (("tests.too_loose", False) in concerns(found), found["unknown"]) == (True, [])


def test_a_loose_test_is_named_however_deep_the_changed_line_lies(repo):
    deep = "def _key():\n    return 'a'\n\n\ndef rate():\n    return {'a': 1, 'z': 2}[_key()]\n"
    rules_project(repo, **{"rates.py": deep})
    repo.write("rates.py", deep.replace("return 'a'", "return 'z'.lower()"))
    tests = "import rates\ndef test_loose(): assert rates.rate() is not None\n"
    repo.write("tests/test_rates.py", tests)
    assert ("tests.too_loose", False) in concerns(scrutiny(repo))


def test_a_fixture_that_moves_off_the_boundary_weakens_its_tests(repo):
    fixture = "import pytest\n@pytest.fixture\ndef age():\n    return 18\n"
    test = "from rules import is_adult\ndef test_adult(age):\n    assert is_adult(age)\n"
    rules_project(repo, **{"tests/conftest.py": fixture, "tests/test_rules.py": test})
    repo.write("tests/conftest.py", fixture.replace("18", "9 + 9"))
    assert concerns(scrutiny(repo)) == []
    repo.write("tests/conftest.py", fixture.replace("18", "30"))
    assert concerns(scrutiny(repo, code=1)) == [("tests.weakened", True)]


def test_an_edited_test_that_mutants_could_not_judge_is_not_passed_in_silence(repo):
    rules_project(repo, **{"conftest.py": ALWAYS_PASSES})
    repo.append("boulder.toml", "\n[scrutiny]\nmutants = 2\n")  # too few, so they are surveyed
    repo.commit("Try fewer mutants")
    repo.write("tests/test_rules.py", TESTS.replace("is_adult(18)", "is_adult(18) is not None"))
    [unknown] = scrutiny(repo, "--base", "HEAD")["unknown"]
    assert "edited tests may notice less than they did" in unknown
