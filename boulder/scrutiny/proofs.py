"""Proofs: acceptance commands that are seen to fail before the work, and must pass after it."""

import hashlib
import logging
import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from boulder.checks.outcomes import Outcome, RunOptions, last_lines
from boulder.checks.run import Executor, drop_stale_bytecode
from boulder.checks.shell import words_of
from boulder.config.project import Check
from boulder.errors import BoulderError, named, wrong_usage
from boulder.evidence.statements import PinnedFile
from boulder.languages import is_code, is_test
from boulder.languages.source import SIZE_LIMIT, Source, can_parse, parse
from boulder.repo.files import peek
from boulder.repo.git import Git
from boulder.repo.process import Progress
from boulder.repo.tree import Tree, scanning
from boulder.repo.workspace import Workspace
from boulder.runs.base import policy_at
from boulder.runs.repo import Repo
from boulder.runs.run import Proof, Run
from boulder.scrutiny.change import Change, read_change
from boulder.scrutiny.rules.hollow import hollow_tests
from boulder.scrutiny.suite import crossed
from boulder.scrutiny.trials import Limits, Trial, open_trials

_log = logging.getLogger(__name__)
_NAME = "proof"


@dataclass(frozen=True)
class Prover:
    """Tries proofs on the present tree, whose content git can read, and on the base's code."""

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
        """Return how many new or edited tests in its files check nothing."""
        if self.change is None or not proof.pinned:
            return None
        return sum(path in proof.pinned for path, _ in hollow_tests(self.change))


def see_red(repo: Repo, run: Run, command: str, progress: Progress) -> Proof:
    """Run the command from the root, and pin the tests that fail.

    One that is a proof already may pass by now. It must then fail on the base's code.
    """
    if not command.strip():
        raise wrong_usage("--prove needs a command.")
    with scanning(repo.root, repo.outputs, keep_content=True) as scanner:
        prover = Prover(repo, run.base.commit, scanner.git, scanner.snapshot(), progress)
        outcome = _run_here(prover, command)
        if outcome.passed:
            outcome = _red_on_the_base(prover, run, command)
        _refuse_unless_it_ran(repo, command, outcome)
        changed = prover.tree.differences(repo.base_tree(run))
        proof = pin(repo.root, prover.tree, command, outcome, changed)
        _log.debug("a proof pins %s", proof.pinned)
        return proof.replace(hollow=prover.hollow(proof))


def held_to(proof: Proof, outcome: Outcome, prover: Prover) -> Outcome:
    """A proof whose tests were edited passes only if they still fail on the base's code."""
    edited = edited_since(proof, prover.repo.root, prover.tree)
    if not edited or not outcome.passed:
        return outcome
    flaw = _flaw_in_edit(proof, edited, prover)
    _log.debug("%s was edited, and is proved again: %s", edited, flaw is None)
    if flaw is None:
        return outcome
    reason = f"{named(edited)} changed after the proof was seen to fail, and {flaw}"
    return Outcome(outcome.name, outcome.check, "failed", reason, outcome.duration_ms)


def flaw_in(proof: Proof, trial: Trial, hollow: int | None) -> str | None:
    """Return why a run of the edited tests on the base's code does not prove them, or None."""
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


def _run_here(prover: Prover, command: str) -> Outcome:
    repo = prover.repo
    drop_stale_bytecode(repo.root, prover.tree.paths)
    executor = Executor(repo.root, repo.results.new_log_folder(), prover.progress)
    return executor.run(_NAME, Check(run=command))


def _flaw_in_edit(proof: Proof, edited: list[str], prover: Prover) -> str | None:
    if not all(map(prover.tree.blob, edited)):
        return "is gone; if it has moved, give its --prove again"
    trial = _on_base_code(prover, proof)
    if trial is None:
        return "there is no commit to try it on"
    return flaw_in(proof, trial, prover.hollow(proof))


def _red_on_the_base(prover: Prover, run: Run, command: str) -> Outcome:
    proof = next((proof for proof in run.proofs if proof.command == command), None)
    trial = _on_base_code(prover, proof) if proof else None
    if proof is None or trial is None:
        fix = "Write a test that fails first."
        raise _not_red(f"It passes already, so it would prove nothing. {fix}")
    if flaw := flaw_in(proof, trial, prover.hollow(proof)):
        raise _not_red(f"It passes now, and {flaw}.")
    return trial.outcome


def _on_base_code(prover: Prover, proof: Proof) -> Trial | None:
    """The change's whole test side goes along, or a missing helper would pass for a failure."""
    if prover.base is None or prover.change is None:
        return None
    variant = crossed(prover.change.files, code="base")
    variant = replace(variant, from_base=variant.from_base | set(proof.files))
    check, logs = Check(run=proof.command), prover.repo.results.new_log_folder()
    # A proof runs the project's tests, so it may reach what they may.
    network = policy_at(prover.repo, prover.base).network_of_all(prover.repo.checks)
    with open_trials(prover.git, prover.base, prover.tree.id, logs, prover.progress) as trials:
        passed, ask = Outcome(_NAME, check, "passed"), RunOptions(keep_going=True)
        return trials.run(variant, {_NAME: check}, passed, ask, Limits(), network)


