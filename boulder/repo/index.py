"""An index of Boulder's own: the real one's names and modes, but none of its flags or times.

git skips a file whose size, inode, mtime and ctime are as noted, and no program can set a ctime
back. But git compares whole seconds, so a file that was read just after it changed is `recent`:
its times are dropped if its ctime moves at all, and are never kept for the next command.
"""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from boulder.errors import BoulderError, named
from boulder.repo import kept_index
from boulder.repo.git import Git
from boulder.repo.kept_index import KeptIndex
from boulder.repo.workspace import RECORDS

RECORD_FILE = re.compile(rf"{RECORDS}/[0-9a-f]{{64}}\.json")

_SETTINGS = (
    *("-c", "core.sparseCheckout=false"),
    *("-c", "index.sparse=false"),
    *("-c", "core.looseCompression=0"),
    *("-c", "core.fsync=none"),
)
_CONVERTING = ("core.", "filter.", "attr.", "extensions.")
_ATTRIBUTES = ".gitattributes"
# Some file systems round a time down to two seconds.
_RECENT_NS = 2 * 10**9


class ScratchIndex:
    """`git` uses this index, and writes objects to the scratch folder."""

    def __init__(self, real: Git, scratch: Path) -> None:
        objects = real.own_path("objects")
        (scratch / "objects/info").mkdir(parents=True)
        (scratch / "objects/info/alternates").write_bytes(bytes(objects) + b"\n")
        own = {"GIT_INDEX_FILE": scratch / "index", "GIT_OBJECT_DIRECTORY": scratch / "objects"}
        self.git = Git(real.root, {**real.env, **{name: str(path) for name, path in own.items()}})
        self.real = real
        self._file = scratch / "index"
        self._own_attributes = objects.parent / "info/attributes"
        self._recent: dict[str, int] = {}

    @cached_property
    def listing(self) -> bytes:
        """The real index's entries, but for records."""
        entries = self.real.run("ls-files", "-z", "--stage")
        if unmerged := sorted({*map(os.fsdecode, re.findall(rb"\t([^\0]+)", _unmerged(entries)))}):
            message = f"Unmerged: {named(unmerged)}. Resolve them and run `git add`."
            raise BoulderError("tree.unmerged", message)
        if f"\t{RECORDS}/".encode() in entries:
            record = f"\0[^\t]+\t{RECORD_FILE.pattern}(?=\0)".encode()
            entries = re.sub(record, b"", b"\0" + entries)[1:]
        return entries

    @cached_property
    def settings(self) -> dict[str, str]:
        """git's configuration. A key with no value means true."""
        items = (item.partition("\n") for item in self.real.paths("config", "--list", "-z"))
        return {key: value if has_value else "true" for key, has_value, value in items}

    def is_set(self, key: str, *, default: bool) -> bool:
        if key not in self.settings:
            return default
        return self.settings[key].lower() not in ("false", "no", "off", "0", "")

    def write(self, *args: str, stdin: bytes = b"") -> bytes:
        return write_with(self.git, *args, stdin=stdin)

    def update(self, paths: Collection[str], *options: str) -> None:
        if paths:
            self.write("update-index", *options, "-z", "--stdin", stdin=joined(paths))

    def start_from(self, kept: KeptIndex | None) -> None:
        """Hold the real index's entries, with the times that `kept` has for the same ones."""
        self._file.unlink(missing_ok=True)
        changes = self.listing
        if kept:
            self._file.write_bytes(kept.index)
            changes = _changes(kept.listing, self.listing)
        if changes or not kept:
            self.write("update-index", "-z", "--index-info", stdin=changes)

    def refresh(self, paths: Iterable[str]) -> None:
        """Compare the bytes of `paths`, which are all whose times differ, without storing them."""
        with self.reading(paths):
            self.write("update-index", "-q", "--refresh")

    @contextmanager
    def reading(self, paths: Iterable[str]) -> Iterator[None]:
        long_ago = time.time_ns() - _RECENT_NS
        yield
        ctimes = ((path, self._ctime(path)) for path in paths)
        self._recent.update((path, ctime) for path, ctime in ctimes if ctime > long_ago)

    def drop_doubtful_times(self) -> None:
        if moved := {path for path, ctime in self._recent.items() if self._ctime(path) != ctime}:
            _drop_times(self.git, self.git.run("ls-files", "-z", "--stage"), moved)
            self._recent = {path: at for path, at in self._recent.items() if path not in moved}

    def keep(self, conversions: str) -> None:
        """Call it while the entries are still the real index's, whose blobs the repo has."""
        self.write("write-tree", "--missing-ok")  # notes each folder's id in the index
        copy = shutil.copyfile(self._file, self._file.with_name("index-kept"))
        if self._recent:
            git = Git(self.git.root, {**self.git.env, "GIT_INDEX_FILE": str(copy)})
            _drop_times(git, self.listing, self._recent)
        kept_index.save(self.git.root, KeptIndex(conversions, self.listing, copy.read_bytes()))

    def conversions(self, untracked: Iterable[str]) -> str:
        """A digest of the settings and attributes that turn a file's bytes into a blob."""
        settings = [item for item in self.settings.items() if item[0].startswith(_CONVERTING)]
        own = [*self._tracked_attributes(), *(p for p in untracked if p.endswith(_ATTRIBUTES))]
        users = os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/attributes")
        files = [str(self._own_attributes), self.settings.get("core.attributesfile", users), *own]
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


def write_with(git: Git, *args: str, stdin: bytes = b"") -> bytes:
    return git.run(*_SETTINGS, *args, stdin=stdin)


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


def _unmerged(entries: bytes) -> bytes:
    if entries.count(b" 0\t") == entries.count(b"\0"):
        return b""
    return b"\0".join(re.findall(b"\0([^\t]+ [123]\t[^\0]+)", b"\0" + entries))


def _changes(before: bytes, after: bytes) -> bytes:
    """For `--index-info`, where mode 0 removes a path."""
    if before == after:
        return b""
    old, new = set(before.split(b"\0")), set(after.split(b"\0"))
    removed = (b"0 " + entry.partition(b" ")[2] for entry in sorted(old - new))
    return b"".join(entry + b"\0" for entry in (*removed, *sorted(new - old)))


def _drop_times(git: Git, entries: bytes, paths: Collection[str]) -> None:
    doubtful = [entry + b"\0" for entry in entries.split(b"\0") if path_of(entry) in paths]
    write_with(git, "update-index", "-z", "--index-info", stdin=b"".join(doubtful))
