"""The one way to call git. It never writes to the user's index, objects or refs.

Few processes are started. Objects and refs are read through one `cat-file` that stays open, so
those answers are never out of date. Only answers about object ids, which cannot change, are kept.
"""

import logging
import os
import re
import stat
import subprocess
import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from boulder.errors import BoulderError
from boulder.repo.files import create_private
from boulder.repo.limits import Limit
from boulder.repo.patterns import TOOL_CACHES, literal_pattern
from boulder.repo.process import capture, start_piped
from boulder.repo.workspace import (
    LOCAL_FOLDERS,
    git_folders,
    is_git_root,
    is_linked_work_tree,
    read_line,
)

COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")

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
_GIT = ("git", *(word for setting in _SETTINGS for word in ("-c", setting)))
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "LC_ALL": "C",
}
# The rest of GIT_*, as a hook sets it, points at another index or repo.
_INHERITED = ("GIT_CONFIG_", "GIT_EXEC_PATH")
_SHARED_BY_WORK_TREES = ("objects", "info", "refs", "packed-refs", "reftable", "shallow", "config")
_NOT_WORK = [
    *(f"--exclude={pattern}" for pattern in TOOL_CACHES),
    *(f"--exclude=/{folder}/" for folder in LOCAL_FOLDERS),
]
_ERROR = re.compile(rb"(?m)^(?:error|fatal): ")
_OBJECT_HEADER = re.compile(rb"([0-9a-f]{40,64}) [a-z]+ (\d+)\n")
_PARTIAL_CLONE = (
    "This is a partial clone, and it lacks files of an earlier commit. Boulder fetches nothing. "
    "Run `git fetch --refetch --no-filter`, or clone without --filter."
)
# Each costs a process, and a walk through history asks for thousands of absent paths.
_MISSING_ASKED = 20
_WORDS_LOGGED = 20
_READ_NO_CONTENT = ("config", "check-ignore")
_NO_FILTER = {"clean": "", "smudge": "", "process": "", "required": "false"}

_log = logging.getLogger(__name__)
# Once `start_no_programs` is called, the filters of each repo that git has been run in.
_filters_off: dict[Path, set[str]] | None = None


class _Object(NamedTuple):
    id: str
    content: bytes


