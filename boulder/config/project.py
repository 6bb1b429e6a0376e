"""The project's configuration, from the work tree or from any commit."""

import hashlib
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from boulder.config import LEGACY_FILE, HandoffPolicy, Pattern, Seconds, Variable, Word
from boulder.errors import BoulderError, did_you_mean, named
from boulder.repo import limits
from boulder.repo.documents import lenient_text, load_toml
from boulder.repo.files import read_file
from boulder.repo.git import Git
from boulder.repo.workspace import has_own_table
from boulder.schema import TypedModel, dump_json, fold

CONFIG_FILE = "boulder.toml"
PYPROJECT = "pyproject.toml"
CONFIG_FILES = (CONFIG_FILE, PYPROJECT, LEGACY_FILE)
HOW_TO_ADD_A_CHECK = f'In {CONFIG_FILE}, write `[checks.tests]`, and under it `run = "COMMAND"`.'

MOST_JOBS = 256
_HOST = re.compile(r"[\w.-]+|\[[0-9A-Fa-f:.]+]")
# Quoted text or plain words, with nothing that would run another command or write a file.
_ARGUMENTS = r"""(?:[ \t](?:[^"'`$<>|&;\n]|\$(?!\()|"(?:[^"`$]|\$(?!\())*+"|'[^']*+')*+)?"""
_PRINT = rf"(?:echo|printf){_ARGUMENTS}"
_ONLY_PRINTS = re.compile(rf"{_PRINT}(?:(?:&&|[;\n])\s*+(?:{_PRINT}|exit 0 *|true *))*+;?")
_ENDINGS = tuple(f"/{name}" for name in CONFIG_FILES)
_TEST_DATA = re.compile(r"(?:^|/)(?:fixtures|__fixtures__|testdata|node_modules)/")

Reader = Callable[[str], bytes | None]


def _command(value: object) -> object:
    words: list[Any] = [value]
    if isinstance(value, list):
        words = value
    is_command = words and all(isinstance(word, str) for word in words) and words[0].strip()
    if value is not None and not is_command:
        raise ValueError("should be a command, as one string or as a list of strings")
    return value


def _report_path(path: str) -> str:
    path = posixpath.normpath(path.replace("\\", "/"))
    if path.startswith(("/", "../")) or not path.lower().endswith(".xml"):
        raise ValueError("should be the path of an .xml file, from the root")
    return path


def _folder(path: str) -> str | None:
    path = posixpath.normpath(path.strip().replace("\\", "/"))
    if path.startswith("/") or path.split("/")[0] == "..":
        raise ValueError("should be a folder, from the root")
    if path == ".":
        return None
    return path


def _server(typed: str) -> str:
    """Return a socket's path, or HOST:PORT with the host in lower case."""
    server = typed.strip()
    if "/" in server and "://" not in server:
        return server
    host, _, port = server.rpartition(":")
    if not _HOST.fullmatch(host) or not port.isdecimal() or not 0 < int(port) < 2**16:
        raise ValueError('should be HOST:PORT, such as "localhost:5432", or the path of a socket')
    return f"{host.lower()}:{int(port)}"


def concern_defaults() -> dict[str, bool]:
    """Return whether each kind of concern usually blocks. This loads the rules, which is slow."""
    from boulder.scrutiny.rules import kinds

    return {kind.id: kind.blocks for kind in kinds().values()}


def _concern(typed: str) -> str:
    known = {fold(concern): concern for concern in concern_defaults()}
    if fold(typed) not in known:
        hint = did_you_mean(typed, list(concern_defaults())).rstrip("?")
        raise ValueError(f"should be the id of a concern{hint and '.' + hint}")
    return known[fold(typed)]


ConcernId = Annotated[str, AfterValidator(_concern)]
WaivedBy = Literal["maintainer", "author"]


class Check(TypedModel):
    """One command whose success `verify` demands."""

    run: Annotated[Word | list[Word] | None, BeforeValidator(_command)] = None
    nox: Annotated[str, StringConstraints(pattern=r"^\w[^\x00]*$")] | None = None
    required: bool = True
    timeout: Seconds | None = None
    junit: Annotated[Word, AfterValidator(_report_path)] | None = None
    needs: list[str] = []
    cwd: Annotated[Word, AfterValidator(_folder)] | None = None
    env: dict[Variable, Word] = {}
    inputs: list[Pattern] | None = None
    trust_inputs: bool = Field(default=False, alias="trust-inputs")
    network: list[Annotated[Word, AfterValidator(_server)]] | bool = False

    @model_validator(mode="after")
    def _one_command(self) -> Self:
        if (self.run is None) == (self.nox is None):
            raise ValueError('give either "run" or "nox"')
        return self

    @property
    def command(self) -> str:
        """The command as a person would type it."""
        if isinstance(self.run, str):
            return self.run
        return shlex.join(self.run or ["nox", "-s", self.nox or ""])

    @property
    def digest(self) -> str:
        """The digest of what runs and is read back. Records hold it, so it can never change."""
        definition: dict[str, object] = {"run": self.run, "nox": self.nox, "junit": self.junit}
        # Only when set, so that a check without them keeps the digest it always had.
        if self.cwd:
            definition["cwd"] = self.cwd
        if self.env:
            definition["env"] = dict(sorted(self.env.items()))
        return hashlib.sha256(dump_json(definition, compact=True).encode()).hexdigest()


