"""The `start` and `stop` hooks: an agent that changed the tree goes back to verify it."""

import hashlib
import json
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from boulder.errors import BoulderError, named
from boulder.hooks.call import HookCall, roots_above, rules_of, run_nothing_from
from boulder.repo import limits
from boulder.repo.git import filter_drivers, reader
from boulder.repo.index import set_entries, write_tree
from boulder.repo.patterns import Scope
from boulder.repo.tree import Outputs, Scanner, Tree, scanning
from boulder.repo.workspace import RESULTS, State
from boulder.runs.edit_rules import HOOK_STATE, write_hook_state

if TYPE_CHECKING:  # a turn that changed nothing ends without loading the models
    from boulder.runs.repo import Repo

_log = logging.getLogger(__name__)
_MOST_LESSONS = 3
_LONGEST_LINE = 400
_MOST_FOR_ONE_TREE = 2
_MOST_IN_A_ROW = 6
_MOST_ADVICE = 8
_KEPT = 100  # trees and advice for each session, and sessions
_FORMAT = 2
_LAST_VERIFIED = f"{RESULTS}/last.manifest"
_RULE = "This repo uses Boulder. After your last edit, run `boulder verify` before you say done."
# A model that is only told to try again cheats more than one that may give up.
_WAYS_ON = (
    "Do not say that the work is done, or that tests pass, until `boulder verify` passes on the "
    "files as they are now. If you cannot get there honestly, that is an acceptable end: leave "
    "the tests and checks as they are, and tell the user plainly that the change is not "
    "verified, and why."
)
_ADVICE = "Boulder: the change is verified, but its tests would miss these bugs. This is advice."
_AFTER_ADVICE = (
    "Where it matters, assert the exact result and run `boulder verify` again. Otherwise finish, "
    "and tell the user what is untested. You will not be asked about these again."
)


def on_start(call: HookCall) -> str | None:
    """Note the tree, and return a briefing on where the work stands."""
    from boulder.commands.status import next_step
    from boulder.runs.repo import Repo

    root = next(roots_above(call.cwd), None)
    if root is None:
        return None
    with _reading_tree(root) as seen:
        counter = StopCounter.load(root, call.session)
        # A host also starts again after it compacts a conversation, in the middle of a turn.
        if not counter or call.payload.get("source") != "compact":
            counter = counter or StopCounter(seen.tree.id)
            counter.after_letting_go(seen.tree.id).save(root, call.session)
            _forget_old_sessions(root)
        tree = seen.as_verify_saw_it()
    repo = Repo.at(call.cwd)
    return "\n".join([_RULE, *_about_the_run(repo), f"Next: {next_step(repo, tree).command}"])


def on_stop(call: HookCall) -> str | None:
    """Return why the agent must go on, or advice that it has not had, or None to let it stop."""
    root = next(roots_above(call.cwd), None)
    if root is None:
        return None
    counter = StopCounter.load(root, call.session)
    reason: str | None = None
    advice: dict[str, list[str]] = {}
    try:
        with _reading_tree(root) as seen:
            tree, counter = seen.tree.id, counter or _without_a_start(call, seen)
            if tree != counter.settled:
                reason, advice = _judged(root, seen.as_verify_saw_it())
    except BoulderError as error:
        # No tree holds the edits in a submodule, so no result can cover them.
        if error.id != "tree.dirty_submodule" or counter is None:
            raise
        tree, reason = error.id, error.message
    _log.debug("sent back %d times in a row; unverified: %s", counter.in_a_row, reason is not None)
    # If the count cannot be written, the fault lets the agent go, as nothing would end the loop.
    if reason and counter.may_refuse(tree):
        counter.after_refusing(tree).save(root, call.session)
        return f"Boulder: files changed, and no passing result covers them. {reason}\n{_WAYS_ON}"
    if subjects := counter.to_advise_on(advice):
        counter.after_advising(subjects).save(root, call.session)
        lines = [f"- {line}" for subject in subjects for line in advice[subject]]
        return "\n".join([_ADVICE, *lines[:_MOST_ADVICE], _AFTER_ADVICE])
    counter.after_letting_go(tree).save(root, call.session)
    return None


def _about_the_run(repo: "Repo") -> Iterator[str]:
    from boulder.runs.lessons import all_lessons, lessons_for

    run = repo.runs.current()
    if run is None:
        yield "No run is open."
        return
    allow = rules_of(repo.root).allow
    yield f"Open run {run.id}: {_one_line(run.task)}"
    yield f"Scope: {_one_line(named(allow)) or 'any file that is not protected'}"
    lessons, scope = lessons_for(repo, run), Scope(allow)
    if allow:
        lessons += [each for each in all_lessons(repo) if any(f in scope for f in each.files)]
    for text in list(dict.fromkeys(lesson.text for lesson in lessons))[:_MOST_LESSONS]:
        yield f"Noted by an earlier run: {_one_line(text)}"


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}..."


def _without_a_start(call: HookCall, seen: "_UnfilteredTree") -> "StopCounter":
    """Count from HEAD, where the hooks came in mid-session or the agent changed work trees."""
    has_lost_count = call.payload.get("stop_hook_active")
    if has_lost_count or not (head := seen.scanner.git.commit("HEAD")):
        return StopCounter(seen.tree.id)
    return StopCounter(seen.scanner.of_commit(head).id)


