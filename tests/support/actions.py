"""Stands in for GitHub: its events, expressions, checkouts and artifacts. Scripts run for real."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import yaml

from tests.support.repo import Repo

WORKFLOW = ".github/workflows/boulder.yml"
LABEL = "boulder-policy-change"
_TOKEN = re.compile(r"'[^']*'|[A-Za-z_][\w.*-]*\(?|&&|\|\||!(?!=)")
_OPERATORS = {"&&": " and ", "||": " or ", "!": " not "}
_FUNCTIONS = {
    "always": lambda: True,
    "cancelled": lambda: False,
    "contains": lambda items, item: item in items,
    "format": str.format,
    "hashFiles": lambda *patterns: "0" * 64,
}


def evaluate(expression, context):
    def as_python(token):
        if token[0].startswith("'"):
            return repr(token[0][1:-1])
        if token[0].endswith("("):
            return token[0]
        return _OPERATORS.get(token[0]) or repr(context.get(token[0], ""))

    return eval(_TOKEN.sub(as_python, expression), dict(_FUNCTIONS))


def fill(text, context):
    def value(match):
        found = evaluate(match[1], context)
        return json.dumps(found) if isinstance(found, bool) else str(found)

    return re.sub(r"\$\{\{ (.*?) \}\}", value, str(text))


class Actions:
    """`remote` is a bare repo. `skipped` names the steps that a test has no need to run."""

    def __init__(self, remote, folder, secret="", skipped=("Install Boulder",)):
        self.remote, self.folder, self.secret, self.skipped = remote, folder, secret, skipped
        self.runs = []
        self.log = ""

    def push(self):
        context = {"github.event_name": "push", "secrets.BOULDER_SIGNING_KEY": self.secret}
        return self._play(self.remote.git("rev-parse", "main"), context)

    def pull_request(self, branch, action="synchronize", labels=(), label=""):
        """As from a fork: with no secret and no variable."""
        context = {
            "github.event_name": "pull_request",
            "github.base_ref": "main",
            "github.event.number": 7,
            "github.event.action": action,
            "github.event.label.name": label,
            "github.event.pull_request.labels.*.name": list(labels),
            "github.event.pull_request.head.sha": self.remote.git("rev-parse", branch),
        }
        return self._play(self._merged(branch), context)

    def merge_queue(self, branch, labels=()):
        base = self.remote.git("rev-parse", "main")
        context = {
            "github.event_name": "merge_group",
            "github.event.merge_group.base_sha": base,
            "github.event.merge_group.head_ref": f"refs/heads/gh-readonly-queue/main/pr-7-{base}",
            "labels": list(labels),
        }
        return self._play(self._merged(branch), context)

    def _merged(self, branch):
        work = self.remote.clone()
        work.git("merge", "-q", "--no-ff", "-m", "Merge", f"origin/{branch}")
        work.git("push", "-qf", "origin", "HEAD:refs/pull/7/merge")
        return work.git("rev-parse", "HEAD")

    def _play(self, commit, context):
        """Whether each job that ran passed."""
        workflow = yaml.safe_load(self.remote.git("show", f"{commit}:{WORKFLOW}"))
        head = context.get("github.event.pull_request.head.sha")
        self.runs.append((head, fill(workflow["run-name"], context).strip()))
        self.log, jobs = "", workflow["jobs"]
        shards = []
        for number, check in enumerate(jobs["verify"]["strategy"]["matrix"]["check"]):
            own = {"matrix.check": fill(check, context), "strategy.job-index": number}
            shards.append(self._job(workflow, "verify", commit, context | own))
        context["needs.verify.result"] = "success" if all(shards) else "failure"
        [last] = [name for name, job in jobs.items() if fill(job.get("if"), context) == "true"]
        return {"verify": shards, last: self._job(workflow, last, commit, context)}

    def _job(self, workflow, name, commit, context):
        checkout, passed = self.remote.clone(), True
        checkout.git("fetch", "-q", "origin", "+refs/pull/*:refs/remotes/pull/*")
        checkout.git("checkout", "-q", "--detach", commit)
        temp = self._runner_folder(checkout, context)
        context = context | {"runner.temp": str(temp)}
        for step in workflow["jobs"][name]["steps"]:
            given = {key: fill(value, context) for key, value in step.get("with", {}).items()}
            self._act(step.get("uses", ""), given, checkout)
            is_due = passed and "run" in step and step["name"] not in self.skipped
            if is_due and evaluate(step.get("if", "always()"), context):
                declared = workflow["env"] | step.get("env", {})
                env = {key: fill(value, context) for key, value in declared.items()}
                passed = self._run(checkout, fill(step["run"], context), env, temp)
        return passed

    def _runner_folder(self, checkout, context):
        """With Boulder as its step leaves it, and a `gh` that answers for this pull request."""
        temp = Repo(checkout.root.with_suffix(".temp"))
        head = context.get("github.event.pull_request.head.sha")
        temp.write("runs", "".join(f"{name}\n" for sha, name in self.runs if sha == head))
        temp.write("labels", "".join(f"{label}\n" for label in context.get("labels", ())))
        answer = f'*/runs?head_sha={head}*) cat runs;; *"/pulls/7 "*) cat labels;; *) exit 1;;'
        temp.write("bin/gh", f'#!/bin/sh\ncd {temp.root}\ncase "$*" in {answer} esac\n').chmod(
            0o755
        )
        # No step may change the machine that the tests run on.
        temp.write("bin/sudo", "#!/bin/sh\nexit 127\n").chmod(0o755)
        temp.write("path", f"{temp.root}/bin\n")
        if "Install Boulder" in self.skipped:
            (temp.root / "boulder").symlink_to(sys.prefix)
        return temp.root

    def _act(self, uses, given, checkout):
        artifacts = self.folder / str(len(self.runs))
        if "upload-artifact" in uses:
            for file in checkout.root.glob(given["path"]):
                shutil.copy(file, Repo(artifacts / given["name"]).root)
        elif "download-artifact" in uses and artifacts.exists():
            shutil.copytree(artifacts, given["path"])
        for key in given:
            assert not key.endswith("-file") or (checkout.root / given[key]).is_file()

    def _run(self, checkout, script, env, temp):
        added = reversed(Path(temp / "path").read_text().split())
        env |= {
            "CI": "true",
            "PATH": os.pathsep.join([*added, os.environ["PATH"]]),
            "BOULDER_HOME": str(temp / "home"),
            "RUNNER_TEMP": str(temp),
            "npm_config_prefix": str(temp),
            "GITHUB_PATH": str(temp / "path"),
            "GITHUB_STEP_SUMMARY": str(temp / "summary"),
            "GITHUB_SHA": checkout.git("rev-parse", "HEAD"),
        }
        done = checkout.run("bash", "-e", "-c", script, env=env)
        self.log += done.out + done.err
        return done.code == 0


def adopt(project, home, folder, **options):
    """Sets the project up as a new team would, and gives it a remote with Actions."""
    project.boulder("init", "--bare", "--ci", "github").ok()
    project.boulder("evidence", "trust", "ci").ok()
    project.commit("Adopt Boulder")
    remote = project.clone("--bare")
    project.git("remote", "add", "origin", str(remote.root))
    secret = (home / "boulder/signing-key.pem").read_text()
    return Actions(remote, folder / "artifacts", secret, **options)


def propose(project, files, branch="change", start="main"):
    project.git("switch", "-qC", branch, start)
    for path, text in files.items():
        project.write(path, text)
    project.commit()
    project.git("push", "-qf", "origin", branch)
    return branch
