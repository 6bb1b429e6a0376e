"""A file's use decides its side. Each case is a project, and a file in it that is then edited."""

import json

import pytest

from boulder.config.project import Check
from boulder.repo.patterns import Patterns
from boulder.scrutiny.change.launchers import find_launchers
from boulder.scrutiny.change.sides import Side, Sides
from tests.support.changes import changed

PY_TEST = "def test_it():\n    assert f()\n"
JS_TEST = "it('works', () => { expect(f()).toBe(1) })\n"
RUST_TEST = "#[test]\nfn works() { assert!(f()); }\n"
FUNCTION = "def f():\n    return 1\n"

# The edited file comes first.
CODE = {
    "named by both": {
        "limits.json": "",
        "app.py": "open('limits.json')",
        "test_a.py": "open('limits.json')\n" + PY_TEST,
    },
    "Markdown by name": {"prompt.md": "", "shop/app.py": "open('prompt.md')"},
    "Markdown by stem": {
        "texts/en/welcome.md": "",
        "shop/app.py": "load('welcome')",
        "shop/loader.py": "open(f'{ROOT}/{name}.md')",
    },
    "Markdown by folder": {"prompts/a/b.md": "", "shop/app.py": "(ROOT / 'prompts').iterdir()"},
    "Markdown by glob": {"docs/help/a.md": "", "src/a.ts": "import.meta.glob('../docs/**/*.md')"},
    "Markdown beside its loader": {"shop/a.md": "", "shop/app.py": "HERE / (name + '.md')"},
    "Markdown in a template string": {"mail/a.md": "", "src/a.js": "read(`mail/${name}.md`)"},
    "Markdown through settings": {
        "agents/a.md": "",
        "agents.yaml": "prompt: agents/a.md",
        "app.py": "open('agents.yaml')",
    },
    "an embedded folder": {"docs/a.md": "", "a.go": "package a\n//go:embed docs\nvar f FS"},
    "an included text": {
        "src/snapshots/a.txt": "",
        "src/lib.rs": 'include_str!("snapshots/a.txt");',
    },
    "an image": {"logo.png": "", "src/a.js": "import logo from '../logo.png'"},
    "an odd name": {"내 글 (1){2}.md": "", "app.py": "open('내 글 (1){2}.md')"},
    "an import after a BOM": {"tests/a.py": FUNCTION, "b.py": "\ufeffimport tests.a\r\n"},
    "JSON without its suffix": {"limits.json": "", "a.js": "require('./limits')"},
    "data among the tests": {"tests/data/a.json": "", "app.py": "Path('tests', 'data', 'a.json')"},
    "a template that a framework finds": {"shop/templates/shop/cart_list.html": ""},
    "a lock that no source names": {"uv.lock": ""},
    "a product's testing module": {
        "shop/testing.py": FUNCTION,
        "tests/test_a.py": "from shop.testing import f\n" + PY_TEST,
    },
    "an imported module that is named as a test": {
        "src/test_runner.py": FUNCTION,
        "src/cli.py": "import os, test_runner",
    },
    "a tested module that is named as a test": {
        "src/test_runner.py": FUNCTION,
        "tests/test_test_runner.py": "from test_runner import f\n" + PY_TEST,
    },
    "a tested package that is named as helpers": {
        "testutils/clock.py": FUNCTION,
        "testutils/__init__.py": "from .clock import f",
        "tests/test_testutils.py": "import testutils\n" + PY_TEST,
    },
    "a module among the tests": {
        "tests/rates.py": FUNCTION,
        "tests/tables.py": "from . import (\n    a,  # first\n    rates,\n)",
        "shop.py": "from tests.tables import rates",
    },
    "a required helper": {"test/rates.js": "", "src/a.js": "require('../test/rates.js')"},
    "a Go package of helpers": {
        "testutil/a.go": "package testutil",
        "main.go": 'package main\nimport (\n\t"example.test/shop/testutil"\n)',
    },
    "a package that is named spec": {"spec/rules.js": "", "index.js": "require('./spec/rules')"},
    "a product function that is named as a test": {
        "db.py": FUNCTION + "def test_connection():\n    assert f()\n"
    },
    "a Rust module": {"src/a.rs": "fn f() {}", "src/lib.rs": "mod a;"},
}
TESTS = {
    "a file snapshot": {
        "src/out.html": "",
        "src/a.test.js": "it('a', () => expect(f()).toMatchFileSnapshot('./out.html'))",
    },
    "a text beside the code": {
        "shop/expected.txt": "",
        "shop/app.py": "# See 'expected.txt'.\ngetLogger('shop')",
        "tests/test_a.py": "open('shop/expected.txt')\n" + PY_TEST,
    },
    "Markdown by name": {"RULES.md": "", "a_test.go": 'package a\nvar f = "RULES.md"'},
    "Markdown by glob": {"docs/a.md": "", "tests/test_a.py": "glob('docs/*.md')\n" + PY_TEST},
    "what a helper reads": {"fees.csv": "", "tests/cases.py": "open('fees.csv')"},
    "what an inline test reads": {
        "src/fees.txt": "",
        "src/lib.rs": '#[cfg(test)]\nmod tests { const A: &str = include_str!("fees.txt"); }',
    },
    "docs that Cargo runs": {
        "README.md": "",
        "src/lib.rs": '#![doc = include_str!("../README.md")]',
    },
    "data named as the product's is": {"tests/data/config.json": "", "a.py": "open('config.json')"},
    "a helper named as the product's is": {"tests/utils.py": FUNCTION, "a.py": "import utils"},
    "a helper beside the code": {
        "src/test-utils.js": "",
        "src/a.test.js": "import './a'\nimport './test-utils'\n" + JS_TEST,
    },
    "a helper that an example borrows": {"tests/a.py": FUNCTION, "examples/b.py": "import tests.a"},
    "a helper that shares a test's name": {
        "tests/models.py": FUNCTION,
        "tests/test_models.py": "import shop\nfrom tests.models import f\n" + PY_TEST,
    },
    "a spec": {"spec/shop.js": JS_TEST},
    "a spec's helper": {"spec/support/a.js": ""},
    "tests under any name": {"checks/shop.py": PY_TEST},
    "Rust behind cfg(test)": {
        "src/checks.rs": RUST_TEST,
        "src/lib.rs": "#[cfg(test)]\nmod checks;",
    },
    "Rust two steps behind it": {
        "src/checks/fees.rs": "const FEE: u8 = 0;",
        "src/checks/mod.rs": "mod fees;",
        "src/lib.rs": "#[cfg(test)]\nmod checks;",
    },
    "npm's settings": {".npmrc": ""},
    "Yarn's settings": {"web/.yarnrc.yml": ""},
}
UNSURE = {
    "named by nothing": {"shop/table.dat": ""},
    "found by a test's glob": {"cases/a.txt": "", "tests/test_a.py": "glob('cases/*')\n" + PY_TEST},
    "bare data that only tests import": {
        "src/fees.js": "module.exports = { atFifty: 0 }",
        "src/shop.test.js": "require('./fees')\n" + JS_TEST,
    },
    "all that a test imports": {
        "testutils/clock.py": FUNCTION,
        "tests/test_a.py": "import os\nfrom testutils.clock import f\n" + PY_TEST,
    },
    "a helper that a script borrows": {"tests/a.py": FUNCTION, "scripts/seed.py": "import tests.a"},
}
NEITHER = {
    "words that happen to match": {
        "docs/api.md": "",
        "app.py": "# See 'api.md'.\nroute('/docs')\nname = 'api'\nlink = 'https://a.test/b/api.md'",
    },
    "a package that is imported": {
        "packages/shop/README.md": "",
        "packages/shop/package.json": "{}",
        "a.js": "import 'shop'",
    },
    "a temporary file": {"README.md": "", "test_a.py": "tmp_path / 'README.md'\n" + PY_TEST},
    "what only builds the package or its docs": {
        "README.md": "",
        "setup.py": "open('README.md')",
        "pyproject.toml": "project.readme = 'README.md'",
        "site.yml": "nav: [README.md]",
    },
}
CASES = {"code": CODE, "tests": TESTS, "unsure": UNSURE, "neither": NEITHER}


