"""Whatever a user typed is text once the Markdown is rendered."""

import html
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from boulder.evidence.records import examine
from boulder.evidence.statements import Concern, Waiver
from boulder.gate.markup import code, to_html, to_markdown, typed
from boulder.gate.page import result_text, review_text
from boulder.gate.review import (
    Alert,
    CheckRow,
    RecordedTask,
    Review,
    SentPacket,
    ShownWaiver,
    review_records,
)
from boulder.handoff.outbox import sends_in
from boulder.repo.patterns import ProtectedFromChange
from tests.support.evidence import CHECKS, entry, record, result, run
from tests.support.repo import FIXTURES

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *("@team", "@org/team", "#123", "org/repo#1", "GH-7", "a@b.example", ":tada:", "$x$", "&amp;"),
    *("https://e.example/x", "www.e.example", "[a](b)", "![a](b)", "<img src=x>", "<!--", "[^1]"),
    *("`", "``", "```", "\\", "|", "*", "__", "~~", "- ", "1. ", "# ", "> ", "---", "[ ] ", "."),
    *("\n", "\n\n", "\r", "\0", " ", "\u202e", "\u200f", "\x1b[2J", "::error::", "word", "한글"),
]
HOSTILE = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join).filter(str.strip)
LIVE = re.compile(r"@\w|#\d|GH-\d|://|www\.|:tada:")


def shape(text):
    """The blocks and the marks, having checked that GitHub would act on none of the words."""
    assert not re.search("[\u202e\u200f\x1b\r\0]", text)
    kinds = []
    for token in MARKDOWN.parse(text):
        kinds.append(token.type)
        for child in token.children or []:
            assert child.type != "text" or not LIVE.search(child.content)
            kinds += [child.type] * (child.type not in ("text", "code_inline"))
    return kinds


def everywhere(text):
    concern = Concern(id="tests.hollow", message=text, path=text, test=text)
    notes = {name: [text] for name in ("planned", "proofs", "failures", "decisions", "lessons")}
    lists = "problems protected unknown proved not_loaded added removed changed outside_scope"
    return Review(
        verdict="verified",
        alerts=[Alert(id="gate.caveat", message=text)],
        checks=[CheckRow(name=text, status="failed", reason=text)],
        concerns=[concern],
        waivers=[
            ShownWaiver(reason=text, concerns=[concern, concern.replace(test=None, path=None)])
        ],
        work=[RecordedTask(task=text, failed_attempts=1, **notes)],
        sends=[SentPacket(id="1", adapter=text, outcome=text, destination=text)],
        **{name: [text] for name in lists.split()},
    )


@given(HOSTILE)
@example("1. a")
@example("---")
def test_no_text_changes_the_shape_of_a_page(text):
    assert shape(review_text(everywhere(text))) == shape(review_text(everywhere("plain")))


@given(HOSTILE)
def test_no_text_changes_the_shape_of_a_jobs_table(text):
    def table(name):
        return result_text(result(entry(name, check=CHECKS["lint"], reason=name)), f"x {name}")

    assert shape(table(text)) == shape(table("plain"))


@given(HOSTILE, HOSTILE)
def test_the_words_are_all_there(first, second):
    [rendered] = MARKDOWN.parseInline(to_markdown(f"x{typed(first)}{code(second)}{typed(first)}x"))
    words = f"x{typed(first)}{typed(second)}{typed(first)}x"
    assert "".join(each.content for each in rendered.children) == words


def test_no_parameter_of_a_test_and_no_pasted_source_is_shown():
    waiver = Waiver(reason="Gone", tests=["t.py::test_a[hunter2]"])
    passed = result(
        waivers=[waiver], problems=["t.py::test_b[hunter2 x] is gone."], result="PASSED"
    )
    sealed = record(run("Fix this:\n```\nkey = 'hunter2'\n```", result=passed))
    text = review_text(review_records("verified", [sealed], [sealed], {}, ProtectedFromChange()))
    assert "hunter2" not in text
    assert all(words in text for words in ("`t.py::test_a`", "`t.py::test_b`", "Fix this:"))


@pytest.mark.parametrize("name", ["run", "result"])
def test_records_of_the_first_release(name):
    def load(name):
        return examine((FIXTURES / f"records/{name}.json").read_bytes(), None, {})

    old, sends = load(name), {send.id: send for send in sends_in([load("send")])}
    text = review_text(review_records("unconfirmed", [old], [old], sends, ProtectedFromChange()))
    assert f"**Checks passed:** `{old.result.passed_tests[0]}`" in text
    assert ("**Task:**" in text) == (name == "run")
    assert "lane" not in text


@given(HOSTILE, HOSTILE)
def test_html_has_no_tag_but_the_pages_own(first, second):
    shown = to_html(f"{typed(first)}{code(second)}")
    text, inner = re.fullmatch("([^<>]*)<code>([^<>]*)</code>", shown).groups()
    assert (html.unescape(text), html.unescape(inner)) == (typed(first), typed(second))
