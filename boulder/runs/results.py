"""Writing down what the checks did."""

from collections.abc import Mapping, Sequence
from typing import Literal

from boulder.checks.outcomes import Outcome
from boulder.config.project import Check
from boulder.evidence.keys import signing_key
from boulder.evidence.records import sign
from boulder.evidence.statements import (
    CheckEntry,
    CheckFacts,
    Counts,
    Result,
    statement,
)
from boulder.redaction.redactor import Cleaner
from boulder.repo.tree import Tree
from boulder.runs.project import Repo
from boulder.schema import timestamp


def counts_of(outcome: Outcome) -> Counts | None:
    if outcome.cases is None:
        return None
    return Counts(**{status: len(outcome.tests(status)) for status in Counts.model_fields})


def result_of(
    outcomes: Sequence[Outcome],
    defined: Mapping[str, Check],
    cleaner: Cleaner,
    problems: Sequence[str],
) -> Result:
    """`defined` has every check, also when only some ran."""
    said = [[outcome.check.command, outcome.reason] for outcome in outcomes]
    texts, problems = cleaner.clean([said, list(problems)])
    unpassed = _unpassed(outcomes)
    return Result(
        version=Result.VERSION,
        result=_result_word(outcomes, defined, problems),
        configuration=[
            _entry(outcome, *text) for outcome, text in zip(outcomes, texts, strict=True)
        ],
        passed_tests=[outcome.name for outcome in outcomes if outcome.passed],
        warned_tests=[o.name for o in unpassed if not o.check.required],
        failed_tests=[o.name for o in unpassed if o.check.required],
        finished_at=timestamp(),
        required_checks={name: check.digest for name, check in defined.items() if check.required},
        problems=list(problems),
    )


def _result_word(
    outcomes: Sequence[Outcome], defined: Mapping[str, Check], problems: Sequence[str]
) -> Literal["PASSED", "WARNED", "FAILED"]:
    unpassed = _unpassed(outcomes)
    if problems or any(outcome.check.required for outcome in unpassed):
        return "FAILED"
    # Optional checks only warn beside a pass, which a shard leaves to the other shards.
    if len(unpassed) == len(defined) or all(outcome.status == "not-run" for outcome in outcomes):
        return "FAILED"
    if unpassed:
        return "WARNED"
    return "PASSED"


def store_result(repo: Repo, tree: Tree, result: Result) -> tuple[str, bool]:
    """The result's path, and whether it is signed."""
    signed = sign(statement(tree, result), signing_key())
    return repo.results.add(tree, signed), bool(signed.signatures)


def _unpassed(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """An unaffected check is neither: the gate finds its pass in an earlier record."""
    return [outcome for outcome in outcomes if outcome.status not in ("passed", "unaffected")]


def _entry(outcome: Outcome, command: str, reason: str | None) -> CheckEntry:
    facts = CheckFacts(
        required=outcome.check.required,
        status=outcome.status,
        command=command,
        reason=reason,
        duration_ms=outcome.duration_ms,
        tests=counts_of(outcome),
        reused=outcome.reused,
        inputs=outcome.inputs,
    )
    return CheckEntry(name=outcome.name, digest={"sha256": outcome.check.digest}, annotations=facts)
