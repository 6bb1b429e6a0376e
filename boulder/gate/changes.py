"""What a change may not do unasked: rules 8 and 9 of policy.py."""

from collections.abc import Iterator

from boulder.config.policy import blocks, is_narrower, shared_network
from boulder.config.project import Check, Config, concern_defaults
from boulder.errors import named
from boulder.evidence.statements import RunRecord
from boulder.gate.submission import Objection, Submission, required_of
from boulder.repo.patterns import unchangeable, with_contents


def check_changes(submission: Submission) -> Iterator[Objection]:
    """Held against the fork: a branch that is merely behind has changed nothing."""
    before, after = required_of(submission.at_fork.checks), submission.proposed.checks
    for name, old in before.items():
        if name not in after:
            what = f'The change drops "{name}" (`{old.command}`).'
            yield Objection("gate.check_dropped", what, acceptable=True)
        elif not after[name].required:
            what = f'The change makes optional "{name}" (`{old.command}`).'
            yield Objection("gate.check_dropped", what, acceptable=True)
        elif after[name].digest != old.digest:
            what = f'The change redefines "{name}" {_difference(old, after[name])}.'
            yield Objection("gate.check_changed", what, acceptable=True)
    for name, new in required_of(after).items():
        # A new check weakens nothing, so only a maintainer who is accepting changes is told.
        if submission.accepted and name not in before:
            what = f'The change adds "{name}" (`{new.command}`).'
            yield Objection("gate.check_changed", what, acceptable=True)


def _difference(old: Check, new: Check) -> str:
    """Names the keys, since a value of `env` may be a secret."""
    if old.command != new.command:
        return f"from `{old.command}` to `{new.command}`"
    keys = ("run", "nox", "junit", "cwd", "env")
    return "in " + named([f"`{key}`" for key in keys if getattr(old, key) != getattr(new, key)])


def relaxations(submission: Submission) -> Iterator[Objection]:
    before, after = submission.at_fork, submission.proposed
    for looser in (_looser_settings, _looser_inputs, _wider_networks):
        for how in looser(before, after):
            what = f"The change loosens the policy: it {how}."
            yield Objection("gate.policy_relaxed", what, acceptable=True)


def _looser_settings(before: Config, after: Config) -> Iterator[str]:
    if (before.waivers, after.waivers) == ("maintainer", "author"):
        yield 'sets `waivers = "author"`'
    if is_narrower(with_contents(after.require_run), than=with_contents(before.require_run)):
        yield "takes paths out of `require-run`"
    protected = unchangeable(after.protected)
    if is_narrower(protected, than=unchangeable(before.protected), ignore_case=True):
        yield "takes paths out of `protected`"
    # Both ways are looser: code called a test is never tried, and a test called code never run.
    tests = before.scrutiny.tests, after.scrutiny.tests
    if is_narrower(tests[0], than=tests[1]) or is_narrower(tests[1], than=tests[0]):
        yield "changes which paths are `[scrutiny] tests`"
    if freed := [
        each for each in concern_defaults() if blocks(before, each) and not blocks(after, each)
    ]:
        yield f"lets {named(freed)} only advise, in `[scrutiny]`"


def _looser_inputs(before: Config, after: Config) -> Iterator[str]:
    for name, old in required_of(before.checks).items():
        new = after.checks.get(name, old)
        if new.trust_inputs and not old.trust_inputs:
            yield f'sets `trust-inputs` for "{name}"'
        if new.inputs is not None and is_narrower(new.inputs, than=_inputs(old)):
            yield f'narrows the `inputs` of "{name}"'


def _wider_networks(before: Config, after: Config) -> Iterator[str]:
    """An optional check and a new one have trials too."""
    for name, new in after.checks.items():
        allowed = name in before.checks and before.checks[name].network
        if new.network and shared_network(new.network, allowed) != new.network:
            yield f'widens the `network` of "{name}"'


def _inputs(check: Check) -> list[str]:
    if check.inputs is None:
        return ["**"]
    return check.inputs


def protected_paths(submission: Submission) -> Iterator[Objection]:
    protected = submission.policy.protected
    if touched := [path for path in submission.changed if path in protected]:
        what = f"The change touches protected paths: {named(touched)}."
        yield Objection("gate.protected_path", what, acceptable=True)


def paths_without_a_run(submission: Submission) -> Iterator[Objection]:
    runs = [
        (record, record.predicate)
        for record in submission.own
        if record.status == "trusted" and record.result
        if isinstance(record.predicate, RunRecord) and record.predicate.run
    ]
    as_left = {digest for _, run in runs for digest in run.file_digests or []}
    paths = submission.policy.needing_a_run(list(submission.changed))
    bare = [path for path in paths if as_left.isdisjoint(submission.file_digests.get(path, ()))]
    # A record with no digests speaks for its files until anything is edited after the last run.
    if any(record.is_of_change(submission.tree, submission.fingerprint) for record, _ in runs):
        undigested = [run for _, run in runs if run.file_digests is None]
        bare = [path for path in bare if not any(_has_changed(run, path) for run in undigested)]
    if bare:
        what = f"`require-run` covers {named(bare)}, whose last edit is in no trusted run's record."
        fix = "Do the work in a run, from `boulder intake` to `boulder record`."
        yield Objection("gate.run_required", what, fix, acceptable=True)


def _has_changed(run: RunRecord, path: str) -> bool:
    """A record names only so many files. Past that, it speaks for all of them."""
    return path in run.changed_files or run.changed_file_count > len(run.changed_files)
