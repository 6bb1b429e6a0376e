"""Reading a change and its evidence from git and the work tree, for the gate's rules to judge."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from boulder.checks.scripts import package_scripts
from boulder.checks.shell import words_of
from boulder.config.policy import Policy
from boulder.config.project import Check, Config
from boulder.errors import BoulderError, named
from boulder.evidence.inputs import Contents
from boulder.evidence.keys import TRUSTED_KEYS, Keyring
from boulder.evidence.store import committed_records, record_path, results_in, trust_at
from boulder.evidence.verdict import ComparedBase
from boulder.gate.rules import Finding, Gate, Submission, judge, required_of
from boulder.languages import is_test
from boulder.repo import limits
from boulder.repo.files import peek
from boulder.repo.fingerprints import file_digests, fingerprint
from boulder.repo.git import Git, is_tracked, require_repository
from boulder.repo.patterns import literal_pattern
from boulder.repo.tree import Outputs, Scanner, Tree, scanning
from boulder.runs.base import Terms, covering_records_among, terms_of
from boulder.runs.repo import Repo

_PACKAGE = "package.json"
_CALLED_BY = {
    "nox": ("noxfile.py",),
    "tox": ("tox.ini", "tox.toml"),
    "make": ("GNUmakefile", "Makefile", "makefile"),
    "invoke": ("tasks.py",),
    "just": ("justfile", "Justfile"),
    "pytest": ("pytest.ini", "conftest.py"),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), (_PACKAGE,)),
}


def check_change(
    repo: Repo,
    ref: str,
    results: str | None = None,
    *,
    accept_policy_change: bool = False,
    accept_waivers: bool = False,
    preview: bool = False,
) -> Gate:
    """Judge whether the work tree may merge into `ref`.

    A preview, for the author, takes what is on this machine as recorded and committed.
    """
    git = require_repository(repo.root, "The gate")
    try:
        terms = terms_of(git, ref, repo.config)
    except BoulderError as error:
        if error.id != "git.base_missing":
            raise
        return Gate([Finding("gate.base_missing", error.message)])
    policy, fork = terms.policy, terms.fork
    inherited = committed_records(git, fork)
    new_keys = _new_keys(repo, git, terms)
    keys = terms.trust.keys
    if accept_policy_change and not terms.trust.all_keys and not required_of(policy.base.checks):
        keys = new_keys  # the first adoption: there is no earlier word on whom to trust
    outputs = _outputs(repo, policy.base, results)
    needs_edits = bool(policy.base.require_run or policy.change.require_run)
    with scanning(repo.root, outputs, keep_content=needs_edits) as scanner:
        tree = scanner.snapshot()
        submission = Submission(
            tree=tree.id,
            policy=policy,
            at_fork=terms.at_fork,
            proposed=repo.config,
            fork=fork,
            changed=tree.differences(scanner.of_commit(fork)),
            records=repo.records.all(keys),
            inherited=frozenset(inherited),
            pipeline=results_in(repo.locate(results), keys) if results else [],
            keys_added=list(new_keys.values()),
            keys_retired=list(terms.trust.retired_keys.values()),
            accept_policy_change=accept_policy_change,
            accept_waivers=accept_waivers,
        )
        earlier = covering_records_among(git, terms, submission.checks, submission.records, tree)
        submission = replace(submission, earlier_passes=earlier)
        if preview:
            submission = _with_local_results(submission, repo, keys)
        elif local := repo.results.for_tree(tree.id, {}):
            submission = replace(submission, unrecorded=local[-1].result)
        submission = _with_bases(submission, ComparedBase(git, fork), Contents(tree))
        submission = _with_edits(submission, scanner.git, fork, tree)
        seen = [
            *_lost_records(repo, git, inherited),
            *_changed_callees(git, fork, submission),
            *_added_keys(new_keys, submission),
        ]
        if not preview:
            seen += _uncommitted(git, git.commit("HEAD") or fork, scanner, tree, submission)
    return judge(submission, seen)


def check_without_base(repo: Repo, *seen: Finding) -> Gate:
    """Judge the work tree by its own checks and keys, where there is no commit to ask."""
    config, keys = replace(repo.config, checks=repo.checks), repo.records.keyring()
    submission = Submission(
        tree=repo.snapshot().id,
        policy=Policy(config, config),
        at_fork=config,
        proposed=config,
        records=repo.records.all(keys),
        bases=dict.fromkeys(config.checks),
    )
    return judge(_with_local_results(submission, repo, keys), seen)


def downloaded(repo: Repo, folder: str | None) -> list[str]:
    """Return the pattern for a folder of artifacts, if CI has put it inside the work tree."""
    inside = repo.from_root(folder) if folder else None
    if inside is None or inside == ".":
        return []
    return [literal_pattern(inside) + "/"]


def _outputs(repo: Repo, base: Config, results: str | None) -> Outputs:
    own = repo.outputs
    # A change cannot take a committed file out of the tree by calling it a report.
    reports = [r for r in own.reports if r in base.reports or not is_tracked(repo.root, r)]
    return Outputs(reports, [*own.ignored, *downloaded(repo, results)])


def _new_keys(repo: Repo, git: Git, terms: Terms) -> Keyring:
    known = [*terms.trust.keys.values(), *trust_at(git, terms.fork).keys.values()]
    return {name: key for name, key in repo.records.keyring().items() if key not in known}


def _with_local_results(submission: Submission, repo: Repo, keys: Keyring) -> Submission:
    """Add this machine's results. A last failure outranks every signature, as a pipeline's does."""
    found = repo.results.for_tree(submission.tree, keys)
    failed = [last for last in found[-1:] if last.result and last.result.result == "FAILED"]
    return replace(submission, records=[*submission.records, *found], pipeline=failed)


def _with_bases(submission: Submission, base: ComparedBase, contents: Contents) -> Submission:
    here = submission.for_this_tree([*submission.records, *submission.pipeline])
    bases: dict[str, frozenset[str] | None] = {}
    for name in submission.required:
        records, held = here, None
        if earlier := submission.earlier_passes.get(name):
            records, held = [*here, earlier], earlier.inputs_of(name)
        if not submission.changed or (held and base.is_like(contents, held)):
            bases[name] = None
        else:
            bases[name] = base.equivalents(records, held)
    return replace(submission, bases=bases)


def _with_edits(submission: Submission, git: Git, fork: str, tree: Tree) -> Submission:
    paths = submission.policy.needing_a_run(list(submission.changed))
    if not paths:
        return submission
    digests = file_digests(git, [fork], tree, paths)
    return replace(submission, file_digests=digests, fingerprint=fingerprint(git, fork, tree.id))


def _lost_records(repo: Repo, git: Git, inherited: dict[str, str]) -> Iterator[Finding]:
    present = set(repo.records.ids())
    contents = git.objects(inherited.values(), limits.RECORD)
    for record_id, content in zip(inherited, contents, strict=True):
        path = record_path(record_id)
        if record_id not in present:
            yield Finding("gate.record_deleted", f"{path} was deleted.", "Restore it.")
        # Split into words, since a checkout may have changed the line endings.
        elif peek(git.root, path, limits.RECORD.size).split() != (content or b"").split():
            yield Finding("gate.record_altered", f"{path} was altered.", "Restore it.")


def _added_keys(new_keys: Keyring, submission: Submission) -> Iterator[Finding]:
    if new_keys and TRUSTED_KEYS in submission.changed:
        what = f"The change adds trusted keys: {named(list(new_keys))}."
        yield Finding("gate.keys_changed", what, "Merging it trusts them.", fails=False)


def _uncommitted(
    git: Git, head: str, scanner: Scanner, tree: Tree, submission: Submission
) -> Iterator[Finding]:
    committed = committed_records(git, head)
    paths = submission.changed
    if head != submission.fork:
        paths = tree.differences(scanner.of_commit(head))
    records = [r for r in submission.own if r.tree == tree.id and r.id not in committed]
    if paths := [*paths, *(record_path(record.id) for record in records)]:
        what = f"This judges the work tree, which differs from HEAD in {named(paths, 5)}."
        yield Finding("gate.uncommitted", what, "Only commits will merge.", fails=False)


def _changed_callees(git: Git, fork: str, submission: Submission) -> Iterator[Finding]:
    """Warn of edits to the files that a check calls, which can weaken it under its definition."""
    for name, check in submission.required.items():
        changed = sorted(_callees(check).intersection(submission.changed))
        if files := [path for path in changed if _alters_what_runs(git, fork, path)]:
            what = f'"{name}" calls {named(files)}, which the change alters.'
            yield Finding("gate.callee_changed", what, "Read that difference.", fails=False)


def _callees(check: Check) -> set[str]:
    words = words_of(check.command)
    called = [word for word in words if not is_test(word) or word.endswith(".sh")]
    called += [file for word in words for file in _CALLED_BY.get(posixpath.basename(word), ())]
    return {posixpath.normpath(posixpath.join(check.cwd or "", file)) for file in called}


def _alters_what_runs(git: Git, fork: str, path: str) -> bool:
    if posixpath.basename(path) != _PACKAGE:
        return True
    versions = (git.file_at(fork, path, limits.RECORD), peek(git.root, path, limits.MIB))
    before, after = (package_scripts((data or b"").decode(errors="replace")) for data in versions)
    return before != after
