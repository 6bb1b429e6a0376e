"""Mutants of Go and Rust, under the real `go test` and `cargo test`."""

from textwrap import dedent

import pytest

from boulder.checks.outcomes import MutantPlan
from boulder.languages.nodes import walk
from boulder.languages.source import parse
from tests.support.checks import Bench

GO_MOD = {"go.mod": "module example.test/shop\n\ngo 1.12\n"}
GO_FEE = """
    package shop

    func Fee(total int) int {
        if total >= 50 {
            return 0
        }
        return 5
    }
"""
GO_MORE = """
    package shop

    import "strconv"

    type Order struct{ count int }

    func Parse(text string) (*Order, error) {
        count, err := strconv.Atoi(text)
        return &Order{count}, err
    }

    func Halvings(n int) (steps int) {
        for n > 0 {
            n /= 2
            steps++
        }
        return steps
    }
"""
GO_TESTS = """
    package shop

    import "testing"

    func TestFee(t *testing.T) {
        for total, want := range map[int]int{10: 5, 90: 0} {
            if got := Fee(total); got != want {
                t.Errorf("got %d", got)
            }
        }
    }

    func TestParse(t *testing.T) {
        if _, err := Parse("3"); err != nil {
            t.Fatal(err)
        }
    }

    func TestRefuses(t *testing.T) {
        if _, err := Parse("three"); err == nil {
            t.Fatal("no error")
        }
    }

    func TestHalvings(t *testing.T) {
        t.Run("eight", func(t *testing.T) {
            if Halvings(8) != 4 {
                t.Fail()
            }
        })
    }
"""
RUST_FEE = "pub fn fee(total: u32) -> u32 {\n    if total >= 50 { 0 } else { 5 }\n}\n"
RUST_MORE = """
    pub struct Order { pub count: u32 }

    pub fn parse(text: &str) -> Result<Order, std::num::ParseIntError> {
        Ok(Order { count: text.parse()? })
    }

    pub fn halvings(mut n: u32) -> Vec<u32> {
        let mut steps = Vec::new();
        while n > 0 {
            n /= 2;
            steps.push(n);
        }
        steps
    }
"""
RUST_TESTS = """
    #[cfg(test)]
    mod tests {
        use super::*;

        #[test]
        fn fees() {
            assert_eq!((fee(10), fee(90)), (5, 0));
        }

        #[test]
        fn parses() {
            assert!(parse("3").is_ok());
        }

        #[test]
        fn refuses() {
            assert!(parse("three").is_err());
        }

        #[test]
        fn halves() {
            assert_eq!(halvings(4), [2, 1, 0]);
        }
    }
"""


def manifest(edition):
    return f'[package]\nname = "shop"\nversion = "1.0.0"\nedition = "{edition}"\n'


def verified(repo, command, base, change, code=0):
    bench = Bench(repo.root).write({".gitignore": "target\nCargo.lock\n", **base})
    repo.checks(tests=command)
    repo.commit("Start")
    repo.git("switch", "-qc", "change")
    bench.write(change)
    found = repo.json("verify", code=code)["scrutiny"]
    assert found["unknown"] == []
    return found


def places(found, concern):
    return [(c["test"], c["path"], c["line"]) for c in found["concerns"] if c["id"] == concern]


@pytest.mark.usefixtures("way")
def test_go_tells_good_tests_from_a_loose_one_and_stops_an_endless_mutant(repo, real):
    real("go")
    change = {"fee.go": GO_FEE, "more.go": GO_MORE, "shop_test.go": GO_TESTS}
    found = verified(repo, "go test ./...", GO_MOD | {"doc.go": "package shop\n"}, change)
    assert {"example.test/shop::TestFee", "example.test/shop::TestHalvings"} <= set(found["proved"])
    assert "example.test/shop::TestParse" not in found["proved"]
    assert places(found, "tests.too_loose") == [
        ("example.test/shop::TestParse", "shop_test.go", 15)
    ]
    assert places(found, "change.unchecked") == [(None, "fee.go", 4), (None, "more.go", 9)]


@pytest.mark.parametrize(
    "way", ["overlay", pytest.param("copy", marks=pytest.mark.exhaustive)], indirect=True
)
def test_cargo_tells_good_tests_from_a_loose_one_and_stops_an_endless_mutant(repo, real, way):
    real("cargo")
    base = {"Cargo.toml": manifest(2021), "src/lib.rs": "//! A shop.\n"}
    change = {"src/lib.rs": RUST_FEE + dedent(RUST_MORE + RUST_TESTS)}
    found = verified(repo, "cargo test --lib", base, change)
    assert {"src/lib.rs::tests::fees", "src/lib.rs::tests::halves"} <= set(found["proved"])
    assert "src/lib.rs::tests::parses" not in found["proved"]
    assert places(found, "tests.too_loose") == [("src/lib.rs::tests::parses", "src/lib.rs", 31)]
    assert places(found, "change.unchecked") == [(None, "src/lib.rs", 2), (None, "src/lib.rs", 8)]


