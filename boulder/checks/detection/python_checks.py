"""The checks of a Python project: its nox sessions, or else its test runner and its linters."""

import posixpath
import re
import shlex
import sys
from itertools import product

from boulder.checks import scripts
from boulder.checks.detection import django, python
from boulder.checks.detection.folders import Folder, with_dependencies
from boulder.checks.detection.offers import Offer, ruff_fixes, why_unsafe
from boulder.checks.detection.python import PYPROJECT, command_for, pytest_settings, test_files
from boulder.checks.python_environments import installed_version
from boulder.config.project import Check

_CHECK_NAME = re.compile(r"test|unit|lint|typ(?:e|ing)|mypy|pyright|tsc|check|flake8|ruff|style")
_CHECK_TOOL = re.compile(r"\b(?:pytest|unittest|mypy|pyright|ruff|flake8|pylint)\b")
_USES_PYTEST = re.compile(r"(?m)^(?:(?:import|from) pytest\b|(?:async )?def test(?!_suite\b))")
_PLAIN_CLASS = re.compile(r"(?m)^class (Test\w*)(?:\((?:object)?\))?:.*((?:\n[ \t].*|\n(?=\s))*)")
_FOR_UNITTEST = re.compile(r"TestCase\b|\bself\.assert")
_OLD_PYTEST = re.compile(
    r"""(?<![\w-])pytest(?: *[=~]=|"\nversion = ") *(?:[3-7]|8\.0)\."""
    r"|(?<![\w-])pytest[\d.>=, ]*< *[4-8](?![.\d])"
)


def propose(offer: Offer) -> None:
    sessions = _add_sessions(offer)
    # A repo's own sessions know how to install what they need.
    if not re.search("test|unit", sessions):
        _add_tests(offer)
    if not sessions:
        _add_ruff(offer)
    if not re.search("typ(?:e|ing)|mypy|pyright", sessions):
        _add_type_checker(offer)
    django.add_migrations(offer)


def _add_sessions(offer: Offer) -> str:
    """Add the nox sessions that check something, and return their names and commands."""
    folder, added = offer.folder, ""
    noxfile = folder.text("noxfile.py")
    for name, text in scripts.nox_sessions(noxfile).items():
        is_check = _CHECK_NAME.search(name) or _CHECK_TOOL.search(text)
        if not is_check or not re.fullmatch(r"\w[\w.-]{0,99}", name):
            continue
        reason = why_unsafe(folder, name, text)
        if name in scripts.nox_matrices(noxfile) and python.environment_of(folder):
            reason = "it needs several Pythons, and the project has an environment of its own"
        if reason:
            offer.leave_out(name, "noxfile.py", reason)
        else:
            offer.add(name, Check(nox=name))
            added += f"{name} {text}\n"
    return added


def _add_tests(offer: Offer) -> None:
    folder = offer.folder
    if any(_collects(parent, folder) for parent in folder.above):
        offer.is_covered = True
        return
    others = _tested_apart(folder)
    samples = [folder.way_to(each) for each in _projects_below(folder) if each.is_sample]
    elsewhere = tuple(f"{way}/" for way in [*others, *samples])
    tests = [test for test in test_files(folder) if not test.startswith(elsewhere)]
    check, tox = _runner(folder, tests, others), _tox(folder)
    is_installed = python.environment_of(folder) or python.manager(folder).name != "pip"
    needs_packages = python.has_dependencies(folder) or django.test_command(folder, tests)
    if check and needs_packages and not is_installed:
        if tox and folder.can_start("tox"):
            check = tox
        else:
            what = f"No Python environment was found for {folder.path or 'the project'}."
            fix = f"If it has one, activate it, or link it as {folder.file('.venv')}."
            offer.notes.append(f"{what} {fix}")
    if chosen := check or tox:
        offer.add("tests", chosen)


def _runner(folder: Folder, tests: list[str], others: list[str]) -> Check | None:
    """Return the check of the runner that the tests are written for, or that the project uses."""
    of_django = django.test_command(folder, tests)
    if not tests and not of_django:
        return _pytest(folder, tests, others) if _finds_tests_by_settings(folder, others) else None
    is_pytest = _needs_pytest(folder, tests) or _has_chosen_pytest(folder)
    if of_django and not (is_pytest and any(map(python.sets_up_django, folder.upwards))):
        settings = django.settings_module(folder)
        if settings and _needs_pytest(folder, tests) and python.names(folder, "pytest.django"):
            return _pytest(folder, tests, others, f"--ds={settings}")
        return _with_python(folder, [of_django])
    if is_pytest:
        return _pytest(folder, tests, others)
    return _with_python(folder, _unittest_commands(folder, tests))


