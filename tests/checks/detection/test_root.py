"""Repos with no hand-written config."""

import json

import pytest


def likely(repo):
    return {each["name"]: each["command"] for each in repo.json("inspect")["likelyVerification"]}


def scripts(**named):
    return json.dumps({"scripts": named})


def test_a_node_repo_verifies(repo, needs):
    needs("npm")
    repo.write("package.json", scripts(test="node --test", lint="node --check sum.test.js"))
    repo.write(
        "sum.test.js", "require('node:test')('adds', () => require('assert').ok(1 + 1 == 2))"
    )
    done = repo.boulder("verify").ok()
    assert "detected" in done.out
    assert [line.split()[:2] for line in done.lines[:2]] == [["passed", "test"], ["passed", "lint"]]
    repo.write("sum.test.js", repo.read("sum.test.js").replace("== 2", "== 3"))
    assert repo.json("verify", code=1)["checks"][0]["status"] == "failed"


def test_a_repo_with_its_own_nox_sessions_verifies(repo):
    sessions = {
        "tests": "'pytest', '-q'",
        "lint": "'true'",
        "release": "'false'",
        "fmt": "'black', '.'",
    }
    template = "@nox.session(python=False)\ndef {}(session):\n    session.run({})\n"
    repo.write(
        "noxfile.py", "import nox\n" + "".join(template.format(*s) for s in sessions.items())
    )
    repo.write("test_it.py", "def test_it():\n    pass\n")
    checks = repo.json("verify")["checks"]
    assert [(c["name"], c["status"]) for c in checks] == [("tests", "passed"), ("lint", "passed")]
    assert checks[0]["tests"]["passed"] == 1


def test_ruff_that_is_set_to_fix_changes_no_file(repo):
    repo.write("pyproject.toml", "[tool.ruff]\nfix = true\n")
    repo.write("app.py", "import os\n")
    assert repo.json("verify", code=1)["checks"][0]["status"] == "failed"
    assert repo.read("app.py") == "import os\n"
    repo.run("ruff", "check", ".").ok()
    assert repo.read("app.py") == ""


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"package.json": scripts(test="vitest run"), "pnpm-lock.yaml": ""}, {"test": "pnpm test"}),
        ({"package.json": scripts(test="jest"), "bun.lock": ""}, {"test": "bun run test"}),
        ({"package.json": scripts(test="jest", lint="eslint --fix .")}, {"test": "npm test"}),
        ({"package.json": scripts(test="npm run v", v="boulder verify")}, {}),
        ({"package.json": scripts(test='echo "Error: no test specified" && exit 1')}, {}),
        ({"package.json": "[1"}, {}),
        ({"package.json": "{}", "bun.lock": "", "a.test.ts": "'bun:test'"}, {"test": "bun test"}),
        ({"examples/a/pyproject.toml": "", "examples/a/test_a.py": "", "vendor/test_b.py": ""}, {}),
        ({"Cargo.toml": "", "Cargo.lock": ""}, {"tests": "cargo test --locked"}),
        ({"go.mod": ""}, {"tests": "go test -count=1 ./...", "vet": "go vet ./..."}),
        ({"Makefile": "test:\n\t./t\nlint: fmt\nfmt:\n\tblack .\n"}, {"test": "make test"}),
        ({"Makefile": "check:\n\tnox -s verify\n"}, {}),
        ({"tox.ini": "[tox]\n"}, {"tests": "tox -e py --skip-missing-interpreters false"}),
        ({"mypy.ini": "[mypy]\nfiles = src\n"}, {"types": "mypy"}),
        ({"src/a.py": "", "tests/test_a.py": ""}, {"tests": "pytest -q -o pythonpath=src"}),
    ],
)
def test_what_is_proposed(repo, files, expected):
    for path, text in files.items():
        repo.write(path, text)
    assert likely(repo) == expected


def test_the_config_outranks_the_manifest_which_outranks_detection(repo):
    repo.write("go.mod", "")
    repo.write("boulder.yaml", "verification:\n  - name: old\n    command: make old\n")
    assert likely(repo) == {"old": "make old"}
    repo.checks(new="make new")
    assert likely(repo) == {"new": "make new"}


@pytest.mark.parametrize(
    ("recipe", "options", "is_named"),
    [
        ("go test -v -race ./...", "-race ", False),
        ("$(GO) test -tags unit -coverprofile=c.out ./...", "-tags unit ", True),
        ("./start-db\n\tgo test -race -tags db ./...", "", True),
    ],
)
def test_a_makefiles_go_test_is_followed_or_named(detected, recipe, options, is_named):
    found = detected({"go.mod": "", "Makefile": f"GO ?= go\ntest:\n\t@{recipe}\n"})
    assert found.checks["tests"].run == f"go test -count=1 {options}./..."
    assert any('run = "make test"' in note for note in found.notes) == is_named


def test_a_linter_that_is_not_installed_is_named_and_not_run(detected, on_path):
    found = detected({"go.mod": "", "Makefile": "lint:\n\tgolangci-lint run\n"})
    assert "lint" not in found.checks
    assert found.notes == ['Left out "lint" of Makefile: golangci-lint is not installed.']
    on_path("golangci-lint")
    assert detected({}).checks["lint"].run == "make lint"


def test_with_no_check_the_message_says_what_to_write(repo):
    repo.write("Gemfile", "")
    repo.boulder("verify").refused("verify.no_checks", 'run = "bundle exec rake test"')
