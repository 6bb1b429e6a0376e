"""The audit page in real Chromium: what it shows, what it refuses to load, and its filter."""

import json
import re

import pytest

from tests.benchmarks.audit import make_history
from tests.support.browser import chromium
from tests.support.handoff import approval

TITLE = "<script>alert(1)</script>"
# Loads the page in a frame, takes some steps there, and reports what they return.
PROBE = """<iframe src="audit.html" SANDBOX></iframe><script>onload = () => {
  const frame = frames[0], page = frame.document;
  const all = selector => [...page.querySelectorAll(selector)];
  const shown = () => all('.commit').filter(each => each.checkVisibility()).length;
  const choose = status => page.querySelector(`[value=${status}]`).click();
  const type = text => {
    page.getElementById('search').focus();
    page.execCommand('selectAll');
    page.execCommand('insertText', false, text);
  };
  const seen = (() => { STEPS })();
  document.body.textContent = JSON.stringify(seen)
    .replace(/[<>&]/g, c => '\\\\u00' + c.charCodeAt(0).toString(16));
}</script>"""


@pytest.fixture
def look(program, tmp_path):
    def take(steps, *, scripts=True):
        sandbox = "" if scripts else 'sandbox="allow-same-origin"'
        probe = tmp_path / "probe.html"
        probe.write_text(PROBE.replace("SANDBOX", sandbox).replace("STEPS", steps))
        dom = chromium(program("chromium"), probe, "--dump-dom")
        return json.loads(re.search("(?s)<body>(.*)</body>", dom)[1])

    return take


def test_it_shows_users_text_as_text_and_loads_nothing(project, look, tmp_path):
    project.write("test_it.py", "def test_one(): pass\ndef test_two(): pass\n")
    project.checks(tests="pytest -q")
    project.boulder("evidence", "trust", TITLE).ok()
    project.commit()
    project.boulder("intake", TITLE).ok()
    packet = project.boulder("handoff", "packet", "--json").out
    project.boulder(*approval(project, "--adapter", "gajae-code")).ok()
    project.write("test_it.py", "def test_one(): pass\n")
    project.boulder("verify", "--waive", "<img src=waiver>").ok()
    project.boulder("record", "--lesson", "</dd><iframe>").ok()
    project.commit(TITLE)
    project.write("unverified.txt", "")
    project.commit()
    project.boulder("evidence", "audit", "--html", tmp_path / "audit.html").ok(1)

    seen = look("""
      all('details').forEach(each => each.open = true);
      const tags = all('*').map(element => element.localName);
      page.body.append(Object.assign(page.createElement('script'), {text: 'foreign = true'}));
      return {
        tags,
        foreign: 'foreign' in frame,
        links: all('[href], [src]').map(element => element.getAttribute('href')),
        targets: all('[id]').map(element => '#' + element.id),
        loaded: frame.performance.getEntriesByType('resource').length,
        commits: all('#commits .badge').map(badge => badge.innerText),
        strip: all('#strip a').map(mark => mark.className),
        packets: all('pre').map(pre => pre.textContent),
        text: page.body.innerText,
      };""")

    assert not {"img", "iframe", "link"} & set(seen["tags"])
    assert (seen["tags"].count("script"), seen["foreign"], seen["loaded"]) == (1, False, 0)
    assert set() < set(seen["links"]) <= set(seen["targets"])
    assert (seen["commits"], seen["packets"]) == (["no-record", "verified"], [packet])
    assert seen["strip"] == ["verified flagged", "no-record"]
    for text in (TITLE, "<img src=waiver>", "</dd><iframe>", "test_it.py::test_two", "1 passed"):
        assert text in seen["text"]


def test_the_filter_with_and_without_scripts(folder, look, tmp_path):
    make_history(folder.root, 100)
    folder.git("reset", "-q", "--hard")
    folder.write("hotfix.txt", "")
    folder.commit("급한 Hotfix")
    folder.boulder("evidence", "audit", "--html", tmp_path / "audit.html").ok(1)

    seen = look("""
      const seen = {all: shown()};
      type('SRC/m7.py squash');
      seen.file = [shown(), all('#strip a:not(.dimmed)').length, all('#count')[0].textContent];
      choose('no-record');
      seen.both = shown();
      type('급한');
      seen.korean = shown();
      all('#strip a')[0].click();
      seen.followed = [shown(), all('.commit').at(-1).open];
      page.body.dispatchEvent(new KeyboardEvent('keydown', {key: '/', bubbles: true}));
      return {...seen, focus: page.activeElement.id};""")
    assert seen == {
        "all": 101,
        "file": [2, 2, "2 of 101"],
        "both": 0,
        "korean": 1,
        "followed": [101, True],
        "focus": "search",
    }

    steps = """
      const before = shown();
      choose('no-record');
      return [before, shown(), all('#search')[0].checkVisibility()];"""
    assert look(steps, scripts=False) == [101, 1, False]
