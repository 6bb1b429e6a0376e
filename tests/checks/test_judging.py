"""What each runner prints when it exits 0 with no test run, and with one."""

import pytest

from boulder.checks.judging import Observed, judge

NO_GO_TESTS = "?   \ta\t[no test files]"
NO_DOC_TESTS = "test result: ok. 0 passed; 0 failed; 0 ignored"


@pytest.mark.parametrize(
    ("idle", "real"),
    [
        ("Ran 1 test in 0.000s\n\nOK (skipped=1)", "Ran 2 tests in 0.000s\n\nOK (skipped=1)"),
        ("No tests found, exiting with code 0", "Tests:       1 passed, 1 total"),
        ("Tests:       1 skipped, 1 total", "Tests:       1 skipped, 1 passed, 2 total"),
        ("      Tests  1 skipped (1)", "      Tests  1 passed | 1 skipped (2)"),
        ("  0 passing (1ms)\n  1 pending", "  10 passing (1ms)"),
        ("# pass 0\n# skipped 1", "# pass 1\n# skipped 1"),
        (NO_DOC_TESTS, f"test result: ok. 1 passed; 0 failed\n{NO_DOC_TESTS}"),
        (NO_GO_TESTS, f"{NO_GO_TESTS}\nok  \ta/b\t0.002s"),
    ],
    ids=["unittest", "jest", "jest-skipped", "vitest", "mocha", "node", "cargo", "go"],
)
def test_no_test_is_no_pass(idle, real):
    assert judge(Observed(0, real)) == ("passed", None)
    assert judge(Observed(0, idle)) == ("not-run", "no test ran")
