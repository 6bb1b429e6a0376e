"""Reports each test of a unittest suite, whichever runner and result class it is given."""

from __future__ import annotations

import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from .channel import OPTIONS, ReportWriter, is_nested, is_presumed, is_test_wanted
from .python_failures import kind_of, strongest_kind

_STATUS_OF_CALL = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSubTest": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def attach(suite_module: Any) -> None:
    run = suite_module.TestSuite.run

    def run_and_report(suite: Any, result: Any, debug: bool = False) -> Any:
        if debug or getattr(result, "_testRunEntered", False) or is_nested():
            return run(suite, result, debug)
        _select(suite)
        if OPTIONS["mutants"]:
            _try_mutants(
                list(_tests(suite)), lambda tests, own: run(suite_module.TestSuite(tests), own)
            )
            result.testsRun += 1  # or unittest would exit as if it had found none
            return result
        if OPTIONS["keep_going"] or OPTIONS["stop_at_first_failure"]:
            result.failfast = OPTIONS["stop_at_first_failure"]
        recorder = Recorder(list(_tests(suite)), result)
        if OPTIONS["presumed"]:
            suite._tests = [test for test in _tests(suite) if not recorder.presumes(test)]
        run(suite, result, debug)
        recorder.end()
        return result

    suite_module.TestSuite.run = run_and_report


def _try_mutants(tests: list[Any], run_suite: Callable[[list[Any], Any], Any]) -> None:
    from unittest import TestResult

    from .mutants import Test
    from .python_forks import fail_if_meant_to, try_in_forks

    endings: list[str] = []

    class Result(TestResult):
        def _exc_info_to_string(self, error: Any, test: Any) -> str:
            endings.append(kind_of(error[1], _file_of(getattr(test, "test_case", test))))
            return ""

    result: Any = Result()
    result._testRunEntered = True  # so that a class stays set up for its next test

    def run(test: Any) -> str:
        endings.clear()
        passed_over = len(result.skipped) + len(result.expectedFailures)
        test.addCleanup(fail_if_meant_to)
        run_suite([test], result)
        if len(result.skipped) + len(result.expectedFailures) > passed_over:
            return "skipped"
        return strongest_kind(*endings) if endings else "passed"

    def tear_down() -> None:
        result._testRunEntered = False
        run_suite([], result)

    listed = [Test(_file_of(test), _titles(test), test) for test in tests]
    try_in_forks("unittest", listed, run, tear_down)


class Recorder:
    def __init__(self, tests: list[Any], result: Any) -> None:
        self._report = ReportWriter("unittest")
        self._tests, self._result = tests, result
        self._results: dict[int, tuple[Any, str, str]] = {}
        self._failures: dict[int, str] = {}
        self._calls = [call for call in _STATUS_OF_CALL if hasattr(result, call)]
        for call in self._calls:
            setattr(result, call, self._listening(call, getattr(result, call)))

    def presumes(self, test: Any) -> bool:
        """Return whether the test need not run. It is then reported."""
        file, titles = _file_of(test), _titles(test)
        if not (file and is_presumed(file, titles)):
            return False
        self._report.case(file, titles, "passed", is_presumed=True)
        self._result.testsRun += 1  # or unittest would exit as if it had found none
        return True

    def end(self) -> None:
        for call in self._calls:
            delattr(self._result, call)
        for test, status, detail in self._results.values():
            about = {"rerun": _django_command(test)} if status == "failed" else {}
            if _stands_for_module(test) and status == "failed":
                self._report.load_error(_file_of(test), detail, **about)
            else:
                failure = self._failures.get(id(test))
                titles = _titles(test)
                self._report.case(_file_of(test), titles, status, detail, failure=failure, **about)
        self._report.end(is_complete=not self._result.shouldStop)

    def _listening(self, call: str, original: Callable[..., Any]) -> Callable[..., Any]:
        def listen(test: Any, *details: Any, **more: Any) -> Any:
            error = next((each for each in details if isinstance(each, tuple)), None)
            status = "failed" if call == "addSubTest" and error else _STATUS_OF_CALL[call]
            for meant in self._meant_by(test):
                # A test with a skipped subtest is skipped only if no other subtest ran.
                if not (_is_subtest(test) and id(meant) in self._results):
                    self._note(meant, status, error)
            return original(test, *details, **more)

        return listen

    def _note(self, test: Any, status: str, error: Any) -> None:
        if error and status == "failed":
            kind = kind_of(error[1], _file_of(test))
            self._failures[id(test)] = strongest_kind(kind, self._failures.get(id(test)))
        if id(test) in self._results and self._results[id(test)][1] == "failed":
            return
        detail = ""
        if error and status == "failed":
            frames = traceback.format_exception(*error)
            detail = "".join(frame for frame in frames if "/unittest/case.py" not in frame)
        self._results[id(test)] = (test, status, detail)

    def _meant_by(self, test: Any) -> list[Any]:
        """Return the tests that a result is about. For `setUpClass`, it is the whole class."""
        if _is_subtest(test):
            return [test.test_case]
        fixture = re.fullmatch(r"\w+ \((.+)\)", test.id())
        if type(test).__name__ != "_ErrorHolder" or not fixture:
            return [test]
        return [each for each in self._tests if each.id().startswith(fixture[1] + ".")] or [test]


