"""The scripts that a check starts, and the set-up files that its runner is told to load."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator

from boulder.checks.runners import config_file_names
from boulder.checks.scripts import make_targets, package_scripts
from boulder.config.project import Check
from boulder.repo.documents import lenient_text
from boulder.scrutiny.change.mixed import manifest_splitter

Reader = Callable[[str], bytes | None]

_PATH = r"""["']?(?:<rootDir>/)?([\w./@-]*\w)"""
_INTERPRETER = r"(?:(?:ba|z|da)?sh|python[\d.]*|node|tsx|ts-node|ruby|perl|source|(?:uv|bun) run)"
_PROGRAMS = (
    re.compile(rf"""(?m)(?:^|[;&|('"])\s*[@-]?(?:\w+=\S* +|exec +)*(?=[\w.-]+/){_PATH}"""),
    re.compile(rf"(?<![\w.-]){_INTERPRETER} +(?:-(?!m )[\w=-]+ +)*(?!-){_PATH}"),
)
_LOADED = (
    re.compile(rf" --(?:require|import|file|config|setupFiles\w*)[= ]{_PATH}"),
    re.compile(rf"\b(?:(?:node|mocha)\b[^&|;\n]* -r|(?:pytest|jest|vitest)\b[^&|;\n]* -c) {_PATH}"),
    re.compile(rf"\b(?:make -f|go test\b[^&|;\n]* -exec)[= ]{_PATH}"),
)
# A test script may well start the product, and that must stay on the code side.
_PRODUCT = re.compile(r"(^|/)(src|lib)/")
_TOOLING = re.compile(r"test|spec|check|verify|smoke|e2e|(^|/)(\.?ci|scripts?|tools|hack)[/.]")
_PYTEST_PLUGIN = re.compile(r"""(?<![\w-])-p["', ]+(?!no:)([\w.]+)""")
_SET_UP_KEY = re.compile(
    r"\b(?:setupFiles\w*|globalSetup|globalTeardown|testEnvironment|testRunner|runner|require"
    r"""|testResultsProcessor|testSequencer|reporters)["']?\s*:\s*(\[[^]]*]|.*)"""
)
_SETTINGS = (*config_file_names(), "noxfile.py")
_MANIFESTS = ("package.json", "pyproject.toml", "setup.cfg", "Makefile")
_TASK_FILES = {
    "just": ("justfile", "Justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "invoke": ("tasks.py",),
    "inv": ("tasks.py",),
    "rake": ("Rakefile",),
}


def find_launchers(checks: Iterable[Check], read: Reader) -> set[str]:
    """Return those scripts and files, by path from the root. Some are guesses, and do not exist."""
    commands: dict[str, str] = {}
    for check in checks:
        commands[check.cwd or ""] = f"{commands.get(check.cwd or '', '')}{check.command}\n"
    return {path for folder, typed in commands.items() for path in _in_folder(folder, typed, read)}


def _in_folder(folder: str, commands: str, read: Reader) -> set[str]:
    def rooted(name: str) -> str:
        return posixpath.normpath(posixpath.join(folder, name))

    files = {name: read(rooted(name)) for name in (*_SETTINGS, *_MANIFESTS)}
    present = {name: data for name, data in files.items() if data is not None}
    names = [name for word in commands.split() for name in _TASK_FILES.get(word, ())]
    names += [n for n in present if n.startswith("vite.") and re.search(rb"\btest\s*:", present[n])]
    names += [name for name in _programs(commands) if not _PRODUCT.search(name)]
    reached = [commands, _scripts_called(commands, present)]
    scripts = [*names, *_tools(reached[1])]
    shells = [path for path in map(rooted, scripts) if path.endswith(".sh") and _is_inside(path)]
    reached += [_text(read(path)) for path in shells]
    reached.append(_scripts_called("\n".join(reached), present))
    names += _tools("\n".join(reached))
    settings = [
        _runner_settings(name, data) for name, data in present.items() if name != "Makefile"
    ]
    return set(map(rooted, [*names, *_loaded("\n".join([*reached, *settings]))]))


def _scripts_called(commands: str, present: dict[str, bytes]) -> str:
    """Return the text of the package's scripts and make's targets that these commands run."""
    declared = {
        r"npm|pnpm|yarn|bun": package_scripts(_text(present.get("package.json"))),
        r"g?make": make_targets(_text(present.get("Makefile"))),
    }
    return "\n".join(
        scripts.get(word, "")
        for program, scripts in declared.items()
        for given in re.findall(rf"\b(?:{program})\b([^&|;\n]*)", commands)
        for word in given.split()
    )


def _runner_settings(name: str, data: bytes) -> str:
    """Return a file's settings for the runner, without a package's scripts."""
    if name not in _MANIFESTS:
        return _text(data)
    try:
        settings = _text(manifest_splitter(name, "").graft(b"", data, "tests"))
        return re.sub(r'(?s)"scripts": \{.*?\n  }', "", settings)
    except (ValueError, RecursionError):
        return ""


def _programs(commands: str) -> list[str]:
    return [name for pattern in _PROGRAMS for name in pattern.findall(commands)]


def _tools(commands: str) -> list[str]:
    return [n for n in _programs(commands) if _TOOLING.search(n) and not _PRODUCT.search(n)]


def _loaded(text: str) -> Iterator[str]:
    for pattern in _LOADED:
        yield from pattern.findall(text)
    for module in _PYTEST_PLUGIN.findall(text):
        yield module.replace(".", "/") + ".py"
    for value in _SET_UP_KEY.findall(text):
        for name in re.findall(_PATH, value):
            yield from (name, f"{name}.js", f"{name}.ts")


def _text(data: bytes | None) -> str:
    return lenient_text(data or b"")


def _is_inside(path: str) -> bool:
    return not path.startswith(("/", "../"))
