"""Running the checks of one `verify`: each is reused if it can be, and else run under the watch."""

import logging
import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

from boulder.checks.environment import environment
from boulder.checks.outcomes import Ask, Outcome
from boulder.checks.reuse.dependencies import (
    Reliance,
    Surroundings,
    Uses,
    add_all_it_might_use,
    reliance_of,
    watched,
)
from boulder.checks.reuse.passes import Hit, Memory, Miss, Pass, cancel, shown
from boulder.checks.run import Executor, with_needs
from boulder.config.project import Check
from boulder.errors import named
from boulder.evidence.inputs import Contents
from boulder.evidence.keys import signing_key
from boulder.evidence.statements import HeldInputs, Reuse
from boulder.redaction.redactor import Cleaner
from boulder.repo.disk import Disk
from boulder.repo.progress import Progress
from boulder.repo.tree import Tree
from boulder.runs.covering import covering_records
from boulder.runs.project import Repo
from boulder.runs.results import Provenance

_CACHE_VARIABLES = ("GOCACHE", "PYTHONPYCACHEPREFIX", "NODE_COMPILE_CACHE")
_MOST_AROUND = 2000
_NAMED = 5

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Run:
    """A check that really ran: its pass, or why there is none to reuse."""

    passed: Pass | None = None
    obstacle: str | None = None


class ReusingExecutor(Executor):
    """`provenance` and `notes` fill up as the checks end. `fresh` reuses nothing.

    Each check is decided on when its turn comes, since one before it may build what it reads.
    """

    def __init__(
        self,
        repo: Repo,
        tree: Tree,
        disk: Disk,
        checks: Mapping[str, Check],
        progress: Progress,
        *,
        fresh: bool,
    ) -> None:
        super().__init__(repo.root, repo.results.new_log_folder(), progress)
        self.provenance: dict[str, Provenance] = {}
        self.notes: dict[str, str] = {}
        self.doubts: Callable[[Collection[str]], bool] = lambda files: False
        self._repo, self._disk, self._checks, self._fresh = repo, disk, checks, fresh
        self._contents = Contents(tree)
        self._runs: dict[str, _Run] = {}
        key = signing_key()
        self._memory = Memory(repo, key, self._contents, checks) if key else None

    def run(self, name: str, check: Check, ask: Ask | None = None) -> Outcome:
        if hit := self._recall(name, check):
            self.provenance[name] = Provenance(hit.facts.inputs, hit.facts.reused)
            return hit.outcome
        if check.inputs is None:
            return self._start(name, check, Ask())
        held = HeldInputs(patterns=check.inputs, digest=self._contents.digest(check.inputs))
        # First, so that no earlier pass outlives a failure, however this run ends.
        cancel(self._repo.state, check, held.digest)
        started_ns = time.time_ns()
        outcome, uses = self._run_watched(name, check)
        if outcome.passed:
            self._hold(outcome, held, uses, started_ns)
        else:
            self.provenance[name] = Provenance(held)
            self._runs[name] = _Run(obstacle="its last run did not pass")
        return outcome

    def remember(self, result: str) -> None:
        """Keep the passes, now that the result at this path has signed them."""
        if self._memory is None:
            return
        for name, run in self._runs.items():
            self._memory.keep(name, run.passed and replace(run.passed, result=result), run.obstacle)

    def _recall(self, name: str, check: Check) -> Hit | None:
        if self._fresh or check.inputs is None or self._memory is None:
            return None
        found = self._memory.recall(name)
        if isinstance(found, Hit) and self.doubts(found.files):
            found = Miss("it used an old build or install")
        if isinstance(found, Hit):
            _log.debug("%s is reused", name)
            return found
        _log.debug("%s runs: %s", name, found.reason)
        if found.had_pass:
            self.notes[name] = f'"{name}" was not reused: {found.reason}.'
        return None

    def _run_watched(self, name: str, check: Check) -> tuple[Outcome, Uses]:
        """Where the watch got in the check's way, the verdict is that of a run without it."""
        hindrance = None
        if self._memory and not self._fresh:
            hindrance = self._memory.store.hindrance(check)
        if hindrance is None:
            outcome, uses = watched(partial(self._start, name, check))
            if self._memory and uses.began:
                self._memory.store.note_hindrance(check, uses.hindered)
            if not (uses.hindered or uses.could_not_start):
                return outcome, uses
            hindrance = uses.hindered
        return self._start(name, check, Ask()), Uses(hindered=hindrance)

    def _start(self, name: str, check: Check, ask: Ask) -> Outcome:
        try:
            return super().run(name, check, ask)
        finally:
            if self._memory:
                self._memory.digests.forget()

    def _hold(self, outcome: Outcome, held: HeldInputs, uses: Uses, started_ns: int) -> None:
        name, check = outcome.name, outcome.check
        variables = {**environment(self.root, check.cwd), **check.env}
        setting = replace(
            self._setting,
            caches=_folders(variables.get(name, "") for name in _CACHE_VARIABLES),
            temporary=_folders(["/tmp", "/var/tmp", variables.get("TMPDIR", "")]),
        )
        reliance = reliance_of(setting, held.patterns, uses, started_ns)
        if obstacle := self._obstacle(check, uses, reliance):
            self.notes[name] = f'"{name}" is never reused: {obstacle}.'
            self._runs[name] = _Run(obstacle=obstacle)
            return
        self.provenance[name] = Provenance(
            held.replace(watched=not uses.gap, around=reliance.around)
        )
        if reliance.unsteady:
            paths = sorted(shown(self.root, path) for path in reliance.unsteady)
            changed = f"{named(paths, _NAMED)} changed while it"
            self.notes[name] = f'"{name}" will not be reused: {changed} ran.'
            self._runs[name] = _Run(obstacle=f"{changed} last ran")
        elif self._memory:
            if uses.gap:
                others = [p for other in self._checks.values() for p in other.inputs or []]
                add_all_it_might_use(reliance, setting, check, others, variables, started_ns)
            self._runs[name] = _Run(self._memory.describe(outcome, reliance))

    def _obstacle(self, check: Check, uses: Uses, reliance: Reliance) -> str | None:
        if files := sorted(reliance.strays - {".git"}):
            return f"it uses {named(files, _NAMED)}, outside its `inputs`. Add what it needs there"
        if reliance.strays:
            return "it reads git's index or history, which hold files outside its `inputs`"
        if uses.gap and not check.trust_inputs:
            return f"{uses.gap}. If its `inputs` are surely complete, set `trust-inputs = true`"
        if self._is_partly_absent(check, reliance):
            return "some of what it uses is not checked out"
        # A result may be committed, and these names are whatever the check made up.
        names = list(reliance.around)
        if len(names) > _MOST_AROUND or self._cleaner.clean(names) != names:
            return "it looks for paths outside its `inputs` that a result cannot list"
        return None

    def _is_partly_absent(self, check: Check, reliance: Reliance) -> bool:
        if not self._disk.absent:
            return False
        listed = tuple(path.lstrip("/") for path in reliance.around if path.endswith("/"))
        for absent in self._disk.absent:
            if os.path.join(os.path.dirname(absent.rstrip("/")), "") in listed:
                return True
        used = (*self._contents.matching(check.inputs or []), *reliance.around)
        absent_paths = tuple(os.path.join(path, "") for path in self._disk.absent)
        return any(f"{path}/".startswith(absent_paths) for path in used)

    @cached_property
    def _setting(self) -> Surroundings:
        git = self._repo.git
        folder = os.path.realpath(git.own_path("objects").parent) if git else None
        return Surroundings(self.root, self._contents, self._disk.filtered, folder)

    @cached_property
    def _cleaner(self) -> Cleaner:
        return Cleaner(self.root, scan=False, keep_paths=True)


