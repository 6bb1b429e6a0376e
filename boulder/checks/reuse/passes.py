"""Earlier passes: keeping them, sealed with the user's key, and telling whether one still holds."""

import hmac
import json
import os
import sys
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from boulder.checks.environment import environment
from boulder.checks.outcomes import Case, Outcome
from boulder.checks.reuse.digests import PORT, Digests, process_settings, usual_facts
from boulder.config.project import Check
from boulder.errors import BoulderError, named
from boulder.evidence.inputs import Contents, differences
from boulder.evidence.keys import public_key
from boulder.evidence.records import Record, examine
from boulder.evidence.statements import HeldInputs, Reuse
from boulder.repo import limits
from boulder.repo.cache import Cache
from boulder.repo.workspace import State
from boulder.version import VERSION

_FORMAT = 2
_NONCE_SIZE = 12
_PASSES_KEPT = 8  # for each check
_NOTES_KEPT = 1000
_NOTES = "reuse/notes"
_NAMED = 3


@dataclass(frozen=True)
class Pass:
    """A check's tests, and digests of all that its pass depends on besides the tree.

    Its `terms` are Boulder, the root, the timeout, the process's settings and the checks that it
    needs. Its `facts` are of what it used, and its `outputs` of what it wrote.
    """

    terms: str
    variables: list[str]
    facts: dict[str, str]
    outputs: dict[str, str]
    cases: list[dict[str, Any]] | None
    runners: list[str]


@dataclass(frozen=True)
class Miss:
    """Why a check must run. With `had_pass`, these very inputs have passed before."""

    reason: str
    had_pass: bool = False