def _finds_tests_by_settings(folder: Folder, others: list[str]) -> bool:
    settings = pytest_settings(folder)
    if others or settings is None:
        return False
    return folder.is_root or "python_files" in settings or "doctest" in str(settings)


def _needs_pytest(folder: Folder, tests: list[str]) -> bool:
    """Return whether unittest would miss any of the tests, or their fixtures."""
    if any(posixpath.basename(file) == "conftest.py" for file in folder.files):
        return True
    if any(_is_only_for_pytest(folder.text(test)) for test in tests):
        return True
    return bool(tests) and not any(_FOR_UNITTEST.search(folder.text(test)) for test in tests)


def _is_only_for_pytest(source: str) -> bool:
    """A class with no base may also be a mixin, or hold settings as a `TestConfig` does."""
    with_tests = [name for name, body in _PLAIN_CLASS.findall(source) if "def test" in body]
    is_collected = any(not re.search(rf"class .*[(,] ?{name}\b", source) for name in with_tests)
    return is_collected or _USES_PYTEST.search(source) is not None


def _has_chosen_pytest(folder: Folder) -> bool:
    """Return whether the project asks for pytest, and does not lack it."""
    environment = python.environment_of(folder)
    is_direct = command_for(folder, "pytest") == "pytest"
    if is_direct and environment and not (environment / "bin/pytest").exists():
        return False
    return _settings_home(folder) is not None or python.names(folder, "pytest")


def _with_python(folder: Folder, commands: list[str]) -> Check:
    start, env = command_for(folder, "python"), {}
    if _sources(folder) != folder:
        env["PYTHONPATH"] = "src"  # or an installed copy would be tested
    return Check(run=" && ".join(f"{start} {command}" for command in commands), env=env)


def _unittest_commands(folder: Folder, tests: list[str]) -> list[str]:
    """Return a discovery for each folder from which packages lead down to tests."""
    names: dict[str, list[str]] = {}
    for test in tests:
        start, name = posixpath.split(test)
        while start and folder.has(f"{start}/__init__.py"):
            start = posixpath.dirname(start)
        names.setdefault(start, []).append(name)
    commands = []
    for start, found in sorted(names.items()):
        options = ["-s", start] if start else []
        if not all(name.startswith(("test", "__init__")) for name in found):
            options += ["-p", "*test*.py"]
        commands.append(shlex.join(["-m", "unittest", *(options and ["discover", *options])]))
    return commands


def _pytest(folder: Folder, tests: list[str], others: list[str], *more: str) -> Check:
    home, words, env = _settings_home(folder), ["-q", *more], {}
    settings = (home and pytest_settings(home)) or {}
    if home is None and _has_old_pytest(folder):
        env["PYTHONPATH"] = folder.way_to(_sources(folder))
    elif not re.search("pythonpath", " ".join([*settings, *settings.get("addopts", [])])):
        words += ["-o", f"pythonpath={shlex.join(_import_path(folder, home))}"]
    unusual = [test for test in tests if not python.NAMED_FOR_PYTEST.search(test)]
    if unusual and "python_files" not in settings and (home is None or unusual == tests):
        names = sorted(set(map(posixpath.basename, unusual)))
        words += ["-o", f"python_files={' '.join(['test_*.py', '*_test.py', *names])}"]
    if not _test_paths(folder):
        words += [f"--ignore={way}" for way in others]
    return Check(run=f"{command_for(folder, 'pytest')} {shlex.join(words)}", env=env)


def _settings_home(folder: Folder) -> Folder | None:
    return next((each for each in folder.upwards if pytest_settings(each) is not None), None)


def _import_path(folder: Folder, home: Folder | None) -> list[str]:
    """Return the paths that make pytest test the tree's code, and no installed copy."""
    # pytest takes them from the folder of the settings that it finds.
    home = home or next((each for each in folder.upwards if each.has(PYPROJECT)), folder)
    folders = [folder]
    if not folder.is_root and python.manager(folder).name == "pip":
        folders = with_dependencies(folder, python.local_dependencies)
    return [home.way_to(_sources(each)) for each in folders]


