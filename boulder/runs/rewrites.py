"""Code that a reply replaced though no packet showed it: noting it, and finding it again.

A note outlives its run in the run's record, so that CI asks the same question as the author's
`verify`, and giving the run up does not let the code through.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from boulder.evidence.statements import UnseenRewrite
from boulder.languages.source import parse
from boulder.repo import limits
from boulder.repo.documents import lenient_text
from boulder.repo.files import peek
from boulder.repo.fingerprints import short_digest
from boulder.runs.conversation import WHOLE_FILE, Replaced
from boulder.runs.repo import Repo
from boulder.runs.run import Run

_LAYOUT = re.compile(r"""[\s"',;()]""")


class Body(NamedTuple):
    """All the lines that a file has under one name, and the number of the first."""

    name: str
    lines: list[str]
    line: int | None = None

    @property
    def digest(self) -> str:
        return short_digest(self.name, *self.lines)

    @property
    def shape(self) -> str:
        """Return a digest that a formatter does not change."""
        return short_digest(self.name, _LAYOUT.sub("", "".join(self.lines)))


class Suspect(NamedTuple):
    """A body that is an unseen rewrite if it has changed."""

    path: str
    name: str
    old: list[str] | None = None  # what the reply replaced, where that is still known
    only_as: str | None = None  # a digest: any other body is no longer the reply's


def bodies(path: str, data: bytes | None) -> dict[str, Body]:
    """Return the body of each definition, and of the whole file."""
    if not data:
        return {}
    text = lenient_text(data)
    lines = [line.rstrip() for line in text.rstrip().split("\n")]
    spans: dict[str, list[range]] = defaultdict(list)
    source = parse(path, text.encode(errors="replace"))
    for each in source.definitions if source else []:
        spans[".".join([*each.parents, each.name])].append(range(each.line - 1, each.end_line))
    found = {WHOLE_FILE: Body(WHOLE_FILE, lines)}
    for name, rows in spans.items():
        own = [line for span in rows for line in lines[span.start : span.stop]]
        found[name] = Body(name, own, rows[0].start + 1)
    return found


def body_of(path: str, data: bytes | None, name: str) -> Body:
    return bodies(path, data).get(name, Body(name, []))


def authorship(
    path: str, before: bytes | None, after: bytes | None, names: Collection[str], own: set[str]
) -> tuple[list[Replaced], list[str]]:
    """Return which of an edit's replaced bodies were unseen, and the shapes that it wrote.

    `own` has the shapes that earlier replies wrote. Their author has seen those.
    """
    old, new = bodies(path, before), bodies(path, after)
    unseen = {name for name, body in old.items() if body.shape not in own}
    lost = [name for name in dict.fromkeys(names) if name in unseen]

    def is_authors(body: Body) -> bool:
        if body.name not in unseen:
            return True
        is_lost = any(name == WHOLE_FILE or f"{body.name}.".startswith(f"{name}.") for name in lost)
        return is_lost and body.lines != old[body.name].lines

    written = [body.shape for body in new.values() if is_authors(body)]
    return [Replaced(path=path, name=name, lines=old[name].lines) for name in lost], written


def recorded_rewrites(repo: Repo, run: Run) -> list[UnseenRewrite]:
    """Return the run's unseen rewrites that are still in the work tree, for its record."""
    found = []
    for path, name, old, _ in _of_run(run):
        now = body_of(path, peek(repo.root, path, limits.LOCAL_STATE.size), name)
        if now.lines != old:
            found.append(UnseenRewrite(path=path, name=name, digest=now.digest))
    return found


def suspects(repo: Repo, run: Run | None, base: str) -> list[Suspect]:
    """Return what the run's replies replaced, and what the change's records say that others did."""
    found = list(_of_run(run)) if run else []
    history, ids = repo.history, set(repo.records.ids())
    if history is None or history.head is None or not ids:
        return found
    for record in repo.records.some(ids.difference(history.records_at(base)), {}):
        for each in record.work.unseen_rewrites if record.work else []:
            # Work that was given up, or is another branch's, may since have been done by hand.
            is_kept = record.result and record.id in history.records_at(history.head)
            found.append(Suspect(each.path, each.name, only_as=None if is_kept else each.digest))
    return found


def _of_run(run: Run) -> Iterator[Suspect]:
    first: dict[tuple[str, str], list[str]] = {}
    for reply in run.conversation.standing:
        for each in reply.replaced:
            first.setdefault((each.path, each.name), each.lines)
    return (Suspect(path, name, lines) for (path, name), lines in first.items())
