"""How intake, plan, status and lessons look."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from boulder.commands.report import Report, faint, strong, verdict
from boulder.console.advice import advised
from boulder.errors import EXIT_WAITING, named
from boulder.evidence.records import headline
from boulder.verbs.plan import NoRun

if TYPE_CHECKING:
    from boulder.handoff.routes import Handoff, Route
    from boulder.profiles.models import Profile
    from boulder.repo.workspace import Workspace
    from boulder.runs.lessons import Lesson
    from boulder.runs.plan import Plan
    from boulder.runs.run import Proof, Run
    from boulder.verbs.intake import Intake
    from boulder.verbs.plan import Planned
    from boulder.verbs.status import Overview


def intake_report(taken: "Intake") -> Report:
    run, suggested = taken.run, taken.run.profile.suggestion.profile_id
    notes = [drift.message for drift in run.profile.drift if drift.severity == "warn"]
    report = Report(
        {
            "run": run.id,
            "profile": run.profile.id,
            "suggestedProfile": suggested,
            "files": run.files,
            "lessons": [lesson.to_json() for lesson in taken.lessons],
            "edited": taken.edited,
            "abandoned": taken.abandoned,
            "notes": notes,
        }
    )
    if taken.abandoned:
        report.field("abandoned", taken.abandoned)
    report.field("run", run.id).field("task", headline(run.task)).field("profile", run.profile.id)
    if suggested not in (None, run.profile.id):
        report.field("suggested-profile", f"{suggested} (not applied; see intake --profile)")
    report.items("likely files", run.files)
    report.items("already edited, and so part of the change", taken.edited, most=20)
    report.items("from earlier runs", [_lesson(lesson) for lesson in taken.lessons], most=10)
    return report.notes(notes)


def _no_run_report(profile: "Profile", route: "Route") -> Report:
    report = Report({"run": None, "profile": profile.id, "route": asdict(route)})
    report.field("profile", profile.id).field("plan lane", route.description)
    return report.line("No run is open.")


def plan_report(workspace: "Workspace", planned: "Planned | NoRun") -> Report:
    if isinstance(planned, NoRun):
        return _no_run_report(planned.profile, planned.route)
    run, plan = planned.run, planned.plan
    data = {
        "run": run.id,
        "profile": run.profile.id,
        "path": plan and run.plan_path,
        "plan": plan and plan.to_json(),
        "proofs": [proof.to_json() for proof in run.proofs],
        "unpinned": [proof.command for proof in run.proofs if not proof.pinned],
        "notes": [note.to_json() for note in planned.notes],
        "handoffs": [handoff_json(handoff) for handoff in planned.handoffs],
    }
    report = Report(data, EXIT_WAITING if planned.waits else 0).field("run", run.id)
    if run.earlier:
        report.field("reopened", headline(run.task))
    if plan:
        with_plan(report.field("plan", workspace.shown(run.plan_path)), run, plan)
    if planned.notes:
        rows = [[verdict("blocks" if n.blocks else "advice"), n.message] for n in planned.notes]
        report.line("critic:").table(rows)
    return with_handoffs(report, workspace, planned.handoffs, "plan")


def with_plan(report: Report, run: "Run", plan: "Plan") -> Report:
    steps = [f"{number}. {step.text or step.run}" for number, step in enumerate(plan.steps, 1)]
    proven = [proof.command for proof in run.proofs]
    report.items("research questions", plan.research_questions).items("steps", steps)
    if plan.deliverable:
        report.field("deliverable", plan.deliverable)
    report.items("may change", plan.allow).items("criteria", plan.criteria)
    report.items("proofs, seen to fail", [_proof(proof) for proof in run.proofs])
    return report.items("suggested proofs, not run", [p for p in plan.proofs if p not in proven])


def _proof(proof: "Proof") -> str:
    if proof.pinned:
        return f"{proof.command}  (pinned: {named(proof.pinned, 3)})"
    return f"{proof.command}  (pinned none: no test file was found, so an edit to one goes unseen)"


def with_handoffs(
    report: Report, workspace: "Workspace", handoffs: Sequence["Handoff"], verb: str
) -> Report:
    for handoff in handoffs:
        route = handoff.route
        if route.lane == verb or route.kind != "local":
            report.field(f"{route.lane} lane", route.description)
        if handoff.problem:
            report.notes([f"No packet was made for {route.adapter}: {handoff.problem}"])
        if handoff.packet:
            review = f"boulder handoff review --adapter {shlex.quote(route.adapter)}"
            report.field("packet", workspace.shown(handoff.packet), faint(" (nothing was sent)"))
            if handoff.waits:
                outline = f"boulder handoff packet --lane {route.lane} --outline"
                report.line(f"To add the names of classes and functions: {outline}")
                report.line(f"To work locally instead: boulder {verb} --local")
            else:
                report.line(f"To ask {route.adapter}: {review}, then boulder handoff send")
    return report


def handoff_json(handoff: "Handoff") -> dict[str, Any]:
    return asdict(handoff.route) | {"packet": handoff.packet, "problem": handoff.problem}


def status_report(status: "Overview") -> Report:
    run = status.run
    report = Report(
        {
            "run": run and run.id,
            "stage": run and run.stage,
            "task": run and run.task,
            "profile": status.profile.id,
            "evidence": status.evidence,
            "detail": status.detail,
            "recorded": status.recorded and _run_json(status.recorded),
            "parked": [_run_json(parked) for parked in status.parked],
        }
    )
    report.field("run", run.id if run else "none")
    if run:
        report.field("task", headline(run.task)).field("stage", strong(run.stage))
    if status.recorded:
        report.field("recorded here", headline(status.recorded.task))
    report.field("profile", status.profile.id).field("evidence", verdict(status.evidence))
    if status.detail and status.evidence != "missing":
        report.block(status.detail)
    parked = [f"{run.branch or 'a detached HEAD'}: {headline(run.task)}" for run in status.parked]
    return advised(report.items("parked", parked), status.advice)


def _run_json(run: "Run") -> dict[str, Any]:
    return {"run": run.id, "branch": run.branch, "task": run.task}


def lessons_report(lessons: list["Lesson"]) -> Report:
    report = Report([lesson.to_json() for lesson in lessons])
    for lesson in lessons:
        report.line(_lesson(lesson))
        report.line(faint(f"  record {lesson.record[:12]}  {named(lesson.files, 3)}".rstrip()))
    return report if lessons else report.line("None found. `boulder record --lesson` adds one.")


def _lesson(lesson: "Lesson") -> str:
    kind = f"failed in {lesson.runs} runs" if lesson.kind == "repeated-failure" else lesson.kind
    return f"{kind}: {lesson.text}"
