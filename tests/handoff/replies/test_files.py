import pytest

from boulder.errors import BoulderError
from boulder.handoff.replies.draft import Edit
from boulder.handoff.replies.edits import edits_in

CODE = "```python\nx = 1\n```\n"


def applied(reply, files=None):
    return {edit.path: edit.after for edit in edits_in(reply.encode(), (files or {}).get)}


@pytest.mark.parametrize(
    "reply",
    [
        *(
            f"Done.\n\n{label}\n{CODE}\nRun:\n```bash\npytest\n```\n"
            for label in (
                "File: src/a_b.py",
                "New file: ./src/a_b.py",
                "### src/a_b.py\n",
                "### 1. `src/a_b.py` (new)",
                "### File: src/a_b.py\nIt holds the constant.",
                "**src/a_b.py**",
                "**File:** `src/a_b.py`",
                "**File: src/a_b.py**",
                "`src/a_b.py`:",
                "src/a_b.py",
                "파일: src/a_b.py",
                "Now create `src/a_b.py`:",
            )
        ),
        *(
            f"```{info}\nx = 1\n```"
            for info in (
                "src/a_b.py",
                "py src/a_b.py",
                "py:src/a_b.py",
                'py title="src/a_b.py"',
            )
        ),
        "```python\n# src/a_b.py\nx = 1\n```",
        "File: src/a_b.py\nx = 1\n",
    ],
)
def test_a_file_labelled_in_many_ways(reply):
    assert applied(reply) == {"src/a_b.py": b"x = 1\n"}


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "12 tests pass.",
        CODE,
        f"### Input/Output\n{CODE}",
        f"### Calculator.add\n{CODE}",
        f"Example usage of `a.py`:\n{CODE}",
        "### a.py\n```bash\npython a.py\n```",
        "Run `go.sh`:\n```bash\n./go.sh\n```",
    ],
)
def test_a_reply_with_no_change_says_which_forms_are_read(reply):
    with pytest.raises(BoulderError, match=r"patch_failed.*unified diffs, whole files"):
        applied(reply)


@pytest.mark.parametrize("fence", ["```", "````", "~~~"])
@pytest.mark.parametrize("language", ["sh", ""])
def test_a_markdown_file_keeps_its_own_fences(fence, language):
    page = f"# Use\n\n```{language}\nmake\n```\n\nThat is all.\n"
    reply = f"File: README.md\n{fence}markdown\n{page}{fence}\nThen:\n```\nmake\n```\n"
    assert applied(reply) == {"README.md": page.encode()}


def test_a_script_is_a_file_though_it_is_shell():
    assert applied("File: bin/go\n```sh\nmake\n```") == {"bin/go": b"make\n"}


def test_replacing_a_file_is_flagged_and_keeps_its_bom_and_endings():
    before = b"\xef\xbb\xbfy = 2\r\n"
    edits = edits_in(f"File: a.py\n{CODE}File: b.py\n{CODE}".encode(), {"a.py": before}.get)
    assert edits == [
        Edit("a.py", before, b"\xef\xbb\xbfx = 1\r\n", replaces_whole=True, replaced=("",)),
        Edit("b.py", None, b"x = 1\n"),
    ]


def test_deleting_a_file_is_flagged():
    edits = edits_in(b"Delete file: `a.py`\n", {"a.py": b"x"}.get)
    assert edits == [Edit("a.py", b"x", None, replaces_whole=True, replaced=("",))]


@pytest.mark.parametrize(
    "elision",
    [
        "# ... existing code ...",
        "    // ... rest of the file",
        "# rest of the code remains the same",
        "<!-- existing content -->",
        "# ... 기존 코드 ...",
        "# ...",
    ],
)
def test_left_out_code_is_refused_unless_the_file_has_that_very_comment(elision):
    reply = "File: a.txt\n```\nx\n{}\n```"
    assert applied(reply.format("# Existing files are kept."))
    assert applied(reply.format(elision), {"a.txt": elision.encode()})
    with pytest.raises(BoulderError, match=r"a\.txt: line 2 .* left out"):
        applied(reply.format(elision))


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("File: b.py\n```python\nx = 1\n", "cut off"),
        (f"File: b.py\n```python\nx = 1\nFile: c.py\n{CODE}", "cut off"),
        (f"File: ../b.py\n{CODE}", "inside"),
        (f"### /tmp/b.py\n{CODE}", "inside"),
        (f"File: a.py/b.py\n{CODE}", "both a file and a folder"),
        ("Delete file: b.py", "does not exist"),
    ],
)
def test_one_bad_block_refuses_the_reply(second, cause):
    first = f"File: a.py\n{CODE}"
    assert len(applied(f"{first}File: b.py\n{CODE}")) == 2
    with pytest.raises(BoulderError, match=cause):
        applied(first + second)
