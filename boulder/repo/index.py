"""An index of Boulder's own: the real one's names and modes, but none of its flags or times.

git skips a file whose size, inode, mtime and ctime are as noted, and no program can set a ctime
back. But git compares whole seconds, so a file that was read just after it changed is "recent":
its times are dropped if its ctime moves at all, and are never kept for the next command.

Between commands the index is kept in the user's own folder, where no change to a repo can reach.
"""

import hashlib
import logging
import os
import re
import shutil
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from boulder.errors import BoulderError, named
from boulder.repo.cache import Cache
from boulder.repo.git import Git
from boulder.repo.workspace import RECORDS, State, state_dir

RECORD_FILE = re.compile(rf"{RECORDS}/[0-9a-f]{{64}}\.json")

_SETTINGS = (
    *("-c", "core.sparseCheckout=false"),
    *("-c", "index.sparse=false"),
    *("-c", "core.looseCompression=0"),
    *("-c", "core.fsync=none"),
)
_CONVERTING = ("core.", "filter.", "attr.", "extensions.")
_ATTRIBUTES = ".gitattributes"
_RECORD_ENTRY = re.compile(rb"\0[^\t]+\t%b(?=\0)" % RECORD_FILE.pattern.encode())
_UNMERGED_ENTRY = re.compile(rb"\0[^\t]+ [123]\t([^\0]+)")
# Some file systems round a time down to two seconds.
_RECENT_NS = 2 * 10**9
_INDEXES_KEPT = 30

_log = logging.getLogger(__name__)


class KeptIndex(NamedTuple):
    """An earlier command's index file, with its entries and its `ScratchIndex.conversions`."""

    conversions: str
    listing: bytes
    file: bytes


class ScratchIndex:
    """An index in a temporary folder. Its `git` uses it, and writes objects to that folder."""

    def __init__(self, real: Git, folder: Path) -> None:
        (folder / "objects/info").mkdir(parents=True)
        (folder / "objects/info/alternates").write_bytes(bytes(real.own_path("objects")) + b"\n")
        self.real = real
        self.file = folder / "index"
        own = {"GIT_INDEX_FILE": str(self.file), "GIT_OBJECT_DIRECTORY": str(folder / "objects")}
        self.git = Git(real.root, {**real.env, **own})
        self._recent: dict[str, int] = {}
        self._key = hashlib.sha256(bytes(real.root)).hexdigest()[:32]

    @cached_property
    def listing(self) -> bytes:
        """The real index's entries but for records, as `git ls-files --stage -z` prints them."""
        entries = self.real.run("ls-files", "-z", "--stage")
        if entries.count(b" 0\t") != entries.count(b"\0"):
            _refuse_unmerged(entries)
        return without_records(entries)

    @cached_property
    def settings(self) -> dict[str, str]:
        """The configuration of git. A key with no value means true."""
        items = (item.partition("\n") for item in self.real.paths("config", "--list", "-z"))
        return {key: value if has_value else "true" for key, has_value, value in items}

    def is_set(self, key: str, *, default: bool) -> bool:
        if key not in self.settings:
            return default
        return self.settings[key].lower() not in ("false", "no", "off", "0", "")

    def update(self, paths: Collection[str], *options: str) -> None:
        if paths:
            write_with(self.git, "update-index", *options, "-z", "--stdin", stdin=joined(paths))

    def start_from(self, kept: KeptIndex | None) -> None:
        """Hold the real index's entries, with the times that `kept` has for the same ones."""
        self.file.unlink(missing_ok=True)
        if kept is None:
            set_entries(self.git, self.listing)
            return
        self.file.write_bytes(kept.file)
        if kept.listing != self.listing:
            old, new = set(kept.listing.split(b"\0")), set(self.listing.split(b"\0"))
            removed = (b"0 " + entry.partition(b" ")[2] for entry in sorted(old - new))  # mode 0
            set_entries(self.git, b"".join(e + b"\0" for e in (*removed, *sorted(new - old))))

    def refresh(self, paths: Iterable[str]) -> None:
        """Compare the bytes of `paths`, which are all whose times differ, without storing them."""
        with self.reading(paths):
            write_with(self.git, "update-index", "-q", "--refresh")

    @contextmanager
    def reading(self, paths: Iterable[str]) -> Iterator[None]:
        """Note which of the files that git reads in this block are recent."""
        long_ago = time.time_ns() - _RECENT_NS
        yield
        ctimes = ((path, self._ctime(path)) for path in paths)
        self._recent.update((path, ctime) for path, ctime in ctimes if ctime > long_ago)

    def drop_doubtful_times(self) -> None:
        """Have git read again each recent file whose ctime has moved."""
        if moved := {path for path, ctime in self._recent.items() if self._ctime(path) != ctime}:
            _drop_times(self.git, self.git.run("ls-files", "-z", "--stage"), moved)
            self._recent = {path: at for path, at in self._recent.items() if path not in moved}

    def load_kept(self) -> KeptIndex | None:
        data = self._cache.get(self._key) if self._cache else None
        if data is None:
            return None
        conversions, size, rest = data.split(b" ", 2)
        return KeptIndex(conversions.decode(), rest[: int(size)], rest[int(size) :])

    def keep(self, conversions: str) -> None:
        """Keep it for the next command. Its entries must still be those of the real index."""
        if self._cache is None:
            return
        _log.debug("keeping the files' times for the next command")
        write_tree(self.git)  # notes each folder's id in the index
        copy = shutil.copyfile(self.file, self.file.with_name("index-kept"))
        if self._recent:
            _drop_times(self.git.with_index(copy), self.listing, self._recent)
        with suppress(OSError):  # as in an agent's sandbox
            state_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
        header = f"{conversions} {len(self.listing)} ".encode()
        self._cache.put(self._key, b"".join([header, self.listing, copy.read_bytes()]))

    @cached_property
    def _cache(self) -> Cache | None:
        folder = Path(os.path.realpath(state_dir() / "trees"))
        if folder.is_relative_to(self.git.root):
            return None
        return Cache(State(folder.parent), folder.name, _INDEXES_KEPT, under=".")

    def conversions(self, untracked: Iterable[str]) -> str:
        """Return a digest of the settings and attributes that turn a file's bytes into a blob."""
        settings = [item for item in self.settings.items() if item[0].startswith(_CONVERTING)]
        users = os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/attributes")
        files = [
            str(self.real.own_path("info/attributes")),
            self.settings.get("core.attributesfile", users),
            *self._tracked_attributes(),
            *(path for path in untracked if path.endswith(_ATTRIBUTES)),
        ]
        digest = hashlib.sha256(ascii(settings).encode())
        for file in files:
            with suppress(OSError):
                found = os.stat(self.git.root / os.path.expanduser(file))
                digest.update(ascii((file, found.st_ino, found.st_ctime_ns)).encode())
        return digest.hexdigest()

    def _tracked_attributes(self) -> Iterator[str]:
        for found in re.finditer(re.escape(_ATTRIBUTES).encode() + b"\0", self.listing):
            start = self.listing.rfind(b"\0", 0, found.start()) + 1
            yield path_of(self.listing[start : found.end() - 1])

    def _ctime(self, path: str) -> int:
        try:
            return os.lstat(f"{self.git.root}/{path}").st_ctime_ns
        except OSError:
            return 0


