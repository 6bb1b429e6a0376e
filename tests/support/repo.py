"""A real folder or git repo to run Boulder in."""

import base64
import io
import json
import os
import re
import resource
import subprocess
import time
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from boulder.commands.argv import run_argv

CHECKOUT = Path(__file__).parents[2]
FIXTURES = CHECKOUT / "fixtures"
ADDS = "def add(a, b):\n    return a + b\n"


@dataclass
class Done:
    code: int
    out: str
    err: str

    def __post_init__(self):
        # On a busy machine any command may be slow enough to say so.
        self.err = re.sub(r"(?m)^boulder: still running after .*\n", "", self.err)

    def ok(self, code=0):
        assert self.code == code, self.out + self.err
        return self

    @property
    def json(self):
        assert self.err == ""
        return json.loads(self.out)

    @property
    def lines(self):
        return self.out.splitlines()

    def refused(self, error_id, *words):
        """Exactly one error line with this id and these words, and nothing else."""
        assert re.fullmatch(rf"ERROR {re.escape(error_id)}: .+\n", self.err), self.out + self.err
        assert (self.code, self.out) == (2 if error_id == "usage.invalid" else 1, "")
        for word in words:
            assert word in self.err
        return self


class Repo:
    def __init__(self, root):
        root.mkdir(parents=True, exist_ok=True)
        self.root = root.resolve()

    def write(self, path, content):
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content if isinstance(content, bytes) else content.encode())
        return target

    def append(self, path, text):
        self.write(path, self.read(path) + text)

    def read(self, path):
        return (self.root / path).read_text()

    def checks(self, **checks):
        """Write a boulder.toml. Each check is a command, or a dict of its keys."""
        tables = {name: c if isinstance(c, dict) else {"run": c} for name, c in checks.items()}
        lines = [
            line
            for name, table in tables.items()
            for line in (f"[checks.{name}]", *(f"{k} = {json.dumps(v)}" for k, v in table.items()))
        ]
        self.write("boulder.toml", "\n".join(lines) + "\n")

    def git(self, *args):
        return self.run("git", *args).ok().out.strip()

    def commit(self, message="Change"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def clone(self, *options):
        target = self.root.with_name(f"clone-{os.urandom(3).hex()}")
        self.git("clone", "-q", *options, f"file://{self.root}", str(target))
        return Repo(target)

    def run(self, *argv, stdin=b"", env=None, **options):
        done = subprocess.run(
            argv,
            cwd=self.root,
            input=stdin,
            env=os.environ | (env or {}),
            capture_output=True,
            check=False,
            **options,
        )
        return Done(done.returncode, *(text.decode() for text in (done.stdout, done.stderr)))

    def start(self, *argv, stdin=None):
        pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(argv, cwd=self.root, text=True, start_new_session=True, **pipes)

    def boulder(self, *args, stdin=b""):
        """What `run("boulder", ...)` does, without the cost of starting Python."""
        out, err = io.BytesIO(), io.BytesIO()
        streams = {"stdin": io.BytesIO(stdin), "stdout": out, "stderr": err}
        wrapped = {name: io.TextIOWrapper(stream) for name, stream in streams.items()}
        with chdir(self.root), patch.multiple("sys", **wrapped):
            code = run_argv([str(arg) for arg in args])
        return Done(code, out.getvalue().decode(), err.getvalue().decode())

    def json(self, *args, code=0):
        return self.boulder(*args, "--json").ok(code).json

    def files(self):
        """Every file's bytes, those of git and Boulder too."""
        paths = [p for p in self.root.rglob("*") if p.is_file() and "__pycache__" not in p.parts]
        return {str(path.relative_to(self.root)): path.read_bytes() for path in paths}

    def statement(self, path):
        document = json.loads(self.read(path))
        return (
            json.loads(base64.b64decode(document["payload"])) if "payload" in document else document
        )

    def plan_file(self):
        return f".boulder/runs/{self.json('status')['run']}/plan.toml"


def capped():
    """For `preexec_fn`: the process dies past 400 MiB or 30 CPU seconds."""
    resource.setrlimit(resource.RLIMIT_DATA, (400 * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def finish(process):
    out, err = process.communicate(timeout=120)
    return Done(process.returncode, out, err)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.01)


def is_running(pid):
    """A zombie has ended, though nobody in a container may collect it."""
    try:
        return Path(f"/proc/{int(pid)}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
