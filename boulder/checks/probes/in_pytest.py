"""A pytest plugin that reports each test, and narrows or widens the run as Boulder asked."""

from __future__ import annotations

import os
import re
import sys
from typing import Any

from .channel import (
    FOLDER,
    OPTIONS,
    ReportWriter,
    is_nested,
    is_presumed,
    is_test_wanted,
    is_wanted,
)
from .python_failures import kind_of, strongest_kind

_NO_TESTS = 5
_FILTER = re.compile(r"-[km]|--(?:deselect|ignore|lf|last-failed)")
# Options, of pytest, plugins or the project, that choose tests by the past or rewrite a snapshot.
_OFF_IN_A_TRIAL = re.compile(
    r"lf|stepwise\w*|testmon|testmon_forceselect|picked"
    r"|update|force_regen|regen_all|regtest_reset"
    r"|(?:update|regen\w*|rewrite)_(?:snap|golden|expect|baseline)\w*|(?:snapshot|golden)s?_update"
)


def attach(config_module: Any) -> None:
    """Register the plugin from here, since `-p` would break a pytest that cannot import it."""
    get_config = config_module.get_config

    def get_config_with_probe(*args: Any, **kwargs: Any) -> Any:
        config = get_config(*args, **kwargs)
        _drop_fallback_report()
        config.pluginmanager.register(_new_plugin(config_module.hookimpl))
        return config

    config_module.get_config = get_config_with_probe


def _drop_fallback_report() -> None:
    """Remove Boulder's `--junitxml`, which is not needed now and displaces the project's."""
    options = os.environ.pop("PYTEST_ADDOPTS", "").replace(OPTIONS["pytest_fallback"], "").strip()
    if options:
        os.environ["PYTEST_ADDOPTS"] = options


def _new_plugin(hookimpl: Any) -> object:
    class Plugin:
        @hookimpl(hookwrapper=True)  # type: ignore[untyped-decorator]
        def pytest_load_initial_conftests(self) -> Any:
            raised = (yield).excinfo
            if raised and raised[0].__name__ == "ConftestImportFailure" and not is_nested():
                report = ReportWriter("pytest")
                report.load_error(str(raised[1].path), str(raised[1]))
                report.end(is_complete=False)

        @hookimpl(hookwrapper=True)  # type: ignore[untyped-decorator]
        def pytest_runtest_makereport(self, item: Any, call: Any) -> Any:
            """Note the kind of a failure on its report, which alone leaves an xdist worker."""
            made = yield
            if self.is_ours and call.excinfo and not made.excinfo and made.get_result().failed:
                made.get_result().boulder_failure = kind_of(call.excinfo.value, _path_of(item))

        @hookimpl(optionalhook=True)  # type: ignore[untyped-decorator]
        def pytest_configure_node(self, node: Any) -> None:
            node.workerinput[FOLDER] = self.is_ours

        @hookimpl(tryfirst=True)  # type: ignore[untyped-decorator]
        def pytest_configure(self, config: Any) -> None:
            as_worker = getattr(config, "workerinput", None)
            self.is_ours = as_worker.get(FOLDER) if as_worker else not is_nested()
            if not self.is_ours:
                return
            if OPTIONS["keep_going"]:
                _set_up_trial(config.option)
            if OPTIONS["is_terse"]:
                _explain_no_failure(config.option)
            if OPTIONS["stop_at_first_failure"]:
                config.option.maxfail = 1
            if OPTIONS["is_narrowed"] or OPTIONS["presumed"]:
                config.pluginmanager.register(Selector(config))
            if OPTIONS["presumed"] or OPTIONS["mutants"]:
                config.option.dist = "no"  # each of xdist's workers would collect, and run little
            if OPTIONS["mutants"]:
                config.pluginmanager.register(Mutants())
            elif not as_worker:
                config.pluginmanager.register(Recorder(config))

    return Plugin()


def _set_up_trial(options: Any) -> None:
    options.maxfail = 0
    options.continue_on_collection_errors = True
    for name, value in vars(options).items():
        if value and _OFF_IN_A_TRIAL.fullmatch(name):
            setattr(options, name, False)
    if getattr(options, "inline_snapshot", None):
        options.inline_snapshot = "short-report"


def _explain_no_failure(options: Any) -> None:
    """Tracebacks and rewritten assertions cost more than most tests. Cached rewrites still load."""
    options.tbstyle = "no"
    sys.dont_write_bytecode = True
    rewriter = sys.modules.get("_pytest.assertion.rewrite")
    if rewriter and not sys.flags.optimize:  # under -O, a plain assertion is dropped
        vars(rewriter)["rewrite_asserts"] = lambda *_: None


class Selector:
    """Only ever takes tests away, so the check's own paths, `-k`, `-m` and `--ignore` hold."""

    def __init__(self, config: Any) -> None:
        self._config = config
        # A part of the suite cannot reach the whole's coverage floor.
        for options in (config.option, config.known_args_namespace):
            options.cov_fail_under = 0

    def pytest_sessionstart(self) -> None:
        paths = {arg: arg.partition("::")[0] for arg in self._config.args}
        self._config.args[:] = [
            arg for arg, path in paths.items() if not os.path.isfile(path) or is_wanted(path)
        ]

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if is_test_wanted(_path_of(item), _titles(item.nodeid))]

    def pytest_make_collect_report(self, collector: Any) -> Any:
        """Keep an unwanted file from being imported."""
        path = _path_of(collector)
        if is_wanted(path) or not os.path.isfile(path) or path.endswith("__init__.py"):
            return None
        from _pytest.reports import CollectReport

        return CollectReport(collector.nodeid, "passed", None, [])

    def pytest_sessionfinish(self, session: Any) -> None:
        if session.exitstatus == _NO_TESTS:  # the files may be those of the check's next command
            session.exitstatus = 0


