"""The GitHub workflow that `init --ci github` writes, with the steps that each check needs.

A user's text stays text in it: in YAML, in GitHub's expressions and in the shell.
"""

import json
import os
import re
import shlex
from collections.abc import Callable, Mapping
from importlib import metadata
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from boulder.checks.detection import cargo, go, jvm, node, python
from boulder.checks.detection.folders import Folder, Layout, table, with_dependencies
from boulder.checks.detection.python import PYPROJECT
from boulder.checks.run import with_needs
from boulder.commands import template
from boulder.config.project import Check
from boulder.errors import BoulderError
from boulder.repo.git import repository
from boulder.runs.repo import Repo
from boulder.schema import dump_json

WORKFLOW_FILE = ".github/workflows/boulder.yml"

_SOURCE_VARIABLE = "BOULDER_SOURCE"
_MOST_SHARDS = 256  # GitHub's limit for one matrix
_MOST_MINUTES = 360  # and for one job
_LANGUAGE, _TOOL, _PROJECT = range(3)  # the order in which a job installs them
_FOR_CHECKS = ("test", "tests", "testing", "dev", "lint", "typing")
_REQUIREMENTS = re.compile(
    r"(?:(?:dev|tests?)[-_])?requirements(?:[-_/](?:base|dev|tests?|testing|lint))?\.txt"
)
_TOOLS = re.compile(r"\b(?:pytest|ruff|mypy|tox|flake8)\b")
_FROM_THE_LOCK = {
    "npm": "npm ci",
    "pnpm": "pnpm install --frozen-lockfile",
    "yarn": "yarn install --frozen-lockfile",
    "bun": "bun install --frozen-lockfile",
}
# A new lock file would make the tree that is tested another than the one that merges.
_WITH_NO_LOCK = {
    "npm": "npm install --no-package-lock",
    "pnpm": "pnpm install --no-lockfile",
    "yarn": "yarn install --no-lockfile",
    "bun": "bun install --no-save",
}
_PNPM_FOR_LOCK_VERSION = {"5": "7", "6": "8", "9": "10"}
_WITH_LFS = """\
          lfs: true
      - name: Fetch the base's files from Git LFS
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          base=$(git rev-parse "$BOULDER_BASE")
          git -c 'credential.helper=!gh auth git-credential' lfs fetch origin "$base"
"""


class _Step(NamedTuple):
    """A step of the job, as lines of YAML."""

    stage: int
    lines: tuple[str, ...]


def github_workflow(repo: Repo, checks: Mapping[str, Check]) -> tuple[str, list[str]]:
    """Return the workflow's text, and notes on what is left for a person to do."""
    shards = [name for name, check in checks.items() if check.required] or list(checks)
    if len(shards) > _MOST_SHARDS:
        message = f"GitHub takes at most {_MOST_SHARDS} shards. Require fewer checks, or join some."
        raise BoulderError("config.invalid", message)
    source, names = _own_source(), [_hex_escaped(name) for name in shards]
    layout = Layout(repo.root)
    fills = {
        "@MINUTES@": str(_minutes(checks)),
        "@LFS@\n": _WITH_LFS if _uses_lfs(layout) else "",
        "@SOURCE@": _quoted(source or ""),
        "@BRANCH@": dump_json(_default_branch(repo)),
        "@CHECKS@": f"[{', '.join(map(dump_json, names or ['tests']))}]",
        "@SETUP@\n": _setup(layout, checks, shards),
        "@CHECK@": '"$BOULDER_CHECK"' if names == shards else '"$(printf %b "$BOULDER_CHECK")"',
    }
    text = re.sub("|".join(fills), lambda slot: fills[slot[0]], template("github.yml"))
    notes = [f"The top of {WORKFLOW_FILE} lists what to set up on GitHub."]
    if source is None:
        why = "GitHub cannot reach this copy of Boulder."
        notes.append(f"Fill in {_SOURCE_VARIABLE} in {WORKFLOW_FILE}: {why}")
    return text, notes


def _minutes(checks: Mapping[str, Check]) -> int:
    """Return a shard's limit: an hour, or the time for the slowest check and its trials."""
    longest = max((check.timeout or 0 for check in checks.values()), default=0)
    return min(max(60, round(5 * longest / 60)), _MOST_MINUTES)


def _uses_lfs(layout: Layout) -> bool:
    attributes = [each.text(".gitattributes") for each in layout.folders_with(".gitattributes")]
    return any(re.search(r"(?m)^[^#\n]*\sfilter=lfs\b", text) for text in attributes)


def _default_branch(repo: Repo) -> str:
    git = repo.git
    if git is None:
        return "main"
    if remote := git.ask("symbolic-ref", "-q", "--short", "refs/remotes/origin/HEAD"):
        return remote.removeprefix("origin/")
    usual = next((name for name in ("main", "master") if git.commit(name)), None)
    return usual or git.ask("symbolic-ref", "-q", "--short", "HEAD") or "main"


