"""Describes the open work to an outside model, without its content."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from boulder.checks.outcomes import Failure, public_id
from boulder.config.project import concern_defaults
from boulder.errors import BoulderError, wrong_usage
from boulder.handoff.outbox import Outbox, check_adapter_name
from boulder.handoff.packet import (
    DATA_POLICY,
    EXCLUDED,
    GENERAL_REQUEST,
    Answered,
    ContextSummary,
    Destination,
    EarlierRound,
    FailedCheck,
    FileFacts,
    Packet,
    PlanSummary,
    Task,
)
from boulder.handoff.replies.formats import REPLY_FORMATS
from boulder.handoff.sanitizer import Sanitizer
from boulder.languages import language_of
from boulder.profiles.models import OUTWARD_LANES, OutwardLane, Profile
from boulder.repo import limits
from boulder.repo.git import visible_files
from boulder.repo.patterns import Protected, is_protected
from boulder.repo.workspace import Workspace
from boulder.runs.conversation import Conversation
from boulder.runs.plan import Plan, written_plan
from boulder.runs.repo import Repo
from boulder.runs.run import Run
from boulder.runs.task import read_task

_SMALLEST_ENTRY = 100  # bytes that one file takes in a packet
# A title that was filled in from a table does not say which of its parts are data.
_LONG_NUMBER = re.compile(r"(?<![A-Za-z_\d])\d[\d-]{5,}+(?![^:]*::)")


@dataclass(frozen=True)
class Prepared:
    """A new packet, the kind of each thing redacted from it, and the source of each paste cut."""

    path: str
    packet: Packet
    redacted: list[str]
    cut: list[str]


def prepare(
    repo: Repo,
    *,
    adapter: str | None = None,
    lane: str | None = None,
    task: str | None = None,
    task_file: str | None = None,
    note: str | None = None,
    include: Sequence[str] = (),
    outline_budget: int | None = None,
    cut: bool = False,
    dry_run: bool = False,
) -> Prepared:
    """Draft a packet, sanitize it, and write it to the outbox."""
    run = repo.runs.current()
    profile, protected, outbox = repo.profile(run), repo.protected(run), Outbox(repo)
    so_far = run.conversation if run else Conversation()
    lane = lane_for(profile, lane, adapter, so_far.turn)
    adapter = check_adapter_name(profile.lane(lane).adapter if adapter is None else adapter)
    path = outbox.path_for(adapter)

    # A task given here leads the packet, and the open run's work stays beside it.
    task, task_files = read_task(repo, task, task_file)
    plan = written_plan(repo, run) if run else None
    work = plan or run
    objective = task or (run.task if run else GENERAL_REQUEST)
    wider_task = run.task if run and run.task != objective else ""
    criteria = work.criteria if work else []
    task_files += run.inputs if run else []

    paths = _sendable(repo.root, work.files if work else [], protected)
    if include:
        paths = included_files(repo, include, protected)
    files = [describe(repo.root, each) for each in paths]
    if outline_budget:
        from boulder.handoff.outlines import with_outlines  # tree-sitter is slow to import

        about = "\n".join([objective, wider_task, *criteria])
        files = with_outlines(repo.root, files, about, outline_budget)

    packet = Packet(
        schema_version="boulder.handoff.v1",
        destination=Destination(adapter=adapter, external=True),
        data_policy=DATA_POLICY,
        task=Task(objective=objective, acceptance_criteria=criteria),
        context_summary=_context(repo, profile, wider_task, files),
        excluded_content=EXCLUDED,
        profile=profile.id,
        lane=lane,
        round=so_far.round,
        plan=_plan_summary(plan, protected) if plan else None,
        answers=[Answered(**each.to_json()) for each in (plan.answers if plan else [])] or None,
        note=note,
        earlier_rounds=_earlier_rounds(so_far) or None,
        last_failures=_last_failures(run, lane),
        reply_format=REPLY_FORMATS.get(f"{profile.purpose}-{lane}", REPLY_FORMATS[lane]),
    )
    sanitizer = Sanitizer(repo, run, task_files)
    cuts: list[str] = []
    if cut:
        packet, cuts = sanitizer.cut(packet, protected)
    packet, redacted = sanitizer.sanitize(packet)
    data = packet.to_bytes()
    if not dry_run:
        outbox.write(path, data, task_files)
    return Prepared(path, packet, redacted, cuts)


def lane_for(
    profile: Profile, lane: str | None, adapter: str | None, turn: str | None = None
) -> OutwardLane:
    """Return the lane that was asked for, else one that names the adapter, else the first.

    The lane whose turn it is comes first, and otherwise plan.
    """
    lanes = sorted(OUTWARD_LANES, key=lambda name: name != turn)
    for name in lanes:
        names_it = profile.lane(name).adapter.lower() == (adapter or "").lower()
        if name == lane or (lane is None and names_it):
            return name
    if lane is not None:
        raise wrong_usage("--lane takes plan, critic or execute.")
    return lanes[0]


def _earlier_rounds(so_far: Conversation) -> list[EarlierRound]:
    return [
        EarlierRound(
            round=number,
            failures=reply.failures,
            concerns=[concern for concern in reply.concerns if concern in concern_defaults()],
            undone=reply.is_undone or None,
        )
        for number, reply in enumerate(so_far.replies, 1)
    ]


def _context(
    repo: Repo, profile: Profile, wider_task: str, files: list[FileFacts]
) -> ContextSummary:
    facts = [f"The purpose of this work is {profile.purpose}."]
    if wider_task:
        facts.append(f"The objective is a part of this task:\n{wider_task}")
    if repo.config.checks:
        facts.append(f"The change must pass these checks: {', '.join(repo.config.checks)}.")
    if left_out := sum(file.left_out or 0 for file in files):
        facts.append(
            f"Definitions left out of the outlines, to keep to a budget: {left_out}. "
            "The task seems to concern them least. Each file's leftOut counts its own."
        )
    return ContextSummary(
        repo_name=repo.name,
        detected_files=[file.path for file in files],
        relevant_facts=facts,
        files=files or None,
    )


def _plan_summary(plan: Plan, protected: Protected) -> PlanSummary:
    return PlanSummary(
        steps=[step.text for step in plan.steps],
        may_change=[glob for glob in plan.allow if not is_protected(glob, protected)],
        open_questions=[*plan.questions, *plan.research_questions],
    )


def _last_failures(run: Run | None, lane: OutwardLane) -> list[FailedCheck] | None:
    if run is None or lane != "execute":
        return None
    return failed_checks(run.last_failures) or None


def failed_checks(failures: Sequence[Failure]) -> list[FailedCheck]:
    """Return the names of what failed, and none of the tests' data."""
    named = (
        FailedCheck(check=f.check, test=f.test and _without_data(f.test), exception=f.exception)
        for f in failures
    )
    return list(dict.fromkeys(named))


