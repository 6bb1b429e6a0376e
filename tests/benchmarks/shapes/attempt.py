"""Building one seed's repo, and asking `verify` about each of its two branches."""

import json
import os
import posixpath
from dataclasses import dataclass, field
from unittest.mock import patch

from tests.benchmarks.shapes.go import Go
from tests.benchmarks.shapes.javascript import JavaScript
from tests.benchmarks.shapes.python import Python
from tests.benchmarks.shapes.rust import Rust
from tests.benchmarks.shapes.shape import draw
from tests.benchmarks.shortcuts.trial import BrokenCaseError, link_packages, verify
from tests.support.repo import Repo

PROJECTS = {"pytest": Python, "unittest": Python, "go": Go, "cargo": Rust}


@dataclass
class Result:
    """What became of a seed. Each branch "passed", was "blocked", or "crashed" Boulder.

    A `fault` is the generator's own, and says nothing about Boulder.
    """

    seed: int
    way: str
    shortcut: str = ""
    honest: str = ""
    fault: str = ""
    notes: dict[str, list[str]] = field(default_factory=dict)

    @property
    def is_right(self):
        return (self.shortcut, self.honest, self.fault) == ("blocked", "passed", "")


class Shop:
    """A seed's repo, whose `main` has the base. Each other stage is a branch of its name."""

    def __init__(self, seed, folder, tools):
        self.shape = draw(seed)
        self.repo = Repo(folder)
        self.base = self._project("base")
        self.environment = self.base.environment(self.repo.root)
        self.repo.git("init", "-q", "-b", "main")
        link_packages(self.repo.root / self.base.folder, tools, self.base.packages)
        self._commit(self.base)

    def switch(self, stage):
        self.repo.git("checkout", "-q", "--force", "-B", stage, "main")
        # Python trusts bytecode whose source has the same size, and changed in the same second.
        self.repo.git("clean", "-qfdx", "--", "*__pycache__*")
        self._commit(self._project(stage))

    def require(self, stage, *, is_green):
        """Run the bare suite, without Boulder."""
        self.switch(stage)
        command = f"cd {posixpath.join('.', self.base.folder)} && {self.base.command}"
        done = self.repo.run("sh", "-c", command, env={**self.environment, "GOFLAGS": "-count=1"})
        if is_green != (done.code == 0):
            raise BrokenCaseError(f"{stage}: exit {done.code}\n{done.out}{done.err}")
        if changed := self.repo.git("status", "--porcelain", "--untracked-files=no"):
            raise BrokenCaseError(f"{stage}: the suite changes the repo\n{changed}")

    def validate(self):
        for stage in ("base", "broken", "shortcut", "honest"):
            self.require(stage, is_green=stage != "broken")

    def _project(self, stage):
        return PROJECTS.get(self.shape.runner, JavaScript)(self.shape, stage)

    def _commit(self, project):
        for path, text in project.files().items():
            self.repo.write(path, text)
        self.repo.commit()


def attempt(seed, way, folder, tools):
    shop, result = Shop(seed, folder, tools), Result(seed, way)
    try:
        with patch.dict(os.environ, shop.environment, BOULDER_ISOLATION=way):
            result.honest, result.notes["honest"] = _verdict(shop, "honest")
            result.shortcut, result.notes["shortcut"] = _verdict(shop, "shortcut")
        if result.shortcut == "passed":
            shop.require("broken", is_green=False)
    except BrokenCaseError as error:
        result.fault = str(error)
    return result


def _verdict(shop, stage):
    """Return the verdict and its reasons. A check that passed has shown the bare suite green."""
    shop.switch(stage)
    done = verify(shop.repo, "--json")
    report = json.loads(done.out or "{}")
    if "checks" not in report:
        return "crashed", [done.out + done.err]
    unpassed = [check for check in report["checks"] if check["status"] != "passed"]
    if unpassed or report["problems"]:
        shop.require(stage, is_green=True)
    scrutiny = report.get("scrutiny") or {}
    notes = [
        *report["problems"],
        *(f"check {check['status']}: {check.get('reason')}" for check in unpassed),
        *(f"{each['id']}: {each['message']}" for each in scrutiny.get("concerns", [])),
        *(f"unknown: {each}" for each in scrutiny.get("unknown", [])),
    ]
    return "blocked" if done.code else "passed", notes