def _tests(suite: Any) -> Iterator[Any]:
    for member in suite:
        if hasattr(member, "_tests"):
            yield from _tests(member)
        elif hasattr(member, "id"):
            yield member


def _select(suite: Any) -> None:
    if OPTIONS["is_narrowed"]:
        suite._tests = [t for t in _tests(suite) if is_test_wanted(_file_of(t) or "", _titles(t))]


def _is_subtest(test: Any) -> bool:
    return type(test).__name__ == "_SubTest"


def _stands_for_module(test: Any) -> bool:
    """Return whether the loader made this test up, for a module that failed or skipped itself."""
    return type(test).__module__ == "unittest.loader"


def _module_name(test: Any) -> str:
    if _stands_for_module(test):
        return str(test._testMethodName)
    return type(test).__module__


def _file_of(test: Any) -> str | None:
    if hasattr(test, "_dt_test"):
        return str(test._dt_test.filename)
    name = _module_name(test)
    if not _stands_for_module(test):
        return getattr(sys.modules.get(name), "__file__", None)
    # For `unittest package.module`, the loader keeps only the last part of the name.
    missing = re.findall(r'File "([^"]+\.py)"', str(getattr(test, "_exception", "")))
    ending = name.replace(".", os.sep)
    candidates = [file for file in missing if file.endswith(f"{os.sep}{ending}.py")]
    for folder in sys.path:
        candidates += [os.path.join(folder, ending + end) for end in (".py", "/__init__.py")]
    return next((os.path.abspath(file) for file in candidates if os.path.isfile(file)), None)


def _django_command(test: Any) -> list[str] | None:
    """Return how to run a test again, if Django ran it. Without Django it has no database."""
    if "django.test.runner" not in sys.modules or sys.argv[1:2] != ["test"]:
        return None
    script = os.path.relpath(sys.argv[0])
    is_djangos_own = os.path.basename(script) in ("__main__.py", "django-admin")
    label = _module_name(test) if _stands_for_module(test) else test.id()
    words = ["python", *(["-m", "django"] if is_djangos_own else [script]), "test", label]
    settings = os.environ.get("DJANGO_SETTINGS_MODULE")
    return [*words, f"--settings={settings}"] if settings else words


def _titles(test: Any) -> list[str]:
    if _stands_for_module(test):
        return []
    if hasattr(test, "_dt_test") or not hasattr(test, "_testMethodName"):
        return [test.id()]
    return [type(test).__name__, test._testMethodName]
