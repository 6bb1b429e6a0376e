"""From what scrutiny found to what blocks: policy first, then waivers. No I/O here."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from boulder.checks.outcomes import public_id
from boulder.config.policy import Policy
from boulder.config.project import CONCERNS
from boulder.evidence.statements import Concern, Scrutiny, Waiver, without_discredited
from boulder.redaction.redactor import Cleaner
from boulder.repo.fingerprints import short_digest
from boulder.scrutiny.answers import Answer, Raised
from boulder.scrutiny.findings import Findings
from boulder.scrutiny.inquiry import Inquiry

_Identity = tuple[str, str | None, str | None]

# A result must stay small enough to record.
_MOST_OF_A_KIND = 200
_MOST_NAMES = 2000
_log = logging.getLogger(__name__)


def with_digest(raised: Raised, policy: Policy, edits: Mapping[str, str]) -> Raised:
    """Tie a blocking concern to what a person would see, unless its rule has done so.

    That is the edits to the files that it names. If its own file is unchanged, it is all edits.
    """
    concern = raised.concern
    if concern.digest or not policy.blocks(concern.id):
        return raised
    paths = sorted(edits)
    if concern.path in edits:
        paths = [path for path in paths if path == concern.path or path in concern.message]
    digest = short_digest(*(edits[path] for path in paths))
    return replace(raised, concern=concern.replace(digest=digest))


def findings_of(
    answer: Answer, inquiry: Inquiry, known: Sequence[Waiver], cleaner: Cleaner
) -> Findings:
    raised = _in_reading_order(_grouped(_distinct(answer.raised)), inquiry)
    concerns = _cleaned([each.concern for each in raised], cleaner)
    concerns = [each.replace(blocking=inquiry.policy.blocks(each.id)) for each in concerns]
    concerns, waivers = waived(concerns, known)
    if inquiry.waive:
        concerns, new = waived(concerns, [waiver_for(concerns, cleaner.clean(inquiry.waive))])
        waivers += new
    for concern in concerns:
        _log.debug("%s: blocks %s, waived %s", concern.id, concern.blocking, concern.waived)
    return Findings(
        scrutiny=_scrutiny(inquiry.base, answer, concerns, cleaner),
        waivers=waivers,
        problems=[concern.message for concern in concerns if concern.blocking],
        details={position: each.details for position, each in enumerate(raised)},
    )


def waiver_for(concerns: Sequence[Concern], reason: str) -> Waiver:
    blocking = [concern for concern in concerns if concern.blocking]
    tests = list(dict.fromkeys(concern.test for concern in blocking if concern.test))
    return Waiver(reason=reason, tests=tests, concerns=blocking)


def waived(
    concerns: Sequence[Concern], waivers: Sequence[Waiver]
) -> tuple[list[Concern], list[Waiver]]:
    """Return the concerns as the waivers leave them, and each waiver with just what it covered."""
    left, used = list(concerns), []
    for waiver in waivers:
        accepted = set(map(_identity, waiver.concerns or _as_released(waiver)))
        covered = {i: concern for i, concern in enumerate(left) if _is_among(concern, accepted)}
        for position, concern in covered.items():
            left[position] = concern.replace(blocking=False, waived=True)
        if covered:
            used.append(waiver_for(list(covered.values()), waiver.reason))
    return left, used


def _is_among(concern: Concern, accepted: set[_Identity]) -> bool:
    """A waiver with no digest is known only for its own change, and gets its digests here."""
    kind, subject, digest = _identity(concern)
    return concern.blocking and not accepted.isdisjoint(
        {(kind, subject, digest), (kind, subject, None)}
    )


def _identity(concern: Concern) -> _Identity:
    return concern.id, concern.test or concern.path, concern.digest


def _cleaned(concerns: list[Concern], cleaner: Cleaner) -> list[Concern]:
    """Redact the concerns, but not their digests, which may look like secrets."""
    cleaned = cleaner.clean([concern.replace(digest=None).to_json() for concern in concerns])
    return [
        Concern(**fields).replace(digest=concern.digest)
        for concern, fields in zip(concerns, cleaned, strict=True)
    ]


def _as_released(waiver: Waiver) -> list[Concern]:
    """A waiver that names no concern accepts that its tests, with any parameters, were weakened."""
    names = {name for test in waiver.tests for name in (test, public_id(test))}
    return [Concern(id="tests.weakened", message="", test=name) for name in names]


def _distinct(raised: Sequence[Raised]) -> list[Raised]:
    """Two checks may run the same test. If it fails in two ways, a person sees both."""
    first: dict[object, Raised] = {}
    for each in raised:
        concern = each.concern
        subject = concern.test or (concern.path, concern.line)
        first.setdefault((concern.id, subject, concern.digest), each)
    return list(first.values())


def _grouped(raised: list[Raised]) -> list[Raised]:
    """Past a limit, each file has one concern of a kind."""
    of_a_kind = Counter(each.concern.id for each in raised)
    groups: dict[object, list[Raised]] = {}
    for position, each in enumerate(raised):
        is_many = of_a_kind[each.concern.id] > _MOST_OF_A_KIND
        key = (each.concern.id, each.concern.path) if is_many else position
        groups.setdefault(key, []).append(each)
    return [_as_one(group) for group in groups.values()]


def _as_one(group: list[Raised]) -> Raised:
    first, *rest = group
    if not rest:
        return first
    message = f"{first.concern.message} So it is with {len(rest)} more in that file."
    test = f"{first.concern.test or first.concern.path} and {len(rest)} more"
    digest = short_digest(*sorted(repr(_identity(each.concern)) for each in group))
    return replace(first, concern=first.concern.replace(message=message, test=test, digest=digest))


def _in_reading_order(raised: list[Raised], inquiry: Inquiry) -> list[Raised]:
    def place(each: Raised) -> tuple[bool, int, str, int]:
        concern = each.concern
        kind = list(CONCERNS).index(concern.id)
        return not inquiry.policy.blocks(concern.id), kind, concern.path or "", concern.line or 0

    return sorted(raised, key=place)


def _scrutiny(
    base: str | None, answer: Answer, concerns: list[Concern], cleaner: Cleaner
) -> Scrutiny | None:
    if base is None:
        return None
    moved = set(answer.added) & set(answer.removed)
    names = {
        "proved": without_discredited(answer.proved, (each.concern for each in answer.raised)),
        "not_loaded": answer.not_loaded,
        "added": [test for test in answer.added if test not in moved],
        "removed": [test for test in answer.removed if test not in moved],
        "unexercised": answer.unexercised,
        "unknown": answer.unknown,
    }
    texts = {key: list(dict.fromkeys(each))[:_MOST_NAMES] for key, each in names.items()}
    return Scrutiny(
        base=base,
        concerns=concerns,
        lines=answer.lines,
        examined=answer.examined,
        isolation=answer.isolation,
        **cleaner.clean(texts),
    )
