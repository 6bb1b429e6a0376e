"""`go test` and `cargo test`, really run."""

import json
import subprocess

import pytest

from boulder.checks.runners import rerun_command
from tests.support.checks import Bench, assert_named_for_their_kinds, statuses, verdict

CALC = """
    package calc

    func Abs(n int) int {
        if n < 0 {
            // never tested
            return -n
        }
        return n
    }
"""
PASSED = {"example.test/m/calc::TestAbs": "passed"}


def go_test(package, body):
    return f'package {package}\n\nimport "testing"\n\n{body}\n'


def seen_again(bench, outcome, case):
    typed = rerun_command(outcome, case)
    again = subprocess.run(typed, shell=True, cwd=bench.root, capture_output=True, check=False)
    assert again.returncode
    return again.stdout.decode()


@pytest.fixture
def module(tmp_path, real):
    real("go", "make")
    test = "func TestAbs(t *testing.T) { if Abs(1) != 1 { t.Fail() } }"
    files = {
        "go.mod": "module example.test/m\n\ngo 1.21\n",
        "calc/calc.go": CALC,
        "calc/calc_test.go": go_test("calc", test),
        "unused/unused.go": "package unused\n\nfunc One() int {\n\treturn 1\n}\n",
    }
    return Bench(tmp_path / "a project").write(files)


def test_each_kind_of_go_result(module):
    kinds = """
func TestLogin(t *testing.T) { t.Run("kim 900101", func(t *testing.T) { t.Error("got 41") }) }
func TestLater(t *testing.T) { t.Run("all", func(t *testing.T) { t.Skip() }) }"""
    module.write({"b/b_test.go": go_test("b", kinds)})
    module.write({"c/c_test.go": go_test("c", "func TestC(t *testing.T) { absent() }")})
    outcome = module.run("go test -failfast ./...", keep_going=True)
    assert statuses(outcome) == PASSED | {
        "example.test/m/b::TestLogin": "failed",
        "example.test/m/b::TestLogin/kim_900101": "failed",
        "example.test/m/b::TestLater": "skipped",
        "example.test/m/b::TestLater/all": "skipped",
        "example.test/m/c": "failed",
    }
    [kim] = [case for case in outcome.cases if "kim" in case.id]
    assert (kim.file, kim.name) == ("b/b_test.go", "TestLogin")
    assert kim.public_id == "example.test/m/b::TestLogin"
    assert "got 41" in kim.detail
    assert "got 41" in outcome.log.read_text()
    assert "got 41" in seen_again(module, outcome, kim)
    [broken] = [case for case in outcome.cases if case.is_load_error]
    assert broken.file == "c/c_test.go"


def test_go_selection_and_lines_behind_make(module):
    module.write({"b/b_test.go": go_test("b", "func TestB(t *testing.T) { t.Fail() }")})
    module.write({"Makefile": "test:\n\tgo test -timeout 1m ./... -coverprofile own.out\n"})
    measure = ["calc/calc.go", "unused/unused.go"]
    outcome = module.run("make test", files=["calc/calc_test.go"], measure=measure)
    assert (outcome.status, statuses(outcome)) == ("passed", PASSED)
    assert outcome.coverage.missed == {"calc/calc.go": {6}, "unused/unused.go": {4}}
    assert {4, 8} <= outcome.coverage.ran["calc/calc.go"]
    assert (module.root / "own.out").exists()


def test_go_really_runs_and_keeps_its_output(module, monkeypatch):
    subprocess.run(["go", "test", "./calc"], cwd=module.root, check=True)
    monkeypatch.setenv("GOFLAGS", "-run=None -mod=mod")
    outcome = module.run("go test ./calc")
    assert statuses(outcome) == PASSED
    assert outcome.log.read_text().startswith("ok  \texample.test/m/calc\t0.")
    lines = module.run("go -C calc test -json").log.read_text().splitlines()
    assert json.loads(lines[-1])["Action"] == "pass"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("go test -coverpkg=./... ./...", ("passed", None)),
        ("go test -v ./later", ("not-run", "every test was skipped")),
        ("go test -cover ./unused", ("not-run", "no test ran")),
        ("go test -list . ./calc", ("not-run", "no test ran")),
        ("go vet ./calc", ("passed", None)),
    ],
)
def test_go_verdicts(module, command, expected):
    module.write({"later/l_test.go": go_test("later", "func TestL(t *testing.T) { t.Skip() }")})
    assert verdict(module.run(command)) == expected


