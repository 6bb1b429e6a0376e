import pytest

from boulder.errors import BoulderError
from boulder.handoff.replies.plans import plan_in
from boulder.handoff.replies.proposed import ProposedPlan, ProposedStep

PLAN = ProposedPlan(
    steps=[ProposedStep("Fix add"), ProposedStep("Test it")], files=["src/a.py"], criteria=["Adds"]
)
JSON = '{"steps": ["Fix add", "Test it"], "files": ["src/a.py"], "criteria": ["Adds"]}'
TOML = 'version = 1\nsteps = ["Fix add", "Test it"]\nfiles = ["src/a.py"]\ncriteria = ["Adds"]\n'
MARKDOWN = """\
# Plan: fix the sum

## Steps
1. Fix add
2. Test
   it

## Files
- `src/a.py` — holds `add`

## Acceptance criteria
- [ ] Adds
"""


def read(reply):
    return plan_in(reply if isinstance(reply, bytes) else reply.encode(), "reply.txt")


SAME_PLAN = {
    "json": JSON,
    "json as UTF-16": JSON.encode("utf-16"),
    "json fenced": f"Here it is:\n```json\n{JSON}\n```\nWould you like me to start?",
    "json bare among prose": f"Here it is:\n{JSON}\nGood luck.",
    "json then prose": f"{JSON}\nGood luck.",
    "json synonyms": '{"Plan": {"STEPS": [{"id": 1, "title": "Fix add"}, {"step": 2, '
    '"description": "Test it"}], "likely_files": [{"path": "src/a.py"}], '
    '"acceptanceCriteria": ["Adds"], "openQuestions": ["None"], "risk": "low"}}',
    "toml": f"# The plan.\n\n{TOML}",
    "toml fenced": f"Plan:\n~~~toml\n{TOML}~~~",
    "toml after prose": f"Here it is.\n\n{TOML}",
    "markdown": MARKDOWN,
    "a title that says question": MARKDOWN.replace("Plan: fix the sum", "A question bank\nHi."),
    "introduced": MARKDOWN.replace("## Steps", "Questions: none\n\nHere is my plan:"),
    "markdown fenced": f"Sure.\n```markdown\n{MARKDOWN}```",
    "no open questions": f"{MARKDOWN}\n## Open questions\nNone.\n\nLet me know what you think.",
    "remarks": f"{MARKDOWN}\n## Notes\n- Small.\n\n## Risks\n1. Few.\n",
    "an example": MARKDOWN + '\n```json\n{"files": ["dist"]}\n```\n```sh\n# Steps\n1. no\n```',
    "bold": "**Steps:**\n- Fix add\n- Test it\n\n**Files:** src/a.py\n\n**Done when**\n* Adds\n",
    "plain": "STEPS\n1) Fix add\n2) Test it\n\nFiles: src/a.py\nCriteria: Adds\nQuestions: n/a",
    "subheadings": "## Plan\n### Step 1: Fix add\n### Step 2: Test it\n"
    "## Files\nsrc/a.py\n## Criteria\nAdds",
    "files under a step": "## Plan\n### 1. Fix add\n**Files:** src/a.py\n### 2. Test it\n"
    "## 3. Risks\n- Few\n## Criteria\nAdds",
    "korean": "## 1. 구현 단계\n1. Fix add\n2. Test it\n## 2. 변경 파일\n- src/a.py (수정)\n"
    "## 완료 기준\n- Adds\n## 열린 질문\n- 없음\n",
}


@pytest.mark.parametrize("reply", SAME_PLAN.values(), ids=list(SAME_PLAN))
def test_one_plan_written_in_many_ways(reply):
    assert read(reply) == PLAN


def test_a_bare_numbered_list_is_steps():
    assert read("I would:\n\n1. Fix add\n2. Test it\n") == ProposedPlan(steps=PLAN.steps)


@pytest.mark.parametrize(
    "reply",
    [
        "Which base?",
        "I need to know:\n1. Which base?",
        '{"open_questions": [{"question": "Which base?"}]}',
        '{"steps": [{"text": "Go", "questions": ["Which base?"]}]}',
        '{"steps": ["Go"], "meta": {"questionsForUser": ["Which base?"]}}',
        '[[steps]]\ntext = "Go"\nquestions = ["Which base?"]',
        f"```json\n{JSON}\n```\nOpen questions:\n- Which base?",
        f"{JSON}\n\nWhich base?",
        f"{MARKDOWN}\nWhich base?",
        f"{MARKDOWN}\n## Risks\n- Which base?",
        f"{MARKDOWN}\n## Notes\n- Which base?",
        f"{MARKDOWN}\n### Questions for you (blocking)\nWhich base?",
        f"{MARKDOWN}\n**확인이 필요한 질문**\n1. Which base?",
        "1. Go\n   - Open question: Which base?\n2. Stop",
    ],
)
def test_an_open_question_is_kept_wherever_it_is(reply):
    assert read(reply).questions == ["Which base?"]


@pytest.mark.parametrize(
    "question",
    ["None of the callers check it; should they?", "Scope: the CLI too", "The base is unknown"],
)
def test_a_question_may_look_like_something_else(question):
    assert read(f"## Open questions\n- {question}\n").questions == [question]