def _own_source() -> str | None:
    """Return where CI can get this very Boulder: never a bare name, which anyone could publish."""
    if given := os.environ.get(_SOURCE_VARIABLE, "").strip():
        return _without_login(given)
    try:
        origin = metadata.distribution("boulder-kit").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        return None
    return source_of(origin or "{}")


def source_of(direct_url_json: str) -> str | None:
    """Return the source in the installer's own record, or None if only this machine has it."""
    origin = json.loads(direct_url_json)
    url = origin.get("url", "")
    if "vcs_info" in origin:
        return _at_commit(url, origin["vcs_info"]["commit_id"])
    if "dir_info" in origin:
        return _of_clone(Path(unquote(urlsplit(url).path)))
    return _as_https(url)


def _of_clone(folder: Path) -> str | None:
    git = repository(folder)
    head = git and git.commit("HEAD")
    if not git or not head:
        return None
    if not git.ask("for-each-ref", "--contains", head, "refs/remotes/origin/"):
        return None
    return _at_commit(git.ask("config", "remote.origin.url") or "", head)


def _at_commit(url: str, commit: str) -> str | None:
    if public := _as_https(url):
        return f"git+{public}@{commit}"
    return None


def _as_https(url: str) -> str | None:
    # A job has no ssh key.
    url = re.sub(r"^\w+@([\w.-]+):", r"ssh://\1/", url)
    url = _without_login(url.replace("ssh://", "https://"))
    if not re.fullmatch(r"https://[\w./:+~-]+", url):
        return None
    return url


def _without_login(url: str) -> str:
    # The file is committed, and a login may hold a token.
    return re.sub(r"//[^/]*@", "//", url)


def _setup(layout: Layout, checks: Mapping[str, Check], shards: list[str]) -> str:
    """Return the YAML of each step once, for the shards that need it."""
    users: dict[_Step, list[str]] = {}
    for shard in shards:
        for check in with_needs(checks, [shard]).values():
            for step in _steps_for(layout, check):
                users.setdefault(step, []).append(shard)
    lines = []
    for step in sorted(users, key=lambda step: step.stage):
        first, *rest = step.lines
        if (names := list(dict.fromkeys(users[step]))) != shards:
            condition = " || ".join(f"matrix.check == '{_hex_escaped(name)}'" for name in names)
            rest.insert(0, f"if: {dump_json(condition)}")
        lines += [f"      - {first}\n", *(f"        {line}\n" for line in rest)]
    return "".join(lines)


def _steps_for(layout: Layout, check: Check) -> list[_Step]:
    folder = layout.folder(check.cwd or "")
    if entered := re.match(r"\(?cd +([\w./-]+)", check.command):
        folder = folder.at(entered[1]) or folder
    named = [each for each in _TOOLCHAINS if each.is_called_by(check.command)]
    steps = []
    for toolchain in named:
        nearest = next((f for f in folder.upwards if f.has(*toolchain.manifests)), folder)
        steps += toolchain.steps(nearest, check.command)
    if not named:
        # `make test`, or a script: it may call any tool of the projects here and below.
        for toolchain in _TOOLCHAINS:
            for project in toolchain.projects_within(folder):
                steps += toolchain.steps(project, "pytest")
    return steps


def _python(folder: Folder, command: str) -> list[_Step]:
    used = python.manager(folder)
    if used.name == "uv" or re.search(r"\buv run\b", command):
        return _uv(used.home, folder, command)
    if used.name == "poetry" or re.search(r"\bpoetry run\b", command):
        return _poetry(folder)
    if used.name == "pipenv":
        install = _install_in(
            used.home,
            "Pipenv",
            "PIPENV_VENV_IN_PROJECT=1 pipenv install --dev",
            *_keep_out_of_tree(used.home, "Pipfile.lock"),
        )
        return [_python_tool("pipenv"), *_interpreter(folder), install]
    return _pip(folder, command)


def _uv(home: Folder, folder: Folder, command: str) -> list[_Step]:
    # uv gets the project's Python by itself.
    words = ["uv", "sync"]
    if home.commits("uv.lock"):
        words.append("--frozen")
    if table(home.toml(PYPROJECT), "tool", "uv", "workspace"):
        words.append("--all-packages")
    words += re.findall(r"--(?:group|extra)[ =][\w.-]+|--all-(?:extras|groups)", command)
    commands = [" ".join(words), *_keep_out_of_tree(home, "uv.lock")]
    return [_python_tool("uv"), _install_in(folder, "uv", *commands)]


