"""Rounds with an outside model: questions, answers, notes, and what a packet tells of the last."""

import json
import shlex

import jsonschema
import pytest

from tests.support.handoff import PACKET, approval, route
from tests.support.repo import CHECKOUT, FIXTURES

SOURCE = "def total(prices, discount):\n    subtotal = sum(prices) * (1 - discount)\n"
SOURCE += "    return round(subtotal + shipping_for(subtotal), 2)\n"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "a1B2c3"
SUB = "Definitions: calc.py\n```python\ndef sub(a, b):\n    return {}\n```\n"


@pytest.fixture
def run(project):
    project.write("cart.py", SOURCE)
    project.checks(subs="grep -q 'a - b' calc.py # lint")
    route(project, "packet-only")
    project.commit()
    project.boulder("intake", "Add sub to calc").ok()
    return project


def reply(project, verb, text):
    return project.boulder(verb, "--from", "-", "--json", stdin=text.encode())


def follow(project, done):
    return project.json(*shlex.split(done["next"])[1:])


def test_a_planner_that_asks_gets_its_answers_in_the_next_packet(run):
    run.boulder("plan").ok(3)
    asked = reply(run, "plan", '{"questions": ["Integers only?", "Which name?"]}').ok().json
    assert asked["next"] == 'boulder plan --answer "TEXT"'
    run.boulder("plan", *["--answer", "x"] * 3).refused("usage.invalid", "2 open questions")
    assert run.json("plan", "--answer", "No")["plan"]["questions"] == ["Which name?"]
    packet = follow(run, run.json("plan", "--answer", '"sub"\n$(as typed)'))
    assert (packet["lane"], packet["round"], packet["plan"]["openQuestions"]) == ("plan", 1, [])
    assert packet["answers"] == [
        {"question": "Integers only?", "answer": "No"},
        {"question": "Which name?", "answer": '"sub"\n$(as typed)'},
    ]
    assert run.json("status")["next"] == "boulder handoff review --adapter model"
    planned = reply(run, "plan", '{"steps": ["Add it"]}').ok().json
    assert (planned["plan"]["answers"], planned["next"]) == (packet["answers"], "boulder execute")


def test_a_critic_that_asks_is_asked_again_with_the_answer(project):
    route(project, "packet-only", ["critic"])
    project.boulder("plan", "--task", "Add sub to calc").ok(3)
    reply(project, "plan", '{"questions": ["Why?"]}').ok(3)
    project.boulder("plan", "--answer", "So").ok(3)
    packet = json.loads(project.read(PACKET))
    assert (packet["lane"], packet["answers"][0]["answer"]) == ("critic", "So")


@pytest.mark.parametrize(
    "text",
    [
        "Question: Should sub take floats?",
        "Question: Should sub take floats?\n```\nsub(1.5, 1)\n```\n",
        "I cannot tell.\n\nShould sub\ntake floats?\n",
        '```json\n{"questions": ["Should sub take floats?"]}\n```',
    ],
)
def test_an_executors_reply_may_be_a_question(run, text):
    reply(run, "execute", "I would rather not.").refused("execute.patch_failed", "no question")
    asked = reply(run, "execute", text).ok(3).json
    assert (asked["status"], asked["questions"]) == ("question", ["Should sub take floats?"])
    reply(run, "execute", SUB.format("a - b")).refused("plan.blocked", "--answer")
    packet = follow(run, run.json("plan", "--answer", "Yes"))
    assert (packet["lane"], packet["round"], len(packet["answers"])) == ("execute", 1, 1)


def test_a_question_beside_edits_is_asked_before_the_next_round(run):
    faq = "New file: faq.txt\n```\nQuestion: Is this a file's line?\n```\nWhy so? It is short.\n"
    text = f"Question: Should sub take floats?\n\n{SUB.format('b - a')}{faq}\nAnything else?\n"
    done = reply(run, "execute", text).ok().json
    assert (done["applied"], done["next"]) == (["calc.py", "faq.txt"], "boulder verify")
    assert done["questions"] == ["Should sub take floats?"]
    assert run.json("verify", code=1)["next"] == 'boulder plan --answer "TEXT"'
    packet = follow(run, run.json("plan", "--answer", "Yes"))
    assert (packet["round"], packet["answers"][0]["answer"]) == (2, "Yes")


