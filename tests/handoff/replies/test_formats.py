import json
import re
from dataclasses import asdict

import pytest

from boulder.handoff.replies.edits import edits_in
from boulder.handoff.replies.formats import REPLY_FORMATS
from boulder.handoff.replies.plans import plan_in


@pytest.mark.parametrize("name", ["plan", "critic", "research-plan", "ops-plan"])
def test_a_plan_example_is_read_back(name):
    text = REPLY_FORMATS[name]
    example = json.loads(text.split("```json")[1].split("```")[0])
    plan = asdict(plan_in(text.encode(), name))
    plan["steps"] = [step if step["run"] else step["text"] for step in plan["steps"]]
    assert {key: plan[key] for key in example} == example


def test_the_execute_example_is_read_back():
    files = {"src/calc.py": b"class Calculator:\n    total = 5\n"}
    calc, test = edits_in(REPLY_FORMATS["execute"].encode(), files.get)
    module = {}
    exec(calc.after, module)
    calculator = module["Calculator"]()
    calculator.clear()
    assert (calculator.total, module["hypotenuse"](3, 4), calc.replaces_whole) == (0, 5, False)
    assert (test.path, test.before) == ("tests/test_hypotenuse.py", None)


def test_no_format_holds_a_word_that_an_agent_would_expand():
    assert not re.search(r"[@$]", "".join(REPLY_FORMATS.values()))
