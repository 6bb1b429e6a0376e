"""`verify --dry-run`: which checks would run, and why."""

from collections.abc import Mapping
from dataclasses import dataclass

from boulder.config.project import Check
from boulder.evidence.inputs import Contents
from boulder.evidence.keys import signing_key
from boulder.evidence.result import Reuse
from boulder.repo.tree import Tree
from boulder.reuse.memory import Hit, Memory, Miss
from boulder.runs.project import Repo


@dataclass(frozen=True)
class Forecast:
    reason: str
    reused: Reuse | None = None


def forecasts(
    repo: Repo, checks: Mapping[str, Check], tree: Tree, *, fresh: bool
) -> dict[str, Forecast]:
    key = signing_key(create=False)
    memory = Memory(repo, key, Contents(tree), checks) if key else None

    def look_up(name: str) -> Hit | Miss:
        if checks[name].inputs is None:
            return Miss("it has no `inputs`")
        if fresh:
            return Miss("--fresh was given")
        if memory is None:
            return Miss("no key has signed a pass here")
        return memory.explain(name)

    return {name: _forecast(look_up(name)) for name in checks}


def _forecast(found: Hit | Miss) -> Forecast:
    if isinstance(found, Hit):
        return Forecast("would be reused", found.facts.reused)
    return Forecast(f"would run: {found.reason}")
