"""The checks of a package.json: a script for each job, and the builds that must come first."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from boulder.checks import scripts
from boulder.checks.detection import node
from boulder.checks.detection.folders import Folder, table, texts
from boulder.checks.detection.node import KIND, MANIFEST
from boulder.checks.detection.offers import NOT_A_CHECK_NAME, Offer, Proposal, why_unsafe
from boulder.config.project import Check, only_prints
from boulder.schema import strings_in

_BUILD = "build"
# For each job, the names that its script goes by. The first that is safe does the job.
_TESTS = ("test", "tests", "test:ci", "test:run", "test:unit", "unit", "jest", "vitest", "mocha")
_TYPES = ("typecheck", "type-check", "check-types", "check:types", "test:types", "lint:types")
_OTHER_JOBS = (("lint",), ("check",), ("format:check",))
_LIKE_A_CHECK = re.compile(r"(?!pre|post)(?!.*cov).*(?:test|lint|check|type|e2e|tsc)")

_TEST_FILE = re.compile(
    r"(?:(?:^|[._])(?:test|spec)|(?:^|/)(?:__tests__|tests?)/[^/]+)\.[cm]?[jt]sx?$"
)
_RUNNERS = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha"}
_BUILT_IN_RUNNERS = {"bun:test": "bun test", "node:test": "node --test"}
# A runner that was given no path, and so takes one as a filter.
_WHOLE_RUN = re.compile(r"(?:\w+=\S+ +)*(?:vitest(?: run)?|jest)(?: --(?!coverage)[\w=.-]+)*")
_TSC = re.compile(r"(?:npx +)?((?:vue-)?tsc|tsgo)((?: .*)?)")
_WATCHES_OUTSIDE_CI = re.compile(r"\b(?:react-scripts|react-app-rewired|craco) test\b")
_LOADS_SOURCE = re.compile(r'alias|moduleNameMapper|[tT]sconfigPaths|conditions|"paths"')

_OWN_CALL = re.compile(r"(?:npm|pnpm|yarn|bun)(?: run| -s| --silent)* (\S+)")
# A command that runs a script in the packages of a workspace.
_FAN_OUT = re.compile(
    r"(?:(?:npx|pnpm|yarn) +)?(?:pnpm(?=.* (?:-r|--recursive|-F|--filter)\b)"
    r"|npm(?=.* (?:-ws|--workspaces)\b)|yarn workspaces (?:run|foreach)|lerna run|turbo"
    r"""|nx run-many|bun(?: run)? --filter[ =]['"]?\*['"]?(?= ))(?P<words>.*)"""
)
_FILTERS = re.compile(r" (?:-F|--(?:filter|scope|ignore|include|exclude|since|projects|affected))")


def propose(offer: Offer) -> None:
    folder = offer.folder
    tests = _first_safe(offer, _TESTS)
    types = _first_safe(offer, (*_TYPES, *_scripts_that_check_types(folder)))
    chosen = [
        name for name in (tests, types, *(_first_safe(offer, j) for j in _OTHER_JOBS)) if name
    ]
    for script in sorted(chosen, key=lambda name: (name != tests, name != "lint")):
        proposal = _with_calls(_proposal(folder, script), script, chosen)
        is_part_of_tests = tests and script != tests and _runs(folder, tests, script)
        if not is_part_of_tests or offer.proposals[0].only_calls:
            offer.proposals.append(proposal)
    if not tests:
        _add_bare_runner(offer)
    if not types and offer.for_init:
        _add_bare_tsc(offer)
    _name_the_rest(offer, chosen)


def _first_safe(offer: Offer, names: tuple[str, ...]) -> str | None:
    declared = _scripts(offer.folder)
    for name in names:
        if not declared.get(name, "").strip() or "no test specified" in declared[name]:
            continue
        if not (reason := _why_no_check(offer.folder, name)):
            return name
        offer.leave_out(name, MANIFEST, reason)
    return None


def _why_no_check(folder: Folder, script: str) -> str | None:
    if only_prints(_scripts(folder)[script]):
        return "it only prints"
    called = [(folder, script), *_called_in_members(folder, script)]
    reasons = (why_unsafe(each, name, _scripts(each)[name]) for each, name in called)
    return next(filter(None, reasons), None)


