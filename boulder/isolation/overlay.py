"""The machine as it is, with every write thrown away and a loopback of its own."""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from boulder.isolation.rules import child_program
from boulder.repo.process import held
from boulder.repo.temporary import temporary_folder

_OPEN_TO_ALL = ("/tmp", "/var/tmp", "/run/lock", "/run/postgresql")


@dataclass(frozen=True)
class Overlay:
    """Namespaces that commands can enter, by the id of their first process."""

    pid: int
    is_offline: bool

    def view(self, path: Path) -> Path:
        """Return where Boulder finds a real path in there. An absolute link would lead out."""
        return Path(f"/proc/{self.pid}/root{path}")


@contextmanager
def overlay(
    root: Path, shared: Path, servers: Sequence[str] | None, *, in_memory: bool
) -> Iterator[Overlay]:
    """Make an overlay in which the shared folder stays real. With no servers listed, it is offline.

    Its writes are kept in the shared folder, or in memory where that cannot hold them.
    """
    is_offline = servers is not None and not servers
    writable = [str(root), os.path.expanduser("~"), tempfile.gettempdir(), *_OPEN_TO_ALL]
    with temporary_folder("overlay", shared) as folder:
        settings = {
            "folder": str(folder),
            "shared": str(shared),
            "writable": [os.path.realpath(path) for path in writable if os.path.isdir(path)],
            "sockets": [os.path.realpath(s) for s in servers or () if Path(s).is_socket()],
            "is_offline": is_offline,
            "in_memory": in_memory,
        }
        with held([*child_program("hold"), json.dumps(settings)]) as output:
            said = sorted(os.fsdecode(output.readline()).strip() for _ in range(2))
            if said[0] != "." or not said[1].isdigit():
                raise OSError(said[1].removeprefix("cannot isolate: ") or "it did not start")
            yield Overlay(int(said[1]), is_offline)