@pytest.fixture
def crate(tmp_path, real):
    real("cargo")
    library = """
        mod rules;
        /// ```
        /// assert_eq!(calc::add(1, 2), 3);
        /// ```
        pub fn add(a: i32, b: i32) -> i32 { a + b }
    """
    rules = """
        #[cfg(test)]
        mod tests {
            #[test] fn adds() { print!("noise"); assert_eq!(crate::add(1, 2), 3); }
            #[test] #[ignore = "slow"] fn later() {}
            #[test] #[should_panic] fn panics() { panic!(); }
        }
    """
    manifest = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
    files = {"Cargo.toml": manifest, "src/lib.rs": library, "src/rules.rs": rules}
    return Bench(tmp_path / "a project").write(files)


def test_each_kind_of_cargo_result(crate):
    expected = {
        "src/lib.rs::rules::tests::adds": "passed",
        "src/lib.rs::rules::tests::later": "skipped",
        "src/lib.rs::rules::tests::panics": "passed",
        "src/lib.rs::add::(doc)": "passed",
    }
    outcome = crate.run("cargo test -q -- --nocapture --test-threads 1")
    assert (outcome.status, statuses(outcome)) == ("passed", expected)
    assert (outcome.cases[0].file, outcome.cases[0].name) == ("src/rules.rs", "adds")
    assert verdict(crate.run("cargo test --no-run")) == ("not-run", "no test ran")
    assert verdict(crate.run("cargo test --lib -- --list")) == ("not-run", "no test ran")

    crate.write({"tests/api.rs": "#[test] fn fails() { assert_eq!(41, 42); }"})
    outcome = crate.run("cargo test", keep_going=True)
    assert statuses(outcome) == expected | {"tests/api.rs::fails": "failed"}
    [failed] = [case for case in outcome.cases if case.status == "failed"]
    assert "left: 41" in failed.detail
    assert "left: 41" in seen_again(crate, outcome, failed)

    crate.write({"tests/api.rs": "#[test] fn leaves() { std::process::exit(0); }"})
    assert crate.run("cargo test --tests").reason == "cargo stopped before all its tests had run"

    [broken] = crate.write({"tests/api.rs": "#[test] fn t() { absent(); }"}).run("cargo test").cases
    assert (broken.id, broken.is_load_error) == ("tests/api.rs", True)
    assert "absent" in broken.detail


def test_each_kind_of_go_failure(module):
    tests = """import "os"
func TestAssertion(t *testing.T) { t.Errorf("got 41") }
func TestMissing(t *testing.T) {
    t.Run("file", func(t *testing.T) { _, err := os.Open("absent"); t.Fatal(err) })
}
func TestError(t *testing.T) { t.Run("in", func(t *testing.T) { _ = os.Args[99] }) }"""
    module.write({"b/b_test.go": go_test("b", tests)})
    module.write({"missing/c_test.go": go_test("c", "func TestC(t *testing.T) { absent() }")})
    assert_named_for_their_kinds(module.run("go test ./..."), 6)


def test_each_kind_of_cargo_failure(crate):
    rules = """
        pub fn half(n: i32) -> i32 { assert!(n >= 0); n / 2 }
        #[test] fn assertion() { assert!(half(4) == 3, "in its own words"); }
        #[test] #[should_panic] fn assertion_of_a_panic() { half(4); }
        #[test] fn missing() { std::fs::read("absent").unwrap(); }
        #[test] fn error() { half(-1); }
    """
    assert_named_for_their_kinds(crate.write({"src/rules.rs": rules}).run("cargo test --lib"), 4)


def test_go_runs_the_asked_tests_and_stops_at_a_failure_and_updates_no_snapshot(module):
    tests = """import "flag"
var update = flag.Bool("update", false, "")
func TestGolden(t *testing.T) { if !*update { t.Fail() } }
func TestB(t *testing.T) { t.Run("row", func(t *testing.T) {}) }
func TestB2(t *testing.T) {}"""
    module.write({"b/b_test.go": go_test("b", tests)})
    outcome = module.run("go test ./...", tests=["example.test/m/b::TestB"])
    assert outcome.passed
    assert sorted(statuses(outcome)) == ["example.test/m/b::TestB", "example.test/m/b::TestB/row"]
    assert module.run("go test ./b -update").passed
    outcome = module.run("go test ./b -update", keep_going=True, stop_at_first_failure=True)
    assert statuses(outcome) == {"example.test/m/b::TestGolden": "failed"}
    assert not outcome.is_partial


