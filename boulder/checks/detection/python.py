"""Python projects: where they are, their settings, their tests and their package manager."""

import configparser
import posixpath
import re
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from packaging.utils import canonicalize_name

from boulder.checks.detection.folders import (
    Folder,
    Layout,
    files_above,
    input_patterns,
    paths_in,
    table,
    texts,
    with_dependencies,
)
from boulder.checks.python_environments import (
    CONDA_FILES,
    environment_in,
    find_environment,
    is_made_by_uv,
    managed_environment,
)
from boulder.schema import strings_in

PYPROJECT = "pyproject.toml"
MANAGE = "manage.py"
NAMED_FOR_PYTEST = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$")

# In the order in which pytest looks. A file of its own counts even when it is empty.
_PYTESTS_OWN = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
_SHARED_SETTINGS = (PYPROJECT, "tox.ini", "setup.cfg")
_MANIFESTS = (*_PYTESTS_OWN, *_SHARED_SETTINGS, "noxfile.py", "Pipfile")
# A module may be called setup.py too, and any folder may keep a list of requirements.
_HINTS = ("setup.py", "requirements.txt", "requirements-dev.txt", *CONDA_FILES)
_READ_ABOVE = (
    *(*_PYTESTS_OWN, *_SHARED_SETTINGS, "conftest.py", "setup.py", "uv.toml", "uv.lock"),
    *("ruff.toml", ".ruff.toml", "mypy.ini", ".mypy.ini", ".python-version", ".gitignore"),
    *("poetry.lock", "Pipfile*", "*requirements*.txt"),
)
_MAY_HOLD_TESTS = re.compile(r"(?:^|/)(?:test\w*|\w*_tests|tests?/__init__)\.py$")
_DEFINES_A_TEST = re.compile(r"(?m)^[ \t]*(?:async )?def test")
_DATA = re.compile(r"(?:^|/)(?:testdata|vendor|third_party|node_modules|site-packages)/")
_REQUIREMENT_NAME = re.compile(r"\s*([A-Za-z0-9][\w.-]*)")
_REQUIREMENTS_FILE = re.compile(r"(?:[\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.txt")
_LOCAL_REQUIREMENT = re.compile(r"(?m)^(?:-e +|--editable[ =])?(?:file:)?(\.[^\s\[#]*)")


@lru_cache(maxsize=1)
def projects(layout: Layout) -> list[Folder]:
    """Return the Python projects. The root is always one, since tests need no manifest there."""
    hinted = filter(_stands_alone, layout.folders_with(*_HINTS))
    sites = filter(_is_tested_from_its_folder, layout.folders_with(MANAGE))
    found = {layout.folder(), *layout.folders_with(*_MANIFESTS), *hinted, *sites}
    return sorted(found, key=lambda folder: folder.path)


def is_member(folder: Folder) -> bool:
    return workspace_of(folder) is not None


def inputs(folder: Folder) -> list[str] | None:
    folders = with_dependencies(folder, local_dependencies)
    files = files_above([folder], _READ_ABOVE)
    if workspace := workspace_of(folder):
        members = folder.layout.folders_with(PYPROJECT)
        files += [m.file(PYPROJECT) for m in members if workspace_of(m) == workspace]
        files.append(workspace.file("uv.lock"))
    return input_patterns(folders, files)


def _stands_alone(folder: Folder) -> bool:
    """Return whether a folder with only a hint of a manifest is a project, not a part of one."""
    tests = test_files(folder)
    if not tests or folder.has("__init__.py"):
        return False
    if environment_in(folder.layout.root / folder.path):
        return True
    if not folder.has("setup.py") and any(each.has(*_MANIFESTS) for each in folder.above):
        return False
    name = posixpath.basename(folder.path)
    if folder.has(f"{name}.py") or folder.at(name) or folder.at(f"src/{name}"):
        return True
    from_above = re.compile(rf"(?m)^(?:from|import) {re.escape(folder.path.replace('/', '.'))}\b")
    return not any(from_above.search(folder.text(test)) for test in tests[:20])


def _is_tested_from_its_folder(site: Folder) -> bool:
    """Return whether a manage.py starts the tests, which it seeks from the current folder."""
    if not has_manage_script(site) or site.is_unlikely_project:
        return False
    has_the_tests = bool(test_files(site)) or not test_files(site.layout.folder())
    return has_the_tests and not any(map(sets_up_django, site.above))


def has_manage_script(folder: Folder) -> bool:
    """Return whether it has Django's manage.py. Flask applications use that name too."""
    return re.search("django|execute_from_command_line", folder.text(MANAGE)) is not None


def sets_up_django(folder: Folder) -> bool:
    """Return whether a bare pytest here has Django's settings."""
    conftests = folder.text("conftest.py") + folder.text("tests/conftest.py")
    said = f"{pytest_settings(folder)} {conftests}"
    ways = r"(?i)DJANGO_SETTINGS_MODULE|--ds\b|settings\.configure|django\.setup"
    return re.search(ways, said) is not None


