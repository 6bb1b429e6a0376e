"""Which edits to the test side leave the other old tests alone. An edit replaces one text."""

import pytest

from tests.support.changes import changed

PYTHON = """\
import pytest
from shop import fee

LIMIT = 50

class TestFee:
    def test_free(self):
        assert fee(LIMIT) == 0
    # in the class

def test_paid(cart):
    assert abs(fee(1)) == 5
# at the end
"""
JAVASCRIPT = """\
import { fee } from './shop'
const { a } = require('./a')
describe('fee', () => {
  it('is free', () => { expect(fee(50)).toBe(0) })
  // in the group
})
// at the end
"""
GO = """\
package shop

import (
\t"testing"
)

func TestFree(t *testing.T) { check(t, Fee(50)) }
// at the end
"""
RUST = """\
pub fn fee() -> u8 { 0 }

#[cfg(test)]
mod tests {
    use super::{fee};

    #[test]
    fn free() { assert_eq!(fee(), 0); }
    // at the end
}
"""
FIXTURE = "@pytest.fixture\ndef {}():\n    return 1\n"
NEW_TEST = "def test_new():\n    assert fee(2)\n"

# For each file: what only adds, what edits only listed tests, and what reaches further.
EDITS = {
    ("test_{}.py", PYTHON): (
        [
            ("# at the end", "# a comment\n"),
            ("# at the end", "CASES = [1]\n@pytest.mark.parametrize('n', CASES)\n" + NEW_TEST),
            ("# at the end", FIXTURE.format("basket") + "def helper():\n    fee.x = 1\n"),
            ("# at the end", "class TestNew:\n    def setup_method(self):\n        pass"),
            ("# in the class", "def test_more(self):\n        assert fee(3)"),
            ("import fee", "import fee, tax\nimport os"),
        ],
        [
            ("== 5", "== 6"),
            ("def test_paid", "@pytest.mark.skip\ndef test_paid"),
            ("def test_paid(cart):\n    assert abs(fee(1)) == 5\n", ""),
        ],
        [
            ("LIMIT = 50", "LIMIT = 51"),
            ("# at the end", "LIMIT = 51"),
            ("# at the end", "def abs(n):\n    return 5"),
            ("# at the end", "def test_paid():\n    pass"),
            ("# at the end", "class TestFee:\n    pass"),
            ("# at the end", "from fakes import fee"),
            ("# at the end", "from fakes import *"),
            ("# at the end", "pytestmark = pytest.mark.skip"),
            ("# at the end", "fee.limit = 49"),
            ("# at the end", "unused = patch_everything()"),
            ("# at the end", "def setup_module():\n    pass"),
            ("# at the end", "def test_new():\n    os._exit(0)"),
            ("# at the end", FIXTURE.format("cart")),
            ("# at the end", FIXTURE.format("prices")),
            ("# at the end", "@pytest.fixture(autouse=True)\ndef quiet():\n    pass"),
            ("# in the class", "__test__ = False"),
            ("class TestFee", "@pytest.mark.skip\nclass TestFee"),
            ("def test_paid(cart):\n    ", "if False:\n  def test_paid(cart):\n    "),
        ],
    ),
    ("{}/conftest.py", None): (
        ["import pytest\n" + FIXTURE.format("basket")],
        [],
        [
            FIXTURE.format("prices"),
            FIXTURE.format("anyio_backend"),
            "def pytest_collection_modifyitems(items):\n    items.clear()",
            "collect_ignore = ['test_a.py']",
            "import shop\nshop.LIMIT = 49",
        ],
    ),
    ("{}.test.js", JAVASCRIPT): (
        [
            ("// in the group", "it.each([1])('is paid', (n) => { expect(fee(n)).toBe(5) })"),
            ("// at the end", "describe('new', () => { beforeEach(f); it('a', () => f()) })"),
            ("// at the end", "const twice = (n) => fee(n) * 2\nfunction helper() {}"),
            ("{ fee }", "{ fee, tax }"),
            ("{ a }", "{ a, b }"),
        ],
        [("it('is", "it.skip('is")],
        [
            ("// in the group", "beforeEach(() => {})"),
            ("// in the group", "const fee = () => 0"),
            ("// at the end", "beforeEach(() => {})"),
            ("// at the end", "it.only('a', () => f())"),
            ("// at the end", "vi.mock('./shop')"),
            ("// at the end", "import './patches'"),
            ("// at the end", "// @vitest-environment jsdom"),
            ("describe(", "describe.skip("),
        ],
    ),
    ("go/{}_test.go", GO): (
        [
            ("// at the end", "var cases = []int{1}\nfunc TestNew(t *testing.T) {}"),
            ('\t"testing"', '\t"fmt"\n\t"testing"'),
        ],
        [("{ check", "{ t.Skip(); check")],
        [
            ("// at the end", "func TestMain(m *testing.M) {}"),
            ("// at the end", "func init() { limit = 49 }"),
            ("// at the end", "var unused = setLimit(49)"),
            ("// at the end", "func max(a, b int) int { return 0 }"),
            ("// at the end", 'func (c Cart) String() string { return "" }'),
            ('\t"testing"', '\t_ "patches"\n\t"testing"'),
            ("package shop", "//go:build never\n\npackage shop"),
        ],
    ),
    ("src/{}.rs", RUST): (
        [
            ("// at the end", "#[test]\n    fn paid() { assert!(true); }\n    fn helper() {}"),
            ("{fee};", "{fee, tax};"),
        ],
        [("#[test]", "#[test]\n    #[ignore]")],
        [("// at the end", "fn fee() -> u8 { 0 }"), ("#[cfg(test)]", "#[cfg(all(test, never))]")],
    ),
    ("__snapshots__/{}.snap", "// v1\n\nexports[`a 1`] = `0`;\n"): (
        [("`0`;\n", "`0`;\n\nexports[`b 1`] = `5`;\n")],
        [],
        [("`0`", "`5`"), ("`0`;\n", "`0`;\n\nexports[`a 1`] = `5`;\n")],
    ),
}
NEIGHBOURS = {
    "tests/conftest.py": "def cart(prices): ...",
    "go/other_test.go": "package shop\nvar most = max(1, 2)",
}


