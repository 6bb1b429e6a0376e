"""The generated workflow, played from fresh clones with real toolchains."""

import json

import pytest

from tests.support.actions import LABEL, WORKFLOW, adopt, propose

PYTHON = {
    "calc.py": "def add(a, b):\n    return a + b\n",
    "test_calc.py": (
        "import pytest\nfrom calc import add\n\n"
        "def test_zero():\n    assert add(0, 0) == 0\n\n"
        "def test_add():\n    assert add(1, 2) == 3\n"
    ),
}
UV = PYTHON | {
    "pyproject.toml": (
        '[project]\nname = "calc"\nversion = "1"\nrequires-python = ">=3.11"\n'
        '[dependency-groups]\ntests = ["pytest"]\n'
    )
}
POETRY = PYTHON | {
    "pyproject.toml": (
        '[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = "^3.11"\n'
        '[tool.poetry.group.dev.dependencies]\npytest = "*"\n'
    )
}
PIP = PYTHON | {"requirements.txt": "pydantic<2\n"}
NODE = {
    "package.json": json.dumps({"name": "calc", "scripts": {"test": "node --test"}}),
    "calc.js": "exports.add = (a, b) => a + b;\n",
    "calc.test.js": (
        "const test = require('node:test');\nconst assert = require('node:assert');\n"
        "const { add } = require('./calc');\n"
        "test('zero', () => assert.equal(add(0, 0), 0));\n"
        "test('adds', () => assert.equal(add(1, 2), 3));\n"
    ),
}
BUN = NODE | {
    "package.json": json.dumps({"packageManager": "bun@1.3.0", "scripts": {"test": "node --test"}})
}
GO = {
    "go.mod": "module example.com/calc\n\ngo 1.22\n",
    "calc.go": "package calc\n\nfunc Add(a, b int) int { return a + b }\n",
    "calc_test.go": (
        'package calc\n\nimport "testing"\n\n'
        "func TestZero(t *testing.T) {\n\tif Add(0, 0) != 0 {\n\t\tt.Fail()\n\t}\n}\n\n"
        "func TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n"
    ),
}
CARGO = {
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": (
        "pub fn add(a: i32, b: i32) -> i32 { a + b }\n\n"
        "#[test]\nfn zero() { assert_eq!(add(0, 0), 0); }\n\n"
        "#[test]\nfn adds() { assert_eq!(add(1, 2), 3); }\n"
    ),
}
SKIPS = {
    "def test_add": "@pytest.mark.skip\ndef test_add",
    "test('adds'": "test.skip('adds'",
    "TestAdd(t *testing.T) {": "TestAdd(t *testing.T) {\n\tt.Skip()",
    "fn adds": "#[ignore]\nfn adds",
}
# The tests bring these programs along.
SKIPPED = ("Install Boulder", "Install uv", "Install poetry", "Install pnpm")


def edited(files, replacements, folder=""):
    return {
        folder + path: text.replace(old, new)
        for path, text in files.items()
        for old, new in replacements.items()
        if old in text
    }


def write(repo, files, folder=""):
    for path, text in files.items():
        repo.write(folder + path, text)


@pytest.mark.parametrize(
    ("files", "lock"),
    [
        pytest.param(UV, "uv lock", id="uv"),
        pytest.param(POETRY, "poetry lock", id="poetry", marks=pytest.mark.exhaustive),
        pytest.param(PIP, "", id="pip"),
        pytest.param(NODE, "npm install --package-lock-only", id="npm"),
        pytest.param(NODE, "pnpm install --lockfile-only", id="pnpm", marks=pytest.mark.exhaustive),
        pytest.param(BUN, "", id="bun", marks=pytest.mark.exhaustive),
        pytest.param(GO, "go mod tidy", id="go"),
        pytest.param(CARGO, "cargo fetch", id="cargo"),
    ],
)
def test_an_honest_change_passes_and_a_skipped_test_fails(
    repo, home, tmp_path, real, package_index, files, lock
):
    write(repo, files)
    if lock:
        real(lock.split()[0])
        repo.run(*lock.split()).ok()
    actions = adopt(repo, home, tmp_path, skipped=SKIPPED)
    honest = propose(repo, edited(files, {"a + b": "b + a"}))
    assert actions.pull_request(honest)["gate"], actions.log
    skipping = propose(repo, edited(files, SKIPS))
    assert not actions.pull_request(skipping)["gate"], actions.log
    assert "tests.weakened" in actions.log


