"""`execute --from`: all of a reply or none of it, and a way back."""

import pytest

from tests.support.repo import ADDS

SUB = "Definitions: calc.py\n```python\ndef sub(a, b):\n    return a - b\n```\n"
DIFF = (
    "--- a/{0}\n+++ b/{0}\n@@ -1,7 +1,9 @@\n def add(a, b):\n-    return a + b\n+    return b + a\n"
)


@pytest.fixture(autouse=True)
def run(project):
    project.boulder("intake", "Change calc").ok()


def apply(project, reply, *flags):
    return project.boulder("execute", "--from", "-", *flags, stdin=reply.encode())


def test_a_diff_with_wrong_counts_applies_and_keeps_crlf(project):
    project.write("calc.py", ADDS.replace("\n", "\r\n"))
    apply(project, f"Here:\n```diff\n{DIFF.format('calc.py')}```\n").ok()
    assert project.files()["calc.py"] == b"def add(a, b):\r\n    return b + a\r\n"


def test_a_second_file_that_does_not_match_changes_nothing(project):
    reply = DIFF.format("calc.py") + DIFF.format("other.py")
    project.write("other.py", "something else\n")
    apply(project, reply).refused("execute.patch_failed", "other.py", "hunk 1")
    assert project.read("calc.py") == ADDS
    project.write("other.py", ADDS)
    apply(project, reply).ok()


def test_a_claim_that_tests_pass_counts_for_nothing(project):
    wrong = SUB.replace("sub", "add")
    apply(project, f"All 12 tests pass.\n\n{wrong}").ok()
    project.boulder("record").refused("evidence.missing")
    assert project.json("verify", code=1)["result"] == "FAILED"


def test_undo_restores_and_protects_later_edits(project):
    apply(project, SUB + "New file: new/mod.py\n```python\nx = 1\n```\n").ok()
    applied = project.read("calc.py")
    project.append("calc.py", "# mine\n")
    project.boulder("execute", "--undo").refused("execute.undo_conflict", "calc.py")
    project.write("calc.py", applied)
    project.boulder("execute", "--undo").ok()
    assert project.git("status", "--porcelain") == ""
    assert not (project.root / "new").exists()
    project.boulder("execute", "--undo").refused("execute.nothing_to_undo")


def test_a_whole_file_needs_force(project):
    reply = "Whole file: calc.py\n```python\nprint(1)\n```\n"
    apply(project, reply).refused("execute.patch_failed", "--force")
    apply(project, reply, "--force").ok()
    assert project.read("calc.py") == "print(1)\n"


def test_where_a_reply_may_not_write(project, tmp_path):
    (project.root / "src").mkdir()
    (project.root / "src/link").symlink_to(tmp_path)
    project.boulder("plan", "--allow", "src/", "--allow", "*.toml").ok()
    reply = "Whole file: src/fine.py\n```\nx = 1\n```\nWhole file: {}\n```\nx = 1\n```\n"
    before = project.files()
    for path, error in [
        ("boulder.toml", "protected_path"),
        (".boulder/trusted-keys.toml", "protected_path"),
        ("evidence/records/a.json", "protected_path"),
        (".git/hooks/pre-commit", "protected_path"),
        ("src/.env", "protected_path"),
        ("src/link/x.py", "protected_path"),
        ("../outside.py", "patch_failed"),
        ("elsewhere.py", "out_of_scope"),
    ]:
        apply(project, reply.format(path), "--force").refused(f"execute.{error}")
    assert project.files() == before
    assert not list(tmp_path.glob("*.py"))
    apply(project, reply.format("src/also.py")).ok()


def test_a_git_error_is_not_taken_to_mean_that_nothing_is_ignored(project):
    project.git("clone", "-q", ".", "inner")
    project.append(".gitignore", "ignored.py\n")
    project.commit()
    project.write("ignored.py", ADDS)
    new_file = "New file: {}\n```python\nx = 1\n```\n"
    apply(project, new_file.format("new.py")).ok()
    reply = f"```diff\n{DIFF.format('ignored.py')}```\n{new_file.format('inner/new.py')}"
    apply(project, reply).ok(1)
    assert project.read("ignored.py") == ADDS
    assert not (project.root / "inner/new.py").exists()


def test_a_reply_cannot_hide_a_file_from_the_evidence(project):
    file = "New file: {}\n```\n{}\n```\n".format
    conftest = file("checks/conftest.py", "x = 1")
    project.write("notes.txt", "mine\n")
    before = project.files()
    for path, rule, named in [
        ("checks/.gitignore", "*", "would hide checks/"),
        ("checks/.gitattributes", "*.py filter=drop", "what git stores"),
        (".gitmodules", "[submodule]", "submodule"),
        ("checks/.GIT/HEAD", "ref: refs/heads/main", "checks/.GIT/HEAD"),
    ]:
        reply = conftest + file(path, rule)
        apply(project, reply, "--force").refused("execute.protected_path", named)
    assert project.files() == before
    harmless = file("checks/.gitignore", "*.log") + file("checks/.gitattributes", "*.png binary")
    apply(project, conftest + harmless).ok()


def test_a_replaced_body_is_shown_and_the_mode_stays(project):
    (project.root / "calc.py").chmod(0o755)
    assert "return" not in apply(project, SUB).ok().out
    shown = apply(project, SUB.replace("sub", "add")).ok().out
    assert "-    return a + b\n  +    return a - b" in shown
    assert (project.root / "calc.py").stat().st_mode & 0o777 == 0o755
