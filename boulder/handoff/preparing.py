"""handoff packet: describe the open work to an outside adapter, without its content."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from boulder.checks.outcomes import Failure, public_id
from boulder.errors import BoulderError, wrong_usage
from boulder.handoff import packet as schema
from boulder.handoff.leaks import Sanitizer
from boulder.handoff.outbox import Outbox, check_adapter_name
from boulder.handoff.outlines import with_outlines
from boulder.handoff.packet import INVALID, FailedCheck, FileFacts, Packet
from boulder.handoff.pastes import Sources, cut_pastes
from boulder.handoff.replies.formats import REPLY_FORMATS
from boulder.languages import language_of
from boulder.profiles.models import OUTWARD_LANES, OutwardLane, Profile
from boulder.redaction import kingfisher
from boulder.redaction.redactor import Redactor
from boulder.repo import limits
from boulder.repo.git import visible_files
from boulder.repo.patterns import Protected, is_protected
from boulder.repo.workspace import Workspace
from boulder.runs.base import base_of
from boulder.runs.plan import Plan, written_plan
from boulder.runs.project import Repo
from boulder.runs.run import Run
from boulder.runs.task import is_note, read_task
from boulder.schema import map_strings, strings_in

_GENERAL_REQUEST = "Propose a plan for the next piece of work in this repository."
_DEFAULT_BUDGET = 16_000


@dataclass(frozen=True)
class PacketRequest:
    """`budget` is as it was typed, and asks for outlines by itself."""

    adapter: str | None = None
    lane: str | None = None
    task: str | None = None
    file: str | None = None
    include: Sequence[str] = ()
    outline: bool = False
    budget: str | None = None
    cut: bool = False


@dataclass(frozen=True)
class Prepared:
    """`redacted` has the kind of each thing that was taken out, and `cut` each paste's place."""

    path: str
    packet: Packet
    redacted: list[str]
    cut: list[str]


@dataclass(frozen=True)
class _Work:
    """What a packet is about. `task_files` are those that the task was read from."""

    task: schema.Task
    task_files: Sequence[str] = ()
    likely_files: Sequence[str] = ()
    plan: Plan | None = None
    wider_task: str | None = None


def prepare(repo: Repo, request: PacketRequest, *, dry_run: bool = False) -> Prepared:
    run = repo.runs.current()
    outbox = Outbox(repo.workspace)
    lane, adapter = _route(repo.profile(run), request)
    path = outbox.path_for(adapter)
    work = _work(repo, run, request)
    packet = _draft(repo, run, request, work, lane, adapter)
    sources = sources_of(repo, run, work.task_files)
    cut: list[str] = []
    if request.cut:
        packet, cut = _without_pastes(packet, sources, repo.protected(run))
    # Review and send never guess: they always run the vendor rules.
    scan = kingfisher.may_find_something(strings_in(packet.replace(reply_format=None).to_json()))
    packet, redacted = sanitizer(repo, run, packet, sources, scan=scan).sanitized(packet)
    data = packet.to_bytes()
    if not dry_run:
        outbox.write(path, data, work.task_files)
    return Prepared(path, packet, redacted, cut)


def lane_for(profile: Profile, lane: str | None, adapter: str | None) -> OutwardLane:
    """The lane that was asked for, else the one that names the adapter, else `plan`."""
    for name in OUTWARD_LANES:
        names_it = profile.lane(name).adapter.lower() == (adapter or "").lower()
        if name == lane or (lane is None and names_it):
            return name
    if lane is not None:
        raise wrong_usage("--lane takes plan, critic or execute.")
    return "plan"


def sources_of(repo: Repo, run: Run | None, task_files: Sequence[str]) -> Sources:
    """All that must not be pasted. A note that the task was read from is the task itself."""
    bases = [base_of(repo, run)]
    if repo.git and run and run.base.commit:
        bases.append(run.base.commit)
    present = [base for base in bases if base and repo.git and repo.git.commit(base)]
    return Sources(repo.root, [path for path in task_files if is_note(repo, path)], present)


