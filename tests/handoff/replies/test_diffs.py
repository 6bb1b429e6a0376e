import difflib

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from boulder.errors import BoulderError
from boulder.handoff.replies.edits import edits_in

FILES = {"a.txt": b"one\ntwo\n\nthree\n", "b.txt": b"x\ny\nx\ny\n"}
HEAD = "--- a/a.txt\n+++ b/a.txt\n"
BODY = " one\n-two\n+2\n \n three\n"
DIFF = f"{HEAD}@@ -1,4 +1,4 @@\n{BODY}"
CHANGED = b"one\n2\n\nthree\n"


def applied(reply, files=FILES):
    data = reply if isinstance(reply, bytes) else reply.encode()
    return {edit.path: edit.after for edit in edits_in(data, files.get)}


def refused(reply, files=FILES):
    with pytest.raises(BoulderError) as caught:
        applied(reply, files)
    assert caught.value.id == "execute.patch_failed"
    return caught.value.message


SAME_CHANGE = {
    "bare": DIFF,
    "fenced": f"Sure!\n\n```diff\n{DIFF}```\n\n- It is fixed.\n",
    "tildes": f"~~~~\n{DIFF}~~~~",
    "in a list": "1. Apply:\n"
    + "".join(f"   {line}\n" for line in f"```diff\n{DIFF}```".split("\n")),
    "bare among prose": f"Here:\n\n{DIFF}\nNotes:\n- changed two\n",
    "bare before bullets": f"{DIFF}\n- changed two\n- nothing else\n",
    "git": f"diff --git a/a.txt b/a.txt\nindex 12..34 100644\n{DIFF}",
    "mnemonic prefixes": "diff --git i/a.txt w/a.txt\n--- i/a.txt\n+++ w/a.txt\n@@\n" + BODY,
    "mailed": f"Subject: x\n\n---\n a.txt | 2 +-\n\ndiff --git a/a.txt b/a.txt\n{DIFF}-- \n2.39\n",
    "no prefixes": DIFF.replace(" a/", " ").replace(" b/", " "),
    "timestamps": f"--- a.txt.orig\t2024-01-01 10:00:00\n+++ ./a.txt 2024-01-01 10:01\n@@\n{BODY}",
    "two trees": f"diff -ru old/a.txt new/a.txt\n--- old/a.txt\n+++ new/a.txt\n@@\n{BODY}",
    "counts too low": f"{HEAD}@@ -1,1 +1,1 @@\n{BODY}",
    "wrong line and counts": f"{HEAD}@@ -70,9 +70,12 @@\n{BODY}\n\n",
    "no numbers": f"{HEAD}@@ ... @@\n{BODY}",
    "blank context without its space": DIFF.replace("\n \n", "\n\n"),
    "context without its space": f"```diff\n{HEAD}@@\none\n-two\n+2\n```",
    "trailing spaces": DIFF.replace(" one", " one  "),
    "path only in the label": "**a.txt**\n```diff\n-two\n+2\n```",
    "two blocks compose": f"```diff\n{HEAD}@@\n-two\n+II\n```\n```diff\n{HEAD}@@\n-II\n+2\n```",
    "saved with a BOM and CRLF": "\ufeff" + DIFF.replace("\n", "\r\n"),
    "saved as UTF-16": DIFF.replace("\n", "\r\n").encode("utf-16"),
    "beside a shell block": f"{DIFF}\n```sh\ngit apply fix.diff\n```\n",
}


@pytest.mark.parametrize("reply", SAME_CHANGE.values(), ids=list(SAME_CHANGE))
def test_one_change_written_in_many_ways(reply):
    assert applied(reply) == {"a.txt": CHANGED}


def test_wrong_counts_apply_to_a_crlf_file_and_keep_its_endings():
    reply = f"```diff\n{HEAD}@@ -1,9 +1,2 @@\n{BODY}```"
    files = {"a.txt": FILES["a.txt"].replace(b"\n", b"\r\n")}
    assert applied(reply, files) == {"a.txt": CHANGED.replace(b"\n", b"\r\n")}


