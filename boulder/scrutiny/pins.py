"""Which tests a proof rests on, and whether they are still as they were when it failed."""

import hashlib
import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from boulder.checks.outcomes import Outcome
from boulder.checks.shell import words_of
from boulder.evidence.statements import PinnedFile
from boulder.languages import is_code, is_test
from boulder.languages.source import SIZE_LIMIT, Source, can_parse, parse
from boulder.repo.files import peek
from boulder.repo.tree import Tree
from boulder.repo.workspace import Workspace
from boulder.runs.run import Proof

_PROVING_SCRIPT = re.compile(r"(?:^|[/_-])(?:check|proof|prove|repro|accept|smoke|verify)[^/]*$")
_CHANGES_FOLDER = ("cd", "pushd", "-C", "--directory", "--prefix", "--cwd", "--dir", "--root")
_SOURCE_IN_LOG = re.compile(r"(?<![\w./-])[\w./-]+\.\w+(?=[:(]\d|\", line \d)")
_LOG_READ = 2**20


def pin(root: Path, tree: Tree, command: str, outcome: Outcome, changed: Sequence[str]) -> Proof:
    """The proof of a command that has failed. `changed` are the files that differ from the base."""
    failed = [case for case in outcome.cases or [] if case.status == "failed"]
    told = {case.file for case in failed if case.file and tree.blob(case.file)}
    found = told | set(_named_tests(command, tree, whole_folders=not told))
    if not told or any(case.is_load_error for case in failed):
        found |= _changed_and_blamed(outcome, changed)
    files, inline = {}, {}
    for path in sorted(found):
        if digest := _inline_digest(root, path):
            inline[path] = digest
        elif _is_tests_only(root, path) and (blob := tree.blob(path)):
            files[path] = blob
    tests = sorted({case.public_id for case in failed if not case.is_load_error})
    return Proof(command=command, files=files, inline=inline, tests=tests)


def edited_since(proof: Proof, root: Path, tree: Tree) -> list[str]:
    files = [path for path, blob in proof.files.items() if tree.blob(path) != blob]
    inline = [path for path, digest in proof.inline.items() if _inline_digest(root, path) != digest]
    return [*files, *inline]


def pinned_files(proof: Proof) -> list[PinnedFile]:
    whole = [PinnedFile(path=path, digest=blob) for path, blob in proof.files.items()]
    inline = [PinnedFile(path=path, digest=d, inline=True) for path, d in proof.inline.items()]
    return [*whole, *inline]


def from_root(command: str, workspace: Workspace) -> str:
    """A proof runs from the root. One whose paths start where the user stands goes there first."""
    words = [word.partition("::")[0] for word in words_of(command)]
    paths = [word for word in words if is_test(word) or is_code(word)]
    is_local = any(os.path.exists(workspace.cwd / path) for path in paths)
    if not is_local or any(os.path.exists(workspace.root / path) for path in paths):
        return command
    return f"cd {shlex.quote(workspace.from_root('.') or '.')} && {command}"


def named_paths(command: str) -> Iterator[list[str]]:
    """For each word, the paths from the root that it may mean, given the folders that are named."""
    words = [part for word in words_of(command) for part in _split_flag(word)]
    folders = ["."]
    for word, following in pairwise(words):
        if word in _CHANGES_FOLDER:
            folders += [posixpath.join(folders[-1], following), following]
    for word in words:
        path = word.partition("::")[0]
        yield [posixpath.normpath(posixpath.join(folder, path)) for folder in reversed(folders)]


def _split_flag(word: str) -> list[str]:
    flag, _, value = word.partition("=")
    return [flag, value] if flag in _CHANGES_FOLDER and value else [word]


def _named_tests(command: str, tree: Tree, *, whole_folders: bool) -> Iterator[str]:
    for meanings in named_paths(command):
        if file := next(filter(tree.blob, meanings), None):
            if is_test(file) or (is_code(file) and _PROVING_SCRIPT.search(file)):
                yield file
        elif whole_folders:
            for folder in filter(is_test, meanings):
                yield from (path for path in tree.paths if path.startswith(f"{folder}/"))


def _changed_and_blamed(outcome: Outcome, changed: Sequence[str]) -> set[str]:
    """A test that does not compile has no case of its own, but the error names its file."""
    said = [case.detail for case in outcome.cases or [] if case.status == "failed"]
    if outcome.log:
        said.append(peek(outcome.log.parent, outcome.log.name, _LOG_READ).decode(errors="replace"))
    names = {posixpath.basename(path) for path in _SOURCE_IN_LOG.findall("\n".join(said))}
    return {path for path in changed if posixpath.basename(path) in names}


def _is_tests_only(root: Path, path: str) -> bool:
    """A runner may also blame the code itself, as for a doctest or a syntax error."""
    if is_test(path) or _PROVING_SCRIPT.search(path):
        return True
    source = _source(root, path)
    return source is not None and bool(source.tests)


def _inline_digest(root: Path, path: str) -> str | None:
    """Of the tests in a file that holds code too, since the work will change that code."""
    source = None if is_test(path) else _source(root, path)
    if source is None or not source.inline_tests:
        return None
    stretches = (source.data[top.start_byte : end.end_byte] for top, end in source.inline_tests)
    return hashlib.sha256(b"\n".join(stretches)).hexdigest()


def _source(root: Path, path: str) -> Source | None:
    if not can_parse(path):
        return None
    return parse(path, peek(root, path, SIZE_LIMIT + 1))
