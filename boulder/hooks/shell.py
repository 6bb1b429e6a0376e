"""The commands in a shell script, and which of them only a person may run.

Text that only mentions a command is none.
"""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from boulder.hooks.call import PERSONS_COMMANDS, PERSONS_FLAGS

_BOULDER = re.compile(r"(?:-\w*m)?boulder(?:\.__main__)?")
_INVOKE = re.compile(r"(?:-\w*m)?(?:invoke|inv)")
_NOX = re.compile(r"(?:-\w*m)?nox")
# They run a command that is among their arguments.
_WRAPPER = re.compile(
    r"python[\d.]*|py|uvx?|poetry|pipx|pipenv|pdm|hatch|rye|pixi|(?:micro)?mamba|conda|mise|direnv"
    r"|env|sudo|doas|time|timeout|nice|nohup|exec|command|builtin|xargs|stdbuf|setsid|unbuffer"
    r"|script|watch|flock|coverage|\$\{?PYTHON\}?"
)
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish", "script", "su")
_SCRIPT_FLAG = re.compile(r"-[a-zA-Z]*c|--command")
_DEEPEST = 5


class ShellCommand(NamedTuple):
    words: list[str]
    stdin: str  # the text of its here-document


def commands_in(script: str, depth: int = 0) -> list[ShellCommand]:
    """Return the simple commands in order, with those of scripts handed to another shell."""
    tree = Parser(Language(tree_sitter_bash.language())).parse(script.encode(errors="replace"))
    commands = []
    for command in map(_command, _of_type(tree.root_node, "command")):
        if not command.words:
            continue
        commands.append(command)
        if depth < _DEEPEST:
            for words in _unwrapped(command.words):
                for inner in _scripts_given_to(words, command.stdin):
                    commands += commands_in(inner, depth + 1)
    return commands


def persons_command(words: Sequence[str]) -> str | None:
    """Return which of a person's commands this is, through boulder, invoke or nox, or None."""
    return next(filter(None, map(_as_persons_command, _unwrapped(words))), None)


def _as_persons_command(words: Sequence[str]) -> str | None:
    program, arguments = os.path.basename(words[0]), words[1:]
    if _BOULDER.fullmatch(program):
        return _of_boulder(arguments)
    if _INVOKE.fullmatch(program):
        return _of_invoke(arguments)
    if _NOX.fullmatch(program):  # its session is `verify`, under any name
        return _flagged("verify", arguments)
    return None


def _of_boulder(arguments: Sequence[str]) -> str | None:
    if "--" in arguments:
        arguments = arguments[: arguments.index("--")]
    if "--help" in arguments or "-h" in arguments:
        return None
    plain = [w for before, w in pairwise(["", *arguments]) if before != "--cwd" and w[:1] != "-"]
    words = ".".join(plain[:2]).split(".")
    if (name := " ".join(words[:2])) in PERSONS_COMMANDS:
        return f"boulder {name}"
    return _flagged(words[0], arguments)


def _of_invoke(arguments: Sequence[str]) -> str | None:
    # It takes a chain of tasks, and Boulder's may lie in a collection of the user's.
    if arguments and ("--help" in (arguments[0], arguments[-1])):
        return None
    for position, word in enumerate(arguments):
        parts = [part.removeprefix("boulder-") for part in word.split(".")]
        if "." in word and (name := " ".join(parts[-2:])) in PERSONS_COMMANDS:
            return f"boulder {name}"
        if found := _flagged(parts[-1], arguments[position + 1 :]):
            return found
    return None


def _flagged(verb: str, arguments: Sequence[str]) -> str | None:
    given = {word.partition("=")[0] for word in arguments}
    flags = [flag for flag in PERSONS_FLAGS.get(verb, ()) if flag in given]
    return f"boulder {verb} {flags[0]}" if flags else None


def _unwrapped(words: Sequence[str]) -> list[Sequence[str]]:
    """Return the command itself, and for a wrapper each command that it might start."""
    if _WRAPPER.fullmatch(os.path.basename(words[0])):
        return [words[start:] for start in range(min(len(words), 50))]
    return [words]


def _scripts_given_to(words: Sequence[str], stdin: str) -> list[str]:
    if words[0] == "eval":
        return [" ".join(words[1:])]
    if os.path.basename(words[0]) not in _SHELLS:
        return []
    for position, word in enumerate(words):
        if _SCRIPT_FLAG.fullmatch(word):
            return [script for script in words[position + 1 :] if script[:1] != "-"][:1]
    return [stdin]


def _of_type(top: Node, kind: str) -> Iterator[Node]:
    waiting = [top]
    while waiting:
        node = waiting.pop()
        if node.type == kind:
            yield node
        waiting += reversed(node.children)


def _command(node: Node) -> ShellCommand:
    parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    stdin = ""
    for redirect in _redirects_of(node):
        # The grammar takes the words after `> log` for more of its destination.
        parts += redirect.children_by_field_name("destination")[1:]
        if redirect.type == "herestring_redirect":
            stdin = _unquoted(redirect.children[-1])
        if body := next((part for part in redirect.children if part.type == "heredoc_body"), None):
            stdin = _text(body)
    return ShellCommand([_unquoted(part) for part in parts], stdin)


def _redirects_of(command: Node) -> list[Node]:
    # In `a && b <<END`, the grammar hangs b's here-document on the whole list.
    redirects, node = command.children_by_field_name("redirect"), command
    while node.parent and node.parent.type in ("list", "pipeline") and not node.next_sibling:
        node = node.parent
    if node.parent and node.parent.type == "redirected_statement":
        redirects += [part for part in node.parent.named_children if part != node]
    return redirects


def _unquoted(node: Node) -> str:
    match node.type:
        case "command_name" | "concatenation":
            return "".join(map(_unquoted, node.children))
        case "raw_string" | "ansi_c_string":
            return _text(node).removeprefix("$")[1:-1]
        case "string":
            return re.sub(r'\\(["\\$`])', r"\1", _text(node)[1:-1])
    return re.sub(r"\\(.)", r"\1", _text(node))


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
