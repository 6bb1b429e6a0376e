"""All that the gate knows about a change, and what it may say about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from boulder.config.policy import Policy
from boulder.config.project import Check, Config
from boulder.evidence.keys import PublicKey
from boulder.evidence.records import Record
from boulder.evidence.statements import Result
from boulder.evidence.verdict import Verdict, verdict_of
from boulder.repo.fingerprints import Fingerprint
from boulder.schema import Model


@dataclass(frozen=True)
class Submission:
    """`policy` has the base's config as its tip has it; `at_fork`, as the change found it.

    `records` are in the change's tree, and `inherited` names those that the base already had.
    `pipeline` is what this pipeline's own jobs saw. `bases` has, for each check, the commits that
    look like the base to it, and `untouched` the checks to which the change itself looks like the
    base. `accepted` is --accept-policy-change, and `waivers_accepted` is --accept-waivers.
    `file_digests` and `fingerprint` are known only if a changed path needs a run.
    """

    tree: str
    policy: Policy
    at_fork: Config
    proposed: Config
    changed: Sequence[str] = ()
    records: Sequence[Record] = ()
    inherited: frozenset[str] = frozenset()
    pipeline: Sequence[Record] = ()
    stand_ins: Mapping[str, Record] = field(default_factory=dict)
    bases: Mapping[str, frozenset[str]] = field(default_factory=dict)
    untouched: frozenset[str] = frozenset()
    file_digests: Mapping[str, set[str]] = field(default_factory=dict)
    fingerprint: Fingerprint | None = None
    keys_added: Sequence[PublicKey] = ()
    keys_retired: Sequence[PublicKey] = ()
    accepted: bool = False
    waivers_accepted: bool = False

    @property
    def checks(self) -> dict[str, Check]:
        if self.accepted:
            return self.proposed.checks
        return self.policy.base.checks

    @property
    def required(self) -> dict[str, Check]:
        return required_of(self.checks)

    def verdict_for(self, name: str, result: Result) -> Verdict:
        """Judge a result as evidence for one check."""
        if name in self.untouched or name not in self.required:
            return verdict_of(result, self.policy, None)
        return verdict_of(result, self.policy, self.bases[name])

    def accepts(self, objection: "Objection") -> bool:
        """Whether a maintainer has let this objection through."""
        if objection.id == "gate.waived" and self.waivers_accepted:
            return True
        return objection.acceptable and self.accepted

    @property
    def own(self) -> list[Record]:
        """The records that the change brings."""
        return [record for record in self.records if record.id not in self.inherited]


@dataclass(frozen=True)
class Objection:
    """What a rule has found. A maintainer can let an `acceptable` one through."""

    id: str
    what: str
    remedy: str = ""
    fails: bool = True
    acceptable: bool = False


class Finding(Model):
    id: str
    severity: Literal["fail", "warn", "info"] = "fail"
    message: str


def required_of(checks: Mapping[str, Check]) -> dict[str, Check]:
    return {name: check for name, check in checks.items() if check.required}
