"""Which assertions of Go and Rust ask only for a value to be there, or for no error."""

import pytest

from boulder.languages.nodes import bare, find
from boulder.languages.source import parse
from boulder.scrutiny.assertions import asks_little

GO = {
    "err != nil": True,
    "got == nil || len(got.Items) == 0": True,
    "!ok": True,
    "err == nil": False,
    "(err != nil) != each.wantErr": False,
    "got != nil": False,
    "err != nil || got != want": False,
}
RUST = {
    'assert!(parse("1").is_ok(), "it parses")': True,
    'parse("1").expect("it parses")': True,
    'parse("1")?': True,
    "assert!(!list().is_empty())": True,
    "assert!(list().is_empty())": False,
    'assert!(parse("x").is_err())': False,
    'assert_eq!(parse("1")?, 1)': False,
}


@pytest.mark.parametrize("condition", GO)
def test_go_is_judged_by_the_condition_that_fails_it(condition):
    code = f"package a\nfunc TestA(t *testing.T) {{ if {condition} {{ t.Fail() }} }}\n"
    [*_, failure] = find(parse("a_test.go", code.encode()).root, {"call_expression"})
    assert asks_little(failure) == GO[condition]


@pytest.mark.parametrize("assertion", RUST)
def test_rust(assertion):
    [statement] = find(
        parse("a.rs", f"fn a() {{ {assertion}; }}".encode()).root, {"expression_statement"}
    )
    assert asks_little(bare(statement)) == RUST[assertion]
