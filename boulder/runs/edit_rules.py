"""What an agent may edit, kept in a plain file so that the `tool` hook need not load any model.

The file holds a checksum of everything that it was worked out from, git's HEAD included. So it is
never believed after a switch of branch or a hand edit, whether or not Boulder saw that happen.
"""

import json
import os
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from boulder.errors import BoulderError
from boulder.repo import limits
from boulder.repo.files import read_file, write_file
from boulder.repo.patterns import TOOL_CACHES, Patterns, ProtectedFromChange, Scope, Translations
from boulder.repo.workspace import RESULTS, RUNS, State, git_folders, read_line
from boulder.version import VERSION

if TYPE_CHECKING:
    from boulder.runs.repo import Repo
    from boulder.runs.run import Run

HOOK_STATE = f"{RUNS}/.hooks"
RULES_FILE = f"{HOOK_STATE}/fence.json"

_FORMAT = 1
_SOURCES = (
    *("boulder.toml", "pyproject.toml", "boulder.yaml"),
    *(f"{RUNS}/open.json", f"{RUNS}/current", f"{RESULTS}/outputs.txt"),
)
_OF_THIS_WORK_TREE = ("HEAD", "logs/HEAD", "reftable/tables.list")
_SHARED_REFS = (
    *("packed-refs", "reftable/tables.list", "refs/heads/main", "refs/heads/master"),
    *(f"refs/remotes/origin/{name}" for name in ("HEAD", "main", "master")),
)


class EditRules(NamedTuple):
    """The rules that `execute` and `record` hold a change to, as plain data."""

    protected: list[list[str]]  # the base's, the change's and the run's patterns
    plan_path: str | None
    allow: list[str]
    excused: list[str]  # files that are in scope beside `allow`
    reports: list[str]  # this and `ignored` are written by verify, and are no part of the tree
    ignored: list[str]
    translations: Translations  # they spare the import of pathspec, a sixth of the hook's time

    def protected_paths(self) -> ProtectedFromChange:
        return ProtectedFromChange(*self.protected, known=self.translations)

    def allowed_paths(self) -> Patterns:
        return Scope(self.allow, known=self.translations)

    def cache_paths(self) -> Patterns:
        return Patterns(TOOL_CACHES, known=self.translations)

    def translate(self) -> None:
        """Fill `translations`. A pattern that has none fails where it is used."""
        with suppress(ValueError, re.error):
            self.cache_paths()
            self.protected_paths()
            self.allowed_paths()


def saved_rules(root: Path) -> EditRules | None:
    """Return the saved rules, unless anything that they came from has changed."""
    with suppress(BoulderError, OSError, ValueError, LookupError, TypeError, RecursionError):
        saved = json.loads(State(root).read(RULES_FILE, limits.RECORD) or b"")
        is_ours = (saved["version"], saved["boulder"]) == (_FORMAT, VERSION)
        if is_ours and saved["sources"] == _checksums(root, saved["runFiles"]):
            return EditRules(**saved["fence"])
    return None


def new_rules(root: Path) -> EditRules:
    """Work the rules out, and save them for the next hook."""
    from boulder.runs.repo import Repo

    repo = Repo(root, root)
    run_files = _files_of(repo.runs.current())
    # The checksums come first, so that an edit made meanwhile leaves the file out of date.
    sources = _checksums(root, run_files)
    run = repo.runs.current()
    rules = _rules_for(repo, run)
    if _files_of(run) == run_files:
        rules.translate()
        saved = {"version": _FORMAT, "boulder": VERSION, "runFiles": run_files, "sources": sources}
        with suppress(BoulderError, OSError):  # it only saves time
            write_hook_state(root, RULES_FILE, saved | {"fence": rules._asdict()})
    return rules


def refresh_rules(root: Path, *, create: bool = False) -> None:
    """Bring the saved rules up to date, to spare the next hook the work."""
    if (create or os.path.exists(root / RULES_FILE)) and saved_rules(root) is None:
        with suppress(BoulderError, OSError):  # the next hook tries again
            new_rules(root)


def write_hook_state(root: Path, path: str, document: object) -> None:
    """Write a file without the work tree's lock, which a hook must not wait for."""
    state = State(root)
    state.folder(HOOK_STATE)
    write_file(state.path(path), json.dumps(document).encode())


def _rules_for(repo: "Repo", run: "Run | None") -> EditRules:
    from boulder.runs.base import base_of, policy_at
    from boulder.runs.plan import INVALID, Plan, plan_of
    from boulder.runs.scope import implied_files

    policy, outputs = policy_at(repo, base_of(repo, run)), repo.outputs
    protected = [policy.base.protected, policy.change.protected]
    rules = EditRules(protected, None, [], [], list(outputs.reports), list(outputs.ignored), {})
    if run is None:
        return rules
    try:
        plan = plan_of(repo, run)
    except BoulderError as error:
        if error.id != INVALID:
            raise
        plan = Plan()  # a broken plan sets no scope, and the other rules still hold
    other_work = run.earlier.other_files if run.earlier else []
    return rules._replace(
        protected=[*protected, run.protected],
        plan_path=run.plan_path,
        allow=plan.allow,
        excused=sorted({*implied_files(run, plan), *run.inputs, *other_work}),
    )


def _files_of(run: "Run | None") -> list[str]:
    return [f"{run.folder}/run.json", run.plan_path] if run else []


def _checksums(root: Path, run_files: Iterable[str]) -> list[int]:
    files = [*(root / path for path in (*_SOURCES, *run_files)), *_git_files(root)]
    return [zlib.crc32(read_file(file, limits.LOCAL_STATE) or b"") for file in files]


def _git_files(root: Path) -> list[Path]:
    """Return the files that say where HEAD and the default branch are, without starting git."""
    own, shared = git_folders(root)
    refs = list(_SHARED_REFS)
    if (head := read_line(own / "HEAD")).startswith("ref: "):
        refs.append(head.removeprefix("ref: "))
    return [*(own / name for name in _OF_THIS_WORK_TREE), *(shared / name for name in refs)]