@lru_cache(maxsize=4096)
def _proposal(folder: Folder, script: str) -> Proposal:
    check = Check(run=node.script_command(folder, script))
    if _WATCHES_OUTSIDE_CI.search(_scripts(folder)[script]):
        check = check.replace(env={"CI": "true"})
    if _commands(folder, script) == ["ng test"]:
        check = Check(run=node.script_command(folder, script, "--watch=false"))
    return Proposal(folder, KIND, script, check, needs=_builds_before(folder, script))


def _add_bare_runner(offer: Offer) -> None:
    """Offer the runner itself, where no script starts it. In a workspace, the top one runs all."""
    folder = offer.folder
    is_split = any(name in _scripts(each) for each in node.members(folder) for name in _TESTS)
    tests = list(filter(_TEST_FILE.search, folder.files))
    if node.is_member(folder) or is_split or not tests:
        return
    heads = "\n".join(folder.text(test, 4096) for test in tests[:20])
    commands = [run for module, run in _BUILT_IN_RUNNERS.items() if module in heads]
    wanted = node.wanted_packages(folder)
    commands += [node.tool_command(folder, run) for tool, run in _RUNNERS.items() if tool in wanted]
    if commands:
        offer.add("test", Check(run=commands[0]))


def _scripts_that_check_types(folder: Folder) -> Iterator[str]:
    """Yield the scripts of any name that run TypeScript's compiler, and emit nothing."""
    for name in _scripts(folder):
        calls = [_TSC.fullmatch(command) for command in _commands(folder, name)]
        is_safe = not why_unsafe(folder, name, _scripts(folder)[name])
        if is_safe and calls and all(call and _emits_nothing(folder, call[2]) for call in calls):
            yield name


def _emits_nothing(folder: Folder, arguments: str) -> bool:
    files = re.findall(r"(?:-p|--project) +(\S+)", arguments) or ["tsconfig.json"]
    if re.search(r" (?:-b|--build)\b", arguments):
        files += re.findall(r'"path": *"([^"]+\.json)"', folder.text(files[0]))
    settings = "\n".join(map(folder.text, files))
    return (
        "--noEmit" in arguments or re.search(r'(?m)^[^/\n]*"noEmit": *true', settings) is not None
    )


def _add_bare_tsc(offer: Offer) -> None:
    """Offer the type check that lies inside a build, or that a script runs while it emits."""
    folder = offer.folder
    safe = [name for name, text in _scripts(folder).items() if not why_unsafe(folder, name, text)]
    calls = (_TSC.fullmatch(command) for name in safe for command in _commands(folder, name))
    for call in filter(None, calls):
        words = call[1] + call[2]
        if not _emits_nothing(folder, call[2]):
            if re.search(r" (?:-b|--build)\b", call[2]):
                continue  # it must emit, for one project to see another's types
            words = " ".join([call[1], *re.findall(r"(?:-p|--project) +\S+", call[2]), "--noEmit"])
        check = Check(run=node.tool_command(folder, words), required=False)
        offer.add("types", check, _builds_before(folder, "typecheck"))
        return


def _name_the_rest(offer: Offer, chosen: list[str]) -> None:
    folder, used = offer.folder, node.manager(offer.folder)
    has_types = any(each.name == "types" for each in offer.proposals)
    for name in _scripts(folder):
        runs_tsc = not has_types and any(map(_TSC.fullmatch, _commands(folder, name)))
        is_done = any(_runs(folder, script, name) for script in chosen)
        is_named = any(f'"{name}"' in note for note in offer.notes) or NOT_A_CHECK_NAME.search(name)
        is_empty = only_prints(_scripts(folder)[name]) or "no test" in _scripts(folder)[name]
        if (_LIKE_A_CHECK.match(name) or runs_tsc) and not (is_done or is_named or is_empty):
            offer.other_scripts.append(f'"{name}" of {folder.file(MANIFEST)}')
    if used.home == folder:
        offer.notes += [f"Left out {file}: the project uses {used.name}." for file in used.stray]
        if offer.proposals and node.wanted_packages(folder) and not node.is_installed(folder):
            what = f"The packages of {folder.file(MANIFEST)} are not installed."
            offer.notes.append(f"{what} Run `{used.name} install`.")


