"""What one run learns comes back in later ones."""

import pytest

from boulder.runs.lessons import lessons_on
from tests.support.repo import ADDS
from tests.support.runs import project_of

TEST = "from calc import add\ndef test_add():\n    assert add(1, 2) == 3\n"


def fail_then_fix(project, number, *notes):
    project.boulder("intake", f"Change calc, take {number}").ok()
    project.write("calc.py", ADDS.replace("a + b", f"a + '{number}'"))
    project.boulder("verify").ok(1)
    project.write("calc.py", ADDS + f"# take {number}\n")
    project.boulder("verify").ok()
    project.boulder("record", *notes).ok()
    project.commit()


@pytest.mark.interop
def test_a_repeated_failure_and_a_lesson_come_back_in_a_fresh_clone(project):
    project.write("test_calc.py", TEST)
    project.write("billing.py", "def invoice():\n    pass\n")
    project.checks(tests="pytest -q")
    project.commit()
    fail_then_fix(project, 1, "--lesson", "Numbers stay numbers", "--decision", "No strings")
    assert [each["kind"] for each in project.json("lessons")] == ["lesson", "decision"]
    fail_then_fix(project, 22)
    for repo in (project, project.clone()):
        assert repo.json("intake", "Round the invoice in billing")["lessons"] == []
        said = repo.boulder("intake", "Speed up calc", "--abandon").ok().out
        assert "failed in 2 runs: tests failed in test_calc.py::test_add with TypeError" in said
        assert "lesson: Numbers stay numbers" in said
        assert "has recurred in 2 runs" in repo.boulder("plan").ok().out
        assert [each["text"] for each in repo.json("lessons", "NUMBERS")] == [
            "Numbers stay numbers"
        ]


def test_a_saved_workflow_starts_a_later_plan(project):
    project.boulder("workflow", "save", "bump").refused("plan.missing")
    project.boulder("plan", "--task", "Bump calc").ok()
    project.write(project.plan_file(), 'steps = ["Edit the version"]\nallow = ["calc.py"]')
    project.boulder("verify", "--record").ok()
    project.boulder("workflow", "save", "bump").ok()
    project.boulder("workflow", "save", "bump").refused("workflow.exists")
    project.boulder("workflow", "save", "../bump").refused("workflow.invalid_name")
    project.commit()
    clone = project.clone()
    assert [each["name"] for each in clone.json("workflow", "list")] == ["bump"]
    clone.boulder("plan", "--task", "Again", "--workflow", "bmp").refused(
        "workflow.not_found", '"bump"'
    )
    plan = clone.json("plan", "--task", "Again", "--workflow", "bump")["plan"]
    assert (plan["steps"][0]["text"], plan["allow"]) == ("Edit the version", ["calc.py"])


def test_lessons_come_up_by_task_and_by_workflow(project):
    project.write(".boulder/workflows/keys.toml", 'steps = ["Rotate"]')
    project.commit()
    project.boulder("plan", "--task", "Rotate the signing keys", "--workflow", "keys").ok()
    project.write(project.plan_file(), 'steps = ["Rotate, with care"]')
    project.boulder("verify").ok()
    project.boulder("record", "--lesson", "Warn support first").ok()
    for task, count in [("Rotating signing keys again", 1), ("Fix the keys of a dict", 0)]:
        assert len(project.json("intake", task, "--abandon")["lessons"]) == count
    assert "Warn support first" in project.boulder("plan", "--workflow", "keys").ok().out
    assert [each["workflow"] for each in project.json("lessons", "signing")] == ["keys"]


def test_a_lesson_is_about_the_files_that_it_names_whole(project):
    lessons = ["data.py rounds", "See lib/a.py and a.pyi", "`a.py`는 느리다", "Mind ./a.py."]
    project.boulder("verify").ok()
    project.boulder("record", *(f"--lesson={lesson}" for lesson in lessons)).ok()
    assert [lesson.text for lesson in lessons_on(project_of(project), ["a.py"])] == lessons[2:]
    assert [each["text"] for each in project.json("lessons", "a.py")] == lessons[1:]
    assert [each["text"] for each in project.json("lessons", "round")] == lessons[:1]
