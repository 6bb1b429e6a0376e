"""Rust: `cargo test`, once for a whole workspace, whose crates share a build."""

import re
from functools import lru_cache

from boulder.checks.detection import make
from boulder.checks.detection.folders import (
    Folder,
    Layout,
    files_above,
    input_patterns,
    paths_in,
    table,
    texts,
    with_dependencies,
)
from boulder.checks.detection.offers import Offer
from boulder.config.project import Check

MANIFEST = "Cargo.toml"

_READ_ABOVE = (MANIFEST, "rust-toolchain", "rust-toolchain.toml")
_FEATURES = r"--all-features|--features[ =][\w,/-]+"
_SETTINGS = (".cargo/config.toml", ".cargo/config")


def projects(layout: Layout) -> list[Folder]:
    return layout.folders_with(MANIFEST)


def is_member(folder: Folder) -> bool:
    return _workspace_of(folder) is not None


def propose(offer: Offer) -> None:
    folder = offer.folder
    if is_member(folder):
        offer.is_covered = True
        return
    is_auxiliary = any(each.has(MANIFEST) for each in folder.above)
    if is_auxiliary and not _has_tests(folder):
        return  # it often needs tools or packages that the project itself does not
    words = ["cargo", "test", *make.test_options(folder, "cargo", _FEATURES)]
    if _leaves_members_out(folder):
        words.append("--workspace")
    if folder.commits("Cargo.lock"):
        words.append("--locked")
    offer.add("tests", Check(run=" ".join(words)))


def inputs(folder: Folder) -> list[str] | None:
    folders = with_dependencies(folder, _dependencies)
    settings = [each.file(name) for each in folder.above for name in _SETTINGS]
    files = [*files_above(folders, _READ_ABOVE), *filter(folder.layout.lists, settings)]
    return input_patterns(folders, files)


def _has_tests(folder: Folder) -> bool:
    sources = (folder.text(file) for file in folder.files if file.endswith(".rs"))
    return any(re.search(r"#\[[\w:(]*test\b|```", source) for source in sources)


def _leaves_members_out(folder: Folder) -> bool:
    """Return whether a bare `cargo test` would take only the top package or default members."""
    manifest = folder.toml(MANIFEST)
    is_narrowed = "package" in manifest or "default-members" in table(manifest, "workspace")
    return is_narrowed and bool(_members(folder))


def _members(workspace: Folder) -> list[Folder]:
    return [each for each in projects(workspace.layout) if _workspace_of(each) == workspace]


@lru_cache(maxsize=1024)
def _workspace_of(folder: Folder) -> Folder | None:
    nearest = next((each for each in folder.upwards if "workspace" in each.toml(MANIFEST)), folder)
    if nearest == folder:
        return None
    settings = table(nearest.toml(MANIFEST), "workspace")
    if nearest.lists_member([f"{path}/**" for path in texts(settings.get("exclude"))], folder):
        return None
    if nearest.lists_member(texts(settings.get("members")), folder):
        return nearest
    # A crate that a member depends on by path is a member too.
    crates = projects(folder.layout)
    listed = [each for each in crates if nearest.lists_member(texts(settings.get("members")), each)]
    if any(folder in with_dependencies(each, _by_path) for each in [nearest, *listed]):
        return nearest
    return None


def _dependencies(folder: Folder) -> list[Folder]:
    return [*_by_path(folder), *_members(folder)]


def _by_path(folder: Folder) -> list[Folder]:
    return [each for each in map(folder.at, paths_in(folder.toml(MANIFEST))) if each]
