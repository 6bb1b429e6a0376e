"""Writing a reply's edits to the work tree: all or none, and with a way back.

What is about to be overwritten goes into a journal first. A journal that never got its `done`
mark belongs to a command that was killed, and the next one takes its edits back.
"""

import base64
import hashlib
import os
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from difflib import unified_diff
from typing import TYPE_CHECKING, Literal

from boulder.config.project import PYPROJECT, embedded_table
from boulder.errors import BoulderError, named
from boulder.repo import limits
from boulder.repo.documents import lenient_text, read_json
from boulder.repo.files import read_file, write_file
from boulder.repo.markers import MARKER
from boulder.repo.patterns import TOOL_CACHES, Patterns
from boulder.repo.state import RUNS
from boulder.runs.project import Repo
from boulder.runs.run import Run
from boulder.runs.scope import is_boulders_own, protected_from
from boulder.schema import Model

if TYPE_CHECKING:
    from boulder.handoff.replies.draft import Edit


class _Saved(Model):
    path: str
    before: str | None
    mode: int | None
    after_sha256: str | None


class _Journal(Model):
    version: Literal[1] = 1
    files: list[_Saved]


def edits_of(repo: Repo, run: Run, reply: bytes, *, force: bool) -> list["Edit"]:
    """The reply's edits, once each has been found to be allowed. Writes nothing."""
    # Every verb imports this module, and only a reply needs the parsers.
    from boulder.handoff.replies.edits import edits_in
    from boulder.verbs.hiding import hidden_by

    edits = edits_in(reply, _guarded_reader(repo, run))
    _refuse_new_settings(edits)
    for reason in hidden_by(repo.root, edits, force=force):
        raise _forbidden(reason)
    if not force:
        _refuse_blind_overwrites(edits)
        _refuse_new_markers(edits)
    return edits


def unseen_diff(edits: Sequence["Edit"]) -> str:
    """The diff of each file in which a body was replaced by someone who never saw it."""
    lines: list[str] = []
    for edit in edits:
        if edit.replaces_unseen:
            before, after = (lenient_text(d or b"").splitlines() for d in (edit.before, edit.after))
            lines += unified_diff(before, after, f"a/{edit.path}", f"b/{edit.path}", lineterm="")
    return "\n".join(lines)


def _guarded_reader(repo: Repo, run: Run) -> Callable[[str], bytes | None]:
    protected, caches = protected_from(repo, run), Patterns(TOOL_CACHES, ignore_case=True)

    def read(path: str) -> bytes | None:
        if is_boulders_own(path) or path in protected or path in caches:
            raise _forbidden(f"{path} is protected, a tool's cache or Boulder's own")
        if os.path.realpath(repo.root / path) != str(repo.root / path):
            raise _forbidden(f"{path} is, or lies under, a link")
        return _content(repo, path)

    return read


def _refuse_new_settings(edits: Sequence["Edit"]) -> None:
    for edit in edits:
        is_manifest = edit.path.lower() == PYPROJECT
        if is_manifest and embedded_table(edit.before) != embedded_table(edit.after):
            raise _forbidden(f"[tool.boulder] in {PYPROJECT} is Boulder's own")


def _refuse_blind_overwrites(edits: Sequence["Edit"]) -> None:
    if whole := [edit.path for edit in edits if edit.replaces_whole]:
        what = f"The reply replaces a whole file or class that its author never saw: {named(whole)}"
        raise BoulderError("execute.patch_failed", f"{what}. If that is right, pass --force.")


def _refuse_new_markers(edits: Sequence["Edit"]) -> None:
    """A model that saw a marker in the task may write it where the value belongs."""
    for edit in edits:
        before, after = (MARKER.findall(lenient_text(d or b"")) for d in (edit.before, edit.after))
        if after and not before and not edit.renamed_from:
            what = f"{edit.path}: the reply writes {after[0]} in place of a redacted value."
            fix = "Put the value in the reply, or pass --force."
            raise BoulderError("execute.patch_failed", f"{what} {fix}")


