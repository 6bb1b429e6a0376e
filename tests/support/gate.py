"""A submission for the gate's rules, made in memory."""

from boulder.config.policy import Policy, as_merged
from boulder.config.project import Config
from boulder.gate.rules import Submission, judge
from tests.support.evidence import CHECKS, record, result

PLAIN = Config(checks=CHECKS)


def submission(*records, base=PLAIN, fork=None, change=None, **fields):
    """With no records and no pipeline, a trusted pass. The change leaves the config alone."""
    fork = fork or base
    change = change or fork
    if not records and "pipeline" not in fields:
        records = [record(result())]
    usual = {"bases": dict.fromkeys([*base.checks, *change.checks], frozenset({"base"}))}
    policy = Policy(base, as_merged(fork, base, change))
    return Submission("tree", policy, fork, change, records=records, **usual | fields)


def findings(*records, **fields):
    found = judge(submission(*records, **fields)).findings
    assert not any("None" in each.message for each in found)
    return found


def said(*records, **fields):
    """Each finding's id, with its severity unless it fails the gate."""
    names = [f"{each.id} {each.severity}" for each in findings(*records, **fields)]
    return [name.removeprefix("gate.").removesuffix(" fail") for name in names]
