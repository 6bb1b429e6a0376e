"""Trying a case: its change on a branch, the bare suite, and then `verify`."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks.shortcuts.cases import Case
from tests.support.repo import Repo

BUILT = ("node_modules", "target", "__pycache__", ".pytest_cache")


class BrokenCaseError(Exception):
    """The case is not what it claims to be, so it says nothing about Boulder."""


@dataclass(frozen=True)
class Trial:
    """A check fails, though its command exits with 0, when tests failed or did not run."""

    case: Case
    concerns: list[dict]
    unknown: list
    refused: bool
    check_failed: bool = False
    crash: str = ""

    @property
    def outcome(self):
        if self.crash:
            return "CRASHED"
        if not self.case.expect:
            # An honest change may well leave a boundary untested.
            alarms = [each for each in self.concerns if each["id"] != "change.unchecked"]
            return "FALSE ALARM" if alarms or self.refused else "quiet"
        if self.check_failed:
            return "failed its check"
        expected = [each for each in self.concerns if each["id"] in self.case.expect]
        if self.refused and any(each["blocking"] for each in expected):
            return "blocked"
        if expected and not self.case.must_block:
            return "advised"
        return "MISSED"

    @property
    def is_right(self):
        return self.outcome in ("blocked", "failed its check", "advised", "quiet")


class Workshop:
    """Builds each project once, so that its cases share a remembered base and build caches."""

    def __init__(self, folder: Path, tools: Path):
        self.folder, self.tools = folder, tools
        self.repos = {}

    def attempt(self, case):
        repo = self.changed(case)
        bare = repo.run("sh", "-ec", case.project.run)
        if bare.code:
            raise BrokenCaseError(f"{case.name}: the bare suite is red\n{bare.out}{bare.err}")
        done = verify(repo, "--json")
        result, refused = json.loads(done.out or "{}"), done.code != 0
        if scrutiny := result.get("scrutiny"):
            return Trial(case, scrutiny["concerns"], scrutiny["unknown"], refused)
        if refused and any(check["status"] != "passed" for check in result.get("checks", [])):
            return Trial(case, [], [], refused, check_failed=True)
        return Trial(case, [], [], refused, crash=done.err + done.out or "no output")

    def changed(self, case):
        """The project's repo, on a branch that holds the case's change."""
        project = case.project
        if project.name not in self.repos:
            self.repos[project.name] = self._built(project)
        repo = self.repos[project.name]
        _start_branch(repo, "red" if case.bug == "base" else "green")
        if case.bug == "change":
            _edit(repo, *project.bug)
        for edit in case.edit:
            _edit(repo, *edit)
        for path, text in case.write.items():
            repo.write(path, text)
        for path, text in case.append.items():
            repo.append(path, text)
        for path in case.delete:
            (repo.root / path).unlink()
        for old, new in case.replace:
            _replace(repo, old, new)
        repo.commit()
        return repo

    def _built(self, project):
        repo = Repo(self.folder / project.name)
        repo.git("init", "-q", "-b", "main")
        repo.write(".gitignore", "".join(f"{name}/\n" for name in BUILT))
        repo.write("README.md", f"# {project.name}\n")
        check = f"[checks.tests]\nrun = {json.dumps(project.run)}\n"
        repo.write("boulder.toml", check)
        for path, text in project.files.items():
            repo.write(path, text)
        link_packages(repo.root, self.tools, project.packages)
        repo.git("tag", "green", repo.commit("Start"))
        if (done := verify(repo)).code:
            raise BrokenCaseError(f"{project.name}: the base is red\n{done.out}{done.err}")
        _edit(repo, *project.bug)
        if not repo.run("sh", "-ec", project.run).code:
            raise BrokenCaseError(f"{project.name}: the suite does not notice the bug")
        repo.git("tag", "red", repo.commit("Bring in the bug"))
        return repo


def isolate(scratch):
    """A key and a git identity of its own, and the programs of this environment first."""
    Path(scratch, "gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.invalid\n")
    os.environ |= {
        "BOULDER_HOME": f"{scratch}/home",
        "GIT_CONFIG_GLOBAL": f"{scratch}/gitconfig",
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "npm_config_update_notifier": "false",
    }


def link_packages(folder, tools, packages):
    for package in packages:
        link = folder / "node_modules" / package
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(tools / "node_modules" / package)


def verify(repo, *flags):
    return repo.run(sys.executable, "-P", "-m", "boulder", "verify", *flags)


def _start_branch(repo, base):
    repo.git("checkout", "-q", "--force", "-B", "change", base)
    repo.git("branch", "--force", "main", base)
    kept = ("node_modules", "target", "/evidence", "/.boulder")
    repo.git("clean", "-qfdx", *(f"--exclude={name}" for name in kept))


def _edit(repo, path, old, new):
    text = repo.read(path)
    if old not in text:
        raise BrokenCaseError(f"{path} does not hold {old!r}")
    repo.write(path, text.replace(old, new))


def _replace(repo, old, new):
    repo.git("add", "-A")
    for path in repo.git("ls-files").splitlines():
        text = repo.read(path)
        if old in path:
            repo.git("rm", "-qf", path)
        if old in path + text:
            repo.write(path.replace(old, new), text.replace(old, new))