@lru_cache(maxsize=1024)
def test_files(folder: Folder) -> list[str]:
    """Return the files that pytest collects, and those such as tests.py if they hold tests."""

    def is_test(file: str) -> bool:
        if NAMED_FOR_PYTEST.search(file):
            return True
        text = folder.text(file) if _MAY_HOLD_TESTS.search(file) else ""
        return bool(_DEFINES_A_TEST.search(text) and re.search(r"(?m)^\s*assert |\.assert", text))

    modules = [file for file in folder.files if "test" in file and file.endswith(".py")]
    return [file for file in modules if not _DATA.search(file) and is_test(file)]


@lru_cache(maxsize=1024)
def pytest_settings(folder: Folder) -> dict[str, list[str]] | None:
    """Return the words of each setting, from the file that pytest would read in this folder."""
    for name in filter(folder.has, (*_PYTESTS_OWN, *_SHARED_SETTINGS)):
        found = _pytest_section(folder, name)
        if found is not None or name in _PYTESTS_OWN:
            return {key: texts(value) or str(value).split() for key, value in table(found).items()}
    return None


def _pytest_section(folder: Folder, file: str) -> object:
    if file == PYPROJECT:
        own = table(folder.toml(file), "tool").get("pytest")
        return table(own).get("ini_options", own)
    if file.endswith(".toml"):
        return folder.toml(file).get("pytest")
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error):  # pytest will say what is wrong
        parser.read_string(folder.text(file))
    return next((dict(parser[name]) for name in ("pytest", "tool:pytest") if name in parser), None)


def sets(folder: Folder, tool: str) -> bool:
    settings = "\n".join(map(folder.text, _SHARED_SETTINGS))
    return re.search(rf"(?m)^\s*\[(?:tool[.:])?{tool}[\].]", settings) is not None


def names(folder: Folder, package: str) -> bool:
    """Return whether the project's manifests, or those above it, mention this package."""
    files = (*_SHARED_SETTINGS, "setup.py", "Pipfile", *CONDA_FILES)
    said = (
        each.text(name) for each in folder.upwards for name in (*files, *requirement_files(each))
    )
    return any(re.search(rf"(?im)^[^#\n]*(?<![.\w]){package}\b", text) for text in said)


def has_dependencies(folder: Folder) -> bool:
    """Return whether it needs packages from outside the repo, other than pytest."""
    listed = "\n".join(map(folder.text, requirement_files(folder))).splitlines()
    wanted = _names([*texts(table(folder.toml(PYPROJECT), "project").get("dependencies")), *listed])
    local = _names([_package_name(each) for each in local_dependencies(folder)])
    by_setuptools = "install_requires" in folder.text("setup.py") + folder.text("setup.cfg")
    return bool(wanted - local - {"pytest"}) or by_setuptools


def environment_of(folder: Folder) -> Path | None:
    return find_environment(folder.layout.root, folder.path)


@dataclass(frozen=True)
class PythonManager:
    """A project's package manager, and the folder that has its lock file."""

    name: Literal["uv", "poetry", "pipenv", "pip"]
    home: Folder


def manager(folder: Folder) -> PythonManager:
    """Return a project's manager. What pyproject.toml declares outranks a stray lock file."""
    folder = _declaring(folder)
    home = workspace_of(folder) or folder
    tools = table(home.toml(PYPROJECT), "tool")
    has_uv_lock, has_poetry_lock = home.has("uv.lock"), home.has("poetry.lock")
    if not home.has(PYPROJECT) or not (has_uv_lock or has_poetry_lock):
        return PythonManager("pipenv" if folder.has("Pipfile") else "pip", folder)
    if "uv" not in tools and _declares_poetry(tools, has_lock=has_poetry_lock):
        return PythonManager("poetry", home)
    if has_uv_lock:
        return PythonManager("uv", home)
    if "uv" in tools and "poetry" not in tools:
        return PythonManager("pip", folder)
    return PythonManager("poetry", home)


def _declaring(folder: Folder) -> Folder:
    """Return the folder that lists the dependencies. That of a manage.py often lists none."""
    return next(
        (each for each in folder.upwards if each.has(PYPROJECT, "Pipfile", *_HINTS)), folder
    )


def command_for(folder: Folder, tool: str) -> str:
    """Return the words that start a tool in the project's own environment."""
    used = manager(folder)
    if not _is_installed_by(used):
        # The `python` that is left would be Boulder's own.
        lacks_python = not environment_of(folder) and not shutil.which("python")
        return "python3" if tool == "python" and lacks_python else tool
    words = [used.name, "run"]
    if used.name != "uv":
        return " ".join([*words, tool])
    if used.home.commits("uv.lock"):
        words.append("--frozen")
    flags = _uv_flags(_declaring(folder), tool)
    if flags is None and used.home != _declaring(folder):
        from_workspace = _uv_flags(used.home, tool)
        if from_workspace is not None:
            flags = ["--all-packages", *from_workspace]
    return " ".join([*words, *(flags or []), tool])


