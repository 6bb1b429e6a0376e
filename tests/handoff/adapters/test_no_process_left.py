"""However a send ends, so do the command and a child of it that has left its session."""

import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from boulder.handoff.adapters.confinement import available_confinement

SENDER = """
import signal, sys
from pathlib import Path
from boulder.config.user import UserConfig
from boulder.handoff.adapters import find_adapter

signal.signal(signal.SIGINT, signal.default_int_handler)
root, program, timeout = sys.argv[1:]
settings = {"command": [program], "timeout": float(timeout)}
user = UserConfig.parse({"adapters": {"mine": settings}}, "test", "test")
with find_adapter("mine", user).open(Path(root), None) as channel:
    print(channel.send(b"{}"))
"""


def running(mark):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if mark.encode() in (process / "cmdline").read_bytes():
                found.append(int(process.name))
    return found


def eventually(condition):
    for _ in range(3000):
        if condition():
            return True
        time.sleep(0.01)
    return False


@pytest.mark.interop
@pytest.mark.parametrize(
    ("ending", "said"),
    [
        ("exit", "started"),
        ("timeout", "adapter.timeout"),
        ("SIGINT", "KeyboardInterrupt"),
        ("SIGKILL", ""),
    ],
)
def test_no_process_outlives_the_send(
    confinement, script, folder, tmp_path, monkeypatch, ending, said
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    mark = uuid.uuid4().hex
    stubborn = f"sh -c 'trap \"\" TERM; touch ready; while sleep 1; do :; done' {mark}"
    stay = "" if ending == "exit" else "sleep 600"
    body = f"(setsid {stubborn} &); until [ -e ready ]; do sleep 0.01; done; echo started; {stay}"
    timeout = "0.5" if ending == "timeout" else "600"
    argv = [sys.executable, "-c", SENDER, folder.root, script("agent", body), timeout]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as sender:
        try:
            if ending.startswith("SIG"):
                assert eventually(lambda: any(tmp_path.glob("boulder-*/box/work/ready")))
                assert running(mark)
                sender.send_signal(signal.Signals[ending])
            assert said.encode() in sender.communicate()[0]
            assert eventually(lambda: not running(mark) and not running(str(tmp_path)))
            assert any(tmp_path.glob("boulder-*")) == (ending == "SIGKILL")
            available_confinement(folder.root)
            assert not any(tmp_path.glob("boulder-*"))
        finally:
            sender.kill()
            for pid in running(mark):
                os.kill(pid, signal.SIGKILL)