def _sources(folder: Folder) -> Folder:
    """Return the folder that imports start from. That is not a `src` which is itself imported."""
    src = folder.at("src")
    if src is None or not any(path.endswith(".py") for path in src.files):
        return folder
    imports_src = re.compile(r"(?m)^(?:from|import) src\b")
    if any(imports_src.search(folder.text(test)) for test in test_files(folder)[:20]):
        return folder
    return src


def _has_old_pytest(folder: Folder) -> bool:
    """Return whether pytest is before 8.1, which crashes on `-o pythonpath` with no settings."""
    environment = python.environment_of(folder)
    installed = f"pytest=={environment and installed_version(environment, 'pytest')}"
    files = [PYPROJECT, "uv.lock", "poetry.lock", *python.requirement_files(folder)]
    return any(map(_OLD_PYTEST.search, [installed, *map(folder.text, files)]))


def _projects_below(folder: Folder) -> list[Folder]:
    return [each for each in python.projects(folder.layout) if folder in each.above]


def _tested_apart(folder: Folder) -> list[str]:
    """Return the way to each project below that has tests, and a check of its own for them."""
    below = _projects_below(folder)
    real = [each for each in below if python.is_member(each) or not each.is_unlikely_project]
    return [
        folder.way_to(each) for each in real if test_files(each) and not _collects(folder, each)
    ]


def _collects(parent: Folder, folder: Folder) -> bool:
    """Return whether the parent's `testpaths` say that the folder's tests are run from there."""
    globs = [f"{path}/**" for path in _test_paths(parent) if path != "."]
    if not globs:
        return False
    paths = {posixpath.dirname(folder.file(test)) for test in test_files(folder)}
    homes = list(map(folder.layout.folder, paths))
    return bool(homes) and all(parent.lists_member(globs, home) for home in homes)


def _test_paths(folder: Folder) -> list[str]:
    return (pytest_settings(folder) or {}).get("testpaths", [])


def _tox(folder: Folder) -> Check | None:
    if not folder.has("tox.ini", "tox.toml") and not python.sets(folder, "tox"):
        return None
    if why_unsafe(folder, "tox", folder.text("tox.ini").partition("[testenv:")[0]):
        return None
    return Check(run=f"tox -e {_tox_environment(folder)} --skip-missing-interpreters false")


def _tox_environment(folder: Folder) -> str:
    """Return the first for this Python. A factor such as `dj52` may be what brings a package."""
    lists = re.findall(r"(?m)^env_?list *=(.*(?:\n[ \t]+\S.*)*)", folder.text("tox.ini"))
    patterns = re.findall(r"(?:[\w.-]|\{[^{}]*\})+", re.sub("#.*", "", "\n".join(lists)))
    this_python = re.compile(rf"py3\.?{sys.version_info.minor}-[\w.-]+")
    for pattern in patterns:
        choices = [re.split(r"\s*,\s*", part.strip()) for part in re.split(r"[{}]", pattern)]
        if name := next(filter(this_python.fullmatch, map("".join, product(*choices))), None):
            return name
    return "py"


def _add_ruff(offer: Offer) -> None:
    folder = offer.folder
    if folder.has("ruff.toml", ".ruff.toml") or python.sets(folder, "ruff"):
        words = [command_for(folder, "ruff"), "check", "--no-fix"]
        if ruff_fixes(folder):
            words.append("--no-fix-only")
        _add_optional(offer, "lint", " ".join([*words, "."]))


def _add_type_checker(offer: Offer) -> None:
    folder = offer.folder
    if folder.has("mypy.ini", ".mypy.ini") or python.sets(folder, "mypy"):
        run = command_for(folder, "mypy")
        settings = "\n".join(map(folder.text, (PYPROJECT, "setup.cfg", "mypy.ini", ".mypy.ini")))
        if not re.search(r"mypy\][^\[]*?\n(?:files|packages|modules) *=", settings):
            run += " ."
    elif folder.has("pyrightconfig.json") or python.sets(folder, "pyright"):
        run = command_for(folder, "pyright")
    elif folder.has("ty.toml") or python.sets(folder, "ty"):
        run = f"{command_for(folder, 'ty')} check"
    else:
        return
    _add_optional(offer, "types", run)


def _add_optional(offer: Offer, name: str, run: str) -> None:
    """Add a tool as optional, since settings for it do not show that it passes."""
    environment = python.environment_of(offer.folder)
    if run.startswith("mypy") and environment and not (environment / "bin/mypy").exists():
        # One from elsewhere would not see the project's packages.
        offer.notes.append(f"Left out `{run}`: it is not installed in {environment.name}/.")
    else:
        offer.add(name, Check(run=run, required=False))
