"""Whether an earlier pass stands for a check now, and if not, why."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from boulder.checks.executor import environment
from boulder.checks.outcomes import Case, Outcome
from boulder.config.project import Check
from boulder.errors import BoulderError, named
from boulder.evidence.dsse import public_key
from boulder.evidence.inputs import Contents, differences
from boulder.evidence.records import Record, examine
from boulder.evidence.result import CheckFacts, Reuse
from boulder.repo import limits
from boulder.reuse.environment import PORT, Digests, process_settings, usual_probes
from boulder.reuse.holding import Reliance
from boulder.reuse.store import LastRun, Pass, Store, derived_key
from boulder.runs.project import Repo
from boulder.version import VERSION

_NAMED = 3


@dataclass(frozen=True)
class Hit:
    """`facts` are those that the earlier result signed, with `reused` filled in.

    The files are those that the check used, by absolute path.
    """

    outcome: Outcome
    facts: CheckFacts
    files: list[str]


@dataclass(frozen=True)
class Miss:
    """With `had_pass`, these very inputs passed before, and something around them has changed."""

    reason: str
    had_pass: bool = False


class Memory:
    """The passes that this key has signed in this work tree. `checks` are those asked for."""

    def __init__(
        self,
        repo: Repo,
        key: Ed25519PrivateKey,
        contents: Contents,
        checks: Mapping[str, Check],
    ) -> None:
        self.store = Store(repo.state, key)
        self.digests = Digests(derived_key(key, "digest"), repo.root)
        self._repo, self._contents, self._checks = repo, contents, checks
        self._process = process_settings()
        self._keys = {"you": public_key(key)}
        self._records: dict[str, Record] = {}

    def recall(self, name: str) -> Hit | Miss:
        check = self._checks[name]
        passed = self.store.find(check, name, self._inputs(check))
        facts = self._signed_facts(passed, name, check) if passed else None
        if passed is None or facts is None:
            return Miss("no pass on these inputs")
        if reason := self._what_differs(name, passed, facts):
            return Miss(reason, had_pass=True)
        cases = None if passed.cases is None else [Case(**case) for case in passed.cases]
        outcome = Outcome(name, check, "passed", cases=cases, runners=tuple(passed.runners))
        return Hit(outcome, facts, [probe[1:] for probe in passed.probes])

    def explain(self, name: str) -> Hit | Miss:
        """As `recall`, but it also compares the inputs with those of the last run."""
        check, found = self._checks[name], self.recall(name)
        if isinstance(found, Hit) or self.store.find(check, name, self._inputs(check)):
            return found
        last = self.store.last_run(name)
        if last is None:
            return Miss("it has not run here yet")
        now = self._contents.matching(check.inputs or [])
        if changed := sorted({path for path, _ in now.items() ^ last.inputs.items()}):
            return Miss(f"{named(changed, _NAMED)} changed")
        return Miss(last.obstacle or "no pass of this definition on these inputs")

    def describe(self, outcome: Outcome, reliance: Reliance) -> Pass:
        """The pass, with the environment as the check has just left it. It lacks its result."""
        check, root = outcome.check, self._repo.root
        return Pass(
            result="",
            terms=self._terms(check),
            variables=sorted(self._variables(check)),
            probes=self.digests.of_probes({*reliance.probes, *usual_probes(root, check.cwd)}),
            outputs=self.digests.of_probes(reliance.outputs),
            cases=None if outcome.cases is None else [vars(case) for case in outcome.cases],
            runners=list(outcome.runners),
        )

    def keep(self, name: str, passed: Pass | None, obstacle: str | None) -> None:
        check = self._checks[name]
        self.store.note_run(name, LastRun(self._contents.matching(check.inputs or []), obstacle))
        if passed:
            self.store.keep(check, name, self._inputs(check), passed)

    def _inputs(self, check: Check) -> str:
        return self._contents.digest(check.inputs or [])

    def _terms(self, check: Check) -> str:
        needs = [self._checks[name] for name in check.needs]
        needed = [(need.digest, self._inputs(need), self._terms(need)) for need in needs]
        terms = (VERSION, sys.executable, str(self._repo.root), os.uname().release)
        return self.digests.of_text(repr((*terms, self._process, check.timeout, needed)))

    def _variables(self, check: Check) -> dict[str, str]:
        return self.digests.of_variables(environment(self._repo.root, check.cwd))

    def _signed_facts(self, passed: Pass, name: str, check: Check) -> CheckFacts | None:
        record = self._record(passed.result)
        if record.status != "trusted" or record.result is None:
            return None
        for entry in record.result.configuration:
            facts = entry.annotations
            if (entry.name, entry.definition, facts.status) == (name, check.digest, "passed"):
                return facts.replace(reused=Reuse(tree=record.tree, time=record.time))
        return None

    def _record(self, path: str) -> Record:
        if path not in self._records:
            try:
                data = self._repo.state.read(path, limits.RECORD) or b""
            except (BoulderError, OSError):
                data = b""
            self._records[path] = examine(data, None, self._keys)
        return self._records[path]

    def _what_differs(self, name: str, passed: Pass, facts: CheckFacts) -> str | None:
        check, held = self._checks[name], facts.inputs
        if held is None or held.patterns != check.inputs:
            return "its `inputs` were others"
        if not (held.watched or check.trust_inputs):
            return "it was not watched"
        if changed := differences(held, self._contents):
            return f"{named(changed, _NAMED)} changed, which it looked for"
        if passed.terms != self._terms(check):
            return "a check that it needs, its timeout, the umask, a ulimit or Boulder changed"
        variables = self._variables(check)
        if others := sorted(variables[digest] for digest in variables.keys() - passed.variables):
            return f"the variable {named(others, _NAMED)} changed"
        if len(variables) != len(passed.variables):
            return "a variable is no longer set"
        new = set(usual_probes(self._repo.root, check.cwd)) - passed.probes.keys()
        if path := self._first_changed({**passed.probes, **dict.fromkeys(new, "")}):
            return f"{path} changed"
        is_needed = any(name in other.needs for other in self._checks.values())
        if is_needed and (path := self._first_changed(passed.outputs)):
            return f"another check needs it, and {path} is not as it left it"
        return None

    def _first_changed(self, probes: Mapping[str, str]) -> str | None:
        for probe, digest in probes.items():
            if self.digests.of_probe(probe) != digest:
                if probe[0] == PORT:
                    return f"what listens on port {probe[1:]}"
                return shown(self._repo.root, probe[1:])
        return None


def shown(root: Path, path: str) -> str:
    return path.removeprefix(f"{root}/")
