"""Which paths a confined command may reach: a short list, less what must stay hidden."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from boulder.repo import home

# Of /etc, only what starting a program and reaching a server take: root can read all the rest.
_ETC = (
    "alternatives ca-certificates crypto-policies gai.conf gitconfig group host.conf hosts "
    "ld.so.cache ld.so.conf ld.so.conf.d localtime mime.types nsswitch.conf os-release passwd "
    "pki/ca-trust pki/tls/cert.pem pki/tls/certs pki/tls/openssl.cnf protocols resolv.conf "
    "services ssl/cert.pem ssl/certs ssl/openssl.cnf"
)
SYSTEM = (
    *map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")),
    *(Path("/etc", name) for name in _ETC.split()),
    *map(Path, ("/sys/devices/system/cpu", "/System/Library", "/System/Cryptexes")),
)
_MOST_LINKS = 40


@dataclass(frozen=True)
class Access:
    """Real paths that hold nothing hidden, and the links that lead to them."""

    read: list[Path]
    write: list[Path]
    links: dict[Path, str]

    @classmethod
    def of(cls, read: Iterable[Path], write: Iterable[Path], hidden: Sequence[Path]) -> Self:
        links: dict[Path, str] = {}

        def granted(paths: Iterable[Path]) -> list[Path]:
            found: set[Path] = set()
            for path in dict.fromkeys(paths):
                passed, real = route(path)
                if os.path.exists(real) and not any(is_inside(p, hidden) for p in (*passed, real)):
                    links.update(passed)
                    found.update(_around(real, hidden, links))
            return sorted(path for path in found if found.isdisjoint(path.parents))

        readable, writable = granted(read), granted(write)
        whole = {*readable, *writable}
        needed = {link: to for link, to in links.items() if whole.isdisjoint(link.parents)}
        return cls(readable, writable, needed)


def hidden_folders(root: Path) -> list[Path]:
    """The workspace, each other place that holds its repo, and Boulder's own folders."""
    folders = [root, home.config_dir(), home.state_dir()]
    git_dir = _pointer(root / ".git") or Path(os.path.realpath(root / ".git"))
    common = _pointer(git_dir / "commondir") or git_dir
    folders += [git_dir, common]
    # The main work tree of a linked one, or the project around a submodule.
    folders += [folder.parent for folder in (common, *common.parents) if folder.name == ".git"]
    for pointer in common.glob("worktrees/*/gitdir"):
        if other := _pointer(pointer):
            folders.append(other.parent)
    return list(dict.fromkeys(Path(os.path.realpath(folder)) for folder in folders))


def is_inside(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


def route(path: Path) -> tuple[dict[Path, str], Path]:
    """Each link on the way to `path`, with its target, and where the way ends."""
    links: dict[Path, str] = {}
    here, ahead, followed = Path("/"), list(path.parts), 0
    while ahead:
        part = ahead.pop(0)
        step = here.parent if part == ".." else here / part
        if os.path.islink(step) and followed < _MOST_LINKS:
            links[step] = os.readlink(step)
            ahead[:0] = Path(links[step]).parts
            followed += 1
        else:
            here = step
    return links, here


def _around(path: Path, hidden: Sequence[Path], links: dict[Path, str]) -> Iterator[Path]:
    """`path`, or all its parts but the hidden ones: Landlock cannot take a right back."""
    if path in hidden:
        return
    if not any(is_inside(folder, [path]) for folder in hidden):
        yield path
        return
    with suppress(OSError):
        for child in list(path.iterdir()):
            if child.is_symlink():
                links[child] = os.readlink(child)
            elif child.is_dir() or child.is_file():
                yield from _around(child, hidden, links)


def _pointer(file: Path) -> Path | None:
    """The folder that one of git's one-line files names."""
    if not os.path.isfile(file):
        return None
    with file.open("rb") as opened:
        line = os.fsdecode(opened.readline(8192)).removeprefix("gitdir:").strip()
    return Path(os.path.realpath(file.parent / line)) if line and "\0" not in line else None
