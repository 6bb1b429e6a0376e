"""What goes into a packet, and what is refused."""

import json
import re

import pytest

from boulder.checks.outcomes import Failure
from boulder.handoff.preparing import failed_checks
from tests.support.handoff import approval
from tests.support.repo import FIXTURES

RAW = "external.raw_workspace_forbidden"
MODEL = '''\
class User:
    """Never shown: docstring."""

    def rename(self, name, suffix="never-shown-default"):
        cleaned_name = name.strip().title()  # never shown
        self.previous_names.append(self.name)
        return self.store.update(name=cleaned_name)
'''


@pytest.mark.interop
def test_the_designs_commands_work_as_written_in_an_empty_folder(folder):
    def run(line):
        return folder.run("boulder", *line.split())

    blocked = "ERROR external.handoff.blocked: External adapter execution is blocked by default.\n"
    assert run("handoff send --adapter gajae-code").ok(1).err == blocked
    packet = run("handoff packet --adapter gajae-code --json").ok()
    assert packet.json == json.loads(folder.read(".boulder/handoffs/gajae-code.json"))
    review = run("handoff review --packet .boulder/handoffs/gajae-code.json").ok().out
    assert packet.out in review
    [code] = re.findall(r"(?m)^approval-code: ([0-9a-f]{64})$", review)
    assert run("handoff send --adapter gajae-code").ok(1).err == blocked
    sent = run(
        "handoff send --packet .boulder/handoffs/gajae-code.json "
        f"--approve-external --approval-code {code}"
    )
    assert re.search("Sanitized packet is ready .* nothing was sent", sent.ok().out)
    [logged] = folder.json("handoff", "log")
    assert (logged["outcome"], logged["packet"]) == ("exported", packet.out)


def test_a_typescript_packet_passes_and_its_forgeries_do_not(repo):
    path = ".boulder/handoffs/gajae-code.json"
    original = (FIXTURES / "packets/typescript.json").read_text()
    repo.write(path, original)
    send = approval(repo, "--packet", path)
    forgeries = sorted((FIXTURES / "packets/refused").iterdir())
    assert forgeries
    for forgery in forgeries:
        repo.write(path, forgery.read_text())
        error = RAW if forgery.stem == "raw-reference" else "handoff.packet_invalid"
        assert "2291" not in repo.boulder("handoff", "review", "--packet", path).refused(error).err
        repo.boulder(*send).refused(error)
    repo.write(path, original)
    repo.boulder(*send).ok()


def test_an_include_gives_metadata_and_an_outline_gives_names(project):
    project.write("boulder.yaml", "name: @scope/pkg\n")
    project.write("app/users/model.py", MODEL)
    project.write("app/.env", "")
    plain = project.json("handoff", "packet", "--include", "app/users/model.py")["contextSummary"]
    assert plain["repoName"] == "@scope/pkg"
    assert plain["files"] == [
        {"path": "app/users/model.py", "language": "Python", "size": len(MODEL), "lines": 7}
    ]
    packet = project.json("handoff", "packet", "--include", "app", "--outline")
    [file] = packet["contextSummary"]["files"]
    assert file["outline"] == [
        {"name": "User"},
        {"name": "User.rename", "parameters": ["self", "name", "suffix"]},
    ]
    assert "shown" not in json.dumps(packet).lower()
    project.boulder("handoff", "review").ok()


def test_includes_that_are_refused(project):
    project.write(".env", "")
    (project.root / "link.py").symlink_to("calc.py")
    project.boulder("handoff", "packet", "--include", "calc.py").ok()
    for path in (project.root / "calc.py", "../x", ".env", ".git/config", "link.py", "~"):
        project.boulder("handoff", "packet", "--include", path).refused("handoff.protected_path")
    project.boulder("handoff", "packet", "--include", "no.py").refused("handoff.include_missing")


def test_a_commit_id_stays_unless_it_is_given_as_a_key(project):
    commit = project.git("rev-parse", "HEAD")
    project.write(".env", "DB=" + "k3Jw9" + "zzQ1p\n")
    objective = project.json(
        "handoff", "packet", "--task", f"Revert {commit} in {project.root}/calc.py"
    )
    assert objective["task"]["objective"] == f"Revert {commit} in calc.py"
    packet = project.json("handoff", "packet", "--task", f"Try api_key={commit} or k3Jw9zzQ1p")
    assert re.fullmatch(
        r"Try api_key=\[REDACTED:\S+\] or \[REDACTED:\S+\]", packet["task"]["objective"]
    )


