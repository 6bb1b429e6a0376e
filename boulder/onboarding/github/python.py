"""The steps that give a Python project its environment, in its own .venv."""

import re

from boulder.checks.detection import python as packages
from boulder.checks.detection.folders import Folder, table, with_dependencies
from boulder.checks.detection.python import PYPROJECT
from boulder.onboarding.github.steps import JobStep, Script, action, install_in, word

_FOR_CHECKS = ("test", "tests", "testing", "dev", "lint", "typing")
_REQUIREMENTS = re.compile(
    r"(?:(?:dev|tests?)[-_])?requirements(?:[-_/](?:base|dev|tests?|testing|lint))?\.txt"
)
_TOOLS = re.compile(r"\b(?:pytest|ruff|mypy|tox|flake8)\b")


def steps(folder: Folder, command: str) -> list[JobStep]:
    used = packages.manager(folder)
    if used.name == "uv" or re.search(r"\buv run\b", command):
        return _uv(used.home, folder, command)
    if used.name == "poetry" or re.search(r"\bpoetry run\b", command):
        return _poetry(folder)
    return _pip(folder, command)


def _uv(home: Folder, folder: Folder, command: str) -> list[JobStep]:
    """uv gets the project's Python by itself."""
    words = ["uv", "sync"]
    if home.commits("uv.lock"):
        words.append("--frozen")
    if table(home.toml(PYPROJECT), "tool", "uv", "workspace"):
        words.append("--all-packages")
    words += re.findall(r"--(?:group|extra)[ =][\w.-]+|--all-(?:extras|groups)", command)
    return [_tool("uv"), install_in(folder, "uv", *_leaving_no_lock(home, "uv", " ".join(words)))]


def _poetry(folder: Folder) -> list[JobStep]:
    install = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --all-extras --all-groups"
    commands = _leaving_no_lock(folder, "poetry", install)
    return [_tool("poetry"), *_interpreter(folder), install_in(folder, "Poetry", *commands)]


def _leaving_no_lock(home: Folder, manager: str, install: str) -> list[str]:
    """A new file would make the tree that is tested another than the one that merges."""
    if home.commits(f"{manager}.lock"):
        return [install]
    return [install, f'echo {manager}.lock >> "$(git rev-parse --git-path info/exclude)"']


def _pip(folder: Folder, command: str) -> list[JobStep]:
    document = folder.toml(PYPROJECT)
    extras = [e for e in _FOR_CHECKS if e in table(document, "project", "optional-dependencies")]
    groups = [group for group in _FOR_CHECKS if group in table(document, "dependency-groups")]
    wanted = [f"-r {word(name)}" for name in filter(_REQUIREMENTS.fullmatch, folder.files)]
    wanted += [f"-e {word(f'./{folder.way_to(each)}')}" for each in _sibling_packages(folder)]
    wanted += [f"--group {group}" for group in groups]
    wanted += dict.fromkeys(_TOOLS.findall(command))
    tools, commands = [], ["python -I -m venv .venv"]
    installer = ".venv/bin/pip install"
    if "build-system" in document or folder.has("setup.py"):
        wanted.append(f"-e {word(_with_extras(extras))}")
    elif table(document, "project").get("dependencies") or extras:
        # pip cannot install the dependencies of a project that is no package.
        tools, installer = [_tool("uv")], "uv pip install"
        wanted += [f"-r {PYPROJECT}", *(f"--extra {extra}" for extra in extras)]
    if groups and not tools:
        commands.append(f"{installer} 'pip>=25.1'")
    if wanted:
        commands.append(" ".join([installer, *wanted]))
    return [*tools, *_interpreter(folder), install_in(folder, "pip", *commands)]


def _with_extras(extras: list[str]) -> str:
    if not extras:
        return "."
    return f".[{','.join(extras)}]"


def _sibling_packages(folder: Folder) -> list[Folder]:
    others = with_dependencies(folder, packages.local_dependencies)[1:]
    return [each for each in others if each.has(PYPROJECT, "setup.py")]


def _tool(name: str) -> Script:
    home = f"$RUNNER_TEMP/{name}"
    commands = (
        f'"$RUNNER_TEMP/boulder/bin/python" -P -m venv "{home}"',
        f'"{home}/bin/pip" install {name}',
        f'ln -sf "{home}/bin/{name}" "$RUNNER_TEMP/bin"',
    )
    return Script(f"Install {name}", commands)


def _interpreter(folder: Folder) -> list[JobStep]:
    """Nothing, if the Python that Boulder runs on may be the project's too."""
    pins = [each.file(".python-version") for each in folder.upwards]
    files = list(filter(folder.layout.lists, pins))
    document = folder.toml(PYPROJECT)
    allowed = table(document, "project").get("requires-python")
    allowed = allowed or table(document, "tool", "poetry", "dependencies").get("python")
    if re.search(r"<=? *3|~= *3\.\d+\.|~3|==|^3|3\.1[4-9]", str(allowed)):
        files.append(folder.file(PYPROJECT))
    return [action("actions/setup-python@v7", {"python-version-file": file}) for file in files[:1]]