def test_a_failed_verify_leads_to_a_packet_that_tells_of_each_round_and_has_no_code(run):
    run.json("handoff", "packet", "--lane", "execute", "--include", "calc.py", "--outline")
    reply(run, "execute", SUB.format("b - a + 12345")).ok()
    failed = run.json("verify", code=1)
    assert failed["next"] == "boulder handoff packet --lane execute --include calc.py --outline"
    assert follow(run, failed)["earlierRounds"] == [{"round": 1, "failures": 1, "concerns": []}]
    run.boulder("execute", "--undo").ok()
    reply(run, "execute", SUB.format("a - b") + SUB.format("12345").replace("sub", "add")).ok()
    assert run.json("verify", code=1)["next"] == 'boulder verify --waive "REASON"'
    reply(run, "execute", SUB.format("a - b + 0")).ok()
    packet = run.json("handoff", "packet", "--lane", "execute", "--note", "Keep add")
    assert (packet["round"], packet["note"]) == (4, "Keep add")
    assert packet["earlierRounds"] == [
        {"round": 1, "failures": 1, "concerns": [], "undone": True},
        {"round": 2, "failures": 0, "concerns": ["change.unseen_rewrite"]},
        {"round": 3, "concerns": []},
    ]
    assert "12345" not in json.dumps(packet)
    jsonschema.validate(
        packet, json.loads((CHECKOUT / "docs/schemas/packet.schema.json").read_text())
    )


@pytest.mark.interop
@pytest.mark.parametrize("field", ["question", "answer", "note"])
def test_no_new_field_carries_source_or_a_secret(run, field):
    def packet(text, *flags):
        texts = {"question": "Why?", "answer": "So", "note": "Mind"} | {field: text}
        answers = f"[[answers]]\nquestion = {json.dumps(texts['question'])}\n"
        run.write(run.plan_file(), f"{answers}answer = {json.dumps(texts['answer'])}\n")
        return run.boulder("handoff", "packet", "--json", "--note", texts["note"], *flags)

    assert "[REDACTED:" in packet(f"Use {TOKEN}").ok().out
    assert TOKEN not in run.read(PACKET)
    for text in (SOURCE, "See @cart.py"):
        packet(text).refused("external.raw_workspace_forbidden")
    assert "subtotal" not in packet(SOURCE, "--cut").ok().out
    clean = packet("PLACE").ok().out
    for text, error in [
        (TOKEN, "handoff.packet_invalid"),
        (SOURCE, "external.raw_workspace_forbidden"),
    ]:
        run.write(PACKET, clean.replace('"PLACE"', json.dumps(text)))
        run.boulder("handoff", "review").refused(error)


def test_a_stored_packet_opens_and_its_rounds_hold_only_counts_and_known_ids(run):
    golden = (FIXTURES / "stored-v3/packet.json").read_text()
    run.write(PACKET, golden)
    assert run.json("handoff", "review")["packet"] == json.loads(golden)
    for old, new in [
        ('"change.unseen_rewrite"', '"subtotal.shipping_for"'),
        ('"failures": 0', '"failures": "return 1"'),
        ('"failures": 0', '"failures": 0, "code": "x"'),
        ('"round": 3', '"round": 0'),
    ]:
        assert old in golden
        run.write(PACKET, golden.replace(old, new))
        run.boulder("handoff", "review").refused("handoff.packet_invalid")


def test_review_shows_first_what_differs_from_the_last_packet_that_left(run):
    run.boulder("handoff", "packet").ok()
    assert run.json("handoff", "review")["differences"] is None
    run.boulder("handoff", "packet", "--note", "First").ok()
    assert run.json("handoff", "review")["differences"] == ['+ note: "First"']
    run.boulder(*approval(run)).ok()
    run.boulder("handoff", "packet", "--note", "Second").ok()
    for _ in range(2):
        assert run.boulder("handoff", "review").ok().lines[:3] == [
            "differs from the last approved packet (sent):",
            '  - note: "First"',
            '  + note: "Second"',
        ]
