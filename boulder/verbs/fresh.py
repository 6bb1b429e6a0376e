"""evidence fresh: is there a complete pass for the present tree, or for what is staged?"""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from boulder.config.project import config_at
from boulder.errors import BoulderError, named
from boulder.evidence.records import Record
from boulder.repo.git import Git, require_repository
from boulder.repo.scratch_index import write_with
from boulder.repo.tree import Scanner, Tree, scanning
from boulder.runs.project import Repo
from boulder.runs.resuming import recorded_run
from boulder.verbs.duties import duties_of
from boulder.verbs.freshness import passing_result

_NO_RESULT = ("evidence.missing", "evidence.stale")


@dataclass(frozen=True)
class Fresh:
    tree: str
    is_staged: bool
    is_signed: bool


def fresh(repo: Repo, *, staged: bool) -> Fresh:
    """Refuses, with the reason, unless there is. It runs no check."""
    if staged:
        tree, record = _for_the_index(repo)
    else:
        tree = repo.snapshot()
        record = result_for(repo, tree)
    return Fresh(tree.id, staged, record.status == "trusted")


def result_for(repo: Repo, tree: Tree) -> Record:
    """The pass that `record` would seal for this tree."""
    run = repo.runs.current() or recorded_run(repo, lambda: tree)
    return passing_result(repo, tree, duties_of(repo, run).chosen(()))


def _for_the_index(repo: Repo) -> tuple[Tree, Record]:
    git = require_repository(repo.root, "--staged")
    with scanning(repo.root) as scanner:
        staged = _write_staged(git, scanner)
        # The checks are those that the commit will have.
        repo.config = config_at(scanner.git, staged, "what is staged")
        scanner.outputs = repo.outputs
        tree = scanner.of_commit(staged)
        try:
            return tree, result_for(repo, tree)
        except BoulderError as error:
            if error.id in _NO_RESULT and (unstaged := scanner.snapshot().differences(tree)):
                raise _not_all_staged(error, unstaged) from None
            raise


def _not_all_staged(error: BoulderError, unstaged: list[str]) -> BoulderError:
    what = f"What is staged is not verified, and differs from the files in {named(unstaged)}."
    fix = "Stage those, or stash them, so that `boulder verify` sees what you commit."
    return BoulderError(error.id, f"{what} {fix}")


def _write_staged(git: Git, scanner: Scanner) -> str:
    """The tree that `git commit` would make, written to the scanner's scratch folder."""
    _ = scanner.index.listing  # it refuses a merge with conflicts, by name
    copy = f"{scanner.git.env['GIT_INDEX_FILE']}-staged"
    if (index := _index_in_use(git)).exists():
        shutil.copyfile(index, copy)
    scratch = Git(git.root, {**scanner.git.env, "GIT_INDEX_FILE": copy})
    return write_with(scratch, "write-tree", "--missing-ok").decode().strip()


def _index_in_use(git: Git) -> Path:
    """For `git commit -a` or `git commit FILE`, git tells its hook of another index."""
    usual = git.own_path("index")
    told = Path(os.environ.get("GIT_INDEX_FILE") or usual).absolute()
    if told.parent.resolve() == usual.parent.resolve():
        return told
    return usual
