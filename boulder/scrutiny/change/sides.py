"""The first guess at a file's side, from its path. The first rule that fits decides:

1. Boulder's own files are neither side.
2. What `[scrutiny] tests` names, and test data, is the test side.
3. A manifest is on both: its runner's settings are the test side, and the rest is code.
4. Tests, their helpers, and what configures or launches the runner are the test side.
5. Prose and images are neither.
6. The rest is the code side, but for inline tests, which only its content can show.

`placement` then holds the guess against the file's use.
"""

import re
from collections.abc import Collection, Sequence
from enum import Enum
from functools import cached_property
from posixpath import basename

from boulder.languages import is_code
from boulder.repo.patterns import Patterns
from boulder.repo.workspace import RECORDS, RESULTS

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "package.json", "Cargo.toml", "go.mod")

_JS = r"[cm]?[jt]sx?"
_BOULDERS_OWN = re.compile(
    rf"boulder\.(toml|ya?ml)|(\.boulder|{RECORDS}|{RESULTS})/.*|\.github/workflows/boulder.*"
)
_DATA_FOLDER = re.compile(
    r"(^|/)(test[-_]?(data|fixtures)|__(\w*snapshots|fixtures)__|tap-snapshots)/"
    r"|(^|/)(tests?|__tests__)/(.*/)?(fixtures?|data)/|(^|/)src/snapshots/.*\.snap$"
)
_DATA_NAME = re.compile(r".*\.(snap|snap\.new|snapshot|golden|ambr|(golden|approved)\.\w+)")
_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|__tests__|__mocks__|test[-_]?(utils?|helpers?|support)"
    r"|(unit|integration|e2e|functional)[-_]?tests?)/"
)
# Deeper down, these are as often the product's own: `numpy/testing/`, an app's `fixtures/`.
_TOP_TEST_FOLDER = re.compile(r"(testing|e2e|cypress|fixtures|golden|goldens|snapshots)/|test\.py$")
_SPEC_FOLDER = re.compile(r"specs?/")
_ONLY_FOR_TESTS = re.compile(r"(^|/)(tests?|__tests__|__mocks__)/")
_PRODUCT_FOLDER = re.compile(r"(^|/)src/main/")
_TEST_NAME = re.compile(
    rf"test_.*\.py|.*_test\.py|tests\.py|.*_test\.go|(.*_)?tests?\.rs"
    rf"|(.*[._-])?test(-d)?\.{_JS}|.*\.(spec|cy)\.{_JS}|.*_(test|spec)\.(rb|exs|dart)"
    r"|.*_test\.(c|cc|cpp|sh)|test_.*\.(c|cc|cpp|sh)|.*\.bats"
)
_TEST_NAME_IN_FOLDER = re.compile(r"test.*\.py|(Test.*|.*(Tests?|IT|Spec))\.(java|kt|scala|cs|php)")
_HELPER_NAME = re.compile(rf"test[-_]?(utils?|helpers?)\.({_JS}|py|rs)")
_RUNNER_NAME = re.compile(
    r"(conftest|noxfile|sitecustomize|usercustomize)\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)"
    r"|(jest|vitest|mocha|ava|playwright|cypress|karma)[.-](.*[.-])?"
    r"(config|conf|setup|workspace|projects)(\..+)"
    rf"|(setup[-_.]?(tests?|jest|vitest)|tests?[-_.]?setup|global[-_.]?(setup|teardown))\.{_JS}"
    r"|\.mocharc(\..+)?|mocha\.opts|\.taprc|nextest\.toml|phpunit\.xml(\.dist)?|\.rspec"
    r"|\.npmrc|\.yarnrc(\.yml)?|bunfig\.toml|node\.config\.json|go\.env|\.env\.test(\..+)?",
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
_PROSE = re.compile(
    r".*\.(md|mdx|markdown|rst|adoc|asciidoc|pdf|png|jpe?g|gif|svg|webp|avif|ico|bmp|tiff?)"
    r"|(.*/)?(readme|licen[cs]e|copying|notice|authors|changes|changelog|history|news"
    r"|contributors|contributing|maintainers|codeowners|conduct)(-\w+)?(\.txt)?"
    r"|(.*/)?docs?/(.*/)?(?!requirements|constraints|cmakelists)[^/]*\.txt",
    re.IGNORECASE,
)


class Side(Enum):
    TESTS = "tests"
    CODE = "code"
    BOTH = "both"
    NEITHER = "neither"


class Sides:
    """Guesses sides, given the folders where checks run and the launchers that they name."""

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
        if is_boulders_own(path):
            return Side.NEITHER
        if self._is_declared(path) or is_test_data(path):
            return Side.TESTS
        if _MANIFEST.search(path):
            return Side.BOTH
        if self._is_in_test_folder(path) or self.configures_runner(path):
            return Side.TESTS
        if _TEST_NAME.fullmatch(basename(path)) or _HELPER_NAME.fullmatch(basename(path)):
            return Side.TESTS
        if _PROSE.fullmatch(path):
            return Side.NEITHER
        return Side.CODE

    def is_certain(self, path: str) -> bool:
        """Whether the path settles the side, because a setting or a tool goes by it."""
        if is_boulders_own(path) or self._is_declared(path) or self.configures_runner(path):
            return True
        if _MANIFEST.search(path) or _DATA_NAME.fullmatch(basename(path)):
            return True
        return self.of(path) is Side.CODE and bool(
            _READ_BY_A_TOOL.search(path) or configures_linter(path)
        )

    def test_folder_of(self, path: str) -> str | None:
        """Return the name of the outermost folder that puts a path on the test side."""
        parts = path.split("/")
        for end in range(1, len(parts)):
            inside = "/".join([*parts[:end], basename(path)])
            if _DATA_FOLDER.search(inside) or self._is_in_test_folder(inside):
                return parts[end - 1]
        return None

    def configures_runner(self, path: str) -> bool:
        name = basename(path)
        is_settings = _RUNNER_NAME.fullmatch(name) and not _PROSE.fullmatch(name)
        return bool(is_settings) or path in self._launchers

    def is_named_as_tests(self, path: str) -> bool:
        """Whether a runner would look for tests in it, going by its name alone."""
        if is_test_data(path):
            return False
        if _TEST_NAME.fullmatch(basename(path)):
            return True
        return bool(_TEST_NAME_IN_FOLDER.fullmatch(basename(path))) and self.of(path) is Side.TESTS

    def _is_declared(self, path: str) -> bool:
        return bool(self._more_tests) and path in self._declared

    @cached_property
    def _declared(self) -> Patterns:
        return Patterns(self._more_tests)

    def _is_in_test_folder(self, path: str) -> bool:
        if _TEST_FOLDER.search(path) and not _PRODUCT_FOLDER.search(path):
            return True
        starts = [len(top) for top in self._tops if path.startswith(top)]
        if is_code(path) and any(_SPEC_FOLDER.match(path, start) for start in starts):
            return True
        return any(_TOP_TEST_FOLDER.match(path, start) for start in starts)


def is_boulders_own(path: str) -> bool:
    return _BOULDERS_OWN.fullmatch(path) is not None


def is_test_data(path: str) -> bool:
    return bool(_DATA_FOLDER.search(path) or _DATA_NAME.fullmatch(basename(path)))


def is_among_tests(path: str) -> bool:
    """Whether it lies in a folder that no product is named as."""
    return bool(_ONLY_FOR_TESTS.search(path)) or is_test_data(path)


def configures_linter(path: str) -> bool:
    return _LINTER_NAME.fullmatch(basename(path)) is not None
