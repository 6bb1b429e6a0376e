"""A change keeps its fingerprint on another base, and loses it in another place."""

from itertools import pairwise

import pytest

from boulder.repo.fingerprints import fingerprint, fingerprints
from boulder.repo.git import Git

BODY = "".join(f"        step({number})\n" for number in range(7))
EDITED = BODY.replace("step(3)", "check(3)")
SHAPES = {
    "methods": "class A:\n    def one(self):\n{}\n    def two(self):\n{}",
    "long signatures": "def one(\n    a,\n):\n{}def two(\n    a,\n):\n{}",
    "go": "func (a A) One() {{\n{}}}\nfunc (a A) Two() {{\n{}}}\n",
    "callbacks": "it('one', () => {{\n{}}})\nit('two', () => {{\n{}}})\n",
    "one function": "def one():\n{}{}",
}


def of(repo, before, after):
    trees = []
    for text in (before, after):
        blob = repo.run("git", "hash-object", "-w", "--stdin", stdin=text.encode()).out.strip()
        entry = f"100644 blob {blob}\t한 글.py\n"
        trees.append(repo.run("git", "mktree", stdin=entry.encode()).out.strip())
    return fingerprint(Git(repo.root), *trees)


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_an_edit_that_is_moved_to_its_twin(repo, shape):
    before, recorded = shape.format(BODY, BODY), shape.format(BODY, EDITED)
    found = of(repo, before, recorded)
    rebased = of(repo, f"import os\n\n{before}# End\n", f"import os\n\n{recorded}# End\n")
    moved = of(repo, before, shape.format(EDITED, BODY))
    assert rebased.matches(found.digest, found.place)
    assert moved.digest == found.digest
    assert not moved.matches(found.digest, found.place)


def test_the_base_may_add_a_twin_or_a_parameter(repo):
    found = of(repo, f"def one(a):\n{BODY}", f"def one(a):\n{EDITED}")
    grown = "def new(a):\n{}def one(a, b):\n{}"
    assert of(repo, grown.format(BODY, BODY), grown.format(BODY, EDITED)).place == found.place
    assert of(repo, grown.format(BODY, BODY), grown.format(EDITED, BODY)).place != found.place


def test_the_digest_is_that_of_the_first_release(repo):
    found = of(repo, f"def one(a):\n{BODY}", f"def one(a):\n{EDITED}")
    assert found.matches("b8ee7fd4c90bcf724d49fa8b5a125b793352312ca19f2598b426c320b7248be1", None)


def test_many_at_once_are_the_same_as_one_at_a_time(project):
    commits = [project.git("rev-parse", "HEAD")]
    for path, content in [
        ("calc.py", "no final newline"),
        (f"evidence/records/{'a' * 64}.json", "only a record\n"),
        ("evidence/records/other.py", f"{commits[0]}\ndiff --git a/x b/x\n"),
        ("logo.png", b"\0\1"),
        ("calc.py", ""),
        ("calc.py", "was empty\r\n"),
    ]:
        project.write(path, content)
        commits.append(project.commit())
    pairs = [*pairwise(commits), (commits[0], commits[-1]), (commits[0],) * 2]
    git = Git(project.root)
    each = [fingerprint(git, *pair) for pair in pairs]
    assert [index for index, found in enumerate(each) if found is None] == [1, 7]
    assert list(fingerprints(git, pairs)) == [f and f._replace(patch_id="") for f in each]
