"""A plan that a reply proposes, and the words that name its parts in any format."""

import re
from dataclasses import dataclass, field

from boulder.errors import BoulderError

INVALID = "plan.invalid"

_WORDS = {
    "steps": "steps plan tasks actions implementation implementationsteps implementationplan "
    "plansteps proposedsteps proposedplan approach procedure todo 단계 계획 절차 작업 작업단계 "
    "구현단계 실행단계 구현계획 작업계획 실행계획 작업순서 할일",
    "files": "files likelyfiles affectedfiles filesaffected relevantfiles targetfiles changedfiles "
    "filestochange filestomodify filestoedit filestotouch filestouched 파일 대상파일 관련파일 "
    "변경파일 수정파일 변경할파일 수정할파일 파일목록",
    "allow": "allow allowed scope inscope allowedfiles allowedpaths filesthatmaychange 범위 "
    "허용범위 변경범위 작업범위 수정범위",
    "criteria": "criteria acceptance acceptancecriteria successcriteria definitionofdone donewhen "
    "완료기준 완료조건 수용기준 수락기준 인수기준 인수조건 승인기준 성공기준 검증기준 기준",
    "questions": "questions open openissues unresolved unresolvedissues unknowns blockers "
    "openitems openpoints decisionsneeded 미결사항 미해결사항 미정사항 확인사항 확인필요 "
    "확인필요사항 확인이필요한사항 미해결",
    "proofs": "proofs proof prove proofcommands acceptancecommands verificationcommands "
    "testcommands 증명 검증명령 검증명령어",
    "research_questions": "researchquestions researchquestion 연구질문 조사질문 리서치질문",
    "notes": "notes criticnotes reviewnotes critique findings concerns 비평 검토의견 리뷰의견 "
    "지적사항",
    "deliverable": "deliverable deliverablefile outputfile 산출물 결과물",
    "parameters": "parameters 매개변수",
}
_PARTS = {word: part for part, words in _WORDS.items() for word in words.split()}
_ASKS = re.compile(
    r"questions|(?:^|open)question\d*$|clarification|(?:질문|질의|의문)(?:사항|점|들|목록)?$"
)
_NOTHING = re.compile(
    r"(?:none|n/?a|nil|nothing|(?:there are |i have )?no(?: open| further| outstanding)?"
    r"(?: (?:questions|notes|issues|concerns|findings))?"
    r"|(?:해당 ?|질문 ?)?(?:사항 ?)?없(?:음|습니다|다))"
    r"(?: (?:at this time|at the moment|for now|so far|identified|found|remaining|currently))?|",
    re.IGNORECASE,
)
_VARIABLE = re.compile(r"[`*${]*+([A-Za-z_]\w*+)", re.ASCII)


@dataclass(frozen=True)
class ProposedStep:
    text: str
    run: str | None = None
    rollback: str | None = None
    check: str | None = None


@dataclass(frozen=True)
class ProposedPlan:
    """A plan as its author proposed it."""

    steps: list[ProposedStep] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    allow: list[str] = field(default_factory=list)
    criteria: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    proofs: list[str] = field(default_factory=list)
    research_questions: list[str] = field(default_factory=list)
    notes: list[str] | None = None  # None: no critique. Empty: a critique that found nothing.
    deliverable: str | None = None
    parameters: list[str] = field(default_factory=list)


def require_at_most(most: int, count: int, things: str, source: str) -> None:
    if count > most:
        message = f"{source} is over the limit of {most} {things} for a plan. Make it smaller."
        raise BoulderError("input.too_large", message)


def variables(texts: list[str]) -> list[str]:
    """Return the name that each text starts with, or all in a list such as "A, B"."""
    pieces = [piece for text in texts for piece in re.split(r", *(?=[`$]*[A-Z_\d]{2,}\b)", text)]
    return list(dict.fromkeys(found[1] for found in map(_VARIABLE.match, pieces) if found))


def squeezed(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()


def part_named(name: str) -> str | None:
    """Return the field that a key or a heading stands for. Any that asks is open questions."""
    word = squeezed(name[:200])
    if word in _PARTS:
        return _PARTS[word]
    if re.search(r"(?:my|the|proposed|following)(?:plan|steps)$", word):
        return "steps"
    settled = re.search(r"(?<!un)(?:resolved|answered)|^no(?:open)?questions", word)
    return "questions" if _ASKS.search(word) and not settled else None


def says_nothing(text: str) -> bool:
    """Return whether it is "None" or "N/A", and not "None of them check; should they?"."""
    text = text.strip(" \t\n.*_`()[]-–—")
    if re.match(r"(?i)none ?[.;,—–(-]", text) and "?" not in text:
        return not re.search(r"(?i)\b(?:but|except|however|unless|although)\b", text)
    return bool(_NOTHING.fullmatch(text))