@pytest.mark.parametrize(
    "reply",
    [
        '[[steps]]\ntext = "Stop"\nrun = "touch off"\nrollback = "rm off"',
        '{"steps": [{"name": "Stop", "command": "touch off", "undo": "rm off"}]}',
        "1. Stop\n   - Run: `touch off`\n   - **Rollback:** `rm off`",
        "## Steps\n1. Stop\n\n   Run:\n   ```sh\n   touch off\n   ```\n   Rollback: rm off\n",
    ],
)
def test_steps_carry_commands(reply):
    assert read(reply).steps == [ProposedStep("Stop", "touch off", "rm off")]


@pytest.mark.parametrize(
    "last", ["Run: rm -r /srv/cache", "Run: `a`\nRollback: `rm -r /srv/cache`"]
)
def test_a_plan_that_stops_inside_its_last_command_is_refused(last):
    whole = f"1. Clean\n{last}\n"
    assert "rm -r /srv/cache" in repr(read(whole))
    with pytest.raises(BoulderError, match="cut off"):
        read(whole[:-8])


@pytest.mark.parametrize(
    "reply",
    [
        '{"parameters": {"A": "x", "B_2": 1}, "steps": [{"text": "Go", "run": "a", "check": "b"}]}',
        'parameters = "A, B_2"\n[[steps]]\ntext = "Go"\nrun = "a"\ncheck = "b"\n',
        "Parameters: `A`, `B_2`\n\n## Steps\n1. Go\n   Run: `a`\n   Check: `b`",
        "## Parameters\n- A: one, or two\n- `$B_2`\n## Steps\n1. Go\n   Run: a\n   Check: b\n",
    ],
)
def test_a_runbook_has_parameters_and_checks(reply):
    steps = [ProposedStep("Go", "a", check="b")]
    assert read(reply) == ProposedPlan(steps=steps, parameters=["A", "B_2"])


def test_no_check_of_a_runbook_is_dropped_in_silence():
    by_hand = '{"text": "Call them", "check": "b"}'
    assert read(f"[{by_hand}]").steps == [ProposedStep("Call them")]
    assert read(f'[{by_hand}, {{"run": "a"}}]').steps[0] == ProposedStep("Call them", check="b")
    with pytest.raises(BoulderError, match="check should be text"):
        read('[{"run": "a", "check": ["b", "c"]}]')


@pytest.mark.parametrize(("answer", "still_open"), [("No", []), ("", ["Why?"])])
def test_a_question_that_comes_back_with_its_answer_is_not_open(answer, still_open):
    reply = f'steps = ["Go"]\n[[answers]]\nquestion = "Why?"\nanswer = "{answer}"\n'
    assert read(reply).questions == still_open


def test_markdown_holds_the_other_parts_too():
    reply = (
        "Scope: `src/**`, tests/\n\n## Proofs\n```sh\n$ pytest -k a\n```\n"
        "## Research questions\n- Why?\n\nDeliverable: `docs/why.md`\n"
    )
    assert read(reply) == ProposedPlan(
        allow=["src/**", "tests/"],
        proofs=["pytest -k a"],
        research_questions=["Why?"],
        deliverable="docs/why.md",
    )


@pytest.mark.parametrize(
    ("reply", "notes"),
    [
        ('{"notes": []}', []),
        ("No issues found.", []),
        ("## Critic notes\nNone.", []),
        ("## Notes\n1. No test", ["No test"]),
        ('{"findings": [{"message": "No test"}]}', ["No test"]),
        (JSON, None),
    ],
)
def test_an_empty_critique_differs_from_no_critique(reply, notes):
    assert read(reply).notes == notes


@pytest.mark.parametrize(
    ("good", "bad", "cause"),
    [
        (JSON, JSON[:-9], "not valid JSON"),
        (JSON, f"1. Go\n\n{JSON[:-9]}", "not valid JSON"),
        (JSON, f"1. Go\n```json\n{JSON[:-1]},}}\n```", "not valid JSON"),
        (JSON, JSON.replace('"', "'"), "not valid JSON"),
        (JSON, JSON.replace("files", "steps"), "duplicate key"),
        (JSON, JSON.replace("files", "Steps"), "duplicate key"),
        (JSON, JSON.replace('["Adds"]', "3"), "criteria should be a list"),
        (JSON, JSON.replace('"Test it"', "3"), "steps, item 2, should be text"),
        (JSON, JSON.replace("Adds", "\\ud800"), "surrogate"),
        (JSON, f"```json\n{JSON}\n```\n```toml\n{TOML}```", "more than one"),
        (JSON, '{"error": "busy"}', "no plan"),
        (TOML, TOML.replace('"]', "]"), "not valid TOML"),
        (TOML, TOML.replace("= 1", "= 2"), "version"),
        (MARKDOWN, f"```markdown\n{MARKDOWN}", "cut off"),
        (MARKDOWN, "I cannot help with that.", "no plan"),
        (MARKDOWN, "", "no plan"),
    ],
)
def test_a_broken_plan_is_refused_with_its_cause(good, bad, cause):
    assert read(good) == PLAN
    with pytest.raises(BoulderError, match=rf"plan\.invalid: reply\.txt.*{cause}"):
        read(bad)
