"""The rules of a pass, with no process."""

import re

import pytest

from boulder.checks.judge import judge, masked_target
from boulder.checks.outcomes import Case, public_id
from boulder.checks.runners import RUNNERS, is_config_file
from boulder.checks.runners.base import Report
from boulder.checks.runners.javascript import GENERATED, Titles
from boulder.checks.shell import programs_of

PASSED, FAILED, SKIPPED = (Case("a", status) for status in ("passed", "failed", "skipped"))


@pytest.mark.parametrize(
    ("code", "report", "status"),
    [
        (0, Report(), "passed"),
        (0, Report([PASSED, SKIPPED], ("pytest",)), "passed"),
        (0, Report([PASSED, FAILED], ("pytest",)), "failed"),
        (1, Report([PASSED], ("pytest",)), "failed"),
        (5, Report([PASSED], ("pytest",)), "failed"),
        (5, Report(), "failed"),
        (5, Report([], ("pytest",)), "not-run"),
        (0, Report([SKIPPED], ("pytest",)), "not-run"),
        (0, Report([PASSED], ("pytest",), stopped_early="pytest"), "not-run"),
        (0, Report([PASSED], ("pytest",), problem="it did not write a.xml"), "not-run"),
    ],
)
def test_a_pass_needs_evidence(code, report, status):
    assert judge(code, "", report)[0] == status


@pytest.mark.parametrize(
    ("command", "idle", "real"),
    [
        ("make test", "make: 'test' is up to date.", "make[1]: Nothing to be done for 'test'.\nok"),
        ("make all", "make: Nothing to be done for 'all'.", "make: 'all' is up to date.\nok"),
        ("npm test", " Cached:    1 cached, 2 total", " Cached:    0 cached, 2 total"),
        ("npm test", "Nx read the output from the cache instead of running the", "NX Successfully"),
        ("./check", "ok  \tshop\t(cached)", "ok  \tshop\t0.1s"),
        ("rspec", "0 examples, 0 failures", "10 examples, 0 failures"),
    ],
)
def test_a_program_that_says_it_did_nothing(command, idle, real):
    assert judge(0, real, Report(), command)[0] == "passed"
    assert judge(0, idle, Report(), command)[0] == "not-run"


def test_a_build_that_is_up_to_date_may_lead_up_to_a_check():
    assert judge(0, "make: 'app' is up to date.", Report(), "make && ./app")[0] == "passed"
    assert judge(0, "pytest", Report(), "make -n test")[0] == "not-run"


@pytest.mark.parametrize("command", ["make -s test", "make check", "make"])
def test_a_folder_that_masks_its_make_target(tmp_path, command):
    rules = "check: lint test\nlint:\n\truff check\ntest:\n\tpytest\n"
    (tmp_path / "Makefile").write_text(rules)
    assert masked_target(programs_of(command), tmp_path) is None
    (tmp_path / "test").mkdir()
    assert masked_target(programs_of(command), tmp_path) == "test"
    assert masked_target(programs_of("make lint"), tmp_path) is None
    (tmp_path / "Makefile").write_text(rules.replace("test:", "test::"))  # which always runs
    assert masked_target(programs_of(command), tmp_path) is None
    (tmp_path / "Makefile").write_text(".PHONY: lint \\\n  test\n" + rules)
    assert masked_target(programs_of(command), tmp_path) is None


@pytest.mark.parametrize(
    ("name", "idle", "real"),
    [
        ("pytest", "no tests ran in 0.1s", "1 passed, 1 skipped in 0.1s"),
        ("unittest", "Ran 1 test in 0s\n\nOK (skipped=1)", "Ran 2 tests in 0s\n\nOK (skipped=1)"),
        ("jest", "Tests:       1 skipped, 1 total", "Tests:       1 skipped, 1 passed, 2 total"),
        ("vitest", "      Tests  1 skipped (1)", "      Tests  1 passed | 1 skipped (2)"),
        ("mocha", "  0 passing (1ms)", "  10 passing (1ms)"),
        ("node", "# pass 0", "# pass 1"),
        ("go", "ok  \ta\t0.002s [no tests to run]", "ok  \ta\t0.002s"),
        ("cargo", "test result: ok. 0 passed", "test result: ok. 1 passed"),
    ],
)
def test_the_last_word_of_a_runner_that_no_probe_reached(name, idle, real):
    [runner] = [each for each in RUNNERS if each.name == name]
    assert re.search(runner.says_passed, real, re.M)
    assert not re.search(runner.says_passed, idle, re.M)


@pytest.mark.parametrize(
    ("title", "written"),
    [
        ("it's plain", "it's plain"),
        ("adds 1 to kim", "adds %i to %s"),
        ("row kim", "row $name"),
        ("greets kim", "greets ${...}"),
        ("kim", GENERATED),
    ],
)
def test_a_javascript_title_loses_its_data(title, written):
    source = """
        it('it\\'s plain', () => { greet('kim', 1) })
        test.each([[1, 'kim']])("adds %i to %s", check)
        describe.each`name`('row $name', () => {})
        it('greets ' + who, () => {})
        it(who, () => {})
    """
    assert Titles(source).as_written(title) == written


@pytest.mark.parametrize(
    ("test_id", "public"),
    [
        ("tests/a.py::test_r[900101-1234567]", "tests/a.py::test_r"),
        ("shop::TestLogin/kim_900101", "shop::TestLogin"),
        ("Cart::test_adds (who='kim')", "Cart::test_adds"),
        ("Tests/a.py::test_r", "Tests/a.py::test_r"),
    ],
)
def test_an_id_loses_its_parameters(test_id, public):
    assert public_id(test_id) == public


def test_a_runners_settings_are_told_from_the_products():
    settings = [
        "conftest.py",
        "jest.e2e.config.ts",
        ".mocharc.yml",
        "vitest.workspace.ts",
        "go.env",
    ]
    others = ["vite.config.ts", "jest.js", "config.py", "package.json"]
    assert list(filter(is_config_file, settings + others)) == settings
