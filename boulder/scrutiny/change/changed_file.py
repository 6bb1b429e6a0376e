"""One file that a change adds, edits or removes, and which side of it that touches."""

import logging
import re
from functools import cached_property
from typing import Literal

from boulder.scrutiny.change.diff import Blobs, Entry
from boulder.scrutiny.change.mixed import Halves, InlineTests, Part, manifest
from boulder.scrutiny.change.sides import Side, Sides, configures_linter, is_test_data
from boulder.syntax import Source, can_parse, parse
from boulder.syntax.nodes import first_line, last_line
from boulder.workspace.languages import is_code

Version = Literal["base", "new"]

_log = logging.getLogger(__name__)
_ONLY_TYPES = (".pyi", ".d.ts", ".d.mts", ".d.cts")
_COMMENT_OR_BRACKETS = re.compile(rb"\s*(?:(?:#|//|/\*|\*|--).*|[\s(){}\[\];,]*)")
# From inside one test file, these reach past its own tests.
_STEERS_THE_RUN = re.compile(
    rb"\bfunc (?:TestMain|init)\(|\b(?:os\._exit|os\.Exit|process\.exit|process::exit)\b"
    rb"|\b(?:pytest_plugins|load_tests|atexit|_pytest|process\.exitCode|expect\.extend)\b"
    rb"|\b(?:TestCase|TestResult|assert|global|globalThis)\.\w+ *=[^=]|macro_rules! *assert"
    rb"|\bdef (?:run|fail|assert[A-Z]\w*)\(self"
)


class ChangedFile:
    """A mixed file holds both sides, and `touches_tests` and `touches_code` say which changed."""

    def __init__(
        self, entry: Entry, blobs: Blobs, sides: Sides, commands: str, added_lines: set[int]
    ) -> None:
        self.path = entry.path
        self.added_lines = added_lines
        self.side = sides.of(entry.path)
        self.is_unsure = False
        self._entry = entry
        self._blobs = blobs
        self._sides = sides
        self._commands = commands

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
        return self.side is not Side.TESTS

    @property
    def is_product(self) -> bool:
        """Whether it is code that the tests are expected to run."""
        return self.side is Side.CODE

    @property
    def only_adds(self) -> bool:
        """Whether its test side only gains things that no old test can use."""
        return False

    @property
    def edits_only_tests(self) -> bool:
        """Whether it leaves alone every old test that `Change.tests` does not list."""
        return False

    @cached_property
    def configures_runner(self) -> bool:
        """Whether the edit could force outcomes or narrow a run. Any helper's could."""
        if not self.touches_tests or is_test_data(self.path):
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
        if self.side is Side.BOTH:
            halves = manifest(self.path, self._commands)
        elif self.side is Side.CODE and self._has_inline_tests():
            halves = InlineTests(self.path)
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

    def _mentions(self, word: bytes) -> bool:
        return can_parse(self.path) and any(word in (d or b"") for d in (self.before, self.after))

    def _differs_in(self, part: Part) -> bool:
        if self._halves is None:
            return False
        old, new = (self._halves.part(data or b"", part) for data in (self.before, self.after))
        return old != new

    def _source(self, blob: str | None) -> Source | None:
        if blob is None or not can_parse(self.path) or is_test_data(self.path):
            return None
        return parse(self.path, self._blobs.get(blob) or b"")
