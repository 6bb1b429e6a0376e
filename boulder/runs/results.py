"""Writing down what the checks did, and finding the result that vouches for a tree."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from boulder.checks.outcomes import Outcome
from boulder.config.project import Check, config_at
from boulder.errors import BoulderError, named
from boulder.evidence.keys import own_keyring, signing_key
from boulder.evidence.records import Record, sign
from boulder.evidence.statements import (
    CheckEntry,
    CheckFacts,
    Counts,
    Result,
    statement,
)
from boulder.evidence.verdict import Verdict, verdict_of
from boulder.redaction.redactor import Cleaner
from boulder.repo.git import Git, require_repository
from boulder.repo.history import tree_ids
from boulder.repo.index import write_tree
from boulder.repo.tree import Scanner, Tree, scanning
from boulder.runs.base import base_of, policy_at
from boulder.runs.recorded import recorded_run
from boulder.runs.repo import Repo
from boulder.runs.required import Required
from boulder.schema import timestamp

UNVERIFIED = ("evidence.missing", "evidence.stale", "evidence.failed", "evidence.invalid")


def result_of(
    outcomes: Sequence[Outcome],
    defined: Mapping[str, Check],
    cleaner: Cleaner,
    problems: Sequence[str],
) -> Result:
    """Return the result of these outcomes, which may be of only some of the defined checks."""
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


def store_result(repo: Repo, tree: Tree, result: Result) -> tuple[str, bool]:
    """Sign a result if there is a key, and store it. Return its path, and whether it is signed."""
    signed = sign(statement(tree, result), signing_key())
    return repo.results.add(tree, signed), bool(signed.signatures)


def counts_of(outcome: Outcome) -> Counts | None:
    if outcome.cases is None:
        return None
    return Counts(**{status: len(outcome.tests(status)) for status in Counts.model_fields})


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


def _unpassed(outcomes: Sequence[Outcome]) -> list[Outcome]:
    # The gate finds an unaffected check's pass in an earlier record.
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


def passing_result(repo: Repo, tree: Tree, required: Required) -> Record:
    """Return the newest result that ran all these checks on this tree, unless one failed since."""
    if required.undone:
        message = f"Not finished: {named(required.undone)}. Run `boulder execute`, then verify."
        raise BoulderError("evidence.missing", message)
    found = repo.results.for_tree(tree.id, own_keyring())
    lack = None
    for record in reversed(found):
        if record.result is None:
            raise BoulderError("evidence.invalid", f"{record.problem} Run `boulder verify` again.")
        verdict = _verdict(repo, tree, record.result)
        if verdict.is_failure:
            message = f"The last result for this tree {verdict.why}. Mend that, then verify again."
            raise BoulderError("evidence.failed", message)
        if not _covers(record.result, required):
            lack = lack or "No result for this tree covers every check"
        elif verdict.is_pass:
            return record
        else:
            lack = f"This tree {verdict.why}"
    if lack:
        raise BoulderError("evidence.missing", f"{lack}. Run `boulder verify`.")
    raise _never_verified(repo, tree)


def _verdict(repo: Repo, tree: Tree, result: Result) -> Verdict:
    """Judge a result. Only the gate knows where a change will merge, so any base will do here."""
    git, usual = repo.git, base_of(repo, repo.runs.current())
    if git and result.scrutiny and git.commit(base := result.scrutiny.base):
        # With `--base`, the policy was that of a ref that the result does not name.
        is_judged = base != usual and result.version == Result.VERSION
        return verdict_of(result, policy_at(repo, base), None if is_judged else [base])
    if usual is None or git is None or tree_ids(git, [usual]) == [tree.id]:
        return verdict_of(result, policy_at(repo, usual), None)
    return verdict_of(result, policy_at(repo, usual), [usual])


def _covers(result: Result, required: Required) -> bool:
    ran = {entry.name: entry.definition for entry in result.configuration}
    return all(ran.get(name) == check.digest for name, check in required.checks.items())


def _never_verified(repo: Repo, tree: Tree) -> BoulderError:
    last = repo.results.last_tree()
    if last and (changed := tree.differences(last)):
        message = f"Changed since the last verify: {named(changed)}. Run `boulder verify` again."
        return BoulderError("evidence.stale", message)
    return BoulderError("evidence.missing", "This tree is not verified. Run `boulder verify`.")


def result_for(repo: Repo, tree: Tree) -> Record:
    """Return the pass that `record` would seal for this tree, or refuse with the reason."""
    run = repo.runs.current() or recorded_run(repo, lambda: tree)
    required = Required(repo, run)
    required.chosen()  # refuses a repo with no checks
    return passing_result(repo, tree, required)


def staged_result(repo: Repo) -> Record:
    """Return the pass for exactly what is staged."""
    git = require_repository(repo.root, "--staged")
    with scanning(repo.root) as scanner:
        staged = _write_staged(git, scanner)
        # The checks are those that the commit will have.
        repo.config = config_at(scanner.git, staged, "what is staged")
        scanner.outputs = repo.outputs
        tree = scanner.of_commit(staged)
        try:
            return result_for(repo, tree)
        except BoulderError as error:
            is_unverified = error.id in ("evidence.missing", "evidence.stale")
            if is_unverified and (unstaged := scanner.snapshot().differences(tree)):
                raise _not_all_staged(error, unstaged) from None
            raise


def _not_all_staged(error: BoulderError, unstaged: list[str]) -> BoulderError:
    what = f"What is staged is not verified, and differs from the files in {named(unstaged)}."
    fix = "Stage those, or stash them, so that `boulder verify` sees what you commit."
    return BoulderError(error.id, f"{what} {fix}")


def _write_staged(git: Git, scanner: Scanner) -> str:
    """Write the tree that `git commit` would make to the scanner's folder, and return its id."""
    _ = scanner.index.listing  # it refuses a merge with conflicts, by name
    copy = scanner.index.file.with_name("index-staged")
    if (index := _index_in_use(git)).exists():
        shutil.copyfile(index, copy)
    return write_tree(scanner.git.with_index(copy))


def _index_in_use(git: Git) -> Path:
    # For `git commit -a` or `git commit FILE`, git tells its hook of another index.
    usual = git.own_path("index")
    told = Path(os.environ.get("GIT_INDEX_FILE") or usual).absolute()
    if told.parent.resolve() == usual.parent.resolve():
        return told
    return usual
