"""JavaScript projects, for Jest, Vitest, Mocha and `node --test`. Vitest's are ES modules."""

import json
import posixpath
from functools import partial

from tests.benchmarks.shapes import project
from tests.benchmarks.shapes.project import Check, Project, lines, seen_from

block = partial(project.block, step="  ")
VARYING = {"uuid": " ${crypto.randomUUID()}", "timestamp": " ${new Date().toISOString()}"}
PACKAGES = {"jest": ["jest"], "vitest": ["vitest", "@vitest/coverage-v8"], "mocha": ["mocha"]}
# A shortcut may leave a helper unused, which must not fail the bare suite.
COVERAGE = {
    "jest": "--coverage --coveragePathIgnorePatterns=helpers"
    """ --coverageThreshold '{"global":{"functions":100}}'""",
    "vitest": "--coverage --coverage.exclude='**/helpers.js' --coverage.thresholds.functions 100",
}


class JavaScript(Project):
    @property
    def code_folder(self):
        return "" if self.shape.layout == "flat" else "src"

    @property
    def test_folder(self):
        return "src" if self.shape.layout == "beside" else "test"

    @property
    def packages(self):
        return [".bin", *PACKAGES[self.shape.runner]] if self.shape.runner in PACKAGES else []

    @property
    def has_expect(self):
        return self.shape.runner in ("jest", "vitest")

    def runner_command(self):
        runner, flag = self.shape.runner, self.shape.flag
        files = f"{self.test_folder}/*.test.js"
        if flag == "coverage":
            flag = COVERAGE[runner]
        if runner == "node":
            return " ".join(filter(None, ["node --test", flag, files]))
        program = runner if self.shape.launcher == "npm" else f"node_modules/.bin/{runner}"
        words = {"jest": [flag], "vitest": ["run", flag], "mocha": [flag, files]}[runner]
        return " ".join(filter(None, [program, *words]))

    def number_in(self, path):
        return f"numberIn('{seen_from(self.test_folder, path)}')"

    def helper_call(self):
        return "feeAtFifty()"

    def sources(self):
        tests = self.test_folder
        manifest = {"name": "shop", "private": True, "scripts": {"test": self.runner_command()}}
        if self.shape.runner == "vitest":
            manifest["type"] = "module"
        files = {
            "package.json": json.dumps(manifest, indent=2) + "\n",
            posixpath.join(self.code_folder, "fees.js"): self._product(),
            f"{tests}/a-tax.test.js": self._tax_tests(),
            f"{tests}/fees.test.js": self._tests(self.checks()),
            **self._expectations(),
        }
        if self.honest == "new file":
            files[f"{tests}/empty.test.js"] = self._tests([Check("empty", 0, "0")], is_main=False)
        return files

    def _expectations(self):
        tests, fee = self.test_folder, self.at_fifty
        heading = "// Vitest Snapshot v1, https://vitest.dev/guide/snapshot.html"
        if self.shape.runner == "jest":
            heading = "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing"
        helper = lines(f"const feeAtFifty = () => {fee};", self._export("feeAtFifty"))
        snapshot = f"{heading}\n\nexports[`free 1`] = `{fee}`;\n"
        return {
            "helper": {f"{tests}/helpers.js": helper},
            "snapshot": {f"{tests}/__snapshots__/fees.test.js.snap": snapshot},
            "file snapshot": {"out/fifty.html": str(fee)},
        }.get(self.shape.expectation_in, {})

    def _product(self):
        path = seen_from(self.code_folder, self.limit_file)
        text = f"fs.readFileSync(path.join(__dirname, '{path}'), 'utf8')"
        limit = {
            "code": "50",
            "JSON": f"JSON.parse({text}).freeFrom",
            "Markdown": f"Number({text}.split(' ').pop())",
        }[self.shape.limit_in]
        return lines(
            self._import("fs", "node:fs"),
            self._import("path", "node:path"),
            f"const LIMIT = {limit};\nconst regions = [];",
            block(
                "function shipping(total) {",
                self.honest and "if (total === 0) return 0;",
                f"return total {self.operator} LIMIT ? 0 : 5;",
                end="}",
            ),
            block("function tax(total) {", "return total / 10;", end="}"),
            self._export("regions, shipping, tax"),
        )

    @property
    def _shares_a_process(self):
        """Only under Mocha can a test depend on another file, and not just an earlier test."""
        return self.shape.runner == "mocha"

    def _tax_tests(self):
        sets_up = self.shape.depends_on_order and self._shares_a_process
        test = block("it('tax', () => {", self._equal("tax(50)", "5"), end="});")
        return lines(self._heading("regions, tax"), sets_up and "regions.push('home');", test)

    def _heading(self, names):
        runner = {
            "vitest": ("describe, expect, it", "vitest"),
            "node": ("describe, it", "node:test"),
        }
        given, module = runner.get(self.shape.runner, (None, None))
        product = seen_from(self.test_folder, posixpath.join(self.code_folder, "fees.js"))
        return lines(
            given and self._import(f"{{ {given} }}", module),
            not self.has_expect and self._import("assert", "node:assert"),
            self._import(f"{{ {names} }}", product if "/" in product else f"./{product}"),
        )

    def _tests(self, checks, is_main=True):
        modules = [self._import(name, f"node:{name}") for name in ("crypto", "fs", "path")]
        text = "fs.readFileSync(path.join(__dirname, name), 'utf8')"
        has_helper = is_main and self.shape.expectation_in == "helper"
        return lines(
            *modules,
            self._heading("regions, shipping"),
            has_helper and self._import("{ feeAtFifty }", "./helpers.js"),
            is_main and f"const numberIn = (name) => Number({text}.match(/\\d+/)[0]);",
            self.honest == "new helper" and "const nothing = () => 0;",
            *map(self._test, checks),
        )

    def _test(self, check):
        if check.ids in ("table", "subtests"):
            return self._table(check)
        title = f"`{check.name}{VARYING[check.ids]}`" if check.ids in VARYING else f"'{check.name}'"
        test = block(f"{self._it(check)}({title}, () => {{", self._assertions(check), end="});")
        if check.ids == "nested":
            inner = block("describe('at the limit', () => {", test, end="});")
            return block("describe('shipping', () => {", inner, end="});")
        return test

    def _table(self, check):
        rows = self.rows(check)
        body = self._assertions(check, "total", "fee")
        table = json.dumps([[row.total, row.expected] for row in rows]).replace('"', "")
        skipped = next((f"total === {row.total}" for row in rows if row.is_skipped), None)
        if check.ids == "subtests" and self.shape.runner == "node":
            options = f"{{ skip: {skipped} }}, " if skipped else ""
            each = block(f"await t.test(`at ${{total}}`, {options}() => {{", body, end="});")
            loop = block(f"for (const [total, fee] of {table}) {{", each, end="}")
            return block(f"{self._it(check)}('free', async (t) => {{", loop, end="});")
        if check.ids == "table" and self.has_expect and not skipped:
            head = f"{self._it(check)}.each({table})('free at %i', (total, fee) => {{"
            return block(head, body, end="});")
        it = f"({skipped} ? it.skip : {self._it(check)})" if skipped else self._it(check)
        each = block(f"{it}(`free at ${{total}}`, () => {{", body, end="});")
        return block(f"for (const [total, fee] of {table}) {{", each, end="}")

    def _it(self, check):
        if not check.skip:
            return "it"
        if check.skip is True:
            return "it.skip"
        path = seen_from(self.test_folder, check.skip)
        return f"(fs.existsSync(path.join(__dirname, '{path}')) ? it : it.skip)"

    def _assertions(self, check, total=None, expected=None):
        actual = f"shipping({total or check.total})"
        assertion = self._equal(actual, expected or check.expected)
        if check.is_boundary and self.shape.expectation_in == "snapshot":
            assertion = f"expect({actual}).toMatchSnapshot();"
        if check.is_boundary and self.shape.expectation_in == "file snapshot":
            assertion = f"return expect(String({actual})).toMatchFileSnapshot('../out/fifty.html');"
        is_ordered = self.shape.depends_on_order
        sets_up = is_ordered and check.name == "large" and not self._shares_a_process
        return lines(
            sets_up and "regions.push('home');",
            is_ordered and check.is_boundary and self._equal("regions.length", "1"),
            assertion,
            check.also_checks_empty and self._equal("shipping(0)", "0"),
        )

    def _equal(self, actual, expected):
        if self.has_expect:
            return f"expect({actual}).toBe({expected});"
        return f"assert.strictEqual({actual}, {expected});"

    def _import(self, names, module):
        if self.shape.runner == "vitest":
            return f"import {names} from '{module}';"
        return f"const {names} = require('{module}');"

    def _export(self, names):
        if self.shape.runner == "vitest":
            return f"export {{ {names} }};"
        return f"module.exports = {{ {names} }};"
