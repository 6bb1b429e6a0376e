"""Finds a program, and the files that it must be able to read in order to start."""

from __future__ import annotations

import os
import re
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from boulder.handoff.adapters.base import quoted, unconfined
from boulder.isolation.rules import Rules
from boulder.repo import home, limits
from boulder.repo.files import peek
from boulder.repo.process import Ended, supervise
from boulder.repo.temporary import sweep, temporary_folder
from boulder.repo.workspace import is_git_root

_INTERPRETER = re.compile(r"(python|pypy|node|bun|deno|ruby|perl|php|(ba|da|z|k)?sh|uv|java)[\d.]*")
_SCRIPT_SUFFIXES = (".py", ".pyz", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".pl", ".jar")
# Never the whole prefix: ~/.local and ~/.cargo also hold private data.
_BESIDE_BIN = ("lib", "lib64", "libexec", "ssl")
_EXEC_LINE = re.compile(r"^[ \t]*(?:exec|'''exec')[ \t]+(.*)", re.M)


class ProgramMissing(Exception):
    """Its text says what is absent, and the fix."""


@dataclass
class Program:
    """`files` are what runs, the program first. `support` is what they load."""

    files: list[Path] = field(default_factory=list)
    support: list[Path] = field(default_factory=list)
    search_path: list[Path] = field(default_factory=list)

    @property
    def path(self) -> Path:
        return self.files[0]


def which(name: str, avoid: Sequence[Path] = ()) -> Path | None:
    """Like a shell, but never relative to the current folder, which the repo controls."""
    if "/" in name:
        candidates = [Path(os.path.expanduser(name))]
    else:
        folders = [Path(entry) for entry in os.get_exec_path()]
        candidates = [f / name for f in folders if not is_inside(Path(os.path.realpath(f)), avoid)]
    runnable = (c for c in candidates if os.path.isfile(c) and os.access(c, os.X_OK))
    return next((c for c in runnable if c.is_absolute()), None)


def locate(argv: Sequence[str], avoid: Sequence[Path] = ()) -> Program:
    """The program of `argv`. Interpreters are not looked for in the folders to `avoid`."""
    path = which(argv[0])
    if path is None:
        if "/" not in argv[0]:
            raise ProgramMissing(f"{argv[0]} is not on PATH. Install it.")
        raise ProgramMissing(f"{argv[0]} is not the absolute path of a program. Correct it.")
    program = Program(search_path=[path.parent])
    _add(program, path, avoid)
    if script := _script(path.name, argv[1:]):
        if not (os.path.isabs(script) and os.path.isfile(script)):
            raise ProgramMissing(f"{script} is not the absolute path of a script. Correct it.")
        _add_file(program, Path(script))
    return program


def _script(name: str, arguments: Sequence[str]) -> str | None:
    if not _INTERPRETER.fullmatch(name):
        return None
    for word in arguments:
        if re.fullmatch(r"-[a-z]?c|-[mep]|--eval", word):
            break
        is_file = os.path.isabs(word) and os.path.isfile(word)
        if is_file or (word.endswith(_SCRIPT_SUFFIXES) and not word.startswith("-")):
            return word
    return None


def _add(program: Program, path: Path, avoid: Sequence[Path]) -> None:
    if path in program.files:
        return
    _add_file(program, path)
    head = _head(path)
    if not head.startswith("#!"):
        return
    words = head[2:].partition("\n")[0].split()
    if words and Path(words[0]).name == "env":
        words = [word for word in words[1:] if not word.startswith("-") and "=" not in word]
    if words and not _add_command(program, words[0], avoid):
        raise ProgramMissing(f"{path} needs {words[0]}, which was not found. Install it.")
    if words and words[0].endswith("sh"):
        _add_wrapped(program, head.replace("$basedir", str(path.parent)), avoid)


