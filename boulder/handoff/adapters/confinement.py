"""Runs an adapter's command where it can read the repo or reach the network, but never both.

It gets a fresh HOME, the system's files and what its program needs in order to start. No wrapper
is trusted until it has just been shown to hide what it must.
"""

import os
import re
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from boulder.errors import BoulderError
from boulder.handoff.adapters import quoted, unconfined
from boulder.isolation.rules import Rules
from boulder.isolation.ways import HOW_TO_GET_OVERLAY, Overlay, overlay, relaying, require_overlay
from boulder.repo import limits
from boulder.repo.files import peek
from boulder.repo.process import Ended, supervise
from boulder.repo.temporary import sweep, temporary_folder
from boulder.repo.workspace import config_dir, is_git_root, state_dir

_INTERPRETER = re.compile(r"(python|pypy|node|bun|deno|ruby|perl|php|(ba|da|z|k)?sh|uv|java)[\d.]*")
_SCRIPT_SUFFIXES = (".py", ".pyz", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".pl", ".jar")
# Never the whole prefix: ~/.local and ~/.cargo also hold private data.
_BESIDE_BIN = ("lib", "lib64", "libexec", "ssl")
_EXEC_LINE = re.compile(r"^[ \t]*(?:exec|'''exec')[ \t]+(.*)", re.M)

_CANARY_SECONDS = 20
# Prints the number of each argument that it can open.
_CANARY_SCRIPT = 'n=0; for p; do (exec <"$p") 2>/dev/null && echo $n; n=$((n+1)); done; echo end'
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")

# Of /etc, only what starting a program and reaching a server take: root can read all the rest.
_ETC = (
    "alternatives ca-certificates crypto-policies gai.conf gitconfig group host.conf hosts "
    "ld.so.cache ld.so.conf ld.so.conf.d localtime mime.types nsswitch.conf os-release passwd "
    "pki/ca-trust pki/tls/cert.pem pki/tls/certs pki/tls/openssl.cnf protocols resolv.conf "
    "services ssl/cert.pem ssl/certs ssl/openssl.cnf"
)
_SYSTEM = (
    *map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")),
    *(Path("/etc", name) for name in _ETC.split()),
    *map(Path, ("/sys/devices/system/cpu", "/System/Library", "/System/Cryptexes")),
)
_MOST_LINKS = 40
# An overlay has its own of these.
_PROCESSES, _TERMINALS = Path("/proc"), (Path("/dev/pts"), Path("/dev/tty"))


@dataclass
class Program:
    """The files that run, the program first, with the folders that they load from."""

    files: list[Path] = field(default_factory=list)
    support: list[Path] = field(default_factory=list)
    search_path: list[Path] = field(default_factory=list)

    @property
    def path(self) -> Path:
        return self.files[0]


@dataclass(frozen=True)
class Output:
    """How a confined command ended, and what it printed."""

    ended: Ended
    stdout: bytes
    stderr: str
    too_large: bool


@dataclass(frozen=True)
class Sandbox:
    """A private folder, and the wrapper and variables that a command starts with."""

    confinement: str
    wrapper: list[str]
    folder: Path
    env: dict[str, str]

    @property
    def refused_log(self) -> Path:
        return self.folder.with_name("refused-servers")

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
        """Run a command, calling `meanwhile` often. Raise OSError if the wrapper cannot start."""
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

    def fault(self, controls: Sequence[Path], canaries: Sequence[Path]) -> str | None:
        """Return what is wrong, unless a command can open every control and no canary."""
        argv = ["/bin/sh", "-c", _CANARY_SCRIPT, "canary", *map(str, [*controls, *canaries])]
        try:
            output = self.run(argv, _CANARY_SECONDS)
        except OSError as error:
            return f"did not start: {error.strerror}."
        opened = output.stdout.split()
        allowed = [b"%d" % number for number in range(len(controls))]
        if opened == [*allowed, b"end"]:
            return None
        if opened[: len(allowed)] == allowed and opened[-1] == b"end":
            return "let the canary be read."
        return "failed the control read." + quoted(output.stderr, self.env.values())

    def left_behind(self, path: Path, size: int) -> bytes:
        """Read a file that the command wrote, following no link to what it cannot reach."""
        links, _ = _follow_links(path)
        return b"" if links else peek(path.parent, path.name, size)


@contextmanager
def confined(
    root: Path,
    program: Program,
    read: Sequence[Path] = (),
    write: Sequence[Path] = (),
    variables: Mapping[str, str] | None = None,
) -> Iterator[Sandbox]:
    """Yield a sandbox whose wrapper has just passed the canary, or raise `adapter.unconfined`."""
    hidden = hidden_folders(root)
    _refuse_hidden(program.files, root, hidden, "Install the program outside it.")
    _refuse_hidden([*read, *write], root, hidden, "Take it out of the adapter's settings.")
    faults = []
    with temporary_folder("adapter", _temporary_base(hidden)) as outer:
        folder = outer / "box"
        env = _furnish(folder, program, variables or {})
        readable = [*_SYSTEM, *program.files, *program.support, *read]
        for name, wrapper in _wrappers(readable, [folder, *write], hidden, outer):
            sandbox = Sandbox(name, wrapper, folder, env)
            fault = _canary_fault(sandbox, [folder / "tmp", *program.files[:1]], hidden)
            if fault is None:
                yield sandbox
                return
            faults.append(f"{name} {fault}")
    advice = 'Install bubblewrap, or use an adapter with a "url", or "paste".'
    raise unconfined(" ".join(["No confinement works here.", *faults, advice]))


