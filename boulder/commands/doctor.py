"""The `doctor` command: all that could stop a verb or a send here, each with its fix."""

import os
import re
import shutil
from pathlib import Path
from typing import Annotated, Any, Literal

from boulder.agents import HOSTS, PROGRAM, Host, HostSettings
from boulder.checks.environment import environment
from boulder.checks.python_environments import find_environment
from boulder.checks.shell import SHELL_WORDS, hides_pipe_failure, words_of
from boulder.commands.command import Call, command
from boulder.commands.report import Report, verdict
from boulder.config.project import (
    HOW_TO_ADD_A_CHECK,
    Check,
    configs_below,
    only_prints,
    unread_configs_note,
)
from boulder.errors import EXIT_FAILED, BoulderError, named
from boulder.evidence.keys import public_key, signing_key
from boulder.evidence.store import distrust
from boulder.handoff.adapters import BUILT_IN, find_adapter
from boulder.handoff.adapters.confinement import available_confinement
from boulder.handoff.adapters.gjc import smoke_test_gjc
from boulder.handoff.outbox import MAY_HAVE_BEEN_SENT, Outbox
from boulder.isolation import VARIABLE
from boulder.isolation.ways import HOW_TO_GET_OVERLAY, find_way
from boulder.profiles.models import OUTWARD_LANES, Profile
from boulder.profiles.resolver import with_suggestion
from boulder.profiles.store import ProfileStore
from boulder.repo.git import visible_files
from boulder.repo.process import capture
from boulder.runs.repo import Repo

Severity = Literal["info", "warn", "fail"]

_OLDEST_GIT = (2, 34)  # the first with `git add --sparse`
_PACKAGE = Path(os.path.realpath(__file__)).parents[1]
_YES_OR_NO = {True: "yes", False: "no", None: "-"}
_SANDBOX_WITHOUT_KEY = (
    "In an agent's sandbox with a read-only home, `verify` can make no key, so its result "
    "is unsigned. That lets the agent stop, and counts for nothing at the gate or in the "
    "audit. For a signed one, run `boulder verify --record` yourself, or let CI verify."
)
_SANDBOX_WITH_KEY = (
    "An agent's sandbox with a read-only home can still read your key, so its `verify` "
    "signs as you: the result is the agent's claim under your name. If the sandbox hides "
    "the key, the result is unsigned, which lets the agent stop and counts for nothing at "
    "the gate. Only CI's result is beyond the agent's reach."
)


@command("doctor", safe=True)
def doctor(
    call: Call,
    *,
    task: Annotated[str | None, "TEXT", "For a suggestion. By default, the open run's."] = None,
    probe: Annotated[bool, "Also run gjc's two smoke commands."] = False,
) -> Report:
    """Check the profile, config, tools, keys, adapters and confinement."""
    diagnosis = _Diagnosis(call.repo, task, may_run=not call.dry_run)
    steps = [_git, _profiles, _checks, _unread_settings, _programs, _isolation, _signing]
    steps += [_hooks, _adapters, _unfinished_sends, _confinement]
    if probe and not call.dry_run:
        steps.append(_smoke_commands)
    for step in steps:
        try:
            step(diagnosis)
        except BoulderError as error:  # one broken file must not hide the other findings
            diagnosis.add("fail", error.id, error.message)
    return diagnosis.report()


class _Diagnosis:
    """What doctor's steps have found so far."""

    def __init__(self, repo: Repo, task: str | None, *, may_run: bool) -> None:
        self.repo = repo
        self.task = task
        self.may_run = may_run
        self.profile: Profile | None = None
        self.key_id: str | None = None
        self.isolation: str | None = None
        self.confinement: str | None = None
        self.adapters: list[dict[str, Any]] = []
        self.hooks: list[dict[str, Any]] = []
        self.issues: list[dict[str, str]] = []

    def add(self, severity: Severity, id: str, message: str) -> None:
        issue = {"id": id, "severity": severity, "message": message}
        if issue not in self.issues:
            self.issues.append(issue)

    def report(self) -> Report:
        severities = {issue["severity"] for issue in self.issues}
        status = next((worst for worst in ("fail", "warn") if worst in severities), "pass")
        data = {
            "status": status,
            "activeProfile": self.profile.to_json() if self.profile else None,
            "adapters": self.adapters,
            "signingKey": self.key_id,
            "confinement": self.confinement,
            "isolation": self.isolation,
            "hooks": self.hooks,
            "issues": self.issues,
        }
        report = Report(data, EXIT_FAILED if status == "fail" else 0)
        report.field("active-profile", self.profile.id if self.profile else "none")
        report.field("signing-key", self.key_id or "none")
        report.field("confinement", self.confinement or "none")
        report.field("isolation", self.isolation or "unavailable")
        rows = [
            [each["id"], ", ".join(each["preferredBy"]) or "-", _YES_OR_NO[each["available"]]]
            for each in self.adapters
        ]
        report.gap().table(rows, ["adapter", "preferred by", "available"]).gap()
        rows = [
            [each["host"], _YES_OR_NO[each["installed"]], _YES_OR_NO[each["trusted"]]]
            for each in self.hooks
        ]
        report.table(rows, ["hooks for", "installed", "trusted"]).gap()
        for issue in self.issues:
            report.line(verdict(issue["severity"]), f" {issue['id']}: {issue['message']}")
        return report.gap().field("status", verdict(status))


