"""Two teammates work for a week, and every commit that merged is audited with its task."""

import os
from unittest.mock import patch

from tests.support.repo import Repo

CODE = "def add(a, b):\n    return a + b\n"
SUB = "\n\ndef sub(a, b):\n    return a - b\n"
TEST_ADD = "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n"
TEST_OLD = "\n\ndef test_old():\n    assert add('a', 'b') == 'ab'\n"
TEST_SUB = "import calc\n\n\ndef test_sub():\n    assert calc.sub(3, 1) == 2\n"


class Teammate(Repo):
    """A clone with a signing key of its own."""

    def __init__(self, remote, name):
        remote.git("clone", "-q", ".", f"../{name}")
        super().__init__(remote.root.with_name(name))
        self.home = self.root.with_name(f"{name}-home")
        self.git("config", "user.email", f"{name}@example.invalid")

    def boulder(self, *args, **options):
        with patch.dict(os.environ, BOULDER_HOME=str(self.home)):
            return super().boulder(*args, **options)

    def start(self, branch):
        self.git("fetch", "-q", "--prune")
        self.git("switch", "-qc", branch, "--no-track", "origin/main")

    def seal(self, *flags):
        sealed = self.json("verify", "--record", *flags)["record"]
        return sealed | self.statement(sealed["path"])["predicate"]

    def gate(self, *flags, code=0):
        self.git("fetch", "-q")
        return self.boulder("evidence", "check", "--base", "origin/main", *flags).ok(code)

    def merge(self, *flags, squash=None):
        self.gate(*flags)
        branch = self.git("branch", "--show-current")
        self.git("switch", "-q", "main")
        self.git("pull", "-q", "--ff-only")
        self.git("merge", "-q", "--squash" if squash else "--ff-only", branch)
        if squash:
            self.git("commit", "-qm", squash)
        self.git("push", "-q", "origin", "main")


def founded(repo):
    repo.write("calc.py", CODE)
    repo.write("test_add.py", TEST_ADD + TEST_OLD)
    repo.write("README.md", "# Calc\n")
    repo.write(".gitignore", "__pycache__/\n.pytest_cache/\n")
    repo.checks(tests="python -m pytest -q")
    repo.commit("Start")
    repo.git("switch", "-q", "--detach")
    repo.git("symbolic-ref", "HEAD", "refs/heads/main")
    repo.git("config", "receive.denyCurrentBranch", "ignore")
    first = Teammate(repo, "first")
    first.boulder("evidence", "trust", "first").ok()
    first.commit("Trust the first key")
    first.git("push", "-q")
    return first, Teammate(repo, "second")


def test_a_week(repo):
    first, second = founded(repo)

    # A feature is begun, and parked for a hotfix.
    first.start("sub")
    first.write("test_sub.py", TEST_SUB)
    proof = "python -m pytest -q test_sub.py"
    first.boulder("plan", "--task", "Add sub", "--allow", "calc.py", "--prove", proof).ok()
    first.append("calc.py", SUB)
    first.commit("Add sub")
    first.start("hotfix")
    assert [(p["branch"], p["task"]) for p in first.json("status")["parked"]] == [
        ("sub", "Add sub")
    ]
    first.boulder("plan", "--task", "Mend the title", "--allow", "README.md").ok()
    first.write("README.md", "# Calculator\n")
    assert first.seal()["task"] == "Mend the title"
    first.commit("Mend the title")
    first.merge()

    # A newcomer is told about their key before the gate refuses it.
    second.start("drop-old")
    second.boulder("plan", "--task", "Drop the old test", "--allow", "test_add.py").ok()
    second.write("test_add.py", TEST_ADD)
    second.boulder("verify", "--base", "origin/main").ok(1)
    waived = second.seal("--base", "origin/main", "--waive", "Strings are not added any more")
    assert "does not trust your key" in waived["untrusted"]
    second.commit("Drop the old test")
    second.gate(code=1)
    key = second.write("../second.pub", second.json("evidence", "key")["publicKey"])
    first.start("trust")
    first.boulder("intake", "Trust the second key").ok()
    first.boulder("evidence", "trust", "second", "--key", key).ok()
    first.seal()
    first.commit("Trust the second key")
    first.merge("--accept-policy-change")

    # Their work is rebased and amended, and keeps its task and its waiver.
    second.git("pull", "-q", "--rebase", "origin", "main")
    rebased = second.seal("--base", "origin/main")
    assert (rebased["task"], rebased["supersedes"]) == ("Drop the old test", waived["id"])
    assert rebased["waivers"][0]["reason"] == "Strings are not added any more"
    assert rebased["untrusted"] is None
    second.git("add", "-A")
    second.git("commit", "-q", "--amend", "--no-edit")
    second.merge("--accept-waivers")

    # The feature is resumed, recorded and pushed. The reviewer mends it in their own clone.
    first.git("switch", "-q", "sub")
    first.git("pull", "-q", "--rebase", "origin", "main")
    assert first.json("status")["next"] == "boulder intake --rebase"
    assert first.json("intake", "--rebase")["edited"] == ["calc.py", "test_sub.py"]
    first.boulder("verify").ok()
    recorded = first.json("record", "--lesson", "Mind the sign")
    first.commit("Record sub")
    first.git("push", "-q", "origin", "sub")
    second.git("fetch", "-q")
    second.git("switch", "-q", "sub")
    second.append("calc.py", "# a, less b\n")
    reviewed = second.seal()
    assert (reviewed["task"], reviewed["supersedes"]) == ("Add sub", recorded["id"])
    assert reviewed["changedFiles"] == ["calc.py", "test_sub.py"]
    assert reviewed["result"]["passedTests"] == ["tests", "proof-1"]
    second.commit("Review fix")
    second.merge(squash="Squashed sub")
    assert [lesson["text"] for lesson in second.json("lessons")] == ["Mind the sign"]

    # What has merged is not carried on, though the branch that it was squashed from is still here.
    first.git("fetch", "-q")
    first.append("calc.py", "# more\n")
    assert first.json("status")["recorded"] is None
    first.git("restore", "calc.py")

    # The newcomer leaves.
    first.start("retire")
    first.boulder("intake", "Retire the second key").ok()
    first.boulder("evidence", "retire", "second").ok()
    first.seal()
    first.commit("Retire the second key")
    first.merge("--accept-policy-change")

    audit = first.json("evidence", "audit")
    assert [(c["subject"], c["status"], c["task"]) for c in audit["commits"]] == [
        ("Retire the second key", "verified", "Retire the second key"),
        ("Squashed sub", "verified", "Add sub"),
        ("Drop the old test", "verified", "Drop the old test"),
        ("Trust the second key", "verified", "Trust the second key"),
        ("Mend the title", "verified", "Mend the title"),
    ]