def _without_data(test_id: str) -> str:
    """Drop a test's parameters. In a JavaScript title, brackets are a part of the name."""
    is_title = language_of(test_id.partition("::")[0]) in ("JavaScript", "TypeScript")
    return _LONG_NUMBER.sub("...", test_id if is_title else public_id(test_id))


def included_files(workspace: Workspace, typed: Sequence[str], protected: Protected) -> list[str]:
    """Return paths from the root. A folder stands for its unignored, unprotected files."""
    root, files = workspace.root, []
    for written in typed:
        path = _checked(workspace, written, protected)
        if not (root / path).is_dir():
            files.append(path)
            continue
        prefix = f"{path}/".removeprefix("./")
        inside = [file for file in visible_files(root) if file.startswith(prefix)]
        if len(inside) * _SMALLEST_ENTRY > limits.PACKET.size:
            raise limits.PACKET.exceeded(f"The list of files in {path}")
        files += _sendable(root, inside, protected)
    return list(dict.fromkeys(files))


def _checked(workspace: Workspace, written: str, protected: Protected) -> str:
    def refused(why: str) -> BoulderError:
        return BoulderError("handoff.protected_path", f"--include {written} {why}. Leave it out.")

    path = workspace.from_root(written)
    if written.startswith(("/", "~", "\\")) or written[1:2] == ":" or path is None:
        raise refused("is absolute or outside the root")
    file = workspace.root / path
    if is_protected(path, protected):
        raise refused("is protected")
    if _is_linked(file):
        raise refused("is a link")
    if not os.path.isfile(file) and not os.path.isdir(file):
        message = f"--include {written}: there is no such file or folder. Check the path."
        raise BoulderError("handoff.include_missing", message)
    return path


def _sendable(root: Path, paths: Sequence[str], protected: Protected) -> list[str]:
    """Return the paths that are real files inside the root, and not protected."""
    inside = (path for path in paths if not os.path.isabs(path) and os.path.isfile(root / path))
    return [p for p in inside if not is_protected(p, protected) and not _is_linked(root / p)]


def _is_linked(file: Path) -> bool:
    has_hard_link = os.path.isfile(file) and file.stat().st_nlink > 1
    return has_hard_link or os.path.realpath(file) != str(file)


def describe(root: Path, path: str) -> FileFacts:
    """Return a file's language, size and line count."""
    size, lines, is_ended = 0, 0, True
    with (root / path).open("rb") as file:
        while chunk := file.read(limits.MIB):
            size += len(chunk)
            lines += chunk.count(b"\n")
            is_ended = chunk.endswith(b"\n")
    if not is_ended:
        lines += 1
    return FileFacts(path=path, language=language_of(path), size=size, lines=lines)