def _poetry(folder: Folder) -> list[_Step]:
    install = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --all-extras --all-groups"
    commands = [install, *_keep_out_of_tree(folder, "poetry.lock")]
    return [_python_tool("poetry"), *_interpreter(folder), _install_in(folder, "Poetry", *commands)]


def _pip(folder: Folder, command: str) -> list[_Step]:
    document = folder.toml(PYPROJECT)
    extras = [e for e in _FOR_CHECKS if e in table(document, "project", "optional-dependencies")]
    groups = [group for group in _FOR_CHECKS if group in table(document, "dependency-groups")]
    wanted = [f"-r {_word(name)}" for name in filter(_REQUIREMENTS.fullmatch, folder.files)]
    wanted += [f"-e {_word(f'./{folder.way_to(each)}')}" for each in _sibling_packages(folder)]
    wanted += [f"--group {group}" for group in groups]
    wanted += dict.fromkeys(_TOOLS.findall(command))
    tools, commands = [], ["python -I -m venv .venv"]
    installer = ".venv/bin/pip install"
    if "build-system" in document or folder.has("setup.py"):
        package = f".[{','.join(extras)}]" if extras else "."
        wanted.append(f"-e {_word(package)}")
    elif table(document, "project").get("dependencies") or extras:
        # pip cannot install the dependencies of a project that is no package.
        tools, installer = [_python_tool("uv")], "uv pip install"
        wanted += [f"-r {PYPROJECT}", *(f"--extra {extra}" for extra in extras)]
    if groups and not tools:
        commands.append(f"{installer} 'pip>=25.1'")
    if wanted:
        commands.append(" ".join([installer, *wanted]))
    return [*tools, *_interpreter(folder), _install_in(folder, "pip", *commands)]


def _sibling_packages(folder: Folder) -> list[Folder]:
    others = with_dependencies(folder, python.local_dependencies)[1:]
    return [each for each in others if each.has(PYPROJECT, "setup.py")]


def _python_tool(name: str) -> _Step:
    home = f"$RUNNER_TEMP/{name}"
    commands = (
        f'"$RUNNER_TEMP/boulder/bin/python" -P -m venv "{home}"',
        f'"{home}/bin/pip" install {name}',
        f'ln -sf "{home}/bin/{name}" "$RUNNER_TEMP/bin"',
    )
    return _script(_TOOL, f"Install {name}", *commands)


def _interpreter(folder: Folder) -> list[_Step]:
    """Return the step that gets the project's Python, unless Boulder's own will do."""
    pins = [each.file(".python-version") for each in folder.upwards]
    files = list(filter(folder.layout.lists, pins))
    document = folder.toml(PYPROJECT)
    allowed = table(document, "project").get("requires-python")
    allowed = allowed or table(document, "tool", "poetry", "dependencies").get("python")
    if re.search(r"<=? *3|~= *3\.\d+\.|~3|==|^3|3\.1[4-9]", str(allowed)):
        files.append(folder.file(PYPROJECT))
    return [_action("actions/setup-python@v7", {"python-version-file": file}) for file in files[:1]]


def _node(folder: Folder, command: str) -> list[_Step]:
    pins = [each.file(name) for each in folder.upwards for name in (".nvmrc", ".node-version")]
    version = {"node-version": "lts/*"}
    if pin := next(filter(folder.layout.lists, pins), None):
        version = {"node-version-file": pin}
    # Its cache fails in a project with no lock file at the root.
    steps = [_action("actions/setup-node@v7", version | {"package-manager-cache": "false"})]
    if not folder.has(node.MANIFEST):
        return steps
    used = node.manager(folder)
    if used.name != "npm":
        install = f"npm install --global --force {_node_manager_package(used)}"
        steps.append(_script(_TOOL, f"Install {used.name}", install))
    install = _WITH_NO_LOCK[used.name]
    if any(used.home.commits(lock) for lock, name in node.LOCK_FILES.items() if name == used.name):
        install = _FROM_THE_LOCK[used.name]
    return [*steps, _install_in(used.home, used.name, install)]


def _node_manager_package(used: node.NodeManager) -> str:
    declared = str(used.home.json(node.MANIFEST).get("packageManager"))
    lock = re.match(r"lockfileVersion: ['\"]?(\d+)", used.home.text("pnpm-lock.yaml", 100))
    version = "latest"
    if exact := re.match(rf"{used.name}@(\d[\w.-]*)", declared):
        version = exact[1]
    elif used.name == "pnpm" and lock:
        version = _PNPM_FOR_LOCK_VERSION.get(lock[1], "latest")
    if used.name == "yarn" and version[0] in "23456789":
        return "corepack"  # it brings a `yarn` that fetches the declared version
    return f"{used.name}@{version}"


