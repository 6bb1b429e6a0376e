"""status: where the open run stands, which runs wait on other branches, and what comes next."""

from dataclasses import dataclass

from boulder.errors import BoulderError
from boulder.profiles.models import Profile
from boulder.runs.place import is_deleted
from boulder.runs.project import Repo
from boulder.runs.run import Run
from boulder.verbs.advice import Advice, Situation, advise


@dataclass(frozen=True)
class Overview:
    """`evidence` is fresh, stale, failed, missing or invalid; `detail` says why it is not fresh.

    `recorded` is the run that `record` would seal again.
    """

    run: Run | None
    recorded: Run | None
    parked: list[Run]
    profile: Profile
    evidence: str
    detail: str | None
    advice: Advice


def status(repo: Repo) -> Overview:
    now = Situation(repo)
    evidence, detail = now.evidence
    run, profile = now.open_run, repo.profile(now.open_run)
    return Overview(run, _recorded(now), _parked(repo), profile, evidence, detail, advise(now))


def _recorded(now: Situation) -> Run | None:
    if now.open_run:
        return None
    try:
        return now.run
    except BoulderError:
        return None  # the advice names what is wrong with the tree


def _parked(repo: Repo) -> list[Run]:
    """One whose branch was deleted is not listed, unless that branch is restored."""
    history = repo.history
    if history is None:
        return []
    return [r for r in repo.runs.parked() if r.place and not is_deleted(r.place, history)]