@contextmanager
def confined_to_overlay(
    root: Path,
    program: Program,
    read: Sequence[Path],
    variables: Mapping[str, str],
    ports: Sequence[int],
) -> Iterator[tuple[Sandbox, Overlay]]:
    """Yield a sandbox that starts in an overlay of the root, and whose network is these ports."""
    hidden = hidden_folders(root)
    elsewhere = [folder for folder in hidden if not _is_inside(folder, [root])]
    outside = [path for path in (*program.files, *read) if not _is_inside(path, [root])]
    _refuse_hidden(outside, root, elsewhere, "Take it out of the adapter's settings.")
    with ExitStack() as stack:
        outer = stack.enter_context(temporary_folder("adapter", _temporary_base(hidden)))
        try:
            in_memory = require_overlay(root).in_memory
            held = stack.enter_context(overlay(root, outer, [], in_memory=in_memory))
            stack.enter_context(relaying(held, ports))
        except OSError as error:
            what = f"It sees the workspace, so it needs an overlay with its own network: {error}."
            raise unconfined(f"{what} {HOW_TO_GET_OVERLAY}") from None
        folder = outer / "box"
        sandbox = Sandbox("overlay", [], folder, _furnish(folder, program, variables))
        readable = _granted([*_SYSTEM, *program.files, *program.support, *read], hidden, {})
        rules = Rules(
            read=[*readable, _PROCESSES],
            write=[root, folder, *_TERMINALS],
            servers=[f"localhost:{port}" for port in ports],
            log=sandbox.refused_log,
            enter=held.pid,
            cwd=root,
            is_offline=True,
        )
        sandbox.wrapper.extend(rules.wrapper(outer))
        if fault := _canary_fault(sandbox, [root, *program.files[:1]], [outer, *elsewhere]):
            raise unconfined(f"It needs Landlock to keep it to its own paths, and that {fault}")
        yield sandbox, held


def _furnish(folder: Path, program: Program, variables: Mapping[str, str]) -> dict[str, str]:
    """Make a command's own folders, and return its variables."""
    for name in ("work", "home", "tmp"):
        (folder / name).mkdir(parents=True)
    search_path = dict.fromkeys([*map(str, program.search_path), *_SYSTEM_PATH])
    return {
        "PATH": os.pathsep.join(search_path),
        "LANG": os.environ.get("LANG") or "C.UTF-8",
        **variables,
        "HOME": str(folder / "home"),
        "TMPDIR": str(folder / "tmp"),
    }


def available_confinement(root: Path) -> str | None:
    """Return the name of the first wrapper that really hides the root on this machine."""
    try:
        with confined(root, Program()) as sandbox:
            return sandbox.confinement
    except BoulderError:
        return None


def hidden_folders(root: Path) -> list[Path]:
    """Return the root, each other folder that holds its repo, and Boulder's own folders."""
    folders = [root, config_dir(), state_dir()]
    git_dir = _pointer(root / ".git") or Path(os.path.realpath(root / ".git"))
    common = _pointer(git_dir / "commondir") or git_dir
    folders += [git_dir, common]
    # The main work tree of a linked one, or the project around a submodule.
    folders += [folder.parent for folder in (common, *common.parents) if folder.name == ".git"]
    for pointer in common.glob("worktrees/*/gitdir"):
        if other := _pointer(pointer):
            folders.append(other.parent)
    return list(dict.fromkeys(Path(os.path.realpath(folder)) for folder in folders))


def _pointer(file: Path) -> Path | None:
    """Return the folder that one of git's one-line files names."""
    if not os.path.isfile(file):
        return None
    with file.open("rb") as opened:
        line = os.fsdecode(opened.readline(8192)).removeprefix("gitdir:").strip()
    return Path(os.path.realpath(file.parent / line)) if line and "\0" not in line else None


def _refuse_hidden(paths: Sequence[Path], root: Path, hidden: Sequence[Path], advice: str) -> None:
    for path in paths:
        links, real = _follow_links(path)
        for folder in hidden:
            if any(_is_inside(step, [folder]) for step in (*links, real)):
                what = "the workspace" if folder == root else str(folder)
                raise unconfined(f"{path} is inside {what}, which it must not read. {advice}")


def _temporary_base(hidden: Sequence[Path]) -> Path:
    """Return a folder outside every repo: agents look upwards for one, and tell their model."""
    for candidate in (os.environ.get("TMPDIR", ""), "/tmp", "/var/tmp", "/dev/shm"):
        base = Path(os.path.realpath(candidate))
        in_repo = _is_inside(base, hidden) or any(map(is_git_root, (base, *base.parents)))
        if os.path.isabs(candidate) and not in_repo and os.access(base, os.W_OK):
            sweep(base)
            return base
    raise unconfined("No temporary folder lies outside every repo. Set TMPDIR to one that does.")


