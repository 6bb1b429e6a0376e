"""What `tool` denies, and in which form."""

import pytest

from tests.support.hooks import denial, editing, hook, running, sent_back
from tests.support.repo import Repo


@pytest.fixture
def planned(project):
    project.write("boulder.toml", 'protected = ["infra/"]\n' + project.read("boulder.toml"))
    project.append(".gitignore", "scratch/\n")
    project.commit()
    project.git("switch", "-qc", "work")
    project.boulder("intake", "Change calc").ok()
    project.boulder("plan", "--allow", "calc.py", "--allow", "src/").ok()
    return project


def patch(*headers):
    return "".join(f"*** {line}\n" for line in ["Begin Patch", *headers, "End Patch"])


def test_edits(planned, tmp_path):
    (planned.root / "src").mkdir()
    (planned.root / "src/link").symlink_to("../.env")
    (planned.root / ".env.shared").symlink_to(tmp_path / "shared")
    (planned.root / "alias.py").symlink_to("calc.py")
    allowed = ["calc.py", "src/새 파일.py", "pyproject.toml", "scratch/try.py", tmp_path / ".env"]
    for path in [*allowed, "src/.env.example", "alias.py", planned.plan_file()]:
        assert denial(planned, path) == ""
    reasons = {
        "boulder plan --allow docs/a.md": ["docs/a.md", "src/../docs/a.md"],
        "is protected": ["src/.env", "infra/main.tf", ".git/config", "src/link", ".env.shared"],
        "policy or evidence": [
            *("boulder.toml", ".boulder/trusted-keys.toml", ".boulder/runs/.hooks/fence.json"),
            *("evidence/results/a.json", "evidence/records/a.json"),
        ],
    }
    for words, paths in reasons.items():
        for path in paths:
            assert words in denial(planned, path)


def test_the_last_pattern_of_a_scope_decides(planned):
    plan = planned.plan_file()
    planned.write(plan, 'allow = ["src/", "!src/*.gen.py", "src/kept.gen.py"]')
    for _ in ("new rules", "the saved ones"):
        assert "outside the plan" in denial(planned, "src/api.gen.py")
        assert denial(planned, "src/api.py") == denial(planned, "src/kept.gen.py") == ""


def test_a_reason_is_short_enough_for_a_host_to_pass_on_whole(planned):
    headers = [f"Add File: {'deep/' * 400}{number}.py" for number in range(50)]
    call = {"tool_name": "apply_patch", "tool_input": {"command": patch(*headers)}}
    assert 2000 < len(str(hook(planned, "tool", "codex", **call))) < 10_000


def test_each_host_is_read_and_answered_in_its_own_form(planned):
    reason = denial(planned, "other.py")
    decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    shared = {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}

    def codex(tool, command, folder="."):
        call = {"tool_name": tool, "tool_input": {"command": command}}
        return hook(planned, "tool", "codex", cwd=str(planned.root / folder), **call)

    assert codex("apply_patch", patch("Update File: calc.py\n+*** Add File: other.py")) is None
    assert codex("apply_patch", patch("Add File: other.py"), "src") is None
    for header in ("Add File:", "Delete File:", "Update File: calc.py\n*** Move to:"):
        assert codex("apply_patch", patch(f"{header} other.py")) == shared
    for before in ("Add File: src/a.py\n+a", "Delete File: calc.py"):
        assert codex("apply_patch", patch(f"{before}\n \t*** Delete File: other.py")) == shared
    assert codex("apply_patch", "*** Begin Patch\r\n  *** Delete File: other.py\r\n") == shared
    as_context = "Update File: calc.py\n@@\n *** Delete File: other.py\n+a"
    assert codex("apply_patch", patch(as_context)) is None
    through_the_shell = f"apply_patch <<'END'\n{patch('Add File: other.py')}END"
    assert codex("Bash", f"cd src && {through_the_shell}") is None
    assert codex("Bash", f"cd .. && {through_the_shell}", "src") == shared
    assert codex("Bash", through_the_shell) == shared
    assert codex("Bash", "boulder handoff send", "..")

    call = {"tool_name": "replace", "tool_input": {"file_path": "other.py"}}
    assert hook(planned, "tool", "gemini", **call) == {"decision": "deny", "reason": reason}


def test_the_rules_follow_what_happens_behind_boulders_back(planned):
    planned.append("calc.py", "# more\n")
    planned.commit()
    assert denial(planned, "other.py")
    planned.git("switch", "-q", "main")
    assert not denial(planned, "other.py")
    planned.git("switch", "-q", "work")
    assert denial(planned, "other.py")

    plan = planned.plan_file()
    planned.write(plan, 'allow = ["other.py"]')
    assert (bool(denial(planned, "other.py")), bool(denial(planned, "calc.py"))) == (False, True)
    planned.write(plan, "allow = [")
    assert (bool(denial(planned, "calc.py")), bool(denial(planned, ".env"))) == (False, True)

    planned.write("boulder.toml", 'protected = ["calc.py"]')
    assert "is protected" in denial(planned, "calc.py")
    assert "is protected" in denial(planned, "infra/main.tf")  # the base still says so


def test_a_linked_work_tree_has_its_own_run(planned):
    planned.git("worktree", "add", "-q", "side", "main")
    side = Repo(planned.root / "side")
    assert denial(planned, "other.py")
    assert denial(side, "other.py") == denial(planned, "side/other.py") == ""
    side.boulder("intake", "Another task").ok()
    side.boulder("plan", "--allow", "calc.py").ok()
    assert "--allow other.py" in denial(planned, "side/other.py")


def test_each_of_claudes_shells_is_read(planned):
    for tool in ("Monitor", "PowerShell"):
        assert not hook(planned, "tool", tool_name=tool, tool_input={"command": "boulder verify"})
        assert hook(planned, "tool", tool_name=tool, tool_input={"command": "inv verify --waive x"})
    assert not hook(planned, "tool", tool_name="Monitor", tool_input={"ws": {"url": "ws://a"}})


@pytest.mark.parametrize("has_own_config", [False, True])
def test_inside_a_submodule_the_parents_rules_apply(planned, tmp_path, has_own_config):
    library = Repo(tmp_path / "library")
    library.git("init", "-q")
    library.write(".gitignore", "out/\n")
    if has_own_config:
        library.checks(fine="true")
    library.commit()
    planned.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library.root, "lib")
    inside = Repo(planned.root / "lib")
    assert denial(inside, "../calc.py") == denial(inside, "out/a.py") == ""
    assert "is protected" in denial(inside, "../infra/main.tf")
    assert "policy or evidence" in denial(inside, "../boulder.toml")
    assert "lib/a.py is outside the plan" in denial(inside, "a.py")
    assert denial(planned, "lib/a.py") == denial(inside, "a.py")
    assert hook(inside, "tool", **running("boulder verify --waive x"))
    hook(planned, "start")
    assert not sent_back(planned)
    inside.write("a.py", "")
    assert "lib has uncommitted changes" in sent_back(planned if has_own_config else inside)


def test_where_boulder_is_not_in_use_nothing_is_denied_or_written(repo):
    before = repo.files()
    for call in (editing(repo.root / ".env"), running("boulder handoff send")):
        assert hook(repo, "tool", **call) is None
    assert (hook(repo, "start"), hook(repo, "stop"), repo.files()) == (None, None, before)
    repo.checks(fine="true")
    assert denial(repo, ".env")
