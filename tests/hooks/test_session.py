"""What `start` says, and when `stop` sends an agent back."""

import shutil

import pytest

from boulder.hooks.session import StopCounter
from boulder.runs import edit_rules
from tests.support.hooks import hook, sent_back
from tests.support.repo import FIXTURES


@pytest.fixture
def edited(project):
    hook(project, "start")
    project.append("calc.py", "# more\n")
    return project


def test_start_tells_the_run_its_scope_its_lessons_and_the_next_command(project):
    project.boulder("intake", "Comment calc.py").ok()
    project.append("calc.py", "# more\n")
    project.boulder("verify").ok()
    project.boulder("record", "--lesson", "Mind the\nsigns").ok()
    project.commit()
    run = project.json("intake", "Something else")["run"]
    project.boulder("plan", "--allow", "*.py").ok()
    assert hook(project, "start")["hookSpecificOutput"]["additionalContext"].split("\n")[1:] == [
        f"Open run {run}: Something else",
        "Scope: *.py",
        "Noted by an earlier run: Mind the signs",
        f"Next: {project.json('status')['next']}",
    ]


def test_only_a_complete_pass_on_the_present_tree_lets_it_stop(edited):
    assert "the change is not verified, and why" in sent_back(edited)
    edited.boulder("verify").ok()
    assert not sent_back(edited)
    below_the_root = str(edited.write("sub/new.py", "").parent)
    assert "Changed since the last verify: sub/new.py" in sent_back(edited, cwd=below_the_root)
    edited.write("calc.py", "")
    edited.boulder("verify").ok(1)
    assert "FAILED (adds)" in sent_back(edited)


def test_a_quick_look_is_no_pass(edited):
    edited.boulder("verify", "--no-scrutiny").ok()
    assert "--no-scrutiny" in sent_back(edited)


def test_a_turn_that_changed_nothing_ends_freely(edited):
    hook(edited, "start", session_id="two")
    assert not sent_back(edited, session_id="two")
    hook(edited, "start", source="compact")
    assert [bool(sent_back(edited)) for _ in range(4)] == [True, True, False, False]


def test_six_in_a_row_at_most_and_twice_for_one_tree():
    state, answers = StopCounter("start"), []
    for tree in [*"abcdefg", "g", "a", "a", "start"]:
        answers.append(state.may_refuse(tree))
        state = state.after_refusing(tree) if answers[-1] else state.after_letting_go(tree)
    assert answers == [*[True] * 6, False, False, True, False, True]


def test_advice_comes_once_for_each_subject_and_once_in_a_turn():
    state = StopCounter("start").after_advising(["a"])
    assert state.to_advise_on(["a", "b"]) == state.after_refusing("t").to_advise_on(["b"]) == []
    assert state.after_letting_go("t").to_advise_on(["a", "b"]) == ["b"]


def test_without_a_start_it_goes_by_head_and_cannot_loop(project):
    assert not sent_back(project, session_id="one")
    project.append("calc.py", "# more\n")
    assert not sent_back(project, session_id="two", stop_hook_active=True)
    assert sent_back(project, session_id="three")


def test_cursor_which_runs_claudes_hooks_is_never_sent_back(edited):
    assert not sent_back(edited, cursor_version="2.1")
    assert sent_back(edited)


def test_what_the_hooks_stored_opens(folder, monkeypatch):
    shutil.copytree(FIXTURES / "hooks-v1/state", folder.root / ".boulder/runs/.hooks")
    assert StopCounter.load(folder.root, "codex one") == StopCounter("a" * 40, ["b" * 40], 1, [])
    [session] = folder.root.glob(".boulder/runs/.hooks/session-*.json")
    shutil.copy(FIXTURES / "stored-v3/session.json", session)
    advised = ["change.unchecked calc.py"]
    assert StopCounter.load(folder.root, "codex one") == ("a" * 40, ["b" * 40], 1, advised, True)
    assert edit_rules.saved_rules(folder.root) is None  # another version's rules may differ
    monkeypatch.setattr(edit_rules, "VERSION", "golden")
    assert edit_rules.saved_rules(folder.root).allow == ["src/"]
