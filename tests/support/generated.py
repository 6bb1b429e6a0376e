"""The committed files that are made from the code. `nox -s generate` writes them."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from boulder.config.project import ProjectFile
from boulder.config.user import UserConfig
from boulder.handoff.packet import Packet
from boulder.profiles.models import Profile
from boulder.profiles.store import HandwrittenProfile
from tests.support.repo import CHECKOUT, Done

SCHEMAS = {
    "config": ProjectFile,
    "user-config": UserConfig,
    "profile": Profile,
    "profile-toml": HandwrittenProfile,
    "packet": Packet,
}
TRANSCRIPT = CHECKOUT / "evidence/workflow-profiles/cli-qa.txt"
PACKET = ".boulder/handoffs/gajae-code.json"
COMMANDS = f"""\
profile resolve --json
profile resolve --task research
profile resolve --profile missing --json
profile list
profile show
handoff packet --adapter gajae-code --json
handoff review --packet {PACKET}
handoff send --adapter gajae-code
handoff send --packet {PACKET} --approve-external --approval-code <review-code>
handoff send --packet {PACKET} --approve-external --approval-code <review-code>
handoff packet --task @src/index.ts
profile use research-default
profile save team
profile export team --out team.json
profile import team.json --as copy
quickstart
pipeline
export
"""


def schema_path(name):
    return CHECKOUT / f"docs/schemas/{name}.schema.json"


def schema(name):
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | SCHEMAS[name].model_json_schema(), indent=2) + "\n"


def transcript():
    parts = ["Written by `nox -s generate`, in an empty folder. What varies is in <brackets>.\n"]
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("work", "bin"):
            Path(scratch, name).mkdir()
        Path(scratch, "bin/git").symlink_to(shutil.which("git"))
        env = {"HOME": scratch, "BOULDER_HOME": f"{scratch}/home", "PATH": f"{scratch}/bin"}
        env |= {name: os.environ[name] for name in ["KF_RULE_CACHE_DIR"] if name in os.environ}
        code = "no code yet"
        for line in COMMANDS.splitlines():
            argv = [sys.executable, "-m", "boulder", *line.replace("<review-code>", code).split()]
            done = subprocess.run(
                argv, cwd=f"{scratch}/work", env=env, capture_output=True, text=True, check=False
            )
            code = next(iter(re.findall(r"approval-code: (\w+)", done.stdout)), code)
            err = Done(done.returncode, done.stdout, done.stderr).err
            said = (done.stdout + (err and f"[stderr] {err}")).replace(code, "<review-code>")
            parts.append(f"$ boulder {line}\n{said}[exit {done.returncode}]\n")
    text = re.sub(r"\b[0-9a-f]{12,}\b", "<id>", "\n".join(parts))
    return re.sub(r"(?m)^(expires|secret-rules): .*", r"\1: <\1>", text)


if __name__ == "__main__":
    for path, content in {
        TRANSCRIPT: transcript(),
        **{schema_path(n): schema(n) for n in SCHEMAS},
    }.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
