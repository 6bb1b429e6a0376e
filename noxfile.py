"""`nox -s verify` is Boulder's session, wired as in any repo. The rest are this repo's own."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nox

import boulder

NPM_TOOLS = (
    *("@openai/codex@0.177.3", "@anthropic-ai/claude-code@2.1.358", "@google/gemini-cli@0.72.0"),
    *("pnpm@10", "turbo@2", "typescript@5"),
    *("jest@30", "mocha@12", "vitest@4", "@vitest/coverage-v8@4"),
)
PYTHON_TOOLS = ("django", "psycopg[binary]", "poetry", "pre-commit", "uv")
FIXTURES = Path(__file__).parent / "fixtures"

boulder.add_session()


def install_tools(session):
    tools = session.cache_dir.absolute() / "tools"
    npm = ("npm", "install", "--silent", "--ignore-scripts", "--prefix", tools)
    session.run(*npm, *NPM_TOOLS, external=True)
    session.run(sys.executable, "-m", "venv", tools / "py", external=True)
    session.run(tools / "py/bin/pip", "install", "-q", *PYTHON_TOOLS, external=True)
    return tools


@nox.session(python=False)
def demo(session):
    """Take the sample repo through all five verbs: a shortcut is refused, and the fix is proved."""
    with tempfile.TemporaryDirectory(prefix="boulder-demo-") as scratch:
        repo = shutil.copytree(FIXTURES / "sample-repo", Path(scratch, "durations"))
        shutil.copytree(FIXTURES / "sample-change", Path(scratch, "replies"))
        # A key and a git identity of its own, so that the demo touches nothing of yours.
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        env = {"PATH": path, "HOME": scratch, "BOULDER_HOME": f"{scratch}/keys"}
        env |= {name: os.environ[name] for name in ("TERM", "NO_COLOR") if name in os.environ}
        Path(scratch, ".gitconfig").write_text("[user]\nname = Demo\nemail = demo@example.invalid")

        def say(caption):
            print(f"\n\n== {caption}", flush=True)

        def run(line, exits=0):
            print(f"\n$ {line}", flush=True)
            code = subprocess.run(shlex.split(line), cwd=repo, env=env, check=False).returncode
            if code != exits:
                session.error(f"`{line}` exited with {code}, not {exits}")

        say("1. A small repo adopts Boulder.")
        run("git init -q -b main")
        run("boulder init")
        run("boulder evidence trust demo")
        run("git add -A")
        run("git commit -qm 'Adopt Boulder'")

        say("2. A bug comes in, and gets a plan.")
        run("git switch -qc every-part")
        run("invoke intake 'parse_duration drops the minutes of 1h30m' --accept '1h30m is 5400'")
        run("invoke plan --allow durations.py --allow tests/")

        say("3. The first try breaks seconds, and guts their test. It is green, and is refused.")
        run("invoke execute --from ../replies/shortcut.md")
        run("git --no-pager diff -U1")
        run("invoke verify", exits=1)
        run("invoke execute --undo")

        say("4. The real fix has a test that fails without it. Boulder finds that out by itself.")
        run("invoke execute --from ../replies/fix.md")
        run("invoke verify")

        say("5. The record seals it, and prints the reviewer's page.")
        run("invoke record --lesson 'A duration may have several parts'")
        run("git add -A")
        run("git commit -qm 'Add up every part of a duration'")

        say("6. The gate lets it merge, and the audit accounts for it afterwards.")
        run("boulder evidence check --base main")
        run("git switch -q main")
        run("git merge -q every-part")
        run("boulder evidence audit")


@nox.session(python=False, default=False)
def interop(session):
    """Test with real test runners, package managers, agents and verifiers, and test installing."""
    tools = install_tools(session)
    env = {
        "BOULDER_TEST_TOOLS": str(tools),
        "BOULDER_TEST_CODEX": str(tools / "node_modules/.bin/codex"),
    }
    pytest = [sys.executable, "-m", "pytest", "-q", "-n", "auto", "-m", "interop"]
    session.run(*pytest, *session.posargs, env=env)


@nox.session(default=False)
def bench(session):
    """Measure Boulder beside invoke, turbo and in-toto. `-- redaction` measures the redactor."""
    session.install(".[scan]", "in-toto")
    name, *flags = session.posargs or ["speed"]
    tools = session.cache_dir.absolute() / "bench"
    if name == "speed" and shutil.which("npm"):
        npm = ("npm", "install", "--silent", "--ignore-scripts", "--prefix", tools)
        session.run(*npm, "turbo@2", external=True)
    if name in ("shortcuts", "shapes"):
        tools = install_tools(session)
    env = {"BOULDER_TEST_TOOLS": str(tools)}
    session.run("python", "-m", f"tests.benchmarks.{name}", *flags, env=env)


@nox.session(default=False)
def mutation(session):
    """Break each rule of trust in every small way, and list the breaks that no test notices."""
    session.install("-e", ".[dev]", "mutmut~=3.10.0")
    session.run("mutmut", "run", *session.posargs)
    session.run("mutmut", "results")


@nox.session(python=False, default=False)
def generate(session):
    """Write the JSON Schemas, the handoff transcript and the pictures. Needs Chromium."""
    session.run(sys.executable, "-m", "tests.support.generated")
    session.run(sys.executable, "-m", "tests.support.pictures")
