"""What a command may reach, and the words that start it under those rules."""

import json
import os
import re
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from boulder.repo.process import capture

_PACKAGE = Path(__file__).parent
_SANDBOX_EXEC = "/usr/bin/sandbox-exec"
_MAC_ADAPTER = """(version 1)
(allow default)
(deny file-read-data file-write* appleevent-send lsopen)
(deny process-info* (target others))
(allow file-read-data (literal "/") (subpath "/private/var/db") (subpath "/private/var/select"))
(allow file-read-data file-write-data (regex #"^/dev/(null|zero|u?random|fd/[0-9]+)$"))
"""
_MAC_TRIAL = """(version 1)
(allow default)
(deny file-write* appleevent-send lsopen)
(allow file-write* (regex #"^/dev/(null|zero|u?random|fd/[0-9]+|ptmx|ttys[0-9]+|dtracehelper)$"))
"""
# The C library asks these about names and users, and logs to them. It does without them.
_OF_THE_SYSTEM = re.compile(r".*/(run/(nscd|systemd|dbus|avahi-daemon)|lib/sss)/.*|/dev/log")


@dataclass(frozen=True)
class Rules:
    """What a command may reach. None sets no limit.

    With no list to read, it reads all but the unreadable files. Servers are `HOST:PORT` or a
    socket's path, and the log gets those that are refused. Memory is the most bytes for any one
    process. A command that enters an overlay, by the id of its first process, starts in `cwd`.
    """

    read: Sequence[Path] | None = None
    write: Sequence[Path] | None = None
    unreadable: Sequence[Path] = ()
    servers: Sequence[str] | None = None
    log: Path | None = None
    memory: int | None = None
    enter: int | None = None
    cwd: Path | None = None
    is_offline: bool = False

    def wrapper(self, folder: Path) -> list[str]:
        """Return the words to put before the command. They need a file in this folder."""
        system: str = sys.platform
        if system == "darwin":
            return [] if self.write is None else self._sandbox_exec(self.write)
        rules = asdict(self)
        if self.servers:
            rules["servers"] = [each for server in self.servers for each in _addresses(server)]
        file = folder / "rules.json"
        file.write_text(json.dumps(rules, default=str))
        return [*child_program("launch"), str(file)]

    def _sandbox_exec(self, write: Sequence[Path]) -> list[str]:
        """The last rule that fits decides. Paths go in as parameters, so none needs quoting."""
        grants = [("allow file-read-data (subpath {})", path) for path in self.read or ()]
        grants += [("deny file-read-data (literal {})", path) for path in self.unreadable]
        grants += [("allow file-read-data file-write* (subpath {})", path) for path in write]
        profile = _MAC_TRIAL if self.read is None else _MAC_ADAPTER
        if self.servers is not None:
            profile += _mac_network(self.servers)
            sockets = [*write, *(Path(each) for each in self.servers if each.startswith("/"))]
            grants += [("allow network-outbound (subpath {})", path) for path in sockets]
        argv = [_SANDBOX_EXEC]
        for number, (rule, path) in enumerate(grants):
            profile += "(" + rule.format(f'(param "P{number}")') + ")\n"
            argv += ["-D", f"P{number}={path}"]
        return [*argv, "-p", profile]


def child_program(name: str) -> list[str]:
    """Return the command for a module of `child`, which then takes its arguments."""
    code = f"import sys; sys.path.append(sys.argv[1]); from child.{name} import main"
    python = os.path.realpath(sys.executable)
    return [python, "-IS", "-c", f"{code}; sys.exit(main(*sys.argv[2:]))", str(_PACKAGE)]


def refused_servers(log: Path) -> list[str]:
    """Return the servers that a command was kept from, as `network` would name them."""
    if not log.exists():
        return []
    from boulder.isolation.child.connections import listeners

    ports = {str(port) for _, port, _ in listeners()}
    servers = []
    for server in os.fsdecode(log.read_bytes()).splitlines():
        host, _, port = server.rpartition(":")
        if host.startswith("127.") or host in ("::1", "0.0.0.0", "::"):
            # A test may be waiting for a server of its own, or want a port that is closed.
            servers += [f"localhost:{port}"] if port in ports else []
        elif not _OF_THE_SYSTEM.fullmatch(server):
            servers.append(f"[{host}]:{port}" if ":" in host else server)
    return list(dict.fromkeys(servers))


def _addresses(server: str) -> Iterator[str]:
    if server.startswith("/"):
        yield os.path.realpath(server)
        return
    yield server
    host, _, port = server.rpartition(":")
    with suppress(OSError):
        found = {str(each[4][0]) for each in socket.getaddrinfo(host.strip("[]"), port)}
        if not found.isdisjoint(("127.0.0.1", "::1")):
            found |= {"127.0.0.1", "::1", "0.0.0.0", "::"}
        yield from (f"{address}:{port}" for address in sorted(found))


def _mac_network(servers: Sequence[str]) -> str:
    """sandbox-exec knows only this machine and all others, so old servers are denied by port."""
    listing = capture(["/usr/sbin/netstat", "-anp", "tcp"], cwd=Path("/"), env={}).stdout
    old = re.findall(r"\.(\d+) +\S+ +LISTEN", os.fsdecode(listing))
    rules = ["deny network-outbound", 'allow network-outbound (remote ip "localhost:*")']
    rules += [f'deny network-outbound (remote ip "localhost:{port}")' for port in old]
    for host, _, port in (each.rpartition(":") for each in servers if not each.startswith("/")):
        where = "localhost" if host in ("localhost", "127.0.0.1", "[::1]") else "*"
        rules.append(f'allow network-outbound (remote ip "{where}:{port}")')
        rules.append('allow network-outbound (literal "/private/var/run/mDNSResponder")')
    return "".join(f"({rule})\n" for rule in rules)