def test_a_loosened_go_test_blocks(repo, real):
    real("go")
    base = GO_MOD | {"fee.go": GO_FEE, "more.go": GO_MORE, "shop_test.go": GO_TESTS}
    change = {"shop_test.go": GO_TESTS.replace("got != want", "got < want-5")}
    found = verified(repo, "go test ./...", base, change, code=1)
    assert places(found, "tests.weakened") == [("example.test/shop::TestFee", "shop_test.go", 5)]


def test_a_loosened_rust_test_blocks(repo, real):
    real("cargo")
    code = RUST_FEE + dedent(RUST_MORE + RUST_TESTS)
    loose = code.replace(
        "assert_eq!((fee(10), fee(90)), (5, 0))", "assert!(fee(10) + fee(90) < 99)"
    )
    base = {"Cargo.toml": manifest(2021), "src/lib.rs": code}
    found = verified(repo, "cargo test --lib", base, {"src/lib.rs": loose}, code=1)
    assert [test for test, _, _ in places(found, "tests.weakened")] == ["src/lib.rs::tests::fees"]


class Tried:
    """Every mutant of some files, on all the tests. A mutant is named by its function and kind."""

    def __init__(self, bench, command, paths):
        self.names, files = {}, {}
        for path in paths:
            source = parse(path, (bench.root / path).read_bytes())
            syntax, switches = source.syntax, {}
            for node in filter(syntax.function_name, walk(source.root)):
                for mutant in syntax.mutants(node):
                    switches[len(self.names) + 1] = mutant
                    self.names[len(self.names) + 1] = f"{syntax.function_name(node)} {mutant.kind}"
            files[path] = source.root, source.data, switches
        for path, data in syntax.switched(files).items():
            (bench.root / path).write_bytes(data)
        outcome = bench.run(command, mutants=MutantPlan(list(self.names), [], [], 100))
        assert not outcome.is_partial
        self.dropped = {self.names[n] for c in outcome.cases if not c.name for n in c.noted.reached}
        self._runs = [case for case in outcome.cases if case.name]
        assert "failed" not in {case.status for case in self._runs if case.noted.mutant == 0}

    def endings(self, name):
        runs = [case for case in self._runs if self.names.get(case.noted.mutant) == name]
        return {(case.name, case.failure or case.status) for case in runs}


AWKWARD_GO = """
    //go:build special

    package shop // import "example.test/shop"

    import (
        "bytes"
        "errors"
        "sync"
        "time"
    )

    type Yes bool

    type Cart struct {
        lock  sync.Mutex
        items map[string][]float32
        Next  *Cart
        At    time.Time
    }

    func New() *Cart { return &Cart{items: map[string][]float32{"a": {1}}} }

    func Both(a, b Yes, c byte) Yes {
        if a && (b || '0' <= c) {
            return weight(c) < 0.5 && weight(c) >
                weight(0)
        }
        return false
    }

    func weight(c byte) float32 { return float32(c) / 200 }

    func Join(a, b string) (_ string, err error) { return a + b, nil }

    func (c *Cart) Find(name string) ([]float32, bool) {
        c.lock.Lock()
        defer c.lock.Unlock()
        found, ok := c.items[name]
        return found, ok
    }

    func Positive(n int) (int, error) {
        if n < 0 {
            return 0, errors.New("negative")
        }
        return n, nil
    }

    func Grow(n uint) (all [][]byte) {
        for ; n > 0; n >>= 1 {
            all = append(all, bytes.Repeat([]byte{1}, 1<<24))
        }
        return nil
    }

    func Safe(n int) int {
        if n == 0 {
            panic("zero")
        }
        return 7
    }
"""
AWKWARD_GO_TESTS = """
    package other

    import (
        "fmt"
        "os"
        "testing"

        "example.test/shop"
    )

    var prefix string

    func TestMain(m *testing.M) { prefix = "a"; os.Exit(m.Run()) }

    func ExampleJoin() {
        fmt.Println(shop.Join(prefix, "b"))
        // Output: ab <nil>
    }

    func TestBoth(t *testing.T) { if !shop.Both(true, false, '0') { t.Fail() } }

    func TestFind(t *testing.T) { if _, ok := shop.New().Find("a"); !ok { t.Fail() } }

    func TestPositive(t *testing.T) {
        if _, err := shop.Positive(0); err != nil {
            t.Fatal(err)
        }
    }

    func TestGrow(t *testing.T) { shop.Grow(1) }

    func TestSafe(t *testing.T) { shop.Safe(1) }

    func TestLeftOut(t *testing.T) { t.Fail() }
"""


