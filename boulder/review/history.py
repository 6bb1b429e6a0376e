"""The review of each commit of an audit, and of each record that accounts for none."""

from collections.abc import Mapping, Sequence

from boulder.config.project import Config, config_at
from boulder.errors import BoulderError
from boulder.evidence.records import Record
from boulder.gate.audit import Audit
from boulder.handoff.outbox import Send
from boulder.repo.git import Git, require_repository
from boulder.repo.patterns import ProtectedFromChange
from boulder.review import reading
from boulder.review.model import Alert, Review, Verdict
from boulder.runs.project import Repo

_SKIPPED = Alert(id="gate.not_scrutinized", message="It was run with `--no-scrutiny`.")


def reviews_in(repo: Repo, audit: Audit) -> dict[str, Review]:
    """By the id of the commit, or of the record."""
    protected = _protected_at(require_repository(repo.root, "The audit"), audit.head)
    sends = {send.id: send for send in audit.sends}
    reviews = {
        commit.id: review_records("verified", commit.basis, commit.work, sends, protected)
        for commit in audit.commits
        if commit.records
    }
    for record in other_records(audit):
        reviews[record.id] = review_records("unconfirmed", [record], [record], sends, protected)
    return reviews


def other_records(audit: Audit) -> list[Record]:
    used = {record_id for commit in audit.commits for record_id in commit.records}
    return [record for record in audit.records if record.id not in used and record.kind != "send"]


def review_records(
    verdict: Verdict,
    basis: Sequence[Record],
    work: Sequence[Record],
    sends: Mapping[str, Send],
    protected: ProtectedFromChange,
) -> Review:
    """`basis` has the results, and `work` the runs. The newest result of each check is shown."""
    runs = reading.runs_in(work)
    newest_first = sorted(basis, key=lambda record: record.time, reverse=True)
    # CI signs a commit once it has merged, when there is no change left to question.
    results = [record.result for record in work[:1] if record.result]
    rows = {}
    for record in newest_first:
        if record.result is None:
            continue
        is_own = record.tree == basis[0].tree  # passes that stand in come last
        for entry in record.result.configuration:
            if entry.name not in rows and entry.annotations.status != "unaffected":
                rows[entry.name] = reading.check_row(entry, earlier=not is_own)
        if is_own:
            results.append(record.result)
    changed = sorted({path for run in runs for path in run.changed_files})
    left = [sends[note.id] for run in runs for note in run.sends if note.id in sends]
    review = Review(
        verdict=verdict,
        checks=list(rows.values()),
        protected=[path for path in changed if path in protected],
        work=reading.work_in(runs),
        changed=changed,
        sends=reading.departures(left, runs),
        records=reading.sources([*work, *basis]),
        **reading.findings_in(results, [waiver for run in runs for waiver in run.waivers]),
    )
    if review.base is None and any(result.scrutiny_skipped for result in results):
        return review.replace(alerts=[_SKIPPED])
    return review


def _protected_at(git: Git, commit: str) -> ProtectedFromChange:
    try:
        config = config_at(git, commit, "HEAD")
    except BoulderError as error:
        if error.id != "config.invalid":
            raise
        config = Config()  # the audit goes by records, and needs no config
    return ProtectedFromChange(config.protected)
