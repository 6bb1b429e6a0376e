"""The gate accepts an honest change, and rejects each shortcut with its own finding."""

import shutil

import pytest

from tests.support.repo import ADDS

WITH_A_RECORD_ON_MAIN = pytest.mark.parametrize("change", ["recorded"], indirect=True)
CHECKS = {"adds": "grep -q 'a + b' calc.py", "script": "sh check.sh", "other": "true"}


@pytest.fixture
def change(project, request):
    """On a branch, with an edit that is not yet verified. Main trusts our key."""
    project.checks(**CHECKS)
    project.write("check.sh", "test -e calc.py\n")
    project.boulder("evidence", "trust", "me").ok()
    if getattr(request, "param", None) == "recorded":
        project.inherited = project.json("verify", "--record")["record"]["path"]
    project.commit()
    project.git("switch", "-qc", "change")
    project.append("calc.py", "# edited\n")
    return project


def seal(repo):
    path = repo.json("verify", "--record")["record"]["path"]
    repo.commit()
    return path


def gate(repo, *flags, base="main"):
    """The ids of the findings that fail it."""
    done = repo.boulder("evidence", "check", "--base", base, *flags, "--json")
    failing = [each["id"] for each in done.json["findings"] if each["severity"] == "fail"]
    assert (done.json["passed"], done.code) == (not failing, int(bool(failing)))
    return [name.removeprefix("gate.") for name in failing]


@WITH_A_RECORD_ON_MAIN
def test_no_result_then_an_honest_one_then_a_stale_one(change):
    assert gate(change) == ["no_result"]
    seal(change)
    assert gate(change) == gate(change.clone(), base="origin/main") == []
    change.append("calc.py", "# later\n")
    assert gate(change) == ["stale"]


def test_the_gate_says_why_a_verify_left_no_record(change):
    def reason():
        findings = change.json("evidence", "check", "--base", "main", code=1)["findings"]
        return findings[0]["message"]

    assert "There is no result" in reason()
    change.boulder("verify").ok()
    assert "whose last verify passed. Run `boulder verify --record`" in reason()
    for _ in ("with no record", "with a stale one"):
        change.write("calc.py", "broken")
        assert "nothing was recorded" in change.boulder("verify", "--record").ok(1).out
        assert "whose last verify FAILED (adds). Mend that first." in reason()
        change.write("calc.py", f"{ADDS}# mended\n")
        seal(change)


@pytest.mark.parametrize(
    ("source", "findings"), [(ADDS + "# fine\n", []), ("broken", ["failed"] * 3)]
)
def test_a_validly_signed_failure(change, source, findings):
    change.write("calc.py", source)
    change.boulder("verify")
    change.boulder("evidence", "sign", "evidence/results").ok()
    assert gate(change) == findings


@pytest.mark.parametrize("whose", ["own", "inherited"])
@WITH_A_RECORD_ON_MAIN
def test_an_altered_record(change, whose):
    own = seal(change)
    assert gate(change) == []
    path = own if whose == "own" else change.inherited
    change.write(path, change.read(path).replace('"payload": "eyJf', '"payload": "IHsi'))
    assert gate(change) == ["record_altered"]


@WITH_A_RECORD_ON_MAIN
def test_a_deleted_record(change):
    seal(change)
    assert gate(change) == []
    change.git("rm", "-q", change.inherited)
    assert gate(change) == ["record_deleted"]


def test_a_key_that_the_change_itself_trusts(change, home, monkeypatch):
    monkeypatch.setenv("BOULDER_HOME", str(home / "agent"))
    seal(change)
    assert gate(change) == ["untrusted_key"]
    change.boulder("evidence", "trust", "agent").ok()
    seal(change)
    assert gate(change) == gate(change, "--accept-policy-change") == ["self_trusted_key"]
    monkeypatch.setenv("BOULDER_HOME", str(home / "boulder"))
    seal(change)
    assert gate(change) == []


@pytest.mark.parametrize(
    ("checks", "findings"),
    [
        (CHECKS | {"adds": "true"}, ["check_changed", "definition_differs"]),
        ({"script": "sh check.sh", "other": "true"}, ["check_dropped", "check_missing"]),
        (
            CHECKS | {"adds": {"run": CHECKS["adds"], "required": False}},
            ["check_dropped", "failed"],
        ),
    ],
)
def test_a_check_dropped_or_replaced(change, checks, findings):
    if "failed" in findings:
        change.write("calc.py", "broken")
    change.checks(**checks)
    seal(change)
    assert gate(change) == findings
    accepted = change.boulder("evidence", "check", "--base", "main", "--accept-policy-change").ok()
    assert CHECKS["adds"] in accepted.out


