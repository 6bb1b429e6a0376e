"""What a reviewer should look at first, in plain words, with what blocks the change on top."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from boulder.console.spans import Line, code, codes, line, message, sentence, typed
from boulder.evidence.statements import Concern
from boulder.review.model import Alert, CheckRow, Excuse, Review

_MOST_OF_A_KIND = 4
_MOST_NAMES = 8
_MOST_REWRITES = 20
_CONCERNS = {
    "tests.contradicted": "Behaviour changed",
    "tests.weakened": "Test no longer runs",
    "tests.not_compared": "Test not compared",
    "tests.cannot_fail": "Tests cannot fail",
    "tests.hollow": "Test checks nothing",
    "tests.unproven": "Tests prove nothing new",
    "change.untested": "Untested lines",
    "change.test_aware": "Code detects tests",
    "change.special_cased": "Test input special-cased",
    "change.suppressed": "Warning suppressed",
    "tree.stale_build": "Tested an old build",
    "tree.stale_install": "Tested an old install",
    "tree.ignored_source": "File missing from git",
}
_ALERTS = {
    "gate.base_missing": "No base",
    "gate.callee_changed": "Check's script changed",
    "gate.caveat": "Caveat",
    "gate.check_changed": "Check redefined",
    "gate.check_dropped": "Check dropped",
    "gate.definition_differs": "Another command ran",
    "gate.keys_changed": "New signing key",
    "gate.not_scrutinized": "Not compared with the base",
    "gate.partial_tree": "Files missing",
    "gate.policy_relaxed": "Policy loosened",
    "gate.record_altered": "Evidence altered",
    "gate.record_deleted": "Evidence deleted",
    "gate.run_required": "No recorded task",
    "gate.uncommitted": "Uncommitted work",
    "gate.untrusted_key": "Waiver not trusted",
}
_UNPASSED = {
    "failed": "failed",
    "timeout": "timed out",
    "not-run": "did not run",
    "missing": "has no result",
}


class Point(NamedTuple):
    """`stands_for` counts the things that it speaks of, for a list that was cut."""

    label: str
    text: Line
    blocking: bool = False
    details: Sequence[Line] = ()
    stands_for: int = 1


def points_of(review: Review) -> list[Point]:
    points = [
        *_cut([_check_point(row) for row in review.checks if row.status in _UNPASSED]),
        *_cut([Point("Problem", message(each), blocking=True) for each in review.problems]),
        *_cut([_waiver_point(review, waiver) for waiver in review.waivers], most=20),
        *_path_points(review),
        *_cut([_alert_point(alert) for alert in review.alerts if alert.message], most=20),
        *_concern_points(review),
        *_cut([Point("Could not be examined", message(each)) for each in review.unknown]),
    ]
    return sorted(points, key=lambda point: not point.blocking)


def _check_point(row: CheckRow) -> Point:
    text = line(code(row.name), f" {_UNPASSED[row.status]}")
    if row.reason:
        text = line(text, ": ", message(row.reason))
    return Point("Check" if row.required else "Optional check", sentence(text), row.required)


def _waiver_point(review: Review, waiver: Excuse) -> Point:
    most = _MOST_REWRITES if waiver.rewrites else _MOST_OF_A_KIND
    details = [each for concern in waiver.concerns[:most] for each in _waived(concern, waiver)]
    if rest := waiver.concerns[most:]:
        names = [concern.test or concern.path or concern.id for concern in rest]
        details.append(line("Also ", codes(names, _MOST_NAMES), "."))
    text = line("“", typed(waiver.reason), "”")
    return _as_the_gate_saw("gate.waived", review, Point("Waived", text, details=details))


def _waived(concern: Concern, waiver: Excuse) -> Iterator[Line]:
    yield _about(concern)
    if rewrite := waiver.rewrites.get(concern.test or ""):
        yield line("Before: ", codes(rewrite.before, _MOST_NAMES) or "nothing")
        yield line("After: ", codes(rewrite.after, _MOST_NAMES) or "nothing")


def _path_points(review: Review) -> Iterator[Point]:
    if review.protected:
        point = Point("Protected path changed", line(codes(review.protected, 20), "."))
        yield _as_the_gate_saw("gate.protected_path", review, point)
    if review.outside_scope:
        yield Point("Outside the planned scope", line(codes(review.outside_scope, 20), "."))


def _as_the_gate_saw(alert_id: str, review: Review, point: Point) -> Point:
    for alert in review.alerts:
        if alert.id == alert_id and alert.blocking:
            text = line(point.text, " A maintainer has to accept this.")
            return point._replace(text=text, blocking=True)
        if alert.id == alert_id and alert.accepted:
            return _accepted(point)
    return point


def _accepted(point: Point) -> Point:
    return point._replace(text=line(point.text, " A maintainer accepted this."), blocking=False)


def _alert_point(alert: Alert) -> Point:
    point = Point(_ALERTS.get(alert.id, "Merge rule"), message(alert.message), alert.blocking)
    if alert.accepted:
        return _accepted(point)
    return point


def _concern_points(review: Review) -> Iterator[Point]:
    kinds = list(dict.fromkeys(concern.id for concern in review.concerns))
    in_order = sorted(review.concerns, key=lambda concern: kinds.index(concern.id))
    for kind, concerns in groupby(in_order, key=lambda concern: concern.id):
        points = [Point(_CONCERNS.get(kind, "Concern"), _about(c), c.blocking) for c in concerns]
        for point in _cut(points):
            # Only a maintainer can have let a blocking concern through the gate.
            if point.blocking and review.verdict == "verified":
                yield _accepted(point)
            else:
                yield point


def _about(concern: Concern) -> Line:
    """Its message, and its place unless the message gives it."""
    text = message(concern.message, concern.test or concern.path)
    named = {span.text for span in text if span.kind == "code"}
    if concern.path is None or concern.path in named:
        return text
    if any(name.startswith(f"{concern.path}::") for name in named):
        return text
    place = f"{concern.path}:{concern.line}" if concern.line else concern.path
    return line(text, " See ", code(place), ".")


def _cut(points: list[Point], most: int = _MOST_OF_A_KIND) -> list[Point]:
    if len(points) <= most + 1:
        return points
    rest = points[most:]
    text = line(f"{len(rest)} more, which ", code("--json"), " lists.")
    blocking = any(point.blocking for point in rest)
    return [*points[:most], Point(rest[0].label, text, blocking, stands_for=len(rest))]
