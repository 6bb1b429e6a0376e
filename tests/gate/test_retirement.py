"""A retired key counts for what had merged, and for nothing after."""

from datetime import UTC, datetime

import pytest

from boulder.errors import BoulderError
from boulder.evidence.keys import (
    TRUSTED_KEYS,
    Trust,
    parse_trust,
    public_key,
    with_key,
    with_key_retired,
)
from boulder.evidence.records import examine
from boulder.evidence.store import distrust, why_distrusted
from boulder.gate.audit import arrivals, in_time
from boulder.gate.classification import Commit
from boulder.repo.git import Git
from boulder.repo.workspace import State
from tests.support.evidence import OURS, THEIRS, envelope, result
from tests.support.repo import FIXTURES

OUR_KEY, THEIR_KEY = public_key(OURS), public_key(THEIRS)


def test_a_leaver(main, home, monkeypatch):
    def merge(name):
        main.write(name, name)
        path = main.json("verify", "--record")["record"]["path"]
        main.commit(name)
        return path

    def gate():
        done = main.boulder("evidence", "check", "--base", "HEAD~", "--json")
        return [each["id"] for each in done.json["findings"] if each["severity"] == "fail"]

    main.boulder("evidence", "retire", "mee").refused("evidence.not_found", '"me"')
    assert main.json("evidence", "retire", "me")["retired"]
    assert not main.json("evidence", "retire", "me")["retired"]
    merge("goodbye")
    assert gate() == []
    assert "retired" in distrust(State(main.root), Git(main.root))
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2001-01-01T00:00:00Z")
    merge("afterwards")
    assert gate() == ["gate.untrusted_key"]
    main.write("bare", "")
    main.commit()
    commits = reversed(main.clone().json("evidence", "audit", code=1)["commits"])
    assert [(c["status"], c["untrusted"]) for c in commits] == [
        *[("verified", False)] * 2,
        ("no-record", True),
        ("no-record", False),
    ]
    listed = [record["status"] for record in main.json("evidence", "list")]
    assert listed == ["trusted", "trusted", "unknown-key"]


def test_listing_a_key_as_retired_does_not_make_it_trusted(project):
    project.boulder("verify", "--record").ok()
    project.commit()
    project.boulder("evidence", "trust", "stranger").ok()
    project.boulder("evidence", "retire", "stranger").ok()
    project.commit()
    assert project.json("evidence", "audit", code=1)["commits"][-1]["untrusted"]


def test_a_key_is_retired_under_every_name_and_its_name_can_be_used_again():
    data = with_key(with_key(b"# Ask first.\r\n[KEYS]\r\n", "a", OUR_KEY), "b", OUR_KEY)
    _, data = with_key_retired(data, "a")
    assert parse_trust(data) == Trust({}, {"a": [OUR_KEY]})
    with pytest.raises(BoulderError, match="retired"):
        with_key(data, "c", OUR_KEY)
    _, data = with_key_retired(with_key(data, "a", THEIR_KEY), "a")
    assert parse_trust(data) == Trust({}, {"a": [OUR_KEY, THEIR_KEY]})
    assert data.startswith(b"# Ask first.")


def test_a_key_that_is_both_listed_and_retired_is_retired():
    typed = f'keys.a = "{OUR_KEY.ssh} a@laptop"\nretired.b = "{OUR_KEY.ssh}"'
    assert parse_trust(typed.encode()) == Trust({}, {"b": [OUR_KEY]})


def test_the_stored_form():
    stored = (FIXTURES / "stored-v2" / "trusted-keys.toml").read_bytes()
    assert parse_trust(stored) == Trust({"ci": OUR_KEY}, {"leaver": [THEIR_KEY]})


def test_a_user_hears_what_the_gate_would_say_of_their_key():
    ours, theirs = Trust({"a": OUR_KEY}), Trust({"b": THEIR_KEY})
    assert why_distrusted(OUR_KEY, ours, ours) is None
    assert why_distrusted(OUR_KEY, theirs, ours) is None
    assert why_distrusted(OUR_KEY, ours, Trust()) is None
    assert "evidence trust NAME" in why_distrusted(OUR_KEY, theirs, theirs)
    assert "evidence trust NAME" in why_distrusted(None, theirs, theirs)
    assert TRUSTED_KEYS in why_distrusted(OUR_KEY, ours, theirs)
    assert "retired" in why_distrusted(OUR_KEY, ours, Trust({}, {"a": [OUR_KEY]}))


def test_a_signature_that_is_added_to_an_old_record_dates_from_then():
    trust = Trust({}, {"leaver": [OUR_KEY]})
    signed = envelope(result())
    found = examine(signed.to_bytes(), None, trust.all_keys)
    history = [Commit("", datetime.now(UTC), "", {found.id: blob}) for blob in ("bare", "signed")]

    def status(last):
        arrived = arrivals(history, {found.id: "signed"})
        return in_time([found], trust, arrived, {OUR_KEY: last})[0].status

    assert [status(last) for last in (0, 1, 2)] == ["unknown-key", "trusted", "trusted"]
    assert in_time([found], trust, {}, {OUR_KEY: 2})[0].status == "unknown-key"
