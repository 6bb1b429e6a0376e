"""Which Rust statement answers for which line."""

from pathlib import Path

from boulder.languages.marks import statements_of, with_marks
from boulder.languages.source import parse

CODE = b"""pub fn fee(total: u32) -> u32 {
    if total >= 5000 {
        return 0;
    }
    #[allow(unused)]
    let cost = 499;
    cost
}
const fn limit() -> u32 {
    5000
}
"""


def test_a_line_belongs_to_its_innermost_statement_unless_the_compiler_runs_it():
    found = statements_of(parse("lib.rs", CODE), {1, 2, 3, 6, 7, 9, 10})
    starts = {CODE[start:].split()[0]: lines for start, lines in found.items()}
    assert starts == {b"if": {1, 2}, b"return": {3}, b"#[allow(unused)]": {6}, b"cost": {7}}


def test_marks_move_no_line_and_break_no_syntax():
    source = parse("lib.rs", CODE)
    marks = {start: Path(f"/marks/{start}") for start in statements_of(source, range(12))}
    marked = with_marks(source, marks)
    assert marked.count(b"/marks/") == 4
    assert marked.count(b"\n") == CODE.count(b"\n")
    assert not parse("lib.rs", marked).is_broken