def _folders(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"{os.path.realpath(path)}/" for path in paths if os.path.isabs(path))


@dataclass(frozen=True)
class Forecast:
    reason: str
    reused: Reuse | None = None


def forecasts(
    repo: Repo, checks: Mapping[str, Check], tree: Tree, *, fresh: bool
) -> dict[str, Forecast]:
    key = signing_key(create=False)
    memory = Memory(repo, key, Contents(tree), checks) if key else None

    def look_up(name: str) -> Hit | Miss:
        if checks[name].inputs is None:
            return Miss("it has no `inputs`")
        if fresh:
            return Miss("--fresh was given")
        if memory is None:
            return Miss("no key has signed a pass here")
        return memory.explain(name)

    return {name: _forecast(look_up(name)) for name in checks}


def _forecast(found: Hit | Miss) -> Forecast:
    if isinstance(found, Hit):
        return Forecast("would be reused", found.facts.reused)
    return Forecast(f"would run: {found.reason}")


def unaffected(repo: Repo, checks: Mapping[str, Check], ref: str, tree: Tree) -> dict[str, Outcome]:
    """What a running check needs is run too, since it may build what that one reads."""
    covered = covering_records(repo, ref, tree)
    running = with_needs(checks, [name for name in checks if name not in covered])
    return {
        name: Outcome(name, check, "unaffected", f"record {covered[name].id[:12]} covers it")
        for name, check in checks.items()
        if name not in running
    }
