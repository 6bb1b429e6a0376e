"""Running checks: each in its own process group, several at once, in the order they need."""

import json
import logging
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from boulder.checks.environment import environment
from boulder.checks.judge import judge, masked_target
from boulder.checks.outcomes import Outcome, RunOptions, excerpt
from boulder.checks.runners import combined_coverage, combined_report, prepare_runners
from boulder.checks.runners.base import Execution, Runner
from boulder.checks.shell import argv_of
from boulder.config.project import Check
from boulder.redaction.spans import marker_in
from boulder.repo.process import Ended, Progress, supervise
from boulder.repo.temporary import temporary_folder

VERIFYING = "BOULDER_VERIFYING"
# A missing interpreter then shows as a skip, in CI as well, and is never downloaded.
_NOX_FLAGS = ("--no-error-on-missing-interpreters", "--download-python=never", "--non-interactive")
_NOX_REPORT = "nox.json"
_log = logging.getLogger(__name__)


@dataclass
class Executor:
    """Runs checks at a root. For a trial, Boulder finds that root's files at `disk`."""

    root: Path
    logs: Path
    progress: Progress
    extra_env: Mapping[str, str] = field(default_factory=dict)
    disk: Path | None = None
    temporary: Path | None = None
    _interrupted: threading.Event = field(default_factory=threading.Event)

    def run_all(
        self,
        checks: Mapping[str, Check],
        jobs: int,
        run: Callable[[str, Check], Outcome] | None = None,
    ) -> list[Outcome]:
        """Run each check, by `run` if that is given, once all that it needs has passed."""
        waiting, done = dict(checks), dict[str, Outcome]()
        running: set[Future[Outcome]] = set()

        def run_if_needs_passed(name: str, check: Check) -> Outcome:
            if unmet := [need for need in check.needs if not done[need].passed]:
                return Outcome(name, check, "not-run", f"it needs {unmet[0]}, which did not pass")
            return (run or self.run)(name, check)

        with ThreadPoolExecutor(jobs) as pool:
            try:
                while waiting or running:
                    ready = [name for name, c in waiting.items() if set(c.needs) <= done.keys()]
                    for name in ready[: jobs - len(running)]:
                        running.add(pool.submit(run_if_needs_passed, name, waiting.pop(name)))
                    finished, running = wait(running, return_when=FIRST_COMPLETED)
                    done.update((future.result().name, future.result()) for future in finished)
            except BaseException:
                self.stop()
                raise
        return [done[name] for name in checks]

    def run(self, name: str, check: Check, options: RunOptions | None = None) -> Outcome:
        """Run one check with the runners' probes in it, and judge what it did."""
        if marker := marker_in(check.command):
            return Outcome(name, check, "not-run", f"it holds {marker} in place of a value")
        options = options or RunOptions()
        env = {**environment(self.root, check.cwd), **check.env, VERIFYING: str(self.root)}
        self.progress.started(name)
        try:
            with temporary_folder("check", self.temporary) as folder:
                execution = Execution(folder, self.root, self.disk, check, options, env)
                execution.add_variables(self.extra_env)
                execution.add_variables(options.env)
                outcome = self._execute(name, execution)
        finally:
            self.progress.finished(name)
        _log.debug("check %s: %s, by %s", name, outcome.status, outcome.runners or "exit code")
        return outcome

    def stop(self) -> None:
        """End the checks that are running, from any thread."""
        self._interrupted.set()

    def _execute(self, name: str, execution: Execution) -> Outcome:
        check, runners = execution.check, prepare_runners(execution)
        masked = masked_target(execution.programs, execution.cwd)
        log, started = self._new_log(name), time.monotonic()
        ended = self._supervise(execution, runners, log)
        duration_ms = round((time.monotonic() - started) * 1000)
        if isinstance(ended, str):
            return Outcome(name, check, "not-run", ended, duration_ms, log=log)
        if ended.code is None:
            late = f"stopped after {check.timeout or 0:g} s"
            return Outcome(name, check, "timeout", late, duration_ms, log=log)

        text = excerpt(log)
        report = combined_report(execution, runners, text)
        if check.nox and (skipped := _why_nox_skipped(execution.folder / _NOX_REPORT)):
            report = replace(report, problem=skipped)
        status, reason = judge(ended.code, text, report, check.command, masked)
        return Outcome(
            name,
            check,
            status,
            reason,
            duration_ms,
            cases=report.cases if report.runners else None,
            log=log,
            runners=report.runners,
            coverage=combined_coverage(execution, runners, report),
            is_partial=report.stopped_early is not None,
            peak_memory=ended.peak_memory,
        )

    def _supervise(self, execution: Execution, runners: list[Runner], log: Path) -> Ended | str:
        """Return how the check's process ended, or why it could not start."""

        def should_stop() -> bool:
            for runner in runners:
                runner.poll()
            return self._interrupted.is_set()

        check = execution.check
        if not execution.cwd.is_dir():
            return f"its cwd, {check.cwd}, is not a folder"
        nox = [
            sys.executable,
            "-m",
            "nox",
            *_NOX_FLAGS,
            f"--report={execution.folder / _NOX_REPORT}",
        ]
        command = execution.command or [*nox, "--session", check.nox or ""]
        argv = [*execution.options.wrapper, *argv_of(command)]
        with log.open("ab") as output:
            try:
                return supervise(
                    argv,
                    cwd=execution.cwd,
                    env=execution.env,
                    stdout=output,
                    timeout=check.timeout,
                    should_stop=should_stop,
                )
            except OSError as error:
                return f"{Path(argv[0]).name} cannot be run: {error.strerror}"

    def _new_log(self, name: str) -> Path:
        stem = re.sub(r"[^\w.-]", "_", name)[:50]
        self.logs.mkdir(parents=True, exist_ok=True)
        log, number = self.logs / f"{stem}.log", 1
        while True:
            try:
                log.touch(exist_ok=False)
            except FileExistsError:
                number += 1
                log = self.logs / f"{stem}-{number}.log"
            else:
                return log


