"""Records, keys and signing, checked by an independent verifier where there is one."""

import base64
import hashlib
import json

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

from tests.support.handoff import approval
from tests.support.repo import FIXTURES


def verified_by_securesystemslib(text, pem):
    envelope = json.loads(text)
    key = SSlibKey.from_crypto(
        load_pem_public_key(pem.encode()), envelope["signatures"][0]["keyid"]
    )
    return Envelope.from_dict(envelope).verify([key], 1)


def altered(text):
    envelope = json.loads(text)
    payload = base64.b64decode(envelope["payload"]).replace(b'"tree"', b'"tre3"')
    return json.dumps(envelope | {"payload": base64.b64encode(payload).decode()})


def statuses(repo):
    return [record["status"] for record in repo.json("evidence", "list")]


def test_securesystemslib_verifies_each_kind_and_rejects_an_altered_one(project):
    project.boulder("handoff", "packet").ok()
    sent = project.json(*approval(project, "--adapter", "gajae-code"))
    done = project.json("verify", "--record")
    pem = project.boulder("evidence", "key").ok().out
    golden_pem = (FIXTURES / "records/key.pub").read_text()
    new = [
        (project.read(p), pem) for p in (sent["record"], done["evidence"], done["record"]["path"])
    ]
    golden = [(path.read_text(), golden_pem) for path in FIXTURES.glob("records/*.json")]
    assert len(golden) == 3
    for text, key in new + golden:
        assert verified_by_securesystemslib(text, key)
        with pytest.raises(VerificationError):
            verified_by_securesystemslib(altered(text), key)


def test_a_record_names_the_tree_and_is_named_by_its_payload(project):
    manifest = project.run("git", "ls-tree", "-r", "-z", "HEAD").out.encode()
    sealed = project.json("verify", "--record")["record"]
    payload = base64.b64decode(json.loads(project.read(sealed["path"]))["payload"])
    assert sealed["path"] == f"evidence/records/{hashlib.sha256(payload).hexdigest()}.json"
    assert json.loads(payload)["subject"] == [
        {"name": "tree", "digest": {"gitTree": project.git("rev-parse", "HEAD^{tree}")}},
        {"name": "tree.manifest", "digest": {"sha256": hashlib.sha256(manifest).hexdigest()}},
    ]


def test_a_records_status(project):
    path = project.json("verify", "--record")["record"]["path"]
    assert statuses(project) == ["unknown-key"]
    project.boulder("evidence", "trust", "me").ok()
    assert statuses(project) == ["trusted"]
    assert "signed by me" in project.boulder("evidence", "show", path).ok().out
    project.write(path, altered(project.read(path)))
    assert statuses(project) == ["invalid"]
    assert "altered" in project.boulder("evidence", "show", path).ok(1).out


def test_a_forged_result_never_becomes_a_signed_record(project):
    project.write("calc.py", "broken")
    project.commit()
    path = project.json("verify", code=1)["evidence"]
    forged = (
        json.dumps(project.statement(path))
        .replace("FAILED", "PASSED")
        .replace('"failed",', '"passed",')
    )
    project.write(path, forged)
    project.boulder("record").refused("evidence.invalid")
    (project.root / path).unlink()
    project.write(path[:-21] + hashlib.sha256(forged.encode()).hexdigest()[:16] + ".json", forged)
    assert project.json("record")["signed"] is False
    assert statuses(project) == ["unsigned"]


def test_ci_makes_no_key_and_only_sign_signs_later(project, home, monkeypatch):
    monkeypatch.setenv("CI", "true")
    assert "unsigned" in project.boulder("verify", "--record").ok().out
    project.boulder("evidence", "sign", "evidence/results").refused("evidence.key_missing")
    assert not list(home.rglob("*.pem"))
    monkeypatch.delenv("CI")
    project.append("calc.py", "# later\n")
    project.boulder("evidence", "sign", "evidence/results").refused("evidence.stale")
    project.git("checkout", "calc.py")
    project.boulder("evidence", "sign", "evidence/results").ok()
    assert sorted(statuses(project)) == ["unknown-key", "unsigned"]


def test_the_key_variable_signs_and_no_check_inherits_it(project, home, monkeypatch):
    own = project.json("evidence", "key")
    monkeypatch.setenv("BOULDER_SIGNING_KEY", (home / "boulder/signing-key.pem").read_text())
    (home / "boulder/signing-key.pem").write_text("damaged")
    project.checks(blind='test -z "$BOULDER_SIGNING_KEY"')
    result = json.loads(project.read(project.json("verify")["evidence"]))
    assert result["signatures"][0]["keyid"] == own["keyid"]
    monkeypatch.delenv("BOULDER_SIGNING_KEY")
    project.boulder("verify").refused("evidence.key_invalid")
    assert (home / "boulder/signing-key.pem").read_text() == "damaged"


def test_trust_keeps_comments_and_never_replaces_a_key(project):
    project.write(".boulder/trusted-keys.toml", "# ask first\n[keys]\n")
    project.boulder("evidence", "trust", "ci", "--key", FIXTURES / "records/key.pub").ok()
    project.boulder("evidence", "trust", "ci").refused("evidence.key_exists")
    project.boulder("evidence", "trust", "x", "--key", "calc.py").refused("evidence.key_invalid")
    assert project.read(".boulder/trusted-keys.toml").startswith(
        '# ask first\n[keys]\nci = "ssh-ed25519 '
    )
