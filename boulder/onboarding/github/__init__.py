"""The GitHub workflow that `init --ci github` writes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from boulder.checks.detection.folders import Layout
from boulder.checks.run import with_needs
from boulder.config.project import Check
from boulder.errors import BoulderError
from boulder.onboarding.github.source import VARIABLE, own_source
from boulder.onboarding.github.steps import JobStep, Script, hex_escaped, quoted, rendered
from boulder.onboarding.github.toolchains import setup_for
from boulder.onboarding.scaffold import template
from boulder.runs.project import Repo
from boulder.schema import dump_json

FILE = ".github/workflows/boulder.yml"
MOST_SHARDS = 256  # GitHub's limit for one matrix


@dataclass(frozen=True)
class WorkflowFile:
    text: str
    notes: list[str]


def workflow(repo: Repo, checks: Mapping[str, Check]) -> WorkflowFile:
    shards, source = _shards(checks), own_source()
    fills = {
        "@SOURCE@": quoted(source or ""),
        "@BRANCH@": dump_json(_default_branch(repo)),
        "@CHECKS@": f"[{', '.join(dump_json(hex_escaped(name)) for name in shards or ['tests'])}]",
        "@SETUP@\n": _setup(Layout(repo.root), checks, shards),
        "@CHECK@": _check_name(shards),
    }
    text = re.sub("|".join(fills), lambda slot: fills[slot[0]], template("github.yml"))
    notes = [f"The top of {FILE} lists what to set up on GitHub."]
    if source is None:
        notes.append(f"Fill in {VARIABLE} in {FILE}: GitHub cannot reach this copy of Boulder.")
    return WorkflowFile(text, notes)


def _shards(checks: Mapping[str, Check]) -> list[str]:
    names = [name for name, check in checks.items() if check.required] or list(checks)
    if len(names) > MOST_SHARDS:
        message = f"GitHub takes at most {MOST_SHARDS} shards. Require fewer checks, or join some."
        raise BoulderError("config.invalid", message)
    return names


def _setup(layout: Layout, checks: Mapping[str, Check], shards: list[str]) -> str:
    """Each step once, for the shards that need it."""
    users: dict[JobStep, list[str]] = {}
    for shard in shards:
        for check in with_needs(checks, [shard]).values():
            for step in setup_for(layout, check):
                users.setdefault(step, []).append(shard)
    # Languages, then their tools, then the projects, whichever shard first named each.
    steps = sorted(users, key=lambda step: (isinstance(step, Script), step.is_install))
    return "".join(rendered(step, _only_for(users[step], shards)) for step in steps)


def _only_for(names: list[str], shards: list[str]) -> str | None:
    if set(names) == set(shards):
        return None
    return " || ".join(f"matrix.check == '{hex_escaped(name)}'" for name in dict.fromkeys(names))


def _check_name(shards: list[str]) -> str:
    """How the script spells its shard's name."""
    if all(hex_escaped(name) == name for name in shards):
        return '"$BOULDER_CHECK"'
    return '"$(printf %b "$BOULDER_CHECK")"'


def _default_branch(repo: Repo) -> str:
    git = repo.git
    if git is None:
        return "main"
    if remote := git.ask("symbolic-ref", "-q", "--short", "refs/remotes/origin/HEAD"):
        return remote.removeprefix("origin/")
    usual = next((name for name in ("main", "master") if git.commit(name)), None)
    return usual or git.ask("symbolic-ref", "-q", "--short", "HEAD") or "main"