def _refuse_unmerged(entries: bytes) -> None:
    if paths := sorted({*map(os.fsdecode, _UNMERGED_ENTRY.findall(b"\0" + entries))}):
        message = f"Unmerged: {named(paths)}. Resolve them and run `git add`."
        raise BoulderError("tree.unmerged", message)


def _drop_times(git: Git, entries: bytes, paths: Collection[str]) -> None:
    set_entries(git, b"".join(e + b"\0" for e in entries.split(b"\0") if path_of(e) in paths))


def write_with(git: Git, *args: str, stdin: bytes = b"") -> bytes:
    """Run a command that writes to a scratch index or its objects."""
    return git.run(*_SETTINGS, *args, stdin=stdin)


def set_entries(git: Git, entries: bytes) -> None:
    """Put entries, as `ls-tree -z` or `ls-files --stage -z` prints them, in a scratch index."""
    write_with(git, "update-index", "-z", "--index-info", stdin=entries)


def write_tree(git: Git) -> str:
    """Return the id of a scratch index's tree."""
    return write_with(git, "write-tree", "--missing-ok").decode().strip()


def without_records(entries: bytes) -> bytes:
    if f"\t{RECORDS}/".encode() not in entries:
        return entries
    return _RECORD_ENTRY.sub(b"", b"\0" + entries)[1:]


def joined(fields: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{field}\0" for field in fields))


def path_of(entry: bytes) -> str:
    return os.fsdecode(entry.partition(b"\t")[2])


def paths_of(entries: bytes) -> list[str]:
    return [entry.partition("\t")[2] for entry in os.fsdecode(entries).split("\0")[:-1]]


def paths_with_mode(entries: bytes, mode: str) -> list[str]:
    if f"{mode} ".encode() not in entries:
        return []
    pattern = f"\0{mode} [^\t]+\t([^\0]+)".encode()
    return [os.fsdecode(path) for path in re.findall(pattern, b"\0" + entries)]