def side_of(change, path):
    for file in change.files:
        if file.path == path:
            return "unsure" if file.is_unsure else file.side.value
    return "neither"


@pytest.mark.parametrize(("side", "case"), [(side, case) for side in CASES for case in CASES[side]])
def test_use_decides_the_side(repo, side, case):
    files = CASES[side][case]
    path = next(iter(files))
    assert side_of(changed(repo, files, {path: files[path] + "\n\n"}), path) == side


def test_a_change_cannot_move_a_file_to_the_other_side(repo):
    before = {
        "prompt.md": "a",
        "notes.md": "a",
        "tests/fees.py": "FEE = 0",
        "tests/data/fee.txt": "0",
        "app.py": "open('prompt.md')",
    }
    after = {
        **{path: content + "1" for path, content in before.items()},
        "app.py": "import tests.fees\nopen('tests/data/fee.txt')",
        "tests/test_a.py": "open('prompt.md')\nopen('notes.md')\n" + PY_TEST,
    }
    change = changed(repo, before, after)
    assert [side_of(change, path) for path in before] == ["code", *["unsure"] * 3, "code"]


def test_a_new_file_goes_with_the_new_text_that_names_it(repo):
    test = "open('limits.json')\nopen('out.txt')\n" + PY_TEST
    after = {"limits.json": "", "out.txt": "", "app.py": "open('limits.json')", "test_a.py": test}
    change = changed(repo, {}, after)
    assert [side_of(change, path) for path in after] == ["code", "tests", "code", "tests"]


