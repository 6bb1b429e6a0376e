"""Signed records made in memory, for the rules that take values."""

from itertools import count

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from boulder.config.project import Check
from boulder.evidence.keys import public_key
from boulder.evidence.records import examine, sign
from boulder.evidence.statements import (
    CheckEntry,
    CheckFacts,
    Result,
    RunRecord,
    Scrutiny,
    statement,
)
from boulder.repo.tree import Tree

OURS, THEIRS = (Ed25519PrivateKey.from_private_bytes(bytes([seed]) * 32) for seed in (1, 2))
KEYS = {"ours": public_key(OURS)}
CHECKS = {"tests": Check(run="pytest"), "lint": Check(run="ruff check")}
_ticks = count()


def now():
    """Later each time."""
    return f"2026-01-01T00:00:00.{next(_ticks):06}Z"


def entry(name, status="passed", check=None, **facts):
    check = check or CHECKS[name]
    facts = CheckFacts(required=check.required, status=status, command=check.command, **facts)
    return CheckEntry(name=name, digest={"sha256": check.digest}, annotations=facts)


def result(*entries, **fields):
    """Each entry may be just the name of a check that passed. With none, all passed."""
    entries = [entry(each) if isinstance(each, str) else each for each in entries or CHECKS]
    failed = [
        e.name for e in entries if e.annotations.status == "failed" and e.annotations.required
    ]
    usual = {
        "result": "FAILED" if failed or fields.get("problems") else "PASSED",
        "configuration": entries,
        "failed_tests": failed,
        "finished_at": now(),
        "version": Result.VERSION,
        "scrutiny": None if failed or fields.get("scrutiny_skipped") else Scrutiny(base="base"),
        "required_checks": {name: check.digest for name, check in CHECKS.items()},
    }
    return Result(**usual | fields)


def run(task="A task", **fields):
    usual = {"run": task and "run-1", "outcome": "verified", "result": result(), "profile": {}}
    usual["changed_file_count"] = len(fields.get("changed_files", []))
    return RunRecord(task=task, recorded_at=now(), **usual | fields)


def envelope(predicate, tree="tree", key=OURS):
    return sign(statement(Tree(tree, b""), predicate), key)


def record(predicate, tree="tree", key=OURS):
    """As a repo that trusts only our key reads it."""
    signed = envelope(predicate, tree, key)
    return examine(signed.to_bytes(), signed.id, KEYS)
