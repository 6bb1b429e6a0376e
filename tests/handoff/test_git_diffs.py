"""Replies that git itself wrote."""

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from boulder.handoff.replies.draft import Edit
from boulder.handoff.replies.edits import edits_in


def test_git_creates_deletes_renames_and_changes_modes(repo):
    files = {"gone.txt": b"bye\n", "예전 이름.txt": b"1\n2\n3\n4\n5\n", "my run.sh": b"true\n"}
    for path, content in files.items():
        repo.write(path, content)
    repo.commit()
    repo.git("rm", "-q", "gone.txt", "예전 이름.txt")
    repo.write("새 이름.txt", "1\n2\n3\n4\n5\n6\n")
    repo.write("pkg/__init__.py", "")
    (repo.root / "my run.sh").chmod(0o755)
    repo.git("add", "-A")
    edits = edits_in(repo.git("diff", "--cached", "-M").encode(), files.get)
    assert set(edits) == {
        Edit("gone.txt", b"bye\n", None),
        Edit("my run.sh", b"true\n", b"true\n", executable=True),
        Edit("pkg/__init__.py", None, b"", executable=False),
        Edit("예전 이름.txt", files["예전 이름.txt"], None),
        Edit("새 이름.txt", None, b"1\n2\n3\n4\n5\n6\n", renamed_from="예전 이름.txt"),
    }


CONTENT = st.lists(
    st.sampled_from([b"a\n", b"b\n", b"a\r\n", b"\n", b"\r\n", b"c", b"\xff", b"\xef\xbb\xbf"]),
    max_size=12,
).map(b"".join)


@settings(max_examples=10)
@given(pairs=st.lists(st.tuples(CONTENT, CONTENT), min_size=12, max_size=12))
def test_a_git_diff_round_trips(repo, pairs):
    before, after = ({f"f{n}": pair[side] for n, pair in enumerate(pairs)} for side in (0, 1))
    assume(before != after)
    for path in before:
        repo.write(path, before[path])
    repo.git("add", "-A")
    for path in after:
        repo.write(path, after[path])
    repo.git("diff", "--output=.git/reply")
    edits = edits_in((repo.root / ".git/reply").read_bytes(), before.get)
    assert before | {edit.path: edit.after for edit in edits} == after
