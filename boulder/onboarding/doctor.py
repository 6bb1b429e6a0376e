"""doctor: all that could stop a verb or a send here, each with its fix."""

from typing import Literal

from boulder.errors import BoulderError
from boulder.onboarding.examinations import EXAMINATIONS
from boulder.onboarding.examinations.visit import AdapterState, HookState, Issue, Visit
from boulder.profiles.models import Profile
from boulder.runs.project import Repo
from boulder.schema import Model

Health = Literal["pass", "warn", "fail"]


class Diagnosis(Model):
    status: Health
    active_profile: Profile | None
    adapters: list[AdapterState]
    signing_key: str | None
    confinement: str | None
    isolation: str | None
    hooks: list[HookState]
    issues: list[Issue]


def examine(repo: Repo, task: str | None, *, probe: bool, may_run: bool) -> Diagnosis:
    visit = Visit(repo, task, probe=probe, may_run=may_run)
    issues = _issues(visit)
    return Diagnosis(
        status=_health(issues),
        active_profile=visit.profile,
        adapters=visit.adapters,
        signing_key=visit.key_id,
        confinement=visit.confinement,
        isolation=visit.isolation,
        hooks=visit.hooks,
        issues=issues,
    )


def _issues(visit: Visit) -> list[Issue]:
    issues: list[Issue] = []
    for examination in EXAMINATIONS:
        try:
            issues.extend(examination(visit))
        except BoulderError as error:  # one broken file must not hide the other findings
            issues.append(Issue(id=error.id, severity="fail", message=error.message))
    return list(dict.fromkeys(issues))


def _health(issues: list[Issue]) -> Health:
    severities = {issue.severity for issue in issues}
    if "fail" in severities:
        return "fail"
    if "warn" in severities:
        return "warn"
    return "pass"
