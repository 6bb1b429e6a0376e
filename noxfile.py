"""`nox -s verify` is Boulder's session, wired as in any repo. The rest are this repo's own."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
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


@contextmanager
def sample_repo(session):
    """Yield a scratch folder, and a function that shows and runs a command in its sample repo."""
    with tempfile.TemporaryDirectory(prefix="boulder-demo-") as name:
        scratch = Path(name).resolve()
        repo = shutil.copytree(FIXTURES / "sample-repo", scratch / "durations")
        # A key and a git identity of its own, so that a demo touches nothing of yours.
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        env = {"PATH": path, "HOME": scratch, "BOULDER_HOME": scratch / "boulder"}
        inherited = ("TERM", "NO_COLOR", "KF_RULE_CACHE_DIR")
        env |= {name: os.environ[name] for name in inherited if name in os.environ}
        (scratch / ".gitconfig").write_text("[user]\nname = Demo\nemail = demo@example.invalid")

        def run(line, exits=0, *, gives_next=False):
            """With `gives_next`, return the command that it names as the next."""
            print(f"\n$ {line}", flush=True)
            out = subprocess.PIPE if gives_next else None
            argv = shlex.split(line)
            done = subprocess.run(argv, cwd=repo, env=env, stdout=out, text=True, check=False)
            print(done.stdout or "", end="", flush=True)
            if done.returncode != exits:
                session.error(f"`{line}` exited with {done.returncode}, not {exits}")
            return done.stdout and done.stdout.rpartition("next: ")[2].strip()

        yield scratch, run


def say(caption):
    print(f"\n\n== {caption}", flush=True)


def adopt_boulder(run):
    run("git init -q -b main")
    run("boulder init")
    run("boulder evidence trust demo")
    run("git add -A")
    run("git commit -qm 'Adopt Boulder'")


@nox.session(python=False)
def demo(session):
    """Take the sample repo through all five verbs: a shortcut is refused, and the fix is proved."""
    with sample_repo(session) as (scratch, run):
        shutil.copytree(FIXTURES / "sample-change", scratch / "replies")

        say("1. A small repo adopts Boulder.")
        adopt_boulder(run)

        say("2. A bug comes in, and gets a plan.")
        run("git switch -qc every-part")
        run("invoke intake 'parse_duration drops the minutes of 1h30m' --accept '1h30m is 5400'")
        run("invoke plan --allow durations.py --allow tests/")

        say("3. The first try breaks seconds, and guts their test. It is green, and is refused.")
        run("invoke execute --from ../replies/shortcut.md")
        run("git --no-pager diff -U1")
        run("invoke verify", exits=1)
        run("invoke execute --undo")

        say("4. The second try is wrong, and its test asks only for a result. Mutants show that.")
        run("invoke execute --from ../replies/loose.md")
        run("git --no-pager diff -U1")
        run("invoke verify")
        run("invoke execute --undo")

        say("5. The real fix has a test that fails without it. Boulder finds that out by itself.")
        run("invoke execute --from ../replies/fix.md")
        run("invoke verify")

        say("6. The record seals it, and prints the reviewer's page.")
        run("invoke record --lesson 'A duration may have several parts'")
        run("git add -A")
        run("git commit -qm 'Add up every part of a duration'")

        say("7. The gate lets it merge, and the audit accounts for it afterwards.")
        run("boulder evidence check --base main")
        run("git switch -q main")
        run("git merge -q every-part")
        run("boulder evidence audit")


@nox.session(python=False, default=False)
def route(session):
    """An outside planner gets only a packet, and a local executor works until it is verified."""
    with sample_repo(session) as (scratch, run):
        scripts = shutil.copytree(FIXTURES / "sample-route", scratch / "stand-ins")
        (scratch / "boulder").mkdir()
        (scratch / "boulder/config.toml").write_text(
            f"[adapters.outside-planner]\ncommand = ['sh', '{scripts}/planner.sh']\n\n"
            f"[adapters.local-executor]\ncommand = ['{sys.executable}', '{scripts}/executor.py']\n"
            "workspace = true\n"
        )
        (scratch / "durations/.boulder/profiles").mkdir(parents=True)
        shutil.copy(scripts / "split.toml", scratch / "durations/.boulder/profiles")

        say("1. A profile splits the planner from the executor. Scripts stand in for both models.")
        run("cat ../boulder/config.toml .boulder/profiles/split.toml")
        run("boulder profile use split")
        adopt_boulder(run)

        say("2. The planner is outside, so it gets a packet: the task, names and no source.")
        run("git switch -qc every-part")
        run("invoke intake 'parse_duration drops the minutes of 1h30m'")
        run("invoke plan", exits=3)

        say("3. A person reads the packet, and approves one send. The reply becomes the plan.")
        send = run("invoke handoff.review --adapter outside-planner", gives_next=True)
        run(run(send, gives_next=True))

        say("4. The executor sees the code, and no network. Round 1 cheats, and is sent back.")
        run("invoke execute")
        run("git --no-pager diff -U1")

        say("5. The signed result, and a record of what left and of each round.")
        run("invoke verify record")
        run("git add -A")
        run("git commit -qm 'Add up every part of a duration'")
        run("boulder evidence check --base main")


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
