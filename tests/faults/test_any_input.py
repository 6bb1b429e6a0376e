"""Any bytes give a value or a BoulderError, and no typed path leads outside."""

import json
import os
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boulder.checks import scripts
from boulder.commands.command import COMMANDS
from boulder.config.project import load_config
from boulder.config.user import UserConfig
from boulder.errors import BoulderError
from boulder.evidence.keys import parse_keyring
from boulder.evidence.records import examine
from boulder.handoff.packet import parse_packet
from boulder.handoff.preparing import included_files
from boulder.profiles.models import DEFAULT
from boulder.profiles.store import parse_json, parse_toml
from boulder.repo.documents import load_json, load_toml
from boulder.repo.patterns import Protected
from boulder.repo.workspace import Workspace
from boulder.runs.plan import parse_plan
from boulder.runs.run import Run
from tests.support.repo import FIXTURES, Repo


def golden(pattern):
    return sorted(FIXTURES.glob(pattern))[0].read_bytes()


def config(name):
    return lambda data: load_config({name: data}.get)


def script(read):
    return lambda data: read(data.decode(errors="replace"))


STATEMENT = json.dumps(Repo(FIXTURES).statement("records/run.json")).encode()
MANIFEST = b"name: @a/b\nverification:\n  - {name: a, command: &c b}\n"
MANIFEST += b"executors:\n  planning:\n    preferred: *c\n"
PARSERS = {
    "config": (config("boulder.toml"), golden("**/workspace/boulder.toml")),
    "pyproject": (config("pyproject.toml"), b'[tool.boulder]\nprotected = ["a/[b]*"]\n'),
    "manifest": (config("boulder.yaml"), MANIFEST),
    "user": (lambda d: UserConfig.parse(load_toml(d, "x", ""), "x", ""), golden("**/config.toml")),
    "profile-json": (lambda d: parse_json(d, "p", ""), golden("**/copy.json")),
    "profile-toml": (lambda d: parse_toml(d, "p", "", lambda _: DEFAULT), golden("**/team.toml")),
    "plan": (lambda d: parse_plan(d, ""), golden("**/plan.toml")),
    "run": (lambda d: Run.parse(load_json(d, "x", ""), "x", ""), golden("**/runs/*/run.json")),
    "packet": (lambda d: parse_packet(d, "", Protected()), golden("packets/typescript.json")),
    "envelope": (lambda d: examine(d, None, {}).summary, golden("records/run.json")),
    "statement": (lambda d: examine(d, None, {}).summary, STATEMENT),
    "keys": (parse_keyring, golden("**/trusted-keys.toml")),
    "noxfile": (script(scripts.nox_sessions), b"@nox.session(name='a')\ndef t(s): s.run('x')\n"),
    "package": (script(scripts.package_scripts), b'{"scripts": {"test": "npm run a*"}}'),
    "makefile": (script(scripts.make_targets), b"test: a\n\tmake b\n"),
}
SPLINTERS = st.binary(max_size=6) | st.sampled_from(
    [
        *(bytes([c]) for c in b"[]{}\"':,=\n\t\\*&!#-"),
        b"null",
        b"1e999",
        b"9" * 5000,
        b"\\ud800",
        b"\xff\xfe",
    ]
)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 12), SPLINTERS), min_size=1, max_size=3)


@pytest.mark.parametrize("name", PARSERS)
@settings(max_examples=200)
@given(edits=EDITS, noise=st.binary())
def test_every_parser(name, edits, noise):
    parse, data = PARSERS[name]
    for place, removed, inserted in edits:
        at = int(place * len(data))
        data = data[:at] + inserted + data[at + removed :]
    for attempt in (data, noise):
        try:
            parse(attempt)
        except BoulderError as error:
            assert error.message.strip()  # noqa: PT017


@pytest.fixture(scope="module")
def tangle(tmp_path_factory):
    top = Repo(tmp_path_factory.mktemp("tangle"))
    for path in ("root/.boulder/x", "root/a/b", "root/a/.env", "root/secrets/b", "outside/b"):
        top.write(path, "")
    (top.root / "root/out").symlink_to("../outside")
    (top.root / "root/a/in").symlink_to("../secrets")
    return top.root / "root"


PARTS = ["..", ".", "", "a", "b", "out", "in", "root", "outside", ".env", "SECRETS", "secrets", "~"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PARTS), min_size=1, max_size=4).map("/".join))
def test_an_include_reaches_only_plain_files_inside_the_root(tangle, typed):
    with suppress(BoulderError):
        for path in included_files(Workspace.at(tangle), [typed], Protected()):
            assert os.path.realpath(tangle / path) == str(tangle / path)
            assert path in ("a/b", ".boulder/x")


ODD = [
    "",
    " ",
    "-",
    "..",
    "a" * 5000,
    "[",
    "*" * 99,
    "a\nb",
    "²",
    "~nobody-here/x",
    "calc.py/x",
    "HEAD^{",
]


@pytest.mark.interop
@pytest.mark.parametrize("words", COMMANDS)
def test_an_odd_value_for_any_option_gives_a_result_or_one_error_line(project, words):
    project.boulder("intake", "Change calc").ok()
    options = [option for option in COMMANDS[words].options if option.value and option.key != "cwd"]
    needed = {option.flag: "fine" for option in options if option.required}
    needed |= {"--base": "main"} if words == "evidence check" else {}
    for option in options:
        for value in ODD:
            flags = [f"{flag}={text}" for flag, text in (needed | {option.flag: value}).items()]
            done = project.boulder(*words.split(), *flags)
            assert bool(done.out) != bool(done.err), flags
            assert done.err.count("\n") <= 1
    project.boulder("status").ok()
