"""The trials of one command: started from any thread, and gone without a trace at the end."""

import logging
import os
import re
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, TypeVar

from boulder.checks.outcomes import Outcome, RunOptions
from boulder.checks.run import Executor, with_needs
from boulder.config.policy import Network
from boulder.config.project import Check
from boulder.errors import BoulderError, named
from boulder.isolation.rules import refused_servers
from boulder.isolation.ways import Way, find_way, temporary_place
from boulder.repo.git import Git
from boulder.repo.limits import MIB
from boulder.repo.process import Progress
from boulder.repo.temporary import temporary_folder
from boulder.scrutiny.products import products_of
from boulder.scrutiny.trials.copy import Copy
from boulder.scrutiny.trials.ignored import Ignored, survey
from boulder.scrutiny.trials.moves import as_asked, as_known
from boulder.scrutiny.trials.offline import offline_variables
from boulder.scrutiny.trials.overlays import Overlays
from boulder.scrutiny.trials.variants import BaseFiles, Content, Place, Places, Variant

T = TypeVar("T")

_log = logging.getLogger(__name__)
_MOST_AT_ONCE = 4
_SLOWDOWN, _GROWTH = 10, 4
# Seconds and bytes. A compiler may have to build what the real run found ready.
_LEAST, _LEAST_TO_BUILD = (60, 1024 * MIB), (600, 4096 * MIB)
# Seconds for a check that has no timeout, and no earlier run to take one from.
_LONGEST = 3600
_REFUSED = "refused-servers"
_NO_ROOM = re.compile("No space left|quota exceeded|unable to write")
_FULL_DISK = "the disk is full. Make room, or point TMPDIR at another disk"
_VARIABLES = {
    # Bytecode that lies elsewhere would not be removed with its source.
    "PYTHONPYCACHEPREFIX": "",
    "TURBO_REMOTE_CACHE_READ_ONLY": "true",
    "TURBO_DAEMON": "false",
    "NX_DAEMON": "false",
}


class StoppedError(Exception):
    """Raised in a rule's thread once the trials have been stopped."""


