"""How far a record is believed, from its bytes alone."""

import base64
import json
from dataclasses import replace

import pytest

from boulder.evidence.keys import public_key
from boulder.evidence.records import Signed, examine, sign
from tests.support.evidence import KEYS, OURS, THEIRS, entry, envelope, record, result, run

SIGNED = envelope(result())
[(OUR_ID, OUR_SIGNATURE)] = SIGNED.signatures


def status(signed, keys=KEYS):
    return examine(signed.to_bytes(), signed.id, keys).status


def status_with(**changes):
    document = json.loads(SIGNED.to_bytes()) | changes
    return examine(json.dumps(document).encode(), None, KEYS).status


def test_a_trusted_key_id_with_a_zeroed_signature_is_refused():
    assert status(SIGNED) == "trusted"
    assert status(replace(SIGNED, signatures=((OUR_ID, bytes(64)),))) == "invalid"


def test_a_signature_does_not_move_to_another_payload():
    assert status(replace(SIGNED, payload=envelope(result()).payload)) == "invalid"


def test_a_stranger_who_names_a_trusted_key_is_refused():
    [(their_id, signature)] = sign(SIGNED.payload, THEIRS).signatures
    assert status(replace(SIGNED, signatures=((their_id, signature),))) == "unknown-key"
    assert status(replace(SIGNED, signatures=((OUR_ID, signature),))) == "invalid"


def test_the_key_id_is_only_a_hint():
    keys = {"theirs": public_key(THEIRS), **KEYS}
    for hint in ("", public_key(THEIRS).id):
        signed = replace(SIGNED, signatures=((hint, OUR_SIGNATURE),))
        found = examine(signed.to_bytes(), None, keys)
        assert (found.status, found.signer, found.id) == ("trusted", "ours", signed.id)


def test_one_good_signature_among_sixteen_counts_and_more_are_refused():
    def among(number):
        return replace(SIGNED, signatures=(("", bytes(64)),) * (number - 1) + SIGNED.signatures)

    assert [status(among(number)) for number in (2, 16, 17)] == ["trusted", "trusted", "invalid"]


def test_no_signature_and_no_key_give_no_trust():
    assert status(Signed(SIGNED.payload)) == status_with(signatures=[]) == "unsigned"
    assert examine(SIGNED.payload + b"\r\n", SIGNED.id, KEYS).status == "unsigned"
    assert status(SIGNED, {}) == "unknown-key"


def test_a_record_under_another_name_is_refused():
    assert examine(SIGNED.to_bytes(), SIGNED.id[:16], KEYS).status == "trusted"
    refused = examine(SIGNED.to_bytes(), "0" * 64, KEYS)
    assert (refused.id, refused.status, refused.result) == ("0" * 64, "invalid", None)


def test_the_signature_is_over_dsses_own_encoding():
    message = b"DSSEv1 28 application/vnd.in-toto+json 2 {}"
    assert sign(b"{}", OURS).signatures == ((OUR_ID, OURS.sign(message)),)
    assert OUR_ID.startswith("SHA256:")


@pytest.mark.parametrize("spaces", range(3))
def test_base64_needs_no_padding(spaces):
    signed = sign(SIGNED.payload + b" " * spaces, OURS)
    assert b"=" in signed.to_bytes()
    assert examine(signed.to_bytes().replace(b"=", b""), signed.id, KEYS).status == "trusted"


def test_both_base64_alphabets_are_read_and_nothing_else():
    for _ in range(30):
        signed = envelope(result())
        typed = base64.urlsafe_b64encode(signed.signatures[0][1]).decode().rstrip("=")
        payload = base64.urlsafe_b64encode(signed.payload).decode().rstrip("=")
        assert status_with(payload=payload, signatures=[{"sig": typed}]) == "trusted"
    assert status_with(payload=f"{payload[:8]}****{payload[8:]}", signatures=[]) == "invalid"


@pytest.mark.parametrize("kind", ["application/json", "text/plain"])
def test_another_payload_type_is_refused(kind):
    assert status_with() == "trusted"
    assert status_with(payloadType=kind) == "invalid"


def test_a_signed_statement_must_be_about_one_tree():
    document = json.loads(SIGNED.payload)
    tree = document["subject"][0]
    changes = [{}, {"subject": []}, {"subject": [tree, tree]}, {"_type": "a"}, {"_type": "z"}]
    signed = [sign(json.dumps(document | change).encode(), OURS) for change in changes]
    assert [status(each) for each in signed] == ["trusted"] + ["invalid"] * 4


def test_only_a_verified_run_vouches_for_its_result():
    assert record(run()).result
    assert record(run(outcome="abandoned")).result is None
    failed = run().replace(result=result(entry("tests", "failed")))
    assert record(failed).status == "invalid"


def test_a_result_vouches_only_for_its_passes_and_a_failed_one_for_none():
    entries = [entry("tests"), entry("lint", "not-run"), entry("lint", "timeout")]
    assert list(result(*entries, result="WARNED").passes) == ["tests"]
    assert result(*entries, result="FAILED").passes == {}
