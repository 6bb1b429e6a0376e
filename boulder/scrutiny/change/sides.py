"""Which side a file is on. Its path gives the first guess, and its use decides.

Source is on the test side if it is a test or a helper, and neither what a test is testing nor what
the product imports. Any other file is on the side of those who name it. A file that both sides
have a claim to is unsure, and so is one that neither has, unless it is prose.

The base's text counts before the change's, so a change cannot move a file to the other side.
"""

import posixpath
import re
import sys
from collections.abc import Collection, Iterable, Sequence
from enum import Enum, IntEnum
from functools import cached_property, reduce
from operator import or_
from posixpath import basename

from boulder.checks.runners import is_config_file
from boulder.languages import (
    in_any_language,
    is_code,
    is_in_test_folder,
    is_named_as_tests,
    is_prose,
    is_snapshot,
    is_surely_test,
    is_test_data,
)
from boulder.languages.nodes import text
from boulder.languages.source import parse
from boulder.repo.patterns import Patterns
from boulder.repo.workspace import RECORDS, RESULTS
from boulder.scrutiny.change.uses import (
    PROJECT_FILES,
    Clue,
    Mentions,
    Use,
    Uses,
    module_of,
    stem_of,
)

_JS = r"[cm]?[jt]sx?"
_BOULDERS_OWN = re.compile(
    rf"boulder\.(toml|ya?ml)|(\.boulder|{RECORDS}|{RESULTS})/.*|\.github/workflows/boulder.*"
)
# Deeper down, these are as often the product's own: `numpy/testing/`, an app's `fixtures/`.
_TOP_TEST_FOLDER = re.compile(r"(testing|e2e|cypress|fixtures|golden|goldens|snapshots)/|test\.py$")
_SPEC_FOLDER = re.compile(r"specs?/")
_ONLY_FOR_TESTS = re.compile(r"(^|/)(tests?|__tests__|__mocks__)/")
# Each runner that Boulder reads names its own files. These are shared, or those of other runners.
_RUNNER_NAME = re.compile(
    r"(noxfile|sitecustomize|usercustomize)\.py"
    r"|(ava|playwright|cypress|karma)[.-](.*[.-])?(config|conf|setup|workspace|projects)(\..+)"
    rf"|(setup[-_.]?(tests?|jest|vitest)|tests?[-_.]?setup|global[-_.]?(setup|teardown))\.{_JS}"
    r"|\.taprc|phpunit\.xml(\.dist)?|\.rspec"
    r"|\.npmrc|\.yarnrc(\.yml)?|bunfig\.toml|\.env\.test(\..+)?",
    re.IGNORECASE,
)
_LINTER_NAME = re.compile(
    r"\.?(ruff|ty|clippy|rustfmt)\.toml|\.?mypy\.ini|\.flake8|\.?pylintrc|\.coveragerc(\.toml)?"
    r"|pyrightconfig\.json|[tj]sconfig(\..+)?\.json|biome\.jsonc?|\.golangci\.\w+|staticcheck\.conf"
    r"|\.(eslint|prettier|oxlint|stylelint|nyc|c8)(rc(\..+)?|ignore)|\.pre-commit-config\.yaml"
    rf"|(eslint|prettier|stylelint|nyc)\.config\.{_JS}|\.?tarpaulin\.toml|\.shellcheckrc"
)
_MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|package\.json|Cargo\.toml|\.cargo/config\.toml|setup\.cfg"
    r"|(GNUm|[Mm])akefile)$"
)
# Compilers, installers and services load these by name, so no source needs to.
_READ_BY_A_TOOL = re.compile(
    r"(^|/)(.*\.lockb?|.*-lock\.(json|yaml)|npm-shrinkwrap\.json|go\.(mod|sum|work|work\.sum)"
    r"|(requirements|constraints).*\.(txt|in)|.*-requirements\.txt|Pipfile|Gemfile|MANIFEST\.in"
    r"|pnpm-workspace\.yaml|pom\.xml|.*\.gradle|CMakeLists\.txt|meson\.build|py\.typed"
    r"|rust-toolchain(\.toml)?|\.(python-version|node-version|nvmrc|tool-versions|babelrc|swcrc)"
    r"|Dockerfile.*|\.(git\w+|dockerignore|npmignore|editorconfig|mailmap|gitlab-ci\.yml)"
    r"|\.(github|circleci|devcontainer|vscode|idea)/.*|mkdocs\.yml|\.readthedocs\.ya?ml"
    r"|.*\.(pyx|pxd|proto|pot?|mo))$"
)


class Side(Enum):
    TESTS = "tests"
    CODE = "code"
    BOTH = "both"
    NEITHER = "neither"


