"""The repo that every command works on. Each part is loaded when first used."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from boulder.config.project import Check, Config, load_config, work_tree_reader
from boulder.errors import BoulderError
from boulder.evidence.store import Records, Results
from boulder.profiles.models import Profile
from boulder.repo.git import repository
from boulder.repo.patterns import Protected
from boulder.repo.tree import Outputs, Tree, scanning, snapshot
from boulder.repo.workspace import Workspace
from boulder.runs.history import History, HistoryCache
from boulder.runs.position import base_now
from boulder.runs.run import Run, Runs

if TYPE_CHECKING:
    from boulder.checks.detection import Detection
    from boulder.config.user import UserConfig
    from boulder.redaction.redactor import Cleaner

START = 'boulder intake "what to do"'


class Repo(Workspace):
    """A workspace with its git, its config, its runs and its evidence."""

    def __init__(self, root: Path, cwd: Path) -> None:
        super().__init__(root, cwd)
        self.git = repository(root)
        self._histories = HistoryCache(self.git) if self.git else None
        self._trees: dict[str, Tree] = {}
        self.runs = Runs(self.state, self._histories)
        self.records = Records(self.state)
        self.results = Results(self.state)

    @cached_property
    def config(self) -> Config:
        return load_config(work_tree_reader(self.root))

    @cached_property
    def user(self) -> "UserConfig":
        from boulder.config.user import load_user_config

        return load_user_config()

    @cached_property
    def checks(self) -> dict[str, Check]:
        """The configured checks, else the detected ones."""
        if self.config.checks:
            return self.config.checks
        return self.detection.checks

    @cached_property
    def detection(self) -> "Detection":
        from boulder.checks.detection import detect
        from boulder.checks.detection.folders import Layout

        return detect(Layout(self.root))

    @property
    def history(self) -> History | None:
        """The branches and reflogs as they are now, or None outside git."""
        return self._histories.history() if self._histories else None

    @property
    def name(self) -> str:
        return self.config.name or self.root.name

    @property
    def outputs(self) -> Outputs:
        return Outputs(self.config.reports, self.results.outputs())

    def snapshot(self) -> Tree:
        return snapshot(self.root, self.outputs)

    def profile(self, run: Run | None) -> Profile:
        """Return the profile that the run started with, or else the active one."""
        from boulder.profiles.resolver import resolve

        return run.profile if run else resolve(self.root)

    def protected(self, run: Run | None = None) -> Protected:
        """Return what no packet may name. A run keeps what was protected when it started."""
        return Protected(dict.fromkeys([*self.config.protected, *(run.protected if run else [])]))

    def cleaner(self, run: Run | None, *, scan: bool, keep_paths: bool = False) -> "Cleaner":
        """Return what redacts text for a commit. It hides the values of the run's parameters."""
        from boulder.redaction.redactor import Cleaner

        hidden = run.private_values if run else []
        return Cleaner(self.root, scan=scan, keep_paths=keep_paths, hidden=hidden)

    def base_now(self, run: Run) -> str | None:
        """Return the commit that the run's own work stands on."""
        history = self.history
        if history is None or run.position is None:
            return run.base.commit
        return base_now(run.position, run.base.commit, history)

    def base_moved(self, run: Run) -> bool:
        return self.base_now(run) != run.base.commit

    def base_tree(self, run: Run) -> Tree:
        if stored := self.runs.stored_base(run):
            return stored
        if run.is_open or run.base.commit is None:
            message = f"The base of run {run.id} is gone. Pin it anew: boulder intake --rebase"
            raise BoulderError("run.invalid", message)
        return self.tree_at(run.base.commit)

    def tree_at(self, commit: str) -> Tree:
        if commit not in self._trees:
            with scanning(self.root, self.outputs) as scanner:
                self._trees[commit] = scanner.of_commit(commit)
        return self._trees[commit]

    def open_run(self) -> Run | None:
        """Return the open run, if there is one and it still stands on its base."""
        run = self.runs.current()
        if run and self.base_moved(run):
            message = (
                f"The base of run {run.id} has moved: there was a pull, a rebase or a reset. "
                "To go on from here, run `boulder intake --rebase`."
            )
            raise BoulderError("run.base_moved", message)
        return run


def no_run() -> BoulderError:
    return BoulderError("run.missing", f"No run is open. Start one: {START}")
