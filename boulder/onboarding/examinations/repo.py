"""The repo's own settings: its profiles, its checks, and what Boulder does not read."""

from collections.abc import Iterator

from boulder.config.project import configs_below, only_prints, unread_configs_note
from boulder.onboarding.examinations.visit import Issue, Visit, info, warn
from boulder.profiles.resolver import with_suggestion
from boulder.profiles.store import ProfileStore
from boulder.repo.git import visible_files


def profiles(visit: Visit) -> Iterator[Issue]:
    visit.profile = visit.repo.profile(None)
    task = visit.task
    if not task and (run := visit.repo.runs.current()):
        task = run.task
    visit.profile = with_suggestion(visit.profile, task or None)
    for drift in visit.profile.drift:
        yield Issue(id=drift.id, severity=drift.severity, message=drift.message)
    for problem in ProfileStore(visit.repo.root).everything()[1]:
        yield warn("profile.invalid", problem)


def checks(visit: Visit) -> Iterator[Issue]:
    repo = visit.repo
    if not repo.checks:
        yield warn("verify.no_checks", "There is no check. Add one to boulder.toml.")
    elif not repo.config.checks:
        yield info("config.missing", "The checks are detected. `boulder init` saves them.")
    if not repo.config.checks:
        yield from (info("check.left_out", note) for note in repo.detection.notes)
    for name, check in repo.checks.items():
        if check.run and only_prints(check.run):
            yield warn("check.only_prints", f'Check "{name}" only prints. Give it a real command.')
        if check.cwd and not (repo.root / check.cwd).is_dir():
            yield warn("check.folder_missing", f'Check "{name}" has no folder {check.cwd}.')


def unread_settings(visit: Visit) -> Iterator[Issue]:
    root = visit.repo.root
    if unread := configs_below(root, visible_files(root)):
        yield warn("config.nested", unread_configs_note(unread))
    if visit.repo.config.external_allowed_ignored:
        what = "providers.externalAllowed: false in boulder.yaml is not in force."
        fix = "To limit sends, set [handoff] allow in boulder.toml."
        yield warn("config.not_in_force", f"{what} {fix}")