def _refuse_unless_it_ran(repo: Repo, command: str, outcome: Outcome) -> None:
    absent = [
        meanings[0]
        for meanings in named_paths(command)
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
        see = f" See {repo.shown(str(outcome.log))}."
    raise _not_red(f"It did not run from the root: {why}.{see}")


def _not_red(reason: str) -> BoulderError:
    return BoulderError("plan.proof_not_red", f"The proof is not red. {reason}")


_PROVING_SCRIPT = re.compile(r"(?:^|[/_-])(?:check|proof|prove|repro|accept|smoke|verify)[^/]*$")
_CHANGES_FOLDER = ("cd", "pushd", "-C", "--directory", "--prefix", "--cwd", "--dir", "--root")
_SOURCE_IN_LOG = re.compile(r"(?<![\w./-])[\w./-]+\.\w+(?=[:(]\d|\", line \d)")
_LOG_READ = 2**20


def pin(root: Path, tree: Tree, command: str, outcome: Outcome, changed: Sequence[str]) -> Proof:
    """Return the proof of a command that has failed, given the files that differ from the base."""
    failed = [case for case in outcome.cases or [] if case.status == "failed"]
    told = {case.file for case in failed if case.file and tree.blob(case.file)}
    found = told | set(_named_tests(command, tree, whole_folders=not told))
    if not told or any(case.is_load_error for case in failed):
        found |= _changed_and_blamed(outcome, changed)
    files, inline = {}, {}
    for path in sorted(found):
        if digest := _inline_digest(root, path):
            inline[path] = digest
        elif _is_tests_only(root, path) and (blob := tree.blob(path)):
            files[path] = blob
    tests = sorted({case.public_id for case in failed if not case.is_load_error})
    return Proof(command=command, files=files, inline=inline, tests=tests)


def edited_since(proof: Proof, root: Path, tree: Tree) -> list[str]:
    files = [path for path, blob in proof.files.items() if tree.blob(path) != blob]
    inline = [path for path, digest in proof.inline.items() if _inline_digest(root, path) != digest]
    return [*files, *inline]


def pinned_files(proof: Proof) -> list[PinnedFile]:
    whole = [PinnedFile(path=path, digest=blob) for path, blob in proof.files.items()]
    inline = [PinnedFile(path=path, digest=d, inline=True) for path, d in proof.inline.items()]
    return [*whole, *inline]


def from_root(command: str, workspace: Workspace) -> str:
    """A proof runs from the root. One whose paths start where the user stands goes there first."""
    words = [word.partition("::")[0] for word in words_of(command)]
    paths = [word for word in words if is_test(word) or is_code(word)]
    is_local = any(os.path.exists(workspace.cwd / path) for path in paths)
    if not is_local or any(os.path.exists(workspace.root / path) for path in paths):
        return command
    return f"cd {shlex.quote(workspace.from_root('.') or '.')} && {command}"


def named_paths(command: str) -> Iterator[list[str]]:
    """For each word, the paths from the root that it may mean, given the folders that are named."""
    words = [part for word in words_of(command) for part in _split_flag(word)]
    folders = ["."]
    for word, following in pairwise(words):
        if word in _CHANGES_FOLDER:
            folders += [posixpath.join(folders[-1], following), following]
    for word in words:
        path = word.partition("::")[0]
        yield [posixpath.normpath(posixpath.join(folder, path)) for folder in reversed(folders)]


def _split_flag(word: str) -> list[str]:
    flag, _, value = word.partition("=")
    return [flag, value] if flag in _CHANGES_FOLDER and value else [word]


def _named_tests(command: str, tree: Tree, *, whole_folders: bool) -> Iterator[str]:
    for meanings in named_paths(command):
        if file := next(filter(tree.blob, meanings), None):
            if is_test(file) or (is_code(file) and _PROVING_SCRIPT.search(file)):
                yield file
        elif whole_folders:
            for folder in filter(is_test, meanings):
                yield from (path for path in tree.paths if path.startswith(f"{folder}/"))


def _changed_and_blamed(outcome: Outcome, changed: Sequence[str]) -> set[str]:
    """A test that does not compile has no case of its own, but the error names its file."""
    said = [case.detail for case in outcome.cases or [] if case.status == "failed"]
    if outcome.log:
        said.append(peek(outcome.log.parent, outcome.log.name, _LOG_READ).decode(errors="replace"))
    names = {posixpath.basename(path) for path in _SOURCE_IN_LOG.findall("\n".join(said))}
    return {path for path in changed if posixpath.basename(path) in names}


def _is_tests_only(root: Path, path: str) -> bool:
    """A runner may also blame the code itself, as for a doctest or a syntax error."""
    if is_test(path) or _PROVING_SCRIPT.search(path):
        return True
    source = _source(root, path)
    return source is not None and bool(source.tests)


def _inline_digest(root: Path, path: str) -> str | None:
    """Return the digest of the tests in a file that also holds code, which the work will change."""
    source = None if is_test(path) else _source(root, path)
    if source is None or not source.inline_tests:
        return None
    stretches = (source.data[span.start : span.stop] for span in source.inline_test_spans)
    return hashlib.sha256(b"\n".join(stretches)).hexdigest()


def _source(root: Path, path: str) -> Source | None:
    if not can_parse(path):
        return None
    return parse(path, peek(root, path, SIZE_LIMIT + 1))
