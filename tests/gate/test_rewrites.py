"""Which lines the reviewer sees of a waived test."""

import pytest

from boulder.gate.rewrites import edited_lines

BEFORE = """LIMIT = 50


class TestA:
    def test_free(self):
        assert free(LIMIT)


class TestB:
    def test_free(self):
        assert not free(49)
"""
SKIP = "    @pytest.mark.skip\n    def test_free(self):\n        assert not"


@pytest.mark.parametrize(
    ("test", "edits", "before", "after"),
    [
        ("TestB", {"49": "48", "(LIMIT": "(51"}, ["assert not free(49)"], ["assert not free(48)"]),
        ("TestA", {"49": "48", "(LIMIT": "(51"}, ["assert free(LIMIT)"], ["assert free(51)"]),
        ("TestA", {"50": "51"}, ["LIMIT = 50"], ["LIMIT = 51"]),
        (
            "TestB",
            {"    def test_free(self):\n        assert not": SKIP},
            [],
            ["@pytest.mark.skip"],
        ),
        (
            "TestB",
            {"test_free(self):\n        assert not free(49)": "test_paid(self):\n        pass"},
            ["def test_free(self):", "assert not free(49)"],
            ["def test_paid(self):", "pass"],
        ),
    ],
    ids=["its own lines", "not its namesake's", "else its file's", "skipped", "renamed"],
)
def test_the_edited_lines(test, edits, before, after):
    text = BEFORE
    for old, new in edits.items():
        text = text.replace(old, new)
    found = edited_lines(f"t.py::{test}::test_free", "t.py", BEFORE.encode(), text.encode())
    assert found == (before, after)
