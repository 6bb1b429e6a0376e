"""Writing down what the checks did, and finding the result that vouches for a tree."""

from collections.abc import Mapping, Sequence
from typing import Literal

from boulder.checks.outcomes import Outcome
from boulder.config.project import Check
from boulder.errors import BoulderError, named
from boulder.evidence.dsse import Keyring, public_key, sign
from boulder.evidence.keys import signing_key
from boulder.evidence.records import Record
from boulder.evidence.statements import CheckEntry, CheckFacts, Counts, Result, Waiver, statement
from boulder.schema import timestamp
from boulder.workflow.cleaning import Cleaner
from boulder.workflow.context import Project
from boulder.workflow.verifying.duties import Duties
from boulder.workspace.tree import Tree

Verdict = Literal["PASSED", "WARNED", "FAILED"]


def counts_of(outcome: Outcome) -> Counts | None:
    if outcome.cases is None:
        return None
    return Counts(**{status: len(outcome.tests(status)) for status in Counts.model_fields})


def result_of(
    outcomes: Sequence[Outcome],
    defined: Mapping[str, Check],
    cleaner: Cleaner,
    problems: Sequence[str] = (),
    waivers: Sequence[Waiver] = (),
) -> Result:
    failed = [o.name for o in outcomes if not o.passed and o.check.required]
    warned = [o.name for o in outcomes if not o.passed and not o.check.required]
    texts, problems, waived = cleaner.clean(
        [
            [[outcome.check.command, outcome.reason] for outcome in outcomes],
            list(problems),
            [waiver.to_json() for waiver in waivers],
        ]
    )
    # Optional checks that never ran are no warning: nothing at all was tested.
    ran_nothing = all(outcome.status == "not-run" for outcome in outcomes)
    verdict: Verdict = "WARNED" if warned else "PASSED"
    return Result(
        result="FAILED" if failed or problems or ran_nothing else verdict,
        configuration=[_entry(o, *text) for o, text in zip(outcomes, texts, strict=True)],
        passed_tests=[outcome.name for outcome in outcomes if outcome.passed],
        warned_tests=warned,
        failed_tests=failed,
        finished_at=timestamp(),
        required_checks={name: check.digest for name, check in defined.items() if check.required},
        problems=list(problems),
        waivers=[Waiver(**waiver) for waiver in waived],
    )


def store_result(
    project: Project, tree: Tree, result: Result, outcomes: Sequence[Outcome]
) -> tuple[str, bool]:
    """The result's path, and whether it is signed."""
    signed = sign(statement(tree, result), signing_key())
    own = [o for o in outcomes if o.cases is not None and o.name in project.checks]
    path = project.results.add(tree, signed, {o.name: o.tests("passed") for o in own})
    return path, bool(signed.signatures)


def passing_result(project: Project, tree: Tree, duties: Duties) -> Record:
    """The newest result that ran all these checks on this tree, unless a failure came after it."""
    # A rollback undoes a step without changing the tree.
    if undone := [name for name, step in duties.steps.items() if not step.passed]:
        message = f"Not finished: {named(undone)}. Run `boulder execute`, then verify."
        raise BoulderError("evidence.missing", message)
    found = project.results.for_tree(tree.id, _own_keyring())
    for record in reversed(found):
        if record.result is None:
            raise BoulderError("evidence.invalid", f"{record.problem} Run `boulder verify` again.")
        if record.result.result == "FAILED":
            why = named([*record.result.failed_tests, *record.result.problems], 3)
            message = f"The last result for this tree FAILED ({why}). Mend that, then verify again."
            raise BoulderError("evidence.failed", message)
        ran = {entry.name: entry.definition for entry in record.result.configuration}
        if all(ran.get(name) == check.digest for name, check in duties.checks.items()):
            return record
    last = project.results.last_tree()
    if not found and last and (changed := tree.differences(last)):
        message = f"Changed since the last verify: {named(changed)}. Run `boulder verify` again."
        raise BoulderError("evidence.stale", message)
    what = "No result for this tree covers every check" if found else "This tree is not verified"
    raise BoulderError("evidence.missing", f"{what}. Run `boulder verify`.")


def _own_keyring() -> Keyring:
    key = signing_key(create=False)
    return {"you": public_key(key)} if key else {}


def _entry(outcome: Outcome, command: str, reason: str | None) -> CheckEntry:
    facts = CheckFacts(
        required=outcome.check.required,
        status=outcome.status,
        command=command,
        reason=reason,
        duration_ms=outcome.duration_ms,
        tests=counts_of(outcome),
    )
    return CheckEntry(name=outcome.name, digest={"sha256": outcome.check.digest}, annotations=facts)
