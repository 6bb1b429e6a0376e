"""What `init --ci github` writes. tests/interop/test_github.py plays it with real toolchains."""

import json

import pytest
import yaml

from boulder.commands.github import source_of
from tests.support.actions import WORKFLOW, adopt, evaluate, fill, propose


@pytest.mark.interop
def test_from_a_pull_request_to_the_audit(project, home, tmp_path):
    project.write("boulder.toml", """[checks."${{ github.token }}'s"]\nrun = "test -e calc.py"\n""")
    actions = adopt(project, home, tmp_path)
    assert actions.push() == {"verify": [True], "sign": True}, actions.log
    change = propose(project, {"new.txt": ""})
    assert actions.pull_request(change) == {"verify": [True], "gate": True}, actions.log
    assert "${{ github.token }}'s" in actions.log
    project.git("push", "-q", "origin", "change:main")
    assert actions.push()["sign"], actions.log
    audit = actions.remote.clone().json("evidence", "audit")
    assert [commit["status"] for commit in audit["commits"]] == ["verified", "verified"]


def steps_of(repo, files, shard):
    """What a shard does between installing Boulder and verifying."""
    for path, text in files.items():
        repo.write(path, text)
    repo.boulder("init", "--bare", "--ci", "github").ok()
    steps = yaml.safe_load(repo.read(WORKFLOW))["jobs"]["verify"]["steps"][5:-2]
    due = [s for s in steps if evaluate(s.get("if", "always()"), {"matrix.check": shard})]
    return "\n".join(fill(step.get("run") or [step["uses"], step["with"]], {}) for step in due)


TESTED = {"test_a.py": ""}
JEST = '{"scripts": {"test": "jest"}}'
PACKAGE = '[build-system]\n[project]\nrequires-python = "<3.13"\noptional-dependencies.test = []'


@pytest.mark.parametrize(
    ("files", "shard", "expected"),
    [
        (TESTED | {"requirements.txt": ""}, "tests", ["install -r requirements.txt pytest"]),
        (TESTED | {"pyproject.toml": PACKAGE}, "tests", ["-e '.[test]'", "python-version-file"]),
        (TESTED | {"pyproject.toml": "", "uv.lock": ""}, "tests", ["uv sync --frozen"]),
        (TESTED | {"pyproject.toml": "", "poetry.lock": ""}, "tests", ["poetry install"]),
        ({"package.json": JEST, ".nvmrc": ""}, "test", ["--no-package-lock", ".nvmrc"]),
        ({"package.json": JEST, "pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "test", ["pnpm@8"]),
        ({"package.json": JEST, "bun.lock": ""}, "test", ["bun@latest", "--frozen-lockfile"]),
        ({"Cargo.toml": "", "rust-toolchain.toml": ""}, "tests", ["rustup toolchain install"]),
        ({"pom.xml": "<java.version>17</java.version>"}, "tests", ["'java-version': '17'"]),
        ({"Makefile": "test:\n\t./t\n", "a/go.mod": "go 1.22"}, "test", ["a/go.mod"]),
    ],
)
def test_each_kind_of_project_gets_its_toolchain(repo, files, shard, expected):
    steps = steps_of(repo, files, shard)
    assert [text for text in expected if text not in steps] == []


def test_a_shard_installs_only_its_own_project_and_its_folder_stays_text(repo):
    folder = "${{ secrets.X }}'s"
    files = {f"{folder}/package.json": JEST, "cli/go.mod": "", "cli/a_test.go": ""}
    repo.checks(web={"run": "npm test", "cwd": folder}, cli={"run": "go test", "cwd": "cli"})
    steps = steps_of(repo, files, "web")
    assert "setup-go" not in steps
    [enter] = [line for line in steps.splitlines() if line.startswith("cd ")]
    assert repo.run("bash", "-c", f"{enter}; pwd").ok().out == f"{repo.root}/{folder}\n"


@pytest.mark.parametrize(
    ("attributes", "has_lfs"),
    [("*.bin filter=lfs diff=lfs -text\r\n", True), ("# *.bin filter=lfs\n*.py text\n", None)],
)
def test_jobs_are_bounded_cached_and_get_files_from_lfs(repo, attributes, has_lfs):
    repo.write("data/.gitattributes", attributes)
    repo.checks(slow={"run": "true", "timeout": 1800})
    repo.boulder("init", "--bare", "--ci", "github").ok()
    workflow = yaml.safe_load(repo.read(WORKFLOW))
    jobs = workflow["jobs"]
    assert jobs["verify"]["steps"][0]["with"].get("lfs") == has_lfs
    assert [job["timeout-minutes"] for job in jobs.values()] == [150, 15, 15]
    assert [name for name, job in jobs.items() if "actions/cache" in str(job)] == ["verify"]

    def groups_of_two_runs(event):
        group = workflow["concurrency"]["group"]
        return len({fill(group, event | {"github.run_id": run}) for run in (1, 2)})

    assert (groups_of_two_runs({"github.event.number": 7}), groups_of_two_runs({})) == (1, 2)


def test_the_source_is_written_in_the_file_without_a_login(repo, monkeypatch):
    monkeypatch.setenv("BOULDER_SOURCE", "git+https://me:token@example.com/boulder@v1")
    repo.boulder("init", "--ci", "github").ok()
    written = yaml.safe_load(repo.read(WORKFLOW))["env"]["BOULDER_SOURCE"]
    assert written == "git+https://example.com/boulder@v1"


def test_the_source_of_a_clone_is_its_remote_once_that_has_the_commit(project):
    clone = project.clone()
    origin = json.dumps({"url": clone.root.as_uri(), "dir_info": {}})
    assert source_of(origin) is None
    clone.git("remote", "set-url", "origin", "git@example.com:team/boulder.git")
    head = clone.git("rev-parse", "HEAD")
    assert source_of(origin) == f"git+https://example.com/team/boulder.git@{head}"
    clone.commit("Not pushed")
    assert source_of(origin) is None
