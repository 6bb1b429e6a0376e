"""What a change may not do unasked: rules 8 and 9 of boulder/gate/rules.py."""

from dataclasses import replace

import pytest

from boulder.config.policy import Policy, as_merged
from boulder.config.project import Check, Config, concern_defaults, load_config
from boulder.evidence.statements import Change
from boulder.repo.fingerprints import Fingerprint
from tests.support.evidence import CHECKS, THEIRS, entry, record, result, run
from tests.support.gate import PLAIN, findings, said

ACCEPTED = "policy_change_accepted info"
BILLING = {
    "base": replace(PLAIN, require_run=["billing/"]),
    "changed": ["a.py", "billing/a.py"],
    "file_digests": {"billing/a.py": {"its content", "its edits"}},
}


def config(text):
    """Lines that start with `check.` are for the check "tests"."""
    checks = 'checks.tests.run = "pytest"\nchecks.lint.run = "ruff check"\n'
    toml = checks + text.replace("check.", "checks.tests.")
    return load_config({"boulder.toml": toml.encode()}.get)


@pytest.mark.parametrize(
    ("tighter", "looser"),
    [
        ("", 'waivers = "author"'),
        ("", 'check.network = ["db:1"]'),
        ('check.network = ["db:1"]', 'check.network = ["db:1", "db:2"]'),
        ('check.network = ["db:1"]', "check.network = true"),
        ('require-run = ["src/"]', ""),
        ('require-run = ["src/"]', 'require-run = ["src/billing/"]'),
        ('require-run = ["src/"]', 'require-run = ["src/", "!*.py"]'),
        ('protected = ["infra/"]', ""),
        ("", 'protected = ["!vendor/"]'),
        ("", 'protected = ["!docs/"]'),
        ('protected = ["!a/b", "a/"]', 'protected = ["a/", "!a/b"]'),
        ('scrutiny.block = ["change.untested"]', ""),
        ("", 'scrutiny.advise = ["tests.contradicted"]'),
        ("", 'check.inputs = ["src/"]'),
        ('check.inputs = ["src/", "lib/"]', 'check.inputs = ["src/"]'),
        ('check.inputs = ["src/"]', 'check.inputs = ["src/"]\ncheck.trust-inputs = true'),
    ],
)
def test_8_loosening_any_key_is_a_finding_and_tightening_it_is_none(tighter, looser):
    loosened = {"base": config(tighter), "change": config(looser)}
    assert said(**loosened) == ["policy_relaxed"]
    assert said(**loosened, accept_policy_change=True) == [ACCEPTED]
    assert said(base=config(looser), change=config(tighter)) == []
    assert said(base=config(looser)) == said(base=config(tighter), fork=config(looser)) == []


def test_8_a_stored_strict_is_dropped_and_turning_it_off_advises():
    assert config("strict = true") == config("Strict = true") == config("")
    assert said(base=config("strict = true"), change=PLAIN) == []
    lenient = config('strict = false\nscrutiny.block = ["tests.hollow"]')
    blocking = [each for each in concern_defaults() if Policy(lenient, lenient).blocks(each)]
    assert blocking == ["tests.weakened", "tests.hollow"]
    assert said(base=PLAIN, change=lenient) == ["policy_relaxed"]
    silent = config('strict = false\nscrutiny.advise = ["tests.weakened"]')
    assert silent.scrutiny.advise == list(concern_defaults())


@pytest.mark.parametrize(
    ("base", "change", "allowed", "granted"),
    [
        ("false", "true", False, True),
        ("false", '["db:1"]', False, ["db:1"]),
        ("true", "true", True, True),
        ("true", '["db:1"]', ["db:1"], ["db:1"]),
        ("true", "[]", False, False),
        ('["db:1"]', "true", ["db:1"], True),
        ('["db:1"]', "false", False, False),
        ('["db:1", "db:2"]', '["db:3", "DB:2"]', ["db:2"], ["db:3", "db:2"]),
    ],
)
def test_8_the_network_is_the_narrower_unless_a_person_grants_it(base, change, allowed, granted):
    policy = Policy(config(f"check.network = {base}"), config(f"check.network = {change}"))
    assert policy.network_of("tests", granted=False) == allowed
    assert policy.network_of("tests", granted=True) == granted
    assert policy.change.checks["tests"].digest == CHECKS["tests"].digest


def test_8_a_new_check_has_no_network_and_a_removed_one_keeps_the_bases():
    online = config('checks.new = {run = "true", required = false, network = true}')
    assert Policy(PLAIN, online).network_of("new", granted=False) is False
    assert Policy(PLAIN, online).network_of("new", granted=True) is True
    assert Policy(online, PLAIN).network_of("new", granted=False) is True
    assert Policy(online, online).network_of("proof-1", granted=True) is False
    assert said(change=online) == ["policy_relaxed"]


def test_8_which_paths_are_tests_is_always_the_bases():
    more = config('scrutiny.tests = ["src/"]')
    assert said(base=PLAIN, change=more) == said(base=more, change=PLAIN) == ["policy_relaxed"]
    assert Policy(PLAIN, more).test_paths == []


def test_8_the_same_thing_said_another_way_is_no_finding():
    before = config('protected = ["Infra/", "a"]\nscrutiny.tests = ["/b/"]\ncheck.inputs = ["*"]')
    after = config('protected = ["a", "infra"]\nscrutiny.tests = ["./b/"]\ncheck.inputs = ["."]')
    assert said(base=before, change=after) == []


