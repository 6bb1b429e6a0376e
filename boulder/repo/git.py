"""The one way to call git. It never writes to the user's index, objects or refs."""

import logging
import os
import re
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from boulder.errors import BoulderError
from boulder.repo.files import create_private
from boulder.repo.limits import Limit
from boulder.repo.patterns import TOOL_CACHES, literal_pattern
from boulder.repo.process import capture
from boulder.repo.workspace import LOCAL_FOLDERS, is_git_root, is_linked_work_tree

_log = logging.getLogger(__name__)
_SETTINGS = (
    # Hooks and monitors are programs, and even writing a scratch index would start them.
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    # Each of these lets git trust a cache over the file, or write beside the real index.
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.splitIndex=false",
    # These would make output, or its success, depend on the user's taste.
    "core.safecrlf=false",
    "core.quotePath=true",
    "diff.suppressBlankEmpty=false",
    "log.showSignature=false",
)
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "LC_ALL": "C",
}
# The rest of GIT_*, as a hook sets it, points at another index or repo.
_INHERITED = ("GIT_CONFIG_", "GIT_EXEC_PATH")
_ERROR = re.compile(rb"(?m)^(?:error|fatal): ")
_PARTIAL_CLONE = (
    "This is a partial clone, and it lacks files of an earlier commit. Boulder fetches nothing. "
    "Run `git fetch --refetch --no-filter`, or clone without --filter."
)
# Each costs a process, and a walk through history asks for thousands of absent paths.
_MISSING_ASKED = 20
_WORDS_LOGGED = 20
_READ_NO_CONTENT = ("config", "check-ignore")
_NO_FILTER = {"clean": "", "smudge": "", "process": "", "required": "false"}
# Once `start_no_programs` is called, the filters of each repo that git has been run in.
_filters_off: dict[Path, set[str]] | None = None


@dataclass(frozen=True)
class Git:
    root: Path
    env: Mapping[str, str] = field(default_factory=dict)

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        code, stdout, stderr = self._call(args, stdin)
        if code != 0:
            raise _failure(stderr)
        return stdout

    def ask(self, *args: str) -> str | None:
        """A one-line answer, or None when git says no, by exit code 1. An error is raised."""
        code, stdout, stderr = self._call(args, b"")
        if code == 0:
            return os.fsdecode(stdout).removesuffix("\n")
        if code == 1 and not _ERROR.search(stderr):
            return None
        raise _failure(stderr)

    def paths(self, *args: str) -> list[str]:
        """The fields that a command given `-z` prints."""
        return os.fsdecode(self.run(*args)).split("\0")[:-1]

    def commit(self, ref: str) -> str | None:
        return self.ask("rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}")

    def own_path(self, name: str) -> Path:
        """Where git keeps `name`; a linked work tree shares some of these and not others."""
        return self.root / os.fsdecode(self.run("rev-parse", "--git-path", name)[:-1])

    def file_at(self, commit: str, path: str, limit: Limit) -> bytes | None:
        return self.objects([f"{commit}:{path}"], limit)[0]

    def objects(self, names: Iterable[str], limit: Limit | None = None) -> list[bytes | None]:
        """The content of each object, such as `HEAD:boulder.toml`, or None for a missing one."""
        names = list(names)
        request = os.fsencode("".join(f"{name}\n" for name in names))
        if limit:
            sizes = self.run("cat-file", "--batch-check=%(objectsize)", stdin=request).splitlines()
            for name, size in zip(names, sizes, strict=True):
                if size.isdigit() and int(size) > limit.size:
                    raise limit.exceeded(f"The git object {name}")
        code, output, stderr = self._call(("cat-file", "--batch"), request)
        # git calls a damaged object missing, and exits with 0.
        if code != 0 or _ERROR.search(stderr):
            raise _failure(stderr)
        contents: list[bytes | None] = []
        position = 0
        while position < len(output):
            start = output.index(b"\n", position) + 1
            size = output[position:start].split()[-1]
            contents.append(output[start : start + int(size)] if size.isdigit() else None)
            position = start + (int(size) + 1 if size.isdigit() else 0)
        self._refuse_unfetched([n for n, data in zip(names, contents, strict=True) if data is None])
        return contents

    def _refuse_unfetched(self, missing: list[str]) -> None:
        """A newer git calls a file missing that a partial clone has only not fetched."""
        if not missing or not is_git_root(self.root):
            return
        own = self.root / ".git"
        packs = own / "objects/pack" if own.is_dir() else Git(self.root).own_path("objects/pack")
        if any(packs.glob("*.promisor")):
            for name in missing[:_MISSING_ASKED]:
                if self.ask("rev-parse", "-q", "--verify", "--end-of-options", name):
                    raise BoulderError("git.failed", _PARTIAL_CLONE)

    def _call(self, args: tuple[str, ...], stdin: bytes) -> tuple[int, bytes, bytes]:
        env = {
            name: value
            for name, value in os.environ.items()
            if name.startswith(_INHERITED) or not name.startswith(("GIT_", "BOULDER_"))
        }
        if args[0] not in _READ_NO_CONTENT:
            env |= _without_programs(self, env)
        argv = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *args]
        started = time.monotonic()
        try:
            done = capture(
                argv, cwd=self.root, env={**env, **_ENVIRONMENT, **self.env}, stdin=stdin
            )
        except FileNotFoundError:
            raise BoulderError("git.missing", "git is not on PATH. Install git.") from None
        # Only the arguments: what goes in and comes out may be source text.
        took = 1000 * (time.monotonic() - started)
        _log.debug("git %s: exit %d, %d ms", " ".join(args[:_WORDS_LOGGED]), done.returncode, took)
        return done.returncode, done.stdout, done.stderr


