"""Edits that would put a file where the evidence does not look."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from boulder.handoff.replies.draft import Edit
from boulder.repo import limits
from boulder.repo.files import read_file
from boulder.repo.git import Git, reader
from boulder.repo.languages import is_code
from boulder.repo.temporary import temporary_folder
from boulder.repo.tree import SUBMODULE

_IGNORE_FILE = ".gitignore"
_REWRITES = re.compile(r"\s(?:filter=|ident\b|working-tree-encoding=|export-)")
_HIDES_DIFF = re.compile(r"\s(?:-diff|binary|linguist-generated)\b")
_PATHS_AT_ONCE = 500


def hidden_by(root: Path, edits: Sequence[Edit], *, force: bool) -> Iterator[str]:
    """A reason for each. `force` lets a reply ignore files that it does not write."""
    paths = [edit.path for edit in edits]
    with reader(root) as git:
        yield from _in_other_repos(git, paths)
        yield from _changes_to_git(edits)
        for path in _ignored(git, paths):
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
    """`*.png binary` hides nothing that a reviewer would read."""
    if not rule or rule.startswith("#"):
        return False
    pattern = rule.split()[0]
    is_for_data = bool(re.search(r"\.\w+$", pattern)) and not is_code(pattern)
    return bool(_REWRITES.search(rule) or (_HIDES_DIFF.search(rule) and not is_for_data))


def _ignored(git: Git, paths: list[str]) -> Iterator[str]:
    for start in range(0, len(paths), _PATHS_AT_ONCE):
        batch = [f"./{path}" for path in paths[start : start + _PATHS_AT_ONCE]]
        for line in (
            git.ask("-c", "core.quotePath=false", "check-ignore", "--", *batch) or ""
        ).splitlines():
            yield line.removeprefix("./")


def _ignored_afterwards(root: Path, edits: Sequence[Edit], paths: list[str]) -> list[str]:
    """Asks git, in a scratch folder that holds the ignore files as they would be."""
    edited = {edit.path.lower(): edit.after for edit in edits}
    files = {folder / _IGNORE_FILE for path in paths for folder in PurePosixPath(path).parents}
    with temporary_folder("ignore") as scratch:
        for file in map(str, files):
            rules = edited.get(file.lower(), read_file(root / file, limits.CONFIG, file))
            Path(scratch, file).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, file).write_bytes(rules or b"")
        with reader(scratch) as git:
            return list(_ignored(git, paths))