@pytest.mark.parametrize(
    ("check", "file", "passing"),
    [
        ({"run": "pytest -q"}, "test_it.py", "def test_it():\n    assert 1 == 1\n"),
        pytest.param(
            {
                "run": "node --test --test-reporter=junit --test-reporter-destination=j.xml",
                "junit": "j.xml",
            },
            "it.test.js",
            "require('node:test')('it', () => require('assert').ok(1 == 1))\n",
            marks=[pytest.mark.interop, pytest.mark.exhaustive],
        ),
    ],
    ids=["pytest", "node"],
)
def test_a_signed_true_or_a_signed_failure_does_not_stand_for_the_tests(
    change, needs, check, file, passing
):
    needs(check["run"].split()[0])
    change.checks(tests=check)
    change.write(file, passing)
    change.append(".gitignore", "j.xml\n")
    seal(change)
    assert gate(change, base="HEAD") == []
    change.write(file, passing.replace("== 1", "== 2"))
    change.boulder("verify").ok(1)
    change.boulder("evidence", "sign", "evidence/results").ok()
    assert gate(change, base="HEAD") == ["failed"]
    change.checks(tests="true")
    change.boulder("verify", "--record", "--waive", "Not needed").ok()
    assert gate(change, base="HEAD") == ["check_changed", "definition_differs"]


def test_three_shards_add_up_and_two_do_not(change, tmp_path, monkeypatch):
    change.commit()
    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv("BOULDER_HOME", str(tmp_path / "no-key"))
    for number, name in enumerate(CHECKS):
        assert gate(change, "--results", tmp_path / "all") == (
            ["check_missing"] * (3 - number) if number else ["no_result"]
        )
        job = change.clone()
        assert job.json("verify", "--base", "origin/main", "--only", name)["signed"] is False
        shutil.copytree(job.root / "evidence/results", tmp_path / "all" / name)
    assert gate(change, "--results", tmp_path / "all") == []
    assert gate(change) == ["no_result"]


@pytest.mark.parametrize("flags", [[], ["--base", "develop"]], ids=["default", "chosen"])
@pytest.mark.parametrize("tip_blocks", [True, False])
def test_verify_and_the_gate_judge_a_concern_by_the_policy_of_the_bases_tip(
    project, flags, tip_blocks
):
    def set_policy(blocks):
        block = '[scrutiny]\nblock = ["change.suppressed"]\n' if blocks else ""
        project.write("boulder.toml", config + block)
        return project.commit()

    config, base = project.read("boulder.toml"), flags[-1] if flags else "main"
    project.boulder("evidence", "trust", "me").ok()
    project.git("switch", "-qC", base)
    fork = set_policy(not tip_blocks)
    set_policy(tip_blocks)
    project.git("switch", "-qc", "change", fork)
    project.append("calc.py", "import os  # noqa: F401\n")
    done = project.json("verify", "--record", *flags, code=int(tip_blocks))
    concerns = {each["id"]: each["blocking"] for each in done["scrutiny"]["concerns"]}
    assert concerns["change.suppressed"] == tip_blocks
    project.boulder("evidence", "sign", "evidence/results").ok()
    assert gate(project, base=base) == (["failed"] if tip_blocks else [])


def test_a_base_that_a_shallow_clone_lacks(change):
    seal(change)
    assert gate(change.clone(), base="origin/main") == []
    assert gate(change.clone("--depth=1"), base="origin/main") == ["base_missing"]
    assert gate(change.clone("--depth=1", "--no-single-branch"), base="origin/main") == [
        "base_missing"
    ]


def test_the_first_adoption_needs_a_maintainer(repo):
    repo.commit()
    repo.git("switch", "-qc", "adopt")
    repo.checks(tests="true")
    repo.boulder("evidence", "trust", "me").ok()
    seal(repo)
    assert gate(repo) == ["no_policy"]
    assert gate(repo, "--accept-policy-change") == []


def test_a_change_to_what_a_check_calls_warns(change):
    change.write("calc.py", ADDS)
    change.write("check.sh", "true\n")
    seal(change)
    [finding] = change.json("evidence", "check", "--base", "main")["findings"]
    assert (finding["id"], finding["severity"]) == ("gate.callee_changed", "warn")


def test_require_run_sees_a_later_edit_on_a_stacked_branch_and_outlasts_a_rebase(main):
    main.write("boulder.toml", 'require-run = ["rates.txt"]\n' + main.read("boulder.toml"))
    rates = [f"{number}\n" for number in range(20)]
    main.write("rates.txt", "".join(rates))
    main.commit()
    main.git("switch", "-qc", "change")
    main.boulder("plan", "--task", "Add a rate", "--allow", "rates.txt").ok()
    main.append("rates.txt", "20\n")
    seal(main)
    main.git("switch", "-q", "main")
    main.write("rates.txt", "".join(rates[1:]))
    main.commit()
    main.git("switch", "-qc", "stacked", "change")
    main.git("rebase", "-q", "main")
    main.write("notes.txt", "")
    seal(main)
    assert gate(main) == []
    main.append("rates.txt", "21\n")
    seal(main)
    assert gate(main) == ["run_required"]


@pytest.mark.parametrize(("is_first_in_a_run", "findings"), [(True, []), (False, ["run_required"])])
def test_require_run_sees_an_earlier_edit_under_a_later_run(main, is_first_in_a_run, findings):
    main.write("boulder.toml", 'require-run = ["rates.txt"]\n' + main.read("boulder.toml"))
    main.write("rates.txt", "1\n")
    main.commit()
    main.git("switch", "-qc", "first")
    if is_first_in_a_run:
        main.boulder("intake", "Add a rate").ok()
    main.append("rates.txt", "2\n")
    seal(main)
    main.git("switch", "-qc", "second")
    for rate in "34":
        main.boulder("intake", f"Add rate {rate}").ok()
        main.append("rates.txt", f"{rate}\n")
        seal(main)
        assert gate(main) == findings
