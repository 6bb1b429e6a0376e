"""The named commands that a repo declares, read without running any of its code."""

import ast
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from boulder.checks.shell import Invocation, programs_of

Scripts = dict[str, str]
"""Each name, with the text of all that it runs."""

# Any other option may choose another package.
_TEST_SCRIPT_CALL = re.compile(
    r"(?:npm|pnpm|yarn)(?: run| -s| --silent)* (test(?:[:_-]\S+)?)(?: -s| --silent)?(?: -- .*)?"
)


class _Declared(NamedTuple):
    name: str
    function: str
    is_default: bool


def declared_names(source: str, decorator: str) -> list[str]:
    """The names of a noxfile's sessions (`session`), or of a tasks.py's tasks (`task`)."""
    return [each.name for each in _decorated(_parsed(source), decorator)]


def nox_sessions(noxfile: str) -> Scripts:
    """The sessions that a bare `nox` would run."""
    module = _parsed(noxfile)
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    declared = _decorated(module, "session")
    sessions = {each.name: each.function for each in declared if each.is_default}
    for node in module.body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).endswith(
            "options.sessions"
        ):
            chosen = _strings(node.value)
            sessions = {n: f for n, f in sessions.items() if any(c.startswith(n) for c in chosen)}

    def commands(name: str) -> str:
        calls = [node for node in ast.walk(functions[name]) if isinstance(node, ast.Call)]
        runs = [call for call in calls if getattr(call.func, "attr", "") != "install"]
        return "\n".join(" ".join(_strings(call)) for call in runs)

    def callees(name: str) -> list[str]:
        used = [node.id for node in ast.walk(functions[name]) if isinstance(node, ast.Name)]
        return [*used, *(sessions.get(text, "") for text in _strings(functions[name]))]

    reached = _expand({name: commands(name) for name in functions}, callees)
    return {name: reached[function] for name, function in sessions.items()}


def _declared_scripts(package_json: str) -> dict[str, str]:
    try:
        declared = json.loads(package_json)["scripts"].items()
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return {}
    return {name: text for name, text in declared if isinstance(text, str)}


def programs_of_test_scripts(programs: Sequence[Invocation], package_json: str) -> list[Invocation]:
    """Return the programs that these start through this package's own test scripts."""
    scripts, found = _declared_scripts(package_json), list[Invocation]()

    def follow(callers: Sequence[Invocation]) -> None:
        for caller in takewhile(lambda each: each.name not in ("cd", "pushd"), callers):
            call = _TEST_SCRIPT_CALL.fullmatch(" ".join([caller.name, *caller.arguments]))
            if call and call[1] in scripts:
                started = programs_of(scripts.pop(call[1]))
                found.extend(started)
                follow(started)

    follow(programs)
    return found


def package_scripts(package_json: str) -> Scripts:
    scripts = _declared_scripts(package_json)

    def callees(name: str) -> list[str]:
        calls = re.findall(r"(?:npm|pnpm|yarn|bun|run-[sp]|npm-run-all)\b([^&|;]*)", scripts[name])
        words = [word.strip("\"'") for call in calls for word in call.split()]
        prefixes = tuple(word.rstrip("*") for word in words if word.endswith("*"))
        return [
            f"pre{name}",
            f"post{name}",
            *words,
            *(s for s in scripts if s.startswith(prefixes)),
        ]

    return _expand(scripts, callees)


def make_targets(makefile: str) -> Scripts:
    rules = re.findall(r"(?m)^([\w.-]+) *:(?!=)(.*(?:\n(?:\t.*)?$)*)", makefile)
    targets = dict(rules)

    def callees(name: str) -> list[str]:
        prerequisites = targets[name].partition("\n")[0].partition("#")[0]
        nested = re.findall(r"(?:\bmake|MAKE[)}]) (.*)", targets[name])
        return " ".join([prerequisites, *nested]).split()

    return _expand(targets, callees)


def _parsed(source: str) -> ast.Module:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def _decorated(module: ast.Module, name: str) -> Iterator[_Declared]:
    for function in (node for node in module.body if isinstance(node, ast.FunctionDef)):
        for decorator in function.decorator_list:
            called, given = decorator, {}
            if isinstance(decorator, ast.Call):
                called = decorator.func
                given = {k.arg: getattr(k.value, "value", None) for k in decorator.keywords}
            if ast.unparse(called).rpartition(".")[2] != name:
                continue
            shown = given.get("name")
            if not isinstance(shown, str):
                shown = function.name
            yield _Declared(shown, function.name, given.get("default") is not False)


def _strings(node: ast.AST) -> list[str]:
    constants = [n for n in ast.walk(node) if isinstance(n, ast.Constant)]
    return [constant.value for constant in constants if isinstance(constant.value, str)]


def _expand(own: Scripts, callees: Callable[[str], list[str]]) -> Scripts:
    calls = {name: [callee for callee in callees(name) if callee in own] for name in own}
    expanded = {}
    for name in own:
        reached = [name]
        for caller in reached:
            reached += [callee for callee in dict.fromkeys(calls[caller]) if callee not in reached]
        expanded[name] = "\n".join(own[each] for each in reached)
    return expanded


CHECKING_GOAL = re.compile(r"test|check|lint|verify|spec|\bci\b")
_NAMES = ("GNUmakefile", "makefile", "Makefile")
_RULE = re.compile(r"(?m)^([^\s:=#][^:=#\n]*):(?![:=])([^#;\n]*)(;|.*\n(?:#.*\n|\n)*\t)?")
# With these, this file alone does not say what make will do.
_UNSURE = re.compile(r"(?m)^\s*-?include\b|^\.PHONY\s*:.*\$|MAKEFLAGS.*(?:-B|always-make)")
_HARMLESS_OPTION = re.compile(r"-[sk]+|-j\d*|--(?:silent|quiet|keep-going|no-print-directory)")


def masked_target(programs: Sequence[Invocation], folder: Path) -> str | None:
    """Such as `test:` beside a `test/` folder. Under `-s`, or as a prerequisite, make is silent."""
    makefile = next((folder / name for name in _NAMES if (folder / name).is_file()), None)
    for program in programs:
        if program.name == "cd" or makefile is None:
            return None
        options = [word for word in program.arguments if word.startswith("-")]
        if program.name in ("make", "gmake") and all(map(_HARMLESS_OPTION.fullmatch, options)):
            goals = [word for word in program.arguments if re.fullmatch(r"[^-\d=][^=]*", word)]
            for target in _always_satisfied(makefile.read_text(errors="replace"), goals):
                if CHECKING_GOAL.search(target) and (folder / target).is_dir():
                    return target
    return None


def _always_satisfied(makefile: str, goals: list[str]) -> list[str]:
    """The targets that these goals reach which have a recipe, need nothing, and are not phony."""
    makefile = makefile.replace("\\\n", " ")
    if _UNSURE.search(makefile):
        return []
    needs: dict[str, list[str]] = {}
    with_recipe = set()
    for targets, prerequisites, recipe in _RULE.findall(makefile):
        for target in targets.split():
            needs.setdefault(target, []).extend(prerequisites.split())
            if recipe:
                with_recipe.add(target)
    reached = list(goals) or [target for target in needs if not target.startswith(".")][:1]
    for target in reached:
        reached += [need for need in needs.get(target, []) if need not in reached]
    real_files = with_recipe - set(needs.get(".PHONY", []))
    return [target for target in reached if target in real_files and not needs[target]]
