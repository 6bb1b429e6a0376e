"""Proofs: acceptance commands that are seen to fail before the work, and must pass after it."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property

from boulder.checks.outcomes import Ask, Outcome, last_lines
from boulder.checks.run import Executor, drop_stale_bytecode
from boulder.config.project import Check
from boulder.errors import BoulderError, named, wrong_usage
from boulder.languages import is_code, is_test
from boulder.repo.git import Git
from boulder.repo.progress import Progress
from boulder.repo.tree import Tree, scanning
from boulder.runs.base import policy_at
from boulder.runs.project import Repo
from boulder.runs.run import Proof, Run
from boulder.scrutiny import pins
from boulder.scrutiny.change.reading import Change, read_change
from boulder.scrutiny.suite import crossed
from boulder.scrutiny.tells.hollow import hollow_tests
from boulder.scrutiny.trials import Limits, Trial, open_trials

_log = logging.getLogger(__name__)
_NAME = "proof"


@dataclass(frozen=True)
class Bench:
    """Where a proof is tried: `tree` is the present one, whose content `git` can read."""

    repo: Repo
    base: str | None
    git: Git
    tree: Tree
    progress: Progress

    @cached_property
    def change(self) -> Change | None:
        if self.base is None:
            return None
        more_tests = policy_at(self.repo, self.base).test_paths
        return read_change(self.git, self.base, self.tree.id, self.repo.checks, more_tests)

    def hollow(self, proof: Proof) -> int | None:
        """How many new or edited tests in its files check nothing."""
        if self.change is None or not proof.pinned:
            return None
        return sum(concern.path in proof.pinned for concern in hollow_tests(self.change))


def see_red(repo: Repo, run: Run, command: str, progress: Progress) -> Proof:
    """Run the command from the root, and pin the tests that fail.

    One that is a proof already may pass by now. It must then fail on the base's code.
    """
    if not command.strip():
        raise wrong_usage("--prove needs a command.")
    with scanning(repo.root, repo.outputs, keep_content=True) as scanner:
        bench = Bench(repo, run.base.commit, scanner.git, scanner.snapshot(), progress)
        outcome = _run_here(bench, command)
        if outcome.passed:
            outcome = _red_on_the_base(bench, run, command)
        _refuse_unless_it_ran(repo, command, outcome)
        changed = bench.tree.differences(repo.base_tree(run))
        proof = pins.pin(repo.root, bench.tree, command, outcome, changed)
        _log.debug("a proof pins %s", proof.pinned)
        return proof.replace(hollow=bench.hollow(proof))


def held_to(proof: Proof, outcome: Outcome, bench: Bench) -> Outcome:
    """A proof whose tests were edited passes only if they still fail on the base's code."""
    edited = pins.edited_since(proof, bench.repo.root, bench.tree)
    if not edited or not outcome.passed:
        return outcome
    flaw = _flaw_in_edit(proof, edited, bench)
    _log.debug("%s was edited, and is proved again: %s", edited, flaw is None)
    if flaw is None:
        return outcome
    reason = f"{named(edited)} changed after the proof was seen to fail, and {flaw}"
    return Outcome(outcome.name, outcome.check, "failed", reason, outcome.duration_ms)


def flaw_in(proof: Proof, trial: Trial, hollow: int | None) -> str | None:
    """Why a run of the edited tests on the base's code does not prove them. None if it does."""
    outcome = trial.outcome
    if outcome.passed:
        return "it passes on the base's code too"
    if trial.obstacle or trial.servers or trial.lacks or outcome.status != "failed":
        wanted = [*trial.servers, *trial.lacks]
        why = trial.obstacle or (f"it needs {named(wanted)}" if wanted else outcome.reason)
        return f"it could not be tried on the base's code: {why}"
    cases = [case for case in outcome.cases or [] if not case.is_load_error]
    failed = {case.public_id for case in cases if case.status == "failed"}
    if tamed := sorted({case.public_id for case in cases}.intersection(proof.tests) - failed):
        return f"{named(tamed)} no longer fails on the base's code"
    if proof.tests and not failed:
        return "it no longer loads on the base's code; put the tests of new names in another file"
    # A call of what the base lacks fails there just the same with its assertion taken out.
    if hollow is not None and proof.hollow is not None and hollow > proof.hollow:
        return "a test in it now checks nothing"
    return None


def _run_here(bench: Bench, command: str) -> Outcome:
    repo = bench.repo
    drop_stale_bytecode(repo.root, bench.tree.paths)
    executor = Executor(repo.root, repo.results.new_log_folder(), bench.progress)
    return executor.run(_NAME, Check(run=command))


def _flaw_in_edit(proof: Proof, edited: list[str], bench: Bench) -> str | None:
    if not all(map(bench.tree.blob, edited)):
        return "is gone; if it has moved, give its --prove again"
    trial = _on_base_code(bench, proof)
    if trial is None:
        return "there is no commit to try it on"
    return flaw_in(proof, trial, bench.hollow(proof))


def _red_on_the_base(bench: Bench, run: Run, command: str) -> Outcome:
    proof = next((proof for proof in run.proofs if proof.command == command), None)
    trial = _on_base_code(bench, proof) if proof else None
    if proof is None or trial is None:
        fix = "Write a test that fails first."
        raise _not_red(f"It passes already, so it would prove nothing. {fix}")
    if flaw := flaw_in(proof, trial, bench.hollow(proof)):
        raise _not_red(f"It passes now, and {flaw}.")
    return trial.outcome


def _on_base_code(bench: Bench, proof: Proof) -> Trial | None:
    """The change's whole test side goes along, or a missing helper would pass for a failure."""
    if bench.base is None or bench.change is None:
        return None
    variant = crossed(bench.change, code="base")
    variant = replace(variant, from_base=variant.from_base | set(proof.files))
    check, logs = Check(run=proof.command), bench.repo.results.new_log_folder()
    # A proof runs the project's tests, so it may reach what they may.
    policy = policy_at(bench.repo, bench.base)
    allowed = [policy.network_of(name, granted=False) for name in bench.repo.checks]
    servers = [server for some in allowed if isinstance(some, list) for server in some]
    network = True in allowed or servers
    with open_trials(bench.git, bench.base, bench.tree.id, logs, bench.progress) as trials:
        passed, ask = Outcome(_NAME, check, "passed"), Ask(keep_going=True)
        return trials.run(variant, {_NAME: check}, passed, ask, Limits(), network)


def _refuse_unless_it_ran(repo: Repo, command: str, outcome: Outcome) -> None:
    absent = [
        meanings[0]
        for meanings in pins.named_paths(command)
        if is_test(meanings[0]) and is_code(meanings[0])
        if not any((repo.root / path).exists() for path in meanings)
    ]
    if outcome.status != "failed":
        why = outcome.reason
    elif absent and not outcome.cases:
        why = f"{named(absent)} was not found"
    else:
        return
    see = ""
    if outcome.log and last_lines(outcome.log):
        see = f" See {repo.workspace.shown(str(outcome.log))}."
    raise _not_red(f"It did not run from the root: {why}.{see}")


def _not_red(reason: str) -> BoulderError:
    return BoulderError("plan.proof_not_red", f"The proof is not red. {reason}")
