"""A scratch index, kept between commands so that git need not read unchanged files again.

It lies in the user's own folder, where no change to a repo can reach. Whatever is wrong with it,
it is left unused, and every file is read.
"""

import hashlib
import json
import logging
import os
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from boulder.errors import BoulderError
from boulder.repo import home, limits
from boulder.repo.files import read_file, write_file

_VERSION = 1
_TREES_KEPT = 30

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class KeptIndex:
    """`listing` has the index's entries, as `git ls-files --stage -z` prints them.

    `conversions` is a digest of all that decides which blob a file's bytes become.
    """

    conversions: str
    listing: bytes
    index: bytes

    def to_bytes(self) -> bytes:
        header = {
            "version": _VERSION,
            "conversions": self.conversions,
            "listing": len(self.listing),
            "crc32": zlib.crc32(self.index, zlib.crc32(self.listing)),
        }
        return b"".join([json.dumps(header).encode(), b"\n", self.listing, self.index])


def parse(data: bytes) -> KeptIndex | None:
    start = data.find(b"\n") + 1
    try:
        header = json.loads(data[:start])
        if (header["version"], header["crc32"]) != (_VERSION, zlib.crc32(memoryview(data)[start:])):
            return None
        split = start + header["listing"]
        kept = KeptIndex(header["conversions"], data[start:split], data[split:])
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return kept if kept.index.startswith(b"DIRC") else None


def load(root: Path) -> KeptIndex | None:
    path = _path(root)
    try:
        return parse(read_file(path, limits.LOCAL_STATE) or b"") if path else None
    except (BoulderError, OSError):
        return None


def save(root: Path, kept: KeptIndex) -> None:
    path = _path(root)
    if path is None:
        return
    _log.debug("keeping the files' times for the next command")
    with suppress(OSError):  # as in an agent's sandbox
        path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_file(path, kept.to_bytes(), mode=0o600)
        for old in sorted(path.parent.iterdir(), key=os.path.getmtime)[:-_TREES_KEPT]:
            old.unlink()


def _path(root: Path) -> Path | None:
    folder = Path(os.path.realpath(home.state_dir() / "trees"))
    if folder.is_relative_to(root):
        return None
    return folder / hashlib.sha256(bytes(root)).hexdigest()[:32]
