"""The command lines that confine a command. None is trusted until it has passed the canary."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from boulder.handoff.adapters.access import Access, is_inside
from boulder.handoff.adapters.program import which
from boulder.isolation.rules import Rules


def wrappers(
    access: Access, hidden: Sequence[Path], scratch: Path
) -> Iterator[tuple[str, list[str]]]:
    """Each confinement to try, best first: its name, and the words to put before a command."""
    system: str = sys.platform
    rules = Rules(read=access.read, write=access.write)
    if system == "darwin":
        yield "sandbox-exec", rules.wrapper(scratch)
    if system == "linux":
        if bwrap := which("bwrap", hidden):
            yield "bubblewrap", _bubblewrap(bwrap, access)
        yield "landlock", rules.wrapper(scratch)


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
