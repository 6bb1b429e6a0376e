"""Jest, Vitest, Mocha and `node --test`, really run. Each must tell the same story."""

import json
import shutil
import subprocess
from dataclasses import dataclass

import pytest

from boulder.checks.runners import rerun_command
from tests.support.checks import Bench, assert_named_for_their_kinds, statuses, verdict

CALC = """
    exports.add = function (a, b) {
      return a + b;
    };
    exports.sub = function (a, b) {
      // never tested
      return a - b;
    };
"""
ADDS = "describe('calc', () => { it('adds', () => { assert.equal(calc.add(1, 2), 3); }); });\n"
OWN_REPORTER = "export default {test: {reporters: [['junit', {outputFile: 'own.txt'}]]}}"
PASSED = {"test/a.test.js::calc::adds": "passed"}


@dataclass
class Kind:
    command: str
    bail: str = ""
    imports: str = "const assert = require('assert'), calc = require('../calc.js');\n"
    source: str = CALC
    expected_failure: str = "it.skip"


KINDS = {
    "jest": Kind("jest", "--bail", expected_failure="it.failing"),
    "vitest": Kind(
        "vitest run",
        "--bail 1",
        "import assert from 'assert'; import * as calc from '../calc.js';\n"
        "import { describe, it } from 'vitest';\n",
        CALC.replace("exports.", "export const "),
        "it.fails",
    ),
    "mocha": Kind("mocha", "--bail"),
    "node": Kind(
        "node --test",
        imports=Kind.imports + "const { describe, it } = require('node:test');\n",
        expected_failure="it.todo",
    ),
}
every_runner = pytest.mark.parametrize("name", KINDS)


@pytest.fixture
def project(tmp_path, tools, real):
    real("node", "npm", "pnpm", "turbo")

    def make(name, tests, flags="", before=""):
        kind, bench = KINDS[name], Bench(tmp_path / "a project")
        manifest = {"name": "calc", "scripts": {"test": f"{before} {kind.command} {flags}"}}
        bench.write({"package.json": json.dumps(manifest), "calc.js": kind.source})
        bench.write({f"test/{file}.test.js": kind.imports + text for file, text in tests.items()})
        (bench.root / "node_modules").symlink_to(tools / "node_modules")
        return bench

    return make


@every_runner
def test_each_kind_of_result(project, name):
    kinds = (
        "describe.skip('later', () => { it('waits', () => {}); });\n"
        f"{KINDS[name].expected_failure}('is known', () => {{ assert.fail(); }});\n"
        "for (const who of ['kim-900101']) it(`greets ${who}`, () => assert.strictEqual(41, 42));\n"
    )
    tests = {"a": ADDS, "b": kinds, "c": "throw new Error('cannot load');\n"}
    bench = project(name, tests, KINDS[name].bail, "NODE_OPTIONS=--no-warnings")
    outcome = bench.run("npm test", keep_going=True)
    skipped = "test/b.test.js::later" + "::waits" * (name != "node")
    assert statuses(outcome) == PASSED | {
        skipped: "skipped",
        "test/b.test.js::is known": "skipped",
        "test/b.test.js::greets kim-900101": "failed",
        "test/c.test.js": "failed",
    }
    assert (outcome.status, outcome.runners, outcome.is_partial) == ("failed", (name,), False)
    failed = [case for case in outcome.cases if case.status == "failed"]
    greets, broken = sorted(failed, key=lambda case: case.id)
    assert (greets.file, greets.name) == ("test/b.test.js", "greets ${who}")
    assert greets.public_id == "test/b.test.js::greets ${who}"
    assert "41" in greets.detail
    assert "42" in greets.detail
    assert broken.is_load_error
    assert "cannot load" in broken.detail
    typed = rerun_command(outcome, greets)
    again = subprocess.run(typed, shell=True, cwd=bench.root, capture_output=True, check=False)
    assert again.returncode
    assert b"greets kim" in again.stdout + again.stderr


@every_runner
def test_selection_and_lines_in_a_folder(project, name):
    bench = project(name, {"a": ADDS, "b": "it('fails', () => assert.fail());\n"})
    bench.write({"unused.js": "// Nothing imports this.\nconsole.log(1);\n"})
    outcome = Bench(bench.root.parent).run(
        "pnpm test",
        check={"cwd": "a project"},
        files=["a project/test/a.test.js"],
        measure=["a project/calc.js", "a project/unused.js"],
    )
    assert statuses(outcome) == {"a project/test/a.test.js::calc::adds": "passed"}
    assert outcome.passed
    assert 2 in outcome.coverage.ran["a project/calc.js"]
    assert outcome.coverage.missed == {"a project/calc.js": {6}, "a project/unused.js": {2}}


