"""cosign, actionlint and Chromium on what Boulder writes."""

import json
import os
import re

import pytest

from tests.support.handoff import approval
from tests.support.repo import CHECKOUT

pytestmark = pytest.mark.interop

OFFLINE = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
TITLE = "<script>alert(1)</script>"
# Loads the page in a frame and reports what the browser made of it.
PROBE = """<iframe src="audit.html" onload="
  const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  document.body.textContent = JSON.stringify({
    tags: all('*').map(element => element.localName),
    links: all('[href], [src]').map(element => element.getAttribute('href')),
    targets: all('[id]').map(element => '#' + element.id),
    loaded: this.contentWindow.performance.getEntriesByType('resource').length,
    commits: all('#commits .badge').map(badge => badge.innerText),
    packets: all('pre').map(pre => pre.textContent),
    text: page.body.innerText,
  }).replace(/[<>&]/g, c => '\\\\u00' + c.charCodeAt(0).toString(16))"></iframe>"""


def test_cosign_verifies_a_record_by_the_commands_in_the_docs(project, program):
    [commands] = re.findall(
        r"(?s)```sh\n([^`]*cosign verify[^`]*)```", (CHECKOUT / "docs/evidence.md").read_text()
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


def test_the_audit_page_in_chromium(project, program, tmp_path):
    project.write("test_it.py", "def test_one(): pass\ndef test_two(): pass\n")
    project.checks(tests="pytest -q")
    project.boulder("evidence", "trust", TITLE).ok()
    project.commit()
    project.boulder("intake", TITLE, "--baseline").ok()
    packet = project.boulder("handoff", "packet", "--json").out
    project.boulder(*approval(project, "--adapter", "gajae-code")).ok()
    project.write("test_it.py", "def test_one(): pass\n")
    project.boulder("verify", "--waive", "<img src=waiver>").ok()
    project.boulder("record", "--lesson", "</dd><iframe>").ok()
    project.commit(TITLE)
    project.write("unverified.txt", "")
    project.commit()
    project.boulder("evidence", "audit", "--html", tmp_path / "audit.html").ok(1)
    (tmp_path / "probe.html").write_text(PROBE)

    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    # In the namespace the user is root, and Chromium has no sandbox for root.
    flags += f" --no-sandbox --user-data-dir={tmp_path}/chromium"
    env = {"PATH": "/usr/bin:/bin"}
    argv = [*OFFLINE, program("chromium"), *flags.split(), (tmp_path / "probe.html").as_uri()]
    seen = json.loads(re.search("<body>(.*)</body>", project.run(*argv, env=env).ok().out)[1])

    assert not {"script", "img", "iframe", "link"} & set(seen["tags"])
    assert seen["loaded"] == 0
    assert set() < set(seen["links"]) <= set(seen["targets"])
    assert (seen["commits"], seen["packets"]) == (["no-record", "verified"], [packet])
    for text in (TITLE, "<img src=waiver>", "</dd><iframe>", "test_it.py::test_two", "1 passed"):
        assert text in seen["text"]
