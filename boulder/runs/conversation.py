"""What a run remembers of its exchange with outside models."""

from collections.abc import Callable
from typing import Literal

from boulder.evidence.statements import Result
from boulder.schema import Model

# In the place of a definition's name.
WHOLE_FILE = ""
UNSEEN_REWRITE = "change.unseen_rewrite"
DEFAULT_BUDGET = 16_000  # bytes, for a packet's outlines

Turn = Literal["plan", "execute", "person"]


class Replaced(Model):
    """A body that a reply replaced though its author was never shown it, with its old lines."""

    path: str
    name: str
    lines: list[str]


class Reply(Model):
    """A reply that was applied, which makes one round, and what `verify` last said of it."""

    journal: str  # the file that `execute --undo` takes it back by
    replaced: list[Replaced] = []
    written: list[str] = []  # the shape of each body that is all its author's own
    failures: int | None = None  # None until it is verified
    concerns: list[str] = []
    is_undone: bool = False


class PacketOptions(Model):
    """How `handoff packet` was last called for a lane. The paths are from the root."""

    adapter: str | None = None
    include: list[str] = []
    budget: int | None = None
    cut: bool = False

    def flags(self, shown: Callable[[str], str]) -> list[str]:
        flags = ["--adapter", self.adapter] if self.adapter else []
        for path in self.include:
            flags += ["--include", shown(path)]
        if self.budget == DEFAULT_BUDGET:
            flags.append("--outline")
        elif self.budget:
            flags += ["--budget", str(self.budget)]
        return [*flags, "--cut"] if self.cut else flags


class Conversation(Model):
    """The replies so far, and whose turn it is.

    A lane's model is owed a packet once it has asked or failed. It is a person's turn when only
    unseen rewrites block, which no further round can mend.
    """

    replies: list[Reply] = []
    turn: Turn | None = None
    options: dict[str, PacketOptions] = {}

    @property
    def round(self) -> int:
        return len(self.replies) + 1

    @property
    def standing(self) -> list[Reply]:
        return [reply for reply in self.replies if not reply.is_undone]

    def after_reply(self, reply: Reply) -> "Conversation":
        return self.replace(replies=[*self.replies, reply], turn=None)

    def after_undo(self, journal: str) -> "Conversation":
        return self.replace(
            replies=[r.replace(is_undone=r.is_undone or r.journal == journal) for r in self.replies]
        )

    def after_verify(self, result: Result) -> "Conversation":
        """Return it with this result as the last reply's, if that reply is still in the files."""
        if not self.replies or self.replies[-1].is_undone or result.is_quick_look:
            return self.replace(turn=_turn_after(result) if self.replies else None)
        failed = [c.annotations for c in result.configuration if c.name in result.failed_tests]
        concerns = result.scrutiny.concerns if result.scrutiny else []
        last = self.replies[-1].replace(
            failures=sum(max(check.tests.failed if check.tests else 0, 1) for check in failed),
            concerns=list(dict.fromkeys(each.id for each in concerns if not each.waived)),
        )
        return self.replace(replies=[*self.replies[:-1], last], turn=_turn_after(result))


def _turn_after(result: Result) -> Turn | None:
    if result.result != "FAILED":
        return None
    blocking = {concern.id for concern in result.scrutiny.blockers} if result.scrutiny else set()
    return "person" if blocking == {UNSEEN_REWRITE} and not result.failed_tests else "execute"