class Sides:
    """The first guess at each file's side, given where checks run and which scripts they start."""

    def __init__(
        self,
        more_tests: Sequence[str] = (),
        folders: Collection[str] = (),
        launchers: Collection[str] = (),
    ) -> None:
        self._more_tests = more_tests
        self._tops = ["", *(f"{folder}/" for folder in folders)]
        self._launchers = launchers

    def of(self, path: str) -> Side:
        """Return the side that a path suggests. A manifest is on both."""
        if is_boulders_own(path):
            return Side.NEITHER
        if self._is_declared(path) or is_test_data(path):
            return Side.TESTS
        if _MANIFEST.search(path):
            return Side.BOTH
        if is_surely_test(path) or self._is_in_top_folder(path) or self.configures_runner(path):
            return Side.TESTS
        if is_prose(path):
            return Side.NEITHER
        return Side.CODE

    def is_certain(self, path: str) -> bool:
        """Whether the path settles the side, because a setting or a tool goes by it."""
        if is_boulders_own(path) or self._is_declared(path) or self.configures_runner(path):
            return True
        if _MANIFEST.search(path) or is_snapshot(path):
            return True
        return self.of(path) is Side.CODE and bool(
            _READ_BY_A_TOOL.search(path) or configures_linter(path)
        )

    def test_folder_of(self, path: str) -> str | None:
        """Return the name of the outermost folder that puts a path on the test side."""
        parts = path.split("/")
        for end in range(1, len(parts)):
            inside = "/".join([*parts[:end], basename(path)])
            if is_in_test_folder(inside) or self._is_in_top_folder(inside):
                return parts[end - 1]
        return None

    def configures_runner(self, path: str) -> bool:
        name = basename(path)
        is_settings = is_config_file(name) or _RUNNER_NAME.fullmatch(name) is not None
        return (is_settings and not is_prose(name)) or path in self._launchers

    def is_named_as_tests(self, path: str) -> bool:
        """Whether a runner would look for tests in it, going by its name alone."""
        if not is_named_as_tests(path, is_among_tests=True):
            return False
        return is_named_as_tests(path) or self.of(path) is Side.TESTS

    def _is_declared(self, path: str) -> bool:
        return bool(self._more_tests) and path in self._declared

    @cached_property
    def _declared(self) -> Patterns:
        return Patterns(self._more_tests)

    def _is_in_top_folder(self, path: str) -> bool:
        """Whether it is in a folder of tests that counts only where a check runs."""
        starts = [len(top) for top in self._tops if path.startswith(top)]
        if is_code(path) and any(_SPEC_FOLDER.match(path, start) for start in starts):
            return True
        return any(_TOP_TEST_FOLDER.match(path, start) for start in starts)


def is_boulders_own(path: str) -> bool:
    return _BOULDERS_OWN.fullmatch(path) is not None


def configures_linter(path: str) -> bool:
    return _LINTER_NAME.fullmatch(basename(path)) is not None


# Holding the guess against the use that is made of the file

