"""Finds a program, and the files that it must be able to read in order to start."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from boulder.handoff.adapters.access import is_inside, route

_INTERPRETER = re.compile(r"(python|pypy|node|bun|deno|ruby|perl|php|(ba|da|z|k)?sh|uv|java)[\d.]*")
_SCRIPT_SUFFIXES = (".py", ".pyz", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".pl", ".jar")
# Never the whole prefix: ~/.local and ~/.cargo also hold private data.
_BESIDE_BIN = ("lib", "lib64", "libexec", "ssl")
_EXEC_LINE = re.compile(r"^[ \t]*(?:exec|'''exec')[ \t]+(.*)", re.M)


class ProgramMissing(Exception):
    """Its text says what is absent, and the fix."""


@dataclass
class Program:
    """`files` are what runs, the program first. `support` is what they load."""

    files: list[Path] = field(default_factory=list)
    support: list[Path] = field(default_factory=list)
    search_path: list[Path] = field(default_factory=list)

    @property
    def path(self) -> Path:
        return self.files[0]


def which(name: str, avoid: Sequence[Path] = ()) -> Path | None:
    """Like a shell, but never relative to the current folder, which the repo controls."""
    if "/" in name:
        candidates = [Path(os.path.expanduser(name))]
    else:
        folders = [Path(entry) for entry in os.get_exec_path()]
        candidates = [f / name for f in folders if not is_inside(Path(os.path.realpath(f)), avoid)]
    runnable = (c for c in candidates if os.path.isfile(c) and os.access(c, os.X_OK))
    return next((c for c in runnable if c.is_absolute()), None)


def locate(argv: Sequence[str], avoid: Sequence[Path] = ()) -> Program:
    """The program of `argv`. Interpreters are not looked for in the folders to `avoid`."""
    path = which(argv[0])
    if path is None:
        if "/" not in argv[0]:
            raise ProgramMissing(f"{argv[0]} is not on PATH. Install it.")
        raise ProgramMissing(f"{argv[0]} is not the absolute path of a program. Correct it.")
    program = Program(search_path=[path.parent])
    _add(program, path, avoid)
    if script := _script(path.name, argv[1:]):
        if not (os.path.isabs(script) and os.path.isfile(script)):
            raise ProgramMissing(f"{script} is not the absolute path of a script. Correct it.")
        _add_file(program, Path(script))
    return program


def _script(name: str, arguments: Sequence[str]) -> str | None:
    if not _INTERPRETER.fullmatch(name):
        return None
    for word in arguments:
        if re.fullmatch(r"-[a-z]?c|-[mep]|--eval", word):
            break
        is_file = os.path.isabs(word) and os.path.isfile(word)
        if is_file or (word.endswith(_SCRIPT_SUFFIXES) and not word.startswith("-")):
            return word
    return None


def _add(program: Program, path: Path, avoid: Sequence[Path]) -> None:
    if path in program.files:
        return
    _add_file(program, path)
    head = _head(path)
    if not head.startswith("#!"):
        return
    words = head[2:].partition("\n")[0].split()
    if words and Path(words[0]).name == "env":
        words = [word for word in words[1:] if not word.startswith("-") and "=" not in word]
    if words and not _add_command(program, words[0], avoid):
        raise ProgramMissing(f"{path} needs {words[0]}, which was not found. Install it.")
    if words and words[0].endswith("sh"):
        _add_wrapped(program, head.replace("$basedir", str(path.parent)), avoid)


def _add_command(program: Program, name: str, avoid: Sequence[Path]) -> bool:
    found = which(name, avoid)
    if found:
        _add(program, found, avoid)
        if "/" not in name:
            program.search_path.insert(0, found.parent)
    return found is not None


def _add_wrapped(program: Program, script: str, avoid: Sequence[Path]) -> None:
    """pip, pnpm and version managers install shell scripts that `exec` the real program."""
    for line in _EXEC_LINE.findall(script):
        try:
            name, *arguments = shlex.split(line)
        except ValueError:
            continue
        _add_command(program, name, avoid)
        wrapped = _script(Path(name).name, arguments)
        if wrapped and os.path.isabs(wrapped) and os.path.isfile(wrapped):
            _add_file(program, Path(wrapped))


def _add_file(program: Program, path: Path) -> None:
    program.files.append(path)
    links, real = route(path)
    # A virtual environment's python is a link, and finds its packages from where the link is.
    for place in (*links, real):
        settings = place.parent.parent / "pyvenv.cfg"
        if os.path.isfile(settings):
            program.support.append(settings.parent)
            if base := re.search(r"^home *= *(/.*)", _head(settings), re.M):
                program.support += [Path(base[1]).parent / name for name in _BESIDE_BIN]
    program.support += _installation(real)


def _installation(real: Path) -> list[Path]:
    outermost_first = list(reversed(real.parents))
    for folder in outermost_first:
        if folder.name == "node_modules":
            return [folder]
        if folder.name == "Cellar":
            return [folder, folder.parent / "opt", folder.parent / "lib"]
    prefix = real.parent.parent
    if real.parent.name == "shims":
        return [prefix]
    return [prefix / name for name in _BESIDE_BIN] if real.parent.name == "bin" else []


def _head(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return os.fsdecode(file.read(8192)).replace("\0", "")
    except OSError:
        return ""