def test_a_second_file_that_does_not_match_fails_it_all_and_names_the_hunk():
    reply = DIFF + "--- a/b.txt\n+++ b/b.txt\n@@ -1 +1 @@\n-x\n+z\n@@ -4 +4 @@\n-y\n+w\n"
    assert applied(reply) == {"a.txt": CHANGED, "b.txt": b"z\ny\nx\nw\n"}
    message = refused(reply.replace("-y", "-hunter2"))
    assert "b.txt, hunk 2" in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("before", "hunk", "after"),
    [
        (b"\xef\xbb\xbfa\r\nb\n\xff\n", "@@\n-a\n+A\n b\n+c\n", b"\xef\xbb\xbfA\r\nb\nc\n\xff\n"),
        (b"a\r\nb", "@@\n b\n+c\n", b"a\r\nb\r\nc"),
        (b"a", "@@\n-a\n\\ No newline at end of file\n+a\n", b"a\n"),
        (b"a\n", "@@\n-a\n+a\n\\ No newline at end of file\n", b"a"),
        (b"a\nb\n", "@@ -1,0 +2 @@\n+new\n", b"a\nnew\nb\n"),
        (b"-- a\nx\ny\n", "@@ -1 +1 @@\n--- a\n+++ b\n@@ -3 +3 @@\n-y\n+z\n", b"++ b\nx\nz\n"),
        (b"```\nx\n```\n", "@@ -1,3 +1,3 @@\n ```\n-x\n+y\n ```\n", b"```\ny\n```\n"),
    ],
)
@pytest.mark.parametrize("wrapper", ["{}", "```diff\n{}```\n"])
def test_bytes_outside_the_change_stay(before, hunk, after, wrapper):
    assert applied(wrapper.format(HEAD + hunk), {"a.txt": before}) == {"a.txt": after}


@pytest.mark.parametrize(
    ("good", "bad", "cause"),
    [
        ("@@ -3 +3 @@\n-x\n+z\n", "@@ -9 +9 @@\n-x\n+z\n", "ambiguous"),
        ("@@\n y\n-x\n", "@@\n-x\n", "ambiguous"),
        ("@@ -1 +1 @@\n-x\n+z\n", "@@ -1 +1 @@\n-x\n+z\n@@ -1 +1 @@\n-x\n+w\n", "overlaps"),
        ("@@ -1,0 +2 @@\n+z\n", "@@ -0,0 +1 @@\n+z\n", "no context"),
        ("@@ -1 +1 @@\n-x\n+z\n", "@@ -1 +1 @@\n-x\n+z\n@@ -4 +4 @@\n", "cut off"),
        ("@@ -1 +1 @@\n-x\n+z\ny\n+w\n", "@@ -1 +1 @@\n-x\n+z\n...\n+w\n", "nowhere"),
    ],
)
def test_a_hunk_with_no_certain_place_is_refused(good, bad, cause):
    head = "--- a/b.txt\n+++ b/b.txt\n"
    assert applied(head + good)
    assert cause in refused(head + bad)


@pytest.mark.parametrize(
    "reply",
    [
        "--- /dev/null\n+++ b/a.txt\n@@ -0,0 +1 @@\n+new\n",
        "--- a/a.txt\n+++ /dev/null\n",
        "diff --git a/b.txt b/a.txt\nrename from b.txt\nrename to a.txt\n",
    ],
)
def test_losing_a_file_unquoted_is_flagged(reply):
    flagged = [edit.path for edit in edits_in(reply.encode(), FILES.get) if edit.replaces_whole]
    assert flagged == ["a.txt"]


@pytest.mark.parametrize(
    ("part", "broken"),
    [
        ("b/n.txt", "/etc/n.txt"),
        ("b/n.txt", "b//etc/n.txt"),
        ("b/n.txt", "b/x/../../n.txt"),
        ("b/n.txt", "b/..\\n.txt"),
        ("b/n.txt", "C:/n.txt"),
        ("+++ b/n.txt", '+++ "b/\\056\\056/n.txt"'),
        ("+++ b/n.txt", '+++ "b/n\\000.txt"'),
        ("100644", "120000"),
        ("100644", "160000"),
        ("--- /dev/null\n+++ b/n.txt\n@@ -0,0 +1 @@\n+new", "GIT binary patch\nliteral 1"),
    ],
)
def test_unsafe_paths_and_kinds_of_file_are_refused(part, broken):
    reply = "diff --git a/n.txt b/n.txt\nnew file mode 100644\n--- /dev/null\n+++ b/n.txt\n"
    reply += "@@ -0,0 +1 @@\n+new\n"
    assert applied(reply) == {"n.txt": b"new\n"}
    refused(reply.replace(part, broken))


def test_a_refusal_by_the_reader_passes_through():
    def read(path):
        raise BoulderError("execute.protected_path", path)

    with pytest.raises(BoulderError, match=r"execute\.protected_path"):
        edits_in(DIFF.encode(), read)


LINES = st.lists(
    st.sampled_from(["a", "b", "", " ", "-- x", "++ y", "- z", "```", "@@", "\\ n", "한글", "- "]),
    max_size=14,
)


@given(LINES, LINES, st.sampled_from(["\n", "\r\n"]), st.integers(1, 3), st.booleans())
def test_a_difflib_diff_round_trips(old, new, ending, context, fenced):
    assume(old != new and (old or ending == "\n"))
    lines = difflib.unified_diff(old, new, "a/f", "b/f", n=context, lineterm="")
    diff = "".join(line + "\n" for line in lines)
    before, after = ("".join(line + ending for line in side).encode() for side in (old, new))
    assert applied(f"```diff\n{diff}```" if fenced else diff, {"f": before}) == {"f": after}
