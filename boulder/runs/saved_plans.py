"""Plans that a team keeps in .boulder/workflows/ to use again. Users know them as workflows."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from boulder.errors import BoulderError, did_you_mean
from boulder.redaction.redactor import Cleaner
from boulder.redaction.spans import marker, marker_in
from boulder.repo import limits
from boulder.runs.plan import INVALID, Plan, parse_plan, to_toml, written_plan
from boulder.runs.project import Repo
from boulder.schema import NAME_RULE, is_name

_FOLDER = ".boulder/workflows"
_LEAVES_THE_ROOT = re.compile(
    r"(?<![\w./-])(?:cd|pushd|ssh|docker|podman|kubectl|ln|psql|mysql|-C|--chdir|--directory)\b"
)


class Saved(NamedTuple):
    """A saved plan's path, and a note for each command that redaction changed."""

    path: str
    notes: list[str]


def saved_plan_names(repo: Repo) -> list[str]:
    files = repo.state.names(_FOLDER)
    return [file[:-5] for file in files if file.endswith(".toml") and is_name(file[:-5])]


def saved_plan_path(name: str) -> str:
    if not is_name(name):
        raise BoulderError("workflow.invalid_name", f"That is no workflow name: {NAME_RULE}.")
    return f"{_FOLDER}/{name}.toml"


def load_saved_plan(repo: Repo, name: str) -> Plan:
    data = repo.state.read(saved_plan_path(name), limits.CONFIG)
    if data is None:
        hint = did_you_mean(name, saved_plan_names(repo)) or " See `boulder workflow list`."
        raise BoulderError("workflow.not_found", f'Workflow "{name}" was not found.{hint}')
    return parse_plan(data, saved_plan_path(name))


def save_plan(repo: Repo, name: str, *, force: bool) -> Saved:
    """Keep the last run's plan. It is committed, so its secrets are redacted first."""
    path = saved_plan_path(name)
    run = repo.runs.latest()
    plan = run and written_plan(repo, run)
    if not plan:
        raise BoulderError("plan.missing", "The last run has no plan. Run `boulder plan` first.")
    if repo.state.path(path).exists() and not force:
        raise BoulderError(
            "workflow.exists", f"{path} exists. Choose another name, or pass --force."
        )
    root = re.compile(rf"(?<![\w./-]){re.escape(str(repo.root))}(?![\w.-])")
    kept = _with_commands(plan, lambda command: _without_root(command, root))
    redacted = Cleaner(repo.root, scan=True, keep_paths=True).clean(kept.to_json())
    saved = Plan.parse(redacted, INVALID, "The redacted plan")
    repo.state.write(path, to_toml(saved))
    return Saved(path, list(_changes(plan, saved)))


def _without_root(command: str, root: re.Pattern[str]) -> str:
    """Redaction makes the root's paths relative, which is wrong for a command that leaves it."""
    if _LEAVES_THE_ROOT.search(command):
        return root.sub(marker("local-path"), command)
    return command


def _with_commands(plan: Plan, change: Callable[[str], str]) -> Plan:
    steps = [
        step.replace(
            run=step.run and change(step.run), rollback=step.rollback and change(step.rollback)
        )
        for step in plan.steps
    ]
    return plan.replace(steps=steps, proofs=list(map(change, plan.proofs)))


def _changes(plan: Plan, saved: Plan) -> Iterator[str]:
    before = _commands(plan)
    for name, command in _commands(saved).items():
        if found := marker_in(command):
            yield f"{name} holds {found}, and will not run until you put in a value or a variable."
        elif command != before[name]:
            yield f"{name} now has paths from the root: {command}"


def _commands(plan: Plan) -> dict[str, str]:
    commands = {f"Proof {number}": proof for number, proof in enumerate(plan.proofs, 1)}
    for number, step in enumerate(plan.runbook, 1):
        commands[f"Step {number}"] = step.run or ""
        commands[f"The rollback of step {number}"] = step.rollback or ""
    return commands