def _add_command(program: Program, name: str, avoid: Sequence[Path]) -> bool:
    found = which(name, avoid)
    if found:
        _add(program, found, avoid)
        if "/" not in name:
            program.search_path.insert(0, found.parent)
    return found is not None


def _add_wrapped(program: Program, script: str, avoid: Sequence[Path]) -> None:
    """pip, pnpm and version managers install shell scripts that `exec` the real program."""
    for line in _EXEC_LINE.findall(script):
        try:
            name, *arguments = shlex.split(line)
        except ValueError:
            continue
        _add_command(program, name, avoid)
        wrapped = _script(Path(name).name, arguments)
        if wrapped and os.path.isabs(wrapped) and os.path.isfile(wrapped):
            _add_file(program, Path(wrapped))


def _add_file(program: Program, path: Path) -> None:
    program.files.append(path)
    links, real = route(path)
    # A virtual environment's python is a link, and finds its packages from where the link is.
    for place in (*links, real):
        settings = place.parent.parent / "pyvenv.cfg"
        if os.path.isfile(settings):
            program.support.append(settings.parent)
            if base := re.search(r"^home *= *(/.*)", _head(settings), re.M):
                program.support += [Path(base[1]).parent / name for name in _BESIDE_BIN]
    program.support += _installation(real)


def _installation(real: Path) -> list[Path]:
    outermost_first = list(reversed(real.parents))
    for folder in outermost_first:
        if folder.name == "node_modules":
            return [folder]
        if folder.name == "Cellar":
            return [folder, folder.parent / "opt", folder.parent / "lib"]
    prefix = real.parent.parent
    if real.parent.name == "shims":
        return [prefix]
    return [prefix / name for name in _BESIDE_BIN] if real.parent.name == "bin" else []


