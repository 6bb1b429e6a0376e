"""How `init` and the views of a project look."""

from typing import TYPE_CHECKING

from boulder.commands.report import Report, faint, strong, verdict
from boulder.console.profiles import with_drift
from boulder.errors import EXIT_FAILED

if TYPE_CHECKING:
    from boulder.onboarding.doctor import Diagnosis
    from boulder.onboarding.init import Initialized
    from boulder.onboarding.inspection import Inspection, LikelyCheck
    from boulder.onboarding.pipeline import Pipeline
    from boulder.onboarding.quickstart import Quickstart

_ANSWERS = {True: "yes", False: "no", None: "-"}


def init_report(done: "Initialized") -> Report:
    report = Report(done.to_json()).items("written", done.written)
    if not done.written:
        report.line("Nothing was changed.")
    _with_checks(report, "checks", done.checks)
    for file, lines in done.lines_to_add.items():
        report.gap().line(f"{file} is yours, so it was left alone. {_how_to_add(file)}")
        report.gap().block(lines, indent="    ").gap()
    return report.notes(done.notes).next("boulder verify")


def _how_to_add(file: str) -> str:
    if file.endswith(".json"):
        return "Add these entries, each at the end of its list:"
    return "Add this, or pass --wire:"


def doctor_report(found: "Diagnosis") -> Report:
    report = Report(found.to_json(), EXIT_FAILED if found.status == "fail" else 0)
    report.field("active-profile", found.active_profile.id if found.active_profile else "none")
    report.field("signing-key", found.signing_key or "none")
    report.field("confinement", found.confinement or "none")
    report.field("isolation", found.isolation or "unavailable")
    rows = [
        [each.id, ", ".join(each.preferred_by) or "-", "yes" if each.available else "no"]
        for each in found.adapters
    ]
    report.gap().table(rows, ["adapter", "preferred by", "available"]).gap()
    rows = [[each.host, _ANSWERS[each.installed], _ANSWERS[each.trusted]] for each in found.hooks]
    report.table(rows, ["hooks for", "installed", "trusted"]).gap()
    for issue in found.issues:
        report.line(verdict(issue.severity), f" {issue.id}: {issue.message}")
    return report.gap().field("status", verdict(found.status))


def quickstart_report(start: "Quickstart") -> Report:
    report = Report(start.to_json()).field("status", verdict(start.status))
    report.table([[verdict(check.status), check.id, check.evidence] for check in start.checks])
    return report.gap().items("next", start.steps)


def pipeline_report(pipeline: "Pipeline") -> Report:
    report = Report(pipeline.to_json()).field("active-profile", pipeline.active_profile.id)
    report.field("friction", pipeline.friction, faint(f" ({pipeline.friction_means})")).gap()
    rows = [
        [strong(stage.verb if lane is stage.lanes[0] else ""), lane.lane, lane.mode, lane.route]
        for stage in pipeline.stages
        for lane in stage.lanes
    ]
    return with_drift(
        report.table(rows, ["verb", "lane", "mode", "route"]), pipeline.active_profile
    )


def inspect_report(found: "Inspection") -> Report:
    report = Report(found.to_json()).field("name", found.name)
    report.field("active-profile", found.active_profile.id)
    report.field("languages", ", ".join(found.detected) or "none")
    _with_checks(report, "likely checks", found.likely_verification)
    report.field("protected", " ".join(found.protected_paths))
    return report.items("risks", found.risks)


def _with_checks(report: Report, title: str, checks: list["LikelyCheck"]) -> Report:
    if not checks:
        return report
    return report.line(f"{title}:").table([[c.name, c.command, _remarks(c)] for c in checks])


def _remarks(check: "LikelyCheck") -> str:
    remarks = []
    if folder := getattr(check, "cwd", None):
        remarks.append(f"in {folder}")
    if not check.required:
        remarks.append("(optional)")
    return " ".join(remarks)
