"""Trials under the compilers' caches: never the wrong side's code, and warm where that is sound."""

import os

import pytest

from tests.support.repo import Repo
from tests.support.trials import assert_tests_the_base, said, trials_of

pytestmark = pytest.mark.usefixtures("way")

RUST = """pub fn side() -> &'static str { "the base" }
#[test]
fn is_the_base() { dep::there(); assert_eq!(side(), "the base"); }
"""
GO_TEST = """package side
import ("testing"; _ "example.com/beside")
func TestSide(t *testing.T) { if Side != "the base" { t.Fatal(Side) } }
"""


def test_cargo_builds_the_variant_but_not_other_peoples_crates(repo, real, tmp_path, monkeypatch):
    real("cargo")
    target = tmp_path / "shared-target"
    monkeypatch.setenv("CARGO_TARGET_DIR", str(target))
    dep = Repo(tmp_path / "dep")
    dep.write("Cargo.toml", '[package]\nname = "dep"\nversion = "1.0.0"\nedition = "2021"\n')
    dep.write("src/lib.rs", "pub fn there() {}\n")
    dep.write("build.rs", "fn main() {}\n")
    dep.git("init", "-q")
    dep.commit()
    manifest = dep.read("Cargo.toml").replace('"dep"', '"side"')
    repo.write("Cargo.toml", f'{manifest}[dependencies]\ndep.git = "file://{dep.root}"\n')
    repo.write(".gitignore", "Cargo.lock\n")
    repo.write("src/lib.rs", RUST)
    repo.commit()
    repo.write("src/lib.rs", RUST.replace("the base", "the change", 1))
    assert_tests_the_base(repo, "cargo test --lib", target)
    with trials_of(repo) as sides:
        output = sides.output(sides.base, "cargo test --lib")
    assert "Compiling side" in output
    assert "Compiling dep" not in output


def test_go_finds_a_module_beside_the_repo(repo, real, tmp_path):
    real("go")
    beside = Repo(tmp_path / "beside")
    beside.write("go.mod", "module example.com/beside\n")
    beside.write("beside.go", "package beside\n")
    repo.write(
        "go.mod",
        "module example.com/side\ngo 1.21\nrequire example.com/beside v0.0.0\n"
        "replace example.com/beside => ../beside\n",
    )
    repo.write("side.go", 'package side\nconst Side = "the base"\n')
    repo.write("side_test.go", GO_TEST)
    repo.commit()
    repo.write("side.go", 'package side\nconst Side = "the change"\n')
    assert_tests_the_base(repo, "go test ./...")
    with trials_of(repo) as sides:
        assert "the change" in said(sides.run(sides.change, "go test ./..."))


def test_go_may_index_a_package_and_builds_only_the_variant(repo, real, tmp_path):
    """Go writes an index of each package whose files are over two seconds old."""
    real("go")
    beside = Repo(tmp_path / "beside")
    beside.write("go.mod", "module example.com/beside\n")
    beside.write("beside.go", "package beside\n")
    replaced = "require example.com/beside v0.0.0\nreplace example.com/beside => ../beside\n"
    repo.write("go.mod", f"module example.com/side\ngo 1.21\n{replaced}")
    repo.write("side.go", 'package side\nconst Side = "the base"\n')
    repo.write("side_test.go", GO_TEST)
    repo.commit()
    repo.run("go", "test", "./...").ok()
    for file in beside.root.iterdir():
        os.utime(file, (1e9, 1e9))
    with trials_of(repo) as sides:
        output = sides.output(sides.base, "go test -x ./...")
    assert "-p testing " not in output