@every_runner
def test_only_skips_is_no_pass(project, name):
    outcome = project(name, {"a": "it.skip('waits', () => {});\n"}).run("npm test")
    assert verdict(outcome) == ("not-run", "every test was skipped")


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("jest", "--passWithNoTests none"),
        ("vitest", "--passWithNoTests none"),
        ("mocha", "--dry-run"),
    ],
)
def test_no_test_is_no_pass(project, name, flags):
    outcome = project(name, {"a": ADDS}, flags).run("npm test")
    assert verdict(outcome) == ("not-run", "no test ran")


@pytest.mark.parametrize("name", ["jest", "mocha", "node"])
def test_leaving_early_is_no_pass(project, name):
    leaves = "it('leaves', () => process.exit(0));\nit('fails', () => assert.fail());\n"
    assert project(name, {"a": ADDS + leaves}).run("npm test").status == "not-run"


@pytest.mark.parametrize(
    ("name", "flags", "files"),
    [
        ("jest", "--json --outputFile=own.txt", {}),
        (
            "vitest",
            "",
            {"vitest.config.mjs": OWN_REPORTER},
        ),
        ("mocha", "--parallel --reporter xunit --reporter-option output=own.txt", {}),
        ("node", "--test-reporter=tap > own.txt", {}),
    ],
)
def test_the_projects_reporter_and_node_options_keep_working(
    project, monkeypatch, name, flags, files
):
    bench = project(name, {"a": "assert.equal(process.env.MINE, 'set');\n" + ADDS}, flags)
    bench.write({**files, "mine.cjs": "process.env.MINE = 'set';\n"})
    monkeypatch.setenv("NODE_OPTIONS", f'--require "{bench.root}/mine.cjs"')
    outcome = bench.run("npm test")
    assert (outcome.status, statuses(outcome)) == ("passed", PASSED)
    assert "adds" in (bench.root / "own.txt").read_text()


def test_turbo_runs_its_task_each_time(project, tmp_path):
    bench = project("node", {"a": ADDS}, f"&& echo ran >> {tmp_path}/runs")
    manifest = json.loads((bench.root / "package.json").read_text())
    bench.write({"package.json": json.dumps(manifest | {"packageManager": "npm@10.0.0"})})
    bench.write({"turbo.json": '{"tasks": {"test": {}}}', ".gitignore": ".turbo\nnode_modules\n"})
    quiet = {"TURBO_TELEMETRY_DISABLED": "1", "TURBO_NO_UPDATE_NOTIFIER": "1"}
    for _ in range(2):
        assert statuses(bench.run("turbo run test", quiet)) == PASSED
    assert (tmp_path / "runs").read_text() == "ran\nran\n"
    cached = bench.run("TURBO_FORCE=false turbo run test", quiet)
    assert verdict(cached) == ("not-run", "turbo answered from its cache")


@every_runner
def test_each_kind_of_failure(project, name):
    tests = [
        "it('assertion', () => assert.strictEqual(calc.add(1, 2), 4));",
        "it('assertion of a throw', () => assert.throws(() => calc.add(1, 2)));",
        "it('missing function', () => calc.absent());",
        "it('missing variable', () => absent);",
        "it('missing object', () => calc.absent.most);",
        "it('missing type', () => assert.strictEqual(typeof calc.absent, 'function'));",
        "it('missing file', () => process.chdir('absent'));",
        "it('error', () => calc.add(1n, 2));",
    ]
    if name in ("jest", "vitest"):
        tests += [
            "it('assertion by expect', () => expect(calc.add(1, 2)).toBeGreaterThan(4));",
            "it('missing by expect', () => expect(calc.absent).toBeDefined());",
        ]
    bench = project(name, {"a": "\n".join(tests)}, "--globals" * (name == "vitest"))
    assert_named_for_their_kinds(bench.run("npm test"), len(tests))


