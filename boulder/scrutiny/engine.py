"""Questioning a change whose checks have passed. docs/scrutiny.md says what is asked, and why."""

from collections.abc import Sequence

from boulder.checks.outcomes import Outcome
from boulder.redaction.redactor import Cleaner
from boulder.repo.fingerprints import edits_by_file
from boulder.repo.git import Git
from boulder.repo.progress import Progress
from boulder.repo.tree import Tree
from boulder.runs.project import Repo
from boulder.scrutiny import memory
from boulder.scrutiny.answers import Answer
from boulder.scrutiny.findings import Findings
from boulder.scrutiny.inquiry import Inquiry
from boulder.scrutiny.kinds import running_tests
from boulder.scrutiny.verdict import findings_of, with_digest
from boulder.scrutiny.waivers import known_waivers


def scrutinize(
    repo: Repo,
    inquiry: Inquiry,
    git: Git,
    tree: Tree,
    outcomes: Sequence[Outcome],
    progress: Progress,
    stale: Answer,
) -> Findings:
    """`git` can read `tree`, which is what gave the `outcomes`."""
    own = [outcome for outcome in outcomes if outcome.name in repo.checks]
    memory.remember(repo.state, tree.id, running_tests(own, len(repo.checks)))
    if inquiry.skipped:
        return Findings(not_run="--no-scrutiny was given, so this result counts for nothing")
    if any(o.check.required and o.status not in ("passed", "unaffected") for o in own):
        return Findings(not_run="a check did not pass")
    if inquiry.base is None:
        return Findings(not_run="there is no commit to compare with")
    # It loads the parsers, which a verify that has failed should not wait for.
    from boulder.scrutiny.examination import examine

    answer = examine(repo, inquiry, inquiry.base, git, tree, own, progress).add(stale)
    waivers = []
    if any(inquiry.policy.blocks(each.concern.id) for each in answer.raised):
        edits = edits_by_file(git, inquiry.base, tree.id)
        answer.raised = [with_digest(each, inquiry.policy, edits) for each in answer.raised]
        waivers = known_waivers(repo, inquiry, inquiry.base, git, tree)
    cleaner = Cleaner(repo.root, scan=bool(inquiry.waive))
    return findings_of(answer, inquiry, waivers, cleaner)
