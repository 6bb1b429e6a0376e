"""Steps of a job, written so that a user's text stays text in YAML, expressions and the shell."""

import re
import shlex
from dataclasses import dataclass

from boulder.checks.detection.folders import Folder
from boulder.schema import dump_json


@dataclass(frozen=True)
class SetupAction:
    uses: str
    inputs: tuple[tuple[str, str], ...]
    is_install = False

    def lines(self) -> list[str]:
        given = [f"  {key}: {quoted(value)}" for key, value in self.inputs]
        return [f"uses: {self.uses}", "with:", *given]


@dataclass(frozen=True)
class Script:
    """`is_install` means that it installs a project, and not a tool."""

    name: str
    commands: tuple[str, ...]
    is_install: bool = False

    def lines(self) -> list[str]:
        return [f"name: {quoted(self.name)}", "run: |", *(f"  {line}" for line in self.commands)]


JobStep = SetupAction | Script


def action(uses: str, inputs: dict[str, str]) -> SetupAction:
    return SetupAction(uses, tuple(inputs.items()))


def install_in(folder: Folder, tool: str, *commands: str) -> Script:
    if folder.is_root:
        return Script(f"Install the project with {tool}", commands, is_install=True)
    name = re.sub(r"[^\w ./-]", "_", folder.path)
    enter = f"cd {word(f'./{folder.path}')}"
    return Script(f"Install {name} with {tool}", (enter, *commands), is_install=True)


def word(text: str) -> str:
    """One word of a bash script, in which GitHub sees no expression and YAML no line break."""
    if "${{" in text or not text.isprintable():
        return f"$'{hex_escaped(text)}'"
    return shlex.quote(text)


def hex_escaped(text: str) -> str:
    """With `\\xNN` for all that GitHub, YAML or quoting would act on. bash reads it back."""

    def as_bytes(char: str) -> str:
        if char.isprintable() and char not in "${}\\'":
            return char
        return "".join(f"\\x{byte:02x}" for byte in char.encode(errors="surrogateescape"))

    return "".join(map(as_bytes, text))


def quoted(text: str) -> str:
    """A YAML value that GitHub passes on as it is."""
    return dump_json(text.replace("${{", "${{ '$' }}{{"))


def rendered(step: JobStep, condition: str | None) -> str:
    first, *rest = step.lines()
    if condition:
        rest.insert(0, f"if: {dump_json(condition)}")
    return "".join([f"      - {first}\n", *(f"        {line}\n" for line in rest)])
