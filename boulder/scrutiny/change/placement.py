"""A file's side, decided by its use. Its name is only the first guess.

Source is on the test side if it is a test or a helper, and neither what a test is testing nor what
the product imports. Any other file is on the side of those who name it. A file that both sides
have a claim to is unsure, and so is one that neither has, unless it is prose.

The base's text counts before the change's, so a change cannot move a file to the other side.
"""

import posixpath
import re
import sys
from collections.abc import Collection, Iterable
from enum import IntEnum
from functools import reduce
from operator import or_

from boulder.languages import is_code
from boulder.languages.nodes import text
from boulder.languages.source import parse
from boulder.scrutiny.change.mentions import Clue, Mentions, module_of, stem_of
from boulder.scrutiny.change.sides import PROJECT_FILES, Side, Sides, is_among_tests
from boulder.scrutiny.change.uses import Use, Uses

Claims = frozenset[Side]
"""The sides that have a claim to a file."""

_NOBODY: Claims = frozenset()
_CODE: Claims = frozenset({Side.CODE})
_TESTS: Claims = frozenset({Side.TESTS})
_UNSURE: Claims = _CODE | _TESTS

# How far to follow "is used by a file that is used by ...".
_MOST_STEPS = 6
_DECLARES_A_TEST = re.compile(
    rb"(?m)^\s*(?:(?:async )?def test|(?:it|test|describe)[.(]|#\[(?:\w+::)*(?:rs)?test\b"
    rb"|func (?:Test|Fuzz|Example)|@Test\b)"
)
_ASSERTS = re.compile(rb"(?i)assert|expect|should|raises|require\.|\bt\.\w+\(|output:")
_IMPORTS_A_RUNNER = re.compile(
    rb"(?m)^(?:import|from) (?:pytest|unittest)\b|\btesting\.(?:T|TB)\b"
    rb"|(?:from |require\()[\"'](?:vitest|@jest/|chai|sinon|@testing-library/|node:test)"
)
_NAMED_AS_A_HELPER = re.compile(r"(?i)(.*[._-])?(helpers?|fixtures?|mocks?|fakes?|expected|cases)")
_DEFINES_A_FUNCTION = re.compile(rb"\b(?:def|class|function|func|fn|lambda|import|from)\b|=>|\) *{")
_TEST_AFFIX = re.compile(r"^test[_-]|[._-](test|spec)$")
_NOT_THE_PROJECTS = {*sys.stdlib_module_names, "pytest", "hypothesis"}

# At a project's root, these build, show or measure the product.
_BESIDE_THE_PRODUCT = re.compile(
    r"(?:docs?|examples?|bench|benches|benchmarks?|playground|\.\w+)/"
    r"|(?:(?:setup|noxfile|tasks|fabfile)\.py|build\.rs|(?:[\w.-]+\.config|\.\w+rc)\.[cm]?[jt]s)$"
)
# Web frameworks find these by convention, and tests name a template to say that it was used.
_FOUND_BY_A_FRAMEWORK = re.compile(r"(^|/)(templates|views|static|locales?)/")
_SCRIPT = re.compile(r"(^|/)(scripts?|tools|hack|ci)/|(^|/)run[-_]?tests?\.\w+$")


class _Evidence(IntEnum):
    NONE = 0
    HINT = 1
    FOLDER = 2
    NAME = 3


