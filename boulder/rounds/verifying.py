"""Verifying a round: `boulder verify` itself runs on an overlay that has the round's edits.

So a round is judged exactly as the signed `verify` will judge it, and all that it stores is thrown
away. The checks see the secret files there, which they may need. What they print could then carry
one to the executor, so it gets only what they print in a second run, without those files.
"""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from boulder.checks.outcomes import Outcome, last_lines
from boulder.checks.run import with_needs
from boulder.config.project import Check
from boulder.errors import BoulderError
from boulder.evidence.statements import Concern
from boulder.handoff.replies.draft import Edit
from boulder.isolation.rules import Rules
from boulder.isolation.ways import overlay, require_overlay, temporary_place
from boulder.redaction.known import known_values
from boulder.redaction.redactor import Cleaner
from boulder.repo.git import Git
from boulder.repo.process import Progress, supervise
from boulder.repo.temporary import temporary_folder
from boulder.repo.tree import Tree
from boulder.repo.workspace import State
from boulder.rounds.turn import inside, lay_edits
from boulder.runs.base import base_to_compare, policy_at
from boulder.runs.repo import Repo
from boulder.runs.run import Run, Runs
from boulder.scrutiny.trials import open_trials
from boulder.scrutiny.trials.ignored import survey
from boulder.scrutiny.trials.offline import offline_variables

# -P, or a module that the executor has written could be imported in place of one of Boulder's.
_VERIFY = ("-P", "-m", "boulder", "verify", "--json")
_PASSING = ("passed", "unaffected")
_LOG_LINES = 60
_MOST_FAILURES = 20


@dataclass(frozen=True)
class Verified:
    """What `verify` found, redacted. The failures are names, and the logs are by check."""

    passed: bool
    failures: list[str] = field(default_factory=list)
    concerns: list[Concern] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    logs: Mapping[str, str] = field(default_factory=dict)

    @property
    def concern_ids(self) -> list[str]:
        return list(dict.fromkeys(each.id for each in self.concerns if each.blocking))


class Verifier:
    """Verifies edits to the tree from which the rounds started."""

    def __init__(
        self,
        repo: Repo,
        run: Run,
        git: Git,
        start: Tree,
        checks: Mapping[str, Check],
        progress: Progress,
    ) -> None:
        self._repo, self._run, self._git, self._start = repo, run, git, start
        self._checks, self._progress = checks, progress
        policy = policy_at(repo, base_to_compare(repo, run, None))
        self._network = policy.network_of_all(repo.checks)

    def verify(self, edits: Sequence[Edit], hidden: Sequence[Path]) -> Verified:
        cleaner = Cleaner(self._repo.root, scan=False, keep_paths=True)
        self._progress.started(label := "verifying the round")
        try:
            document, failed_tests = self._verify_on_an_overlay(edits)
        except BoulderError as error:  # the edits may be the cause, as with a broken manifest
            return Verified(False, problems=[cleaner.clean(error.message)])
        finally:
            self._progress.finished(label)
        if document["verdict"] == "passed":
            return Verified(True)

        concerns = [Concern(**each) for each in (document["scrutiny"] or {}).get("concerns", [])]
        messages = {each.message for each in concerns}
        unpassed = [c for c in document["checks"] if c["required"] and c["status"] not in _PASSING]
        failures = failed_tests + [
            f"{check['name']}: {check['status']}"
            for check in unpassed
            if check["status"] not in ("failed", "timeout")
        ]
        problems = [each for each in document["problems"] if each not in messages]
        problems += [f"{c['name']}: {c['reason']}" for c in unpassed if not c["log"]]
        again = [c["name"] for c in unpassed if c["log"] and c["status"] != "timeout"]
        logs = self._logs_without_secrets(edits, hidden, again)
        failures, problems, logs = cleaner.clean([failures[:_MOST_FAILURES], problems, logs])
        return Verified(False, failures, concerns, problems, logs)

    def _verify_on_an_overlay(self, edits: Sequence[Edit]) -> tuple[dict[str, Any], list[str]]:
        """Return `verify`'s JSON, and a summary of each failure."""
        root = self._repo.root
        servers: list[str] | None = None if self._network else []
        in_memory = require_overlay(root).in_memory
        with (
            temporary_folder("round", temporary_place(root)) as shared,
            overlay(root, shared, servers, in_memory=in_memory, nests=True) as held,
            (shared / "out").open("w+b") as out,
            (shared / "err").open("w+b") as err,
        ):
            lay_edits(held.view(root), edits)
            (shared / "tmp").mkdir()
            env = {**os.environ, **self._offline(shared), "TMPDIR": str(shared / "tmp")}
            argv = [*Rules(enter=held.pid, cwd=root).wrapper(shared), sys.executable, *_VERIFY]
            supervise(argv, cwd=root, env=env, stdout=out, stderr=err)
            if not (printed := (shared / "out").read_bytes()):
                said = last_lines(shared / "err", 1) or ["It was ended."]
                raise BoulderError("evidence.missing", f"`verify` gave no result. {said[0]}")
            run = Runs(State(held.view(root)), None).find(self._run.id)
        return json.loads(printed), [each.summary for each in run.last_failures] if run else []

    def _offline(self, shared: Path) -> dict[str, str]:
        """Fetch what pip needs now, by the user's own files: in there, nothing can be fetched."""
        if self._network:
            return {}
        ignored, links = survey(self._git), []
        for number, (name, check) in enumerate(self._checks.items()):
            passed, wheels = Outcome(name, check, "passed"), shared / f"wheels-{number}"
            variables = offline_variables(self._repo.root, passed, ignored, wheels)
            links += variables.get("PIP_FIND_LINKS", "").split()
        return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": " ".join(links)} if links else {}

    def _logs_without_secrets(
        self, edits: Sequence[Edit], hidden: Sequence[Path], names: list[str]
    ) -> dict[str, str]:
        """Run these checks again, and return the end of the log of each that fails again."""
        repo, tree = self._repo, self._start.id
        checks = with_needs(self._checks, [name for name in names if name in self._checks])
        if not checks:
            return {}
        secrets = known_values(repo.root, os.environ)
        blanked = {name: "" for name, value in os.environ.items() if value in secrets}
        files = dict.fromkeys(inside(repo.root, hidden))
        with (
            open_trials(self._git, tree, tree, repo.results.new_log_folder(), self._progress) as t,
            t.one_place(files, checks, self._network) as (disk, run_all),
        ):
            lay_edits(disk, edits)
            outcomes = run_all(repo.config.jobs, blanked)
        return {
            each.name: "\n".join(
                [*last_lines(each.log, _LOG_LINES), each.note or each.reason or ""]
            )
            for each in outcomes
            if each.log and not each.passed
        }
