"""The policy that a change is under: the base's, or its own where that is stricter."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from boulder.config.project import Check, Config, concern_defaults
from boulder.repo.patterns import Patterns, ProtectedFromChange, as_gitignore, with_contents

Network = list[str] | bool

_KEYS = ("waivers", "require_run", "protected", "scrutiny")
_ANY_NAME = "zq9"
_WILDCARD = re.compile(r"\\(?P<escaped>.)|\[(?P<negated>[!^]?)(?P<choices>[^]]+)]|\*\*/|\*+|\?")
_CHOICES_TRIED = 8


@dataclass(frozen=True)
class Policy:
    base: Config
    change: Config

    @property
    def test_paths(self) -> list[str]:
        """The base's test paths, or a change could call its own code a test."""
        return self.base.scrutiny.tests

    @property
    def most_mutants(self) -> int:
        return max(self.base.scrutiny.mutants, self.change.scrutiny.mutants)

    @property
    def protected(self) -> ProtectedFromChange:
        """What either side protects, so a `!pattern` counts only once the base has it too."""
        return ProtectedFromChange(self.base.protected, self.change.protected)

    @property
    def waivers_need_a_maintainer(self) -> bool:
        return "maintainer" in (self.base.waivers, self.change.waivers)

    def needing_a_run(self, paths: list[str]) -> list[str]:
        """Return those of `paths` that `require-run` covers."""
        covered = [Patterns(with_contents(side.require_run)) for side in (self.base, self.change)]
        return [path for path in paths if any(path in patterns for patterns in covered)]

    def blocks(self, concern: str) -> bool:
        return blocks(self.base, concern) or blocks(self.change, concern)

    def inputs_of(self, name: str) -> list[str] | None:
        """Return the wider of a check's two `inputs`. None is the whole tree."""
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

    def network_of_all(self, names: Iterable[str], granted: bool = False) -> Network:
        """Return the servers that any of these checks may reach."""
        allowed = [self.network_of(name, granted) for name in names]
        servers = [server for some in allowed if isinstance(some, list) for server in some]
        return True in allowed or servers

    def held(self, checks: Mapping[str, Check]) -> dict[str, Check]:
        """Return these checks, each with the stricter word on what it depends on."""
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
    return concern in config.scrutiny.block or concern_defaults().get(concern, False)


def shared_network(one: Network, other: Network) -> Network:
    """Return the servers that both settings allow: True for any, and False for none."""
    if one is True:
        return other or False
    if other is True:
        return one or False
    return [server for server in one or [] if server in (other or [])] or False


def as_merged(fork: Config, tip: Config, change: Config) -> Config:
    """Return the change's config, with the base's newer word on all that the change left alone."""
    untouched = [key for key in _KEYS if getattr(change, key) == getattr(fork, key)]
    kept = {n: c for n, c in tip.checks.items() if change.checks.get(n) == fork.checks.get(n)}
    newer = {key: getattr(tip, key) for key in untouched}
    return replace(change, checks=change.checks | kept, **newer)


def is_narrower(patterns: Sequence[str], *, than: Sequence[str], ignore_case: bool = False) -> bool:
    """Whether `patterns` leave out a path that `than` matches, among examples made from both."""
    suspects = _suspects(patterns, than)
    if not suspects:
        return False
    new, old = (Patterns(each, ignore_case=ignore_case) for each in (patterns, than))
    every = {*patterns, *than}
    examples = chain(_examples(suspects, every), _examples(every, suspects))
    return any(path in old and path not in new for path in examples)


def _suspects(new: Sequence[str], old: Sequence[str]) -> set[str]:
    """Return what could lose a path: a pattern that is gone, or a `!` that is new or has moved."""
    exceptions = {pattern for pattern in new if as_gitignore(pattern).startswith("!")}
    if [each for each in new if each in old] == [each for each in old if each in new]:
        exceptions -= set(old)
    return exceptions | (set(old) - set(new))


def _examples(patterns: set[str], others: set[str]) -> Iterator[str]:
    """Yield paths that each pattern matches, and paths that one of the others matches too."""
    plain = {_filled(_shape(other), _ANY_NAME, 0).strip("/") for other in others}
    fillers = {"", _ANY_NAME, f"{_ANY_NAME}/{_ANY_NAME}", *plain}
    fillers |= {path.rpartition("/")[2] for path in plain}
    for shape in map(_shape, patterns):
        paths = {_filled(shape, filler, 0) for filler in fillers}
        paths |= {_filled(shape, _ANY_NAME, choice) for choice in range(_CHOICES_TRIED)}
        for path in paths:
            yield _tidy(path)
            yield _tidy(f"{path}/{_ANY_NAME}")
            yield _tidy(f"{_ANY_NAME}/{path}")
            yield _tidy(f"{_ANY_NAME}/{path}/{_ANY_NAME}")
        for filler in fillers:
            yield _tidy(f"{_filled(shape, _ANY_NAME, 0)}/{filler}")


def _shape(pattern: str) -> str:
    return as_gitignore(pattern).removeprefix("!")


def _filled(shape: str, filler: str, choice: int) -> str:
    def example(wildcard: re.Match[str]) -> str:
        if wildcard["escaped"]:
            return wildcard["escaped"]
        if wildcard["choices"] and not wildcard["negated"]:
            return wildcard["choices"][choice % len(wildcard["choices"])]
        if wildcard[0] == "**/":
            return f"{filler}/"
        if wildcard[0].startswith("*"):
            return filler
        return "~"

    return _WILDCARD.sub(example, shape)


def _tidy(path: str) -> str:
    return "/".join(filter(None, path.split("/"))) or _ANY_NAME