class Placement:
    """Decides sides, and searches the repo only for a file whose side is open to question."""

    def __init__(self, sides: Sides, uses: Uses) -> None:
        self.sides = sides
        self.uses = uses
        self._claims: dict[str, Claims] = {}
        self._deciding: list[str] = []

    def prepare(self, paths: Iterable[str]) -> None:
        """Search for many files at once."""
        self.uses.search(filter(self._is_open_to_question, dict.fromkeys(paths)))

    def side_of(self, path: str) -> Side:
        """Return the file's side, which is the code side for one that is unsure."""
        if self.sides.is_certain(path):
            return self.sides.of(path)
        claims = self._claims_to(path)
        if claims == _TESTS:
            return Side.TESTS
        if not claims and self.sides.of(path) is Side.NEITHER:
            return Side.NEITHER
        return Side.CODE

    def is_unsure(self, path: str) -> bool:
        if self.sides.is_certain(path):
            return False
        return self.side_of(path) is Side.CODE and self._claims_to(path) != _CODE

    def is_beside_the_product(self, path: str) -> bool:
        """Whether it is a root script, doc, example or benchmark that no product code imports."""
        parts = path.split("/")
        for depth in range(len(parts)):
            root, rest = "/".join(parts[:depth]), "/".join(parts[depth:])
            if _BESIDE_THE_PRODUCT.match(rest) and self._is_a_projects_root(root):
                return not self._is_imported_by_code(path)
        return False

    def old_users(self, path: str) -> list[str]:
        """Return the base's files that import the file, or that name it in any way."""
        old = [use for use in self.uses.of(path) if use.is_old]
        if is_code(path) or _evidence(old, is_prose=self.sides.of(path) is Side.NEITHER):
            return [use.by.path for use in old]
        return []

    def users_of(self, paths: Collection[str]) -> dict[str, set[str]]:
        """Return the files that import or name each of these."""
        self.uses.search(paths)
        return {
            path: {use.by.path for use in self.uses.of(path) if use.clues != Clue.SUFFIX}
            for path in paths
        }

    def _claims_to(self, path: str) -> Claims:
        if path in self._claims:
            return self._claims[path]
        if path in self._deciding:
            return _NOBODY
        if len(self._deciding) == _MOST_STEPS or not self._is_open_to_question(path):
            return self._guess(path)
        self._deciding.append(path)
        self.prepare(use.by.path for use in self.uses.of(path))
        decide = self._claims_to_source if is_code(path) else self._claims_to_data
        self._claims[path] = decide(path)
        self._deciding.pop()
        return self._claims[path]

    def _guess(self, path: str) -> Claims:
        if self.sides.of(path) is Side.TESTS:
            return _TESTS
        return _CODE if is_code(path) else _NOBODY

    def _is_open_to_question(self, path: str) -> bool:
        if self.sides.is_certain(path) or path.endswith("_test.go"):
            return False
        if not is_code(path):
            return True
        data = self.uses.content(path) or b""
        if self.sides.of(path) is Side.TESTS:
            return not (_DECLARES_A_TEST.search(data) and _ASSERTS.search(data))
        return path.endswith(".rs") or _is_mostly_tests(path, data) or _may_be_a_helper(path, data)

    def _user_claims(self, use: Use) -> Claims:
        """Return the sides on whose behalf a file is used."""
        if use.is_in_inline_test:
            return _TESTS
        user = use.by.path
        claims = self._claims_to(user)
        if claims == _CODE and is_code(user) and self.is_beside_the_product(user):
            return _NOBODY
        return claims

    def _by_side(self, path: str) -> tuple[list[Use], list[Use]]:
        """Return the uses that the code makes of a file, and those that the tests make."""
        claimed = [(use, self._user_claims(use)) for use in self.uses.of(path)]
        code = [use for use, claims in claimed if Side.CODE in claims]
        if folder := self.sides.test_folder_of(path):
            # The product's own `utils` or "config.json" is not the one in the tests' folder.
            code = [use for use in code if use.by.has_word(folder) or _is_in(folder, use.by.path)]
        return code, [use for use, claims in claimed if Side.TESTS in claims]

    def _claims_to_data(self, path: str) -> Claims:
        code, tests = self._by_side(path)
        guess, is_new = self.sides.of(path), self.uses.is_new(path)
        is_prose = guess is Side.NEITHER
        by_code, by_tests = _evidence(code, is_prose), _evidence(tests, is_prose)
        by_old_tests = _evidence([use for use in tests if use.is_old], is_prose)
        if by_code is _Evidence.NAME and (is_new or by_old_tests <= _Evidence.HINT):
            is_moved = not is_new and not any(use.is_old for use in code)
            return _UNSURE if is_moved and (guess is Side.TESTS or by_old_tests) else _CODE
        if guess is Side.TESTS:
            return _UNSURE if by_code > _Evidence.HINT else _TESTS
        if _evidence([use for use in code if use.is_old], is_prose) is _Evidence.NAME:
            return _CODE
        if _FOUND_BY_A_FRAMEWORK.search(path) and not is_prose:
            return _UNSURE if by_old_tests is _Evidence.NAME and not by_code else _CODE
        if by_code:
            return _UNSURE if by_old_tests else _CODE
        if by_old_tests is _Evidence.NAME or (by_old_tests and is_prose):
            return _TESTS
        if is_new and by_tests > _Evidence.HINT:
            return _TESTS
        return _UNSURE if by_tests else _NOBODY

    def _claims_to_source(self, path: str) -> Claims:
        code, tests = self._by_side(path)
        importers = [use for use in code if Clue.IMPORT in use.clues]
        is_named_as_code = self.sides.of(path) is not Side.TESTS
        if importers:
            is_sure = is_named_as_code or any(self._shows_it_is_code(path, u) for u in importers)
            return _CODE if is_sure else _UNSURE
        if not self.uses.is_new(path):
            tests = [use for use in tests if use.is_old]
        if is_named_as_code:
            return _CODE if code else self._claims_to_unimported_code(path, tests)
        subject_of = [use for use in tests if _is_named_after(use.by.path, path)]
        if is_among_tests(path):
            is_tested = any(self._imports_only(use.by, path) for use in subject_of)
            return _UNSURE if code or is_tested else _TESTS
        if subject_of and len(subject_of) == len(tests):
            return _CODE
        if code or subject_of or any(self._imports_only(use.by, path) for use in tests):
            return _UNSURE
        return _TESTS

    def _shows_it_is_code(self, path: str, use: Use) -> bool:
        """Whether an import settles it. A script that seeds a database may well borrow a helper."""
        if not use.is_old and not self.uses.is_new(path):
            return False
        return self._user_claims(use) == _CODE and not _SCRIPT.search(use.by.path)

    def _claims_to_unimported_code(self, path: str, tests: list[Use]) -> Claims:
        if path.endswith(".rs"):
            return _TESTS if any(Clue.IMPORT in use.clues for use in tests) else _CODE
        if not tests:
            return _TESTS if _is_mostly_tests(path, self.uses.content(path) or b"") else _CODE
        if self.uses.is_new(path) or any(_is_named_after(use.by.path, path) for use in tests):
            return _CODE
        return _UNSURE

    def _imports_only(self, test: Mentions, path: str) -> bool:
        """Whether a test imports nothing else of the project's, so that this may be its subject."""
        if test.path.endswith(".py"):
            modules = [each for each in test.modules if each[0] not in _NOT_THE_PROJECTS]
        else:
            modules = [each for each in test.modules if not each[0]]
        name = self.sides.test_folder_of(path) or stem_of(path)
        named = [each for each in modules if name in each]
        # Python's list has the packages above a module too.
        others = [m for m in modules if not any(m == each[: len(m)] for each in named)]
        return bool(named) and not others

    def _is_imported_by_code(self, path: str) -> bool:
        folder = posixpath.dirname(path)
        importers = {use.by.path for use in self.uses.of(path) if Clue.IMPORT in use.clues}
        return any(
            self.sides.of(user) is Side.CODE
            and not (folder and user.startswith(f"{folder}/"))
            and not _BESIDE_THE_PRODUCT.match(user)
            for user in importers
        )

    def _is_a_projects_root(self, folder: str) -> bool:
        if not folder:
            return True
        manifests = [f"{folder}/{name}" for name in PROJECT_FILES]
        self.uses.load(manifests)
        return any(self.uses.content(path) is not None for path in manifests)