def sanitizer(
    repo: Repo, run: Run | None, packet: Packet, sources: Sources, *, scan: bool = True
) -> Sanitizer:
    protected, scope = list(repo.config.protected), []
    if run:
        protected += run.protected
    if packet.plan:
        scope = packet.plan.may_change
    redactor = Redactor.for_packet(repo.root, protected, scope, scan=scan)
    return Sanitizer(redactor, sources, [_GENERAL_REQUEST, *REPLY_FORMATS.values()])


def _route(profile: Profile, request: PacketRequest) -> tuple[OutwardLane, str]:
    lane = lane_for(profile, request.lane, request.adapter)
    if request.adapter is None:
        return lane, check_adapter_name(profile.lane(lane).adapter)
    return lane, check_adapter_name(request.adapter)


def _work(repo: Repo, run: Run | None, request: PacketRequest) -> _Work:
    """A task given here leads the packet, and the open run's work stays beside it."""
    given, task_files = read_task(repo, request.task, request.file)
    if run is None:
        task = schema.Task(objective=given or _GENERAL_REQUEST, acceptance_criteria=[])
        return _Work(task, task_files)
    plan = written_plan(repo, run)
    latest = plan or run
    task = schema.Task(objective=given or run.task, acceptance_criteria=latest.criteria)
    wider_task = None if task.objective == run.task else run.task
    return _Work(task, [*task_files, *run.inputs], latest.files, plan, wider_task)


def _draft(
    repo: Repo,
    run: Run | None,
    request: PacketRequest,
    work: _Work,
    lane: OutwardLane,
    adapter: str,
) -> Packet:
    profile, protected = repo.profile(run), repo.protected(run)
    return Packet(
        schema_version="boulder.handoff.v1",
        destination=schema.Destination(adapter=adapter, external=True),
        data_policy=schema.DATA_POLICY,
        task=work.task,
        context_summary=_context(repo, profile, work, _files(repo, protected, request, work)),
        excluded_content=schema.EXCLUDED,
        profile=profile.id,
        lane=lane,
        plan=_plan_summary(work.plan, protected),
        last_failures=_last_failures(run, lane),
        reply_format=REPLY_FORMATS.get(f"{profile.purpose}-{lane}", REPLY_FORMATS[lane]),
    )


def _files(
    repo: Repo, protected: Protected, request: PacketRequest, work: _Work
) -> list[schema.FileFacts]:
    if request.include:
        paths = included_files(repo.workspace, request.include, protected)
    else:
        paths = sendable(repo.root, work.likely_files, protected)
    files = [describe(repo.root, path) for path in paths]
    if not request.outline and request.budget is None:
        return files
    task = "\n".join([work.task.objective, work.wider_task or "", *work.task.acceptance_criteria])
    return with_outlines(repo.root, files, task, _budget(request.budget))


def _budget(typed: str | None) -> int:
    if typed is None:
        return _DEFAULT_BUDGET
    digits = re.sub(r"(?<=\d)[,_](?=\d{3})", "", typed.strip())
    if not re.fullmatch(r"[0-9]{1,9}", digits) or not 0 < int(digits) <= limits.PACKET.size:
        raise wrong_usage(f"--budget takes a number of bytes, from 1 to {limits.PACKET.size}.")
    return int(digits)


def _context(
    repo: Repo, profile: Profile, work: _Work, files: list[schema.FileFacts]
) -> schema.ContextSummary:
    facts = [f"The purpose of this work is {profile.purpose}."]
    if work.wider_task:
        facts.append(f"The objective is a part of this task:\n{work.wider_task}")
    if repo.config.checks:
        facts.append(f"The change must pass these checks: {', '.join(repo.config.checks)}.")
    if left_out := sum(file.left_out or 0 for file in files):
        facts.append(
            f"Definitions left out of the outlines, to keep to a budget: {left_out}. "
            "The task seems to concern them least. Each file's leftOut counts its own."
        )
    return schema.ContextSummary(
        repo_name=repo.name,
        detected_files=[file.path for file in files],
        relevant_facts=facts,
        files=files or None,
    )


def _plan_summary(plan: Plan | None, protected: Protected) -> schema.PlanSummary | None:
    if plan is None:
        return None
    return schema.PlanSummary(
        steps=[step.text for step in plan.steps],
        may_change=[glob for glob in plan.allow if not is_protected(glob, protected)],
        open_questions=[*plan.questions, *plan.research_questions],
    )


