"""Checking a reply's edits, and writing them to the work tree: all or none, with a way back.

What is about to be overwritten goes into a journal first. A journal that never got its `done`
mark belongs to a command that was killed, and the next one takes its edits back.
"""

import base64
import hashlib
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from difflib import unified_diff
from pathlib import Path, PurePosixPath
from typing import Literal

from boulder.config.project import PYPROJECT, embedded_table
from boulder.errors import BoulderError, named
from boulder.handoff.replies.draft import Edit
from boulder.languages import is_code
from boulder.redaction.spans import MARKER
from boulder.repo import limits
from boulder.repo.documents import lenient_text, read_json
from boulder.repo.files import read_file, write_file
from boulder.repo.git import Git, reader
from boulder.repo.patterns import TOOL_CACHES, Patterns
from boulder.repo.temporary import temporary_folder
from boulder.repo.tree import SUBMODULE
from boulder.repo.workspace import RUNS
from boulder.runs.conversation import Reply
from boulder.runs.repo import Repo
from boulder.runs.rewrites import authorship
from boulder.runs.run import Run
from boulder.runs.scope import is_boulders_own, protected_from
from boulder.schema import Model

_IGNORE_FILE = ".gitignore"
_REWRITES = re.compile(r"\s(?:filter=|ident\b|working-tree-encoding=|export-)")
_HIDES_DIFF = re.compile(r"\s(?:-diff|binary|linguist-generated)\b")


class _Saved(Model):
    path: str
    before: str | None
    mode: int | None
    after_sha256: str | None


class _Journal(Model):
    version: Literal[1] = 1
    files: list[_Saved]


def guarded_reader(repo: Repo, run: Run) -> Callable[[str], bytes | None]:
    """Return a reader of the work tree that refuses any file that a reply may not touch."""
    protected, caches = protected_from(repo, run), Patterns(TOOL_CACHES, ignore_case=True)

    def read(path: str) -> bytes | None:
        if is_boulders_own(path) or path in protected or path in caches:
            raise _forbidden(f"{path} is protected, a tool's cache or Boulder's own")
        if os.path.realpath(repo.root / path) != str(repo.root / path):
            raise _forbidden(f"{path} is, or lies under, a link")
        return _content(repo, path)

    return read


def check_edits(repo: Repo, edits: Sequence[Edit], *, force: bool) -> None:
    """Refuse edits that change Boulder's settings, escape the evidence or lose code unseen."""
    _refuse_new_settings(edits)
    for reason in _hidden_from_evidence(repo.root, edits, force=force):
        raise _forbidden(reason)
    if not force:
        _refuse_blind_overwrites(edits)
        _refuse_new_markers(edits)


def _refuse_new_settings(edits: Sequence[Edit]) -> None:
    for edit in edits:
        is_manifest = edit.path.lower() == PYPROJECT
        if is_manifest and embedded_table(edit.before) != embedded_table(edit.after):
            raise _forbidden(f"[tool.boulder] in {PYPROJECT} is Boulder's own")


def _refuse_blind_overwrites(edits: Sequence[Edit]) -> None:
    if whole := [edit.path for edit in edits if edit.replaces_whole]:
        what = f"The reply replaces a whole file or class that its author never saw: {named(whole)}"
        raise BoulderError("execute.patch_failed", f"{what}. If that is right, pass --force.")


def _refuse_new_markers(edits: Sequence[Edit]) -> None:
    """Refuse a marker that a model saw in the task, and wrote where the value belongs."""
    for edit in edits:
        before, after = (MARKER.findall(lenient_text(d or b"")) for d in (edit.before, edit.after))
        if after and not before and not edit.renamed_from:
            what = f"{edit.path}: the reply writes {after[0]} in place of a redacted value."
            fix = "Put the value in the reply, or pass --force."
            raise BoulderError("execute.patch_failed", f"{what} {fix}")


def _hidden_from_evidence(root: Path, edits: Sequence[Edit], *, force: bool) -> Iterator[str]:
    """Yield a reason for each edit that would put a file where the evidence does not look."""
    paths = [edit.path for edit in edits]
    with reader(root) as git:
        yield from _in_other_repos(git, paths)
        yield from _changes_to_git(edits)
        for path in git.ignored(paths):
            yield f"{path} is ignored, so no evidence would cover it"
        if not any(PurePosixPath(path).name.lower() == _IGNORE_FILE for path in paths):
            return
        written = {edit.path for edit in edits if edit.after is not None}
        new = {edit.path for edit in edits if edit.before is None}
        untracked = git.paths("ls-files", "-z", "--others", "--exclude-standard")
    for path in _ignored_afterwards(root, edits, sorted(new.union(untracked))):
        reason = f"The reply's {_IGNORE_FILE} would hide {path} from the evidence"
        if path in written:
            yield reason
        elif not force:
            yield f"{reason}. If that is right, pass --force"


