"""Each real runner builds, and fails on, the assertion that `with_failure` writes."""

import pytest

from boulder.languages.source import parse, with_failure

NODE = """\
import test from 'node:test';
import assert from 'node:assert';
test('first', () => assert.equal(1 + 1, 2));
test('second', async function () {});
"""
GO = """\
package a

import "testing"

func TestFirst(t *testing.T) {}
func TestSecond(tt *testing.T) {
\ttt.Log(1)
}
"""
RUST = """\
#![deny(warnings)]
#[test]
fn first() { assert_eq!(1 + 1, 2) }
#[test]
#[should_panic]
fn second() { panic!() }
"""
UNITTEST = """\
import unittest
class Sums(unittest.TestCase):
    def test_first(self):
        \"\"\"Adds.\"\"\"
        self.assertEqual(1 + 1, 2)
    def test_second(self): self.assertTrue(1)
"""
RUNS = {
    "node": ("a.test.mjs", NODE, "node --test --test-reporter=tap", "\nnot ok"),
    "go": ("a_test.go", GO, "go test a_test.go", "--- FAIL"),
    "cargo": ("a.rs", RUST, "rustc --test a.rs && ./a", "... FAILED"),
    "sh": ("test_a.py", UNITTEST, "python -B -O -m unittest 2>&1", "FAIL: "),
}


@pytest.mark.parametrize("needed", RUNS)
def test_both_tests_pass_and_then_both_fail(folder, real, needed):
    real(needed)
    path, code, command, failure = RUNS[needed]
    folder.write(path, code)
    folder.run("sh", "-c", command).ok()
    folder.write(path, with_failure(path, code.encode(), parse(path, code.encode()).tests))
    assert folder.run("sh", "-c", command).out.count(failure) == 2
