"""The policy that a change is under: the base's, or its own where that is stricter."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from boulder.config.project import CONCERNS, Check, Config
from boulder.repo.narrowing import is_narrower
from boulder.repo.patterns import Patterns, ProtectedFromChange, with_contents

Network = list[str] | bool

_KEYS = ("waivers", "require_run", "protected", "scrutiny")


@dataclass(frozen=True)
class Policy:
    base: Config
    change: Config

    @property
    def test_paths(self) -> list[str]:
        """Always the base's, or a change could call its own code a test."""
        return self.base.scrutiny.tests

    @property
    def protected(self) -> ProtectedFromChange:
        """A `!pattern` opens a path only once the base has it too."""
        return ProtectedFromChange(self.base.protected, self.change.protected)

    @property
    def waivers_need_a_maintainer(self) -> bool:
        return "maintainer" in (self.base.waivers, self.change.waivers)

    def needing_a_run(self, paths: list[str]) -> list[str]:
        """Those of `paths` that `require-run` covers."""
        covered = [Patterns(with_contents(side.require_run)) for side in (self.base, self.change)]
        return [path for path in paths if any(path in patterns for patterns in covered)]

    def blocks(self, concern: str) -> bool:
        return blocks(self.base, concern) or blocks(self.change, concern)

    def inputs_of(self, name: str) -> list[str] | None:
        """The wider of a check's two `inputs`. None is the whole tree."""
        declared = [check.inputs for check in self._versions_of(name)]
        if not declared or declared[0] is None or declared[-1] is None:
            return None
        before, after = declared[0], declared[-1]
        if not is_narrower(after, than=before):
            return after
        if not is_narrower(before, than=after):
            return before
        return None

    def trusts_inputs(self, name: str) -> bool:
        return all(check.trust_inputs for check in self._versions_of(name))

    def network_of(self, name: str, granted: bool) -> Network:
        """Return the servers that a check's trials may reach: True for any, and False for none.

        A change can only narrow what the base allows, unless a person has granted it more.
        """
        declared = [check.network for check in self._versions_of(name)]
        if not declared or not (granted or name in self.base.checks):
            return False
        return shared_network(declared[-1] if granted else declared[0], declared[-1])

    def held(self, checks: Mapping[str, Check]) -> dict[str, Check]:
        """These checks, each with the stricter word on what it depends on."""
        return {
            name: check.replace(
                inputs=self.inputs_of(name),
                trust_inputs=self.trusts_inputs(name),
                needs=sorted({need for each in self._versions_of(name) for need in each.needs}),
            )
            for name, check in checks.items()
        }

    def _versions_of(self, name: str) -> list[Check]:
        return [side.checks[name] for side in (self.base, self.change) if name in side.checks]


def blocks(config: Config, concern: str) -> bool:
    if concern in config.scrutiny.advise:
        return False
    return concern in config.scrutiny.block or CONCERNS.get(concern, False)


def shared_network(one: Network, other: Network) -> Network:
    """Return the servers that both settings allow: True for any, and False for none."""
    if one is True:
        return other or False
    if other is True:
        return one or False
    return [server for server in one or [] if server in (other or [])] or False


def as_merged(fork: Config, tip: Config, change: Config) -> Config:
    """The change's config, with the base's newer word on all that the change left alone."""
    untouched = [key for key in _KEYS if getattr(change, key) == getattr(fork, key)]
    kept = {n: c for n, c in tip.checks.items() if change.checks.get(n) == fork.checks.get(n)}
    newer = {key: getattr(tip, key) for key in untouched}
    return replace(change, checks=change.checks | kept, **newer)
