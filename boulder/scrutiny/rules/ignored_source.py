"""Does the change need a source file that git ignores, and so that nobody else will get?"""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from boulder.checks.outcomes import Case
from boulder.languages.source import parse
from boulder.repo.files import peek
from boulder.repo.limits import MIB
from boulder.scrutiny.cases import status_of
from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind
from boulder.scrutiny.matching import counterparts
from boulder.scrutiny.suite import BASE, NEW, Suite
from boulder.scrutiny.trials import Trial

IGNORED_SOURCE = Kind("tree.ignored_source", "File missing from git", blocks=False, rank=42)

# A runner loads these though nothing names them.
_LOADED_UNNAMED = ("conftest.py", "sitecustomize.py", "_test.go")
_MOST_TRIED = 5


def find(exam: Examination) -> Iterator[Finding]:
    for paths in exam.in_parallel(_newly_needed, exam.test_suites):
        for path in paths:
            what = f"The tests pass only with {path}, which git ignores."
            yield IGNORED_SOURCE.finding(f"{what} Nobody else will get it.", path=path)


def _newly_needed(suite: Suite) -> list[str]:
    root, ignored = suite.setting.state.root, suite.setting.trials.ignored().sources
    words = _changed_words(suite) if ignored else set()
    suspects = [path for path in ignored if _is_suspect(root, path, words)][:_MOST_TRIED]
    return [path for path in suspects if _is_newly_needed(suite, path)]


def _changed_words(suite: Suite) -> set[str]:
    words: set[str] = set()
    for file in suite.files:
        before, after = ((data or b"").splitlines() for data in (file.before, file.after))
        text = b"\n".join(set(before) ^ set(after)).decode(errors="replace")
        words.update(re.findall(r"\w+", text))
    return words


def _is_suspect(root: Path, path: str, words: set[str]) -> bool:
    """A run for each ignored file would cost too much, so the change must name it or its parts."""
    folder, name = posixpath.split(path)
    stem = name.split(".")[0]
    if stem in ("__init__", "index", "mod"):
        stem = posixpath.basename(folder)
    if path.endswith(_LOADED_UNNAMED) or set(re.findall(r"\w+", stem)) <= words:
        return True
    source = parse(path, peek(root, path, MIB))
    return source is not None and any(each.name in words for each in source.definitions)


def _is_newly_needed(suite: Suite, path: str) -> bool:
    without = {path: None}
    new = suite.run(NEW.edited(f"without {path}", without), "new")
    if new.outcome.status != "failed" or "passed" not in suite.control(_failing(suite, new)):
        return False
    if suite.change.read("base", path) is not None:
        return True
    base = suite.run(BASE.edited(f"on the base without {path}", without), "base")
    before = suite.cases(suite.whole_base().outcome)
    after = counterparts(before, suite.cases(base.outcome))
    return list(map(status_of, before)) == list(map(status_of, after))


def _failing(suite: Suite, trial: Trial) -> list[Case]:
    """Return the user's passing tests that do not pass in the trial, or else all of them."""
    found = zip(suite.passing, counterparts(suite.passing, suite.cases(trial.outcome)), strict=True)
    return [case for case, there in found if status_of(there) != "passed"] or suite.passing