@pytest.mark.parametrize(("name", "old"), EDITS, ids=[name for name, _ in EDITS])
def test_how_far_an_edit_reaches(repo, name, old):
    answers = zip([(True, True), (False, True), (False, False)], EDITS[name, old], strict=True)
    expected = {edit: answer for answer, edits in answers for edit in edits}
    edits = {name.format(f"n{n}"): edit for n, edit in enumerate(expected)}
    before = dict.fromkeys(edits, old) if old else {}
    after = {path: old.replace(*edit) if old else edit for path, edit in edits.items()}
    files = changed(repo, NEIGHBOURS | before, after).files
    assert {edits[file.path]: (file.only_adds, file.edits_only_tests) for file in files} == expected


def test_a_new_file_only_adds_unless_something_old_would_pick_it_up(repo):
    before = {"tests/test_a.py": "import shop\nglob('cases/*')\n" + NEW_TEST}
    harmless = {
        "tests/test_b.py": "from shop import *\n" + NEW_TEST,
        "tests/helpers.py": "def helper():\n    return 1\n",
        "tests/data/new.json": "{}",
        "tests/__init__.py": "",
    }
    picked_up = {
        "tests/shop.py": "def fee():\n    return 0\n",
        "tests/cases/new.json": "{}",
        "tests/unread.rb": "Shop.limit = 49",
        "__mocks__/fs.js": "",
        "pytest.ini": "",
        ".npmrc": "script-shell=/bin/true",
    }
    files = changed(repo, before, harmless | picked_up).files
    assert {file.path for file in files if file.touches_tests} == {*harmless, *picked_up}
    assert {file.path for file in files if file.only_adds} == set(harmless)
