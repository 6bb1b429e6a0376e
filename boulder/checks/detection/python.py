"""Python: a project's nox sessions, or else pytest or tox, ruff and mypy."""

import posixpath
import re
import shlex
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from packaging.utils import canonicalize_name

from boulder.checks import scripts
from boulder.checks.detection.folders import (
    Folder,
    Layout,
    Offer,
    files_above,
    input_patterns,
    left_out,
    paths_in,
    ruff_fixes,
    table,
    texts,
    why_unsafe,
    with_dependencies,
)
from boulder.config.project import Check
from boulder.schema import strings_in

NAME = "py"
PYPROJECT = "pyproject.toml"

_SETTINGS = (PYPROJECT, "setup.cfg", "tox.ini", "pytest.ini")
_MANIFESTS = (*_SETTINGS, "noxfile.py")
# A module may be called setup.py too, and any folder may keep a list of requirements.
_HINTS = ("setup.py", "requirements.txt", "requirements-dev.txt")
_READ_ABOVE = (
    *(*_SETTINGS, "pytest.toml", "conftest.py", "setup.py", "uv.toml", "uv.lock"),
    *("ruff.toml", ".ruff.toml", "mypy.ini", ".mypy.ini", ".python-version", ".gitignore"),
)
_CHECK_NAME = re.compile(r"test|unit|lint|typ(?:e|ing)|mypy|pyright|tsc|check|flake8|ruff|style")
_CHECK_TOOL = re.compile(r"\b(?:pytest|unittest|mypy|pyright|ruff|flake8|pylint)\b")
_TEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$")
_DATA = re.compile(r"(?:^|/)(?:testdata|vendor|third_party|node_modules)/")
_REQUIREMENT_NAME = re.compile(r"\s*([A-Za-z0-9][\w.-]*)")
_LOCAL_REQUIREMENT = re.compile(r"(?m)^(?:-e +|--editable[ =])?(?:file:)?(\.[^\s\[#]*)")
_OLD_PYTEST = re.compile(
    r"""(?<![\w-])pytest(?: *[=~]=|"\nversion = ") *(?:[3-7]|8\.0)\."""
    r"|(?<![\w-])pytest[\d.>=, ]*< *[4-8](?![.\d])"
)


@lru_cache(maxsize=1)
def projects(layout: Layout) -> list[Folder]:
    """Return the Python projects. The root is always one, since tests need no manifest there."""
    hinted = [folder for folder in layout.folders_with(*_HINTS) if _stands_alone(folder)]
    found = {layout.folder(), *layout.folders_with(*_MANIFESTS), *hinted}
    return sorted(found, key=lambda folder: folder.path)


def is_member(folder: Folder) -> bool:
    return workspace_of(folder) is not None


def propose(folder: Folder) -> Offer:
    offer = Offer()
    sessions = _add_sessions(folder, offer)
    # A repo's own sessions know how to install what they need.
    if not any(re.search("test|unit", name + text) for name, text in sessions.items()):
        _add_tests(folder, offer)
    if not sessions:
        _add_linters(folder, offer)
    return offer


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
    tests = list(filter(_TEST_FILE.search, folder.files))
    if not tests or folder.has("__init__.py"):
        return False
    if not folder.has("setup.py") and any(each.has(*_MANIFESTS) for each in folder.above):
        return False
    name = posixpath.basename(folder.path)
    if folder.has(f"{name}.py") or folder.at(name) or folder.at(f"src/{name}"):
        return True
    from_above = re.compile(rf"(?m)^(?:from|import) {re.escape(folder.path.replace('/', '.'))}\b")
    return not any(from_above.search(folder.text(test)) for test in tests[:20])


def _add_sessions(folder: Folder, offer: Offer) -> scripts.Scripts:
    added = {}
    for name, text in scripts.nox_sessions(folder.text("noxfile.py")).items():
        is_check = _CHECK_NAME.search(name) or _CHECK_TOOL.search(text)
        if not is_check or not re.fullmatch(r"\w[\w.-]{0,99}", name):
            continue
        if reason := why_unsafe(folder, name, text):
            offer.notes.append(left_out(folder, "noxfile.py", name, reason))
            continue
        offer.checks[name] = Check(nox=name)
        added[name] = text
    return added


