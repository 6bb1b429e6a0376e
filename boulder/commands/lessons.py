"""The `lessons` command."""

from typing import Annotated

from boulder.commands.command import Call, command
from boulder.commands.report import Report, faint
from boulder.errors import named
from boulder.runs.lessons import search_lessons


@command("lessons", safe=True)
def lessons(
    call: Call, text: Annotated[str | None, "TEXT", "Words or a path to look for."] = None
) -> Report:
    """Search earlier runs' decisions, lessons and repeated failures."""
    found = search_lessons(call.repo, text or "")
    report = Report([lesson.to_json() for lesson in found])
    for lesson in found:
        report.line(lesson.line)
        report.line(faint(f"  record {lesson.record[:12]}  {named(lesson.files, 3)}".rstrip()))
    return report if found else report.line("None found. `boulder record --lesson` adds one.")
