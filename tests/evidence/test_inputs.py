"""Each rule for a pass from another tree, and the digest of a tree's inputs."""

import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boulder.config.project import Check
from boulder.evidence.inputs import Contents, covering_passes
from boulder.evidence.records import Record
from boulder.evidence.statements import CheckEntry, CheckFacts, HeldInputs, Result
from boulder.repo.patterns import Patterns
from boulder.repo.tree import Tree

FILES = {"api/a.py": "1", "lib/b.py": "2", "web/c.js": "3"}
LIB = Check(run="build", inputs=["/lib/"])
API = Check(run="test", inputs=["/api/"], needs=["lib"])


def tree(files):
    lines = (f"100644 blob {files[path] * 40}\t{path}\0" for path in sorted(files, key=str.encode))
    return Tree("", "".join(lines).encode())


def entry(name, check, status="passed", *, watched=True):
    contents = Contents(tree(FILES))
    around = {path: contents.answer(path) for path in ("conftest.py", "web", "web/")}
    digest = contents.digest(check.inputs)
    held = HeldInputs(patterns=check.inputs, digest=digest, watched=watched, around=around)
    facts = CheckFacts(required=True, status=status, inputs=held)
    return CheckEntry(name=name, digest={"sha256": check.digest}, annotations=facts)


def record(*entries, standing="trusted", verdict="PASSED", time="1"):
    entries = entries or (entry("api", API), entry("lib", LIB))
    result = Result(result=verdict, configuration=list(entries), finished_at=time)
    return Record("id", standing, "another tree", result)


def covered(*records, edits=None, **checks):
    found = covering_passes({"api": API, "lib": LIB} | checks, records, tree(FILES | (edits or {})))
    return sorted(found)


@pytest.mark.parametrize(
    ("edits", "left"),
    [
        ({"web/c.js": "9", "README": "9"}, ["api", "lib"]),
        ({"api/a.py": "9"}, ["lib"]),
        ({"api/new.py": "9"}, ["lib"]),
        ({"lib/b.py": "9"}, []),
        ({"conftest.py": "9"}, []),
        ({"web/new.js": "9"}, []),
    ],
)
def test_what_it_used_looked_for_listed_and_needs_must_be_the_same(edits, left):
    assert covered(record(), edits=edits) == left


def test_the_record_is_trusted_and_no_failure_follows():
    failure = entry("api", API, "failed")
    assert covered(record(standing="unknown-key")) == covered(record(verdict="FAILED")) == []
    assert covered(record(), record(failure, verdict="FAILED", time="2")) == ["lib"]
    assert covered(record(), record(failure, verdict="FAILED", time="0")) == ["api", "lib"]


@pytest.mark.parametrize("change", [{"run": "other"}, {"inputs": ["/api/a.py"]}, {"inputs": None}])
def test_the_definition_and_the_inputs_are_the_checks(change):
    assert covered(record(), api=API.replace(**change)) == ["lib"]


def test_an_unwatched_pass_needs_trust_inputs():
    unwatched = record(entry("lib", LIB, watched=False))
    assert covered(unwatched) == []
    assert covered(unwatched, lib=LIB.replace(trust_inputs=True)) == ["lib"]


def test_what_it_needs_passed_in_the_same_result():
    assert covered(record(entry("api", API)), record(entry("lib", LIB))) == ["lib"]


def test_the_digest_is_that_of_gits_own_lines():
    line = f"100644 blob {'1' * 40}\tapi/a.py\0"
    assert Contents(tree(FILES)).digest(["api"]) == hashlib.sha256(line.encode()).hexdigest()


NAMES = st.sampled_from(["a", "ab", "a.py", "b c", "줄"])
PARTS = NAMES | st.sampled_from(["*", "**", "*.py", "a?", "[ab]", "?", "."])


@given(
    st.lists(st.lists(NAMES, min_size=1, max_size=3).map("/".join), max_size=20),
    st.lists(
        st.tuples(
            st.sampled_from(["", "", "/", "./", "!"]),
            st.lists(PARTS, min_size=1, max_size=3).map("/".join),
            st.sampled_from(["", "/"]),
        ).map("".join),
        max_size=3,
    ),
)
def test_the_short_cuts_match_what_the_patterns_do(paths, patterns):
    matched = Contents(tree(dict.fromkeys(paths, "1"))).matching(patterns)
    assert set(matched) == set(filter(Patterns(patterns).__contains__, paths))