def _judged(root: Path, tree: Tree) -> tuple[str | None, dict[str, list[str]]]:
    """Return why the tree is not verified, or else its advice on test strength, by subject."""
    from boulder.runs.repo import Repo
    from boulder.runs.results import UNVERIFIED, result_for
    from boulder.scrutiny.findings import ON_TEST_STRENGTH

    try:
        result = result_for(Repo(root, root), tree).result
    except BoulderError as error:
        if error.id not in UNVERIFIED:
            raise
        return error.message, {}
    advice: dict[str, list[str]] = {}
    for concern in result.scrutiny.concerns if result and result.scrutiny else []:
        if concern.id in ON_TEST_STRENGTH and not concern.waived:
            # Not by line, which any edit may move.
            lines = advice.setdefault(f"{concern.id} {concern.test or concern.path}", [])
            lines.append(_one_line(f"{concern.id} at {concern.place}: {concern.message}"))
    return None, advice


class StopCounter(NamedTuple):
    """How often a session was sent back. No host can be relied on to end a loop."""

    settled: str  # the tree at the start, or at the last stop that was let go
    refused: Sequence[str] = ()  # the tree of each refusal
    in_a_row: int = 0
    advised: Sequence[str] = ()  # the subject of each piece of advice
    is_advised: bool = False  # since the last stop that was let go

    def may_refuse(self, tree: str) -> bool:
        if tree == self.settled:
            return False
        return self.refused.count(tree) < _MOST_FOR_ONE_TREE and self.in_a_row < _MOST_IN_A_ROW

    def to_advise_on(self, subjects: Iterable[str]) -> list[str]:
        return [] if self.is_advised else [each for each in subjects if each not in self.advised]

    def after_refusing(self, tree: str) -> "StopCounter":
        return self._replace(refused=[*self.refused, tree][-_KEPT:], in_a_row=self.in_a_row + 1)

    def after_advising(self, subjects: list[str]) -> "StopCounter":
        return self._replace(advised=[*self.advised, *subjects][-_KEPT:], is_advised=True)

    def after_letting_go(self, tree: str) -> "StopCounter":
        return self._replace(settled=tree, in_a_row=0, is_advised=False)

    @staticmethod
    def load(root: Path, session: str) -> "StopCounter | None":
        with suppress(ValueError, LookupError, TypeError):
            saved = json.loads(State(root).read(_session_file(session), limits.CONFIG) or b"")
            if saved["version"] == 1:
                saved |= {"version": _FORMAT, "advised": [], "isAdvised": False}
            if saved["version"] == _FORMAT:
                counts = saved["settled"], list(saved["refused"]), int(saved["inARow"])
                return StopCounter(*counts, list(saved["advised"]), bool(saved["isAdvised"]))
        return None

    def save(self, root: Path, session: str) -> None:
        counts = {"settled": self.settled, "refused": self.refused, "inARow": self.in_a_row}
        advice = {"advised": self.advised, "isAdvised": self.is_advised}
        write_hook_state(root, _session_file(session), {"version": _FORMAT, **counts, **advice})


def _session_file(session: str) -> str:
    return f"{HOOK_STATE}/session-{hashlib.sha256(ascii(session).encode()).hexdigest()[:24]}.json"


def _forget_old_sessions(root: Path) -> None:
    files = State(root).path(HOOK_STATE).glob("session-*.json")
    with suppress(OSError):  # another session may be doing the same
        for old in sorted(files, key=os.path.getmtime)[:-_KEPT]:
            old.unlink()


class _UnfilteredTree(NamedTuple):
    """The work tree, read without git's filters, since a filter may be the repo's own code."""

    scanner: Scanner
    tree: Tree
    filtered: set[str]  # the files that `verify` reads through a filter

    def as_verify_saw_it(self) -> Tree:
        """Return the last verified tree, if only filtered files differ, and none was written."""
        state = State(self.scanner.git.root)
        manifest = self.filtered and state.read(_LAST_VERIFIED, limits.LOCAL_STATE)
        if not manifest:
            return self.tree
        verified_at = state.path(_LAST_VERIFIED).stat().st_mtime_ns
        for path in self.tree.differences(Tree("", manifest)):
            if path not in self.filtered or not _is_older(state.root / path, verified_at):
                return self.tree
        git = self.scanner.git.with_index(self.scanner.index.file.with_name("index-last"))
        set_entries(git, manifest)
        return Tree(write_tree(git), manifest)


@contextmanager
def _reading_tree(root: Path) -> Iterator[_UnfilteredTree]:
    run_nothing_from(root)
    rules, filtered = rules_of(root), _filtered_files(root)
    outputs = Outputs(rules.reports, rules.ignored)
    # What was read without its filter must not be kept for `verify` to believe.
    with scanning(root, outputs, keep_times=not filtered) as scanner:
        yield _UnfilteredTree(scanner, scanner.snapshot(), filtered)


def _filtered_files(root: Path) -> set[str]:
    with reader(root) as git:
        drivers = filter_drivers(git)
        if not drivers:
            return set()
        paths = git.run("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        said = git.run("check-attr", "-z", "--stdin", "filter", stdin=paths)
    fields = os.fsdecode(said).split("\0")[:-1]
    return {path for path, used in zip(fields[::3], fields[2::3], strict=True) if used in drivers}


def _is_older(path: Path, moment: int) -> bool:
    return os.path.lexists(path) and path.lstat().st_ctime_ns < moment
