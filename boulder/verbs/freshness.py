"""Finding the result that vouches for a tree."""

from boulder.errors import BoulderError, named
from boulder.evidence.keys import own_keyring
from boulder.evidence.records import Record
from boulder.evidence.result import Result
from boulder.evidence.verdict import Verdict, verdict_of
from boulder.repo.history import tree_ids
from boulder.repo.tree import Tree
from boulder.runs.base import base_of, policy_at
from boulder.runs.project import Repo
from boulder.verbs.duties import Duties


def passing_result(repo: Repo, tree: Tree, duties: Duties) -> Record:
    """The newest result that ran all these checks on this tree, unless a failure came after it."""
    if duties.undone:
        message = f"Not finished: {named(duties.undone)}. Run `boulder execute`, then verify."
        raise BoulderError("evidence.missing", message)
    found = repo.results.for_tree(tree.id, own_keyring())
    lack = None
    for record in reversed(found):
        if record.result is None:
            raise BoulderError("evidence.invalid", f"{record.problem} Run `boulder verify` again.")
        verdict = _verdict(repo, tree, record.result)
        if verdict.is_failure:
            message = f"The last result for this tree {verdict.why}. Mend that, then verify again."
            raise BoulderError("evidence.failed", message)
        if not _covers(record.result, duties):
            lack = lack or "No result for this tree covers every check"
        elif verdict.is_pass:
            return record
        else:
            lack = f"This tree {verdict.why}"
    if lack:
        raise BoulderError("evidence.missing", f"{lack}. Run `boulder verify`.")
    raise _never_verified(repo, tree)


def _verdict(repo: Repo, tree: Tree, result: Result) -> Verdict:
    """Only the gate knows where a change will merge, so here any base that was chosen will do."""
    if result.scrutiny and repo.git and repo.git.commit(result.scrutiny.base):
        base = result.scrutiny.base
        return verdict_of(result, policy_at(repo, base), [base])
    usual = base_of(repo, repo.runs.current())
    policy = policy_at(repo, usual)
    if usual is None or repo.git is None or tree_ids(repo.git, [usual]) == [tree.id]:
        return verdict_of(result, policy, None)
    return verdict_of(result, policy, [usual])


def _covers(result: Result, duties: Duties) -> bool:
    ran = {entry.name: entry.definition for entry in result.configuration}
    return all(ran.get(name) == check.digest for name, check in duties.checks.items())


def _never_verified(repo: Repo, tree: Tree) -> BoulderError:
    last = repo.results.last_tree()
    if last and (changed := tree.differences(last)):
        message = f"Changed since the last verify: {named(changed)}. Run `boulder verify` again."
        return BoulderError("evidence.stale", message)
    return BoulderError("evidence.missing", "This tree is not verified. Run `boulder verify`.")
