"""An empty folder, a fresh HOME, and a wrapper that has just been shown to hide the workspace."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from boulder.handoff.adapters.access import SYSTEM, Access, hidden_folders, is_inside, route
from boulder.handoff.adapters.base import unconfined
from boulder.handoff.adapters.masking import quoted
from boulder.handoff.adapters.program import Program
from boulder.handoff.adapters.scratch import scratch_folder
from boulder.handoff.adapters.wrappers import wrappers
from boulder.repo import limits
from boulder.repo.listing import peek
from boulder.repo.process import Ended, supervise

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
