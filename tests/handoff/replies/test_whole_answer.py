"""All of the answer, only the answer, in the file's own form; or a refusal."""

import pytest

from boulder.errors import BoulderError
from boulder.handoff.replies.edits import edits_in
from boulder.handoff.replies.plans import plan_in

CALC = b"def add(a, b):\n    total = a + b\n    log(total)\n    return total\n"
FILES = {"calc.py": CALC, "n.txt": b"1\n2\n3\n4\n5\n6\n"}
ANSWER = "New file: a.py\n```python\nx = 1\n```\n"
DRAFT = "New file: draft.py\n```python\nx = 0\n```\nNo, that is wrong."
DIFF = "--- a/n.txt\n+++ b/n.txt\n@@ -1,4 +1,4 @@\n 1\n-2\n-3\n+two\n+three\n 4\n"
SEARCH = "<<<<<<< SEARCH\n2\n=======\ntwo\n>>>>>>> REPLACE\n"


def applied(reply, files=FILES):
    data = reply if isinstance(reply, bytes) else reply.encode()
    return {edit.path: edit.after for edit in edits_in(data, files.get)}


def refused(reply, cause, files=FILES):
    with pytest.raises(BoulderError, match=f"patch_failed.*{cause}"):
        applied(reply, files)


@pytest.mark.parametrize(
    "thought",
    [
        "<think>\n{}\n</think>\n",
        "{}\n</think>\n\n",
        "{}</think>",
        "<thinking>{}\n```\nan open fence\n</thinking>\n",
        "Let me see.\n<seed:think>{}</seed:think>\n",
        "[THINK]{}[/THINK]",
        "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>",
        "Thinking...\n{}\n...done thinking.\n",
        "<details>\n<summary>Thought for 3 s</summary>\n{}\n</details>\n",
        "````thinking\n{}\n````\n",
    ],
)
@pytest.mark.parametrize("draft", [DRAFT, f"\n{DIFF}\nNo."])
def test_a_draft_in_reasoning_is_not_applied(thought, draft):
    assert applied(thought.format(draft) + ANSWER) == {"a.py": b"x = 1\n"}


def test_a_tag_in_content_or_in_quotes_is_not_reasoning():
    reply = f"{ANSWER}I strip `</think>`.\nNew file: t.txt\n```\n<think>\n</think>\n```\n"
    assert applied(reply + DIFF.replace("two", "</think>")).keys() == {"a.py", "t.txt", "n.txt"}


def test_a_plan_in_reasoning_is_not_the_plan():
    reply = b"<think>\n1. Draft\nIs that right?\n</think>\n1. Final\n"
    plan = plan_in(reply, "reply")
    assert ([step.text for step in plan.steps], plan.questions) == (["Final"], [])


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        (f"<think>\n{DRAFT}", "never ends"),
        (f"n.txt\n```\n{SEARCH}```", "n.txt.*SEARCH"),
        (f"File: n.txt\n```\n1\n{SEARCH}```", "n.txt.*SEARCH"),
        (f"```diff\nn.txt\n{SEARCH}```", "SEARCH"),
        (f"{DIFF}\ncalc.py\n{SEARCH}", "SEARCH"),
        ("*** Begin Patch\n*** Update File: n.txt\n@@\n-2\n+two\n*** End Patch", "apply_patch"),
        ("<write_to_file>\n<path>n.txt</path>\n</write_to_file>", "tool call"),
        ('```json\n{"path": "n.txt", "content": "two"}\n```', "JSON"),
        ('File: n.txt\n```json\n{\n"old_string": "2", "new_string": "two"}\n```', "JSON"),
        ("```\n2c2\n< 2\n---\n> two\n```", "another kind"),
        ("```bash\nsed -i 's/2/two/' n.txt\n```", "block 2.*command"),
        ("```sh\ncat > b.py <<E\nx = 2\nE\n```", "command"),
        ("```\ngit mv calc.py sums.py\n```", "command"),
        ("Then add this at the top:\n```python\nimport os\n```", "block 2.*no label"),
        ("File: n.txt\nReplace\n```\n2\n```\nwith\n```\ntwo\n```", "no label"),
        ("```python\ndef add(a, b):\n    return 0\n```", "no label"),
        ("File: n.txt\n```\n 1\n-2\n+two\n```", "no @@ line"),
        ("File: n.txt\n```\n1\n...\n6\n```", "left out"),
        ("calc.py (line 3):\n```python\nX = 1\n```", "no label"),
        ("```python\n# in calc.py\nX = 1\n```", "no label"),
        ("Run `sed -i s/2/two/ n.txt` too.", "command"),
        ("**n.txt**\n", "cut off"),
        (f"{DIFF}diff --g", "cut off"),
        ("Rename `calc.py` to `sums.py`.", "calc.py.*no edit"),
        ("Definitions: calc.py\n", "calc.py.*cut off"),
        ("Whole file: calc.py\n```python\ndef add(a, b):\n    return (\n```", "not valid"),
    ],
)
def test_one_edit_that_is_not_understood_refuses_all(part, cause):
    refused(ANSWER + part, cause)


