from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boulder.errors import BoulderError
from boulder.handoff.replies.edits import edits_in
from boulder.handoff.replies.plans import plan_in
from boulder.repo.limits import REPLY

FILES = {"a.py": b"import os\nclass A:\n    def f(self):\n        pass\n", "b": b"\xff\r\nx"}
PIECES = (
    "```|```python|```diff|```json|~~~|File: a.py|Definitions: a.py::A.f|Delete file: b|### c.md|"
    "--- a/b|+++ b/b|--- /dev/null|+++ /dev/null|@@|@@ -1,0 +1 @@|-x|+y| x|\\ No newline|"
    "diff --git a/b b/b|rename from b|rename to c|new mode 100755|def f(self): pass|class A: pass|"
    '    x = 1|import re|{"steps":|["a"]|}|[[steps]]|text = "a"|## Steps|1. a|Run:|Questions:|a?|'
)
LINES = st.lists(st.sampled_from(PIECES.split("|")) | st.text(max_size=4), max_size=12)
PATHS = st.lists(
    st.sampled_from(["..", ".", "/", "//", "\\", "a", "b/", "~", "C:", " ", "\\056", "x.py"]),
    max_size=6,
).map("".join)
FORMS = [
    "File: `{0}`\n```\nx\n```",
    '--- /dev/null\n+++ "{0}"\n@@\n+x\n',
    "--- old/{0}\n+++ new/{0}\n@@\n+x\n",
    "diff --git a/b b/c\nrename from b\nrename to {0}\n",
]


@settings(max_examples=100)
@given(st.binary() | LINES.map(lambda lines: "\n".join(lines).encode()))
def test_any_bytes_give_a_value_or_a_refusal(reply):
    with suppress(BoulderError):
        assert edits_in(reply, FILES.get)
    with suppress(BoulderError):
        plan_in(reply, "reply")


@settings(max_examples=100)
@given(PATHS, st.sampled_from(FORMS))
def test_no_path_that_is_read_or_returned_leaves_the_root(path, form):
    seen = []

    def read(name):
        seen.append(name)
        return FILES.get(name)

    with suppress(BoulderError):
        seen += [edit.path for edit in edits_in(form.format(path).encode(), read)]
    for name in seen:
        assert not {"", ".", ".."} & set(name.split("/"))
        assert "\\" not in name


def test_a_reply_past_the_limit_is_refused():
    reply = b"File: c.txt\n```\nx\n```\n".ljust(REPLY.size)
    assert edits_in(reply, FILES.get)
    with pytest.raises(BoulderError, match=r"input\.too_large"):
        edits_in(reply + b" ", FILES.get)
