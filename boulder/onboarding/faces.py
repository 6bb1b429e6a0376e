"""What a repo's tasks.py and noxfile.py need, found without running them."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from boulder.checks.scripts import declared_names
from boulder.repo.files import peek
from boulder.repo.limits import MIB

_NEW = '"""{docstring}"""\n\nimport boulder\n\nboulder.{function}({arguments})\n'
# `from ... import`, since another package on PyPI is also called boulder.
_GUARDED = """\
try:
    from boulder import {function}
except ImportError:  # the rest of this file works without Boulder
    pass
else:
    {function}({arguments})
"""
_TASKS_DOCSTRING = "Boulder's commands as invoke tasks: see `invoke --list`."
_NOX_DOCSTRING = "`nox -s verify` runs Boulder's checks and writes the evidence."
_TASKS_PACKAGE = "tasks/__init__.py"

Wiring = Literal["absent", "unwired", "wired", "taken"]


@dataclass(frozen=True)
class Face:
    """`lines` are a whole new file, or what to append to the user's.

    `taken` means that the application has a module of that name, so there can be no such face.
    """

    file: str
    state: Wiring
    lines: str = ""
    notes: list[str] = field(default_factory=list)


def invoke_face(root: Path, ours: Collection[str]) -> Face:
    if taken := _applications_own_tasks(root):
        note = f"{taken} is the application's, and a tasks.py would get in its way. Use `boulder`."
        return Face(taken, "taken", notes=[note])
    file = "tasks.py"
    if (root / _TASKS_PACKAGE).is_file():
        file = _TASKS_PACKAGE
    source = _source(root, file)
    notes = [
        f'{file} has its own "{name}" task, which stays. Use `boulder {name}` for Boulder\'s.'
        for name in declared_names(source or "", "task")
        if name in ours
    ]
    return Face(file, *_wiring(source, _TASKS_DOCSTRING, "add_tasks", "globals()"), notes)


def nox_face(root: Path) -> Face:
    source = _source(root, "noxfile.py")
    if "verify" not in declared_names(source or "", "session"):
        return Face("noxfile.py", *_wiring(source, _NOX_DOCSTRING, "add_session", ""))
    given = re.findall(r"""add_session\((?:name *= *)?["']([\w.-]+)""", source or "")
    session = next(iter(given), "boulder-verify")
    note = f'noxfile.py has its own "verify" session, which stays. Boulder\'s is "{session}".'
    wiring = _wiring(source, _NOX_DOCSTRING, "add_session", f'"{session}"')
    return Face("noxfile.py", *wiring, [note])


def _applications_own_tasks(root: Path) -> str | None:
    """What `import tasks` finds, if that is no file of invoke's."""
    for place in ("tasks.py", "tasks/", "src/tasks.py", "src/tasks/"):
        files = [root / place]
        if place.endswith("/"):
            files = list((root / place).rglob("*.py"))
        code = "\n".join(_source(file.parent, file.name) or "" for file in files)
        is_found_by_invoke = place == "tasks.py" or (place == "tasks/" and _is_package(root))
        if is_found_by_invoke and re.search(r"(?m)^\s*(?:from|import) +(?:invoke|boulder)", code):
            return None
        if not is_found_by_invoke and any(file.is_file() for file in files):
            return place
        if re.search(r"(?m)^(?:def|class|async def) ", code):
            return place
    return None


def _is_package(root: Path) -> bool:
    return (root / _TASKS_PACKAGE).is_file()


def _wiring(
    source: str | None, docstring: str, function: str, arguments: str
) -> tuple[Wiring, str]:
    if source is None:
        return "absent", _NEW.format(docstring=docstring, function=function, arguments=arguments)
    if "boulder" in source and re.search(rf"(?m)^[^#\n]*\b{function}\(", source):
        return "wired", ""
    return "unwired", _GUARDED.format(function=function, arguments=arguments)


def _source(root: Path, file: str) -> str | None:
    path = root / file
    if not path.exists() and not path.is_symlink():
        return None
    real = path.resolve()
    return peek(real.parent, real.name, MIB).decode("utf-8-sig", errors="replace")
