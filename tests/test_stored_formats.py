"""What users stored with a release opens whole. The golden files are never rewritten."""

import json
import shutil

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from boulder.evidence.keys import parse_keyring
from boulder.evidence.records import examine
from tests.support.repo import FIXTURES, Repo

STORED = FIXTURES / "stored-v1"


@pytest.fixture
def stored(tmp_path, home):
    shutil.copytree(STORED / "home", home / "boulder")
    repo = Repo(shutil.copytree(STORED / "workspace", tmp_path / "shop"))
    for file in FIXTURES.glob("records/*.json"):
        record = examine(file.read_bytes(), None, {})
        repo.write(f"evidence/records/{record.id}.json", file.read_bytes())
    return repo


def test_config_profiles_and_workflows(stored):
    doctor = stored.json("doctor")
    assert doctor["activeProfile"]["lanes"]["plan"]["adapter"] == "paste"
    assert {"local-model", "my-agent"} <= {adapter["id"] for adapter in doctor["adapters"]}
    assert stored.json("profile", "show", "copy")["lanes"] == doctor["activeProfile"]["lanes"]
    assert stored.json("plan", "--workflow", "comment")["plan"]["criteria"] == ["It has a comment"]


def test_an_open_run_with_its_results_can_be_recorded(stored):
    status = stored.json("status")
    assert (status["task"], status["evidence"]) == ("Add sub to calc", "fresh")
    record = stored.statement(stored.json("record")["path"])["predicate"]
    assert record["result"]["passedTests"] == ["tests", "lint", "proof-1"]
    assert record["failures"][0]["summary"] == "proof-1 failed"


def test_the_undo_journal(stored):
    stored.boulder("execute", "--undo").ok()
    assert "sub" not in stored.read("calc.py")


def test_the_packet_its_receipt_and_the_send_log(stored):
    [send] = stored.json("handoff", "log")
    assert send["outcome"] == "exported"
    assert json.loads(send["packet"])["task"]["objective"] == "Comment calc"
    # The receipt is read as far as its signature, which only its own user's secret can check.
    stored.boulder("handoff", "send", "--approve-external").refused(
        "handoff.review_required", "no review secret"
    )
    stored.boulder("handoff", "review").ok()


@pytest.mark.parametrize("kind", ["result", "run", "send"])
def test_records_lose_no_field(kind):
    keys = parse_keyring((STORED / "workspace/.boulder/trusted-keys.toml").read_bytes())
    record = examine((FIXTURES / f"records/{kind}.json").read_bytes(), None, keys)
    assert (record.kind, record.status, record.signer) == (kind, "trusted", "golden")
    assert_holds(record.predicate.to_json(), json.loads(record.signed.payload)["predicate"])


def test_a_record_with_digests_loses_no_field():
    record = examine((FIXTURES / "stored-v3/record.json").read_bytes(), None, {})
    assert_holds(record.predicate.to_json(), json.loads(record.signed.payload)["predicate"])
    assert (record.result.version, len(record.predicate.file_digests)) == (2, 2)
    assert record.result.waivers[0].has_digests


def test_a_record_with_an_executors_rounds_loses_no_field():
    record = examine((FIXTURES / "stored-v3/rounds.json").read_bytes(), None, {})
    assert_holds(record.predicate.to_json(), json.loads(record.signed.payload)["predicate"])
    assert [each.outcome for each in record.predicate.rounds] == ["refused", "passed"]


@pytest.fixture(params=["stored-v1", "stored-v2"])
def history(repo, request):
    """A repo as a release recorded it, without `strict`. Its branch has a waiver for a skip."""
    exported = (FIXTURES / "histories" / f"{request.param}.fast-export").read_bytes()
    repo.run("git", "fast-import", "--quiet", stdin=exported).ok()
    repo.git("switch", "-qf", "skip")
    return repo


def test_the_audit_still_calls_a_releases_commits_verified(history):
    statuses = [commit["status"] for commit in history.json("evidence", "audit")["commits"]]
    assert statuses == ["verified"] * int(history.git("rev-list", "--count", "HEAD"))


@pytest.mark.interop
def test_a_releases_waiver_counts_for_its_own_change_and_no_later_edit(history):
    history.git("switch", "-q", "main")
    history.write("notes.txt", "Moved on")
    history.commit()
    history.git("rebase", "-q", "main", "skip")
    [waiver] = history.json("verify")["waivers"]
    assert (waiver["reason"], bool(waiver["concerns"][0]["digest"])) == ("Flaky", True)
    history.write("test_shop.py", history.read("test_shop.py").replace("not free(1)", "True"))
    assert "test_paid" in history.json("verify", code=1)["problems"][0]


def assert_holds(read, stored):
    """All that was stored is there, at any depth. A later release may add keys."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(read[key], value)
    elif isinstance(stored, list):
        for pair in zip(read, stored, strict=True):
            assert_holds(*pair)
    else:
        assert read == stored


def test_a_signing_key(stored, home):
    """Made from a fixed seed, since no private key is committed."""
    formats = (
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.NoEncryption(),
    )
    pem = Ed25519PrivateKey.from_private_bytes(bytes(32)).private_bytes(*formats)
    (home / "boulder/signing-key.pem").write_bytes(pem)
    assert (
        stored.json("evidence", "key")["keyid"]
        == "SHA256:tAXFyTXI8xtDaujAEcwJslAYc9/6FKcUkd2Lw0xDhPo"
    )