def start_no_programs() -> None:
    """From now on, git starts no filter and no transport. A hook runs outside any sandbox."""
    global _filters_off  # noqa: PLW0603
    _filters_off = {}


def filter_drivers(git: Git) -> set[str]:
    keys = git.ask("config", "-z", "--name-only", "--get-regexp", r"^filter\..*\.") or ""
    return {key.partition(".")[2].rpartition(".")[0] for key in keys.split("\0")[:-1]}


def _without_programs(git: Git, env: Mapping[str, str]) -> dict[str, str]:
    """As variables, since `-c` cannot name a filter that has `=` in its name."""
    if _filters_off is None:
        return {}
    if git.root not in _filters_off:
        _filters_off[git.root] = filter_drivers(git)
    # What an outer `git -c` handed down would outrank these.
    added = {"GIT_ALLOW_PROTOCOL": "", "GIT_CONFIG_PARAMETERS": ""}
    count = int(env.get("GIT_CONFIG_COUNT") or 0)
    for driver in _filters_off[git.root]:
        for key, value in _NO_FILTER.items():
            added[f"GIT_CONFIG_KEY_{count}"] = f"filter.{driver}.{key}"
            added[f"GIT_CONFIG_VALUE_{count}"] = value
            count += 1
    return added | {"GIT_CONFIG_COUNT": str(count)}


def _failure(stderr: bytes) -> BoulderError:
    if b"promisor remote" in stderr:
        return BoulderError("git.failed", _PARTIAL_CLONE)
    said = " ".join(os.fsdecode(stderr).split())[:400]
    return BoulderError("git.failed", f"git failed: {said or 'it gave no reason'}")


def repository(root: Path) -> Git | None:
    return Git(root) if is_git_root(root) else None


def require_repository(root: Path, what: str) -> Git:
    if not is_git_root(root):
        raise BoulderError("git.required", f"{what} needs a git repo. Run it inside one.")
    return Git(root)


@contextmanager
def reader(root: Path) -> Iterator[Git]:
    """The repo at `root`. For a plain folder, an empty scratch repo that looks at it."""
    if is_git_root(root):
        yield Git(root)
        return
    # A hook that asks git one thing has no time for this import.
    from boulder.repo.temporary import temporary_folder

    with temporary_folder("git") as scratch:
        Git(scratch).run("init", "-q", "--bare", "--template=")
        yield Git(root, {"GIT_DIR": str(scratch), "GIT_WORK_TREE": str(root)})


_NOT_WORK = [
    *(f"--exclude={pattern}" for pattern in TOOL_CACHES),
    *(f"--exclude=/{folder}/" for folder in LOCAL_FOLDERS),
]


