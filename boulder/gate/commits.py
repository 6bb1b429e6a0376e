"""The first-parent history, with the records that each commit brought."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from boulder.evidence.keys import TRUSTED_KEYS
from boulder.evidence.records import Record
from boulder.evidence.statements import RunRecord
from boulder.repo.git import Git
from boulder.repo.history import tree_ids
from boulder.repo.tree import RECORD_FILE
from boulder.repo.workspace import RECORDS

CommitStatus = Literal["verified", "verified-before-merge", "covered", "no-record"]

_LOG = ("log", "-z", "--first-parent", "--reverse")
_FILES = ("--root", "-m", "--raw", "--no-abbrev", "--no-renames")


@dataclass(frozen=True)
class Commit:
    """`brought` has the blob of each record that it wrote, and `keys` that of the trusted keys.

    `has_strays` means that it wrote some other file beside the records.
    The rest is the audit's: `basis` vouches for the commit, and `work` has the records of the
    runs that made it. `untrusted` means that only a key which is not trusted vouches for it.
    """

    id: str
    time: datetime
    subject: str
    brought: dict[str, str] = field(default_factory=dict)
    keys: str | None = None
    has_strays: bool = False
    status: CommitStatus = "no-record"
    basis: tuple[Record, ...] = ()
    work: tuple[Record, ...] = ()
    untrusted: bool = False

    @property
    def records(self) -> list[str]:
        return list(dict.fromkeys(record.id for record in (*self.work, *self.basis)))

    @property
    def tasks(self) -> list[str]:
        """A squash may hold several."""
        runs = [record.predicate for record in self.work]
        return list(dict.fromkeys(r.task for r in runs if isinstance(r, RunRecord) and r.task))

    @property
    def task(self) -> str | None:
        return next(iter(self.tasks), None)


def first_parents(git: Git, head: str) -> list[Commit]:
    """Oldest first."""
    written = _files_written(git, head)
    commits = []
    for line in git.paths(*_LOG, "--format=%H %ct %s", head, "--"):
        commit, seconds, subject = line.split(" ", 2)
        files = written.get(commit, {})
        brought = {
            path[-69:-5]: blob
            for path, blob in files.items()
            if RECORD_FILE.fullmatch(path) and blob.strip("0")
        }
        time = datetime.fromtimestamp(int(seconds), UTC)
        has_strays = any(not RECORD_FILE.fullmatch(path) for path in files.keys() - {TRUSTED_KEYS})
        commits.append(Commit(commit, time, subject, brought, files.get(TRUSTED_KEYS), has_strays))
    return commits


def trees_of(git: Git, history: Sequence[Commit], first: int = 0) -> dict[int, str]:
    """The tree id of each commit from `first` on, by its place."""
    has_strays = any(commit.has_strays for commit in history)
    ids = tree_ids(git, [commit.id for commit in history[first:]], has_strays=has_strays)
    return dict(enumerate(ids, first))


def _files_written(git: Git, head: str) -> dict[str, dict[str, str]]:
    """For each commit, the new blob of each record and of the keys. All zeros if it deleted one."""
    written: dict[str, dict[str, str]] = {}
    fields = iter(git.paths(*_LOG, *_FILES, "--format=%H", head, "--", RECORDS, TRUSTED_KEYS))
    for text in fields:
        if text.lstrip().startswith(":"):
            written[next(reversed(written))][next(fields)] = text.split()[3]
        else:
            written[text.strip()] = {}
    return written