class Recorder:
    def __init__(self, config: Any) -> None:
        self._config = config
        self._paths: dict[str, str] = {}
        self._results: dict[str, tuple[str, str]] = {}
        self._failures: dict[str, str] = {}
        self._subtests: dict[str, bool] = {}  # whether any of a test's subtests passed
        self._finished = 0
        self._was_interrupted = False
        self._report: ReportWriter | None = None

    def pytest_sessionstart(self) -> None:
        self._report = ReportWriter("pytest")

    def pytest_collectstart(self, collector: Any) -> None:
        self._paths[collector.nodeid.partition("::")[0]] = _path_of(collector)

    def pytest_itemcollected(self, item: Any) -> None:
        self._paths[item.nodeid] = _path_of(item)

    def pytest_collectreport(self, report: Any) -> None:
        if self._report and report.failed:
            self._report.load_error(self._location(report.nodeid)[0], report.longreprtext)
        elif self._report and report.skipped:
            self._report.case(*self._location(report.nodeid), "skipped")

    def pytest_runtestloop(self, session: Any) -> None:
        """Report the presumed tests, once every plugin has made its choice, and run the rest."""
        presumed, to_run = [], []
        for item in session.items:
            if self._report and is_presumed(_path_of(item), _titles(item.nodeid)):
                self._report.case(*self._location(item.nodeid), "passed", is_presumed=True)
                presumed.append(item)
            else:
                to_run.append(item)
        if presumed:
            session.items[:] = to_run
            self._finished += len(presumed)
            self._config.hook.pytest_deselected(items=presumed)  # or it would say that none ran

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            kinds = getattr(report, "boulder_failure", None), self._failures.get(report.nodeid)
            self._failures[report.nodeid] = strongest_kind(*kinds)
        if self._results.get(report.nodeid, ("",))[0] == "failed":
            return
        if report.failed:
            message = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
            self._results[report.nodeid] = ("failed", f"{message}\n{report.longreprtext}")
        elif type(report).__name__.lower() == "subtestreport":
            self._subtests[report.nodeid] = self._subtests.get(report.nodeid) or report.passed
        elif report.skipped or hasattr(report, "wasxfail"):
            self._results[report.nodeid] = ("skipped", "")
        elif report.when == "call" and report.passed:
            has_run = self._subtests.pop(report.nodeid, True)
            self._results[report.nodeid] = ("passed" if has_run else "skipped", "")

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._finished += 1
        self._record(nodeid)

    def pytest_keyboard_interrupt(self) -> None:
        """Note an interruption, which `pytest.exit` is too."""
        self._was_interrupted = True

    def pytest_sessionfinish(self, session: Any) -> None:
        for nodeid in list(self._results):  # a test that crashed its worker never finishes
            self._record(nodeid)
        ran_all = self._finished >= session.testscollected or self._config.option.collectonly
        if self._report:
            is_complete = ran_all and not self._was_interrupted
            self._report.end(is_complete, problem=_filter_from_outside(self._config))

    def _record(self, nodeid: str) -> None:
        if self._report and nodeid in self._results:
            failure = self._failures.pop(nodeid, None)
            self._report.case(*self._location(nodeid), *self._results.pop(nodeid), failure=failure)

    def _location(self, nodeid: str) -> tuple[str, list[str]]:
        file = nodeid.partition("::")[0]
        path = self._paths.get(nodeid) or self._paths.get(file)
        return path or os.path.join(str(self._config.rootdir), file), _titles(nodeid)


class Mutants:
    """Takes over pytest's loop, to run the collected tests under each mutant."""

    def __init__(self) -> None:
        self._endings: list[str] = []
        self._unloaded: list[str] = []

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._unloaded.append(report.nodeid)

    def pytest_runtestloop(self, session: Any) -> bool:
        from .mutants import Test
        from .python_forks import try_in_forks

        tear_down = session._setupstate.teardown_exact

        def run(item: Any) -> str:
            if item is None:
                return "error"
            self._endings.clear()
            tear_down(item)
            # The next test is not known yet, so all that its neighbours share stays set up.
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=item.parent)
            endings = ("assertion", "error", "missing", "skipped", "passed")
            return next((each for each in endings if each in self._endings), "error")

        tests = [Test(_path_of(item), _titles(item.nodeid), item) for item in session.items]
        tests += [Test(str(session.config.rootdir / file), [], None) for file in self._unloaded]
        try_in_forks("pytest", tests, run, lambda: tear_down(None))
        return True

    def pytest_runtest_call(self, item: Any) -> None:
        from .python_forks import fail_if_meant_to

        item.addfinalizer(fail_if_meant_to)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._endings.append(
            getattr(report, "boulder_failure", "error") if report.failed else report.outcome
        )


def _filter_from_outside(config: Any) -> str | None:
    """Return a problem if pytest took settings that choose tests from above the repo."""
    file = getattr(config, "inipath", None)
    if not file or not OPTIONS["root"].startswith(os.path.join(os.path.realpath(file.parent), "")):
        return None
    if not any(map(_FILTER.match, config.getini("addopts"))):
        return None
    return f"a {file.name} above the repo chooses pytest's tests; give the repo its own"


def _titles(nodeid: str) -> list[str]:
    names, bracket, parameters = nodeid.partition("::")[2].partition("[")
    titles = names.split("::")
    titles[-1] += bracket + parameters
    return list(filter(None, titles))


def _path_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)