class ScrutinySettings(TypedModel):
    """More test-side paths, the most mutants to try, and concerns that block or only advise."""

    tests: list[Pattern] = []
    mutants: int = Field(default=40, ge=0, le=1000)
    block: list[ConcernId] = []
    advise: list[ConcernId] = []

    @model_validator(mode="after")
    def _one_fate_each(self) -> Self:
        if both := sorted(set(self.block) & set(self.advise)):
            raise ValueError(f'"{both[0]}" is in both "block" and "advise"')
        return self


class ProjectFile(TypedModel):
    """boulder.toml, or [tool.boulder] in pyproject.toml."""

    version: Literal[1] = 1
    protected: list[Pattern] = []
    waivers: WaivedBy = "maintainer"
    require_run: list[Pattern] = Field(default=[], alias="require-run")
    scrutiny: ScrutinySettings = ScrutinySettings.model_construct()
    jobs: int = Field(default=1, ge=1, le=MOST_JOBS)
    checks: dict[str, Check] = {}
    handoff: HandoffPolicy = HandoffPolicy.model_construct()

    @model_validator(mode="wrap")
    @classmethod
    def _migrate_strict(cls, data: object, validate: Callable[[object], Self]) -> Self:
        """Drop an earlier release's `strict`. Where it was false, only lost tests still block."""
        if not isinstance(data, dict):
            return validate(data)
        strict = {k: v for k, v in data.items() if fold(k) == "strict" and isinstance(v, bool)}
        config = validate({key: value for key, value in data.items() if key not in strict})
        if all(strict.values()):
            return config
        own = config.scrutiny
        blocking = {"tests.weakened", *own.block}.difference(own.advise)
        advise = [concern for concern in concern_defaults() if concern not in blocking]
        return config.replace(scrutiny=own.replace(advise=advise))

    @model_validator(mode="after")
    def _checks_fit_together(self) -> Self:
        for name, check in self.checks.items():
            if not (name.strip() and name.isprintable() and len(name) <= 100):
                raise ValueError("a check's name should be one line of up to 100 characters")
            for needed in check.needs:
                if needed not in self.checks:
                    hint = did_you_mean(needed, list(self.checks)) or " Remove it"
                    raise ValueError(f'"checks.{name}.needs": no check is "{needed}".{hint}')
        try:
            TopologicalSorter({name: c.needs for name, c in self.checks.items()}).prepare()
        except CycleError as error:
            raise ValueError(f"checks need each other: {' -> '.join(error.args[1])}") from None
        return self


@dataclass(frozen=True)
class Config:
    """The settings in force, from the TOML and from boulder.yaml together."""

    file: str | None = None  # where the TOML is
    checks_from: str | None = None  # None when no file gives checks
    checks: dict[str, Check] = field(default_factory=dict)
    protected: list[str] = field(default_factory=list)
    jobs: int = 1
    allowed_adapters: list[str] | None = None
    name: str | None = None
    waivers: WaivedBy = "maintainer"
    require_run: list[str] = field(default_factory=list)
    scrutiny: ScrutinySettings = field(default_factory=ScrutinySettings.model_construct)
    # The part of `protected` that only boulder.yaml has.
    legacy_protected: list[str] = field(default_factory=list)
    # boulder.yaml forbids outside providers, and no `[handoff] allow` has taken that over.
    external_allowed_ignored: bool = False

    @property
    def reports(self) -> list[str]:
        """The JUnit files that checks write, which are never part of the tree."""
        return [check.junit for check in self.checks.values() if check.junit]


def work_tree_reader(root: Path) -> Reader:
    return lambda path: read_file(root / path, limits.CONFIG, path)


def config_at(git: Git, commit: str, shown: str) -> Config:
    """Return the config that a commit has. An error calls the commit `shown`."""
    try:
        found = git.objects([f"{commit}:{path}" for path in CONFIG_FILES], limits.CONFIG)
        return load_config(dict(zip(CONFIG_FILES, found, strict=True)).get)
    except BoulderError as error:
        raise BoulderError(error.id, f"In {shown}: {error.message}") from None