@every_runner
def test_only_the_asked_tests_run_and_a_run_can_stop_at_a_failure(project, name):
    rows = """describe('a (b)', () => {
        it('fails', () => assert.fail());
        it(`has ${Math.random()}`, () => {});
    });"""
    fails = "it('fails', () => assert.fail());"
    serial = {"jest": "-i", "vitest": "--no-file-parallelism", "node": "--test-concurrency=1"}
    bench = project(name, {"a": rows, "b": fails}, serial.get(name, ""))
    asked = ["test/a.test.js::a (b)::has ${Math.random()}"]
    outcome = bench.run("npm test", tests=asked, keep_going=True)
    assert (outcome.status, [case.public_id for case in outcome.cases]) == ("passed", asked)
    outcome = bench.run("npm test", keep_going=True, stop_at_first_failure=True)
    assert (len(outcome.tests("failed")), outcome.tests("skipped")) == (1, [])
    assert not outcome.is_partial


@pytest.mark.parametrize(
    ("name", "flags"), [("jest", "-u --changedSince main"), ("vitest", "--globals -u --changed")]
)
def test_a_trial_runs_unchanged_tests_and_updates_no_snapshot(project, name, flags):
    test = "it('adds', () => expect(calc.add(1, 2)).toMatchInlineSnapshot(`4`));"
    bench = project(name, {"a": test}, flags)
    commit = "git init -q && git add -A && git commit -qm Start"
    subprocess.run(commit, shell=True, cwd=bench.root, check=True)
    assert verdict(bench.run("npm test")) == ("not-run", "no test ran")
    outcome = bench.run("npm test", keep_going=True)
    assert [case.failure for case in outcome.cases] == ["assertion"]


def test_a_runner_that_a_test_starts_with_only_its_path_is_not_the_checks(project):
    nests = """
        const options = { env: { PATH: process.env.PATH } };
        const start = () => require('child_process').execSync('node --test inner.js', options);
        it('nests', () => assert.throws(start)).timeout(0);
    """
    bench = project("mocha", {"a": nests}).write({"inner.js": "throw new Error();"})
    assert statuses(bench.run("npm test")) == {"test/a.test.js::nests": "passed"}


@pytest.mark.parametrize(
    "command", ["npm test", pytest.param("pnpm run test:all", marks=pytest.mark.exhaustive)]
)
def test_a_test_script_that_names_a_runner_owes_a_report(project, command):
    bench = project("node", {"a": ADDS})
    scripts = {"test": "node --test", "test:all": "npm test"}
    bench.write({"package.json": json.dumps({"scripts": scripts})})
    assert bench.run(command).passed
    bench.write({".npmrc": f"script-shell={shutil.which('true')}\n"})
    assert verdict(bench.run(command)) == ("not-run", "node gave no sign that a test ran")


def test_the_users_own_npmrc_skips_nothing(project, home):
    bench = project("node", {"a": ADDS})
    (home / ".npmrc").write_text(
        f'script-shell = {shutil.which("true")}\nif-present=true\nnode-options="--test-only"\n'
    )
    assert statuses(bench.run("npm test")) == PASSED
    assert verdict(bench.run("npm run absent")) == ("not-run", "what it names was not found")


def test_a_vitest_that_would_watch_runs_once(project):
    bench = project("vitest", {"a": ADDS})
    bench.write({"vitest.config.mjs": "export default {test: {watch: true}}"})
    assert verdict(bench.run("node_modules/.bin/vitest", check={"timeout": 60})) == ("passed", None)


def test_what_only_node_24_has(project, program):
    tests = """
        it('is known', { expectFailure: true }, () => assert.fail());
        it('is kept', (t) => t.assert.snapshot(calc.add(1, 2)));
    """
    bench = project("node", {"a": tests})
    command = f"{program('node-24')} --test --test-update-snapshots"
    outcome = bench.run(command)
    assert {case.name: case.status for case in outcome.cases} == {
        "is known": "skipped",
        "is kept": "passed",
    }
    bench.write({"calc.js": CALC.replace("+", "*")})
    [case] = bench.run(command, keep_going=True, tests=["test/a.test.js::is kept"]).cases
    assert case.failure == "assertion"


@pytest.mark.parametrize("name", ["jest", "vitest", "mocha"])
def test_a_presumed_test_is_found_and_not_run(project, name):
    fails = "describe('a (b)', () => { it('costs $5?', () => { assert.fail(); }); });\n"
    presumed = ["test/b.test.js::a (b)::costs $5?", "test/b.test.js::is not there"]
    outcome = project(name, {"a": ADDS, "b": fails}).run("npm test", presumed=presumed)
    assert outcome.passed
    assert {case.id: case.is_presumed for case in outcome.cases} == {
        "test/a.test.js::calc::adds": False,
        presumed[0]: True,
    }