def _add_tests(folder: Folder, offer: Offer) -> None:
    if any(_collects(parent, folder) for parent in folder.above):
        offer.covered = True
    elif check := _pytest(folder) or _tox(folder):
        offer.checks.setdefault("tests", check)


def _pytest(folder: Folder) -> Check | None:
    others = _tested_apart(folder)
    if not _has_own_tests(folder, others):
        return None
    words, env = ["-q"], {}
    if pins_old_pytest(folder) and not any(map(_sets_pytest, folder.upwards)):
        env["PYTHONPATH"] = folder.way_to(_sources(folder))
    else:
        words += _import_path(folder)
    if not _test_paths(folder):
        words += [f"--ignore={way}" for way in others]
    return Check(run=f"{_command_for(folder, 'pytest')} {shlex.join(words)}", env=env)


def _has_own_tests(folder: Folder, tested_apart: list[str]) -> bool:
    samples = [folder.way_to(each) for each in _projects_below(folder) if each.is_sample]
    elsewhere = tuple(f"{way}/" for way in [*tested_apart, *samples])
    tests = [test for test in filter(_TEST_FILE.search, folder.files) if not _DATA.search(test)]
    if any(not test.startswith(elsewhere) for test in tests):
        return True
    if tested_apart or not _sets_pytest(folder):
        return False
    # Settings may give test files other names.
    return folder.is_root or bool(re.search("python_files|doctest", _settings(folder)))


def _projects_below(folder: Folder) -> list[Folder]:
    return [each for each in projects(folder.layout) if folder in each.above]


def _tested_apart(folder: Folder) -> list[str]:
    """Return the way to each project below that has tests, and a check of its own for them."""
    real = [
        each for each in _projects_below(folder) if is_member(each) or not each.is_unlikely_project
    ]
    apart = [each for each in real if not _collects(folder, each)]
    return [folder.way_to(each) for each in apart if any(map(_TEST_FILE.search, each.files))]


def _collects(parent: Folder, folder: Folder) -> bool:
    """Return whether the parent's `testpaths` say that the folder's tests are run from there."""
    paths = [path for path in _test_paths(parent) if path != "."]
    if not paths:
        return False
    tests = filter(_TEST_FILE.search, folder.files)
    homes = {folder.layout.folder(posixpath.dirname(folder.file(test))) for test in tests}
    globs = [f"{path}/**" for path in paths]
    return bool(homes) and all(parent.lists_member(globs, home) for home in homes)


def _test_paths(folder: Folder) -> list[str]:
    own = table(folder.toml(PYPROJECT), "tool", "pytest")
    given = (own | table(own, "ini_options")).get("testpaths")
    if given is None:
        given = " ".join(re.findall(r"(?m)^testpaths *=(.*(?:\n[ \t]+\S.*)*)", _settings(folder)))
    if isinstance(given, str):
        return given.split()
    return texts(given)


def _import_path(folder: Folder) -> list[str]:
    """Return the options that make pytest test the tree's code, and no installed copy."""
    # pytest takes the paths from the folder of the settings that it finds.
    homes = [
        *filter(_sets_pytest, folder.upwards),
        *(f for f in folder.upwards if f.has(PYPROJECT)),
    ]
    home = next(iter(homes), folder)
    if re.search(r"(?m)^\s*pythonpath *=", _settings(home)):
        return []
    folders = [folder]
    if not folder.is_root and manager(folder).name == "pip":
        folders = with_dependencies(folder, local_dependencies)
    ways = [home.way_to(_sources(each)) for each in folders]
    return ["-o", f"pythonpath={shlex.join(ways)}"]


def _sources(folder: Folder) -> Folder:
    src = folder.at("src")
    if src and any(path.endswith(".py") for path in src.files):
        return src
    return folder


