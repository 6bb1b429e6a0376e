"""JavaScript and TypeScript: the scripts of package.json, under the project's package manager."""

import re
from dataclasses import dataclass
from functools import lru_cache

from boulder.checks import scripts
from boulder.checks.detection.folders import (
    Folder,
    Layout,
    Offer,
    files_above,
    input_patterns,
    left_out,
    table,
    texts,
    why_unsafe,
    with_dependencies,
)
from boulder.config.project import Check, only_prints

NAME = "js"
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
_SCRIPTS = ("test", "lint", "typecheck", "type-check", "check-types", "check", "format:check")
_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_READ_ABOVE = (
    *(MANIFEST, _PNPM_WORKSPACE, *LOCK_FILES, ".npmrc", ".yarnrc*", "bunfig.toml", ".nvmrc"),
    *(".node-version", "[tj]sconfig*.json", "*.config.*", "vitest.*", "jest.*", "biome.json*"),
    *(".babelrc*", ".swcrc", ".mocharc*", ".eslintrc*", ".prettier*", ".editorconfig"),
    *(".browserslistrc", ".gitignore"),
)
# A command that runs one script in every package of a workspace.
_FAN_OUT = re.compile(
    r"(?:npx +)?(?:pnpm(?=.* (?:-r|--recursive)\b)|npm(?=.* (?:-ws|--workspaces)\b)"
    r"|yarn workspaces (?:run|foreach)|lerna run|turbo|nx run-many"
    r"""|bun(?: run)? --filter[ =]['"]?\*['"]?(?= ))(?P<words>.*)"""
)
_FILTERS = re.compile(r" (?:-F|--(?:filter|scope|ignore|include|exclude|since|projects|affected))")


@dataclass(frozen=True)
class NodeManager:
    """A package manager, the folder that has its lock file, and other managers' lock files."""

    name: str
    home: Folder
    stray: list[str]


def projects(layout: Layout) -> list[Folder]:
    return layout.folders_with(MANIFEST)


def is_member(folder: Folder) -> bool:
    return _workspace_of(folder) is not None


def propose(folder: Folder) -> Offer:
    offer, used, workspace = Offer(), manager(folder), _workspace_of(folder)
    declared = _scripts(folder)
    for name in _SCRIPTS:
        text = declared.get(name, "")
        if not text.strip() or "no test specified" in text:
            continue
        if reason := _why_no_check(folder, name, text):
            offer.notes.append(left_out(folder, MANIFEST, name, reason))
        elif workspace and _runs_members_its_own_way(workspace, name):
            offer.covered = True
        else:
            offer.checks[name.replace(":", "-")] = Check(run=_command(used.name, name))
            if _only_fans_out(folder, name):
                offer.fan_outs.append(name.replace(":", "-"))
    if used.name == "bun" and "test" not in declared and _has_tests_for_bun(folder):
        offer.checks["test"] = Check(run="bun test")
    if used.home == folder:
        offer.notes += [f"Left out {file}: the project uses {used.name}." for file in used.stray]
    return offer


def inputs(folder: Folder) -> list[str] | None:
    folders = with_dependencies(folder, local_dependencies)
    files = files_above(folders, _READ_ABOVE)
    if workspace := _workspace_of(folder):
        files += [member.file(MANIFEST) for member in members(workspace)]
    return input_patterns(folders, files)


def manager(folder: Folder) -> NodeManager:
    """Return a project's manager. What the project declares outranks a stray lock file."""
    home = _workspace_of(folder) or folder
    locks = [name for name in LOCK_FILES if home.has(name)]
    likeliest = [*filter(home.commits, locks), *locks, "package-lock.json"][0]
    name = _declared_manager(home) or LOCK_FILES[likeliest]
    return NodeManager(name, home, [home.file(lock) for lock in locks if LOCK_FILES[lock] != name])


def local_dependencies(folder: Folder) -> list[Folder]:
    manifest = folder.json(MANIFEST)
    wanted = {name: str(v) for kind in _DEPENDENCIES for name, v in table(manifest, kind).items()}
    links = [
        re.fullmatch(r"(?:file:|link:|portal:|workspace:|(?=\.))(.+)", v) for v in wanted.values()
    ]
    found = [folder.at(link[1]) for link in links if link]
    if workspace := _workspace_of(folder):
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


def _has_tests_for_bun(folder: Folder) -> bool:
    """Return whether Bun's own runner has tests here. In a workspace, the top one runs all."""
    is_test = re.compile(r"[._](?:test|spec)\.[jt]sx?$").search
    if _workspace_of(folder) or any("test" in _scripts(member) for member in members(folder)):
        return False
    return any("bun:test" in folder.text(path) for path in filter(is_test, folder.files))


def _command(manager: str, script: str) -> str:
    # `bun test` is Bun's own runner, not the script.
    if script == "test" and manager != "bun":
        return f"{manager} test"
    return f"{manager} run {script}"


def _scripts(folder: Folder) -> scripts.Scripts:
    return scripts.package_scripts(folder.text(MANIFEST))


def _why_no_check(folder: Folder, name: str, text: str) -> str | None:
    if only_prints(text):
        return "it only prints"
    if reason := why_unsafe(folder, name, text):
        return reason
    if _fans_out(text, name):
        reasons = [why_unsafe(m, name, _scripts(m).get(name, "")) for m in members(folder)]
        return next(filter(None, reasons), None)
    return None


def _fans_out(text: str, script: str) -> bool:
    calls = [_FAN_OUT.fullmatch(part.strip()) for part in re.split(r"[&|;\n]", text)]
    unfiltered = [call["words"] for call in calls if call and not _FILTERS.search(call["words"])]
    return any(script in re.split(r"[ =,]", words) for words in unfiltered)


def _only_fans_out(workspace: Folder, script: str) -> bool:
    """Return whether a script only calls the members'. turbo and nx may build them first."""
    text = _scripts(workspace).get(script, "")
    if re.search(r"[&|;\n]| -- ", text) or not _fans_out(text, script):
        return False
    tasks = workspace.json("turbo.json")
    task = table(table(tasks, "tasks") or table(tasks, "pipeline"), script)
    is_unread = workspace.has("turbo.json", "turbo.jsonc") and not tasks
    has_members = any(script in _scripts(member) for member in members(workspace))
    return has_members and not (task.get("dependsOn") or is_unread or workspace.has("nx.json"))


def _runs_members_its_own_way(workspace: Folder, script: str) -> bool:
    text = _scripts(workspace).get(script, "")
    if not _fans_out(text, script) or _only_fans_out(workspace, script):
        return False
    return _why_no_check(workspace, script, text) is None


@lru_cache(maxsize=64)
def members(workspace: Folder) -> list[Folder]:
    return [each for each in projects(workspace.layout) if _workspace_of(each) == workspace]


def _workspace_of(folder: Folder) -> Folder | None:
    for parent in folder.above:
        if (globs := _member_globs(parent)) and parent.lists_member(globs, folder):
            return parent
    return None


def _member_globs(folder: Folder) -> list[str]:
    if folder.has(_PNPM_WORKSPACE):
        return texts(folder.yaml(_PNPM_WORKSPACE).get("packages"))
    declared = folder.json(MANIFEST).get("workspaces")
    return texts(declared) or texts(table(declared).get("packages"))
