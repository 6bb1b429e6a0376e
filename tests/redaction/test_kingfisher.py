import random
import sys
from pathlib import Path

import pytest

from boulder.redaction import kingfisher
from boulder.redaction.redactor import Redacted, Redactor
from tests.support.secret_corpus.values import make

ROOT = Path("/srv/shop")
# A vendor that only Kingfisher knows.
TOKEN = make("shippo_live_{h40}", random.Random(0))


@pytest.fixture
def unloaded(monkeypatch):
    """Loads anew, and leaves the process's own scanner as it was."""
    monkeypatch.setattr(kingfisher, "load", kingfisher.load.__wrapped__)


def test_it_adds_vendors_and_needs_no_home_to_write_to(monkeypatch):
    pytest.importorskip("kingfisher_sdk")
    monkeypatch.setenv("HOME", "/dev/null")
    texts = ["plain", f"배송 값 {TOKEN}를 바꿔요", "src/auth/token.py", f"Rotate {TOKEN}."]
    assert not any(result.kinds for result in Redactor(ROOT).redact_all(texts))

    redactor = Redactor(ROOT, scan=True)
    once = [result.text for result in redactor.redact_all(texts)]
    assert once == [text.replace(TOKEN, "[REDACTED:shippo-api-token]") for text in texts]
    assert redactor.redact_all(once) == [Redacted(text, []) for text in once]
    assert redactor.engines == ["boulder", "kingfisher"]


def test_without_the_extra_our_rules_run_and_it_is_not_claimed(unloaded, monkeypatch):
    monkeypatch.setitem(sys.modules, "kingfisher_sdk", None)
    redactor = Redactor(ROOT, scan=True)
    assert redactor.redact("kim@acme.test").kinds == ["email"]
    assert redactor.engines == ["boulder"]


def test_a_scanner_that_fails_midway_is_not_claimed(monkeypatch):
    class Broken:
        def scan(self, text):
            raise RuntimeError("out of scratch space")

    monkeypatch.setattr(kingfisher, "load", Broken)
    redactor = Redactor(ROOT, scan=True)
    assert redactor.redact("kim@acme.test").kinds == ["email"]
    assert redactor.engines == ["boulder"]


def test_a_packet_loads_the_rules_for_what_could_be_a_token(folder):
    pytest.importorskip("kingfisher_sdk")
    assert not kingfisher.may_find_something(["Make step 12 of parseQueryString faster."])
    packet = folder.json("handoff", "packet", "--task", f"Rotate {TOKEN}.")
    assert packet["task"]["objective"] == "Rotate [REDACTED:shippo-api-token]."


def test_a_review_runs_the_rules_whatever_the_guess_was(folder, monkeypatch):
    pytest.importorskip("kingfisher_sdk")
    monkeypatch.setattr(kingfisher, "may_find_something", lambda texts: False)
    folder.boulder("handoff", "packet", "--task", f"Rotate {TOKEN}.").ok()
    folder.boulder("handoff", "review").refused("handoff.packet_invalid", "shippo")
