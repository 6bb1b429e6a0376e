"""Running the checks of one `verify`: each is reused if it can be, and else run under watch."""

import logging
import os
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property

from boulder.checks.environment import environment
from boulder.checks.outcomes import Outcome
from boulder.checks.reuse.dependencies import (
    Dependencies,
    Trace,
    WorkTree,
    add_all_it_might_use,
    dependencies_of,
    run_traced,
)
from boulder.checks.reuse.passes import Miss, Pass, Passes, cancel_passes
from boulder.checks.run import Executor, with_needs
from boulder.config.project import Check
from boulder.errors import named
from boulder.evidence.inputs import Contents
from boulder.evidence.keys import signing_key
from boulder.evidence.records import Record
from boulder.evidence.statements import HeldInputs
from boulder.redaction.redactor import Cleaner
from boulder.repo.git import repository
from boulder.repo.tree import FrozenTree, Tree
from boulder.repo.workspace import State

_MOST_AROUND = 2000
_NAMED = 5
_log = logging.getLogger(__name__)


class ReusingExecutor:
    """Gives each check an earlier pass where the rules allow one, and else runs it.

    Each is decided on when its turn comes, since one before it may build what it reads. With
    `fresh` no pass is reused, and neither is one if `is_stale` is true of the files that it used.
    """

    def __init__(
        self,
        executor: Executor,
        state: State,
        tree: FrozenTree,
        checks: Mapping[str, Check],
        *,
        fresh: bool = False,
        is_stale: Callable[[Collection[str]], bool] = lambda files: False,
    ) -> None:
        self._executor, self._state, self._tree, self._checks = executor, state, tree, checks
        self._fresh, self._is_stale = fresh, is_stale
        self._root, self._contents = executor.root, Contents(tree)
        self._runs: dict[str, Pass | Miss] = {}
        key = signing_key()
        self._passes = Passes(state, key, self._contents, checks) if key else None

    def run_all(self, checks: Mapping[str, Check], jobs: int) -> list[Outcome]:
        return self._executor.run_all(checks, jobs, self._reuse_or_run)

    def remember(self, result: str) -> None:
        """Keep the new passes, now that the result at this path has signed them."""
        if self._passes:
            for name, run in self._runs.items():
                self._passes.keep(name, run, result)

    def _reuse_or_run(self, name: str, check: Check) -> Outcome:
        note = None
        if self._passes and check.inputs is not None and not self._fresh:
            found = self._passes.recall(name, self._is_stale)
            if isinstance(found, Outcome):
                _log.debug("%s is reused", name)
                return found
            _log.debug("%s runs: %s", name, found.reason)
            if found.had_pass:
                note = f'"{name}" was not reused: {found.reason}.'
        outcome = self._run(name, check)
        return replace(outcome, note=outcome.note or note)

    def _run(self, name: str, check: Check) -> Outcome:
        if check.inputs is None:
            outcome = self._executor.run(name, check)
            self._forget_the_disk()
            return outcome
        held = HeldInputs(patterns=check.inputs, digest=self._contents.digest(check.inputs))
        # First, so that no earlier pass outlives a failure, however this run ends.
        cancel_passes(self._state, check, held.digest)
        started_ns = time.time_ns()
        outcome, trace = self._run_watched(name, check)
        self._forget_the_disk()
        if outcome.passed:
            return self._held_to_inputs(outcome, held, trace, started_ns)
        self._runs[name] = Miss("its last run did not pass")
        return replace(outcome, inputs=held)

    def _forget_the_disk(self) -> None:
        """Drop what is known of the disk, since a check that ran may have changed it."""
        if self._passes:
            self._passes.digests.forget()

    def _run_watched(self, name: str, check: Check) -> tuple[Outcome, Trace]:
        """Run a check under the tracer. If that got in its way, run it again without."""
        hindrance = self._passes.hindrance(check) if self._passes and not self._fresh else None
        if hindrance is None:
            outcome, trace = run_traced(self._executor, name, check)
            if self._passes and trace.began:
                self._passes.note_hindrance(check, trace.hindered)
            if not (trace.hindered or trace.could_not_start):
                return outcome, trace
            hindrance = trace.hindered
        return self._executor.run(name, check), Trace(hindered=hindrance)

    def _held_to_inputs(
        self, outcome: Outcome, held: HeldInputs, trace: Trace, started_ns: int
    ) -> Outcome:
        """Return the pass with the inputs that it speaks for, or a note on why it has none."""
        name, check = outcome.name, outcome.check
        variables = {**environment(self._root, check.cwd), **check.env}
        found = dependencies_of(trace, self._work_tree, held.patterns, variables, started_ns)
        if obstacle := self._obstacle(check, trace, found):
            self._runs[name] = Miss(obstacle)
            return replace(outcome, note=f'"{name}" is never reused: {obstacle}.')
        outcome = replace(outcome, inputs=held.replace(watched=not trace.gap, around=found.around))
        if found.changed_meanwhile:
            paths = sorted(path.removeprefix(f"{self._root}/") for path in found.changed_meanwhile)
            changed = f"{named(paths, _NAMED)} changed while it"
            self._runs[name] = Miss(f"{changed} last ran")
            return replace(outcome, note=f'"{name}" will not be reused: {changed} ran.')
        if self._passes:
            if trace.gap:
                others = [path for other in self._checks.values() for path in other.inputs or []]
                add_all_it_might_use(found, self._work_tree, check, others, variables, started_ns)
            self._runs[name] = self._passes.describe(outcome, found.facts, found.outputs)
        return outcome

    def _obstacle(self, check: Check, trace: Trace, found: Dependencies) -> str | None:
        """Return why a check that did this can never be reused, or None."""
        if files := sorted(found.undeclared):
            return f"it uses {named(files, _NAMED)}, outside its `inputs`. Add what it needs there"
        if found.reads_git:
            return "it reads git's index or history, which hold files outside its `inputs`"
        if trace.gap and not check.trust_inputs:
            return f"{trace.gap}. If its `inputs` are surely complete, set `trust-inputs = true`"
        if self._is_partly_absent(check, found.around):
            return "some of what it uses is not checked out"
        # A result may be committed, and these names are whatever the check made up.
        names = list(found.around)
        if len(names) > _MOST_AROUND or self._cleaner.clean(names) != names:
            return "it looks for paths outside its `inputs` that a result cannot list"
        return None

    def _is_partly_absent(self, check: Check, around: Collection[str]) -> bool:
        if not self._tree.absent:
            return False
        listed = {path.lstrip("/") for path in around if path.endswith("/")}
        for absent in self._tree.absent:
            if os.path.join(os.path.dirname(absent.rstrip("/")), "") in listed:
                return True
        used = (*self._contents.matching(check.inputs or []), *around)
        absent_paths = tuple(os.path.join(path, "") for path in self._tree.absent)
        return any(f"{path}/".startswith(absent_paths) for path in used)

    @cached_property
    def _work_tree(self) -> WorkTree:
        git = repository(self._root)
        folder = os.path.realpath(git.own_path("objects").parent) if git else None
        return WorkTree(self._root, self._contents, self._tree.filtered, folder)

    @cached_property
    def _cleaner(self) -> Cleaner:
        return Cleaner(self._root, scan=False, keep_paths=True)