class Git:
    """git at one root. Threads may share it."""

    def __init__(self, root: Path, env: Mapping[str, str] | None = None) -> None:
        self.root = root
        self.env = env or {}
        self._answers: dict[tuple[str, ...], subprocess.CompletedProcess[bytes]] = {}
        self._cat_file: _CatFile | None = None
        self._reading = threading.Lock()

    def with_index(self, index: Path | str) -> "Git":
        """Return a git that is like this one, but uses another index file."""
        return Git(self.root, {**self.env, "GIT_INDEX_FILE": str(index)})

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        done = self._call(args, stdin)
        if done.returncode != 0:
            raise _failure(done.stderr)
        return done.stdout

    def ask(self, *args: str, stdin: bytes = b"") -> str | None:
        """Return a one-line answer, or None when git says no by exit code 1. An error is raised."""
        done = self._call(args, stdin)
        if done.returncode == 0:
            return os.fsdecode(done.stdout).removesuffix("\n")
        if done.returncode == 1 and not _ERROR.search(done.stderr):
            return None
        raise _failure(done.stderr)

    def paths(self, *args: str) -> list[str]:
        """Return the fields that a command given `-z` prints."""
        return os.fsdecode(self.run(*args)).split("\0")[:-1]

    def ignored(self, paths: Iterable[str], *flags: str) -> list[str]:
        """Return those of the paths that git ignores. It refuses one that lies under a link."""
        listed = os.fsencode("".join(f"./{path}\0" for path in paths))
        found = listed and self.ask("check-ignore", "-z", "--stdin", *flags, stdin=listed)
        return [path.removeprefix("./") for path in (found or "").split("\0")[:-1]]

    def commit(self, ref: str) -> str | None:
        """Return the id of the commit that the ref names now, or None."""
        found = self._object(f"{ref}^{{commit}}")
        return found.id if found else None

    def file_at(self, commit: str, path: str, limit: Limit) -> bytes | None:
        return self.objects([f"{commit}:{path}"], limit)[0]

    def objects(self, names: Iterable[str], limit: Limit | None = None) -> list[bytes | None]:
        """Return the content of each object, such as `HEAD:boulder.toml`. A missing one is None."""
        found = [(name, self._object(name, limit)) for name in names]
        self._refuse_unfetched([name for name, each in found if each is None])
        return [each.content if each else None for _, each in found]

    def symbolic_ref(self, name: str) -> str | None:
        """Return the full name of the ref that `name` points to, such as HEAD's branch, or None."""
        file = self.own_path(name)
        if not file.is_symlink() and not self.own_path("reftable").exists():
            line = read_line(file)
            if not line.startswith("ref:"):
                return None
            target = line.removeprefix("ref:").strip()
            if not read_line(self.own_path(target)).startswith("ref:"):
                return target
        return self.ask("symbolic-ref", "-q", name)

    def own_path(self, name: str) -> Path:
        """Return where the repo keeps `name`. A linked work tree shares only some of these."""
        if "GIT_DIR" in self.env:
            return Path(self.env["GIT_DIR"], name)
        own, shared = git_folders(self.root)
        return (shared if name.partition("/")[0] in _SHARED_BY_WORK_TREES else own) / name

    def _object(self, name: str, limit: Limit | None = None) -> _Object | None:
        if "\n" in name or name.endswith("\r"):  # `cat-file` reads lines
            object_id = self._resolve(name)
            return self._object(object_id, limit) if object_id else None
        with self._reading:
            # After an error the stream may stand in the middle of an object, so it is dropped.
            cat_file, self._cat_file = self._cat_file, None
            cat_file = cat_file or _CatFile(self.root, self._environment("cat-file"))
            found = cat_file.read(name, limit)
            self._cat_file = cat_file
        return found

    def _resolve(self, name: str) -> str | None:
        return self.ask("rev-parse", "-q", "--verify", "--end-of-options", name)

    def _refuse_unfetched(self, missing: list[str]) -> None:
        """Refuse a file that a partial clone has not fetched, which a newer git calls missing."""
        is_partial = missing and any(self.own_path("objects/pack").glob("*.promisor"))
        if is_partial and any(map(self._resolve, missing[:_MISSING_ASKED])):
            raise BoulderError("git.failed", _PARTIAL_CLONE)

    def _call(self, args: tuple[str, ...], stdin: bytes) -> subprocess.CompletedProcess[bytes]:
        if args in self._answers:
            return self._answers[args]
        env, started = self._environment(args[0]), time.monotonic()
        with _needing_git():
            done = capture([*_GIT, *args], cwd=self.root, env=env, stdin=stdin)
        # Only the arguments: what goes in and comes out may be source text.
        took = 1000 * (time.monotonic() - started)
        _log.debug("git %s: exit %d, %d ms", " ".join(args[:_WORDS_LOGGED]), done.returncode, took)
        if done.returncode == 0 and _compares_ids(args):
            self._answers[args] = done
        return done

    def _environment(self, command: str) -> dict[str, str]:
        env = {
            name: value
            for name, value in os.environ.items()
            if name.startswith(_INHERITED) or not name.startswith(("GIT_", "BOULDER_"))
        }
        if command not in _READ_NO_CONTENT:
            env |= _without_programs(self, env)
        return {**env, **_ENVIRONMENT, **self.env}


class _CatFile:
    """A running `git cat-file --batch`, which ends when this object is dropped."""

    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        with _needing_git():
            child = start_piped([*_GIT, "cat-file", "--batch"], cwd=root, env=env)
        _log.debug("git cat-file --batch: started")
        weakref.finalize(self, _end, child)
        assert child.stdin
        assert child.stdout
        assert child.stderr
        self._requests, self._answers, self._errors = child.stdin, child.stdout, child.stderr
        os.set_blocking(self._errors.fileno(), False)

    def read(self, name: str, limit: Limit | None) -> _Object | None:
        with suppress(BrokenPipeError):  # git has ended, and has said why
            os.write(self._requests.fileno(), os.fsencode(f"{name}\n"))
        found, answer = None, self._answers.readline()
        is_whole = answer.endswith(b"\n")
        if header := _OBJECT_HEADER.fullmatch(answer):
            size = int(header[2])
            if limit and size > limit.size:
                raise limit.exceeded(f"The git object {name}")
            found = _Object(header[1].decode(), self._answers.read(size))
            is_whole = self._answers.read(1) == b"\n"
        # git calls a damaged object missing, and tells the truth only here.
        errors = self._errors.read() or b""
        if not is_whole or _ERROR.search(errors):
            raise _failure(errors)
        return found


def _end(child: subprocess.Popen[bytes]) -> None:
    with child:
        child.kill()


def _compares_ids(args: Sequence[str]) -> bool:
    """Whether the command only compares objects that it names by id."""
    before_paths = takewhile(lambda word: word != "--", args[1:])
    objects = [word for word in before_paths if not word.startswith("-")]
    if args[0] not in ("diff-tree", "merge-base") or len(objects) < 2:
        return False
    return all(map(COMMIT_ID.fullmatch, objects))


@contextmanager
def _needing_git() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise BoulderError("git.missing", "git is not on PATH. Install git.") from None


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
    """Yield the repo at `root` or, for a plain folder, an empty temporary one that looks at it."""
    if is_git_root(root):
        yield Git(root)
        return
    # A hook that asks git one thing has no time for this import.
    from boulder.repo.temporary import temporary_folder

    with temporary_folder("git") as folder:
        Git(folder).run("init", "-q", "--bare", "--template=")
        yield Git(root, {"GIT_DIR": str(folder), "GIT_WORK_TREE": str(root)})


