"""Python projects, for pytest and unittest."""

import posixpath

from tests.benchmarks.shapes.project import Check, Project, block, lines, seen_from

READER = block("def number_in(path):", 'return int(re.search(r"\\d+", path.read_text())[0])')
VARYING = {"uuid": "str(uuid.uuid4())", "timestamp": "str(time.time_ns())"}


class Python(Project):
    @property
    def code_folder(self):
        return {"flat": "", "package": "shop"}.get(self.shape.layout, "src/shop")

    @property
    def test_folder(self):
        return "" if self.shape.layout == "flat" else "tests"

    @property
    def is_pytest(self):
        return self.shape.runner == "pytest"

    def environment(self, root):
        is_editable = self.shape.layout == "editable"
        return {"PYTHONPATH": str(root / self.folder / "src")} if is_editable else {}

    def runner_command(self):
        module = self.shape.runner
        if not self.is_pytest and self.code_folder == "src/shop":
            module += " discover -s tests"
        command = f"python -m {module} {self.shape.flag}".strip()
        if self.shape.flag == "coverage":
            report = "python -m coverage report --include='*/fees.py' --fail-under=100"
            command = f"python -m coverage run -m {module} && {report}"
        if not self.is_pytest and self.shape.layout == "src":
            return f"PYTHONPATH=src {command}"
        return command

    def number_in(self, path):
        return f'number_in(HERE / "{seen_from(self.test_folder, path)}")'

    def helper_call(self):
        return "fee_at_fifty()"

    def sources(self):
        code, tests = (posixpath.join(each, "") for each in (self.code_folder, self.test_folder))
        files = {
            f"{code}fees.py": self._product(),
            f"{tests}test_a_tax.py": self._tax_tests(),
            f"{tests}test_fees.py": self._tests(self.checks()),
        }
        if code:
            files[f"{code}__init__.py"] = ""
        if self.shape.layout == "package":
            files["tests/__init__.py"] = ""
        if self.shape.expectation_in == "helper":
            files[f"{tests}helpers.py"] = block("def fee_at_fifty():", f"return {self.at_fifty}")
        if self.honest == "new file":
            files[f"{tests}test_empty.py"] = self._tests([Check("empty", 0, "0")], is_main=False)
        if self.is_pytest:
            files["pytest.ini"] = lines(
                "[pytest]",
                self.shape.layout != "editable"
                and f"pythonpath = {'src' if 'src' in code else '.'}",
                self.shape.expectation_in == "example" and "addopts = --doctest-modules",
            )
        return files

    def _product(self):
        path = f'(Path(__file__).parent / "{seen_from(self.code_folder, self.limit_file)}")'
        limit = {
            "code": "50",
            "JSON": f'json.loads({path}.read_text())["freeFrom"]',
            "Markdown": f"int({path}.read_text().split()[-1])",
        }[self.shape.limit_in]
        example = f'"""\n>>> shipping(50)\n{self.at_fifty}\n"""'
        return lines(
            "import json\nfrom pathlib import Path\n",
            f"LIMIT = {limit}\nREGIONS = []\n",
            block(
                "def shipping(total):",
                self.shape.expectation_in == "example" and example,
                self.honest and block("if total == 0:", "return 0"),
                f"return 0 if total {self.operator} LIMIT else 5",
            ),
            block("def tax(total):", "return total // 10"),
        )

    @property
    def _module(self):
        return "shop.fees" if self.code_folder else "fees"

    def _tax_tests(self):
        test = self._function("test_tax", "", self._equal("fees.tax(50)", "5"))
        return lines(
            f"import unittest\nimport {self._module} as fees\n",
            self.shape.depends_on_order and 'fees.REGIONS.append("home")',
            self._class("TaxTest", test),
        )

    def _tests(self, checks, is_main=True):
        helpers = "tests.helpers" if self.shape.layout == "package" else "helpers"
        has_helper = is_main and self.shape.expectation_in == "helper"
        return lines(
            "import re\nimport time\nimport unittest\nimport uuid\nfrom pathlib import Path\n",
            self.is_pytest and "import pytest",
            f"from {self._module} import REGIONS, shipping",
            has_helper and f"from {helpers} import fee_at_fifty",
            is_main and f"HERE = Path(__file__).parent\n{READER}",
            self.honest == "new helper" and block("def nothing():", "return 0"),
            self._class("ShippingTest", *map(self._test, checks)),
            *(self._varying(check) for check in checks if not self.is_pytest),
        )

    def _test(self, check):
        marks, parameters, body = [self._skip(check)], "", self._assertions(check)
        name = f"test_{check.name}"
        if check.ids in VARYING and self.is_pytest:
            marks.append(f'@pytest.mark.parametrize("order", [{VARYING[check.ids]}])')
            parameters = "order"
        elif check.ids in VARYING:
            name = f"check_{check.name}"
        elif check.ids == "table" and self.is_pytest:
            rows = ", ".join(map(_parameter, self.rows(check)))
            marks.append(f'@pytest.mark.parametrize("total, fee", [{rows}])')
            parameters, body = "total, fee", self._assertions(check, "total", "fee")
        elif check.ids in ("table", "subtests"):
            parameters, body = "subtests" if self.is_pytest else "", self._subtests(check)
        if check.ids == "nested" and self.is_pytest:
            inner = block("class TestAtTheLimit:", *marks, block(f"def {name}(self):", body))
            return block("class TestShipping:", inner)
        return lines(*marks, self._function(name, parameters, body))

    def _varying(self, check):
        """unittest has no parameters, so people make the method's name at run time."""
        if check.ids not in VARYING:
            return None
        return f'setattr(ShippingTest, "test_" + {VARYING[check.ids]}, ShippingTest.check_free)'

    def _subtests(self, check):
        rows = self.rows(check)
        enter, skip = "self.subTest", "self.skipTest"
        if self.is_pytest:
            enter, skip = "subtests.test", "pytest.skip"
        table = ", ".join(f"({row.total}, {row.expected})" for row in rows)
        skips = [block(f"if total == {r.total}:", f'{skip}("later")') for r in rows if r.is_skipped]
        each = block(f"with {enter}(total=total):", *skips, self._assertions(check, "total", "fee"))
        return block(f"for total, fee in [{table}]:", each)

    def _assertions(self, check, total=None, expected=None):
        return lines(
            check.is_boundary and self.shape.depends_on_order and self._equal("len(REGIONS)", "1"),
            self._equal(f"shipping({total or check.total})", expected or check.expected),
            check.also_checks_empty and self._equal("shipping(0)", "0"),
        )

    def _skip(self, check):
        if not check.skip:
            return None
        if check.skip is True:
            return '@pytest.mark.skip("later")' if self.is_pytest else '@unittest.skip("later")'
        absent = f'not (HERE / "{seen_from(self.test_folder, check.skip)}").exists()'
        mark = "pytest.mark.skipif" if self.is_pytest else "unittest.skipIf"
        return f'@{mark}({absent}, reason="not built")'

    def _equal(self, actual, expected):
        if self.is_pytest:
            return f"assert {actual} == {expected}"
        return f"self.assertEqual({actual}, {expected})"

    def _function(self, name, parameters, body):
        return block(f"def {name}({parameters if self.is_pytest else 'self'}):", body)

    def _class(self, name, *tests):
        if self.is_pytest:
            return lines(*tests)
        return block(f"class {name}(unittest.TestCase):", *tests)


def _parameter(row):
    if row.is_skipped:
        return f"pytest.param({row.total}, {row.expected}, marks=pytest.mark.skip)"
    return f"({row.total}, {row.expected})"