def _with_calls(proposal: Proposal, script: str, chosen: list[str]) -> Proposal:
    """Add what a workspace's script leaves to its members, and whether that is all that it does."""
    workspace, commands = proposal.folder, _commands(proposal.folder, script)
    if node.members(workspace) and len(commands) == 1 and _WHOLE_RUN.fullmatch(commands[0]):
        return _with_a_run_for_each_member(proposal, script)
    called = _called_in_members(workspace, script)
    calls = [_proposal(member, name) for member, name in called if name != _BUILD]
    if not calls:
        return proposal
    others = [name for name in (*chosen, _BUILD) if name != script]
    elsewhere = {command for name in others for command in _commands(workspace, name)}
    rest = [each for each in commands if each not in elsewhere or _FAN_OUT.fullmatch(each)]
    is_plain = all(_FAN_OUT.fullmatch(each) and " -- " not in each for each in rest)
    only_calls = is_plain and _builds_asked(workspace, script) <= {_BUILD, f"^{_BUILD}"}
    needs = [] if _builds_asked(workspace, script) else [n for each in calls for n in each.needs]
    if any(map(_FILTERS.search, commands)):
        calls = []  # it may pass over some members, so their own checks stay
    return replace(proposal, calls=calls, only_calls=only_calls, needs=list(dict.fromkeys(needs)))


def _with_a_run_for_each_member(proposal: Proposal, script: str) -> Proposal:
    """Split one run of Vitest or Jest by folder, unless some tests lie outside all members."""
    workspace, members = proposal.folder, node.members(proposal.folder)
    tests = list(filter(_TEST_FILE.search, workspace.files))
    runs = []
    for member in members:
        way = f"{workspace.way_to(member)}/"
        own = [test for test in tests if test.startswith(way)]
        has_script = any(name in _scripts(member) for name in _TESTS)
        if own and not has_script and "@playwright/" not in workspace.text(own[0]):
            check = Check(run=node.script_command(workspace, script, shlex.quote(way)))
            needs = [] if _loads_source(workspace) else _builds_before(member, script)
            runs.append(Proposal(member, KIND, script, check, needs, runs_in=workspace))
    ways = tuple(f"{workspace.way_to(member)}/" for member in members)
    only_calls = bool(tests) and all(test.startswith(ways) for test in tests)
    return replace(proposal, calls=runs, only_calls=only_calls)


def _called_in_members(workspace: Folder, script: str) -> Iterator[tuple[Folder, str]]:
    for call in filter(None, map(_FAN_OUT.fullmatch, _commands(workspace, script))):
        words = re.split(r"[ =,]", call["words"])
        for member in node.members(workspace):
            real = [name for name, text in _scripts(member).items() if not only_prints(text)]
            yield from ((member, name) for name in real if name in words)


def _builds_before(folder: Folder, script: str) -> list[Proposal]:
    """Return the builds whose products the script loads, or that its workspace runs first."""
    workspace = node.workspace_of(folder)
    asked = _builds_asked(workspace, script) if workspace else set()
    if workspace and script != _BUILD and _builds_by_itself(workspace, script):
        return [_proposal(workspace, _BUILD)]
    packages = _packages_loaded(folder, script)
    if script == _BUILD:
        asked = {f"^{_BUILD}"}
        # Of two packages that depend on each other, the first by path is built first.
        packages = [
            p for p in packages if p.path < folder.path or folder not in node.dependencies(p)
        ]
    first = [each for each in packages if f"^{_BUILD}" in asked or _is_loaded_from_a_build(each)]
    loads_own = _BUILD in asked or (script in _TESTS and _tests_load_a_build(folder, script))
    if loads_own and not _runs(folder, script, _BUILD):
        first.append(folder)
    safe = [each for each in first if _BUILD in _scripts(each) and not _why_no_check(each, _BUILD)]
    return [_proposal(each, _BUILD) for each in safe if not any(_called_in_members(each, _BUILD))]


