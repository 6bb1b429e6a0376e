"""Where evidence lies: records in the work tree or in a commit, and local results."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from boulder.errors import BoulderError
from boulder.evidence.keys import (
    TRUSTED_KEYS,
    Keyring,
    PublicKey,
    Trust,
    in_ci,
    parse_trust,
    public_key,
    signing_key,
)
from boulder.evidence.records import Record, Signed, examine
from boulder.repo import limits
from boulder.repo.files import read_file
from boulder.repo.git import Git
from boulder.repo.history import default_tip
from boulder.repo.index import RECORD_FILE
from boulder.repo.tree import Tree
from boulder.repo.workspace import RECORDS, RESULTS, State

EVIDENCE_BRANCH = "boulder-evidence"

_LOGS = f"{RESULTS}/logs"
_LAST_TREE = f"{RESULTS}/last.manifest"
_OUTPUTS = f"{RESULTS}/outputs.txt"
_LOGS_KEPT = 20


def record_path(record_id: str) -> str:
    return f"{RECORDS}/{record_id}.json"


@dataclass(frozen=True)
class Records:
    """The records in the work tree, and the keys that it trusts."""

    state: State

    def trust(self) -> Trust:
        return parse_trust(self.state.read(TRUSTED_KEYS, limits.CONFIG))

    def keyring(self) -> Keyring:
        return self.trust().keys

    def ids(self) -> list[str]:
        names = self.state.names(RECORDS)
        return [name[:64] for name in names if RECORD_FILE.fullmatch(f"{RECORDS}/{name}")]

    def read(self, record_id: str, keys: Keyring) -> Record:
        data = self.state.read(record_path(record_id), limits.RECORD)
        return examine(data or b"", record_id, keys)

    def all(self, keys: Keyring) -> list[Record]:
        return self.some(self.ids(), keys)

    def some(self, ids: Iterable[str], keys: Keyring) -> list[Record]:
        """Return these records, the oldest first. One that cannot be read is invalid."""
        records = []
        for record_id in ids:
            try:
                records.append(self.read(record_id, keys))
            except BoulderError as error:
                records.append(Record(record_id, "invalid", problem=error.message))
        return sorted(records, key=lambda record: record.time)

    def add(self, signed: Signed) -> str:
        path = record_path(signed.id)
        self.state.write(path, limits.RECORD.check(signed.to_bytes(), "The new record"))
        return path


@dataclass(frozen=True)
class Results:
    """What `verify` leaves in evidence/results/, named by tree so that a lookup reads few files."""

    state: State

    def add(self, tree: Tree, signed: Signed) -> str:
        path = f"{RESULTS}/{tree.id[:12]}-{signed.id[:16]}.json"
        self.state.write(path, signed.to_bytes())
        return path

    def for_tree(self, tree: str, keys: Keyring) -> list[Record]:
        """Return a tree's results, the oldest first, and the invalid ones before all."""
        records = []
        for name in self.state.names(RESULTS):
            if found := re.fullmatch(rf"{tree[:12]}-([0-9a-f]{{16}})\.json", name):
                data = self.state.read(f"{RESULTS}/{name}", limits.RECORD) or b""
                records.append(examine(data, found[1], keys))
        relevant = [r for r in records if r.status == "invalid" or (r.tree == tree and r.result)]
        return sorted(relevant, key=lambda record: record.time)

    def remember(self, tree: Tree) -> None:
        """Keep the verified tree's listing, to name what has changed since."""
        self.state.write(_LAST_TREE, tree.manifest)

    def last_tree(self) -> Tree | None:
        manifest = self.state.read(_LAST_TREE, limits.LOCAL_STATE)
        return None if manifest is None else Tree("", manifest)

    def outputs(self) -> list[str]:
        """Return patterns for the files that `verify --junit` has written into the work tree."""
        return os.fsdecode(self.state.read(_OUTPUTS, limits.CONFIG) or b"").splitlines()

    def add_output(self, pattern: str) -> None:
        self.state.write(_OUTPUTS, os.fsencode("\n".join(sorted({*self.outputs(), pattern}))))

    def new_log_folder(self) -> Path:
        for old in self.state.names(_LOGS)[:-_LOGS_KEPT]:
            shutil.rmtree(self.state.root / _LOGS / old, ignore_errors=True)
        return self.state.folder(f"{_LOGS}/{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(2).hex()}")