def _wrappers(
    read: Sequence[Path], write: Sequence[Path], hidden: Sequence[Path], folder: Path
) -> Iterator[tuple[str, list[str]]]:
    """Yield each confinement to try, best first, with the words to put before a command."""
    links: dict[Path, str] = {}
    read, write = _granted(read, hidden, links), _granted(write, hidden, links)
    system: str = sys.platform
    if system == "darwin":
        yield "sandbox-exec", Rules(read=read, write=write).wrapper(folder)
    if system == "linux":
        if bwrap := _which("bwrap", hidden):
            yield "bubblewrap", _bubblewrap(bwrap, read, write, links)
        yield "landlock", Rules(read=read, write=write).wrapper(folder)


def _bubblewrap(
    bwrap: Path, read: Sequence[Path], write: Sequence[Path], links: dict[Path, str]
) -> list[str]:
    # Root would otherwise keep the right to mount, and to open any file by its handle.
    argv = [str(bwrap), "--unshare-all", "--share-net", "--die-with-parent", "--cap-drop", "ALL"]
    own, bound = [Path("/proc"), Path("/dev")], {*read, *write}
    for option, paths in (("--ro-bind-try", read), ("--bind", write)):
        for path in paths:
            if not _is_inside(path, own):
                argv += [option, str(path), str(path)]
    for link, target in links.items():
        if bound.isdisjoint(link.parents) and not _is_inside(link, own):
            argv += ["--symlink", target, str(link)]
    return [*argv, "--proc", "/proc", "--dev", "/dev", "--"]


def _granted(paths: Iterable[Path], hidden: Sequence[Path], links: dict[Path, str]) -> list[Path]:
    """Return real paths that hold nothing hidden, and note the links that lead to them."""
    found: set[Path] = set()
    for path in dict.fromkeys(paths):
        passed, real = _follow_links(path)
        if os.path.exists(real) and not any(_is_inside(p, hidden) for p in (*passed, real)):
            links.update(passed)
            found.update(_around(real, hidden, links))
    return sorted(path for path in found if found.isdisjoint(path.parents))


def _around(path: Path, hidden: Sequence[Path], links: dict[Path, str]) -> Iterator[Path]:
    """Yield the path, or all its parts but the hidden ones: Landlock cannot take a right back."""
    if path in hidden:
        return
    if not any(_is_inside(folder, [path]) for folder in hidden):
        yield path
        return
    with suppress(OSError):
        for child in list(path.iterdir()):
            if child.is_symlink():
                links[child] = os.readlink(child)
            elif child.is_dir() or child.is_file():
                yield from _around(child, hidden, links)


def _follow_links(path: Path) -> tuple[dict[Path, str], Path]:
    """Return each link on the way to a path, with its target, and where the way ends."""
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


def _is_inside(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


def _canary_fault(sandbox: Sandbox, controls: list[Path], hidden: Sequence[Path]) -> str | None:
    """Return what is wrong with the wrapper. The canaries exist already, so none is written."""
    canaries = [path for folder in hidden for path in (folder, *_some_file(folder))]
    canaries.append(Path(f"/proc/{os.getpid()}/root{hidden[0]}"))
    return sandbox.fault(controls, canaries)


def _some_file(folder: Path) -> list[Path]:
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if os.path.isfile(path) and not os.path.islink(path):
                return [path]
    return []


class ProgramMissing(Exception):
    """A program cannot be started. The message says what is absent, and the fix."""


def locate(argv: Sequence[str], avoid: Sequence[Path] = ()) -> Program:
    """Return a command's program, looking for no interpreter in the folders to avoid."""
    path = _which(argv[0])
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


def _which(name: str, avoid: Sequence[Path] = ()) -> Path | None:
    """Find a program as a shell does, but never from the current folder, which is the repo's."""
    if "/" in name:
        candidates = [Path(os.path.expanduser(name))]
    else:
        folders = [Path(entry) for entry in os.get_exec_path()]
        candidates = [f / name for f in folders if not _is_inside(Path(os.path.realpath(f)), avoid)]
    runnable = (c for c in candidates if os.path.isfile(c) and os.access(c, os.X_OK))
    return next((c for c in runnable if c.is_absolute()), None)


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
    found = _which(name, avoid)
    if found:
        _add(program, found, avoid)
        if "/" not in name:
            program.search_path.insert(0, found.parent)
    return found is not None


def _add_wrapped(program: Program, script: str, avoid: Sequence[Path]) -> None:
    """Add the real program behind a script from pip, pnpm or a version manager."""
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
    links, real = _follow_links(path)
    # A virtual environment's python is a link, and finds its packages from where the link is.
    for step in (*links, real):
        settings = step.parent.parent / "pyvenv.cfg"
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
    if real.parent.name == "bin":
        return [prefix / name for name in _BESIDE_BIN]
    return []


def _head(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return os.fsdecode(file.read(8192)).replace("\0", "")
    except OSError:
        return ""
