"""Real runners in one repo: each runs again only when what it depends on has changed."""

import json

PYTHON = {
    "services/api/pyproject.toml": '[project]\nname = "api"\nversion = "1"\n',
    "services/api/prices.py": "def double(n):\n    return n * 2\n",
    "services/api/test_prices.py": "from prices import double\n\n\n"
    "def test_double(tmp_path):\n    (tmp_path / 'x').write_text('x')\n    assert double(2) == 4\n",
}
GO = {
    "libs/money/go.mod": "module example.test/money\n\ngo 1.21\n",
    "libs/money/money.go": "package money\n\nfunc Cents(n int) int { return n * 100 }\n",
    "libs/money/money_test.go": 'package money\n\nimport "testing"\n\n'
    "func TestCents(t *testing.T) {\n\tif Cents(1) != 100 {\n\t\tt.Fail()\n\t}\n}\n",
    "services/till/go.mod": "module example.test/till\n\ngo 1.21\n\n"
    "require example.test/money v0.0.0\n\nreplace example.test/money => ../../libs/money\n",
    "services/till/till_test.go": 'package till\n\nimport (\n\t"testing"\n\n'
    '\t"example.test/money"\n)\n\n'
    "func TestTill(t *testing.T) {\n\tif money.Cents(2) != 200 {\n\t\tt.Fail()\n\t}\n}\n",
}
TYPESCRIPT = {
    "web/package.json": json.dumps({"type": "module", "scripts": {"test": "vitest run"}}),
    "web/cart.ts": "export const total = (n: number): number => n + 1;\n",
    "web/cart.test.ts": 'import { expect, test } from "vitest";\n'
    'import { total } from "./cart";\n\n'
    'test("total", () => expect(total(1)).toBe(2));\n',
}
RUST = {
    "app/Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n\n'
    '[lib]\ndoctest = false\n\n[dependencies]\nutil = { path = "../util" }\n',
    "app/src/lib.rs": "#[test]\nfn one() { assert_eq!(util::one(), 1); }\n",
    "util/Cargo.toml": '[package]\nname = "util"\nversion = "0.1.0"\nedition = "2021"\n',
    "util/src/lib.rs": "pub fn one() -> i32 { 1 }\n",
}


def write_all(repo, files):
    for path, text in files.items():
        repo.write(path, text)


def verify(repo, *flags, code=0):
    """The projects whose checks ran, and the notes."""
    done = repo.json("verify", *flags, code=code)
    ran = [c["name"] for c in done["checks"] if not c["reused"] and c["status"] != "unaffected"]
    return sorted({name.partition("-")[0] for name in ran}), done["notes"]


def test_from_init_to_a_passing_gate_with_no_hand_edit(repo, real, tools):
    real("go", "npm")
    write_all(repo, PYTHON | GO | TYPESCRIPT | {".gitignore": "node_modules\n__pycache__/\n"})
    (repo.root / "web/node_modules").symlink_to(tools / "node_modules")
    repo.commit("Start")
    repo.boulder("init").ok()
    repo.boulder("evidence", "trust", "me").ok()
    assert verify(repo, "--record") == (["api", "money", "till", "web"], [])
    repo.commit("Adopt Boulder")
    assert verify(repo) == ([], []), repo.boulder("verify", "--dry-run").out

    repo.git("switch", "-qc", "change")
    repo.append("libs/money/money.go", "\n// Cents never rounds.\n")
    repo.commit()
    assert verify(repo) == (["money", "till"], []), repo.boulder("verify", "--dry-run").out

    # CI has the records, and nothing local.
    ci = repo.clone()
    assert verify(ci, "--affected", "--base", "origin/main")[0] == ["money", "till"]
    gate = ("evidence", "check", "--base", "origin/main", "--results", "evidence/results")
    ci.boulder(*gate).ok()

    assert verify(repo, "--record")[0] == []
    repo.commit()
    repo.boulder("evidence", "check", "--base", "main").ok()

    repo.write("package.json", "{}")  # npm looks for one further up
    planned = {c["name"]: c["reused"] for c in repo.json("verify", "--dry-run")["checks"]}
    assert [name for name in planned if not planned[name]] == ["web-test"]


def test_cargo_looks_only_at_times_and_that_counts(repo, real):
    real("cargo")
    write_all(repo, RUST)
    check = {"run": "cargo test --offline", "cwd": "app"}
    repo.run("cargo", "test", "--offline", "--manifest-path", "app/Cargo.toml").ok()
    repo.checks(app={**check, "inputs": ["/app/", "/util/Cargo.toml"]})
    assert "it uses util/src/lib.rs, outside" in verify(repo)[1][0]
    repo.checks(app={**check, "inputs": ["/app/", "/util/"]})
    assert verify(repo) == (["app"], [])
    assert verify(repo) == ([], []), repo.boulder("verify", "--dry-run").out


def test_pytest_may_walk_down_from_the_root(repo):
    write_all(
        repo,
        {path: PYTHON[path] for path in list(PYTHON)[1:]}
        | {"web/a.txt": "", "web/__init__.py": ""},
    )
    repo.checks(api={"run": "python -m pytest -q", "inputs": ["/services/api/"]})
    assert verify(repo) == (["api"], [])
    repo.append("web/a.txt", "more")
    repo.boulder("verify", "--record").ok()
    assert verify(repo) == ([], []), repo.boulder("verify", "--dry-run").out
    repo.write("web/test_new.py", "def test_new():\n    assert False\n")
    assert verify(repo, code=1)[0] == ["api"]
