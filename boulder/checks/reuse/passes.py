"""Earlier passes, kept among the local results and sealed with a key derived from the user's.

Whatever does not open, because it is damaged, someone else's or another version's, is a miss.
"""

import hmac
import json
import logging
import os
import sys
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from boulder.checks.environment import environment
from boulder.checks.outcomes import Case, Outcome
from boulder.checks.reuse.dependencies import Reliance
from boulder.checks.reuse.digests import PORT, Digests, process_settings, usual_probes
from boulder.config.project import Check
from boulder.errors import BoulderError, named
from boulder.evidence.inputs import Contents, differences
from boulder.evidence.keys import public_key
from boulder.evidence.records import Record, examine
from boulder.evidence.statements import CheckFacts, Reuse
from boulder.repo import limits
from boulder.repo.workspace import RESULTS, State
from boulder.runs.project import Repo
from boulder.version import VERSION

FOLDER = f"{RESULTS}/reuse"
_HEADER = b"boulder reuse 1\n"
_NONCE = 12
_PASSES_KEPT = 8

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pass:
    """`result` names the signed result that has it. The environment is there only as digests.

    `terms` is the digest of what else must be the same: Boulder, the root, the timeout, the
    process's settings and the inputs of the checks that it needs.
    """

    result: str
    terms: str
    variables: list[str]
    probes: dict[str, str]
    outputs: dict[str, str]
    cases: list[dict[str, Any]] | None
    runners: list[str]


@dataclass(frozen=True)
class LastRun:
    """For saying why a check would run. `obstacle` is why that run cannot be reused."""

    inputs: dict[str, str]
    obstacle: str | None


def derived_key(key: Ed25519PrivateKey, purpose: str) -> bytes:
    return hmac.digest(key.private_bytes_raw(), f"boulder reuse {purpose}".encode(), "sha256")


class Store:
    """Holds one pass for each definition and content of its inputs."""

    def __init__(self, state: State, key: Ed25519PrivateKey) -> None:
        self._state = state
        self._cipher = ChaCha20Poly1305(derived_key(key, "seal"))

    def find(self, check: Check, name: str, inputs: str) -> Pass | None:
        fields = self._read(_pass_file(check, name, inputs))
        return Pass(**fields) if fields else None

    def keep(self, check: Check, name: str, inputs: str, passed: Pass) -> None:
        self._write(_pass_file(check, name, inputs), vars(passed))
        own = [file for file in _files(self._state, check) if file.endswith(f"{_tag(name)}.pass")]
        own.sort(key=lambda file: os.lstat(self._state.root / FOLDER / file).st_mtime_ns)
        for file in own[:-_PASSES_KEPT]:
            self._state.remove(f"{FOLDER}/{file}")

    def last_run(self, name: str) -> LastRun | None:
        fields = self._read(f"{_tag(name)}.last")
        return LastRun(**fields) if fields else None

    def note_run(self, name: str, run: LastRun) -> None:
        self._write(f"{_tag(name)}.last", vars(run))

    def hindrance(self, check: Check) -> str | None:
        """Why the watch got in this check's way, if it ever did."""
        return (self._read(f"{check.digest[:16]}.unwatched") or {}).get("reason")

    def note_hindrance(self, check: Check, reason: str | None) -> None:
        if reason != self.hindrance(check):
            self._write(f"{check.digest[:16]}.unwatched", {"reason": reason})

    def _read(self, file: str) -> dict[str, Any] | None:
        try:
            data = self._state.read(f"{FOLDER}/{file}", limits.LOCAL_STATE) or b""
            sealed = data[len(_HEADER) :]
            about = data[: len(_HEADER)] + file.encode()
            packed = self._cipher.decrypt(sealed[:_NONCE], sealed[_NONCE:], about)
        except (BoulderError, OSError, ValueError, InvalidTag):
            _log.debug("%s is not there, or does not open", file)
            return None
        return dict(json.loads(zlib.decompress(packed)))

    def _write(self, file: str, fields: dict[str, Any]) -> None:
        nonce, packed = os.urandom(_NONCE), zlib.compress(json.dumps(fields).encode(), 1)
        sealed = self._cipher.encrypt(nonce, packed, _HEADER + file.encode())
        with suppress(BoulderError, OSError):  # what is not kept is only run again
            self._state.write(f"{FOLDER}/{file}", _HEADER + nonce + sealed)


def cancel(state: State, check: Check, inputs: str | None) -> None:
    """Drop the passes of this definition on these inputs, or on any. It takes no key."""
    for file in _files(state, check):
        if file.endswith(".pass") and (inputs is None or file.split("-")[1] == inputs[:32]):
            with suppress(FileNotFoundError, IsADirectoryError):
                os.unlink(state.root / FOLDER / file)


def _files(state: State, check: Check) -> list[str]:
    start = f"{check.digest[:16]}-"
    try:
        return [file for file in state.names(FOLDER) if file.startswith(start)]
    except BoulderError:  # a link, through which nothing is read either
        return []


def _pass_file(check: Check, name: str, inputs: str) -> str:
    return f"{check.digest[:16]}-{inputs[:32]}-{_tag(name)}.pass"


def _tag(name: str) -> str:
    return f"{zlib.crc32(name.encode()):08x}"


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
