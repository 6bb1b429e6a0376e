"""Did an outside model replace code that it was never shown? Only a person can see what it lost."""

from collections.abc import Iterator
from difflib import unified_diff

from boulder.runs.conversation import UNSEEN_REWRITE
from boulder.runs.rewrites import body_of
from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind

UNSEEN = Kind(UNSEEN_REWRITE, "Rewritten unseen", blocks=True, rank=20)


def find(exam: Examination) -> Iterator[Finding]:
    changed = {file.path: file for file in exam.change.files}
    for path, name, old, only_as in exam.replaced_unseen:
        if path not in changed:
            continue
        base, now = (body_of(path, v, name) for v in (changed[path].before, changed[path].after))
        if now.lines in (old, base.lines) or only_as not in (None, now.digest):
            continue
        subject = f"`{name}` in {path}" if name else f"all of {path}"
        what = f"A reply replaced {subject}, which its author was never shown."
        before = old or base.lines
        diff = unified_diff(before, now.lines, n=len(before) if name else 3, lineterm="")
        yield UNSEEN.finding(
            f"{what} Read the diff for behaviour that was lost.",
            path=path,
            line=now.line,
            digest=now.digest,
            details=[line.expandtabs(4) for line in list(diff)[3 if name else 2 :]],
        )
