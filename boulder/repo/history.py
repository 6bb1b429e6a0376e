"""Questions about commits: their tree ids, and where a branch began."""

import hashlib
import os
import re
import shlex
from collections.abc import Sequence

from boulder.errors import BoulderError
from boulder.repo.git import Git
from boulder.repo.tree import RECORD_FILE, Tree
from boulder.repo.workspace import RECORDS

COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")

_BRANCH_NAME = re.compile(r"(?![0-9a-f]{7,}$)\w[\w./-]*")
_DEFAULT_BRANCHES = ("origin/HEAD", "main", "master", "origin/main", "origin/master")
_A_RECORD = re.compile(rb"(?<=\0)[^\t]+\t%b\0" % RECORD_FILE.pattern.encode())
_BATCH = 200


def merge_base(git: Git, ref: str) -> str:
    """Where HEAD left `ref`."""
    commit = require_commit(git, ref)
    if base := git.commit("HEAD") and git.ask("merge-base", commit, "HEAD"):
        return base
    raise _base_missing(git, ref, "shares no history with HEAD")


def require_commit(git: Git, ref: str) -> str:
    if commit := git.commit(ref):
        return commit
    raise _base_missing(git, ref, "is no commit")


def require_default_branch(git: Git) -> None:
    """Refuse a clone that left out the default branch, or the commit where HEAD left it.

    It is asked when no branch point was found, which may also mean that there is none.
    """
    if _is_on_default_branch(git):
        return
    refspecs = git.ask("config", "--get-all", "remote.origin.fetch") or "*"
    lacks_branches = "*" not in refspecs and not _tips(git, _DEFAULT_BRANCHES)
    if lacks_branches or is_shallow(git):
        what = "This clone lacks the commit where HEAD left the default branch."
        fetch = f"{_fetch_command(git, 'origin/HEAD')} && git remote set-head origin --auto"
        raise BoulderError("git.base_missing", f"{what} Pass --base, or fetch it: `{fetch}`")


def is_shallow(git: Git) -> bool:
    return git.ask("rev-parse", "--is-shallow-repository") == "true"


def _base_missing(git: Git, ref: str, found: str) -> BoulderError:
    fix = f"Check the name, or fetch it: `{_fetch_command(git, ref)}`"
    return BoulderError("git.base_missing", f'"{ref}" {found} in this clone. {fix}')


def _fetch_command(git: Git, ref: str) -> str:
    """Return the command that brings this ref into the clone, with its history."""
    remotes = os.fsdecode(git.run("remote")).split()
    first = ref.removeprefix("refs/remotes/").partition("/")[0]
    remote = next((each for each in (first, "origin", *remotes) if each in remotes), "origin")
    refspec = f"+refs/heads/*:refs/remotes/{remote}/*"
    if COMMIT_ID.fullmatch(ref):
        refspec = ref
    elif first not in remotes and _BRANCH_NAME.fullmatch(ref) and git.commit(ref) is None:
        refspec = f"{ref}:{ref}"
    deepen = ["--unshallow"] if is_shallow(git) else []
    return shlex.join(["git", "fetch", *deepen, remote, refspec])


def branch_points(git: Git) -> list[str]:
    """Where this branch left the default branch, then where it left copies of it that are ahead.

    Empty on the default branch itself. Without `origin/HEAD`, the copy nearest to HEAD counts.
    """
    tips = _default_tips(git)
    if not tips or git.commit("HEAD") is None:
        return []
    found = (git.ask("merge-base", tip, "HEAD") for tip in dict.fromkeys(tips.values()))
    points = list(dict.fromkeys(point for point in found if point))
    if len(points) < 2:
        return points
    # A stale copy would make other people's merged commits look like this branch's work.
    nearest = git.run("merge-base", "--independent", *points).decode().split()
    return [p for p in points if p in nearest or (p == points[0] and "origin/HEAD" in tips)]


def default_tip(git: Git) -> str | None:
    """The default branch's newest commit. None on that branch itself, or without one."""
    return next(iter(_default_tips(git).values()), None)


def _default_tips(git: Git) -> dict[str, str]:
    if _is_on_default_branch(git):
        return {}
    return _tips(git, _DEFAULT_BRANCHES)


def _is_on_default_branch(git: Git) -> bool:
    branch = git.ask("symbolic-ref", "-q", "--short", "HEAD")
    if branch in ("main", "master"):
        return True
    return (
        git.ask("symbolic-ref", "-q", "--short", "refs/remotes/origin/HEAD") == f"origin/{branch}"
    )


def _tips(git: Git, branches: Sequence[str]) -> dict[str, str]:
    """The commit of each of these branches that exists, in the order given."""
    refs = [f"refs/{kind}/{name}" for name in branches for kind in ("heads", "remotes")]
    lines = git.run("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", *refs)
    found = dict(line.split(" ") for line in os.fsdecode(lines).splitlines())
    return {name: found[name] for name in branches if name in found}


def is_ancestor(git: Git, older: str, newer: str) -> bool:
    """A commit that this clone does not have is no ancestor."""
    if git.commit(older) is None:
        return False
    return git.ask("merge-base", "--is-ancestor", older, newer) is not None


def tree_at(git: Git, commit: str) -> Tree:
    """A commit's files without its records. It has no id: `tree_ids` gives that."""
    manifest = b"\0" + git.run("ls-tree", "-r", "-z", commit)
    return Tree("", _A_RECORD.sub(b"", manifest)[1:])


def tree_ids(git: Git, commits: Sequence[str], *, has_strays: bool = True) -> list[str]:
    """Each commit's tree id without its records, worked out without writing an object.

    It is much quicker for a caller who knows that the records' folder has no strays in it.
    """
    folders = ["", "evidence"]
    if has_strays:
        folders.append(RECORDS)
    ids = []
    for start in range(0, len(commits), _BATCH):
        batch = commits[start : start + _BATCH]
        trees = iter(git.objects(f"{commit}:{path}" for commit in batch for path in folders))
        for commit in batch:
            found = {path: next(trees) or b"" for path in folders}
            records = found.get(RECORDS, b"")
            ids.append(_without_records(found[""], found["evidence"], records, len(commit) // 2))
    return ids


def _without_records(root: bytes, evidence: bytes, records: bytes, id_size: int) -> str:
    # A tree object is a run of entries: mode, space, name, NUL, and the id in binary.
    def object_id(tree: bytes) -> bytes:
        algorithm = "sha1" if id_size == 20 else "sha256"
        return hashlib.new(algorithm, b"tree %d\0%b" % (len(tree), tree)).digest()

    def entries(tree: bytes) -> list[bytes]:
        return re.findall(rb"(?s)[^\0]+\0.{%d}" % id_size, tree)

    def with_folder(tree: bytes, name: bytes, content: bytes) -> bytes:
        head = b"40000 %b\0" % name
        changed = head + object_id(content) if content else b""  # git keeps no empty folder
        return b"".join(changed if entry.startswith(head) else entry for entry in entries(tree))

    others = rb"(?s)(?:1[026]0\d{3} [0-9a-f]{64}\.json\0.{%d})++|([^\0]+\0.{%d})" % (
        id_size,
        id_size,
    )
    evidence = with_folder(evidence, b"records", b"".join(re.findall(others, records)))
    return object_id(with_folder(root, b"evidence", evidence)).hex()
