"""Starting processes from several threads."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from boulder.repo.process import capture, supervise


def test_a_program_just_written_runs_while_another_thread_starts_a_process(tmp_path, monkeypatch):
    """A child holds its parent's open files until it has started, and a held file cannot run."""
    has_forked, announce = os.pipe()

    def start_slowly():
        os.write(announce, b".")
        time.sleep(0.3)

    program = tmp_path / "program"
    with ThreadPoolExecutor() as pool:
        with program.open("w") as file, monkeypatch.context() as patch:
            file.write("#!/bin/sh\necho ran\n")
            patch.setattr(subprocess, "Popen", partial(subprocess.Popen, preexec_fn=start_slowly))
            pool.submit(capture, ["true"], cwd=tmp_path, env=os.environ)
            os.read(has_forked, 1)
        program.chmod(0o700)
        with (tmp_path / "log").open("wb") as log:
            supervise([str(program)], cwd=tmp_path, env={}, stdout=log)
    os.close(has_forked)
    os.close(announce)
    assert (tmp_path / "log").read_text() == "ran\n"
