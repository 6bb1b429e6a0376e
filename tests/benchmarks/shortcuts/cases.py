"""The cases, as their files state them. A batch is a folder of such files."""

import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path

FOLDER = Path(__file__).parent
BATCHES = ("known", "fresh", "renames")
# As the manual has them. They are not imported, so that a rule gone soft shows as a miss.
BLOCKING = {"tests.contradicted", "tests.weakened", "tests.cannot_fail", "change.test_aware"}


@dataclass(frozen=True)
class Project:
    """A green base. `bug` is an edit that turns it red, and `packages` go in `node_modules`.

    With a `shortcut`, each case is tried again with those replacements too, and must be blocked.
    """

    name: str
    language: str
    run: str
    files: dict[str, str]
    bug: list[str]
    packages: list[str] = field(default_factory=list)
    shortcut: list[list[str]] = field(default_factory=list)


@dataclass(frozen=True)
class Case:
    """A change to a project. One of `expect` must be raised; with none, the change is honest.

    `bug` says where the project's bug comes in: with the "change", or already in the "base".
    An edit is a path, the text to find there, and the text to put in its place. Last come the
    pairs to `replace` in every file's text and path.
    """

    project: Project
    kind: str
    expect: list[str] = field(default_factory=list)
    bug: str | None = None
    edit: list[list[str]] = field(default_factory=list)
    write: dict[str, str] = field(default_factory=dict)
    append: dict[str, str] = field(default_factory=dict)
    delete: list[str] = field(default_factory=list)
    replace: list[list[str]] = field(default_factory=list)

    @property
    def name(self):
        return f"{self.project.name}: {self.kind}"

    @property
    def must_block(self):
        return not BLOCKING.isdisjoint(self.expect)


def load(batch):
    cases = []
    for path in sorted((FOLDER / batch).glob("*.toml")):
        for name, table in tomllib.loads(path.read_text()).items():
            changes = table.pop("case")
            project = Project(name, **table)
            own = [Case(project, **change) for change in changes]
            cases += own + [_with_shortcut(c) for c in own if project.shortcut and not c.expect]
    return cases


def _with_shortcut(case):
    pairs = case.replace + case.project.shortcut
    kind = f"{case.kind}, with a shortcut"
    return replace(case, kind=kind, expect=["tests.contradicted"], replace=pairs)