def _in_other_repos(git: Git, paths: list[str]) -> Iterator[str]:
    entries = git.paths("ls-files", "-z", "--stage")
    submodules = {entry.partition("\t")[2] for entry in entries if entry.startswith(SUBMODULE)}
    for path in paths:
        if ".git" in path.lower().split("/"):
            yield f"{path} is git's own"
        for folder in PurePosixPath(path).parents[:-1]:
            if str(folder) in submodules or os.path.lexists(git.root / folder / ".git"):
                yield f"{path} is in another repo, {folder}, so no evidence would cover it"


def _changes_to_git(edits: Sequence[Edit]) -> Iterator[str]:
    for edit in edits:
        name = PurePosixPath(edit.path).name.lower()
        if name == ".gitmodules":
            yield f"{edit.path} decides what git takes for a submodule. Edit it by hand"
        elif name == ".gitattributes" and any(map(_hides_content, _added_lines(edit))):
            yield f"{edit.path} would change what git stores or shows. Edit it by hand"


def _added_lines(edit: Edit) -> set[str]:
    before, after = (os.fsdecode(data or b"").splitlines() for data in (edit.before, edit.after))
    return {line.strip() for line in set(after) - set(before)}


def _hides_content(rule: str) -> bool:
    """Tell whether an attribute rule hides what a reviewer reads. `*.png binary` does not."""
    if not rule or rule.startswith("#"):
        return False
    pattern = rule.split()[0]
    is_for_data = bool(re.search(r"\.\w+$", pattern)) and not is_code(pattern)
    return bool(_REWRITES.search(rule) or (_HIDES_DIFF.search(rule) and not is_for_data))


def _ignored_afterwards(root: Path, edits: Sequence[Edit], paths: list[str]) -> list[str]:
    """Return the paths that git ignores in a folder with the ignore files as they would be."""
    edited = {edit.path.lower(): edit.after for edit in edits}
    files = {folder / _IGNORE_FILE for path in paths for folder in PurePosixPath(path).parents}
    with temporary_folder("ignore") as scratch:
        for file in map(str, files):
            rules = edited.get(file.lower(), read_file(root / file, limits.CONFIG, file))
            Path(scratch, file).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, file).write_bytes(rules or b"")
        with reader(scratch) as git:
            return git.ignored(paths)


def _forbidden(reason: str) -> BoulderError:
    return BoulderError("execute.protected_path", f"{reason}. Nothing was changed.")


def apply_reply(repo: Repo, run: Run, edits: Sequence[Edit]) -> str:
    """Write an outside model's edits as a round. Return the diff of files where they replace."""
    own = {shape for reply in run.conversation.standing for shape in reply.written}
    replaced, written, diff = [], [], list[str]()
    for edit in edits:
        lost, shapes = authorship(edit.path, edit.before, edit.after, edit.replaced, own)
        replaced += lost
        written += shapes
        if edit.replaced:
            before, after = (lenient_text(d or b"").splitlines() for d in (edit.before, edit.after))
            diff += unified_diff(before, after, f"a/{edit.path}", f"b/{edit.path}", lineterm="")
    # Noted first, so that a kill cannot leave a rewrite that the run does not know of.
    reply = Reply(journal=_next_journal(repo, run), replaced=replaced, written=written)
    repo.runs.converse(run, lambda so_far: so_far.after_reply(reply))
    apply(repo, run, edits)
    return "\n".join(diff)


def apply(repo: Repo, run: Run, edits: Sequence[Edit]) -> None:
    """Write all the edits, or none."""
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
    journal = _next_journal(repo, run)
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
    _restore(repo, run, journals[-1], files)
    return [file.path for file in files]


def recover(repo: Repo, run: Run) -> None:
    """Take back a reply that was only partly written. A file edited since then is left alone."""
    for journal in _journals(repo, run)[-1:]:
        with repo.state.lock():
            is_done = repo.state.path(f"{journal}.done").exists()
            if repo.state.path(journal).exists() and not is_done:
                files = _load(repo, journal)
                ours = [f for f in files if _digest(_content(repo, f.path)) == f.after_sha256]
                _restore(repo, run, journal, ours)


def _restore(repo: Repo, run: Run, journal: str, files: Sequence[_Saved]) -> None:
    for file in reversed(files):
        before = None if file.before is None else base64.b64decode(file.before)
        _put(repo, file.path, before, file.mode)
    repo.runs.converse(run, lambda so_far: so_far.after_undo(journal))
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


def _new_mode(repo: Repo, edit: Edit) -> int | None:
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


def _next_journal(repo: Repo, run: Run) -> str:
    return f"{_folder(run)}/{len(_journals(repo, run)):06}.json"


def _load(repo: Repo, journal: str) -> list[_Saved]:
    data = repo.state.read(journal, limits.LOCAL_STATE) or b""
    return read_json(_Journal, data, "state.invalid", journal).files
