"""The command lines that confine a command. None is trusted until it has passed the canary."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from boulder.handoff.adapters.access import Access, is_inside
from boulder.handoff.adapters.program import which

LAUNCHER = Path(__file__).with_name("launcher.py")
_MAC_PROFILE = """(version 1)
(allow default)
(deny file-read-data file-write* appleevent-send lsopen)
(deny process-info* (target others))
(allow file-read-data (literal "/") (subpath "/private/var/db") (subpath "/private/var/select"))
(allow file-read-data file-write-data (regex #"^/dev/(null|zero|u?random|fd/[0-9]+)$"))
"""


def wrappers(
    access: Access, hidden: Sequence[Path], scratch: Path
) -> Iterator[tuple[str, list[str]]]:
    """Each confinement to try, best first: its name, and the words to put before a command."""
    system: str = sys.platform
    if system == "darwin":
        yield "sandbox-exec", _sandbox_exec(access)
    if system == "linux":
        if bwrap := which("bwrap", hidden):
            yield "bubblewrap", _bubblewrap(bwrap, access)
        yield "landlock", _landlock(access, scratch)


def _bubblewrap(bwrap: Path, access: Access) -> list[str]:
    # Root would otherwise keep the right to mount, and to open any file by its handle.
    argv = [str(bwrap), "--unshare-all", "--share-net", "--die-with-parent", "--cap-drop", "ALL"]
    own = [Path("/proc"), Path("/dev")]
    for option, paths in (("--ro-bind-try", access.read), ("--bind", access.write)):
        for path in paths:
            if not is_inside(path, own):
                argv += [option, str(path), str(path)]
    for link, target in access.links.items():
        if not is_inside(link, own):
            argv += ["--symlink", target, str(link)]
    return [*argv, "--proc", "/proc", "--dev", "/dev", "--"]


def _landlock(access: Access, scratch: Path) -> list[str]:
    rules = scratch / "landlock.json"
    rules.write_text(json.dumps({"read": access.read, "write": access.write}, default=str))
    return [os.path.realpath(sys.executable), "-I", "-S", str(LAUNCHER), str(rules)]


def _sandbox_exec(access: Access) -> list[str]:
    profile = _MAC_PROFILE
    argv = ["/usr/bin/sandbox-exec"]
    # Paths go in as parameters, so that none needs quoting.
    for number, path in enumerate([*access.read, *access.write]):
        rights = "file-read-data file-write*" if path in access.write else "file-read-data"
        profile += f'(allow {rights} (subpath (param "P{number}")))\n'
        argv += ["-D", f"P{number}={path}"]
    return [*argv, "-p", profile]
