"""One file that a change adds, edits or removes, and which side of it that touches."""

import logging
import posixpath
import re
from functools import cached_property
from typing import Literal

from boulder.languages import is_code
from boulder.languages.nodes import first_line, last_line
from boulder.languages.source import Source, can_parse, parse
from boulder.scrutiny.change.additions import only_adds_snapshots, shared_names_added
from boulder.scrutiny.change.diff import Blobs, Entry
from boulder.scrutiny.change.edits import TestEdit, compare_tests, placed_tests
from boulder.scrutiny.change.mixed import Doctests, Halves, InlineTests, Part, manifest
from boulder.scrutiny.change.mixed.docstrings import examples, only_appends_examples
from boulder.scrutiny.change.mixed.doctests import EXAMPLE
from boulder.scrutiny.change.placement import Placement
from boulder.scrutiny.change.sides import Side, configures_linter, is_test_data

Version = Literal["base", "new"]

_log = logging.getLogger(__name__)
_ONLY_TYPES = (".pyi", ".d.ts", ".d.mts", ".d.cts")
_SNAPSHOTS = (".snap", ".snapshot", ".ambr")
# These take effect by being there.
_LOADED_UNASKED = re.compile(r"(^|/)(__mocks__/|__init__\.py$|\.[^/]*$)|\.pth$")
_ASKS_FOR_DOCTESTS = "--x?doctest|-m x?doctest|import x?doctest|from doctest|doctest_?plus|[Ss]ybil"
_MAY_ASK_FOR_DOCTESTS = ("*.py", "*.toml", "*.ini", "*.cfg", "*.sh", "*akefile")
_COMMENT_OR_BRACKETS = re.compile(rb"\s*(?:(?:#|//|/\*|\*|--).*|[\s(){}\[\];,]*)")
# From inside one test file, these reach past its own tests.
_STEERS_THE_RUN = re.compile(
    rb"\bfunc (?:TestMain|init)\(|\b(?:os\._exit|os\.Exit|process\.exit|process::exit)\b"
    rb"|\b(?:pytest_plugins|load_tests|atexit|_pytest|process\.exitCode|expect\.extend)\b"
    rb"|\b(?:TestCase|TestResult|assert|global|globalThis)\.\w+ *=[^=]|macro_rules! *assert"
    rb"|\bdef (?:run|fail|assert[A-Z]\w*)\(self"
)


