"""Running checks: each in its own process group, several at once, in the order they need."""

import logging
import os
import re
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from boulder.checks.environment import environment
from boulder.checks.judge import Observed, judge
from boulder.checks.outcomes import Ask, Outcome, excerpt
from boulder.checks.runners import Reports
from boulder.checks.runners.base import Scratch
from boulder.checks.scripts import masked_target
from boulder.checks.shell import argv_of
from boulder.config.project import Check
from boulder.redaction.markers import marker_in
from boulder.repo.process import Ended, supervise
from boulder.repo.progress import Progress
from boulder.repo.temporary import temporary_folder

_log = logging.getLogger(__name__)
VERIFYING = "BOULDER_VERIFYING"
# A missing interpreter then shows as a skip, in CI as well, and is never downloaded.
_NOX_FLAGS = ("--no-error-on-missing-interpreters", "--download-python=never", "--non-interactive")


def with_needs(checks: Mapping[str, Check], names: list[str]) -> dict[str, Check]:
    """The named checks and all that they need, in their configured order."""
    wanted, pending = set(), list(names)
    while pending:
        if (name := pending.pop()) not in wanted:
            wanted.add(name)
            pending += checks[name].needs
    return {name: check for name, check in checks.items() if name in wanted}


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

    def run_all(self, checks: Mapping[str, Check], jobs: int) -> list[Outcome]:
        waiting, done = dict(checks), dict[str, Outcome]()
        running: set[Future[Outcome]] = set()
        with ThreadPoolExecutor(jobs) as pool:
            try:
                while waiting or running:
                    ready = [name for name, c in waiting.items() if set(c.needs) <= done.keys()]
                    for name in ready[: jobs - len(running)]:
                        check = waiting.pop(name)
                        unmet = [need for need in check.needs if not done[need].passed]
                        running.add(pool.submit(self._run_unless, unmet, name, check))
                    finished, running = wait(running, return_when=FIRST_COMPLETED)
                    done.update((future.result().name, future.result()) for future in finished)
            except BaseException:
                self.stop()
                raise
        return [done[name] for name in checks]

    def run(self, name: str, check: Check, ask: Ask | None = None) -> Outcome:
        if marker := marker_in(check.command):
            return Outcome(name, check, "not-run", f"it holds {marker} in place of a value")
        self.progress.started(name)
        try:
            with temporary_folder("check", self.temporary) as folder:
                outcome = self._run(name, self._furnish(folder, check, ask or Ask()))
        finally:
            self.progress.finished(name)
        _log.debug("check %s: %s, by %s", name, outcome.status, outcome.runners or "exit code")
        return outcome

    def stop(self) -> None:
        """End the checks that are running, from any thread."""
        self._interrupted.set()

    def _run_unless(self, unmet: list[str], name: str, check: Check) -> Outcome:
        if unmet:
            return Outcome(name, check, "not-run", f"it needs {unmet[0]}, which did not pass")
        return self.run(name, check)

    def _furnish(self, folder: Path, check: Check, ask: Ask) -> Scratch:
        env = {**environment(self.root, check.cwd), **check.env, VERIFYING: str(self.root)}
        scratch = Scratch(folder, self.root, check, ask, env)
        scratch.disk = self.disk or scratch.root
        scratch.add_variables(self.extra_env)
        scratch.add_variables(ask.env)
        return scratch

    def _run(self, name: str, scratch: Scratch) -> Outcome:
        check, reports = scratch.check, Reports(scratch)
        masked = masked_target(scratch.programs, scratch.disk / (check.cwd or ""))
        log, started = self._new_log(name), time.monotonic()
        ending = self._supervise(scratch, reports, log)
        outcome = partial(
            Outcome, name, check, duration_ms=round((time.monotonic() - started) * 1000), log=log
        )
        if isinstance(ending, str):
            return outcome("not-run", ending)
        if ending.code is None:
            return outcome("timeout", f"stopped after {check.timeout or 0:g} s")
        text = excerpt(log)
        heard = reports.hear(text)
        seen = Observed(ending.code, text, heard, reports.nox_sessions(), check.command, masked)
        return outcome(
            *judge(seen),
            cases=heard.cases,
            runners=heard.runners,
            coverage=reports.coverage(heard),
            is_partial=heard.stopped_early is not None,
            peak_memory=ending.peak_memory,
        )

    def _supervise(self, scratch: Scratch, reports: Reports, log: Path) -> Ended | str:
        """How the check's process ended, or why it could not start."""

        def should_stop() -> bool:
            reports.collect()
            return self._interrupted.is_set()

        check = scratch.check
        folder = scratch.disk / (check.cwd or "")
        if not folder.is_dir():
            return f"its cwd, {check.cwd}, is not a folder"
        nox = [sys.executable, "-m", "nox", *_NOX_FLAGS, f"--report={reports.nox_report}"]
        argv = [*scratch.ask.wrapper, *argv_of(check.run or [*nox, "--session", check.nox or ""])]
        with log.open("ab") as output:
            try:
                return supervise(
                    argv,
                    cwd=folder,
                    env=scratch.env,
                    stdout=output,
                    timeout=check.timeout,
                    should_stop=should_stop,
                )
            except OSError as error:
                return f"{Path(argv[0]).name} cannot be run: {error.strerror}"

    def _new_log(self, name: str) -> Path:
        stem = re.sub(r"[^\w.-]", "_", name)[:50]
        self.logs.mkdir(parents=True, exist_ok=True)
        while True:
            try:
                (self.logs / f"{stem}.log").touch(exist_ok=False)
            except FileExistsError:
                stem += "_"
            else:
                return self.logs / f"{stem}.log"


def drop_stale_bytecode(root: Path, tree_paths: Sequence[str]) -> None:
    """Remove untracked bytecode whose source has been written since."""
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
