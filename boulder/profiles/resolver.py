"""The one answer to "which profile is active". It starts, opens and writes nothing."""

import re
import unicodedata
from pathlib import Path

from boulder.config import LEGACY_FILE
from boulder.config.legacy import Executors, LegacyLane, parse_manifest
from boulder.errors import BoulderError
from boulder.profiles.models import DEFAULT, LEGACY_ID, Drift, Lane, Profile, Suggestion
from boulder.profiles.store import POINTER, ProfileStore
from boulder.repo import limits
from boulder.repo.files import read_file


def resolve(root: Path, profile: str | None = None, task: str | None = None) -> Profile:
    """Return the named profile, else the current one, the legacy executors', or the default."""
    if profile is not None:
        return with_suggestion(_named(root, profile).replace(source="cli", drift=[]), task)
    return with_suggestion(_choose(_pointed_to(root), _legacy_in(root)), task)


def _choose(pointed: Profile | BoulderError | None, legacy: Profile | None) -> Profile:
    """Choose between the current profile, or why it cannot be used, and the legacy one."""
    if isinstance(pointed, Profile):
        drift = []
        if legacy and _executors(legacy) != _executors(pointed):
            message = f'Profile "{pointed.id}" is active; the executors in {LEGACY_FILE} differ.'
            drift = [Drift(id="profile.drift.manifest-differs", severity="info", message=message)]
        return pointed.replace(source="project-current", drift=drift)
    drift = []
    if pointed:
        message = f"{POINTER} was passed over: {pointed.message}"
        drift.append(Drift(id="profile.drift.current-missing", severity="warn", message=message))
    if legacy:
        message = "Legacy boulder.yaml executors generated the active workflow profile."
        drift.append(Drift(id="profile.drift.legacy-executors", severity="info", message=message))
    return (legacy or DEFAULT).replace(drift=drift)


def with_suggestion(profile: Profile, task: str | None) -> Profile:
    if task is None:
        return profile
    limits.TASK.check(task.encode(errors="replace"), "The task")
    suggested = suggest(task)
    drift = list(profile.drift)
    if suggested not in (None, profile.id):
        message = f'The task suggests "{suggested}". To switch: boulder profile use {suggested}'
        drift.append(Drift(id="profile.suggestion.not-applied", severity="info", message=message))
    suggestion = Suggestion(profile_id=suggested, applied=suggested == profile.id, task=task)
    return profile.replace(drift=drift, suggestion=suggestion)


def _legacy_profile(executors: Executors) -> Profile | None:
    """Return the executors' profile, or None for the defaults, which every such file has."""

    def lane(default: Lane, executor: LegacyLane) -> Lane:
        adapter, mode = executor.preferred or default.adapter, executor.mode or default.mode
        return default.replace(adapter=adapter, mode=mode, model_preference=None)

    profile = DEFAULT.replace(
        id=LEGACY_ID,
        source="legacy-manifest",
        lanes=DEFAULT.lanes.replace(
            plan=lane(DEFAULT.lanes.plan, executors.planning),
            execute=lane(DEFAULT.lanes.execute, executors.execution),
        ),
        fallback=DEFAULT.fallback.replace(
            plan=executors.fallback.planning or DEFAULT.fallback.plan,
            execute=executors.fallback.execution or DEFAULT.fallback.execute,
        ),
    )
    if _executors(profile) == _executors(DEFAULT):
        return None
    return profile


def _pointed_to(root: Path) -> Profile | BoulderError | None:
    store = ProfileStore(root)
    try:
        name = store.pointer()
        if name is None:
            return None
        return store.find(name)
    except BoulderError as error:
        return error


def _named(root: Path, name: str) -> Profile:
    if name == LEGACY_ID and (legacy := _legacy_in(root)):
        return legacy
    return ProfileStore(root).find(name)


def _legacy_in(root: Path) -> Profile | None:
    data = read_file(root / LEGACY_FILE, limits.CONFIG)
    if data is None:
        return None
    return _legacy_profile(parse_manifest(data).executors)


def _executors(profile: Profile) -> list[str]:
    plan, execute, fallback = profile.lanes.plan, profile.lanes.execute, profile.fallback
    values = plan.adapter, plan.mode, execute.adapter, execute.mode, fallback.plan, fallback.execute
    return [value.lower() for value in values]


_CLASSES = {
    "research": "research",
    "ops": "ops",
    "operations": "ops",
    "programming": "programming",
    "code": "programming",
    "coding": "programming",
}
# For each purpose: what is being done, which weighs more, and what it is done to.
_ENGLISH = {
    "research": (
        r"research\w*|investigat\w+|compar(?:e|ing|ison)|survey|study|evaluate|explore|"
        r"summari[sz]e|analy[sz]e|find out|look into",
        r"literature|papers?|trade-?offs?|pros and cons|alternatives|prior art|findings",
    ),
    "ops": (
        r"(?:re)?deploy|roll ?(?:out|back)|restart|reboot|rotate|renew|provision|drain|"
        r"fail ?over|back ?up|restore|scale (?:up|down|out)",
        r"ops|operations|deployments?|incident|outage|on-?call|runbook|production|staging|"
        r"clusters?|certificates?|kubernetes|terraform|dns",
    ),
    "programming": (
        r"fix\w*|implement\w*|refactor\w*|debug\w*|rename|rewrite",
        r"bugs?|functions?|methods?|class|modules?|tests?|code|coding|programming|features?|"
        r"endpoint|parser|exception|crash\w*|typo|regression|compil\w+",
    ),
}
# Korean attaches particles to a word, so these match anywhere.
_KOREAN = {
    "research": (
        "조사|리서치|연구|비교|분석|알아보|알아봐|요약",
        "논문|문헌|자료|장단점|동향|대안",
    ),
    "ops": (
        "배포|롤백|재시작|재부팅|갱신|복구|백업|증설",
        "운영|장애|런북|인증서|클러스터|서버|모니터링",
    ),
    "programming": (
        "수정|구현|리팩[터토]링|디버[깅그]|고치|고쳐|개발",
        "버그|함수|코드|코딩|프로그래밍|테스트|기능|클래스|모듈|오류",
    ),
}


def suggest(task: str) -> str | None:
    """Return the built-in profile that a task sounds like, or None if none clearly leads."""
    text = unicodedata.normalize("NFC", task).strip().lower()
    if text in _CLASSES:
        return f"{_CLASSES[text]}-default"
    scores = {purpose: _score(text, purpose) for purpose in _ENGLISH}
    best, second = sorted(scores, key=lambda purpose: -scores[purpose])[:2]
    if scores[best] == scores[second]:
        return None
    return f"{best}-default"


def _score(text: str, purpose: str) -> int:
    actions, subjects = (
        rf"\b(?:{english})\b|{korean}"
        for english, korean in zip(_ENGLISH[purpose], _KOREAN[purpose], strict=True)
    )
    # The main verb opens an English request and closes a Korean one.
    main_verb = re.match(actions, text) or re.search(
        rf"(?:{_KOREAN[purpose][0]})\S*( 줘)?$", text[-40:]
    )
    found = [len(set(re.findall(pattern, text))) for pattern in (actions, subjects)]
    return 3 * bool(main_verb) + 2 * found[0] + found[1]
