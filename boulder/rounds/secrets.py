"""Finding each file in the work tree from which an executor could read a secret.

1. Secret files by their names, but for templates such as `.env.example`.
2. Git's folders, whose objects and settings hold such files too, and Boulder's own.
3. What a link among these leads to, and each other name of the same file.
4. Ignored or protected files that hold a secret's value, such as a log or a backup.
5. Files that are both ignored and protected.
"""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from boulder.evidence.keys import secret_files
from boulder.handoff.adapters.confinement import hidden_folders
from boulder.redaction.known import known_values
from boulder.repo.files import peek
from boulder.repo.limits import MIB
from boulder.repo.patterns import ENV_TEMPLATES, SECRET_FILES, Patterns, with_contents
from boulder.repo.tree import Tree
from boulder.repo.workspace import LOCAL_FOLDERS
from boulder.runs.repo import Repo
from boulder.runs.run import Run

_HIDDEN = (*SECRET_FILES, *ENV_TEMPLATES, ".git", *(f"**/{folder}/" for folder in LOCAL_FOLDERS))
_PACKAGES = ("site-packages", "node_modules")
# A shorter value would be found in any large file by chance.
_SHORTEST_VALUE = 8


def secret_paths(repo: Repo, run: Run, tree: Tree) -> list[Path]:
    """Return the files and folders to hide. No link leads to one, but it may itself be a link."""
    root = repo.root
    protected = list(dict.fromkeys([*run.protected, *repo.config.protected]))
    by_name = Patterns(_HIDDEN, ignore_case=True)
    by_project = Patterns(with_contents(protected), ignore_case=True)
    entries = list(_entries(root, "", by_name))
    found = [root / path for path in entries if path in by_name]
    found += [folder for folder in hidden_folders(root) if root in folder.parents] + secret_files()
    found += _link_targets(root, found)

    inodes = {_inode(file) for file in _files(found)} - {None}
    values = [os.fsencode(value) for value in known_values(root, {}, protected)]
    long_values = [value for value in values if len(value) >= _SHORTEST_VALUE]
    in_tree = set(tree.paths)

    def holds(path: str, wanted: list[bytes]) -> bool:
        content = peek(root, path, MIB) if wanted else b""
        return any(value in content for value in wanted)

    def is_secret(path: str) -> bool:
        if _inode(root / path) in inodes:
            return True
        if path in by_project:
            return path not in in_tree or holds(path, values)
        return path not in in_tree and holds(path, long_values)

    found += [root / path for path in entries if is_secret(path)]
    return [path for path in dict.fromkeys(found) if os.path.lexists(path)]


def _entries(root: Path, folder: str, hidden: Patterns) -> Iterator[str]:
    """Yield each file, and each hidden folder with a slash. Installed packages are public."""
    here = root / folder
    for entry in list(os.scandir(here)) if os.access(here, os.R_OK | os.X_OK) else []:
        path = folder + entry.name
        if entry.is_dir() and f"{path}/" in hidden:
            if not os.path.exists(f"{entry.path}/pyvenv.cfg"):  # a virtual environment in `.env/`
                yield f"{path}/"
        elif not entry.is_dir(follow_symlinks=False):
            yield path
        elif here.name not in _PACKAGES and not os.path.exists(f"{entry.path}/CACHEDIR.TAG"):
            yield from _entries(root, f"{path}/", hidden)


def _link_targets(root: Path, paths: list[Path]) -> list[Path]:
    targets = (Path(os.path.realpath(file)) for file in _files(paths) if file.is_symlink())
    # `.env` may be a link to /dev/null, and an overlay has the real devices.
    targets = (target for target in targets if target.parts[1:2] != ("dev",))
    return [target for target in targets if not root.is_relative_to(target)]


def _files(paths: list[Path]) -> Iterator[Path]:
    """Yield these and all below them, but for git's own: its hooks may be links to source."""
    for path in paths:
        yield path
        if ".git" not in path.parts:
            for folder, folders, names in os.walk(path):
                yield from (Path(folder, name) for name in (*folders, *names))


def _inode(path: Path) -> tuple[int, int] | None:
    """Return what a file shares with its other names, or None if it has no other."""
    try:
        found = path.lstat()
    except OSError:
        return None
    is_shared = stat.S_ISREG(found.st_mode) and found.st_nlink > 1
    return (found.st_dev, found.st_ino) if is_shared else None