def committed_records(git: Git, commit: str) -> dict[str, str]:
    """Return the blob of each record in a commit, by the record's id."""
    entries = (line.partition("\t") for line in git.paths("ls-tree", "-z", commit, f"{RECORDS}/"))
    return {
        path[-69:-5]: info.split()[2] for info, _, path in entries if RECORD_FILE.fullmatch(path)
    }


def on_evidence_branch(git: Git) -> dict[str, str]:
    """Return the blob of each record that CI has signed, on any copy of its branch."""
    patterns = (f"refs/heads/{EVIDENCE_BRANCH}", f"refs/remotes/*/{EVIDENCE_BRANCH}")
    tips = git.run("for-each-ref", "--format=%(objectname)", *patterns).decode().split()
    return {i: blob for tip in tips for i, blob in committed_records(git, tip).items()}


def trust_at(git: Git, commit: str) -> Trust:
    return parse_trust(git.file_at(commit, TRUSTED_KEYS, limits.CONFIG))


def read_committed(git: Git, blobs: dict[str, str], keys: Keyring) -> Iterator[Record]:
    for record_id, data in zip(blobs, git.objects(blobs.values(), limits.RECORD), strict=True):
        yield examine(data or b"", record_id, keys)


def results_in(folder: Path, keys: Keyring) -> list[Record]:
    """Return the evidence in a folder of CI artifacts, at any depth. Other files are skipped."""
    if not folder.is_dir():
        return []
    found = []
    for path in sorted(folder.rglob("*.json")):
        if path.is_file() and not path.is_symlink():
            own_name = re.fullmatch(r"(?:[0-9a-f]{12}-)?([0-9a-f]{16}|[0-9a-f]{64})", path.stem)
            record = examine(read_file(path, limits.RECORD) or b"", own_name and own_name[1], keys)
            if own_name or record.status != "invalid":
                found.append(record)
    return found


_REFUSED = "so the gate will refuse your records"


def distrust(state: State, git: Git | None) -> str | None:
    """Return why the gate would refuse this user's key, with the remedy, or None."""
    key = signing_key(create=False)
    if key is None and in_ci():
        return None  # a pipeline's results are taken unsigned
    try:
        here = Records(state).trust()
        merged = _on_default_branch(git)
    except BoulderError as error:
        return f"The trusted keys cannot be read, {_REFUSED}. {error.message}"
    return why_distrusted(public_key(key) if key else None, here, merged)


def why_distrusted(key: PublicKey | None, here: Trust, merged: Trust) -> str | None:
    """Compare a key with the work tree's list, and the default branch's, which the gate takes."""
    if key in merged.keys.values():
        return None
    if key in merged.retired_keys.values() or key in here.retired_keys.values():
        fix = "Move signing-key.pem out of your Boulder folder to get a new one."
        return f"This repo has retired your key, {_REFUSED}. {fix}"
    if key not in here.keys.values():
        fix = "Run `boulder evidence trust NAME`, and have that change merged first."
        return f"This repo does not trust your key, {_REFUSED}. {fix}"
    if merged.keys:
        fix = f"Have the change to {TRUSTED_KEYS} merged first."
        return f"The default branch does not trust your key yet, {_REFUSED}. {fix}"
    return None


def _on_default_branch(git: Git | None) -> Trust:
    if git and (tip := default_tip(git)):
        return trust_at(git, tip)
    return Trust()