@pytest.mark.parametrize(
    "part",
    [
        "Run:\n```bash\npip install -e . && pytest -q > /dev/null 2>&1\nrm -rf build/\n```",
        "For example:\n```python\ndef main():\n    print(x)\n```",
        "The bug was in `calc.py`:\n```python\nreturn a - b\n```",
        "Add works now:\n```python\n>>> add(1, 2)\n3\n```",
        "It gives:\n```\n1\n```",
        "```python\nfrom a import x\nprint(x)\n```",
        "Summary:\n- File: a.py\n- File: calc.py (unchanged)",
    ],
)
def test_examples_and_commands_to_run_are_no_edits(part):
    assert applied(ANSWER + part).keys() == {"a.py"}


def test_what_follows_a_bare_diff_is_read():
    reply = f"{DIFF}\nDelete file: calc.py\n\n{ANSWER}"
    assert applied(reply).keys() == {"n.txt", "calc.py", "a.py"}


def test_a_bare_diff_cut_anywhere_in_its_hunk_is_refused():
    whole = f"diff --git a/n.txt b/n.txt\n{DIFF}"
    assert applied(whole) == applied(whole.rstrip()) == {"n.txt": b"1\ntwo\nthree\n4\n5\n6\n"}
    for end in range(len(whole) - 1):
        refused(whole[:end], "")


@pytest.mark.parametrize(
    "reply",
    [
        "--- a/n.txt\n+++ b/n.txt\n@@ -6 +6 @@\n-6\n+LIMIT = 50",
        "Here:\r\n--- a/n.txt\r\n+++ b/n.txt\r\n@@ ... @@\r\n 5\r\n-6",
        "--- /dev/null\n+++ b/a.py\n@@ -0,0 +1 @@\n+LIMIT = 50",
        f"{ANSWER}\n--- a/n.txt\n+++ b/n.txt\n@@\n 6\n+7",
        "New file: a.toml\nLIMIT = 50",
        "Definitions: calc.py\ndef limit():\n    return 50",
    ],
)
def test_an_unfenced_reply_that_stops_in_a_changed_line_is_refused(reply):
    assert applied(f"{reply}\n") == applied(f"{reply}<|im_end|>")
    refused(reply, "no newline, so it may be cut off")


def test_a_last_line_that_is_seen_to_be_whole_needs_no_newline():
    head = "--- a/n.txt\n+++ b/n.txt\n@@ -6 +6"
    assert applied(f"{head},0 @@\n-6")
    assert applied(f"{head} @@\n-6\n+7\n\\ No newline at end of file")
    assert applied(f"{head} @@\n-6\n+7\n\nThat is all.")
    by_git = "diff --git a/x b/x\nnew file mode 100644\nindex 0000000..ce01362\n"
    by_git += "--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+hello"
    assert applied(by_git) == {"x": b"hello\n"}
    refused(by_git[:-1], "no newline")


@pytest.mark.parametrize(
    "comment", ["(same as before)", "이하 동일", "其余不变", "loput kuten ennenkin", "unchanged"]
)
def test_a_body_that_ends_in_a_placeholder_is_refused(comment):
    reply = "Definitions: calc.py\n```python\ndef add(a, b):\n    total = b + a\n    {}\n```"
    assert applied(reply.format("# The order matters.\n    return total  # unchanged"))
    refused(reply.format(f"# {comment}"), "left out")


@pytest.mark.parametrize(
    "line",
    ["x = 1  # 이하 동일", "# 나머지는 기존과 동일", "# rest is identical", '"""rest unchanged"""'],
)
def test_a_placeholder_inside_a_body_is_refused(line):
    reply = "Definitions: calc.py\n```python\ndef add(a, b):\n    {}\n    return a\n```"
    assert applied(reply.format("# Original tests."))
    refused(reply.format(line), "left out")


def test_a_placeholder_in_a_diff_is_refused():
    refused(DIFF.replace("three", "# ... rest unchanged"), "left out")


@pytest.mark.parametrize(
    ("head", "encoding"),
    [("\ufeff# é", "utf-16-le"), ("\ufeff# é", "utf-8"), ("# coding: latin-1 é", "latin-1")],
)
@pytest.mark.parametrize(
    "reply",
    [
        "Definitions: m.py\n```python\nX = 'ü'\n```",
        "--- a/m.py\n+++ b/m.py\n@@\n-X = 1\n+X = 'ü'\n",
        "Whole file: m.py\n```python\n{}\nX = 'ü'\n```",
    ],
)
def test_a_file_keeps_its_form(head, encoding, reply):
    before, after = (f"{head}\r\nX = {value}".encode(encoding) for value in ("1", "'ü'"))
    assert applied(reply.format(head.lstrip("\ufeff")), {"m.py": before}) == {"m.py": after}


def test_no_file_ends_up_in_two_encodings():
    legacy = {"n.txt": FILES["n.txt"] + "한글\n".encode("cp949")}
    korean = DIFF.replace("two", "둘째")
    assert applied(DIFF, legacy)["n.txt"].decode("cp949").endswith("한글\n")
    assert "둘째" in applied(korean.encode("cp949"), legacy)["n.txt"].decode("cp949")
    refused(korean, "not UTF-8", legacy)
    refused("File: n.txt\n```\n둘째\n```", "not UTF-8", legacy)
    refused(korean.encode("cp949"), "Save the reply as UTF-8")