def untracked_files(git: Git, ignored: Iterable[str] = ()) -> list[str]:
    """New files that are not ignored, caches or local state. A nested repo ends in a slash."""
    # Cargo's build folder is a cache only beside its manifest.
    cargo = ["/target/"] if (git.root / "Cargo.toml").exists() else []
    more = [f"--exclude={pattern}" for pattern in (*cargo, *ignored)]
    found = git.paths("ls-files", "-z", "--others", "--exclude-standard", *_NOT_WORK, *more)
    return [path for path in found if not _is_beside_the_work(git.root, path)]


def _is_beside_the_work(root: Path, path: str) -> bool:
    """A device, a crate's build folder, or a linked work tree, such as an agent makes."""
    if is_special(root, path):
        return True
    crate, is_built, _ = path.partition("/target/")
    if is_built and os.path.exists(f"{root}/{crate}/Cargo.toml"):
        return True
    return path.endswith("/") and is_linked_work_tree(root / path)


def is_special(root: Path, path: str) -> bool:
    """Whether it is a device, a pipe or a socket. A sandbox mounts these, and git lists them."""
    try:
        kind = stat.S_IFMT(os.lstat(f"{root}/{path}").st_mode)
    except OSError:
        return False
    return kind not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)


def is_tracked(root: Path, path: str) -> bool:
    with reader(root) as git:
        return bool(git.paths("ls-files", "-z", "--", f":(literal){path}"))


def visible_files(root: Path) -> list[str]:
    """Tracked files, and untracked ones that are not ignored. Some may be deleted or links."""
    with reader(root) as git:
        return sorted({*git.paths("ls-files", "-z"), *untracked_files(git)})


def all_files(root: Path, *pathspecs: str) -> list[str]:
    """Ignored files too, but for tool caches and local state. Takes git pathspecs."""
    with reader(root) as git:
        return git.paths("ls-files", "-z", "--cached", "--others", *_NOT_WORK, "--", *pathspecs)


def containing(paths: list[str], words: Iterable[str]) -> list[str]:
    """Those with any of these lower-case words in any case, found far sooner than by a pattern."""
    text = "\0".join(paths).lower()
    present = [word for word in words if word in text]
    return sorted({path for word in present for path in paths if word in path.lower()})


def create_secret(path: Path, data: bytes) -> bool:
    """Like `create_private`, once it is sure that git would not add the file."""
    keep_out_of_git(path)
    return create_private(path, data)


def keep_out_of_git(path: Path) -> None:
    """Has the checkout that holds `path`, if any, ignore it. No tracked file changes."""
    real = Path(os.path.realpath(path.parent), path.name)
    root = next(filter(is_git_root, real.parents), None)
    if root is None or ".git" in real.relative_to(root).parts:
        return
    git, inside = Git(root), real.relative_to(root)
    if _is_ignored(git, inside):
        return
    _log.debug("excluding %s from the checkout at %s", inside, root)
    # A draft is the secret too, if a kill leaves one behind.
    drafts = literal_pattern(inside.with_name(".draft-").as_posix()) + "*"
    is_written = _exclude(git, [literal_pattern(inside.as_posix()), drafts])
    if is_written and not _is_ignored(git, inside):
        fix = "Set BOULDER_HOME to another folder, or have .gitignore name the file."
        raise BoulderError("state.invalid", f"git would add the secret {real} to {root}. {fix}")


def _is_ignored(git: Git, path: Path) -> bool:
    return git.ask("check-ignore", "--no-index", "-q", "--", f"./{path}") is not None


def _exclude(git: Git, patterns: list[str]) -> bool:
    """False where the checkout is read-only, so that nothing can be added to it either."""
    file = git.own_path("info/exclude")
    if not os.access(file.parent.parent, os.W_OK):
        return False
    lines = os.fsencode("".join(f"\n{line}" for line in ["# Boulder's secrets", *patterns]))
    file.parent.mkdir(exist_ok=True)
    if not file.exists() or lines not in file.read_bytes():
        with file.open("ab") as excluded:
            excluded.write(lines + b"\n")
    return True
