"""The compound lane's commands: lessons and saved workflows."""

from typing import Annotated

from boulder.commands.command import Call, command
from boulder.commands.report import Report


@command("lessons", safe=True)
def lessons(
    call: Call, text: Annotated[str | None, "TEXT", "Words or a path to look for."] = None
) -> Report:
    """Search earlier runs' decisions, lessons and repeated failures."""
    from boulder.console.verbs import lessons_report
    from boulder.runs.lessons import search_lessons

    return lessons_report(search_lessons(call.repo, text))


@command("workflow save")
def save(
    call: Call,
    name: Annotated[str, "NAME", "The workflow's name."],
    *,
    force: Annotated[bool, "Replace the workflow of that name."] = False,
) -> Report:
    """Keep the last run's plan, to use again."""
    from boulder.runs.saved_plans import save_plan

    path, notes = save_plan(call.repo, name, force=force)
    report = Report({"name": name, "path": path, "notes": notes}).field("saved", path).notes(notes)
    return report.next(f'boulder plan --workflow {name} --task "what to do"')


@command("workflow list", safe=True)
def list_(call: Call) -> Report:
    """List the saved workflows."""
    from boulder.runs.saved_plans import saved_plan_names, saved_plan_path

    rows = [[name, saved_plan_path(name)] for name in saved_plan_names(call.repo)]
    report = Report([{"name": name, "path": path} for name, path in rows])
    return report.table(rows) if rows else report.line("None yet. See `boulder workflow save`.")
