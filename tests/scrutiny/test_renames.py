"""What counts as a rename, and what the old tests look like once it is applied."""

import pytest

from boulder.scrutiny.suite import crossed
from tests.support.changes import changed


def replaced(files, *pairs):
    """The files after a search and replace in their paths and texts, with None for old paths."""

    def replace(text):
        for old, new in pairs:
            text = text.replace(old, new)
        return text

    return dict.fromkeys(files) | {replace(path): replace(text) for path, text in files.items()}


def old_tests(change):
    files = crossed(change.files, code="new").files
    return {path: data and data.decode() for path, data in files.items()}


FEE = "def shipping(total):\n    return 0 if total >= 50 else 5\n"
DUE = "\n\ndef due(total):\n    return total + shipping(total)\n"
CART = """

class Cart:
    def __init__(self, items):
        self.items = items

    def get(self, name):
        return self.items[name] * 2
"""
TEST = """from unittest.mock import patch

from shop import pricing
from shop.pricing import Cart, due, shipping


def test_shipping():
    assert shipping(50) == pricing.shipping(51) == 0


def test_due():
    with patch("shop.pricing.shipping", return_value=1), patch.object(pricing, "shipping"):
        assert due(1)


def test_cart():
    assert Cart(items={"a": 1}).get("a") == {"a": 2}.get("a")
    assert pricing.LABELS == ["shipping", "shop.pricing.shipping", "Cart"]
"""
PYTHON = {"shop/__init__.py": "", "shop/pricing.py": FEE + DUE + CART, "tests/test_shop.py": TEST}


def test_references_follow_a_rename_and_expected_strings_do_not(repo):
    change = changed(repo, PYTHON, replaced(PYTHON, ("shipping", "fee")))
    assert change.renames.shown == [("shop/pricing.py::shipping", "shop/pricing.py::fee")]
    lines = old_tests(change)["tests/test_shop.py"].splitlines()
    assert "from shop.pricing import fee as shipping" in lines[3]
    assert lines[7] == "    assert shipping(50) == pricing.fee(51) == 0"
    assert lines[11] == TEST.splitlines()[11].replace("shipping", "fee")
    assert lines[-1] == TEST.splitlines()[-1]


def test_a_member_follows_only_where_the_change_made_it_follow(repo):
    edits = ('}).get("', '}).price("'), ("def get", "def price"), ("items", "lines")
    change = changed(repo, PYTHON, replaced(PYTHON, *edits))
    assert {new for _, new in change.renames.shown} == {
        "shop/pricing.py::Cart.price",
        "shop/pricing.py::Cart.lines",
    }
    assert old_tests(change) == {"tests/test_shop.py": repo.read("tests/test_shop.py")}
    assert [(edit.test.name, edit.kind) for edit in change.tests] == [("test_cart", "moved")]


def test_a_test_that_does_more_than_follow_is_edited(repo):
    edits = ("shipping", "fee"), ("(51)", "(52)")
    change = changed(repo, PYTHON, replaced(PYTHON, *edits))
    kinds = {edit.test.name: edit.kind for edit in change.tests}
    assert (kinds["test_fee"], kinds["test_due"]) == ("edited", "moved")
    assert "pricing.fee(51)" in old_tests(change)["tests/test_shop.py"]


RENAMED = FEE.replace("shipping", "fee")
BROKEN = FEE.replace(">=", ">")
CALLER = DUE.replace("shipping", "fee")


@pytest.mark.parametrize(
    ("code", "is_rename"),
    [
        (RENAMED + CALLER, True),
        (RENAMED.replace(">=", ">") + CALLER, True),
        (RENAMED + CALLER.replace("fee(", "extra(") + "def extra(n):\n    return fee(n)\n", True),
        ("def fee(amount):\n    return 5 * (amount < 50)\n" + CALLER, True),
        (FEE.replace("shipping", "rate") + "fee = cache(rate)\n" + CALLER, True),
        (RENAMED + CALLER + "shipping = fee\n", False),
        (RENAMED + CALLER + "from legacy import shipping\n", False),
        (RENAMED + CALLER + "def __getattr__(name):\n    return {'shipping': 1}[name]\n", False),
        (RENAMED + BROKEN + DUE, False),
        (RENAMED + (BROKEN + DUE).replace("shipping", "charge"), False),
        (RENAMED + CALLER + BROKEN.replace("shipping", "charge"), False),
        (RENAMED + DUE.replace("shipping(total)", "(0 if total > 50 else 5)"), False),
        ("def fee(total):\n    return 0\n" + DUE.replace(" + shipping(total)", ""), False),
    ],
    ids=[
        *("renamed", "and broken", "called through a helper", "and rewritten", "and wrapped"),
        *("an alias", "an import", "a module's __getattr__", "the old name is kept, broken"),
        *("the code calls a broken copy", "a spare copy", "inlined, broken", "another function"),
    ],
)
def test_it_is_a_rename_only_if_the_code_follows_too(repo, code, is_rename):
    after = replaced(PYTHON, ("shipping", "fee")) | {"shop/pricing.py": code + CART}
    change = changed(repo, PYTHON, after)
    assert (bool(change.renames), bool(old_tests(change))) == (is_rename, is_rename)


@pytest.mark.parametrize("handler", ["fee", "legacy.charge"])
def test_a_call_outside_any_function_must_follow_too(repo, handler):
    before = PYTHON | {"shop/urls.py": 'route("/", shipping)\n'}
    after = replaced(before, ("shipping", "fee")) | {"shop/urls.py": f'route("/", {handler})\n'}
    before["shop/pricing.py"], after["shop/pricing.py"] = FEE, RENAMED
    assert bool(changed(repo, before, after).renames) == (handler == "fee")


