"""All that must pass before a change is recorded: the repo's checks, and the run's own."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from boulder.checks.outcomes import Outcome
from boulder.checks.run import with_needs
from boulder.config.project import HOW_TO_ADD_A_CHECK, Check
from boulder.errors import BoulderError, did_you_mean, named, wrong_usage
from boulder.evidence.statements import RunRecord
from boulder.languages import language_of
from boulder.repo import limits
from boulder.repo.documents import decode
from boulder.repo.files import peek
from boulder.repo.tree import Tree
from boulder.runs.plan import plan_of
from boulder.runs.repo import Repo
from boulder.runs.run import Proof, Run
from boulder.runs.runbook import step_outcomes
from boulder.schema import timestamp

_URL = re.compile(r"\b(?:https?://|doi:)[^\s<>)\]]+")
_LINES = r"(?::|#L)(\d{1,12})(?:[-–]L?(\d{1,12}))?(?!\.\d)"
# A path with spaces can be cited in backticks.
_CITATION = re.compile(rf"(?:`([^`\n:]{{1,300}}+)|(?<![\w./@-])([\w./@-]{{1,300}}+)){_LINES}")


class Required:
    """The checks by name. A run adds its proofs, and its deliverable or its runbook's steps.

    Boulder settles those last two itself, with no command. Their checks only give them an identity.
    """

    def __init__(self, repo: Repo, run: Run | None) -> None:
        self.checks = dict(repo.checks)
        self.proofs: dict[str, Proof] = {}
        self._repo = repo
        self._steps: dict[str, Outcome] = {}
        self._deliverables: dict[str, _Deliverable] = {}
        if run is None:
            return
        for number, proof in enumerate(run.proofs, 1):
            self.proofs[self._add(f"proof-{number}", Check(run=proof.command))] = proof
        if run.profile.purpose == "research":
            path = plan_of(repo, run).deliverable or ""
            name = self._add("deliverable", Check(run=f"citations of {path}"))
            self._deliverables[name] = _Deliverable(repo, run, path)
        if run.profile.purpose == "ops":
            for step in step_outcomes(run, plan_of(repo, run)):
                self._steps[self._add(step.name, step.check)] = step

    @property
    def undone(self) -> list[str]:
        """Those whose earlier pass has lapsed though the tree is the same, as after a rollback."""
        old = [n for n, each in self._deliverables.items() if each.is_old(self._repo.snapshot())]
        return old + [name for name, step in self._steps.items() if not step.passed]

    def chosen(self, only: Sequence[str] = ()) -> dict[str, Check]:
        """Return the named checks and those that they need. With no name, return all."""
        if not self.checks:
            said = ["No check is configured or detected.", *self._repo.detection.notes]
            raise BoulderError("verify.no_checks", " ".join([*said, HOW_TO_ADD_A_CHECK]))
        for name in only:
            if name not in self.checks:
                hint = did_you_mean(name, list(self.checks)) or f" Use {', '.join(self.checks)}."
                raise wrong_usage(f'--only: no check is named "{name}".{hint}')
        return with_needs(self.checks, list(only)) if only else self.checks

    def settled(self, tree: Tree) -> dict[str, Outcome]:
        """Return the outcomes that Boulder can tell without running a command."""
        outcomes = {name: replace(step, name=name) for name, step in self._steps.items()}
        for name, deliverable in self._deliverables.items():
            fault = deliverable.fault(tree)
            outcomes[name] = Outcome(
                name, self.checks[name], "failed" if fault else "passed", fault
            )
        return outcomes

    def _add(self, name: str, check: Check) -> str:
        while name in self.checks:
            name = f"run-{name}"
        self.checks[name] = check
        return name


@dataclass(frozen=True)
class _Deliverable:
    """What a research run must write. It is new, and cites sources that resolve."""

    repo: Repo
    run: Run
    path: str

    def fault(self, tree: Tree) -> str | None:
        if self.is_old(tree):
            return f"{self.path} has not changed in this run, so it answers nothing new"
        try:
            return _problem(self.repo.root, tree, self.path)
        except BoulderError as error:
            return error.message

    def is_old(self, tree: Tree) -> bool:
        """Return whether it is as the base has it, or as an earlier run left it uncommitted."""
        file = _by_normal_name(tree).get(unicodedata.normalize("NFC", self.path))
        if file is None:
            return False
        if tree.blob(file) == self.repo.base_tree(self.run).blob(file):
            return True
        if not self.run.is_open or self.run.earlier or not (self.repo.root / file).exists():
            return False
        written = datetime.fromtimestamp((self.repo.root / file).stat().st_mtime, UTC)
        return any(timestamp(written) < moment for moment in self._earlier_deliveries())

    def _earlier_deliveries(self) -> Iterator[str]:
        for record in self.repo.records.all({}):
            earlier = record.predicate
            if isinstance(earlier, RunRecord) and earlier.outcome == "verified":
                is_same_file = (earlier.plan or {}).get("deliverable") == self.path
                if is_same_file and earlier.run != self.run.id:
                    yield earlier.recorded_at


def _by_normal_name(tree: Tree) -> dict[str, str]:
    return {unicodedata.normalize("NFC", file): file for file in tree.paths}


def _problem(root: Path, tree: Tree, path: str) -> str | None:
    files = _by_normal_name(tree)
    file = files.get(unicodedata.normalize("NFC", path))
    if file is None:
        return f"{path} does not exist, or git ignores it"
    data = limits.REPLY.check(peek(root, file, limits.REPLY.size + 1), path)
    text = unicodedata.normalize("NFC", decode(data, "input.invalid", path))
    citations = dict(_citations(root, _URL.sub(" ", text), files, file))
    if broken := [cited for cited, resolves in citations.items() if not resolves]:
        return f"{path} cites lines that do not exist: {named(broken)}"
    if not citations and not _URL.search(text):
        return f"{path} cites no source; cite URLs, or path:line in this repo"
    return None


def _citations(
    root: Path, text: str, files: dict[str, str], own: str
) -> Iterator[tuple[str, bool]]:
    line_counts: dict[str, int] = {}
    for quoted, bare, first, last in _CITATION.findall(text):
        cited = quoted if quoted in files else bare or re.split(r"[^\w./@-]", quoted)[-1]
        places = (
            os.path.normpath(os.path.join(base, cited)) for base in ("", os.path.dirname(own))
        )
        file = next((files[place] for place in places if place in files), None)
        # Neither localhost:8080 nor an image such as library/python:3 is a citation.
        if file == own or not (file or language_of(cited) or re.search(r"/[^/]*\.\w+$", cited)):
            continue
        if file and file not in line_counts:
            line_counts[file] = len(peek(root, file, limits.LOCAL_STATE.size).splitlines())
        resolves = 1 <= int(first) <= int(last or first) <= line_counts.get(file or "", 0)
        yield f"{cited}:{first}" + (f"-{last}" if last else ""), resolves
