"""Where the files that the checks ran on are not the tree that is signed."""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from boulder.errors import named
from boulder.repo.index import paths_with_mode
from boulder.repo.tree import SUBMODULE, Scanner, Tree
from boulder.repo.workspace import is_git_root

_LINK = "120000"
# What it stores stands for the very bytes on disk.
_FAITHFUL_FILTERS = {"lfs"}
_MOST_ARGUMENTS = 500


@dataclass(frozen=True)
class Disk:
    """`absent` paths are in the tree but not checked out. A whole folder ends in a slash."""

    absent: list[str] = field(default_factory=list)
    filtered: list[str] = field(default_factory=list)
    other_modes: list[str] = field(default_factory=list)
    outward_links: list[str] = field(default_factory=list)

    @property
    def caveats(self) -> list[str]:
        kinds = {
            "A git filter stores other bytes than those that were tested": self.filtered,
            "Executable on disk or in git, but not in both (core.fileMode)": self.other_modes,
            "Links that lead out of the repo, to what no result covers": self.outward_links,
        }
        return [f"{what}: {named(paths)}." for what, paths in kinds.items() if paths]


def disk_of(scanner: Scanner, tree: Tree) -> Disk:
    """`tree` is the scanner's last snapshot."""
    root = scanner.git.root
    submodules = paths_with_mode(tree.manifest, SUBMODULE)
    empty = [path for path in submodules if not is_git_root(root / path)]
    return Disk(
        absent=sorted({*_as_folders(scanner.hidden, tree), *set(empty) - set(scanner.hidden)}),
        filtered=_filtered(scanner, tree),
        other_modes=_other_modes(scanner),
        outward_links=[p for p in paths_with_mode(tree.manifest, _LINK) if _leads_out(root, p)],
    )


def _as_folders(hidden: list[str], tree: Tree) -> set[str]:
    if not hidden:
        return set()
    in_all, in_hidden = _files_by_folder(tree.paths), _files_by_folder(hidden)
    return {
        next((folder for folder in _folders(path) if in_all[folder] == in_hidden[folder]), path)
        for path in hidden
    }


def _files_by_folder(paths: list[str]) -> Counter[str]:
    return Counter(folder for path in paths for folder in _folders(path))


def _folders(path: str) -> list[str]:
    """The outermost first."""
    parts = path.split("/")
    return ["/".join(parts[:count]) + "/" for count in range(1, len(parts))]


def _filtered(scanner: Scanner, tree: Tree) -> list[str]:
    keys = (key.partition(".") for key in scanner.index.settings)
    drivers = {rest.rpartition(".")[0] for section, _, rest in keys if section == "filter"}
    if not drivers - _FAITHFUL_FILTERS:
        return []
    git, asked = scanner.git, os.fsencode("".join(f"{path}\0" for path in tree.paths))
    fields = os.fsdecode(git.run("check-attr", "-z", "--stdin", "filter", stdin=asked)).split("\0")
    paths = [
        path
        for path, driver in zip(fields[:-1:3], fields[2::3], strict=True)
        if driver in drivers - _FAITHFUL_FILTERS and _is_plain_file(git.root / path)
    ]
    blobs = []
    for start in range(0, len(paths), _MOST_ARGUMENTS):
        some = paths[start : start + _MOST_ARGUMENTS]
        blobs += git.run("hash-object", "--no-filters", "--", *some).decode().split()
    return [path for path, blob in zip(paths, blobs, strict=True) if blob != tree.blob(path)]


def _other_modes(scanner: Scanner) -> list[str]:
    if scanner.index.is_set("core.filemode", default=True):
        return []
    fields = scanner.git.paths("-c", "core.fileMode=true", "diff-files", "-z", "--raw")
    modes = {
        path: {*info[1:].split()[:2]} for info, path in zip(fields[::2], fields[1::2], strict=True)
    }
    return [path for path in modes if modes[path] == {"100644", "100755"}]


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _leads_out(root: Path, link: str) -> bool:
    return not Path(os.path.realpath(root / link)).is_relative_to(root)
