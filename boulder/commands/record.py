"""The `record` verb, and `status`."""

from collections.abc import Sequence
from typing import Annotated

from boulder.commands.command import Call, command
from boulder.commands.report import Report
from boulder.gate.summary import pull_request_page


@command("record")
def record(
    call: Call,
    *,
    decision: Annotated[Sequence[str], "TEXT", "What was decided, and why."] = (),
    lesson: Annotated[Sequence[str], "TEXT", "What later work on these files should know."] = (),
    abandon: Annotated[bool, "Record the run as given up."] = False,
) -> Report:
    """Seal the verified change in a signed record, and close the run."""
    from boulder.console.advice import advised
    from boulder.console.record import record_report
    from boulder.verbs import record as verb
    from boulder.verbs.advice import next_step

    seal = verb.abandon if abandon else verb.record
    sealed = seal(call.repo, verb.Notes(decision, lesson))
    page = pull_request_page(call.repo, sealed.record, None)
    return advised(record_report(call.workspace, sealed, page), next_step(call.repo))


@command("status", safe=True)
def status(call: Call) -> Report:
    """Show the open run, its stage, and whether its evidence is fresh."""
    from boulder.console.verbs import status_report
    from boulder.verbs import status as view

    return status_report(view.status(call.repo))