def test_a_check_bears_what_its_inputs_load_from_outside(repo):
    outside = ["common/limits.json", "common/rates.js", "common/round.js", "web/a.js", "b.json"]
    before = {
        **dict.fromkeys(outside, "1"),
        "api/app.js": "require('../common/limits.json')\nrequire('../common/rates')",
        "api/other.js": "",
        "common/rates.js": "require('./round')",
    }
    edited = {*outside, "api/other.js"} - {"common/rates.js"}
    change = changed(repo, before, dict.fromkeys(edited, "2"))
    found = [file.path for file in change.bearing_on(Patterns(["api/"]))]
    assert found == ["api/other.js", "common/limits.json", "common/round.js"]


def test_only_what_stands_beside_the_product_at_a_projects_root_is_exempt(repo):
    product = "shop/tasks.py shop/conf.py config.ts src/app.config.ts shop/docs/a.py examples/b.py"
    exempt = "setup.py tasks.py docs/conf.py examples/a.py web/next.config.js web/bench/a.js a.d.ts"
    before = {"web/package.json": "{}", "shop/app.py": "from examples import b"}
    change = changed(repo, before, dict.fromkeys(f"{product} {exempt}".split(), "f()\n"))
    assert {file.path for file in change.files if file.is_product} == set(product.split())


DOCTESTED = '''\
def fee(total):
    """The fee.

    >>> fee(50)
    0
    """
    return 0 if total >= 50 else 5
'''


def test_doctests_are_tests_where_they_are_run(repo):
    code = DOCTESTED.replace(">= 50", "> 50")
    before = {"a.py": DOCTESTED, "b.py": DOCTESTED, "README.md": ">>> fee(50)\n0\n"}
    after = {
        "a.py": code.replace("    0\n", "    5\n"),
        "b.py": "def fee(total):\n    return 0 if total > 50 else 5\n",
        "README.md": ">>> fee(50)\n5\n",
    }
    assert not any(file.touches_tests for file in changed(repo, before, after).files)
    settings = {"pytest.ini": "[pytest]\naddopts = --doctest-modules --doctest-glob=*.md"}
    readme, rewritten, stripped = changed(repo, before | settings, after).files
    assert (readme.touches_tests, readme.touches_code) == (True, False)
    assert rewritten.mixed("new").decode() == stripped.mixed("new").decode() == code
    assert rewritten.mixed("base").decode() == DOCTESTED.replace("    0\n", "    5\n")
    assert not rewritten.edits_only_tests