def test_only_a_go_package_that_the_change_cannot_reach_is_presumed(module):
    uses = 'import "example.test/m/calc"\nfunc TestIt(t *testing.T) { calc.Abs(1) }'
    module.write({"user/it_test.go": go_test("user_test", uses), "user/it.go": "package user"})
    module.write({"far/it_test.go": go_test("far", "func TestIt(t *testing.T) {}")})
    reads = 'const dir = "../calc"\nfunc TestIt(t *testing.T) {}'
    module.write({"reader/it_test.go": go_test("reader", reads)})
    tests = [*PASSED, *(f"example.test/m/{name}::TestIt" for name in ("user", "far", "reader"))]

    def presumed(changed):
        outcome = module.run("go test ./...", presumed=tests, changed=[changed])
        assert statuses(outcome) == dict.fromkeys(tests, "passed")
        return [case.file for case in outcome.cases if case.is_presumed]

    assert presumed("calc/calc.go") == ["far/it_test.go"]
    assert presumed("rates.csv") == []


NEVER_RUN = "TestMain never calls m.Run(), so no test of example.test/m/b ran"


@pytest.mark.parametrize(
    ("body", "status", "expected"),
    [
        ("os.Exit(m.Run())", "passed", ("passed", None)),
        ('if os.Getenv("DB") != "" { m.Run() }', "skipped", ("passed", None)),
        ("// m.Run()\nos.Exit(0)", "skipped", ("not-run", NEVER_RUN)),
    ],
)
def test_a_go_main_that_runs_no_tests(module, body, status, expected):
    tests = f'import "os"\nfunc TestMain(m *testing.M) {{\n{body}\n}}\nfunc TestB(*testing.T) {{}}'
    outcome = module.write({"b/b_test.go": go_test("b", tests)}).run("go test ./...")
    assert statuses(outcome) == PASSED | {"example.test/m/b::TestB": status}
    assert verdict(outcome) == expected


def test_a_filter_in_gos_own_settings_is_left_out(module, monkeypatch):
    tagged = "//go:build mine\n\n" + go_test("b", "func TestB(t *testing.T) {}")
    module.write({"b/b_test.go": tagged})
    subprocess.run(["go", "env", "-w", "GOFLAGS=-skip=TestAbs -tags=mine"], check=True)
    assert statuses(module.run("go test ./...")) == PASSED | {"example.test/m/b::TestB": "passed"}
    monkeypatch.setenv("GOFLAGS", "'-skip=TestAbs|a b'")
    assert statuses(module.run("go test ./...")) == PASSED


def test_cargo_ids_do_not_depend_on_its_flags_and_choose_its_tests(crate):
    adds, doc = "src/lib.rs::rules::tests::adds", "src/lib.rs::add::(doc)"
    outcome = crate.run("cargo test -vv --message-format short", tests=[adds, doc])
    assert (outcome.status, statuses(outcome)) == ("passed", {adds: "passed", doc: "passed"})
    crate.write({"src/rules.rs": "#[test] fn fails() { panic!() }"})
    outcome = crate.run("cargo test --no-fail-fast", keep_going=True, stop_at_first_failure=True)
    assert (statuses(outcome), outcome.is_partial) == (
        {"src/lib.rs::rules::fails": "failed"},
        False,
    )


def test_only_a_target_without_a_harness_passes_by_its_exit_code(crate, home):
    manifest = (crate.root / "Cargo.toml").read_text()
    crate.write({"Cargo.toml": manifest + '[[test]]\nname = "own"\nharness = false\n'})
    crate.write({"tests/own.rs": "fn main() {}"})
    assert statuses(crate.run("cargo test --test own")) == {"tests/own.rs": "passed"}
    crate.write({"Cargo.toml": manifest})
    Bench(home).write({".cargo/config.toml": "[target.'cfg(all())']\nrunner = 'true'\n"})
    assert verdict(crate.run("cargo test --lib")) == ("not-run", "no test ran")
