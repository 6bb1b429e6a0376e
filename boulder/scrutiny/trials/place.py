"""What each way of isolation gives a trial."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from boulder.config.project import Check
from boulder.isolation.rules import Rules
from boulder.scrutiny.trials.variants import Content


@dataclass(frozen=True)
class Place:
    """A variant that is ready to run. The check sees it at `root`, and Boulder at `disk`."""

    root: Path
    disk: Path
    rules: Rules
    fit: Callable[[Check], Check]


class Places(Protocol):
    def place(
        self, files: Mapping[str, Content], check: Check, servers: Sequence[str] | None
    ) -> AbstractContextManager[Place]:
        """Write the variant, and throw away all that happened to it afterwards.

        With None for the servers, it may reach any.
        """