def test_a_monorepo_runs_only_the_project_that_changed(repo, home, tmp_path, real, package_index):
    real("go", "uv")
    for folder, files in {"services/api/": UV, "web/": NODE, "cli/": GO}.items():
        write(repo, files, folder)
    repo.run("uv", "lock", "--directory", "services/api").ok()
    actions = adopt(repo, home, tmp_path, skipped=SKIPPED)
    assert actions.push() == {"verify": [True] * 4, "sign": True}, actions.log
    change = propose(repo, edited(NODE, {"a + b": "b + a"}, "web/"))
    assert actions.pull_request(change) == {"verify": [True] * 4, "gate": True}, actions.log
    statuses = {
        words[1]: words[0] for words in map(str.split, actions.log.splitlines()) if words[1:]
    }
    assert [statuses[name] for name in ("cli-tests", "cli-vet", "api-tests", "web-test")] == [
        *["unaffected"] * 3,
        "passed",
    ]


def test_the_label_holds_for_its_commit_and_in_the_queue(project, home, tmp_path):
    actions = adopt(project, home, tmp_path)
    change = propose(project, {"boulder.toml": '[checks.adds]\nrun = "true"\n'})

    def gate(action, labels, label=""):
        return actions.pull_request(change, action, labels, label)["gate"]

    assert not gate("opened", [])
    assert gate("labeled", [LABEL], LABEL), actions.log
    assert gate("labeled", [LABEL, "docs"], "docs"), actions.log
    assert actions.merge_queue(change, [LABEL])["gate"], actions.log
    assert not actions.merge_queue(change)["gate"]
    propose(project, {"more.txt": ""}, start=change)
    assert not gate("synchronize", [LABEL])
    assert not gate("edited", [LABEL])


def test_a_waiver_needs_its_label_which_accepts_nothing_else(repo, home, tmp_path):
    write(repo, PYTHON)
    repo.checks(tests="pytest -q")
    actions = adopt(
        repo, home, tmp_path, skipped=("Install Boulder", "Install the project with pip")
    )
    change = propose(repo, edited(PYTHON, SKIPS))
    repo.boulder("verify", "--record", "--waive", "It is flaky").ok()

    def gate(action, labels=()):
        return actions.pull_request(change, action, labels, "".join(labels))["gate"]

    propose(repo, {}, start=change)
    assert not gate("opened")
    assert "gate.waived" in actions.log
    assert gate("labeled", ["boulder-waivers"]), actions.log
    propose(repo, {"secrets/notes.txt": ""}, start=change)
    repo.boulder("verify", "--record").ok()
    propose(repo, {}, start=change)
    assert not gate("labeled", ["boulder-waivers"])
    assert "gate.protected_path" in actions.log


def test_a_branch_that_is_behind_is_judged_as_merged(project, home, tmp_path):
    project.checks(adds="grep -q 'a + b' calc.py", exists="test -e calc.py")
    actions = adopt(project, home, tmp_path)
    change = propose(project, {"new.txt": ""})
    propose(project, {"secrets/merged-earlier.txt": ""}, branch="main")
    assert actions.pull_request(change) == {"verify": [True, True], "gate": True}, actions.log
    propose(project, {WORKFLOW: project.read(WORKFLOW).replace('"adds", ', "")})
    assert actions.pull_request(change) == {"verify": [True], "gate": False}
    assert "gate.check_missing" in actions.log


def test_the_workflow_of_every_toolchain_passes_actionlint(repo, program):
    kinds = {"uv/": UV | {"uv.lock": ""}, "pip/": PIP, "${{ a }}/": GO, "rs/": CARGO}
    for folder, files in (kinds | {"js/": NODE | {"bun.lock": ""}}).items():
        write(repo, files, folder)
    repo.write(".gitattributes", "*.bin filter=lfs\n")
    repo.boulder("init", "--ci", "github").ok()
    repo.run(program("actionlint"), WORKFLOW).ok()