def _evidence(uses: list[Use], is_prose: bool) -> _Evidence:
    """Weigh what one side's files say together. A doc's stem, such as "api", is not enough."""
    clues = reduce(or_, (use.clues for use in uses), Clue.NONE)
    if Clue.NAME in clues:
        return _Evidence.NAME
    if Clue.FOLDER in clues:
        return _Evidence.FOLDER
    if Clue.SUFFIX_NEARBY in clues:
        return _Evidence.HINT
    if Clue.STEM in clues and (Clue.SUFFIX in clues or not is_prose):
        return _Evidence.HINT
    return _Evidence.NONE


def _is_in(folder: str, path: str) -> bool:
    return folder in path.split("/")


def _is_named_after(test: str, path: str) -> bool:
    if test.endswith("_test.go"):
        return posixpath.dirname(test) == posixpath.dirname(path)
    subject = posixpath.basename(module_of(path))
    return subject in (stem_of(test), _TEST_AFFIX.sub("", stem_of(test), count=1))


def _may_be_a_helper(path: str, data: bytes) -> bool:
    """Whether source that is named as code could hold what tests expect: checks, or bare data."""
    if not path.endswith((".py", "js", "jsx", "ts", "tsx", ".go")):
        return False
    if _IMPORTS_A_RUNNER.search(data) or _NAMED_AS_A_HELPER.fullmatch(stem_of(path)):
        return True
    return b"=" in data and not _DEFINES_A_FUNCTION.search(data)


def _is_mostly_tests(path: str, data: bytes) -> bool:
    """Whether it has more tests that assert than other functions. A product may have a few."""
    source = parse(path, data) if _DECLARES_A_TEST.search(data) else None
    if source is None or source.inline_tests:
        return False
    bodies = [text(test.body).encode() for test in source.test_nodes.values()]
    tests = sum(1 for body in bodies if _ASSERTS.search(body))
    if source.language == "javascript":
        return tests > 0
    functions = sum(1 for each in source.definitions if each.kind in ("function", "method"))
    return 2 * tests > functions