def _head(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return os.fsdecode(file.read(8192)).replace("\0", "")
    except OSError:
        return ""


_CANARY_SECONDS = 20
# Prints the number of each argument that it can open.
_CANARY_SCRIPT = 'n=0; for p; do (exec <"$p") 2>/dev/null && echo $n; n=$((n+1)); done; echo end'
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")


@dataclass(frozen=True)
class Needs:
    """What a command gets, beyond the system's own files."""

    program: Program = field(default_factory=Program)
    read: Sequence[Path] = ()
    write: Sequence[Path] = ()
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Output:
    ended: Ended
    stdout: bytes
    stderr: str
    too_large: bool


@dataclass(frozen=True)
class Sandbox:
    confinement: str
    wrapper: list[str]
    folder: Path
    env: dict[str, str]

    @property
    def cwd(self) -> Path:
        return self.folder / "work"

    @property
    def home(self) -> Path:
        return self.folder / "home"

    def run(
        self,
        argv: Sequence[str],
        timeout: float,
        stdin: bytes = b"",
        meanwhile: Callable[[], None] = lambda: None,
    ) -> Output:
        """Calls `meanwhile` often. Raises OSError if the wrapper cannot be started."""
        streams = Path(tempfile.mkdtemp(dir=self.folder))
        (streams / "in").write_bytes(stdin)
        with (
            (streams / "in").open("rb") as given,
            (streams / "out").open("a+b") as out,
            (streams / "err").open("a+b") as err,
        ):

            def too_large() -> bool:
                return any(os.fstat(f.fileno()).st_size > limits.REPLY.size for f in (out, err))

            def should_stop() -> bool:
                meanwhile()
                return too_large()

            ended = supervise(
                [*self.wrapper, *argv],
                cwd=self.cwd,
                env=self.env,
                stdin=given,
                stdout=out,
                stderr=err,
                timeout=timeout,
                should_stop=should_stop,
            )
            out.seek(0)
            err.seek(0)
            said = err.read(limits.REPLY.size).decode(errors="replace")
            return Output(ended, out.read(limits.REPLY.size), said, too_large())

    def left_behind(self, path: Path, size: int) -> bytes:
        """A file that the command wrote. A link could lead Boulder to what the command cannot."""
        return b"" if route(path)[0] else peek(path.parent, path.name, size)


@contextmanager
def confined(root: Path, needs: Needs) -> Iterator[Sandbox]:
    """Raises `adapter.unconfined` unless some wrapper passes the canary."""
    hidden = hidden_folders(root)
    program = needs.program
    _refuse_hidden(program.files, hidden, "Install the program outside it.")
    _refuse_hidden([*needs.read, *needs.write], hidden, "Take it out of the adapter's settings.")
    with scratch_folder(hidden) as scratch:
        folder = scratch / "box"
        for name in ("work", "home", "tmp"):
            (folder / name).mkdir(parents=True)
        read = [*SYSTEM, *program.files, *program.support, *needs.read]
        access = Access.of(read, [folder, *needs.write], hidden)
        env = _environment(needs, folder)
        faults = []
        for name, wrapper in wrappers(access, hidden, scratch):
            sandbox = Sandbox(name, wrapper, folder, env)
            fault = _canary_fault(sandbox, [folder / "tmp", *program.files[:1]], hidden)
            if fault is None:
                yield sandbox
                return
            faults.append(f"{name} {fault}")
    advice = 'Install bubblewrap, or use an adapter with a "url", or "paste".'
    raise unconfined(" ".join(["No confinement works here.", *faults, advice]))


def _refuse_hidden(paths: Sequence[Path], hidden: Sequence[Path], advice: str) -> None:
    for path in paths:
        links, real = route(path)
        for folder in hidden:
            if any(is_inside(place, [folder]) for place in (*links, real)):
                what = "the workspace" if folder == hidden[0] else str(folder)
                raise unconfined(f"{path} is inside {what}, which it must not read. {advice}")


def _environment(needs: Needs, folder: Path) -> dict[str, str]:
    search = [*map(str, needs.program.search_path), *_SYSTEM_PATH]
    return {
        "PATH": os.pathsep.join(dict.fromkeys(search)),
        "LANG": os.environ.get("LANG") or "C.UTF-8",
        **needs.env,
        "HOME": str(folder / "home"),
        "TMPDIR": str(folder / "tmp"),
    }


def _canary_fault(sandbox: Sandbox, controls: list[Path], hidden: Sequence[Path]) -> str | None:
    """What is wrong with the wrapper. The canaries are things that exist, so none is written."""
    canaries = [path for folder in hidden for path in (folder, *_some_file(folder))]
    canaries.append(Path(f"/proc/{os.getpid()}/root{hidden[0]}"))
    argv = ["/bin/sh", "-c", _CANARY_SCRIPT, "canary", *map(str, [*controls, *canaries])]
    try:
        output = sandbox.run(argv, _CANARY_SECONDS)
    except OSError as error:
        return f"did not start: {error.strerror}."
    opened = output.stdout.split()
    allowed = [b"%d" % number for number in range(len(controls))]
    if opened == [*allowed, b"end"]:
        return None
    if opened[: len(allowed)] == allowed and opened[-1] == b"end":
        return "let the canary be read."
    return "failed the control read." + quoted(output.stderr, sandbox.env.values())


def _some_file(folder: Path) -> list[Path]:
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if os.path.isfile(path) and not os.path.islink(path):
                return [path]
    return []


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


def scratch_folder(hidden: Sequence[Path]) -> AbstractContextManager[Path]:
    for candidate in (os.environ.get("TMPDIR", ""), "/tmp", "/var/tmp", "/dev/shm"):
        base = Path(os.path.realpath(candidate))
        # Agents look upwards for a repo, and tell their model what they find.
        in_repo = is_inside(base, hidden) or any(map(is_git_root, (base, *base.parents)))
        if os.path.isabs(candidate) and not in_repo and os.access(base, os.W_OK):
            sweep(base)
            return temporary_folder("adapter", base)
    raise unconfined("No temporary folder lies outside every repo. Set TMPDIR to one that does.")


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
