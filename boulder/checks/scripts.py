"""The named commands of a package.json, a Makefile and a noxfile, read without running any code."""

import ast
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from boulder.checks.shell import Invocation, programs_of

Scripts = dict[str, str]  # each name, with the text of all that it runs
# Any other option may choose another package.
_TEST_SCRIPT_CALL = re.compile(
    r"(?:npm|pnpm|yarn)(?: run| -s| --silent)* (test(?:[:_-]\S+)?)(?: -s| --silent)?(?: -- .*)?"
)
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_MAKE_STANZA = re.compile(
    r"(?m)^(?:(?:export +|override +)*(?P<variable>[\w.]+) *[:+?!]*=(?:.*\\\n)*.*\n"
    r"|(?P<targets>[^\s#:=][^#:=\n]*?) *(?P<colons>::?)(?!=)(?P<line>(?:.*\\\n)*.*\n)"
    r"(?P<recipe>(?:(?:(?:#.*)?\n)*\t(?:.*\\\n)*.*\n)*))"
)


@dataclass
class MakeRule:
    """All that a Makefile's rules say of one target."""

    prerequisites: list[str] = field(default_factory=list)
    text: str = ""
    has_recipe: bool = False
    is_double_colon: bool = False


class _Declared(NamedTuple):
    name: str
    function: str
    is_default: bool
    has_several_pythons: bool


def package_scripts(package_json: str) -> Scripts:
    """Return each script of a package.json, with the text of all the scripts that it calls."""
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


def _declared_scripts(package_json: str) -> dict[str, str]:
    try:
        declared = json.loads(package_json)["scripts"].items()
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return {}
    return {name: text for name, text in declared if isinstance(text, str)}


def make_targets(makefile: str) -> Scripts:
    """Return each target of a Makefile, with the text of its rules and of all that they call."""
    rules = make_rules(makefile)

    def callees(name: str) -> list[str]:
        nested = re.findall(r"(?:\bmake|MAKE[)}]) (.*)", rules[name].text)
        return [*rules[name].prerequisites, *" ".join(nested).split()]

    return _expand({name: rule.text for name, rule in rules.items()}, callees)


def make_rules(makefile: str) -> dict[str, MakeRule]:
    """Return what a Makefile says of each target, in the order of their first rules."""
    rules: dict[str, MakeRule] = {}
    for match in _MAKE_STANZA.finditer(makefile.replace("\r\n", "\n") + "\n"):
        for target in (match["targets"] or "").split():
            line = match["line"].replace("\\\n", " ").partition("#")[0]
            prerequisites, semicolon, _ = line.partition(";")
            rule = rules.setdefault(target, MakeRule())
            rule.prerequisites += prerequisites.split()
            rule.text += match["line"] + match["recipe"]
            rule.has_recipe |= bool(semicolon or match["recipe"])
            rule.is_double_colon |= match["colons"] == "::"
    return rules


def make_stanzas(makefile: str) -> list[tuple[str, str]]:
    """Split a Makefile that ends in a newline into named rules and variables, losing no text.

    What stands between them has an empty name.
    """
    stanzas, position = [], 0
    for match in _MAKE_STANZA.finditer(makefile):
        stanzas.append(("", makefile[position : match.start()]))
        stanzas.append((match["variable"] or match["targets"], match[0]))
        position = match.end()
    return [*stanzas, ("", makefile[position:])]


def nox_sessions(noxfile: str) -> Scripts:
    """Return the sessions that a bare `nox` would run, with the text of their commands."""
    module = _parsed(noxfile)
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    declared = _decorated(module, "session")
    sessions = {each.name: each.function for each in declared if each.is_default}
    for node in module.body:
        if not isinstance(node, ast.Assign):
            continue
        if ast.unparse(node.targets[0]).endswith("options.sessions"):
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


def nox_matrices(noxfile: str) -> list[str]:
    """Return the sessions that run once for each of several Pythons."""
    return [
        each.name for each in _decorated(_parsed(noxfile), "session") if each.has_several_pythons
    ]


def declared_names(source: str, decorator: str) -> list[str]:
    """Return the names of a noxfile's sessions (`session`) or a tasks.py's tasks (`task`)."""
    return [each.name for each in _decorated(_parsed(source), decorator)]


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
                given = {k.arg: getattr(k.value, "value", k.value) for k in decorator.keywords}
            if ast.unparse(called).rpartition(".")[2] != name:
                continue
            shown = given.get("name")
            if not isinstance(shown, str):
                shown = function.name
            pythons = given.get("python")
            is_matrix = isinstance(pythons, ast.expr) and len(_strings(pythons)) != 1
            yield _Declared(shown, function.name, given.get("default") is not False, is_matrix)


def _strings(node: ast.AST) -> list[str]:
    constants = [n for n in ast.walk(node) if isinstance(n, ast.Constant)]
    return [constant.value for constant in constants if isinstance(constant.value, str)]


def _expand(own: Scripts, callees: Callable[[str], list[str]]) -> Scripts:
    """Add to each script the text of all those that it comes to call."""
    calls = {name: [callee for callee in callees(name) if callee in own] for name in own}
    expanded = {}
    for name in own:
        reached = [name]
        for caller in reached:
            reached += [callee for callee in dict.fromkeys(calls[caller]) if callee not in reached]
        expanded[name] = "\n".join(own[each] for each in reached)
    return expanded
