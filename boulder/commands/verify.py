"""The `verify` verb."""

import os
from collections.abc import Sequence
from typing import Annotated

from boulder.commands.command import Call, command
from boulder.commands.report import Report


@command("verify", safe=True)
def verify(
    call: Call,
    *,
    only: Annotated[Sequence[str], "NAME", "Run this check, and those that it needs."] = (),
    jobs: Annotated[str | None, "N", "How many checks run at once."] = None,
    base: Annotated[str | None, "REF", "Scrutinize the change since it left this ref."] = None,
    waive: Annotated[str | None, "REASON", "Accept the present concerns, and record why."] = None,
    junit: Annotated[str | None, "FILE", "Also write JUnit XML."] = None,
    record: Annotated[bool, "Record the result, if it passes."] = False,
    no_scrutiny: Annotated[bool, "A quick look: only run the checks."] = False,
    fresh: Annotated[bool, "Run every check, and reuse no earlier pass."] = False,
    affected: Annotated[bool, "For CI: leave out checks that a recorded pass covers."] = False,
    network: Annotated[bool, "Let trials reach the servers that this change names."] = False,
) -> Report:
    """Run the checks, question the change, and write a signed result for the present tree."""
    from boulder.repo.tree import scanning

    # git reads the files while Python imports the rest.
    with scanning(call.workspace.root, keep_content=True, keep_times=True) as scanner:
        if not call.dry_run:
            scanner.start()
        from boulder.console.verification import verify_report
        from boulder.verbs import verify as verb

        request = verb.Request(
            only,
            verb.job_count(jobs),
            base,
            waive,
            junit,
            no_scrutiny,
            record,
            fresh,
            affected,
            network,
        )
        if call.dry_run:
            return verify_report(call.workspace, verb.preview(call.repo, request))
        with call.progress() as progress:
            done = verb.verify(call.repo, scanner, request, progress)
    if done.evidence and os.environ.get("GITHUB_STEP_SUMMARY"):
        from boulder.gate.page import result_text
        from boulder.gate.summary import add_to_job_summary

        add_to_job_summary(result_text(done.evidence.result, done.title))
    if done.sealed:
        from boulder.gate.summary import pull_request_page

        page = pull_request_page(call.repo, done.sealed.record, base)
        return verify_report(call.workspace, done, page)
    return verify_report(call.workspace, done)
