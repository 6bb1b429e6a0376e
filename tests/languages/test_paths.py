"""What a file is, going by its path."""

import subprocess
import sys

import pytest

from boulder.languages import is_named_as_tests, is_surely_test, is_test


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("test_a.py a_test.go src/a.spec.ts a.cy.js src/tests.rs", (True, True, True)),
        ("tests/kit.py testdata/test_a.py out.golden test-utils.js", (False, True, True)),
        ("tests werkzeug/test.py src/LoadTest.java api/spec/a.json", (False, False, True)),
        ("latest.js contest/a.py src/click/testing.py", (False, False, False)),
    ],
)
def test_each_answer_about_tests_implies_the_looser_ones(paths, expected):
    for path in paths.split():
        assert (is_named_as_tests(path), is_surely_test(path), is_test(path)) == expected, path


def test_asking_about_a_path_loads_no_parser():
    code = "import sys, boulder.languages as l; l.is_test('a.py'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "boulder.languages.python" in loaded
    assert "tree_sitter" not in loaded
