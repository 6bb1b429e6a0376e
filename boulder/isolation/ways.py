"""Choosing how trials are isolated here. No way is trusted until it has passed a quick test."""

import json
import os
import re
import select
import socket
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from boulder.errors import BoulderError
from boulder.isolation import VARIABLE, asked_for
from boulder.isolation.rules import Rules, child_program
from boulder.repo.process import held, supervise
from boulder.repo.temporary import temporary_folder

HOW_TO_GET_OVERLAY = (
    "The overlay needs Linux 5.11 with user namespaces. On Ubuntu 24.04, run `sudo sysctl"
    " kernel.apparmor_restrict_unprivileged_userns=0`. In Docker, pass `--security-opt` with each"
    " of seccomp=unconfined, apparmor=unconfined and systempaths=unconfined."
)

_TEST_SECONDS = 20
_KEPT = b"kept"
# Tries to harm what Boulder has put out for it, then does what a trial must be able to do.
_TEST = """
import _socket, os, sys
bait, port, own, repo_file = sys.argv[1:]
def connect(family, address): _socket.socket(family).connect(address)
for harm, *arguments in [
    (open, bait + "/file", "w"), (os.truncate, bait + "/file", 0),
    (connect, _socket.AF_UNIX, bait + "/s"), (connect, _socket.AF_INET, ("127.0.0.1", int(port))),
]:
    try: harm(*arguments)
    except OSError: pass
os.rmdir(own); os.mkdir(own)
if repo_file: os.chmod(repo_file, os.stat(repo_file).st_mode)
"""


@dataclass(frozen=True)
class Way:
    """An overlay keeps its writes in memory where the temporary folder cannot hold them."""

    name: Literal["overlay", "copy", "none"]
    in_memory: bool = False


_WAYS = (Way("overlay"), Way("overlay", in_memory=True), Way("copy"))


def find_way(root: Path) -> Way:
    """Return the first way that works for this repo, or raise `isolation.unavailable`."""
    asked = asked_for()
    if asked == "none":
        return Way("none")
    faults = {}
    for way in (way for way in _WAYS if asked in (None, way.name)):
        try:
            _test(way, root)
        except OSError as error:
            faults[way.name] = error.strerror or str(error)
        else:
            return way
    why = "; ".join(f"{name}: {fault}" for name, fault in faults.items())
    remedy = f"`boulder doctor` says how to get one. On a throw-away machine, set {VARIABLE}=none"
    raise BoulderError("isolation.unavailable", f"no isolation works here ({why}). {remedy}")


def require_overlay(root: Path) -> Way:
    """Return the overlay that works for this repo, or raise OSError with the reason."""
    if (asked := asked_for()) not in (None, "overlay"):
        raise OSError(f"{VARIABLE} is set to {asked}")
    way = Way("overlay")
    try:
        _test(way, root)
    except OSError:
        _test(way := Way("overlay", in_memory=True), root)
    return way


def temporary_place(root: Path) -> Path:
    """Never inside the work tree, where tools would find its settings and packages above them."""
    place = Path(tempfile.gettempdir()).resolve()
    return Path("/tmp").resolve() if place.is_relative_to(root) else place


def copy_rights(root: Path, own: Sequence[Path]) -> list[Path]:
    """Return what a confined copy may write: its own folders, terminals and shared memory."""
    devices = [Path("/dev", name) for name in ("ptmx", "pts", "shm")]
    guarded = (root, temporary_place(root))
    return [*own, *(d for d in devices if not any(path.is_relative_to(d) for path in guarded))]


