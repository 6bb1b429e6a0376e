import pytest

from boulder.errors import BoulderError
from boulder.handoff.replies.edits import edits_in

FILE = '''\
"""Sums."""

import os

LIMIT = 1


# Keep this comment.
@cache
def add(a, b):
    return a - b


class Box:
    @property
    def size(self):
        return 0

    @size.setter
    def size(self, value):
        raise TypeError

    def add(self, item):
        return None


if __name__ == "__main__":
    add(1, 2)
'''
GUARD = "if __name__"


def edit(label, code, file=FILE):
    data = file if isinstance(file, bytes) else file.encode()
    (only,) = edits_in(f"{label}\n```python\n{code}\n```".encode(), {"m.py": data}.get)
    return only


@pytest.mark.parametrize(
    ("label", "code", "changes"),
    [
        (
            "File: m.py",
            "async def add(a, b):\n    return a + b",
            {"@cache\ndef": "@cache\nasync def", "a - b": "a + b"},
        ),
        (
            "### m.py",
            "from __future__ import annotations\nimport os, re\n\ndef new():\n    return re",
            {
                '"""\n\nimport os\n': '"""\nfrom __future__ import annotations\n\n'
                "import os\nimport re\n",
                GUARD: f"def new():\n    return re\n\n\n{GUARD}",
            },
        ),
        (
            "File: m.py",
            "def wrap(f):\n    return f\n@wrap\ndef add(a, b):\n    return a - b",
            {"# Keep": "def wrap(f):\n    return f\n\n\n# Keep", "@cache": "@wrap"},
        ),
        ("Definitions: m.py", "LIMIT = 2", {"LIMIT = 1": "LIMIT = 2"}),
        *(
            (label, code, {"return None": "return item"})
            for label, code in [
                ("Definitions: m.py::Box.add", "def add(self, item):\n    return item"),
                ("Definitions: m.py::Box", "def add(self, item):\n    return item"),
                ("File: m.py", "def add(self, item):\n    return item"),
                ("File: m.py", "import os\n    def add(self, item):\n        return item"),
                ("File: m.py", "def Box.add(self, item):\n    return item"),
            ]
        ),
        (
            "Definitions: m.py::Box.size",
            "@size.setter\ndef size(self, value):\n    raise KeyError",
            {"TypeError": "KeyError"},
        ),
        (
            "Definitions: m.py::Box.text",
            'def text(self):\n    return f"""a\n  {self}\nb"""',
            {"None\n": 'None\n\n    def text(self):\n        return f"""a\n  {self}\nb"""\n'},
        ),
    ],
)
@pytest.mark.parametrize(("start", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_only_the_named_definitions_change(label, code, changes, start, ending):
    expected = FILE
    for old, new in changes.items():
        expected = expected.replace(old, new)
    result = edit(label, code, start + FILE.replace("\n", ending))
    assert result.after.decode() == start + expected.replace("\n", ending)
    assert not result.replaces_whole


def test_overloads_stay_unless_the_block_has_its_own():
    overloads = "@overload\ndef f(a: int): ...\n@overload\ndef f(a: str): ...\n"
    file = f"{overloads}def f(a):\n    return 1\n"
    body = "def f(a):\n    return 2\n"
    assert edit("File: m.py", body, file).after.decode() == overloads + body
    both = "@overload\ndef f(a: bytes): ...\n" + body
    assert edit("File: m.py", both, file).after.decode() == both


def test_a_declared_encoding_and_a_missing_last_newline_stay():
    file = "# coding: euc-kr\n# 한글\ndef f():\n    return 1"
    result = edit("File: m.py", "def f():\n    return '둘'", file.encode("euc-kr"))
    assert result.after == file.replace("1", "'둘'").encode("euc-kr")


def test_a_class_that_drops_methods_is_flagged_unless_the_label_names_it():
    code = "class Box:\n    def add(self, item):\n        return item"
    assert edit("File: m.py", code).replaces_whole
    named = edit("Definitions: m.py::Box", code)
    assert not named.replaces_whole
    assert b"size" not in named.after


@pytest.mark.parametrize(
    ("label", "code"),
    [("Whole file: m.py", "def f():\n    pass"), ("File: m.py", "def f():\n    pass\nf()")],
)
def test_a_block_is_the_whole_file_when_it_says_so_or_holds_other_statements(label, code):
    result = edit(label, code)
    assert (result.after, result.replaces_whole) == (f"{code}\n".encode(), True)


ADD = "def add(a, b):\n    return 1"


@pytest.mark.parametrize(
    ("name", "code", "file", "cause"),
    [
        ("", "def add(a, b):\n    return (", FILE, "block is not valid Python"),
        ("", ADD, FILE + "(", "file is not valid Python"),
        ("", "def add(a, b):\n    ...", FILE, "definition add: .* left out"),
        ("", "class Box:\n    ...\n    def new(self): pass", FILE, "definition Box: .* left out"),
        ("", f"{ADD}\n    # ... existing code ...", FILE, "left out"),
        ("", f"{ADD}\nprint(1)", FILE, "line 3 .* no definition"),
        ("", f"{ADD}\n{ADD}", FILE, "twice"),
        ("", ADD, f"{FILE}{ADD}\n", "several"),
        ("", "def new(self):\n    pass", FILE, "which class"),
        ("", "A = 3", "A = 1; B = 2\n", "shares a line"),
        ("::Bag.add", ADD, FILE, r"Bag\.add: .* no such class"),
        ("::sub", ADD, FILE, "does not define"),
    ],
)
def test_a_definition_that_could_lose_work_is_refused(name, code, file, cause):
    assert b"return 1" in edit("Definitions: m.py", ADD).after
    with pytest.raises(BoulderError, match=rf"patch_failed: m\.py.*{cause}"):
        edit(f"Definitions: m.py{name}", code, file)
