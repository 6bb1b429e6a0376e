from pathlib import Path

import pytest

from boulder.languages.rust import statements_of, with_marks
from boulder.languages.source import SIZE_LIMIT, parse, with_failure

FILES = {
    "a.py": """\
@route("SECRET")
async def get(a, b: int = 3, *rest, c="SECRET", **more):
    def inner(): ...
class Box(Base):  # SECRET
    size = "SECRET"
    def open(self): ...
""",
    "a.ts": """\
export const get = async ({ a, "SECRET": b = "SECRET" }: T, ...rest) => { function inner() {} };
export default class Box { @log() open(private how: "SECRET") {} "SECRET"() {} ["SECRET"]() {} }
declare module "SECRET" {}
""",
    "a.go": """\
package a
type Box struct { a int `SECRET` }
func (b *Box[T]) Open(how, why string) { inner := func() {} }
""",
    "a.rs": """\
#[doc = "SECRET"]
pub struct Box;
impl<'a> Lid for Box { fn open(&'a self, mut how: u8) { fn inner() {} } }
""",
    "A.java": 'class Box { String size = "SECRET"; void open(@A("SECRET") int how, int... r) {} }',
}
DEFINITIONS = {
    "a.py": ["get(a b *rest c **more)", "Box()", "Box.size()", "Box.open(self)"],
    "a.ts": ["get(a b rest)", "Box()", "Box.open(how)"],
    "a.go": ["Box()", "Box.Open(how why)"],
    "a.rs": ["Box()", "Box()", "Box.open(self how)"],
    "A.java": ["Box()", "Box.size()", "Box.open(how r)"],
}
TESTS = {
    "a.py": "class TestBox:\n    def test_NAME(self):\n        assert f('a', VALUE)\n",
    "a.js": "describe('TestBox', () => { it('test_NAME', () => expect(f(VALUE)).toBe(1)) })",
    "a.go": "package a\nfunc (s *TestBox) Test_NAME() { s.True(f(VALUE)) }",
    "a.rs": "mod TestBox { #[tokio::test] async fn test_NAME() { assert!(f(VALUE)) } }",
    "A.java": "class TestBox { @Test void test_NAME() { assertTrue(f(VALUE)); } }",
}


def only_test(path, code):
    (test,) = parse(path, code.encode()).tests
    return test


@pytest.mark.parametrize("path", FILES)
@pytest.mark.parametrize("save", [str, lambda code: "\ufeff" + code.replace("\n", "\r\n")])
def test_definitions_are_names_and_never_literals_or_insides(path, save):
    source = parse(path, save(FILES[path]).encode())
    found = [
        f"{'.'.join([*each.parents, each.name])}({' '.join(each.parameters)})"
        for each in source.definitions
    ]
    assert (found, source.is_broken) == (DEFINITIONS[path], False)


@pytest.mark.parametrize(("path", "start"), [("a.py", "@r"), ("a.ts", "export"), ("a.rs", "#[")])
def test_a_definition_starts_with_what_is_written_in_front_of_it(path, start):
    first = parse(path, FILES[path].encode()).definitions[0]
    assert FILES[path][first.start_byte : first.end_byte].startswith(start)


def test_what_cannot_be_read_is_said_to_be_so():
    assert parse("a.rb", b"def a; end") is None
    assert parse("a.py", b"#" * (SIZE_LIMIT + 1)) is None
    assert parse("a.py", b"def (").is_broken


def test_deep_nesting_does_not_overflow():
    assert only_test("a.py", "def test_a():\n    assert " + "[" * 3000 + "]" * 3000).line == 1


@pytest.mark.parametrize("path", TESTS)
def test_a_digest_follows_the_tokens_and_not_the_name_or_layout(path):
    test = only_test(path, TESTS[path])
    assert (test.name.lower(), test.parents) == ("test_name", ("TestBox",))
    tidied = TESTS[path].replace("NAME", "other").replace("VALUE", "\n  VALUE").replace("'", '"')
    assert only_test(path, tidied).digest == test.digest
    assert only_test(path, TESTS[path].replace("VALUE", "2")).digest != test.digest


@pytest.mark.parametrize(
    ("path", "code", "edit"),
    [
        ("a.py", "CASES = [1]\n@each(CASES)\ndef test_a(n): f(n)", ("1", "2")),
        ("a.py", "def test_a():\n  if a:\n    b()\n  c()", ("  c", "    c")),
        ("a.js", "const T = [1]; for (const t of T) test(`${t}`, () => f(t))", ("1", "2")),
        ("a.js", "it('a', () => f())", ("it(", "it.skip(")),
        ("a.go", "package a\nfunc ExampleF() {\nF()\n// Output: 1\n}", ("1", "2")),
        ("a.rs", "#[test]\nfn a() { f() }", ("\n", "\n#[ignore]\n")),
    ],
)
def test_a_digest_takes_in_tables_marks_and_indentation(path, code, edit):
    assert only_test(path, code).digest != only_test(path, code.replace(*edit)).digest


@pytest.mark.parametrize("path", TESTS)
def test_a_canary_leaves_a_file_that_parses_with_the_same_test_changed(path):
    test = only_test(path, TESTS[path])
    source = parse(path, with_failure(path, TESTS[path].encode(), [test]))
    assert not source.is_broken
    assert [(each.name, each.digest == test.digest) for each in source.tests] == [
        (test.name, False)
    ]


def test_a_canary_fails_just_the_tests_that_it_was_put_in():
    data = b"def test_a(): pass\ndef test_b():\n\t# why\n\tif 1:\n\t\tpass\ndef test_c(): pass\n"
    module = {}
    exec(with_failure("a.py", data, parse("a.py", data).tests[:2]), module)
    module["test_c"]()
    for name in ("test_a", "test_b"):
        with pytest.raises(AssertionError, match="on purpose"):
            module[name]()


def test_no_canary_is_claimed_for_a_test_without_a_body():
    data = b"it('a', shared)"
    assert with_failure("a.js", data, [only_test("a.js", data.decode())]) is None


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
    found = statements_of(parse("lib.rs", CODE).root, {1, 2, 3, 6, 7, 9, 10})
    starts = {CODE[start:].split()[0]: lines for start, lines in found.items()}
    assert starts == {b"if": {1, 2}, b"return": {3}, b"#[allow(unused)]": {6}, b"cost": {7}}


def test_marks_move_no_line_and_break_no_syntax():
    source = parse("lib.rs", CODE)
    marks = {start: Path(f"/marks/{start}") for start in statements_of(source.root, range(12))}
    marked = with_marks(CODE, marks)
    assert marked.count(b"/marks/") == 4
    assert marked.count(b"\n") == CODE.count(b"\n")
    assert not parse("lib.rs", marked).is_broken
