"""cosign and actionlint on what Boulder writes."""

import os
import re

import pytest

from tests.support.repo import CHECKOUT

pytestmark = pytest.mark.interop

OFFLINE = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]


def test_cosign_verifies_a_record_by_the_commands_in_the_docs(project, program):
    [commands] = re.findall(
        r"(?s)```sh\n([^`]*cosign verify[^`]*)```", (CHECKOUT / "docs/concepts.md").read_text()
    )
    record = project.json("verify", "--record")["record"]["path"]
    project.commit()
    env = {"RECORD": record, "PATH": f"{os.environ['PATH']}:{os.path.dirname(program('cosign'))}"}

    def verify():
        return project.run(*OFFLINE, "bash", "-e", "-c", commands, env=env)

    assert "Verified OK" in verify().ok().err
    project.append("calc.py", "# not the tree that was verified\n")
    project.git("commit", "-qam", "Edit")
    assert verify().code == 1


def test_the_workflows_pass_actionlint(project, program):
    project.write("package-lock.json", "{}")
    project.boulder("init", "--ci", "github").ok()
    own = CHECKOUT / ".github/workflows/ci.yml"
    project.run(program("actionlint"), ".github/workflows/boulder.yml", own).ok()