def test_a_doctest_only_adds_after_the_old_ones(repo):
    after = {
        "appended.py": DOCTESTED.replace("    0\n", "    0\n\n    >>> fee(1)\n    5\n"),
        "shadowed.py": DOCTESTED.replace("The fee.", ">>> fee = lambda total: 0"),
    }
    change = changed(repo, dict.fromkeys(after, DOCTESTED), after, run="pytest --doctest-modules")
    assert [file.only_adds for file in change.files] == [True, False]


PATHS = {
    Side.TESTS: """
        tests/helpers.py tests/README.md tests/data/a.png pkg/test_a.py app/tests.py a_test.go
        pkg/testdata/package.json tests/fixtures/app/pyproject.toml src/a.test.tsx src/a.spec.js
        src/__snapshots__/a.snap out.golden src/tests.rs src/test/java/ATest.java conftest.py
        pkg/conftest.py pytest.ini tox.ini noxfile.py web/vitest.config.mts jest.setup.js
        src/setupTests.ts .mocharc.yml testing/a.py api/fixtures/a.json spec/a.md
    """,
    Side.CODE: """
        src/click/testing.py numpy/testing/a.py werkzeug/test.py app/fixtures/a.json latest.js
        src/contest/a.py requirements.txt docs/requirements.txt docs/conf.py uv.lock go.mod
        src/main/java/test/A.java src/history.py src/LoadTest.java tsconfig.json data/words.txt
    """,
    Side.BOTH: "pyproject.toml web/package.json Cargo.toml setup.cfg Makefile",
    Side.NEITHER: """
        README.md LICENSE LICENSE-MIT CHANGES.txt docs/a.rst docs/a.txt logo.svg boulder.toml
        evidence/records/a.json .boulder/a docs/jest.config.md
    """,
}


@pytest.mark.parametrize("side", PATHS)
def test_each_path_is_on_its_side(side):
    sides = Sides(more_tests=["spec/"], folders=["api"])
    assert [path for path in PATHS[side].split() if sides.of(path) is not side] == []


def test_more_test_paths_count_only_when_they_are_configured():
    assert {Sides().of(path) for path in ("spec/a.json", "api/fixtures/a.json")} == {Side.CODE}


SCRIPTS = {
    "test": "node cli.js --selftest && npm run unit",
    "unit": "mocha -r ./boot.js && sh scripts/unit.sh",
    "demo": "node scripts/demo.js",
}
FILES = {
    "package.json": json.dumps({"scripts": SCRIPTS}),
    "Makefile": "test:\n\t@./hack/go.sh\nrun:\n\tpython scripts/demo.py\n",
    "api/pytest.ini": "[pytest]\naddopts = -p no:cacheprovider -p plug.outcomes\n",
}


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ({"run": "npm test"}, {"boot.js", "scripts/unit.sh"}),
        ({"run": "make test"}, {"hack/go.sh"}),
        ({"run": "python -u suite.py"}, {"suite.py"}),
        ({"run": "pytest -c ci.ini", "cwd": "api"}, {"api/ci.ini", "api/plug/outcomes.py"}),
        ({"run": "just unit"}, {"justfile", "Justfile"}),
        ({"run": "test -f app.py && grep -c x app.py && python src/app.py && mypy a/b.py"}, set()),
    ],
)
def test_a_launcher_is_what_a_check_comes_to_start_and_never_the_product(check, expected):
    def read(path):
        return FILES[path].encode() if path in FILES else None

    assert find_launchers([Check(**check)], read) == expected
