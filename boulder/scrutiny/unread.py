"""Running the checks themselves in isolation, for code that an executor wrote and nobody read."""

from collections.abc import Mapping

from boulder.checks.outcomes import Outcome
from boulder.config.policy import Network
from boulder.config.project import Check
from boulder.repo.files import peek, stamps_of
from boulder.repo.limits import LOCAL_STATE
from boulder.repo.process import Progress
from boulder.repo.tree import FrozenTree
from boulder.runs.repo import Repo
from boulder.scrutiny.trials import open_trials
from boulder.scrutiny.watch import StaleWatch


def run_isolated(
    repo: Repo,
    tree: FrozenTree,
    checks: Mapping[str, Check],
    network: Network,
    jobs: int,
    stale: StaleWatch,
    progress: Progress,
) -> list[Outcome]:
    """Run the checks as trials are run. If they edit the tree, that still fails the result."""
    logs, most = repo.results.new_log_folder(), LOCAL_STATE.size
    with (
        open_trials(tree.git, tree.id, tree.id, logs, progress) as trials,
        trials.one_place({}, checks, network) as (disk, run_all),
    ):
        files = {f"{disk}/{path}": path for path in tree.paths}
        before = stamps_of(files)
        with stale.watching(disk, trials.shared) as variables:
            outcomes = run_all(jobs, variables)
        written = {files[file] for file, _ in stamps_of(files).items() ^ before.items()}
        edited = {path for path in written if peek(disk, path, most) != peek(repo.root, path, most)}
        tree.note_changes(edited, seen=set(), touched=set())
        assert trials.way
        tree.notes.append(
            f"An executor worked here, so the checks were isolated: {trials.way.name}."
        )
    return outcomes