def _git(found: _Diagnosis) -> None:
    needed = "Boulder needs git {}.{} or later.".format(*_OLDEST_GIT)
    if not shutil.which("git"):
        found.add("fail", "git.missing", f"git is not on PATH. {needed}")
    elif found.may_run:
        said = capture(["git", "--version"], cwd=Path("/"), env=os.environ).stdout
        version = re.search(rb"(\d+)\.(\d+)", said)
        if version and tuple(map(int, version.groups())) < _OLDEST_GIT:
            found.add("fail", "git.too_old", f"This is git {version[0].decode()}. {needed}")


def _profiles(found: _Diagnosis) -> None:
    found.profile = found.repo.profile(None)
    task = found.task
    if not task and (run := found.repo.runs.current()):
        task = run.task
    found.profile = with_suggestion(found.profile, task or None)
    for drift in found.profile.drift:
        found.add(drift.severity, drift.id, drift.message)
    for problem in ProfileStore(found.repo.root).everything()[1]:
        found.add("warn", "profile.invalid", problem)


def _checks(found: _Diagnosis) -> None:
    repo = found.repo
    if not repo.checks:
        found.add("warn", "verify.no_checks", f"There is no check. {HOW_TO_ADD_A_CHECK}")
    elif not repo.config.checks:
        found.add("info", "config.missing", "The checks are detected. `boulder init` saves them.")
    if not repo.config.checks:
        for note in repo.detection.notes:
            found.add("info", "check.left_out", note)
    for name, check in repo.checks.items():
        if check.run and only_prints(check.run):
            message = f'Check "{name}" only prints. Give it a real command.'
            found.add("warn", "check.only_prints", message)
        if check.cwd and not (repo.root / check.cwd).is_dir():
            found.add("warn", "check.folder_missing", f'Check "{name}" has no folder {check.cwd}.')


def _unread_settings(found: _Diagnosis) -> None:
    root = found.repo.root
    if unread := configs_below(root, visible_files(root)):
        found.add("warn", "config.nested", unread_configs_note(unread))
    if found.repo.config.external_allowed_ignored:
        what = "providers.externalAllowed: false in boulder.yaml is not in force."
        fix = "To limit sends, set [handoff] allow in boulder.toml."
        found.add("warn", "config.not_in_force", f"{what} {fix}")


def _programs(found: _Diagnosis) -> None:
    for name, check in found.repo.checks.items():
        if program := _missing_program(found.repo.root, check):
            message = f'Check "{name}" needs {program}, which is not on PATH. Install it.'
            found.add("fail" if check.required else "warn", "check.tool_missing", message)
        elif lacking := _environment_without_pytest(found.repo.root, check):
            message = f'Check "{name}" needs pytest, which {lacking} lacks. Install it there.'
            found.add("fail" if check.required else "warn", "check.tool_missing", message)
        if found.may_run and hides_pipe_failure(check.run):
            what = f'Check "{name}" has a pipe, and this shell sees only its last command fail.'
            fix = "Install bash, or drop the pipe."
            found.add("warn", "check.pipe_hides_failure", f"{what} {fix}")


def _missing_program(root: Path, check: Check) -> str | None:
    words = check.run or []
    if isinstance(words, str):
        words = words_of(words)
    program = next((word for word in words if not re.match(r"\w+=", word)), "")
    if not re.fullmatch(r"[\w./+-]+", program) or program in SHELL_WORDS:
        return None  # only the shell can tell
    file = str(root / (check.cwd or "") / program) if "/" in program else program
    path = (environment(root, check.cwd) | check.env)["PATH"]
    return None if shutil.which(file, path=path) else program


def _environment_without_pytest(root: Path, check: Check) -> Path | None:
    found = find_environment(root, check.cwd)
    if found and check.command.startswith("pytest") and not (found / "bin/pytest").exists():
        return found
    return None


def _isolation(found: _Diagnosis) -> None:
    if not found.may_run:
        return
    try:
        found.isolation = find_way(found.repo.root).name
    except BoulderError as error:
        why = error.message.partition(". `boulder doctor`")[0]
        message = f"No trial can run, so a change to an old test blocks: {why}."
        unconfined = f"On a machine that is thrown away, set {VARIABLE}=none."
        found.add("warn", "isolation.unavailable", f"{message} {HOW_TO_GET_OVERLAY} {unconfined}")
    if found.isolation == "copy":
        message = "Trials run in a confined copy, one at a time."
        found.add("info", "isolation.copy", f"{message} {HOW_TO_GET_OVERLAY}")
    elif found.isolation == "none":
        message = f"With {VARIABLE}=none, trials run old and broken code with your rights."
        found.add("warn", "isolation.none", message)


