"""However a trial ends, the work tree is as it was, and no process, mount or folder is left."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from boulder.repo.temporary import sweep, temporary_folder
from boulder.scrutiny.trials import StoppedError
from tests.support.repo import finish, wait_for
from tests.support.trials import state_of, trials_of

# It leaves a read-only folder and a daemon, and never stops writing.
HANG = """mkdir kept; touch kept/file; chmod 500 kept; setsid sleep 600 &
echo started; while :; do touch busy; sleep 0.01; done"""


def has_started(logs):
    return any("started" in log.read_text() for log in logs.rglob("*.log"))


def processes_in(folder):
    """Those whose command or variables name the folder, as all of a trial's do."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if bytes(folder) in b"".join(
                (process / n).read_bytes() for n in ("cmdline", "environ")
            ):
                found.append(process.name)
        except OSError:
            continue
    return found


def test_another_thread_can_stop_it(project, temporary, tmp_path, way):
    before = state_of(project.root)
    with trials_of(project) as sides, ThreadPoolExecutor(1) as thread:
        running = thread.submit(sides.run, sides.base, HANG)
        wait_for(lambda: has_started(tmp_path / "logs"))
        assert processes_in(temporary / "boulder-trials")
        sides.trials.stop()
        with pytest.raises(StoppedError):
            running.result()
    assert (processes_in(temporary / "boulder-trials"), os.listdir(temporary)) == ([], [])
    assert state_of(project.root) == before


def test_the_next_command_removes_all_that_a_kill_leaves(project, temporary, way):
    project.write("tests.sh", f"grep -q Edited calc.py && exit\n{HANG}")
    project.checks(tests="sh tests.sh")
    project.commit()
    project.append("calc.py", "# Edited\n")
    boulder = project.start("boulder", "verify")
    wait_for(lambda: has_started(project.root / "evidence"))
    os.killpg(boulder.pid, signal.SIGKILL)
    finish(boulder)
    wait_for(lambda: not processes_in(temporary))
    assert str(temporary) not in Path("/proc/self/mounts").read_text()
    assert os.listdir(temporary)
    project.boulder("profile", "list").ok()
    assert os.listdir(temporary) == []
    assert project.git("status", "--short") == "M calc.py"


def test_a_sweep_takes_no_folder_that_is_in_use_or_not_boulders(temporary):
    for name in ("boulder-trials-0123456789ab", "boulder-notes"):
        (temporary / name / "inner").mkdir(parents=True)
    with temporary_folder("trials") as in_use:
        sweep()
        assert sorted(os.listdir(temporary)) == ["boulder-notes", in_use.name]