def forecast(
    state: State, tree: Tree, checks: Mapping[str, Check], *, fresh: bool = False
) -> list[Outcome]:
    """Return each check as planned, with why it would run or that it would be reused."""
    key = signing_key(create=False)
    passes = Passes(state, key, Contents(tree), checks) if key else None

    def look_up(name: str, check: Check) -> Outcome | Miss:
        if check.inputs is None:
            return Miss("it has no `inputs`")
        if fresh:
            return Miss("--fresh was given")
        if passes is None:
            return Miss("no key has signed a pass here")
        return passes.explain(name)

    def planned(name: str, check: Check) -> Outcome:
        found = look_up(name, check)
        if isinstance(found, Miss):
            return Outcome(name, check, "planned", f"would run: {found.reason}")
        return Outcome(name, check, "planned", "would be reused", reused=found.reused)

    return [planned(name, check) for name, check in checks.items()]


def unaffected(checks: Mapping[str, Check], covering: Mapping[str, Record]) -> dict[str, Outcome]:
    """Return the checks that these records cover, but for those that a running check needs."""
    running = with_needs(checks, [name for name in checks if name not in covering])
    return {
        name: Outcome(name, check, "unaffected", f"record {covering[name].id[:12]} covers it")
        for name, check in checks.items()
        if name not in running
    }
