"""The three profiles that ship with Boulder."""

from typing import Literal

from boulder.profiles.models import Lane, Lanes, Profile, Purpose


def _local(worker: Literal["boulder", "codex"], evidence: str) -> Lane:
    return Lane(owner=worker, adapter=worker, mode="local-only", evidence_required=[evidence])


def _suggested(adapter: str, model: str, evidence: str) -> Lane:
    return Lane(
        owner="external-adapter",
        adapter=adapter,
        model_preference=model,
        mode="detect-and-suggest",
        evidence_required=[evidence],
    )


_PROGRAMMING_LANES = Lanes(
    intake=_local("boulder", "repo-context"),
    plan=_suggested("gajae-code", "kimi-k2.7", "planning-packet"),
    critic=_local("codex", "critic-notes"),
    handoff=_local("boulder", "execution-packet"),
    execute=_suggested("lazycodex", "gpt-5.5-medium", "execution-result"),
    verify=_local("boulder", "verification-report"),
    compound=_local("boulder", "compound-ledger"),
    record=_local("boulder", "decision-log"),
)
_LOCAL_LANES = _PROGRAMMING_LANES.replace(
    intake=_local("boulder", "context-summary"),
    plan=_local("codex", "plan-summary"),
    handoff=_local("boulder", "handoff-packet"),
    execute=_local("codex", "work-result"),
)


def _profile(purpose: Purpose, lanes: Lanes) -> Profile:
    return Profile(id=f"{purpose}-default", purpose=purpose, lanes=lanes)


DEFAULT = _profile("programming", _PROGRAMMING_LANES)
BUILT_IN = {
    profile.id: profile
    for profile in (DEFAULT, _profile("research", _LOCAL_LANES), _profile("ops", _LOCAL_LANES))
}
LEGACY_ID = "legacy-boulder-yaml"