@dataclass(frozen=True)
class Limits:
    """When a trial is stopped: after so many seconds, or once a process holds so many bytes."""

    seconds: float | None = None
    memory: int | None = None

    @classmethod
    def after(cls, unchanged: Outcome, *, builds: bool) -> "Limits":
        seconds, memory = _LEAST_TO_BUILD if builds else _LEAST
        seconds = max(seconds, _SLOWDOWN * unchanged.duration_ms // 1000)
        # A pass that was reused has not been weighed.
        weighed = unchanged.peak_memory and max(memory, _GROWTH * unchanged.peak_memory)
        return cls(unchanged.check.timeout or seconds, weighed or None)


@dataclass(frozen=True)
class Trial:
    """What became of a check on a variant.

    The obstacle is why it could not run at all, with the remedy. The servers are those that it
    was kept from. It lacks the products that were built from other code, and not built again.
    """

    outcome: Outcome
    obstacle: str | None = None
    servers: Sequence[str] = ()
    lacks: Sequence[str] = ()


class Once:
    """Does each piece of work once. A thread that asks for it meanwhile waits for the result."""

    def __init__(self) -> None:
        self._locks: dict[object, threading.Lock] = {}
        self._results: dict[object, Any] = {}

    def __call__(self, key: object, work: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                try:
                    self._results[key] = work(), None
                except (OSError, BoulderError) as error:
                    self._results[key] = None, error
        result: T
        result, failure = self._results[key]
        if failure:
            raise failure
        return result


class Trials:
    """Runs checks on variants of the change from `base` to `tree`. Nothing is made until needed."""

    def __init__(
        self, git: Git, base: str, tree: str, executor: Executor, jobs: int, cleanup: ExitStack
    ) -> None:
        self.way: Way | None = None
        self._root = git.root
        self._git, self._base, self._tree = git, base, tree
        self._executor = executor
        self._cleanup = cleanup
        self._once = Once()
        self._slots = threading.Semaphore(jobs)
        self._alone = threading.Lock()
        self._stopped = False

    @property
    def shared(self) -> Path:
        """A folder that Boulder and its trials can both write to."""
        made = temporary_folder("trials", temporary_place(self._root))
        return self._once("shared", lambda: self._cleanup.enter_context(made))

    def ignored(self) -> Ignored:
        return self._once("ignored", lambda: survey(self._git))

    def run(
        self,
        variant: Variant,
        checks: Mapping[str, Check],
        real_run: Outcome,
        ask: RunOptions,
        limits: Limits,
        network: Sequence[str] | bool = False,
    ) -> Trial:
        """Run a check on a variant, after those that it needs. The real run names the check."""
        name = real_run.name
        try:
            trial = self._run(variant, checks, real_run, ask, limits, network)
        except (OSError, BoulderError) as error:
            why = self._reason(error)
            trial = Trial(Outcome(name, checks[name], "not-run", why), why)
        if self._stopped:
            raise StoppedError
        took = trial.outcome.duration_ms
        _log.debug("%s %s: %s in %d ms", name, variant.label, trial.outcome.status, took)
        return trial

    @contextmanager
    def one_place(
        self, files: Mapping[str, Content], checks: Mapping[str, Check], network: Network
    ) -> Iterator[tuple[Path, Callable[[int, Mapping[str, str]], list[Outcome]]]]:
        """Lay files over the work tree, for checks that each find what the others have built.

        Yields where Boulder finds that tree, and a function that runs them all, given how many
        may run at once and more variables.
        """
        places, servers = self._once("places", self._open_places), self._servers(network)

        def run(env: Mapping[str, str], name: str, check: Check) -> Outcome:
            offline = {} if servers is None else self._offline(Outcome(name, check, "passed"))
            ask = RunOptions(env={**_VARIABLES, **offline, **env}, as_written=check.command)
            with temporary_folder("trial", self.shared) as folder:
                limits = Limits(check.timeout or _LONGEST)
                outcome = replace(
                    self._run_one(place, folder, name, check, ask, limits), check=check
                )
                if not outcome.passed and (refused := refused_servers(folder / _REFUSED)):
                    what = f'"{name}" was kept from {named(refused)}.'
                    fix = "If its data can be thrown away, name it in the check's `network`."
                    return replace(outcome, note=f"{what} {fix}")
            return outcome

        with places.place(files, next(iter(checks.values())), servers) as place:
            yield (
                place.disk,
                lambda jobs, env: self._executor.run_all(checks, jobs, partial(run, env)),
            )

    def stop(self) -> None:
        """End the trials that are running, and start no more."""
        self._stopped = True
        self._executor.stop()

    def _run(
        self,
        variant: Variant,
        checks: Mapping[str, Check],
        real_run: Outcome,
        ask: RunOptions,
        limits: Limits,
        network: Sequence[str] | bool,
    ) -> Trial:
        name, places = real_run.name, self._once("places", self._open_places)
        files = self._base_files().of(variant)
        products = self._products_of(files)
        servers = self._servers(network)
        variables = _VARIABLES if servers is None else _VARIABLES | self._offline(real_run)
        # A named server's data is shared by all who reach it, and there is only one copy.
        turn = self._alone if network or isinstance(places, Copy) else nullcontext()
        with turn, self._slots, temporary_folder("trial", self.shared) as folder:
            if self._stopped:
                raise StoppedError
            with places.place({**dict.fromkeys(products), **files}, checks[name], servers) as place:
                for each in _in_order(checks, name):
                    asked = as_asked(ask, variant.moves) if each == name else RunOptions()
                    asked = replace(asked, env=variables, as_written=checks[each].command)
                    label = f"{each} {variant.label}"
                    outcome = self._run_one(place, folder, label, checks[each], asked, limits)
                    if each != name and not outcome.passed:
                        reason = f"it needs {each}, which did not pass"
                        outcome = Outcome(name, checks[name], "not-run", reason, log=outcome.log)
                        break
                lacks = [path for path in products if not os.path.lexists(place.disk / path)]
                obstacle = _FULL_DISK if not outcome.passed and self._is_disk_full() else None
            outcome = replace(as_known(outcome, variant.moves), name=name, check=checks[name])
            return Trial(outcome, obstacle, refused_servers(folder / _REFUSED), lacks)

    def _run_one(
        self, place: Place, folder: Path, label: str, check: Check, ask: RunOptions, limits: Limits
    ) -> Outcome:
        timeout = min(filter(None, [check.timeout, limits.seconds]), default=None)
        fitted = place.fit(check).model_copy(update={"timeout": timeout})
        cwd = place.root / (check.cwd or "")
        rules = replace(place.rules, cwd=cwd, log=folder / _REFUSED, memory=limits.memory)
        executor = replace(self._executor, root=place.root, disk=place.disk, temporary=folder)
        return executor.run(label, fitted, replace(ask, wrapper=rules.wrapper(folder)))

    def _open_places(self) -> Places:
        self.way = way = find_way(self._root)
        if way.name == "overlay":
            return Overlays(self._root, self.shared, self.ignored, way.in_memory)
        changed = list(self._base_files().files)
        return Copy(self._git, self._tree, self.shared, self.ignored(), changed, way.name == "copy")

    def _base_files(self) -> BaseFiles:
        def write() -> BaseFiles:
            return BaseFiles(self._git, self._base, self._tree, self.shared / "base")

        return self._once("base", write)

    def _products_of(self, files: Mapping[str, Content]) -> list[str]:
        key = ("products", *sorted(files))
        return self._once(key, lambda: list(products_of(self._git, files)))

    def _servers(self, network: Sequence[str] | bool) -> list[str] | None:
        """Return the servers that a trial may reach, or None for all."""
        if network is True or self.way == Way("none"):
            return None
        paths = {each: self._root / os.path.expanduser(each) for each in network or ()}
        return [str(path) if "/" in each else each for each, path in paths.items()]

    def _offline(self, real_run: Outcome) -> dict[str, str]:
        def prepare() -> dict[str, str]:
            wheels = self.shared / f"wheels-{os.urandom(4).hex()}"
            return offline_variables(self._root, real_run, self.ignored(), wheels)

        return self._once(("offline", real_run.name), prepare)

    def _is_disk_full(self) -> bool:
        return shutil.disk_usage(temporary_place(self._root)).free < MIB

    def _reason(self, error: OSError | BoulderError) -> str:
        said = error.message if isinstance(error, BoulderError) else error.strerror or str(error)
        if self.way and (self._is_disk_full() or _NO_ROOM.search(said)):
            return _FULL_DISK
        return said.rstrip(".")


@contextmanager
def open_trials(
    git: Git, base: str, tree: str, logs: Path, progress: Progress, jobs: int | None = None
) -> Iterator[Trials]:
    """Git must be able to read the tree, which is the work tree's, with its files' content."""
    # One more than the cores, since a runner spends part of its start waiting.
    jobs = jobs or min((os.cpu_count() or 1) + 1, _MOST_AT_ONCE)
    with ExitStack() as cleanup:
        yield Trials(git, base, tree, Executor(git.root, logs, progress), jobs, cleanup)


def _in_order(checks: Mapping[str, Check], name: str) -> list[str]:
    graph = {other: check.needs for other, check in with_needs(checks, [name]).items()}
    return list(TopologicalSorter(graph).static_order())
