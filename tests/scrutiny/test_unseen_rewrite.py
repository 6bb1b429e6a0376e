"""Code that a model replaced without seeing it blocks until a person has read the diff."""

import pytest

from tests.support.repo import ADDS

ID = "change.unseen_rewrite"
GUARDED = "def add(a, b):\n    if a is None:\n        return b\n    return a + b\n"


def definitions(code, label="Definitions"):
    return f"{label}: calc.py\n```python\n{code}```\n"


@pytest.fixture(autouse=True)
def run(project):
    project.write("calc.py", GUARDED)
    project.boulder("evidence", "trust", "kim").ok()
    project.commit()
    project.git("switch", "-qc", "work")
    project.boulder("intake", "Change calc").ok()


def apply(project, reply, *flags):
    project.boulder("execute", "--from", "-", *flags, stdin=reply.encode()).ok()


def unseen(project, *flags):
    done = project.boulder("verify", "--json", *flags)
    found = [c for c in done.json["scrutiny"]["concerns"] if c["id"] == ID and c["blocking"]]
    assert done.code == bool(found)
    return found


@pytest.mark.parametrize(
    ("reply", "flags"),
    [
        (definitions(ADDS), []),
        (definitions(ADDS, "Whole file"), ["--force"]),
        (
            "--- /dev/null\n+++ b/calc.py\n@@ -0,0 +1,2 @@\n+def add(a, b):\n+    return a + b\n",
            ["--force"],
        ),
    ],
    ids=["definitions", "whole file", "a diff that creates it"],
)
def test_it_blocks_with_its_diff_until_it_is_undone(project, reply, flags):
    apply(project, reply, *flags)
    [concern] = unseen(project)
    assert (concern["path"], "-    if a is None:" in concern["details"]) == ("calc.py", True)
    project.boulder("execute", "--undo").ok()
    project.write("calc.py", ADDS)
    assert unseen(project) == []


def test_what_an_author_wrote_or_quoted_is_not_unseen(project):
    apply(project, definitions("def sub(a, b):\n    return b - a\n"))
    project.write("calc.py", project.read("calc.py").replace("b - a", "(b-a)"))
    apply(project, definitions("def sub(a, b):\n    return a - b\n"))
    apply(project, "--- a/calc.py\n+++ b/calc.py\n@@\n-        return b\n+        return b or 0\n")
    assert unseen(project) == []
    project.write("calc.py", project.read("calc.py").replace("a - b", "abs(a - b)"))
    apply(project, definitions("def sub(a, b):\n    return a - b\n"))
    [concern] = unseen(project)
    assert "-    return abs(a - b)" in concern["details"]


def test_a_waiver_covers_that_body_and_reaches_the_gate_with_the_diff(project):
    apply(project, definitions(ADDS))
    assert unseen(project, "--waive", "None never comes") == []
    project.append("calc.py", "\n\nLIMIT = 1\n")
    assert "`- if a is None:`" in project.json("verify", "--record")["record"]["pullRequest"]
    project.commit()
    clone = project.clone()
    [waiver] = clone.json("verify", "--base", "origin/main", "--only", "adds")["waivers"]
    assert waiver["concerns"][0]["id"] == ID
    gate = ("evidence", "check", "--base", "origin/main")
    assert ID in clone.boulder(*gate).ok(1).out
    clone.boulder(*gate, "--accept-waivers").ok()
    clone.write("calc.py", clone.read("calc.py").replace("a + b", "a + b + 0"))
    assert len(unseen(clone, "--base", "origin/main")) == 1


@pytest.mark.interop
def test_giving_the_run_up_does_not_let_the_rewrite_through(project):
    apply(project, definitions(ADDS))
    project.boulder("record", "--abandon").ok()
    assert len(unseen(project)) == 1
    project.write("calc.py", GUARDED.replace("return b", "return b or 0"))
    assert unseen(project) == []