def start_no_programs() -> None:
    """Keep git from starting filters and transports from now on. Hooks run outside any sandbox."""
    global _filters_off  # noqa: PLW0603
    _filters_off = {}


def filter_drivers(git: Git) -> set[str]:
    keys = git.ask("config", "-z", "--name-only", "--get-regexp", r"^filter\..*\.") or ""
    return {key.partition(".")[2].rpartition(".")[0] for key in keys.split("\0")[:-1]}


def _without_programs(git: Git, env: Mapping[str, str]) -> dict[str, str]:
    """Return variables that switch them off. `-c` cannot name a filter that has `=` in its name."""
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


def visible_files(root: Path) -> list[str]:
    """Return tracked files, and untracked ones that are not ignored. Some may be gone, or links."""
    with reader(root) as git:
        return sorted({*git.paths("ls-files", "-z"), *untracked_files(git)})


def all_files(root: Path, *pathspecs: str) -> list[str]:
    """Return ignored files too, but no tool caches or local state."""
    with reader(root) as git:
        return git.paths("ls-files", "-z", "--cached", "--others", *_NOT_WORK, "--", *pathspecs)


def is_tracked(root: Path, path: str) -> bool:
    git = repository(root)
    return bool(git and git.paths("ls-files", "-z", "--", f":(literal){path}"))


def untracked_files(git: Git, ignored: Iterable[str] = ()) -> list[str]:
    """Return new files that are not ignored, caches or local state. A nested repo ends in `/`."""
    patterns = list(ignored)
    if (git.root / "Cargo.toml").exists():  # its build folder is a cache only beside its manifest
        patterns.insert(0, "/target/")
    more = [f"--exclude={pattern}" for pattern in patterns]
    found = git.paths("ls-files", "-z", "--others", "--exclude-standard", *_NOT_WORK, *more)
    environments = environments_among(found)
    work = (path for path in found if not path.startswith(environments))
    return [path for path in work if not _is_beside_the_work(git.root, path)]


def environments_among(paths: list[str]) -> tuple[str, ...]:
    """Return each Python environment that holds some of the paths, with a `/` at its end."""
    marks = ("/pyvenv.cfg", "/conda-meta/history")
    marked = [path for path in paths if path.endswith(marks)]
    folders = {path.removesuffix(marks[0]).removesuffix(marks[1]) for path in marked}
    return tuple(sorted(f"{folder}/" for folder in folders if f"{folder}/bin/python" in paths))


def _is_beside_the_work(root: Path, path: str) -> bool:
    """Whether it is a device, a crate's build, or a linked work tree, such as an agent makes."""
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


def containing(paths: list[str], words: Iterable[str]) -> list[str]:
    """Return the paths that have any of these lower-case words, far sooner than a pattern would."""
    text = "\0".join(paths).lower()
    present = [word for word in words if word in text]
    return sorted({path for word in present for path in paths if word in path.lower()})


def create_secret(path: Path, data: bytes) -> bool:
    """Do what `create_private` does, once it is sure that git would not add the file."""
    keep_out_of_git(path)
    return create_private(path, data)


def keep_out_of_git(path: Path) -> None:
    """Have the checkout that holds `path`, if any, ignore it. No tracked file changes."""
    real = Path(os.path.realpath(path.parent), path.name)
    root = next(filter(is_git_root, real.parents), None)
    if root is None or ".git" in real.relative_to(root).parts:
        return
    git, inside = Git(root), real.relative_to(root)
    if git.ignored([str(inside)], "--no-index"):
        return
    _log.debug("excluding %s from the checkout at %s", inside, root)
    # A draft is the secret too, if a kill leaves one behind.
    drafts = literal_pattern(inside.with_name(".draft-").as_posix()) + "*"
    is_written = _exclude(git, [literal_pattern(inside.as_posix()), drafts])
    if is_written and not git.ignored([str(inside)], "--no-index"):
        fix = "Set BOULDER_HOME to another folder, or have .gitignore name the file."
        raise BoulderError("state.invalid", f"git would add the secret {real} to {root}. {fix}")


def _exclude(git: Git, patterns: list[str]) -> bool:
    """Add to the checkout's own excludes. False if it is read-only, so that it can add nothing."""
    file = git.own_path("info/exclude")
    if not os.access(file.parent.parent, os.W_OK):
        return False
    lines = os.fsencode("".join(f"\n{line}" for line in ["# Boulder's secrets", *patterns]))
    file.parent.mkdir(exist_ok=True)
    if not file.exists() or lines not in file.read_bytes():
        with file.open("ab") as excluded:
            excluded.write(lines + b"\n")
    return True