class ChangedFile:
    """A changed file. A mixed one holds both sides, and an unsure one counts as code."""

    def __init__(
        self, entry: Entry, blobs: Blobs, placement: Placement, commands: str, added_lines: set[int]
    ) -> None:
        self.path = entry.path
        self.added_lines = added_lines
        self.side = placement.side_of(entry.path)
        self.is_unsure = placement.is_unsure(entry.path)
        self._entry = entry
        self._blobs = blobs
        self._placement = placement
        self._sides = placement.sides
        self._commands = commands
        if self.side is Side.NEITHER and self._edits_doctests():
            self.side = Side.TESTS

    def __repr__(self) -> str:
        return f"ChangedFile({self.path!r})"

    @property
    def before(self) -> bytes | None:
        return self._blobs.get(self._entry.before)

    @property
    def after(self) -> bytes | None:
        return self._blobs.get(self._entry.after)

    @cached_property
    def old_source(self) -> Source | None:
        return self._source(self._entry.before)

    @cached_property
    def new_source(self) -> Source | None:
        return self._source(self._entry.after)

    @property
    def is_mixed(self) -> bool:
        return self._halves is not None

    @cached_property
    def touches_tests(self) -> bool:
        return self.side is Side.TESTS or self._differs_in("tests")

    @cached_property
    def touches_code(self) -> bool:
        if self.is_mixed:
            return self._differs_in("code")
        return self.side in (Side.CODE, Side.BOTH)

    @cached_property
    def is_product(self) -> bool:
        """Whether it is code that the tests are expected to run."""
        if self.side is not Side.CODE or self.path.endswith(_ONLY_TYPES):
            return False
        if self.is_unsure and self._sides.of(self.path) is Side.TESTS:
            return False
        return not self._placement.is_beside_the_product(self.path)

    @cached_property
    def only_adds(self) -> bool:
        """Whether its test side only gains things that no old test can use."""
        return self.edits_only_tests and all(edit.kind == "new" for edit in self._test_edits)

    @cached_property
    def edits_only_tests(self) -> bool:
        """Whether it leaves alone every old test that `Change.tests` does not list."""
        if not self.touches_tests or self.after is None or self.side is Side.BOTH:
            return False
        if self.path.endswith(_SNAPSHOTS):
            return only_adds_snapshots(self.before or b"", self.after)
        if self._sides.configures_runner(self.path) and not self.path.endswith("conftest.py"):
            return False
        if not self._keeps_its_examples():
            return False
        if self.before is None and not self.is_mixed and self._is_awaited():
            return False
        if self.new_source is None:
            return self.before is None and not is_code(self.path)
        return isinstance(self._halves, Doctests) or self._adds_only_unused_names(self.new_source)

    @cached_property
    def configures_runner(self) -> bool:
        """Whether the edit could force outcomes or narrow a run. Any helper's could."""
        if not self.touches_tests or is_test_data(self.path):
            return False
        if isinstance(self._halves, Doctests):
            return False
        if self.side is Side.BOTH or self._sides.configures_runner(self.path):
            return True
        if not is_code(self.path):
            return False
        holds_tests = any(each and each.tests for each in (self.old_source, self.new_source))
        if not holds_tests and not self.is_mixed:
            return True
        return _STEERS_THE_RUN.search(self.after or b"") is not None

    @cached_property
    def configures_linter(self) -> bool:
        if self.is_mixed:
            return self._differs_in("linter")
        return self.side is Side.CODE and configures_linter(self.path)

    @cached_property
    def inline_test_lines(self) -> set[int]:
        if not self.is_mixed or self.new_source is None:
            return set()
        stretches = self.new_source.inline_tests
        return {n for top, end in stretches for n in range(first_line(top), last_line(end) + 1)}

    @cached_property
    def code_lines(self) -> set[int]:
        """The added lines of the code side that could execute."""
        if self.side is not Side.CODE or not is_code(self.path) or self.path.endswith(_ONLY_TYPES):
            return set()
        if self.new_source is not None:
            return self.new_source.executable_lines(self.added_lines) - self.inline_test_lines
        lines = enumerate((self.after or b"").split(b"\n"), 1)
        return self.added_lines & {n for n, s in lines if not _COMMENT_OR_BRACKETS.fullmatch(s)}

    def mixed(self, code: Version) -> bytes | None:
        """The file with this version's code and the other's tests. None where there is none."""
        own, other = self.before, self.after
        if code == "new":
            own, other = other, own
        if not self.touches_tests:
            return own
        if not self.touches_code:
            return other
        if own is None or self._halves is None:
            return own
        return self._halves.graft(own, other or b"", "tests")

    def with_base_settings(self) -> bytes | None:
        """The new file with the base's lint, type and coverage settings."""
        if not self.configures_linter:
            return self.after
        if self._halves is None or self.after is None:
            return self.before
        return self._halves.graft(self.after, self.before or b"", "linter")

    @cached_property
    def _halves(self) -> Halves | None:
        if self.is_unsure:
            return None
        if self.side is Side.BOTH:
            halves = manifest(self.path, self._commands)
        elif self.side is Side.CODE and self._has_inline_tests():
            halves = InlineTests(self.path)
        elif self.side is Side.CODE and self.path.endswith(".py") and self._edits_doctests():
            halves = Doctests()
        else:
            return None
        try:
            for data in (self.before, self.after):
                halves.part(data or b"", "code")
        except (ValueError, RecursionError):
            _log.debug("%s cannot be split, so all of it counts as code", self.path)
            return None
        return halves

    def _has_inline_tests(self) -> bool:
        if not self.path.endswith(".rs") and not self._mentions(b"import.meta.vitest"):
            return False
        sources = filter(None, (self.old_source, self.new_source))
        return any(InlineTests(self.path).part(source.data, "tests") for source in sources)

    def _edits_doctests(self) -> bool:
        """Whether it has other Python examples than before, in a repo that runs such examples."""
        if not self.path.endswith((".py", ".md", ".rst", ".txt")):
            return False
        if examples(self.before or b"") == examples(self.after or b""):
            return False
        if "doctest" in self._commands:
            return True
        return bool(self._placement.uses.old_files_with(_ASKS_FOR_DOCTESTS, _MAY_ASK_FOR_DOCTESTS))

    def _keeps_its_examples(self) -> bool:
        """Whether every example in its docs is as it was."""
        before, after = self.before or b"", self.after or b""
        if self.path.endswith(".py"):
            return not examples(before) or only_appends_examples(before, after)
        return set(EXAMPLE.findall(before)) <= set(EXAMPLE.findall(after))

    def _is_awaited(self) -> bool:
        """Whether a runner or an old file would pick up a new file of this name."""
        if _LOADED_UNASKED.search(self.path) and (self.after or not self.path.endswith(".py")):
            return True
        if self._sides.is_named_as_tests(self.path):
            return False
        return bool(self._placement.old_users(self.path))

    def _adds_only_unused_names(self, new: Source) -> bool:
        if _STEERS_THE_RUN.findall(self.before or b"") != _STEERS_THE_RUN.findall(new.data):
            return False
        if self.before is not None and self.old_source is None:
            return False
        listed = {edit.test for edit in self._test_edits}
        listed |= {edit.before[1] for edit in self._test_edits if edit.before}
        names = shared_names_added(self.old_source, new, listed, is_inline=self.is_mixed)
        if not names:
            return names is not None
        within = "*test*.py"
        if self.path.endswith(".go"):
            within = posixpath.join(posixpath.dirname(self.path), "*_test.go")
        users = self._placement.uses.old_files_with(rf"\b({'|'.join(names)})\b", [within])
        return not any(self._sides.of(user) is Side.TESTS for user in set(users) - {self.path})

    @cached_property
    def _test_edits(self) -> list[TestEdit]:
        old, new = (placed_tests(self.path, each) for each in (self.old_source, self.new_source))
        return compare_tests(old, new)

    def _mentions(self, word: bytes) -> bool:
        return can_parse(self.path) and any(word in (d or b"") for d in (self.before, self.after))

    def _differs_in(self, part: Part) -> bool:
        if self._halves is None:
            return False
        old, new = (self._halves.part(data or b"", part) for data in (self.before, self.after))
        return old != new

    def _source(self, blob: str | None) -> Source | None:
        if blob is None or not can_parse(self.path):
            return None
        if self.side is Side.TESTS and is_test_data(self.path):
            return None
        return parse(self.path, self._blobs.get(blob) or b"")