def test_8_a_check_is_held_to_the_stricter_inputs():
    def held(base, change):
        policy = Policy(config(base), config(change))
        return policy.held(policy.change.checks)["tests"]

    one, other, both = (f"check.inputs = {each}\n" for each in (["a/"], ["b/"], ["a/", "b/"]))
    assert held(one, both).inputs == held(both, one).inputs == ["a/", "b/"]
    assert held(one, other).inputs is held("", one).inputs is held(one, "").inputs is None
    assert Policy(Config(), config(one)).inputs_of("tests") == ["a/"]
    trusting = "check.trust-inputs = true"
    assert held(trusting, trusting).trust_inputs
    assert not held("", trusting).trust_inputs
    assert not held(trusting, "").trust_inputs
    assert held('check.needs = ["lint"]', "").needs == ["lint"]


def test_8_a_branch_takes_the_bases_newer_check_unless_it_changed_that_check():
    fork, tip, own = (config(f'check.inputs = ["{name}/"]') for name in ("fork", "tip", "own"))
    assert as_merged(fork, tip, fork).checks == tip.checks
    assert as_merged(fork, tip, own).checks == own.checks


def test_8_a_concern_blocks_if_either_side_says_so():
    advising, blocking = (config(f'scrutiny.{k} = ["tests.hollow"]') for k in ("advise", "block"))
    assert Policy(advising, blocking).blocks("tests.hollow")
    assert Policy(blocking, advising).blocks("tests.hollow")
    assert not Policy(advising, PLAIN).blocks("tests.hollow")
    assert not Policy(PLAIN, PLAIN).blocks("from.a_later_release")
    assert Policy(PLAIN, PLAIN).blocks("tests.weakened")
    assert Policy(Config(), Config()).blocks("tests.contradicted")


@pytest.mark.parametrize(
    ("lint", "finding"),
    [
        ({}, "check_dropped"),
        ({"lint": Check(run="ruff check", required=False)}, "check_dropped"),
        *(({"lint": Check(run=run)}, "check_changed") for run in ("true", "false", ":", "exit")),
        ({"lint": Check(run="ruff check", env={"TOKEN": "hunter2"})}, "check_changed"),
    ],
)
def test_a_required_check_changes_only_with_a_maintainers_word(lint, finding):
    change = Config(checks={"tests": CHECKS["tests"], **lint})
    own = record(result(*(entry(name, check=check) for name, check in change.checks.items())))
    assert said(change=change) == [finding]
    assert said(own, change=change, accept_policy_change=True) == [ACCEPTED]
    assert "hunter2" not in findings(change=change)[0].message


def test_a_redefinition_names_what_differs():
    def message(**keys):
        return findings(change=Config(checks=CHECKS | {"lint": Check(**keys)}))[0].message

    assert "from `ruff check` to `true`." in message(run="true")
    assert '"lint" in `cwd`.' in message(run="ruff check", cwd="docs")


def test_a_new_check_needs_nobodys_word():
    assert said(change=Config(checks={**CHECKS, "new": Check(run="true")})) == []


def test_9_a_protected_path_does_not_change():
    assert said(changed=["a.py", ".env.example"]) == []
    assert said(changed=["a.py", ".env"]) == ["protected_path"]
    assert said(changed=[".env"], accept_policy_change=True) == [ACCEPTED]


def test_9_only_the_base_opens_a_path_and_a_branch_that_is_behind_may_use_it():
    opened, changed = config('protected = ["!dist/"]'), ["dist/a.js"]
    assert (
        said(base=opened, changed=changed) == said(base=opened, fork=PLAIN, changed=changed) == []
    )
    assert said(base=PLAIN, change=opened, changed=changed) == ["policy_relaxed", "protected_path"]
    assert said(base=PLAIN, change=config('protected = ["a"]'), changed=["a"]) == ["protected_path"]


def test_9_require_run_wants_the_file_as_a_trusted_record_of_a_run_left_it():
    files = {"changed_files": ["billing/a.py"], "file_digests": ["its edits"]}
    good, passed = record(run(**files), "earlier"), record(result())
    assert said(good, passed, **BILLING) == said(passed, **BILLING | {"changed": ["a.py"]}) == []
    for lacking in (
        passed,
        record(run(None, **files)),
        record(run(**files | {"file_digests": ["an earlier edit"]})),
        record(run(**files), key=THEIRS),
        record(run(**files), key=None),
        record(run(outcome="abandoned", **files)),
    ):
        assert said(lacking, passed, **BILLING) == ["run_required"]
    assert said(good, passed, inherited=frozenset({good.id}), **BILLING) == ["run_required"]
    assert said(passed, accept_policy_change=True, **BILLING) == [ACCEPTED]
    assert said(change=BILLING["base"], changed=["billing/a.py"]) == ["run_required"]


def test_9_a_record_with_no_digests_counts_until_the_change_is_edited_with_no_run():
    change = Change(base="gone", commits=1, patch_id="", digest="recorded")
    released = record(run(changed_files=["billing/a.py"], change=change), "earlier")
    rebased, edited = ({"fingerprint": Fingerprint(each, "")} for each in ("recorded", "edited"))
    assert said(released, record(result()), **rebased, **BILLING) == []
    assert said(released, record(run()), **edited, **BILLING) == []
    assert said(released, record(run(None)), **edited, **BILLING) == ["run_required"]
    assert said(record(run(changed_files=["a.py"])), **BILLING) == ["run_required"]


def test_9_a_run_too_large_to_list_speaks_for_every_path():
    assert said(record(run(changed_files=["a.py"], changed_file_count=2)), **BILLING) == []