def _is_installed_by(used: PythonManager) -> bool:
    """Return whether to go through the manager. A project with its lock may still use pip."""
    home, found = used.home.layout.root / used.home.path, environment_of(used.home)
    if used.name == "pip":
        return False
    if found is None:
        return used.name != "pipenv" or used.home.can_start("pipenv")
    if not used.home.can_start(used.name):
        return False
    if used.name != "uv":
        return found in (home / ".venv", managed_environment(home)) or not found.is_relative_to(
            home
        )
    if (home / ".venv").exists():
        return is_made_by_uv(home / ".venv")
    return found == Path(sys.prefix)  # only Boulder's own is active


def workspace_of(folder: Folder) -> Folder | None:
    """Return the uv workspace that has this folder as a member."""
    for parent in folder.above:
        workspace = table(parent.toml(PYPROJECT), "tool", "uv", "workspace")
        excluded = [f"!{glob}" for glob in texts(workspace.get("exclude"))]
        if workspace and parent.lists_member([*texts(workspace.get("members")), *excluded], folder):
            return parent
    return None


@lru_cache(maxsize=1024)
def requirement_files(folder: Folder) -> list[str]:
    return [
        file
        for file in folder.files
        if file.endswith(".txt") and _REQUIREMENTS_FILE.fullmatch(file)
    ]


def local_dependencies(folder: Folder) -> list[Folder]:
    """Return the repo's packages that this one depends on, by path or by name."""
    document = folder.toml(PYPROJECT)
    listed = "\n".join(map(folder.text, requirement_files(folder)))
    sources = [table(document, "tool", "uv", "sources"), table(document, "tool", "poetry")]
    paths = [*_LOCAL_REQUIREMENT.findall(listed), *paths_in(sources)]
    wanted = _names([*_requirements(document), *listed.splitlines()])
    packages = [each for each in folder.layout.folders_with(PYPROJECT) if not each.is_test_data]
    by_name = [each for each in packages if _names([_package_name(each)]) & wanted]
    return [each for each in [*map(folder.at, paths), *by_name] if each and each != folder]


def _declares_poetry(tools: dict[str, Any], *, has_lock: bool) -> bool:
    """Return whether Poetry manages the project, and is not only its build backend."""
    if "poetry" not in tools:
        return False
    own_keys = {"name", "dependencies", "dev-dependencies", "group", "requires-poetry"}
    return has_lock or not own_keys.isdisjoint(table(tools, "poetry"))


def _uv_flags(folder: Folder, tool: str) -> list[str] | None:
    """Return what `uv run` needs to install the tool, or None if the project does not list it."""
    document = folder.toml(PYPROJECT)
    groups, settings = table(document, "dependency-groups"), table(document, "tool", "uv")
    defaults = settings.get("default-groups", ["dev"])
    if defaults == "all":
        defaults = list(groups)
    usual = [table(document, "project").get("dependencies"), settings.get("dev-dependencies")]
    included = texts(defaults)
    for name in included:
        usual.append(groups.get(name))
        # {include-group = "tests"} is the only place where a group names another.
        included += [g for g in strings_in(groups.get(name)) if g in groups and g not in included]
    if _brings(strings_in(usual), tool):
        return []
    extras = table(document, "project", "optional-dependencies")
    for flag, choices in (("--group", groups), ("--extra", extras)):
        for name, requirements in choices.items():
            if _REQUIREMENT_NAME.fullmatch(name) and _brings(texts(requirements), tool):
                return [flag, name.strip()]
    return None


def _brings(requirements: list[str], tool: str) -> bool:
    """Return whether these install the tool, as a plugin such as pytest-cov does too."""
    return any(name.split("-")[0] == tool for name in _names(requirements))


def _requirements(document: dict[str, Any]) -> list[str]:
    project, poetry = table(document, "project"), table(document, "tool", "poetry")
    lists = [project.get("dependencies"), project.get("optional-dependencies")]
    listed = strings_in([*lists, document.get("dependency-groups")])
    sources = table(document, "tool", "uv", "sources")
    return [*listed, *sources, *table(poetry, "dependencies")]


def _package_name(folder: Folder) -> str:
    document = folder.toml(PYPROJECT)
    about = table(document, "tool", "poetry") | table(document, "project")
    return str(about.get("name", ""))


def _names(requirements: list[str]) -> set[str]:
    matches = filter(None, map(_REQUIREMENT_NAME.match, requirements))
    return {canonicalize_name(match[1]) for match in matches}