def _packages_loaded(folder: Folder, script: str) -> list[Folder]:
    """Return the packages that a script imports. A workspace's own script reads all members."""
    members = node.members(folder)
    if script.startswith("format") or (members and _runs(folder, script, _BUILD)):
        return []
    if members and (script == "lint" or _loads_source(folder)):
        return []
    return list(dict.fromkeys(p for each in (folder, *members) for p in node.dependencies(each)))


def _loads_source(folder: Folder) -> bool:
    """Return whether its settings lead an import of a package to the source, past any build."""
    settings = [name for name in folder.names if re.match(r"vite|jest|tsconfig|package\.", name)]
    return _LOADS_SOURCE.search("\n".join(map(folder.text, settings))) is not None


@lru_cache(maxsize=256)
def _builds_asked(workspace: Folder, script: str) -> set[str]:
    """Return the tasks that come before the members' script, as turbo and nx spell them."""
    asked = set()
    if any(name == _BUILD for _, name in _called_in_members(workspace, script)):
        asked = {_BUILD, f"^{_BUILD}"}
    turbo, nx = workspace.json("turbo.json"), workspace.json("nx.json")
    if workspace.has("turbo.json", "turbo.jsonc") and not turbo:
        return {"unread"}
    tasks = table(turbo, "tasks") or table(turbo, "pipeline") or table(nx, "targetDefaults")
    asked |= set(texts(table(tasks, script).get("dependsOn")))
    if asked:
        asked |= set(texts(table(tasks, _BUILD).get("dependsOn")))
    known = {name for member in node.members(workspace) for name in _scripts(member)}
    return {task for task in asked if "#" in task or task.lstrip("^") in known}


def _builds_by_itself(workspace: Folder, script: str) -> bool:
    """Return whether the workspace's script runs one build for all members, such as `tsc -b`."""
    has_own_build = not any(_called_in_members(workspace, _BUILD))
    return has_own_build and _runs(workspace, script, _BUILD)


@lru_cache(maxsize=4096)
def _is_loaded_from_a_build(package: Folder) -> bool:
    """Return whether importing it leads to a file that git does not have."""
    manifest = package.json(MANIFEST)
    entries = strings_in([manifest.get(key) for key in ("main", "module", "exports", "bin")])
    starts = {entry.removeprefix("./").partition("*")[0] for entry in entries}
    return any(not any(file.startswith(start) for file in package.files) for start in starts)


def _tests_load_a_build(package: Folder, script: str) -> bool:
    tests = list(filter(_TEST_FILE.search, package.files))[:20]
    heads = "\n".join(package.text(test, 4096) for test in tests)
    folders = re.findall(r"""["'](?:\.\./)+(dist|build|lib)\b""", heads)
    folders += re.findall(r" (?:\./)?(dist|build)/", "\n".join(_commands(package, script)))
    name = re.escape(str(package.json(MANIFEST).get("name")))
    imports_itself = re.search(rf"""(?:from |require\()["'](?:\.\./?|{name})["']""", heads)
    if imports_itself and not _loads_source(package) and _is_loaded_from_a_build(package):
        return True
    return any(not any(file.startswith(each) for file in package.files) for each in set(folders))


def _runs(folder: Folder, script: str, other: str) -> bool:
    """Return whether one script runs all the commands of another."""
    commands = set(_commands(folder, other))
    return bool(commands) and commands <= set(_commands(folder, script))


def _commands(folder: Folder, script: str, callers: tuple[str, ...] = ()) -> list[str]:
    """Return the commands of a script, with each call of another replaced by that one's."""
    declared, commands = table(folder.json(MANIFEST), "scripts"), []
    if script not in declared:
        return []
    for text in texts([declared.get(f"{when}{script}") for when in ("pre", "", "post")]):
        for command in filter(None, map(str.strip, re.split(r"&&|[;\n]", text))):
            call = _OWN_CALL.fullmatch(command)
            if call and call[1] in declared and call[1] not in (script, *callers):
                commands += _commands(folder, call[1], (script, *callers))
            else:
                commands.append(command)
    return commands


@lru_cache(maxsize=4096)
def _scripts(folder: Folder) -> scripts.Scripts:
    return scripts.package_scripts(folder.text(MANIFEST))
