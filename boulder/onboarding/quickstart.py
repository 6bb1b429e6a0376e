"""quickstart: where a repo stands, and what to type next."""

from typing import Literal

from boulder.evidence.store import distrust
from boulder.onboarding.faces import invoke_face, nox_face
from boulder.profiles.models import VERBS, Profile
from boulder.runs.project import START, Repo
from boulder.schema import Model


class Readiness(Model):
    id: str
    status: Literal["pass", "todo"]
    evidence: str


class Quickstart(Model):
    status: Literal["ready", "needs-init"]
    active_profile: Profile
    checks: list[Readiness]
    steps: list[str]


def quickstart(repo: Repo) -> Quickstart:
    profile = repo.profile(None)
    file = repo.config.file or repo.config.checks_from
    checks = [
        _readiness("config", file, otherwise="no boulder.toml"),
        _readiness("active-profile", f"{profile.id} ({profile.source})"),
        _readiness("checks", ", ".join(repo.checks), otherwise="none configured or detected"),
        _faces(repo),
        _keys(repo),
    ]
    start = Quickstart(status="ready", active_profile=profile, checks=checks, steps=_steps(repo))
    if file is None:
        return start.replace(status="needs-init", steps=["boulder init", *start.steps])
    return start


def _readiness(id: str, seen: str | None, otherwise: str = "") -> Readiness:
    if seen:
        return Readiness(id=id, status="pass", evidence=seen)
    return Readiness(id=id, status="todo", evidence=otherwise)


def _faces(repo: Repo) -> Readiness:
    faces = [invoke_face(repo.root, ()), nox_face(repo.root)]
    wired = ", ".join(face.file for face in faces if face.state == "wired")
    if any(face.state in ("absent", "unwired") for face in faces):
        return _readiness("invoke-and-nox", None, otherwise="optional: boulder init --wire")
    return _readiness("invoke-and-nox", wired)


def _keys(repo: Repo) -> Readiness:
    names = ", ".join(repo.records.keyring())
    if reason := distrust(repo.state, repo.git):
        return _readiness("trusted-keys", None, otherwise=reason)
    return _readiness("trusted-keys", names, otherwise="boulder evidence trust NAME")


def _steps(repo: Repo) -> list[str]:
    if repo.runs.current():
        return ["boulder status"]
    return [START, *(f"boulder {verb}" for verb in VERBS[1:])]
