"""What a packet says to get a reply that this package reads back."""

_UNSEEN = "You see file names and outlines, never file content. "
_QUESTIONS = "Open questions stop the work, so list only those that you cannot plan without. "

_PLAN = f"""\
Reply with one JSON object in a fenced block, shaped like this example. {_UNSEEN}{_QUESTIONS}\
"allow" holds the paths or globs that may change. "proofs" holds commands that fail now and pass \
once the work is done.

```json
{{"steps": ["Reject a zero divisor in divide", "Test it"],
 "files": ["src/calc.py", "tests/test_calc.py"],
 "allow": ["src/calc.py", "tests/"],
 "criteria": ["divide(1, 0) raises ValueError"],
 "proofs": ["pytest tests/test_calc.py"],
 "questions": []}}
```
"""

_CRITIC = f"""\
Review the plan; do not rewrite it. {_UNSEEN}Reply with one JSON object in a fenced block, shaped \
like this example, with one note for each gap or risk. Leave the list empty if you find none.

```json
{{"notes": ["No step tests a negative divisor"]}}
```
"""

_RESEARCH_PLAN = f"""\
Reply with one JSON object in a fenced block, shaped like this example. {_UNSEEN}\
"research_questions" are what the research will answer, and "deliverable" is the file that will \
hold the answers and cite their sources. "questions" are open questions for the requester. \
{_QUESTIONS.strip()}

```json
{{"research_questions": ["Which queue libraries can retry a job?"],
 "steps": ["List the candidates", "Compare how they retry"],
 "deliverable": "docs/queues.md",
 "criteria": ["Each claim cites a source"],
 "questions": []}}
```
"""

_OPS_PLAN = f"""\
Reply with one JSON object in a fenced block, shaped like this example. {_UNSEEN}Give each step \
one shell command to "run" from the repository root, one to "check" that it worked, and one to \
"rollback" its effect. A person reads the commands before they run. "parameters" names the \
environment variables that the person will set, such as a tenant's name. {_QUESTIONS.strip()}

```json
{{"steps": [{{"text": "Turn on maintenance mode",
            "run": "touch maintenance.flag",
            "check": "test -e maintenance.flag",
            "rollback": "rm maintenance.flag"}}],
 "parameters": [],
 "criteria": ["The maintenance page is served"],
 "questions": []}}
```
"""

_EXECUTE = f"""\
{_UNSEEN}Do not write a diff: its context would be a guess. Reply with labelled, fenced blocks \
as in these examples, with paths from the repository root. Write every body in full, with no \
placeholder for code that stays. An edit in any other form, or by a shell command, has the \
whole reply refused. If the task is unclear, give no edit, and reply only with lines that \
start with "Question:". "earlierRounds" and "lastFailures" tell how your earlier replies fared. \
Their edits are in the files, unless the round is undone.

A definition that you replace keeps the docstring, types and decorators that you leave out. But \
its old body is lost, so a person must then approve the change. Add a definition where you can.

To change an existing Python, JavaScript, TypeScript, Go, Rust or Java file, give whole functions, \
types or classes with their decorators, attributes and export or pub, and the imports and \
constants that they need. Each replaces the one of that name or is added, and the \
rest of the file is kept.

Definitions: src/calc.py
```python
import math


def hypotenuse(a, b):
    return math.hypot(a, b)
```

To change or add one method and keep the rest of its class or type, name it.

Definitions: src/calc.py::Calculator.clear
```python
def clear(self):
    self.total = 0
```

Give a new file whole. If it holds a fence, use a longer fence around it.

New file: tests/test_hypotenuse.py
```python
from calc import hypotenuse


def test_hypotenuse():
    assert hypotenuse(3, 4) == 5
```
"""

REPLY_FORMATS: dict[str, str] = {
    "plan": _PLAN,
    "critic": _CRITIC,
    "execute": _EXECUTE,
    "research-plan": _RESEARCH_PLAN,
    "ops-plan": _OPS_PLAN,
}
