"""Go: `go test` and `go vet` in each module."""

import re

from boulder.checks.detection import make
from boulder.checks.detection.folders import Folder, Layout, input_patterns, with_dependencies
from boulder.checks.detection.offers import Offer
from boulder.config.project import Check

MANIFEST = "go.mod"
WORKSPACE = "go.work"

_LOCAL_PATH = r"""["`]?(\.[^\s"`)]*)"""
_OPTIONS = r"-race|-short|-tags[ =][\w,]+|-p[ =]\d+|-timeout[ =]\w+"
# Imports come first in a Go file.
_HEAD = 8192


def projects(layout: Layout) -> list[Folder]:
    return layout.folders_with(MANIFEST)


def is_member(folder: Folder) -> bool:
    workspace = workspace_above(folder)
    return workspace is not None and folder in _members(workspace)


def propose(offer: Offer) -> None:
    folder, env = offer.folder, {}
    if workspace_above(folder) and not is_member(folder):
        env["GOWORK"] = "off"  # go refuses a module that the workspace does not list
    sources = _sources(folder)
    has_only_modules = not sources and len(projects(folder.layout)) > 1
    is_alone = folder.is_root and not has_only_modules
    is_tested = is_alone or any(path.endswith("_test.go") for path in sources)
    if is_tested:
        words = ["go", "test", "-count=1", *make.test_options(folder, "go", _OPTIONS), "./..."]
        offer.add("tests", Check(run=" ".join(words), env=env))
    elif sources:
        offer.notes.append(f"Left out `go test` in {folder.path}: it has no test file.")
    if is_alone or sources:
        # `go test` runs the sure part of vet. Only a config holds a project to the rest.
        is_required = offer.for_init or not is_tested
        offer.add("vet", Check(run="go vet ./...", env=env, required=is_required))


def inputs(folder: Folder) -> list[str] | None:
    files = []
    if (workspace := workspace_above(folder)) and is_member(folder):
        files += [workspace.file(WORKSPACE), workspace.file("go.work.sum")]
        files += [m.file(name) for m in _members(workspace) for name in (MANIFEST, "go.sum")]
    return input_patterns(with_dependencies(folder, _local_dependencies), files)


def workspace_above(folder: Folder) -> Folder | None:
    return next((each for each in folder.upwards if each.commits(WORKSPACE)), None)


def _members(workspace: Folder) -> list[Folder]:
    paths = re.findall(
        r"""(?m)^\s*(?:use[\s(]+)?["`]?([^\s"`()]+)["`]?[ \t)]*$""", _work(workspace)
    )
    return [folder for folder in map(workspace.at, paths) if folder and folder.has(MANIFEST)]


def _work(workspace: Folder) -> str:
    return re.sub(r"//.*", "", workspace.text(WORKSPACE))


def _local_dependencies(folder: Folder) -> list[Folder]:
    found = [folder.at(path) for path in re.findall(rf"=> *{_LOCAL_PATH}", folder.text(MANIFEST))]
    if (workspace := workspace_above(folder)) and is_member(folder):
        found += map(workspace.at, re.findall(rf"=> *{_LOCAL_PATH}", _work(workspace)))
        found += _imported(folder, _members(workspace))
    return [each for each in found if each]


def _imported(folder: Folder, modules: list[Folder]) -> list[Folder]:
    """Return the modules that it imports. In a workspace, it need not require them."""
    by_path = {_module_path(module): module for module in modules}
    heads = "\n".join(folder.text(path, _HEAD) for path in _sources(folder))
    found = []
    for package in sorted(set(re.findall(r'"([\w./~-]+)"', heads))):
        providers = [path for path in by_path if f"{package}/".startswith(f"{path}/")]
        if providers:
            found.append(by_path[max(providers, key=len)])
    return found


def _module_path(folder: Folder) -> str:
    return "".join(re.findall(r'(?m)^module\s+"?([^\s"]+)', folder.text(MANIFEST))[:1])


def _sources(folder: Folder) -> list[str]:
    """Return its Go files, without those of the modules inside it."""
    inner = tuple(f"{folder.way_to(m)}/" for m in projects(folder.layout) if folder in m.above)
    return [path for path in folder.files if path.endswith(".go") and not path.startswith(inner)]