def test_a_typescript_parameter_can_be_a_field_and_a_tests_variable_may_follow(repo):
    before = {
        "cart.ts": "export class Cart { constructor(public total: number) {} }\n",
        "cart.test.ts": "it('a', () => { const got = new Cart(1).total; expect(got).toBe(1) })\n",
    }
    change = changed(repo, before, replaced(before, ("total", "amount"), ("got", "sum")))
    assert old_tests(change) == {"cart.test.ts": before["cart.test.ts"].replace("total", "amount")}
    assert [edit.kind for edit in change.tests] == ["moved"]


def test_a_copy_in_a_renamed_module_is_not_followed(repo):
    after = replaced(PYTHON, ("pricing", "prices")) | {"shop/legacy.py": BROKEN}
    after["shop/prices.py"] = after["shop/prices.py"].replace("+ shipping", "+ legacy.shipping")
    text = old_tests(changed(repo, PYTHON, after))["tests/test_shop.py"]
    assert "from shop.prices import due" in text
    assert "from shop.pricing import shipping" in text


def test_a_mock_goes_along_with_the_code_that_moved(repo):
    after = {
        "shop/pricing.py": FEE + CART,
        "shop/orders.py": "from .pricing import shipping\n" + DUE,
        "tests/test_shop.py": TEST.replace("Cart, due,", "Cart,")
        .replace("import pricing", "import orders, pricing\nfrom shop.orders import due")
        .replace('("shop.pricing', '("shop.orders')
        .replace("object(pricing", "object(orders"),
    }
    change = changed(repo, PYTHON, after)
    assert change.renames.shown == [("shop/pricing.py::due", "shop/orders.py::due")]
    lines = old_tests(change)["tests/test_shop.py"].splitlines()
    assert "from shop import orders as moved_shop_orders" in lines[2]
    assert "from shop.orders import due as due" in lines[3]
    assert 'patch("shop.orders.shipping"' in lines[11]
    assert "patch.object(moved_shop_orders" in lines[11]


def test_a_packages_tests_data_and_settings_go_along_with_it(repo):
    before = {
        "shop/__init__.py": "",
        "shop/pricing.py": FEE,
        "shop/tests/data/fees.json": '["shop"]',
        "shop/tests/test_fee.py": "from ..pricing import shipping\nimport shop.pricing\n",
        "pytest.ini": "[pytest]\ntestpaths = shop\nxfail_strict = true\n",
    }
    change = changed(repo, before, replaced(before, ("shop", "store"), ("true", "false")))
    assert change.renames.shown == [("shop/", "store/")]
    files = old_tests(change)
    assert files["shop/tests/test_fee.py"] is None
    assert files["store/tests/data/fees.json"] == '["shop"]'
    assert files["store/tests/test_fee.py"].splitlines() == [
        "from ..pricing import shipping",
        "import store.pricing; import store as shop",
    ]
    assert files["pytest.ini"] == "[pytest]\ntestpaths = store\nxfail_strict = true\n"


def test_javascript_mocks_follow_and_keys_of_expected_data_do_not(repo):
    before = {
        "src/pricing.js": "exports.shipping = (total) => (total >= 50 ? 0 : 5);\n",
        "test/shop.test.js": """const { shipping } = require("../src/pricing");
jest.mock("../src/pricing", () => ({ shipping: jest.fn() }));
test("shipping", () => {
  expect(bill()).toEqual({ shipping: 5, from: "../src/pricing" });
  expect(bill().shipping).toBe(require("../src/pricing.js").shipping(1));
});
""",
    }
    change = changed(repo, before, replaced(before, ("shipping", "fee"), ("pricing", "fees")))
    lines = old_tests(change)["test/shop.test.js"].splitlines()
    assert lines[0] == 'const { fee: shipping } = require("../src/fees");'
    assert lines[1] == 'jest.mock("../src/fees", () => ({ fee: jest.fn() }));'
    assert lines[2:4] == before["test/shop.test.js"].splitlines()[2:4]
    assert lines[4] == '  expect(bill().shipping).toBe(require("../src/fees.js").fee(1));'


def test_a_go_module_and_its_package_can_be_renamed(repo):
    before = {
        "go.mod": "module example.com/shop\n",
        "fee.go": "package shop\n\nfunc Fee() int { return 5 }\n",
        "fee_test.go": 'package shop_test\n\nimport "example.com/shop"\n\nvar _ = shop.Fee\n',
    }
    change = changed(repo, before, replaced(before, ("shop", "store")))
    assert change.renames.shown[0] == ("example.com/shop", "example.com/store")
    assert old_tests(change)["fee_test.go"].splitlines()[::2] == [
        "package store_test",
        'import (shop "example.com/store")',
        "var _ = shop.Fee",
    ]


def test_a_go_package_with_no_module_can_be_renamed(repo):
    before = {"a.go": "package shop\n", "a_test.go": "package shop\n"}
    change = changed(repo, before, replaced(before, ("shop", "store")))
    assert change.renames.shown == [("package shop", "package store")]
    assert old_tests(change) == {"a_test.go": "package store\n"}


def test_a_rust_example_follows_and_its_variable_may_have_the_crates_name(repo):
    code = """/// ```
/// let shop = shop::shipping(50);
/// assert_eq!(shop, 0);
/// ```
pub fn shipping(total: u32) -> u32 { if total >= 50 { 0 } else { 5 } }
"""
    before = {"Cargo.toml": '[package]\nname = "shop"\n', "src/lib.rs": code}
    change = changed(repo, before, replaced(before, ("shipping", "fee"), ("shop, 0", "shop, 5")))
    assert old_tests(change) == {"src/lib.rs": code.replace("shipping", "fee")}
