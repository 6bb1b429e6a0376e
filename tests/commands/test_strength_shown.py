"""Where a loose test and an unchecked line are shown, and that no source is signed."""

import json
import re

from tests.support.hooks import hook, sent_back

SECRET = "hunter2-a7f3k9q1"
LINE = f"if total >= 50:  # {SECRET}"
CODE = f"""
def shipping(total):
    {LINE}
        return 0
    return 5

def tax(total):
    return total * 2
"""
TESTS = """from calc import shipping, tax

def test_shipping():
    assert (shipping(10), shipping(90)) == (5, 0)

def test_tax():
    assert tax(3) is not None
"""


def test_each_face_shows_the_line_and_the_missing_test(project):
    project.checks(tests="pytest -q")
    project.append(".gitignore", ".env\n")
    project.write(".env", f"API_TOKEN={SECRET}\n")
    project.write("test_add.py", "from calc import add\ndef test_add():\n    assert add(1, 2) == 3")
    project.boulder("evidence", "trust", "me").ok()
    project.commit()
    project.git("switch", "-qc", "change")
    hook(project, "start")
    project.append("calc.py", CODE)
    project.write("test_calc.py", TESTS)

    shown = project.boulder("verify").ok()
    assert {"advice  change.unchecked  calc.py:5", f"    - {LINE}"} <= set(shown.lines)
    assert "advice  tests.too_loose  test_calc.py:7" in shown.lines
    assert "    assert tax(3) is not None" in shown.lines
    assert re.search(r"(?m)^mutants: \d+ tried$", shown.out)

    advice = sent_back(project)
    assert "change.unchecked at calc.py:5" in advice
    assert "tests.too_loose at test_calc.py:7" in advice
    assert not sent_back(project)

    project.write("calc.py", "# Every line moves.\n" + project.read("calc.py"))
    document = project.json("verify", "--record")
    assert not sent_back(project)
    [boundary] = [each for each in document["scrutiny"]["concerns"] if each["line"] == 6]
    assert [line[:15] for line in boundary["details"]] == ["- if total >= 5", "+ if total > 50"]
    page = document["record"]["pullRequest"]
    assert "  - `calc.py:6`: `if total >= 50: # [REDACTED" in page
    assert "  - `test_calc.py:7`: `assert tax(3) is not None`" in page
    assert f"try the tests:** {document['scrutiny']['mutants']['tried']} tried\n" in page
    assert SECRET not in json.dumps(document)

    signed = json.dumps(project.statement(document["record"]["path"]))
    assert boundary["message"] in signed
    assert not any(source in signed for source in ("total >", "tax(3)"))