def apply(repo: Repo, run: Run, edits: Sequence["Edit"]) -> None:
    saved = [
        _Saved(
            path=edit.path,
            before=None if edit.before is None else base64.b64encode(edit.before).decode(),
            mode=_mode(repo, edit.path),
            after_sha256=_digest(edit.after),
        )
        for edit in edits
    ]
    modes = [_new_mode(repo, edit) for edit in edits]
    journal = f"{_folder(run)}/{len(_journals(repo, run)):06}.json"
    repo.state.write(journal, _Journal(files=saved).to_bytes())
    try:
        for edit, mode in zip(edits, modes, strict=True):
            _put(repo, edit.path, edit.after, mode)
        repo.state.write(f"{journal}.done", b"")
    except BaseException:
        recover(repo, run)
        raise


def undo(repo: Repo, run: Run, *, force: bool) -> list[str]:
    """Take back the last reply that was applied, and return its files."""
    journals = _journals(repo, run)
    if not journals:
        raise BoulderError("execute.nothing_to_undo", "No reply has been applied in this run.")
    files = _load(repo, journals[-1])
    edited = [f.path for f in files if _digest(_content(repo, f.path)) != f.after_sha256]
    if edited and not force:
        message = f"{named(edited)} changed after the reply. To lose those edits, pass --force."
        raise BoulderError("execute.undo_conflict", message)
    repo.state.remove(f"{journals[-1]}.done")
    _restore(repo, journals[-1], files)
    return [file.path for file in files]


def recover(repo: Repo, run: Run) -> None:
    """Take back a reply that was only partly written. A file edited since then is left alone."""
    for journal in _journals(repo, run)[-1:]:
        with repo.state.lock():
            if (
                repo.state.path(journal).exists()
                and not repo.state.path(f"{journal}.done").exists()
            ):
                files = _load(repo, journal)
                ours = [f for f in files if _digest(_content(repo, f.path)) == f.after_sha256]
                _restore(repo, journal, ours)


def _restore(repo: Repo, journal: str, files: Sequence[_Saved]) -> None:
    for file in reversed(files):
        before = None if file.before is None else base64.b64decode(file.before)
        _put(repo, file.path, before, file.mode)
    repo.state.remove(journal)


def _put(repo: Repo, path: str, data: bytes | None, mode: int | None) -> None:
    target = repo.root / path
    if data is not None:
        write_file(target, data, mode=mode, staging=repo.root / RUNS)
        return
    target.unlink(missing_ok=True)
    with suppress(OSError):  # stops at the first folder that is not empty
        for folder in target.parents[: path.count("/")]:
            folder.rmdir()


def _new_mode(repo: Repo, edit: "Edit") -> int | None:
    mode = _mode(repo, edit.renamed_from or edit.path)
    if edit.executable is None:
        return mode
    mode = mode or 0o644
    if edit.executable:
        return mode | (mode & 0o444) >> 2
    return mode & ~0o111


def _mode(repo: Repo, path: str) -> int | None:
    file = repo.root / path
    return stat.S_IMODE(file.stat().st_mode) if file.is_file() else None


def _content(repo: Repo, path: str) -> bytes | None:
    return read_file(repo.root / path, limits.LOCAL_STATE, path)


def _digest(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()


def _folder(run: Run) -> str:
    return f"{run.folder}/undo"


def _journals(repo: Repo, run: Run) -> list[str]:
    return [f"{_folder(run)}/{n}" for n in repo.state.names(_folder(run)) if n.endswith(".json")]


def _load(repo: Repo, journal: str) -> list[_Saved]:
    data = repo.state.read(journal, limits.LOCAL_STATE) or b""
    return read_json(_Journal, data, "state.invalid", journal).files


def _forbidden(reason: str) -> BoulderError:
    return BoulderError("execute.protected_path", f"{reason}. Nothing was changed.")
