"""Questions about commits: their tree ids, and where a branch began."""

import hashlib
import os
import re
import shlex
from collections.abc import Sequence

from boulder.errors import BoulderError
from boulder.repo.git import COMMIT_ID, Git
from boulder.repo.index import without_records
from boulder.repo.tree import Tree
from boulder.repo.workspace import RECORDS

_BRANCH_NAME = re.compile(r"(?![0-9a-f]{7,}$)\w[\w./-]*")
_ORIGIN = "refs/remotes/origin/"
_ORIGIN_HEAD = f"{_ORIGIN}HEAD"
_USUAL_DEFAULTS = ("refs/heads/main", "refs/heads/master")
_DEFAULT_BRANCHES = (_ORIGIN_HEAD, *_USUAL_DEFAULTS, f"{_ORIGIN}main", f"{_ORIGIN}master")


def merge_base(git: Git, ref: str) -> str:
    """Return the commit where HEAD left `ref`."""
    if base := _fork_point(git, require_commit(git, ref)):
        return base
    raise _base_missing(git, ref, "shares no history with HEAD")


def _fork_point(git: Git, commit: str) -> str | None:
    head = git.commit("HEAD")
    if head is None or head == commit:
        return head
    return git.ask("merge-base", commit, head)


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
    if is_shallow(git) or not (_default_tips(git) or _fetches_every_branch(git)):
        what = "This clone lacks the commit where HEAD left the default branch."
        fetch = f"{_fetch_command(git, 'origin/HEAD')} && git remote set-head origin --auto"
        raise BoulderError("git.base_missing", f"{what} Pass --base, or fetch it: `{fetch}`")


def _fetches_every_branch(git: Git) -> bool:
    return "*" in (git.ask("config", "--get-all", "remote.origin.fetch") or "*")


def is_shallow(git: Git) -> bool:
    return git.own_path("shallow").exists()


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
    """Return where this branch left the default branch, and then its copies that are ahead.

    Empty on the default branch itself. Without `origin/HEAD`, the copy nearest to HEAD counts.
    """
    tips = _default_tips(git)
    found = (_fork_point(git, tip) for tip in tips.values())
    points = list(dict.fromkeys(point for point in found if point))
    if len(points) < 2:
        return points
    # A stale copy would make other people's merged commits look like this branch's work.
    nearest = git.run("merge-base", "--independent", *points).decode().split()
    return [p for p in points if p in nearest or (p == points[0] and _ORIGIN_HEAD in tips)]


def default_tip(git: Git) -> str | None:
    """Return the default branch's newest commit: None on that branch itself, or without one."""
    return next(iter(_default_tips(git).values()), None)


def _default_tips(git: Git) -> dict[str, str]:
    if _is_on_default_branch(git):
        return {}
    return {ref: tip for ref in _DEFAULT_BRANCHES if (tip := git.commit(ref))}


def _is_on_default_branch(git: Git) -> bool:
    branch = git.symbolic_ref("HEAD") or ""
    if branch in _USUAL_DEFAULTS:
        return True
    return git.symbolic_ref(_ORIGIN_HEAD) == _ORIGIN + branch.removeprefix("refs/heads/")


def is_ancestor(git: Git, older: str, newer: str) -> bool:
    """Whether `older` is in the history of `newer`. One that this clone lacks is not."""
    if git.commit(older) is None:
        return False
    return git.ask("merge-base", "--is-ancestor", older, newer) is not None


def tree_at(git: Git, commit: str) -> Tree:
    """Return a commit's files without its records. It has no id: `tree_ids` gives that."""
    return Tree("", without_records(git.run("ls-tree", "-r", "-z", commit)))


def tree_ids(git: Git, commits: Sequence[str], *, has_strays: bool = True) -> list[str]:
    """Return each commit's tree id without its records, worked out without writing an object.

    It is much quicker for a caller who knows that the records' folder has no strays in it.
    """
    ids = []
    for commit in commits:
        root, evidence = git.objects([f"{commit}:", f"{commit}:evidence"])
        [records] = git.objects([f"{commit}:{RECORDS}"]) if has_strays else [None]
        ids.append(
            _id_without_records(root or b"", evidence or b"", records or b"", len(commit) // 2)
        )
    return ids


def _id_without_records(root: bytes, evidence: bytes, records: bytes, id_size: int) -> str:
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
