"""The files that a packet may describe, and their metadata."""

import os
from collections.abc import Sequence
from pathlib import Path

from boulder.errors import BoulderError
from boulder.handoff.packet import FileFacts
from boulder.repo import limits
from boulder.repo.languages import language_of
from boulder.repo.listing import visible_files
from boulder.repo.patterns import Protected, is_protected
from boulder.repo.root import Workspace

_SMALLEST_ENTRY = 100  # bytes that one file takes in a packet


def included_files(workspace: Workspace, typed: Sequence[str], protected: Protected) -> list[str]:
    """Paths from the root. A folder stands for its unignored, unprotected files."""
    files: list[str] = []
    for written in typed:
        path = _checked(workspace, written, protected)
        if (workspace.root / path).is_dir():
            files += sendable(workspace.root, _files_inside(workspace.root, path), protected)
        else:
            files.append(path)
    return list(dict.fromkeys(files))


def sendable(root: Path, paths: Sequence[str], protected: Protected) -> list[str]:
    """Those that are real files inside the root, and not protected."""
    return [
        path
        for path in paths
        if not is_protected(path, protected)
        and not os.path.isabs(path)
        and os.path.isfile(root / path)
        and not _is_linked(root, path)
    ]


def describe(root: Path, path: str) -> FileFacts:
    size, lines, last = 0, 0, b"\n"
    with (root / path).open("rb") as file:
        while chunk := file.read(limits.MIB):
            size, lines, last = size + len(chunk), lines + chunk.count(b"\n"), chunk[-1:]
    lines += last != b"\n"
    return FileFacts(path=path, language=language_of(path), size=size, lines=lines)


def _files_inside(root: Path, folder: str) -> list[str]:
    prefix = f"{folder}/".removeprefix("./")
    inside = [file for file in visible_files(root) if file.startswith(prefix)]
    if len(inside) * _SMALLEST_ENTRY > limits.PACKET.size:
        raise limits.PACKET.exceeded(f"The list of files in {folder}")
    return inside


def _checked(workspace: Workspace, written: str, protected: Protected) -> str:
    def refused(why: str) -> BoulderError:
        return BoulderError("handoff.protected_path", f"--include {written} {why}. Leave it out.")

    path = workspace.from_root(written)
    if written.startswith(("/", "~", "\\")) or written[1:2] == ":" or path is None:
        raise refused("is absolute or outside the root")
    if is_protected(path, protected):
        raise refused("is protected")
    if _is_linked(workspace.root, path):
        raise refused("is a link")
    if not os.path.isfile(workspace.root / path) and not os.path.isdir(workspace.root / path):
        message = f"--include {written}: there is no such file or folder. Check the path."
        raise BoulderError("handoff.include_missing", message)
    return path


def _is_linked(root: Path, path: str) -> bool:
    file = root / path
    return os.path.realpath(file) != str(file) or (
        os.path.isfile(file) and file.stat().st_nlink > 1
    )