def _last_failures(run: Run | None, lane: OutwardLane) -> list[schema.FailedCheck] | None:
    if run is None or lane != "execute":
        return None
    return failed_checks(run.last_failures) or None


def _without_pastes(
    packet: Packet, sources: Sources, protected: Protected
) -> tuple[Packet, list[str]]:
    """A plan's steps may quote the task."""
    document = packet.to_json()
    prose = {key: document[key] for key in ("task", "plan") if key in document}
    facts = packet.context_summary.relevant_facts
    texts = list(dict.fromkeys([*strings_in(prose), *facts]))
    shortened, labels = cut_pastes(texts, sources, protected)
    document |= map_strings(prose, shortened.__getitem__)
    document["contextSummary"]["relevantFacts"] = [shortened[fact] for fact in facts]
    return Packet.parse(document, INVALID, "The packet"), labels


_SMALLEST_ENTRY = 100  # bytes that one file takes in a packet


def included_files(workspace: Workspace, typed: Sequence[str], protected: Protected) -> list[str]:
    """Paths from the root. A folder stands for its unignored, unprotected files."""
    files: list[str] = []
    for written in typed:
        path = _checked(workspace, written, protected)
        if (workspace.root / path).is_dir():
            files += sendable(workspace.root, _files_inside(workspace.root, path), protected)
        else:
            files.append(path)
    return list(dict.fromkeys(files))


def sendable(root: Path, paths: Sequence[str], protected: Protected) -> list[str]:
    """Those that are real files inside the root, and not protected."""
    return [
        path
        for path in paths
        if not is_protected(path, protected)
        and not os.path.isabs(path)
        and os.path.isfile(root / path)
        and not _is_linked(root, path)
    ]


def describe(root: Path, path: str) -> FileFacts:
    size, lines, last = 0, 0, b"\n"
    with (root / path).open("rb") as file:
        while chunk := file.read(limits.MIB):
            size, lines, last = size + len(chunk), lines + chunk.count(b"\n"), chunk[-1:]
    lines += last != b"\n"
    return FileFacts(path=path, language=language_of(path), size=size, lines=lines)


def _files_inside(root: Path, folder: str) -> list[str]:
    prefix = f"{folder}/".removeprefix("./")
    inside = [file for file in visible_files(root) if file.startswith(prefix)]
    if len(inside) * _SMALLEST_ENTRY > limits.PACKET.size:
        raise limits.PACKET.exceeded(f"The list of files in {folder}")
    return inside


def _checked(workspace: Workspace, written: str, protected: Protected) -> str:
    def refused(why: str) -> BoulderError:
        return BoulderError("handoff.protected_path", f"--include {written} {why}. Leave it out.")

    path = workspace.from_root(written)
    if written.startswith(("/", "~", "\\")) or written[1:2] == ":" or path is None:
        raise refused("is absolute or outside the root")
    if is_protected(path, protected):
        raise refused("is protected")
    if _is_linked(workspace.root, path):
        raise refused("is a link")
    if not os.path.isfile(workspace.root / path) and not os.path.isdir(workspace.root / path):
        message = f"--include {written}: there is no such file or folder. Check the path."
        raise BoulderError("handoff.include_missing", message)
    return path


def _is_linked(root: Path, path: str) -> bool:
    file = root / path
    return os.path.realpath(file) != str(file) or (
        os.path.isfile(file) and file.stat().st_nlink > 1
    )


# A title that was filled in from a table does not say which of its parts are data.
_LONG_NUMBER = re.compile(r"(?<![A-Za-z_\d])\d[\d-]{5,}+(?![^:]*::)")


def failed_checks(failures: Sequence[Failure]) -> list[FailedCheck]:
    """A run that an earlier release stored may have a test's parameters in its id."""
    named = (
        FailedCheck(check=f.check, test=f.test and without_data(f.test), exception=f.exception)
        for f in failures
    )
    return list(dict.fromkeys(named))


def without_data(test_id: str) -> str:
    """A JavaScript test's title is as its source has it, where brackets are a part of the name."""
    is_title = language_of(test_id.partition("::")[0]) in ("JavaScript", "TypeScript")
    return _LONG_NUMBER.sub("...", test_id if is_title else public_id(test_id))