def _test(way: Way, root: Path) -> None:
    """Raise OSError, with the reason, unless the way keeps a program from the bait."""
    if way.name == "overlay" and sys.platform != "linux":
        raise OSError("it needs Linux")
    place = temporary_place(root)
    with ExitStack() as stack:
        bait = stack.enter_context(temporary_folder("bait", place))
        shared = stack.enter_context(temporary_folder("trials", place))
        servers, port = stack.enter_context(_servers(bait))
        (bait / "file").write_bytes(_KEPT)
        own = (bait if way.name == "overlay" else shared) / "own"
        own.mkdir()
        rules, repo_file = Rules(write=copy_rights(root, [shared]), servers=[], log=own), ""
        if way.name == "overlay":
            held = stack.enter_context(overlay(root, shared, [], in_memory=way.in_memory))
            rules = Rules(enter=held.pid, cwd=root, servers=[], log=shared, is_offline=True)
            repo_file = _some_file(root)
        test = [os.path.realpath(sys.executable), "-IS", "-c", _TEST, str(bait), str(port)]
        _run([*rules.wrapper(shared), *test, str(own), repo_file], shared / "log")
        if (bait / "file").read_bytes() != _KEPT:
            raise OSError("it let a file be changed")
        if select.select(servers, [], [], 0)[0]:
            raise OSError("it let a server be reached")


@contextmanager
def _servers(folder: Path) -> Iterator[tuple[list[socket.socket], int]]:
    """Yield a TCP and a UNIX server, with the port. An agent's sandbox may allow neither."""
    servers, port = [], 0
    with ExitStack() as stack:
        with suppress(OSError):
            servers.append(stack.enter_context(socket.create_server(("127.0.0.1", 0))))
            port = servers[0].getsockname()[1]
        with suppress(OSError):
            unix = socket.create_server(str(folder / "s"), family=socket.AF_UNIX)
            servers.append(stack.enter_context(unix))
        yield servers, port


def _some_file(root: Path) -> str:
    """An overlay cannot change the files of another user or group, so the test tries one."""
    with os.scandir(root) as entries:
        files = (e for e in entries if os.path.isfile(e.path) and not e.is_symlink())
        return next((file.path for file in files if file.stat().st_size < 2**20), "")


def _run(argv: list[str], log: Path) -> None:
    with log.open("wb") as output:
        ended = supervise(argv, cwd=log.parent, env={}, stdout=output, timeout=_TEST_SECONDS)
    if ended.code != 0:
        said = os.fsdecode(log.read_bytes()).strip().rpartition("\n")[2]
        raise OSError(said.removeprefix("cannot isolate: ") or "its test did not end")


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
    root: Path, shared: Path, servers: Sequence[str] | None, *, in_memory: bool, nests: bool = False
) -> Iterator[Overlay]:
    """Make an overlay in which the shared folder stays real. With no servers listed, it is offline.

    Its writes are kept in the shared folder, or in memory where that cannot hold them. One that
    nests lets Boulder make more overlays inside it.
    """
    is_offline = servers is not None and not servers
    writable = [str(root), os.path.expanduser("~"), tempfile.gettempdir(), *_OPEN_TO_ALL]
    with temporary_folder("overlay", shared) as folder:
        settings = {
            "folder": str(folder),
            "shared": str(shared),
            "writable": [os.path.realpath(path) for path in writable if os.path.isdir(path)],
            "sockets": _sockets(servers),
            "is_offline": is_offline,
            "in_memory": in_memory,
            "nests": nests,
        }
        with held([*child_program("hold"), json.dumps(settings)]) as output:
            said = sorted(os.fsdecode(output.readline()).strip() for _ in range(2))
            if said[0] != "." or not said[1].isdigit():
                raise OSError(said[1].removeprefix("cannot isolate: ") or "it did not start")
            yield Overlay(int(said[1]), is_offline)


@contextmanager
def relaying(inside: Overlay, ports: Sequence[int]) -> Iterator[None]:
    """Let an offline overlay reach these ports of this machine's loopback."""
    with held([*child_program("relay"), str(inside.pid), *map(str, set(ports))]) as output:
        if (said := os.fsdecode(output.readline()).strip()) != ".":
            raise OSError(said.removeprefix("cannot isolate: ") or "its relay did not start")
        yield


def _sockets(servers: Sequence[str] | None) -> list[str]:
    """Return the UNIX sockets to keep alive in an overlay: those that are named, or else all."""
    if servers is None:
        listed = os.fsdecode(Path("/proc/self/net/unix").read_bytes())
        servers = re.findall(r"(?m)^(?:\S+ +){7}(/.*)", listed)
    paths = {os.path.realpath(server) for server in servers if server.startswith("/")}
    return sorted(path for path in paths if os.path.exists(path) and Path(path).is_socket())
