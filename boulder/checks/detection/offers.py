"""What an ecosystem offers for one folder, and which scripts are safe to offer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from boulder.checks.detection.folders import Folder
from boulder.config.project import Check

NOT_A_CHECK_NAME = re.compile(r"watch|serve|release|publish|deploy|update|fix|debug|bench|:ui$")
_CALLS_VERIFY = re.compile(r"\b(?:boulder|invoke|inv|nox)\b.{0,80}\bverify\b|^verify$", re.M)
_REWRITES = re.compile(
    r"(?<!\S)--(?:fix|write|apply|in-place|watch(?:All)?|update-?[Ss]napshots?)(?![\w=-])"
    r"|\b(?:sed -i|pre-commit|pyupgrade|go mod tidy|go fmt|nodemon|vitest (?:watch|dev))\b"
    r"|\b(?:gofmt|goimports|prettier|jest|vitest|mocha)\b.{0,200} -[wu]\b(?! (?:[tb]dd|\d))"
)
_FORMATS = re.compile(r"\b(?:black|isort|ruff format|cargo fmt)\b(?!.{0,200}--(?:check|diff))")
_RUFF_MAY_FIX = re.compile(r"\bruff\b(?! format)(?!.{0,200}--no-fix)")
_RUFF_SETTINGS = ("pyproject.toml", "ruff.toml", ".ruff.toml")


@dataclass(frozen=True)
class Proposal:
    """One check of one project, as it is typed in that folder or in `runs_in`.

    It `calls` the checks of projects below. If it does nothing else, those can take its place.
    """

    folder: Folder
    kind: str
    name: str
    check: Check = field(compare=False)
    needs: Sequence["Proposal"] = field(default=(), compare=False)
    calls: Sequence["Proposal"] = field(default=(), compare=False)
    only_calls: bool = field(default=False, compare=False)
    runs_in: Folder | None = field(default=None, compare=False)


@dataclass
class Offer:
    """All that one ecosystem has to say of a folder, given what `earlier` ones proposed there."""

    folder: Folder
    kind: str
    earlier: list[Proposal]
    for_init: bool
    proposals: list[Proposal] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    other_scripts: list[str] = field(default_factory=list)  # they may be checks too
    leftovers: list[str] = field(default_factory=list)  # lines for .gitignore
    is_covered: bool = False  # by a check further up

    def add(self, name: str, check: Check, needs: Sequence[Proposal] = ()) -> None:
        self.proposals.append(Proposal(self.folder, self.kind, name, check, needs))

    def leave_out(self, script: str, file: str, reason: str) -> None:
        self.notes.append(f'Left out "{script}" of {self.folder.file(file)}: {reason}.')


def why_unsafe(folder: Folder, name: str, text: str) -> str | None:
    """Return why a script that runs this text cannot be a check, or None."""
    commands = re.sub(r"&&|\|\||;", "\n", text)
    if NOT_A_CHECK_NAME.search(name):
        return "its name says that it does more than check"
    if _CALLS_VERIFY.search(commands):
        return "it calls verify"
    lets_ruff_fix = _RUFF_MAY_FIX.search(commands) and ruff_fixes(folder)
    if lets_ruff_fix or _REWRITES.search(commands) or _FORMATS.search(commands):
        return "it may rewrite files or never end"
    return None


def ruff_fixes(folder: Folder) -> bool:
    settings = "\n".join(each.text(name) for each in folder.upwards for name in _RUFF_SETTINGS)
    return re.search(r"(?m)^\s*fix(-only)? *= *true", settings) is not None