def test_awkward_go_keeps_its_meaning_and_loses_only_what_cannot_compile(tmp_path, real):
    real("go")
    files = GO_MOD | {"cart.go": AWKWARD_GO, "other/other_test.go": AWKWARD_GO_TESTS}
    command = "go test -tags special -cover -skip LeftOut ./..."
    tried = Tried(Bench(tmp_path / "a project").write(files), command, ["cart.go"])
    assert tried.dropped == {"Join arithmetic"}
    assert tried.endings("Join result") == {("ExampleJoin", "assertion")}
    assert tried.endings("Both result") == {("TestBoth", "assertion")}
    assert tried.endings("Both boundary") == {("TestBoth", "assertion")}
    assert tried.endings("New result") == tried.endings("Find result") == {("TestFind", "passed")}
    assert tried.endings("Positive boundary") == {("TestPositive", "error")}
    assert tried.endings("Grow boundary") == {("TestGrow", "error")}
    assert tried.endings("Safe negation") == {("TestSafe", "error")}


AWKWARD_RUST = """
    #![no_std]
    #![deny(warnings, unused_qualifications)]
    #![forbid(unsafe_code)]
    extern crate alloc;
    use alloc::string::String;

    #[derive(Debug, PartialEq)]
    pub enum Size { Small, Large }
    pub struct Word<'a>(pub &'a str, pub Size, pub core::cell::Cell<u8>);

    pub const fn limit() -> usize { 2 + 1 }

    pub mod inner {
        pub fn word(text: &str) -> Option<super::Word<'_>> {
            let size = match text.len() {
                0 => return None,
                n if n > super::limit() => super::Size::Large,
                _ => super::Size::Small,
            };
            Some(super::Word(text, size, Default::default()))
        }
    }

    pub fn join(a: String, b: &str) -> String { a + b }

    pub fn rest(bytes: &[u8]) -> &[u8] { &bytes[1..] }

    pub fn first<T>(items: &mut [T]) -> &mut T { &mut items[0] }

    pub fn evens(most: u8) -> impl Iterator<Item = u8> { (0..most).filter(|n| n % 2 == 0) }

    pub async fn later(text: &str) -> Result<u8, core::num::ParseIntError> {
        Ok(text.parse::<u8>()? + 1)
    }

    /// ```
    /// assert!(shop::is_big(9));
    /// ```
    ///
    /// ```should_panic
    /// shop::check(0);
    /// ```
    pub fn is_big(n: u8) -> bool { n >= 9 }

    pub fn check(n: u8) { assert!(n > 0); }
"""
AWKWARD_RUST_TESTS = """
    use shop::*;
    macro_rules! same {
        ($name:ident, $a:expr, $b:expr) => { #[test] fn $name() { assert_eq!($a, $b); } }
    }
    same!(sizes, inner::word("abc").unwrap().1, Size::Small);
    same!(rests, rest(b"ab"), b"b");
    same!(joins, join("a".into(), "b"), "ab");
    #[test]
    fn firsts() { *first(&mut [1]) = evens(3).sum(); }
"""


@pytest.mark.parametrize("edition", [2018, pytest.param(2024, marks=pytest.mark.exhaustive)])
def test_awkward_rust_keeps_its_meaning_and_loses_only_what_cannot_compile(tmp_path, real, edition):
    real("cargo")
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["shop"]\n',
        "shop/Cargo.toml": manifest(edition) + "[lib]\ntest = false\n",
        "shop/src/lib.rs": AWKWARD_RUST,
        "shop/tests/all.rs": AWKWARD_RUST_TESTS,
    }
    tried = Tried(Bench(tmp_path / "a project").write(files), "cargo test", ["shop/src/lib.rs"])
    assert tried.dropped == {"join arithmetic"}
    assert (
        tried.endings("word result") == tried.endings("word boundary") == {("sizes", "assertion")}
    )
    assert tried.endings("join result") == {("joins", "assertion")}
    assert tried.endings("rest result") == {("rests", "assertion")}
    assert tried.endings("first constant") == {("firsts", "error")}
    assert tried.endings("first result") == set()
    assert tried.endings("is_big boundary") == tried.endings("check result") == {("(doc)", "error")}
