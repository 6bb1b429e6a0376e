"""JavaScript and TypeScript: packages, their workspace, and their package manager."""

import re
import shlex
import shutil
from dataclasses import dataclass
from functools import lru_cache

from boulder.checks.detection.folders import (
    Folder,
    Layout,
    files_above,
    input_patterns,
    table,
    texts,
    with_dependencies,
)

KIND = "js"
MANIFEST = "package.json"
LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}

_PNPM_WORKSPACE = "pnpm-workspace.yaml"
_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_READ_ABOVE = (
    *(MANIFEST, _PNPM_WORKSPACE, *LOCK_FILES, ".npmrc", ".yarnrc*", "bunfig.toml", ".nvmrc"),
    *(".node-version", "[tj]sconfig*.json", "*.config.*", "vitest.*", "jest.*", "biome.json*"),
    *(".babelrc*", ".swcrc", ".mocharc*", ".eslintrc*", ".prettier*", ".editorconfig"),
    *(".browserslistrc", ".gitignore"),
)
# What each manager leaves in node_modules.
_INSTALLED_BY = {
    ".modules.yaml": "pnpm",
    ".yarn-state.yml": "yarn",
    ".yarn-integrity": "yarn",
    ".package-lock.json": "npm",
}
# None of these may download a package that is missing.
_STARTS_A_TOOL = {"npm": "npx --no --", "pnpm": "pnpm exec", "bun": "bun run"}


@dataclass(frozen=True)
class NodeManager:
    """A package manager, the folder that has its lock file, and other managers' lock files."""

    name: str
    home: Folder
    stray: list[str]


def projects(layout: Layout) -> list[Folder]:
    return layout.folders_with(MANIFEST)


def is_member(folder: Folder) -> bool:
    return workspace_of(folder) is not None


def inputs(folder: Folder) -> list[str] | None:
    folders = [folder, *dependencies(folder)]
    files = files_above(folders, _READ_ABOVE)
    if workspace := workspace_of(folder):
        files += [member.file(MANIFEST) for member in members(workspace)]
    return input_patterns(folders, files)


def manager(folder: Folder) -> NodeManager:
    """Return a project's manager. What the project declares outranks a stray lock file."""
    home = workspace_of(folder) or folder
    locks = [name for name in LOCK_FILES if home.has(name)]
    locked_by = [LOCK_FILES[lock] for lock in filter(home.commits, locks)]
    installed_by = _installed_by(home)
    if locked_by and installed_by not in locked_by:
        installed_by = None
    others = [*locked_by, *(LOCK_FILES[lock] for lock in locks), "npm"]
    name = _declared_manager(home) or installed_by or others[0]
    return NodeManager(name, home, [home.file(lock) for lock in locks if LOCK_FILES[lock] != name])


def script_command(folder: Folder, script: str, *arguments: str) -> str:
    program = _program(folder)
    # `bun test` is Bun's own runner, not the script.
    words = (
        [program, "test"]
        if script == "test" and program != "bun"
        else [program, "run", shlex.quote(script)]
    )
    if arguments and program == "npm":
        words.append("--")
    return " ".join([*words, *arguments])


def tool_command(folder: Folder, command: str) -> str:
    """Return what starts a program that one of the project's packages brings."""
    program = _program(folder)
    return f"{_STARTS_A_TOOL.get(program, program)} {command}"


def is_installed(folder: Folder) -> bool:
    here = folder.layout.root / folder.path
    return any((each / "node_modules").is_dir() for each in (here, *here.parents)) or folder.has(
        ".pnp.cjs", ".pnp.js"
    )


def _program(folder: Folder) -> str:
    """Return the manager's program. Where that is missing, npm can run what is installed."""
    used = manager(folder)
    if shutil.which(used.name):
        return used.name
    if release := used.name == "yarn" and used.home.yaml(".yarnrc.yml").get("yarnPath"):
        return shlex.join(["node", f"{folder.way_to(used.home)}/{release}".removeprefix("./")])
    is_from_corepack = _installed_by(used.home) != "npm" and folder.can_start(used.name)
    if is_from_corepack or not (used.home.layout.root / used.home.file("node_modules")).is_dir():
        return used.name
    return "npm"


def _installed_by(home: Folder) -> str | None:
    return next(
        (name for file, name in _INSTALLED_BY.items() if home.has(f"node_modules/{file}")), None
    )


def wanted_packages(folder: Folder) -> dict[str, str]:
    manifest = folder.json(MANIFEST)
    return {name: str(v) for kind in _DEPENDENCIES for name, v in table(manifest, kind).items()}


@lru_cache(maxsize=4096)
def dependencies(folder: Folder) -> list[Folder]:
    """Return the repo's packages that this one depends on, directly or not."""
    return with_dependencies(folder, _direct_dependencies)[1:]


@lru_cache(maxsize=4096)
def _direct_dependencies(folder: Folder) -> list[Folder]:
    wanted = wanted_packages(folder)
    links = [
        re.fullmatch(r"(?:file:|link:|portal:|workspace:|(?=\.))(.+)", v) for v in wanted.values()
    ]
    found = [folder.at(link[1]) for link in links if link]
    if workspace := workspace_of(folder):
        found += [m for m in members(workspace) if str(m.json(MANIFEST).get("name")) in wanted]
    return [each for each in found if each]


def _declared_manager(home: Folder) -> str | None:
    manifest = home.json(MANIFEST)
    declarations = [
        str(manifest.get("packageManager")).partition("@")[0],
        str(table(manifest, "devEngines", "packageManager").get("name")),
        *re.findall(r"only-allow (\w+)", str(table(manifest, "scripts").get("preinstall"))),
    ]
    if home.has(_PNPM_WORKSPACE):
        declarations.append("pnpm")
    return next((name for name in declarations if name in LOCK_FILES.values()), None)


@lru_cache(maxsize=4096)
def members(workspace: Folder) -> list[Folder]:
    if not _member_globs(workspace):
        return []
    return [each for each in projects(workspace.layout) if workspace_of(each) == workspace]


@lru_cache(maxsize=4096)
def workspace_of(folder: Folder) -> Folder | None:
    for parent in folder.above:
        if (globs := _member_globs(parent)) and parent.lists_member(globs, folder):
            return parent
    return None


def _member_globs(folder: Folder) -> list[str]:
    if folder.has(_PNPM_WORKSPACE):
        return texts(folder.yaml(_PNPM_WORKSPACE).get("packages"))
    declared = folder.json(MANIFEST).get("workspaces")
    return texts(declared) or texts(table(declared).get("packages"))
