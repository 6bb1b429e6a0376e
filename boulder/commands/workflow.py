"""The `workflow` commands. A workflow is a plan that a team keeps in the repo, to use again."""

import re
from collections.abc import Iterator
from typing import Annotated

from boulder.commands.command import Call, command
from boulder.commands.report import Report
from boulder.errors import BoulderError, did_you_mean
from boulder.redaction.spans import marker, marker_in
from boulder.repo import limits
from boulder.runs.plan import INVALID, Plan, parse_plan, to_toml, written_plan
from boulder.runs.repo import Repo
from boulder.runs.run import Run
from boulder.runs.runbook import command_name
from boulder.schema import NAME_RULE, is_name

_FOLDER = ".boulder/workflows"
_LEAVES_THE_ROOT = re.compile(
    r"(?<![\w./-])(?:cd|pushd|ssh|docker|podman|kubectl|ln|psql|mysql|-C|--chdir|--directory)\b"
)


@command("workflow save")
def save(
    call: Call,
    name: Annotated[str, "NAME", "The workflow's name."],
    *,
    force: Annotated[bool, "Replace the workflow of that name."] = False,
) -> Report:
    """Keep the last run's plan, to use again."""
    repo, path = call.repo, _path_of(name)
    run = repo.runs.latest()
    plan = run and written_plan(repo, run)
    if not run or not plan:
        raise BoulderError("plan.missing", "The last run has no plan. Run `boulder plan` first.")
    if repo.state.path(path).exists() and not force:
        message = f"{path} exists. Choose another name, or pass --force."
        raise BoulderError("workflow.exists", message)
    profile = run.profile.id if plan.purpose == run.profile.purpose else None
    saved = _redacted(plan.replace(answers=[]), repo, run).replace(profile=profile)
    repo.state.write(path, to_toml(saved))
    notes = list(_changed_commands(plan, saved))
    report = Report({"name": name, "path": path, "notes": notes}).field("saved", path).notes(notes)
    if run.stage == "recorded":
        report.line("It changes the tree. To commit it with this work: boulder verify --record")
    return report.next(f'boulder plan --workflow {name} --task "what to do"')


@command("workflow list", safe=True)
def list_(call: Call) -> Report:
    """List the saved workflows."""
    rows = [[name, _path_of(name)] for name in _names(call.repo)]
    report = Report([{"name": name, "path": path} for name, path in rows])
    return report.table(rows) if rows else report.line("None yet. See `boulder workflow save`.")


def load_workflow(repo: Repo, name: str) -> Plan:
    data = repo.state.read(_path_of(name), limits.CONFIG)
    if data is None:
        hint = did_you_mean(name, _names(repo)) or " See `boulder workflow list`."
        raise BoulderError("workflow.not_found", f'Workflow "{name}" was not found.{hint}')
    return parse_plan(data, _path_of(name))


def _names(repo: Repo) -> list[str]:
    files = [file for file in repo.state.names(_FOLDER) if file.endswith(".toml")]
    return list(filter(is_name, (file.removesuffix(".toml") for file in files)))


def _path_of(name: str) -> str:
    if not is_name(name):
        raise BoulderError("workflow.invalid_name", f"That is no workflow name: {NAME_RULE}.")
    return f"{_FOLDER}/{name}.toml"


def _redacted(plan: Plan, repo: Repo, run: Run) -> Plan:
    """Return the plan without secrets, values or this machine's paths, as it is committed."""
    root_path = re.compile(rf"(?<![\w./-]){re.escape(str(repo.root))}(?![\w.-])")

    def marked(line: str) -> str:
        # Redaction makes the root's paths relative, which is wrong for a command that leaves it.
        if _LEAVES_THE_ROOT.search(line):
            return root_path.sub(marker("local-path"), line)
        return line

    steps = [s.replace(**{k: marked(line) for k, line in s.commands.items()}) for s in plan.steps]
    plan = plan.replace(steps=steps, proofs=list(map(marked, plan.proofs)))
    cleaned = repo.cleaner(run, scan=True, keep_paths=True).clean(plan.to_json())
    return Plan.parse(cleaned, INVALID, "The redacted plan")


def _changed_commands(plan: Plan, saved: Plan) -> Iterator[str]:
    """Yield a note for each command that redaction changed."""
    before = _commands(plan)
    for name, line in _commands(saved).items():
        if found := marker_in(line):
            yield f"{name} holds {found}, and will not run until you put in a value or a variable."
        elif line != before[name]:
            yield f"{name} now has paths from the root: {line}"


def _commands(plan: Plan) -> dict[str, str]:
    commands = {f"Proof {number}": proof for number, proof in enumerate(plan.proofs, 1)}
    for number, step in enumerate(plan.runbook, 1):
        commands |= {command_name(key, number): line for key, line in step.commands.items()}
    return commands