Claims = frozenset[Side]
"""The sides that have a claim to a file."""
_NOBODY: Claims = frozenset()
_CODE: Claims = frozenset({Side.CODE})
_TESTS: Claims = frozenset({Side.TESTS})
_UNSURE: Claims = _CODE | _TESTS
# How far to follow "is used by a file that is used by ...".
_MOST_STEPS = 6
_DECLARES_A_TEST = re.compile(
    rb"(?m)^\s*(?:%b)" % in_any_language(lambda language: language.declares_a_test).encode()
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
    """How firmly one side's files point at a file."""

    NONE = 0
    HINT = 1
    FOLDER = 2
    NAME = 3


class SidesByUse:
    """Each file's side, by its use. It searches only for a file whose side is open to question."""

    def __init__(self, guess: Sides, uses: Uses) -> None:
        self.guess = guess
        self.uses = uses
        self._claims: dict[str, Claims] = {}
        self._deciding: list[str] = []

    def prepare(self, paths: Iterable[str]) -> None:
        """Search for many files at once."""
        self.uses.search(filter(self._is_open_to_question, dict.fromkeys(paths)))

    def of(self, path: str) -> Side:
        """Return the file's side, which is the code side for one that is unsure."""
        if self.guess.is_certain(path):
            return self.guess.of(path)
        claims = self._claims_to(path)
        if claims == _TESTS:
            return Side.TESTS
        if not claims and self.guess.of(path) is Side.NEITHER:
            return Side.NEITHER
        return Side.CODE

    def is_unsure(self, path: str) -> bool:
        if self.guess.is_certain(path):
            return False
        return self.of(path) is Side.CODE and self._claims_to(path) != _CODE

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
        if is_code(path) or _evidence(old, is_doc=self.guess.of(path) is Side.NEITHER):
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
            return self._claims_by_path(path)
        self._deciding.append(path)
        self.prepare(use.by.path for use in self.uses.of(path))
        decide = self._claims_to_source if is_code(path) else self._claims_to_data
        self._claims[path] = decide(path)
        self._deciding.pop()
        return self._claims[path]

    def _claims_by_path(self, path: str) -> Claims:
        if self.guess.of(path) is Side.TESTS:
            return _TESTS
        return _CODE if is_code(path) else _NOBODY

    def _is_open_to_question(self, path: str) -> bool:
        if self.guess.is_certain(path) or path.endswith("_test.go"):
            return False
        if not is_code(path):
            return True
        data = self.uses.content(path) or b""
        if self.guess.of(path) is Side.TESTS:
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
        if folder := self.guess.test_folder_of(path):
            # The product's own `utils` or "config.json" is not the one in the tests' folder.
            code = [
                use for use in code if use.by.has_word(folder) or folder in use.by.path.split("/")
            ]
        return code, [use for use, claims in claimed if Side.TESTS in claims]

    def _claims_to_data(self, path: str) -> Claims:
        code, tests = self._by_side(path)
        guess, is_new = self.guess.of(path), self.uses.is_new(path)
        is_doc = guess is Side.NEITHER
        by_code, by_tests = _evidence(code, is_doc), _evidence(tests, is_doc)
        by_old_tests = _evidence([use for use in tests if use.is_old], is_doc)
        if by_code is _Evidence.NAME and (is_new or by_old_tests <= _Evidence.HINT):
            is_moved = not is_new and not any(use.is_old for use in code)
            return _UNSURE if is_moved and (guess is Side.TESTS or by_old_tests) else _CODE
        if guess is Side.TESTS:
            return _UNSURE if by_code > _Evidence.HINT else _TESTS
        if _evidence([use for use in code if use.is_old], is_doc) is _Evidence.NAME:
            return _CODE
        if _FOUND_BY_A_FRAMEWORK.search(path) and not is_doc:
            return _UNSURE if by_old_tests is _Evidence.NAME and not by_code else _CODE
        if by_code:
            return _UNSURE if by_old_tests else _CODE
        if by_old_tests is _Evidence.NAME or (by_old_tests and is_doc):
            return _TESTS
        if is_new and by_tests > _Evidence.HINT:
            return _TESTS
        return _UNSURE if by_tests else _NOBODY

    def _claims_to_source(self, path: str) -> Claims:
        code, tests = self._by_side(path)
        importers = [use for use in code if Clue.IMPORT in use.clues]
        is_named_as_code = self.guess.of(path) is not Side.TESTS
        if importers:
            is_sure = is_named_as_code or any(self._shows_it_is_code(path, u) for u in importers)
            return _CODE if is_sure else _UNSURE
        if not self.uses.is_new(path):
            tests = [use for use in tests if use.is_old]
        if is_named_as_code:
            return _CODE if code else self._claims_to_unimported_code(path, tests)
        subject_of = [use for use in tests if _is_named_after(use.by.path, path)]
        if _ONLY_FOR_TESTS.search(path) or is_test_data(path):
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
        name = self.guess.test_folder_of(path) or stem_of(path)
        named = [each for each in modules if name in each]
        # Python's list has the packages above a module too.
        others = [m for m in modules if not any(m == each[: len(m)] for each in named)]
        return bool(named) and not others

    def _is_imported_by_code(self, path: str) -> bool:
        folder = posixpath.dirname(path)
        importers = {use.by.path for use in self.uses.of(path) if Clue.IMPORT in use.clues}
        return any(
            self.guess.of(user) is Side.CODE
            and not (folder and user.startswith(f"{folder}/"))
            and not _BESIDE_THE_PRODUCT.match(user)
            for user in importers
        )

    def _is_a_projects_root(self, folder: str) -> bool:
        return not folder or any(
            self.uses.content(f"{folder}/{name}") is not None for name in PROJECT_FILES
        )


def _evidence(uses: list[Use], is_doc: bool) -> _Evidence:
    """Weigh what one side's files say together. A doc's stem, such as "api", is not enough."""
    clues = reduce(or_, (use.clues for use in uses), Clue.NONE)
    if Clue.NAME in clues:
        return _Evidence.NAME
    if Clue.FOLDER in clues:
        return _Evidence.FOLDER
    if Clue.SUFFIX_NEARBY in clues:
        return _Evidence.HINT
    if Clue.STEM in clues and (Clue.SUFFIX in clues or not is_doc):
        return _Evidence.HINT
    return _Evidence.NONE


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
