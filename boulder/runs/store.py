"""The runs of a work tree on disk. Each branch has at most one that is open."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from boulder.errors import BoulderError
from boulder.repo import limits
from boulder.repo.documents import read_json
from boulder.repo.state import RUNS, State
from boulder.repo.tree import Tree
from boulder.runs import place as places
from boulder.runs.history import History, Lookout
from boulder.runs.run import Run
from boulder.schema import Model, Name, is_name

_INVALID = "run.invalid"
_LAST = f"{RUNS}/current"
_OPEN = f"{RUNS}/open.json"


class _OpenRuns(Model):
    version: Literal[1] = 1
    runs: list[Name] = []


@dataclass(frozen=True)
class Runs:
    state: State
    lookout: Lookout | None

    def current(self) -> Run | None:
        """The run that is open on this branch."""
        return _newest_here(self._all_open())

    def parked(self) -> list[Run]:
        """The runs that are open on other branches."""
        runs = self._all_open()
        current = _newest_here(runs)
        return [run for run in runs if run is not current]

    def latest(self) -> Run | None:
        """The open run, or else the last one that was closed."""
        if run := self.current():
            return run
        runs = map(self._readable, [self._last_id(), *reversed(self.state.names(RUNS))])
        return next((run for run in runs if run and not run.is_open), None)

    def last(self) -> Run | None:
        """The one that was written last, on any branch. Its place is as it was then."""
        return self._readable(self._last_id())

    def find(self, run_id: str) -> Run | None:
        """A run of this work tree, open or not, if it can still be read."""
        run = self._readable(run_id)
        return self._located([run])[0] if run else None

    def open(self, run: Run, base: Tree) -> None:
        with self.state.lock():
            self.state.write(f"{run.folder}/{base.id}.manifest", base.manifest)
            self._save(run)

    def update(self, run: Run, change: Callable[[Run], Run]) -> Run:
        """Change the run as it is on disk now, which another command may have written since."""
        with self.state.lock():
            present = self.current()
            if present is None or present.id != run.id:
                message = f"Run {run.id} was closed or parked meanwhile. See `boulder status`."
                raise BoulderError("run.missing", message)
            changed = change(present)
            self._save(changed)
            return changed

    def note(self, run: Run, change: Callable[[Run], Run]) -> None:
        """As `update`, for a run that may be closed. One that is no longer here is left alone."""
        with self.state.lock():
            present = self.find(run.id)
            if present and present.is_here and present.is_open == run.is_open:
                self._save(change(present))

    def set(self, run: Run, **fields: object) -> Run:
        return self.update(run, lambda present: present.replace(**fields))

    def close(self, run: Run) -> None:
        """The plan and the logs stay. The base's listing, which can be megabytes, goes."""
        with self.state.lock():
            self._save(run)
            self.state.remove(f"{run.folder}/{run.base.tree}.manifest")

    def forget_unreadable(self) -> None:
        """Their folders stay, for whoever wants to mend them."""
        with self.state.lock():
            runs = filter(None, map(self._readable, self.state.names(RUNS)))
            listed = self._listed_or_all()
            ids = [run.id for run in runs if run.is_open and run.id in listed]
            self.state.write(_OPEN, _OpenRuns(runs=ids).to_bytes())
            self.state.remove(_LAST)

    def stored_base(self, run: Run) -> Tree | None:
        manifest = self.state.read(f"{run.folder}/{run.base.tree}.manifest", limits.LOCAL_STATE)
        if manifest is None:
            return None
        return Tree(run.base.tree, manifest)

    def _save(self, run: Run) -> None:
        """The one place where a run is written. It is listed last, so it is whole or not there."""
        before = self._open_ids()
        self.state.write(f"{run.folder}/run.json", run.to_bytes())
        ids = {*before, run.id}
        if not run.is_open:
            ids.remove(run.id)
        self.state.write(_OPEN, _OpenRuns(runs=sorted(ids)).to_bytes())
        self.state.write(_LAST, f"{run.id}\n".encode())

    def _all_open(self) -> list[Run]:
        try:
            runs = [self._read(run_id) for run_id in self._open_ids()]
        except BoulderError as error:
            fix = "To start over, run `boulder intake --abandon TEXT`."
            raise BoulderError(error.id, f"{error.message} {fix}") from None
        return self._located([run for run in runs if run.is_open])

    def _open_ids(self) -> list[str]:
        """An earlier release kept no list, and named its one run in `current`."""
        ids = set()
        if (data := self.state.read(_OPEN, limits.CONFIG)) is not None:
            ids = set(read_json(_OpenRuns, data, _INVALID, _OPEN).runs)
        last = self._last_id()
        if last and last not in ids and self._read(last).is_open:
            ids.add(last)
        return sorted(ids)

    def _listed_or_all(self) -> list[str]:
        try:
            return self._open_ids()
        except BoulderError:
            return self.state.names(RUNS)

    def _last_id(self) -> str:
        return (self.state.read(_LAST, limits.CONFIG) or b"").decode(errors="replace").strip()

    def _readable(self, run_id: str) -> Run | None:
        try:
            return self._read(run_id)
        except BoulderError as error:
            if error.id != _INVALID:
                raise
            return None

    def _read(self, run_id: str) -> Run:
        if not is_name(run_id) or not self.state.path(f"{RUNS}/{run_id}").is_dir():
            raise BoulderError(_INVALID, f"{RUNS} has lost the folder of a run.")
        path = f"{RUNS}/{run_id}/run.json"
        data = self.state.read(path, limits.LOCAL_STATE) or b""
        return read_json(Run, data, _INVALID, path)

    def _located(self, runs: list[Run]) -> list[Run]:
        if self.lookout is None or not runs:
            return [run.replace(place=None) for run in runs]
        history = self.lookout.history()
        return [run.replace(place=_place_now(run, history)) for run in runs]


def _place_now(run: Run, history: History) -> places.Place:
    base = run.base
    place = run.place or places.at_mark(history, base.commit, base.reflog_mark, run.opened)
    return places.followed(place, base.commit, history)


def _newest_here(runs: list[Run]) -> Run | None:
    return next((run for run in reversed(runs) if run.is_here), None)