def _go(folder: Folder, command: str) -> list[_Step]:
    inputs = {"go-version": "stable"}
    if re.search(r"(?m)^go \d", folder.text(go.MANIFEST)):
        inputs = {"go-version-file": folder.file(go.MANIFEST)}
    if (workspace := go.workspace_above(folder)) and go.is_member(folder):
        inputs = {"go-version-file": workspace.file(go.WORKSPACE)}
    cache = {"cache": "false"}
    if folder.commits("go.sum"):
        cache = {"cache-dependency-path": folder.file("go.sum")}
    return [_action("actions/setup-go@v7", inputs | cache)]


def _cargo(folder: Folder, command: str) -> list[_Step]:
    # GitHub's runners have rustup and the stable Rust.
    commands = []
    if any(each.has("rust-toolchain", "rust-toolchain.toml") for each in folder.upwards):
        commands.append("rustup toolchain install")
    commands += _keep_out_of_tree(folder, "Cargo.lock")
    return [_install_in(folder, "cargo", *commands, "cargo fetch")]


def _jvm(folder: Folder, command: str) -> list[_Step]:
    build = "\n".join(map(folder.text, (jvm.POM, *jvm.GRADLE_FILES)))
    asked = re.findall(
        r"(?:release>|java\.version>|Toolchain\(|Version\.of\(|VERSION_)(\d\d)", build
    )
    version = {"java-version": max(asked, default="21")}
    return [_action("actions/setup-java@v5", {"distribution": "temurin"} | version)]


class _Toolchain(NamedTuple):
    programs: str  # a regular expression for the words in a command that call for it
    manifests: tuple[str, ...]
    steps: Callable[[Folder, str], list[_Step]]

    def is_called_by(self, command: str) -> bool:
        return bool(re.search(rf"(?:^|[\s/(;&|])(?:{self.programs})(?:$|[\s);&|])", command))

    def projects_within(self, folder: Folder) -> list[Folder]:
        """Return the outermost projects in and below a folder: a workspace installs its members."""
        within = [
            each
            for each in folder.layout.folders_with(*self.manifests)
            if folder in each.upwards and (each == folder or not each.is_unlikely_project)
        ]
        return [each for each in within if not any(other in each.above for other in within)]


_TOOLCHAINS = (
    _Toolchain(
        r"python[\d.]*|pytest|uv|poetry|pipenv|nox|tox|ruff|mypy|flake8|pyright|coverage",
        ("pyproject.toml", "setup.py", "requirements.txt", "requirements-dev.txt", "Pipfile"),
        _python,
    ),
    _Toolchain(
        "node|npm|npx|pnpm|yarn|bunx?|jest|vitest|mocha|tsc|eslint", ("package.json",), _node
    ),
    _Toolchain("go|gofmt", (go.MANIFEST,), _go),
    _Toolchain("cargo", (cargo.MANIFEST,), _cargo),
    _Toolchain("mvnw?|gradlew?", (jvm.POM, *jvm.GRADLE_FILES), _jvm),
)


def _action(uses: str, inputs: dict[str, str]) -> _Step:
    given = [f"  {key}: {_quoted(value)}" for key, value in inputs.items()]
    return _Step(_LANGUAGE, (f"uses: {uses}", "with:", *given))


def _script(stage: int, name: str, *commands: str) -> _Step:
    return _Step(stage, (f"name: {_quoted(name)}", "run: |", *(f"  {line}" for line in commands)))


def _install_in(folder: Folder, tool: str, *commands: str) -> _Step:
    if folder.is_root:
        return _script(_PROJECT, f"Install the project with {tool}", *commands)
    name = re.sub(r"[^\w ./-]", "_", folder.path)
    enter = f"cd {_word(f'./{folder.path}')}"
    return _script(_PROJECT, f"Install {name} with {tool}", enter, *commands)


def _keep_out_of_tree(home: Folder, lock_file: str) -> list[str]:
    """Return the command that hides a new lock file, so that the tested tree is what merges."""
    if home.commits(lock_file):
        return []
    return [f'echo {lock_file} >> "$(git rev-parse --git-path info/exclude)"']


def _word(text: str) -> str:
    """Quote one word of bash, so that GitHub sees no expression and YAML no line break."""
    if "${{" in text or not text.isprintable():
        return f"$'{_hex_escaped(text)}'"
    return shlex.quote(text)


def _hex_escaped(text: str) -> str:
    """Write all that GitHub, YAML or quoting would act on as hex escapes, which bash reads."""

    def as_bytes(char: str) -> str:
        if char.isprintable() and char not in "${}\\'":
            return char
        return "".join(f"\\x{byte:02x}" for byte in char.encode(errors="surrogateescape"))

    return "".join(map(as_bytes, text))


def _quoted(text: str) -> str:
    """Return a YAML value that GitHub passes on as it is."""
    return dump_json(text.replace("${{", "${{ '$' }}{{"))