def _tox(folder: Folder) -> Check | None:
    if not folder.has("tox.ini", "tox.toml") and not _sets(folder, "tox"):
        return None
    if why_unsafe(folder, "tox", folder.text("tox.ini").partition("[testenv:")[0]):
        return None
    return Check(run="tox -e py --skip-missing-interpreters false")


def _add_linters(folder: Folder, offer: Offer) -> None:
    """Offer ruff and mypy as optional, since settings for a tool do not show that it passes."""
    if folder.has("ruff.toml", ".ruff.toml") or _sets(folder, "ruff"):
        words = [_command_for(folder, "ruff"), "check", "--no-fix"]
        if ruff_fixes(folder):
            words.append("--no-fix-only")
        offer.checks["lint"] = Check(run=" ".join([*words, "."]), required=False)
    if folder.has("mypy.ini", ".mypy.ini") or _sets(folder, "mypy"):
        words = [_command_for(folder, "mypy")]
        settings = _settings(folder) + folder.text("mypy.ini") + folder.text(".mypy.ini")
        if not re.search(r"mypy\][^\[]*?\n(?:files|packages|modules) *=", settings):
            words.append(".")
        offer.checks["types"] = Check(run=" ".join(words), required=False)


def _sets_pytest(folder: Folder) -> bool:
    return folder.has("pytest.ini") or _sets(folder, "pytest")


def _sets(folder: Folder, tool: str) -> bool:
    return re.search(rf"(?m)^\s*\[(?:tool[.:])?{tool}[\].]", _settings(folder)) is not None


def _settings(folder: Folder) -> str:
    return "\n".join(map(folder.text, _SETTINGS))


@dataclass(frozen=True)
class PythonManager:
    """A project's package manager, and the folder that has its lock file."""

    name: Literal["uv", "poetry", "pip"]
    home: Folder


def manager(folder: Folder) -> PythonManager:
    """Return a project's manager. What pyproject.toml declares outranks a stray lock file."""
    home = workspace_of(folder) or folder
    tools = table(home.toml(PYPROJECT), "tool")
    has_uv_lock, has_poetry_lock = home.has("uv.lock"), home.has("poetry.lock")
    if not home.has(PYPROJECT) or not (has_uv_lock or has_poetry_lock):
        return PythonManager("pip", folder)
    if "uv" not in tools and _declares_poetry(tools, has_lock=has_poetry_lock):
        return PythonManager("poetry", home)
    if has_uv_lock:
        return PythonManager("uv", home)
    if "uv" in tools and "poetry" not in tools:
        return PythonManager("pip", folder)
    return PythonManager("poetry", home)


def _command_for(folder: Folder, tool: str) -> str:
    """Return the words that start a tool in the project's own environment."""
    used = manager(folder)
    if used.name == "pip":
        return tool
    if used.name == "poetry":
        return f"poetry run {tool}"
    words = ["uv", "run"]
    if used.home.commits("uv.lock"):
        words.append("--frozen")
    flags = _uv_flags(folder, tool)
    if flags is None and used.home != folder:
        from_workspace = _uv_flags(used.home, tool)
        if from_workspace is not None:
            flags = ["--all-packages", *from_workspace]
    return " ".join([*words, *(flags or []), tool])


def workspace_of(folder: Folder) -> Folder | None:
    """Return the uv workspace that has this folder as a member."""
    for parent in folder.above:
        workspace = table(parent.toml(PYPROJECT), "tool", "uv", "workspace")
        excluded = [f"!{glob}" for glob in texts(workspace.get("exclude"))]
        if workspace and parent.lists_member([*texts(workspace.get("members")), *excluded], folder):
            return parent
    return None


def requirement_files(folder: Folder) -> list[str]:
    return [name for name in folder.names if re.fullmatch(r"[\w.-]*requirements[\w.-]*\.txt", name)]


def pins_old_pytest(folder: Folder) -> bool:
    """Return whether pytest is before 8.1, which crashes on `-o pythonpath` with no settings."""
    files = [PYPROJECT, "uv.lock", "poetry.lock", *requirement_files(folder)]
    return any(_OLD_PYTEST.search(folder.text(name)) for name in files)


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