def _why_nox_skipped(report: Path) -> str | None:
    try:
        sessions = json.loads(report.read_bytes())["sessions"]
    except (OSError, ValueError, KeyError):
        sessions = []
    for session in sessions:
        if session.get("result") != "success":
            return f"nox skipped the session: {session.get('reason') or 'no reason given'}"
    return None if sessions else "nox ran no session"


def with_needs(checks: Mapping[str, Check], names: list[str]) -> dict[str, Check]:
    """Return the named checks and all that they need, in their configured order."""
    wanted, pending = set(), list(names)
    while pending:
        if (name := pending.pop()) not in wanted:
            wanted.add(name)
            pending += checks[name].needs
    return {name: check for name, check in checks.items() if name in wanted}


def drop_stale_bytecode(root: Path, tree_paths: Sequence[str]) -> None:
    """Remove untracked bytecode whose source has been written since.

    Python trusts bytecode while its source has the same size and the same time in whole seconds.
    An agent that swaps `a - b` for `b - a` within a second leaves both as they were.
    """
    tracked = {path for path in tree_paths if "__pycache__/" in path}
    for folder in {path[: path.rfind("/") + 1] for path in tree_paths if path[-3:] == ".py"}:
        if not os.path.isdir(f"{root}/{folder}__pycache__"):
            continue
        cache = root / folder / "__pycache__"
        for name in () if cache.is_symlink() else os.listdir(cache):
            if name.endswith(".pyc") and f"{folder}__pycache__/{name}" not in tracked:
                source = root / folder / f"{name.partition('.')[0]}.py"
                # No tool can set a file's ctime back.
                with suppress(OSError):
                    if source.stat().st_ctime_ns >= (cache / name).lstat().st_mtime_ns:
                        (cache / name).unlink()