def test_references_and_pastes_are_refused_and_write_no_packet(project):
    project.write("app/users/model.py", MODEL)
    pasted = "".join(f"{n}: +{line.strip()}\n" for n, line in enumerate(MODEL.splitlines()))
    for task in ("See @src/index.ts", "lazycodex run --repo .", pasted):
        project.boulder("handoff", "packet", "--task", task).refused(RAW)
    project.boulder("handoff", "packet", "--from", "app/users/model.py").refused(RAW)
    assert not list(project.root.glob(".boulder/handoffs/*.json"))
    project.write(
        "task.md",
        "Upgrade @types/node for @someone.\n" + "A line of the task, number %d.\n" * 3 % (1, 2, 3),
    )
    project.boulder("handoff", "packet", "--from", "task.md").ok()
    project.boulder("handoff", "review").ok()


def test_the_lane_follows_the_adapter_and_the_adapter_the_lane(folder):
    def routed(*flags):
        packet = folder.json("handoff", "packet", *flags)
        return packet["lane"], packet["destination"]["adapter"]

    assert routed() == ("plan", "gajae-code")
    assert (
        routed("--adapter", "lazycodex") == routed("--lane", "execute") == ("execute", "lazycodex")
    )
    assert routed("--adapter", "paste") == ("plan", "paste")
    for step in ("packet", "review", "send"):
        folder.boulder("handoff", step, "--adapter", "../x").refused("handoff.adapter_invalid")


@pytest.mark.parametrize("command", [["handoff", "packet"], ["intake"]], ids=" ".join)
def test_a_protected_file_is_no_task(project, command, tmp_path):
    for path in ("note.txt", "secrets/db.txt", "svc/prod.env", ".npmrc"):
        project.write(path, "One short line.\n")
    (project.root / "link.txt").symlink_to("secrets/db.txt")
    (tmp_path / ".env").write_text("One short line.\n")
    for path in ("secrets/db.txt", "svc/prod.env", ".npmrc", "link.txt", tmp_path / ".env"):
        project.boulder(*command, "--from", path).refused("handoff.protected_path")
    project.boulder(*command, "--from", "note.txt").ok()


def test_a_file_that_the_branch_deleted_is_still_no_task(project):
    project.write("model.py", MODEL)
    project.commit()
    project.git("switch", "-qc", "work")
    project.git("rm", "-q", "model.py")
    project.commit()
    project.boulder("handoff", "packet", "--task", MODEL).refused(RAW, "model.py", "--cut")
    packet = project.json("handoff", "packet", "--task", f"Restore this:\n{MODEL}", "--cut")
    assert packet["task"]["objective"] == "Restore this:\n[cut: model.py, lines 1-7]\n"
    project.boulder("handoff", "review").ok()


def test_a_plans_patterns_are_no_local_paths(project):
    project.boulder("intake", "Follow /data/other-team/plan.md").ok()
    project.boulder("plan", "--allow", "/data/new/rates.csv", "--local").ok()
    packet = project.json("handoff", "packet")
    assert packet["task"]["objective"] == "Follow [REDACTED:local-path]"
    assert "/data/new/rates.csv" in packet["plan"]["mayChange"]
    project.boulder("handoff", "review").ok()


@pytest.mark.parametrize(
    ("stored", "sent"),
    [
        ("tests/test_id.py::test_r[900101-1234567]", "tests/test_id.py::test_r"),
        ("test_r[a.b::900101]", "test_r"),
        ("acme.test/shop::TestLogin/kim_900101-1234567", "acme.test/shop::TestLogin"),
        ("TestLogin/kim", "TestLogin"),
        ("Tests/test_id.py::IdTest::test_r (name='kim')", "Tests/test_id.py::IdTest::test_r"),
        ("a.test.ts::it (isCI = true) masks [x]", "a.test.ts::it (isCI = true) masks [x]"),
        ("id.test.ts::takes 900101-1234567", "id.test.ts::takes ..."),
    ],
)
def test_a_failed_tests_data_stays_behind(stored, sent):
    [failed] = failed_checks([Failure(signature="", check="unit", test=stored)] * 2)
    assert failed.test == sent


def test_a_review_says_that_the_earlier_tools_switch_is_not_in_force(folder):
    folder.boulder("handoff", "packet").ok()
    assert folder.json("handoff", "review")["notes"] == []
    folder.write("boulder.yaml", "providers:\n  externalAllowed: false\n")
    assert re.search(r"not in force.*\[handoff\] allow", folder.boulder("handoff", "review").out)


def test_a_task_given_in_an_open_run_keeps_the_runs_work(project):
    project.write("model.py", MODEL)
    project.commit()
    project.boulder("intake", f"Add sub to calc\n{MODEL}", "--accept", "It subtracts").ok()
    project.boulder("plan", "--allow", "calc.py").ok()
    usual = project.json("handoff", "packet", "--cut")
    packet = project.json("handoff", "packet", "--cut", "--task", "Mind zero")
    assert packet["task"] == {"objective": "Mind zero", "acceptanceCriteria": ["It subtracts"]}
    assert usual["task"]["objective"] in packet["contextSummary"]["relevantFacts"][1]
    assert (packet["plan"], packet["contextSummary"]["detectedFiles"]) == (
        usual["plan"],
        ["calc.py"],
    )
