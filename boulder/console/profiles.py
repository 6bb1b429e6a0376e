"""How the `profile` commands' results look."""

from typing import TYPE_CHECKING

from boulder.commands.report import Report, strong, verdict

if TYPE_CHECKING:
    from boulder.profiles.models import Profile


def resolved(profile: "Profile") -> Report:
    report = Report(profile.to_json()).field("active-profile", profile.id)
    report.field("suggested-profile", profile.suggestion.profile_id or "none")
    report.field("suggestion-applied", str(profile.suggestion.applied).lower())
    return with_drift(report.field("source", profile.source), profile)


def listing(active: "Profile", profiles: list["Profile"], problems: list[str]) -> Report:
    shown = list(({profile.id: profile for profile in profiles} | {active.id: active}).values())
    rows = [["*" * (each is active), each.id, each.purpose] for each in shown]
    report = Report([profile.to_json() for profile in shown]).table(rows)
    return report.items("invalid", problems)


def lanes(profile: "Profile") -> Report:
    report = Report(profile.to_json()).field("profile", strong(profile.id))
    return with_drift(_lane_table(report.field("purpose", profile.purpose), profile), profile)


def used(profile: "Profile", path: str) -> Report:
    report = Report(profile.replace(source="project-current").to_json())
    return report.field("active-profile", profile.id).field("written", path)


def saved(source: str, name: str, path: str) -> Report:
    report = Report({"profile": source, "savedAs": name, "path": path}).field("saved", path)
    return report.next(f"boulder profile use {name}")


def imported(profile: "Profile", path: str) -> Report:
    report = Report({"savedAs": profile.id, "path": path, "profile": profile.to_json()})
    _lane_table(report.field("saved", path), profile).gap().line("It is not active.")
    return report.next(f"boulder profile use {profile.id}")


def with_drift(report: Report, profile: "Profile") -> Report:
    for drift in profile.drift:
        report.line(verdict(drift.severity), f" {drift.id}: {drift.message}")
    return report


def _lane_table(report: Report, profile: "Profile") -> Report:
    rows = [
        [
            name,
            lane.owner,
            lane.adapter,
            lane.model_preference or "-",
            lane.mode,
            ", ".join(lane.evidence_required),
        ]
        for name, lane in profile.lanes.by_name.items()
    ]
    return report.gap().table(rows, ["lane", "owner", "adapter", "model", "mode", "evidence"])
