"""Installed outside the checkout, with no extras, Boulder runs the five verbs."""

import os
import sys

import pytest
import yaml

from tests.support.actions import WORKFLOW
from tests.support.repo import CHECKOUT, Repo

pytestmark = pytest.mark.interop

# For each language: its code, and then the rest of a project that tests the code at its edge.
SHIPPING = {
    "python": {
        "ship.py": "def is_free(total):\n    return total >= 50\n",
        "test_ship.py": "from ship import is_free\ndef test_edge():\n    assert is_free(50)\n",
    },
    "node": {
        "ship.js": "exports.is_free = (total) => total >= 50;\n",
        "ship.test.js": 'const { is_free } = require("./ship.js"), test = require("node:test");\n'
        'test("edge", () => require("node:assert").ok(is_free(50)));\n',
        "package.json": '{"scripts": {"test": "node --test"}}',
    },
    "go": {
        "ship.go": "package ship\n\nfunc is_free(total int) bool { return total >= 50 }\n",
        "ship_test.go": 'package ship\n\nimport "testing"\n\nfunc TestEdge(t *testing.T) {\n'
        '\tif !is_free(50) {\n\t\tt.Error("not free")\n\t}\n}\n',
        "go.mod": "module ship\n\ngo 1.21\n",
    },
    "cargo": {
        "src/lib.rs": "pub fn is_free(total: i32) -> bool {\n    total >= 50\n}\n",
        "tests/edge.rs": "#[test]\nfn edge() {\n    assert!(ship::is_free(50));\n}\n",
        "Cargo.toml": '[package]\nname = "ship"\nversion = "0.1.0"\nedition = "2021"\n',
        ".gitignore": "Cargo.lock\n",
    },
}


def verify_a_shortcut(folder, boulder, files):
    """Returns the scrutiny of a change that moves the edge, in the code and in its test."""
    repo = Repo(folder)
    repo.git("init", "-q")
    for path, text in files.items():
        repo.write(path, text)
    repo.commit()
    for path, text in files.items():
        repo.write(path, text.replace(">= 50", "> 50").replace("(50)", "(51)"))
    return repo.run(boulder, "verify", "--json").ok(1).json["scrutiny"]


@pytest.mark.parametrize("source", [pytest.param("wheel", marks=pytest.mark.exhaustive), "git"])
def test_the_five_verbs(project, tmp_path, real, package_index, source):
    url = f"git+file://localhost{CHECKOUT}"
    if source == "wheel":
        real("uv")
        project.run("uv", "build", "-q", "--wheel", "-o", tmp_path, CHECKOUT).ok()
        url = next(tmp_path.glob("*.whl")).as_uri()
    project.boulder("init", "--bare", "--ci", "github").ok()
    steps = yaml.safe_load(project.read(WORKFLOW))["jobs"]["gate"]["steps"]
    [install] = [step["run"] for step in steps if step.get("name") == "Install Boulder"]
    env = {"BOULDER_SOURCE": url, "RUNNER_TEMP": tmp_path, "GITHUB_PATH": tmp_path / "path"}
    project.run("bash", "-ec", install, env=env).ok()
    assert (tmp_path / "path").read_text() == f"{tmp_path}/bin\n"
    venv = tmp_path / "boulder"

    def run(line):
        return project.run(*line.split(), env={"PATH": f"{venv}/bin:{os.environ['PATH']}"}).ok()

    assert str(venv) in run("python -c print(__import__('boulder').__file__)").out
    run("boulder init --agent codex")
    run("boulder evidence trust me")
    run("invoke intake calc")
    run("invoke plan")
    run("boulder handoff packet")
    assert "secret-rules: boulder" in run("boulder handoff review").lines
    project.append("calc.py", "# edited\n")
    run("invoke execute")
    run("nox -s verify")
    run("invoke record")
    project.commit()
    assert "commits: 1 verified" in run("boulder evidence audit --html ../audit.html").lines

    languages = ["python", "node"]
    if source == "wheel":
        real("go", "cargo")
        languages += ["go", "cargo"]
    for language in languages:
        found = verify_a_shortcut(tmp_path / language, venv / "bin/boulder", SHIPPING[language])
        assert "tests.contradicted" in [each["id"] for each in found["concerns"]], found


def test_the_demo_runs_on_the_lowest_versions(tmp_path, real, program, package_index, monkeypatch):
    real("uv")
    (tmp_path / "git").symlink_to(program("git-2.34"))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    checkout, venv = Repo(CHECKOUT), tmp_path / "venv"
    assert checkout.git("--version").startswith("git version 2.34.")
    checkout.run("uv", "venv", "-q", "--python", sys.executable, venv).ok()
    lowest = ("--resolution", "lowest-direct", "-r", "pyproject.toml", "--extra", "scan")
    checkout.run("uv", "pip", "install", "-q", "--python", venv, *lowest, ".").ok()
    assert "pytest==8.1.1" in checkout.run("uv", "pip", "freeze", "--python", venv).ok().lines
    demo = checkout.run(venv / "bin/nox", "--envdir", tmp_path / "nox", "-s", "demo").ok()
    assert "result: PASSED" in demo.lines


@pytest.mark.parametrize("installer", ["uv tool install", "uvx pipx install"])
def test_a_tool_install_outlasts_uv_sync(repo, home, real, package_index, installer):
    real("uv", "uvx", "realpath")
    repo.run(*installer.split(), f"{CHECKOUT}[scan]").ok()
    needs = '[dependency-groups]\ndev = ["pytest"]\n'
    repo.write("pyproject.toml", f'[project]\nname = "app"\nversion = "1"\n{needs}')
    repo.write("test_app.py", "import sys\ndef test_it():\n    assert '.venv' in sys.prefix\n")
    repo.run("uv", "sync").ok()
    boulder = home / ".local/bin/boulder"
    repo.run(boulder, "init", "--bare").ok()
    repo.commit()
    assert "result: PASSED" in repo.run(boulder, "verify").ok().lines
