"""Sorting what an executor wrote into edits that may land and strays, and the patch of both."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from boulder.errors import BoulderError
from boulder.handoff import applying
from boulder.handoff.replies.draft import Edit
from boulder.repo import limits
from boulder.repo.index import joined, set_entries, write_with
from boulder.repo.patterns import Patterns
from boulder.repo.tree import Scanner, Tree
from boulder.rounds.turn import Turn
from boulder.runs.plan import Plan
from boulder.runs.repo import Repo
from boulder.runs.run import Run
from boulder.runs.scope import implied_files, outside_scope

_OUTSIDE = "it is outside the plan's scope"
_NO_PLAIN_FILE = f"it is no plain file of up to {limits.REPLY.size // limits.MIB} MiB"


@dataclass(frozen=True)
class Attempt:
    """All the edits in scope so far, and the last round's strays, each with the reason.

    The unplanned edits are those strays that a wider scope would let in.
    """

    edits: Sequence[Edit] = ()
    strays: Mapping[str, str] = field(default_factory=dict)
    unplanned: Sequence[Edit] = ()


class Edits:
    """Reads edits against the tree from which the rounds started. The user may edit it too."""

    def __init__(self, repo: Repo, run: Run, plan: Plan, scanner: Scanner, start: Tree) -> None:
        self._repo, self._scanner, self._start = repo, scanner, start
        self._allow, self._implied = plan.allow, implied_files(run, plan)
        self._read = applying.guarded_reader(repo, run)

    def after(self, turn: Turn, earlier: Attempt) -> Attempt:
        """Return the attempt as this turn has left it. Ignored files are no part of it."""
        edits = {edit.path: edit for edit in earlier.edits}
        strays: dict[str, str] = {}
        theirs = self._theirs()
        for path in self._not_ignored(turn.written):
            try:
                edit = self._edit(turn, path, edits.get(path), is_theirs=path in theirs)
            except BoulderError as error:
                # The overlay shows the user's edits too, and Boulder's own.
                if path not in theirs and not self._is_as_on_disk(turn, path):
                    strays[path] = _reason(error)
                continue
            edits.pop(path, None)
            if edit:
                edits[path] = edit
        strays |= self._forbidden(list(edits.values()))
        allowed = [edits[path] for path in sorted(edits.keys() - strays.keys())]
        outside = outside_scope([edit.path for edit in allowed], self._allow, self._implied)
        strays |= dict.fromkeys(outside, _OUTSIDE)
        in_scope = tuple(edit for edit in allowed if edit.path not in strays)
        return Attempt(in_scope, dict(sorted(strays.items())), [edits[path] for path in outside])

    def edited_meanwhile(self, edits: Sequence[Edit]) -> list[str]:
        """Return the files of these edits that the user has changed since the rounds started."""
        theirs = self._theirs()
        # An edit may have been made and taken back, and git's filters hide some from the tree.
        return [e.path for e in edits if e.path in theirs or self._read(e.path) != e.before]

    def patch(self, attempt: Attempt) -> bytes:
        """Return the attempt as a diff for `git apply`."""
        git = self._scanner.git.with_index(self._scanner.index.file.with_name("index-attempt"))
        entries = []
        for edit in (*attempt.edits, *attempt.unplanned):
            store = ("hash-object", "-w", "--stdin", f"--path={edit.path}")
            blob = write_with(git, *store, stdin=edit.after or b"").decode().strip()
            entries.append(f"{self._mode(edit)} {blob}\t{edit.path}")
        write_with(git, "read-tree", self._start.id)
        set_entries(git, joined(entries))
        return git.run("diff-index", "--cached", "--patch", "--binary", self._start.id)

    def _theirs(self) -> set[str]:
        return set(self._scanner.snapshot().differences(self._start))

    def _edit(self, turn: Turn, path: str, earlier: Edit | None, *, is_theirs: bool) -> Edit | None:
        """Return what the executor has done to a file, if anything, or raise why it may not."""
        if any(PurePosixPath(path).is_relative_to(each) for each in turn.hidden):
            raise _stray("it is a secret file, git's or Boulder's own")
        if any((self._repo.root / above).is_file() for above in PurePosixPath(path).parents):
            raise _stray("a file is in the place of its folder")
        before = self._read(path)
        try:
            after, is_executable = turn.read(path)
        except OSError:
            raise _stray(_NO_PLAIN_FILE) from None
        executable = None if is_executable == self._is_executable(path) else is_executable
        if after == before and (executable is None or after is None):
            return None
        if earlier:
            before = earlier.before
        elif is_theirs:
            before = self._at_the_start(path)
            if after == before:
                return None
        return Edit(path, before, after, None if after is None else executable)

    def _is_as_on_disk(self, turn: Turn, path: str) -> bool:
        """Tell whether a file that may not be edited was only touched, or written as it was."""
        real, is_executable = self._repo.root / path, self._is_executable(path)
        try:
            return real.is_file() and turn.read(path) == (real.read_bytes(), is_executable)
        except OSError:
            return False

    def _at_the_start(self, path: str) -> bytes | None:
        if self._start.blob(path) is None:
            return None
        return self._scanner.git.run("cat-file", "--filters", f"{self._start.id}:{path}")

    def _is_executable(self, path: str) -> bool:
        real = self._repo.root / path
        return real.is_file() and bool(real.stat().st_mode & 0o100)

    def _mode(self, edit: Edit) -> str:
        if edit.after is None:
            return "0"
        if edit.executable is None:
            return "100755" if self._is_executable(edit.path) else "100644"
        return "100755" if edit.executable else "100644"

    def _not_ignored(self, paths: Sequence[str]) -> Iterator[str]:
        known = set(self._start.paths)
        root, outputs = self._repo.root, self._repo.outputs
        reports = Patterns([*outputs.ignored, *(f"/{each}" for each in outputs.reports)])
        # git will not answer for a path under a link, so the link answers for it.
        asked = {path: _up_to_a_link(str(root), path) for path in paths if path not in known}
        ignored = set(self._scanner.git.ignored(set(asked.values()), "--no-index"))
        for path in paths:
            if path in known or not (asked[path] in ignored or path in reports):
                yield path

    def _forbidden(self, edits: list[Edit]) -> dict[str, str]:
        """Return the edits that a reply could not make either, such as one to [tool.boulder]."""

        def refusal(some: list[Edit]) -> str | None:
            try:
                applying.check_edits(self._repo, some, force=False)
            except BoulderError as error:
                return _reason(error)
            return None

        if not edits or refusal(edits) is None:
            return {}
        found = {edit.path: why for edit in edits if (why := refusal([edit]))}
        rest = [edit for edit in edits if edit.path not in found]
        if rest and (why := refusal(rest)):
            found |= {edit.path: why for edit in rest}
        return found


def _up_to_a_link(root: str, path: str) -> str:
    folders = map(str, reversed(PurePosixPath(path).parents))
    return next((folder for folder in folders if os.path.islink(f"{root}/{folder}")), path)


def _stray(reason: str) -> BoulderError:
    return BoulderError("execute.protected_path", reason)


def _reason(error: BoulderError) -> str:
    """Return the first sentence. The rest is advice for a person."""
    return error.message.partition(". ")[0]