def _signing(found: _Diagnosis) -> None:
    key = signing_key(create=False)
    found.repo.records.keyring()  # a broken list of keys is an issue of its own
    if key is None:
        fix = "Outside CI, the first `boulder verify` makes one."
        found.add("info", "evidence.key_missing", f"You have no signing key. {fix}")
        return
    found.key_id = public_key(key).id
    if reason := distrust(found.repo.state, found.repo.git):
        found.add("info", "evidence.key_untrusted", reason)


def _hooks(found: _Diagnosis) -> None:
    for host in HOSTS.values():
        _hooks_of(found, host)
    if any(each["installed"] for each in found.hooks):
        _hook_program(found)
        worth = _SANDBOX_WITH_KEY if signing_key(create=False) else _SANDBOX_WITHOUT_KEY
        found.add("info", "hooks.sandbox_result", worth)


def _hooks_of(found: _Diagnosis, host: Host) -> None:
    settings, file = HostSettings.read(found.repo.root, host), host.settings_file
    is_installed = not settings.missing
    is_trusted = host.trusts_hooks(found.repo.root) if is_installed and found.may_run else None
    found.hooks.append({"host": host.name, "installed": is_installed, "trusted": is_trusted})
    fix = f"Run `boulder init --agent {host.name}`."
    if 0 < len(settings.missing) < len(host.events):
        what = f"{file} lacks the hook for {named(settings.missing)}."
        found.add("warn", "hooks.incomplete", f"{what} {fix}")
    if is_installed and (tools := settings.unwatched_tools()):
        what = f"{file} lets {named(tools)} run commands that the hook does not see."
        found.add("warn", "hooks.incomplete", f"{what} {fix}")
    if is_installed and (switch := settings.off_switch()):
        found.add("warn", "hooks.disabled", f'"{switch}" in {file} turns the hooks off. Remove it.')
    if is_trusted is False:
        message = f"{host.title} does not trust the hooks. {host.how_to_trust}"
        found.add("warn", "hooks.untrusted", message)


def _hook_program(found: _Diagnosis) -> None:
    program = shutil.which(PROGRAM)
    fix = "Install Boulder outside the repo, as with `uv tool install` or `pipx install`."
    if program is None:
        what = f"{PROGRAM} is not on PATH, so no hook acts."
        found.add("warn", "hooks.program_missing", f"{what} {fix}")
        return
    paths = [Path(os.path.realpath(path)) for path in (os.path.dirname(program), program)]
    if any(path.is_relative_to(found.repo.root) for path in [*paths, _PACKAGE]):
        what = f"{PROGRAM} lies inside the work tree, where an agent can edit it"
        message = f"{what}, and it runs outside the sandbox. {fix}"
        found.add("warn", "hooks.program_in_work_tree", message)


def _adapters(found: _Diagnosis) -> None:
    user, lanes = found.repo.user, found.profile.lanes.by_name if found.profile else {}
    outward = [name for name in OUTWARD_LANES if lanes and lanes[name].mode != "local-only"]
    wanted = [lanes[name].adapter for name in outward]
    for name in dict.fromkeys([*wanted, *user.adapters, *BUILT_IN]):
        adapter = find_adapter(name, user)
        missing = adapter.missing() if adapter else f"Define [adapters.{name}] in your config.toml."
        preferring = [each for each in outward if lanes[each].adapter == name]
        found.adapters.append({"id": name, "available": not missing, "preferredBy": preferring})
        must_send = any(lanes[each].mode != "detect-and-suggest" for each in preferring)
        if missing and (must_send or name in user.adapters):
            found.add("warn", "adapter.unavailable", f'"{name}" cannot be used. {missing}')
        elif missing and preferring:
            found.add("info", "adapter.unavailable", f'"{name}" is optional, and absent. {missing}')


def _unfinished_sends(found: _Diagnosis) -> None:
    for attempt in Outbox(found.repo).attempts():
        if attempt.outcome == MAY_HAVE_BEEN_SENT:
            what = f"A packet for {attempt.adapter} {MAY_HAVE_BEEN_SENT}: the send never ended."
            fix = f"See `boulder evidence show {attempt.id[:12]}`."
            found.add("warn", "handoff.unfinished", f"{what} {fix}")


def _confinement(found: _Diagnosis) -> None:
    if not found.may_run:
        return
    found.confinement = available_confinement(found.repo.root)
    if found.confinement is None:
        is_needed = any(each["available"] and each["id"] != "paste" for each in found.adapters)
        fix = "Install bubblewrap, or use an adapter with a URL."
        message = f"No command can be confined here. {fix}"
        found.add("warn" if is_needed else "info", "adapter.unconfined", message)


def _smoke_commands(found: _Diagnosis) -> None:
    for line, passed in smoke_test_gjc(found.repo.root):
        if passed:
            found.add("info", "adapter.probe", f"`{line}` passed.")
        else:
            message = f"`{line}` failed, or gjc is not installed. Run it yourself."
            found.add("warn", "adapter.probe", message)