def load_config(read: Reader) -> Config:
    file, toml = _project_file(read(CONFIG_FILE), read(PYPROJECT))
    checks = _without_placeholder(toml.checks)
    config = Config(
        file=file,
        checks_from=file if checks else None,
        checks=checks,
        protected=toml.protected,
        jobs=toml.jobs,
        allowed_adapters=toml.handoff.allow,
        waivers=toml.waivers,
        require_run=toml.require_run,
        scrutiny=toml.scrutiny,
    )
    legacy = read(LEGACY_FILE)
    return config if legacy is None else _with_legacy(config, legacy)


def _with_legacy(config: Config, data: bytes) -> Config:
    """Add what boulder.yaml says. Its checks count only if the TOML has none."""
    from boulder.config.legacy import parse_manifest  # most repos never pay for its models

    manifest = parse_manifest(data)
    # Where the earlier tool found no check, it wrote an `echo`, which verifies nothing.
    real = [
        each for each in manifest.verification if each.command and not only_prints(each.command)
    ]
    if real and not config.checks:
        tables = {each.name: {"run": each.command, "required": each.required} for each in real}
        if len(tables) < len(real):
            what = 'two items of "verification" have the same name. Rename one.'
            raise BoulderError("config.invalid", f"{LEGACY_FILE}: {what}")
        checks = ProjectFile.parse({"checks": tables}, "config.invalid", LEGACY_FILE).checks
        config = replace(config, checks=checks, checks_from=LEGACY_FILE)
    return replace(
        config,
        name=manifest.name,
        protected=[*config.protected, *manifest.protected_paths],
        legacy_protected=[p for p in manifest.protected_paths if p not in config.protected],
        external_allowed_ignored=manifest.forbids_providers and config.allowed_adapters is None,
    )


@lru_cache(maxsize=4)  # the base's config is mostly the work tree's
def _project_file(own: bytes | None, pyproject: bytes | None) -> tuple[str | None, ProjectFile]:
    embedded = embedded_table(pyproject)
    if own is not None and embedded is not None:
        message = f"Both {CONFIG_FILE} and [tool.boulder] in {PYPROJECT} exist. Keep one."
        raise BoulderError("config.invalid", message)
    if own is not None:
        table = load_toml(own, "config.invalid", CONFIG_FILE)
        return CONFIG_FILE, ProjectFile.parse(table, "config.invalid", CONFIG_FILE)
    if embedded is not None:
        return PYPROJECT, ProjectFile.parse(embedded, "config.invalid", PYPROJECT)
    return None, ProjectFile()


def embedded_table(pyproject: bytes | None) -> object:
    """Return [tool.boulder]. A pyproject.toml that never names Boulder is not ours to judge."""
    if not pyproject or "boulder" not in lenient_text(pyproject).lower():
        return None
    table: object = load_toml(pyproject, "config.invalid", PYPROJECT)
    for key in ("tool", "boulder"):
        if not isinstance(table, dict):
            return None
        found = [value for name, value in table.items() if fold(name) == key]
        if len(found) > 1:
            raise BoulderError("config.invalid", f'{PYPROJECT}: "{key}" is given twice. Keep one.')
        table = next(iter(found), None)
    return table


def _without_placeholder(checks: dict[str, Check]) -> dict[str, Check]:
    """Drop the placeholder that an earlier `init` copied from boulder.yaml."""
    if list(checks) == ["manual-smoke"] and only_prints(checks["manual-smoke"].command):
        return {}
    return checks


def only_prints(command: str | Sequence[str]) -> bool:
    """Whether it is a placeholder such as `echo "add a check"`, which can prove nothing."""
    if not isinstance(command, str):
        return command[0] in ("echo", "printf")
    return _ONLY_PRINTS.fullmatch(command.strip()) is not None


def configs_below(root: Path, paths: Iterable[str]) -> list[str]:
    """Return the Boulder configs among the paths that lie below the root, and so are not read."""
    candidates = [p for p in paths if p.endswith(_ENDINGS) and not _TEST_DATA.search(p)]
    return [path for path in candidates if _is_config(root, path)]


def unread_configs_note(configs: list[str]) -> str:
    fix = "Move its checks to the root's config, each with `cwd`."
    return f"Only the root's config counts, so Boulder does not read {named(configs, 5)}. {fix}"


def _is_config(root: Path, path: str) -> bool:
    if path.endswith(PYPROJECT):
        return has_own_table(root / path)
    return (root / path).is_file()