class Passes:
    """The passes of these checks that this key has signed in this work tree."""

    def __init__(
        self, state: State, key: Ed25519PrivateKey, contents: Contents, checks: Mapping[str, Check]
    ) -> None:
        self.digests = Digests(_derived_key(key, "digest"), state.root)
        self._cipher = ChaCha20Poly1305(_derived_key(key, "seal"))
        self._state, self._contents, self._checks = state, contents, checks
        self._process = process_settings()
        self._keys = {"you": public_key(key)}
        self._records: dict[str, Record] = {}

    def recall(
        self, name: str, is_stale: Callable[[Collection[str]], bool] = lambda files: False
    ) -> Outcome | Miss:
        """Return the earlier pass that stands for this check now, or why there is none."""
        check = self._checks[name]
        kept = self._read(_folder(name, check), self._inputs(check))
        signed = kept and self._signed_pass(kept["result"], name, check)
        if not signed:
            return Miss("no pass on these inputs")
        passed = Pass(**kept["pass"])
        if reason := self._what_differs(name, passed, signed.inputs):
            return Miss(reason, had_pass=True)
        if is_stale([fact[1:] for fact in passed.facts]):
            return Miss("it used an old build or install")
        cases = None if passed.cases is None else [Case(**case) for case in passed.cases]
        return replace(signed, cases=cases, runners=tuple(passed.runners))

    def explain(self, name: str) -> Outcome | Miss:
        """Recall a pass. If there is none on these inputs, compare them with the last run's."""
        check, found = self._checks[name], self.recall(name)
        if isinstance(found, Outcome) or self._read(_folder(name, check), self._inputs(check)):
            return found
        last = self._read(_NOTES, f"{_tag(name)}.last")
        if last is None:
            return Miss("it has not run here yet")
        now = self._contents.matching(check.inputs or [])
        if changed := sorted({path for path, _ in now.items() ^ last["inputs"].items()}):
            return Miss(f"{named(changed, _NAMED)} changed")
        return Miss(last["obstacle"] or "no pass of this definition on these inputs")

    def describe(self, outcome: Outcome, facts: Iterable[str], outputs: Iterable[str]) -> Pass:
        """Return a new pass, with these facts as the check has just left them."""
        check = outcome.check
        return Pass(
            terms=self._terms(check),
            variables=sorted(self._variables(check)),
            facts=self.digests.of_facts({*facts, *usual_facts(self._state.root, check.cwd)}),
            outputs=self.digests.of_facts(outputs),
            cases=None if outcome.cases is None else [vars(case) for case in outcome.cases],
            runners=list(outcome.runners),
        )

    def keep(self, name: str, run: Pass | Miss, result: str) -> None:
        """Keep a pass that the result at this path has signed, or why a run gave none."""
        check = self._checks[name]
        last = {
            "inputs": self._contents.matching(check.inputs or []),
            "obstacle": run.reason if isinstance(run, Miss) else None,
        }
        self._write(_NOTES, f"{_tag(name)}.last", last)
        if isinstance(run, Pass):
            kept = {"result": result, "pass": vars(run)}
            self._write(_folder(name, check), self._inputs(check), kept)

    def hindrance(self, check: Check) -> str | None:
        """Return how the tracer got in this check's way, if it ever did."""
        reason: str | None = self._read(_NOTES, f"{check.digest[:16]}.unwatched")
        return reason

    def note_hindrance(self, check: Check, reason: str | None) -> None:
        if reason != self.hindrance(check):
            self._write(_NOTES, f"{check.digest[:16]}.unwatched", reason)

    def _signed_pass(self, result: str, name: str, check: Check) -> Outcome | None:
        if result not in self._records:
            try:
                data = self._state.read(result, limits.RECORD) or b""
            except (BoulderError, OSError):
                data = b""
            self._records[result] = examine(data, None, self._keys)
        record = self._records[result]
        if record.status != "trusted" or record.result is None:
            return None
        for entry in record.result.configuration:
            said = entry.annotations
            if (entry.name, entry.definition, said.status) == (name, check.digest, "passed"):
                reused = Reuse(tree=record.tree, time=record.time)
                return Outcome(name, check, "passed", inputs=said.inputs, reused=reused)
        return None

    def _what_differs(self, name: str, passed: Pass, held: HeldInputs | None) -> str | None:
        check = self._checks[name]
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
        new = set(usual_facts(self._state.root, check.cwd)) - passed.facts.keys()
        if path := self._first_changed({**passed.facts, **dict.fromkeys(new, "")}):
            return f"{path} changed"
        is_needed = any(name in other.needs for other in self._checks.values())
        if is_needed and (path := self._first_changed(passed.outputs)):
            return f"another check needs it, and {path} is not as it left it"
        return None

    def _first_changed(self, facts: Mapping[str, str]) -> str | None:
        for fact, digest in facts.items():
            if self.digests.of_fact(fact) != digest:
                if fact[0] == PORT:
                    return f"what listens on port {fact[1:]}"
                return fact[1:].removeprefix(f"{self._state.root}/")
        return None

    def _inputs(self, check: Check) -> str:
        return self._contents.digest(check.inputs or [])

    def _terms(self, check: Check) -> str:
        needs = [self._checks[name] for name in check.needs]
        needed = [(need.digest, self._inputs(need), self._terms(need)) for need in needs]
        terms = (VERSION, sys.executable, str(self._state.root), os.uname().release)
        return self.digests.of_text(repr((*terms, self._process, check.timeout, needed)))

    def _variables(self, check: Check) -> dict[str, str]:
        return self.digests.of_variables(environment(self._state.root, check.cwd))

    def _read(self, folder: str, key: str) -> Any:
        """Return an entry, or None if it is absent, damaged, moved or someone else's."""
        sealed = _cache(self._state, folder).get(key) or b""
        nonce, about = sealed[:_NONCE_SIZE], f"{_FORMAT} {folder}/{key}".encode()
        try:
            packed = self._cipher.decrypt(nonce, sealed[_NONCE_SIZE:], about)
        except (ValueError, InvalidTag):
            return None
        return json.loads(zlib.decompress(packed))

    def _write(self, folder: str, key: str, value: object) -> None:
        nonce, about = os.urandom(_NONCE_SIZE), f"{_FORMAT} {folder}/{key}".encode()
        sealed = self._cipher.encrypt(nonce, zlib.compress(json.dumps(value).encode(), 1), about)
        _cache(self._state, folder).put(key, nonce + sealed)


def cancel_passes(state: State, check: Check, inputs: str | None = None) -> None:
    """Drop the passes of this definition, on inputs with this digest or on any. It needs no key."""
    definition = f"reuse/{check.digest[:16]}"
    for tag in _cache(state, definition).keys():  # noqa: SIM118
        cache = _cache(state, f"{definition}/{tag}")
        for key in [inputs] if inputs else cache.keys():
            cache.drop(key)


def _cache(state: State, folder: str) -> Cache:
    return Cache(state, folder, _NOTES_KEPT if folder == _NOTES else _PASSES_KEPT, sealed=True)


def _folder(name: str, check: Check) -> str:
    return f"reuse/{check.digest[:16]}/{_tag(name)}"


def _tag(name: str) -> str:
    return f"{zlib.crc32(name.encode()):08x}"


def _derived_key(key: Ed25519PrivateKey, purpose: str) -> bytes:
    return hmac.digest(key.private_bytes_raw(), f"boulder reuse {purpose}".encode(), "sha256")
