"""One turn of the executor, on an overlay of the work tree that holds no secret."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from boulder.errors import named
from boulder.handoff.adapters import unconfined
from boulder.handoff.adapters.confinement import Output, Sandbox
from boulder.handoff.adapters.workspace import WorkspaceAdapter
from boulder.handoff.replies.draft import Edit
from boulder.isolation.child.connections import listeners
from boulder.isolation.rules import refused_servers
from boulder.repo import limits
from boulder.repo.files import peek, stamps_of
from boulder.repo.patterns import TOOL_CACHES, Patterns
from boulder.runs.repo import Repo
from boulder.scrutiny.trials.variants import lay, python_leftovers, remove

# What is written there is thrown away, and is no edit. aider keeps its notes in the repo.
_NO_WORK = (*TOOL_CACHES, ".git", ".aider*")
_IDENTITY = b"[user]\nname = Executor\nemail = executor@example.invalid\n"
_NEW_REPO = 'git init -q --template= && git add -A && git commit -qm "Before the work"'
_GIT_SECONDS = 600


class Turn:
    """The overlay's files, as the executor finds them and as it leaves them.

    After a run that did not end well, the failure is the round's outcome and the reason.
    """

    def __init__(
        self, executor: WorkspaceAdapter, sandbox: Sandbox, disk: Path, hidden: Sequence[str]
    ) -> None:
        self.hidden = hidden
        self.said = b""
        self.written: list[str] = []
        self.failure: tuple[str, str] | None = None
        self._config, self._sandbox, self._disk = executor.config, sandbox, disk

    def run(self, argv: list[str], brief: str) -> None:
        """Run the executor, and note each path that it wrote or removed."""
        before = self._stamps()
        output = self._sandbox.run(argv, self._config.timeout, brief.encode(errors="replace"))
        self.said = output.stdout + output.stderr.encode() + self._about_the_network()
        self.failure = self._failure(output)
        differing = {file for file, _ in self._stamps().items() ^ before.items()}
        self.written = sorted(file.removeprefix(f"{self._disk}/") for file in differing)

    def read(self, path: str) -> tuple[bytes | None, bool]:
        """Return a file's content, or None if it is gone, and whether it is executable.

        Raises OSError for all but a plain file. No link is followed, since it would lead out.
        """
        *folders, name = path.split("/")
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with ExitStack() as stack:
            at = os.open(self._disk, os.O_RDONLY)
            stack.callback(os.close, at)
            try:
                for part in (*folders, name):
                    at = os.open(part, flags, dir_fd=at)
                    stack.callback(os.close, at)
            except (FileNotFoundError, NotADirectoryError):
                return None, False
            found = os.fstat(at)
            if not os.path.isfile(at) or found.st_size > limits.REPLY.size:
                raise OSError
            return os.read(at, found.st_size), bool(found.st_mode & 0o100)

    def _stamps(self) -> dict[str, tuple[int, ...]]:
        return stamps_of(_files(f"{self._disk}/", "", Patterns(_NO_WORK)))

    def _failure(self, output: Output) -> tuple[str, str] | None:
        if output.ended.timed_out:
            fix = 'To wait longer, set its "timeout" in your config.toml.'
            return "timeout", f"The executor was stopped after {self._config.timeout:g} s. {fix}"
        if output.too_large:
            return "crashed", f"The executor printed over {limits.REPLY.size // limits.MIB} MiB."
        if output.ended.code != 0:
            fix = 'Check that "env", "read" and "ports" give it what it needs.'
            return "crashed", f"The executor exited with code {output.ended.code}. {fix}"
        return None

    def _about_the_network(self) -> bytes:
        served = {port for _, port, _ in listeners()}
        lines = [f"nothing listens on port {p}" for p in self._config.ports if p not in served]
        if refused := refused_servers(self._sandbox.refused_log):
            lines.append(f"it was kept from {named(refused)}")
        return os.fsencode("".join(f"\nboulder: {line}" for line in lines))


@contextmanager
def take_turn(
    repo: Repo, executor: WorkspaceAdapter, hidden: Sequence[Path], edits: Sequence[Edit]
) -> Iterator[Turn]:
    """Yield a turn that starts from these edits, or raise `adapter.unconfined`."""
    with executor.on_overlay(repo.root) as (sandbox, overlay):
        for path in hidden:
            with suppress(OSError):
                remove(overlay.view(path))
        left = [path for path in hidden if os.path.lexists(overlay.view(path))]
        if left and sandbox.fault([repo.root], left):
            what = f"These could not be hidden from it: {named([str(path) for path in left])}."
            raise unconfined(f"{what} Make them your own, or move them away.")
        _start_a_repo(repo, sandbox)
        disk = overlay.view(repo.root)
        lay_edits(disk, edits)
        yield Turn(executor, sandbox, disk, inside(repo.root, hidden))


def lay_edits(disk: Path, edits: Sequence[Edit]) -> None:
    """Write edits to an overlay of the work tree."""
    files = {edit.path: edit.after for edit in edits}
    lay(disk, {**dict.fromkeys(python_leftovers(disk, files)), **files})
    for edit in edits:
        if edit.after is not None and edit.executable is not None:
            (disk / edit.path).chmod(0o755 if edit.executable else 0o644)


def inside(root: Path, paths: Sequence[Path]) -> list[str]:
    """Return those of the paths that lie in the root, from the root."""
    return [path.relative_to(root).as_posix() for path in paths if path.is_relative_to(root)]


def _start_a_repo(repo: Repo, sandbox: Sandbox) -> None:
    """Agents expect git, so give them one commit of what they can see. They can do without it."""
    if repo.git is None or not shutil.which("git", path=sandbox.env["PATH"]):
        return
    excluded = peek(repo.git.own_path("info"), "exclude", limits.CONFIG.size)
    (sandbox.home / ".gitconfig").write_bytes(_IDENTITY)
    (sandbox.home / ".config/git").mkdir(parents=True)
    (sandbox.home / ".config/git/ignore").write_bytes(
        "\n".join([*_NO_WORK, ""]).encode() + excluded
    )
    sandbox.run(["/bin/sh", "-c", _NEW_REPO], _GIT_SECONDS)


def _files(top: str, folder: str, skipped: Patterns) -> Iterator[str]:
    with suppress(OSError):
        for entry in list(os.scandir(top + folder)):
            path = folder + entry.name
            if not entry.is_dir(follow_symlinks=False):
                yield from [] if path in skipped else [top + path]
            elif f"{path}/" not in skipped:
                yield from _files(top, f"{path}/", skipped)
