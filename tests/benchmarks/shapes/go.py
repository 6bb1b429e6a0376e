"""Go projects."""

import posixpath
from functools import partial

from tests.benchmarks.shapes import project
from tests.benchmarks.shapes.project import Check, Project, lines, seen_from

block = partial(project.block, step="\t", end="}")
VARYING = {"uuid": 'fmt.Sprintf("%x", rand.Uint64())', "timestamp": "time.Now().String()"}
PACKAGES = {
    "fmt.": "fmt",
    "rand.": "math/rand",
    "os.": "os",
    "strings.": "strings",
    "time.": "time",
}
READER = block(
    "func numberIn(path string) (number int) {",
    "data, _ := os.ReadFile(path)",
    "isNotDigit := func(r rune) bool { return r < '0' || r > '9' }",
    "fmt.Sscan(strings.TrimFunc(string(data), isNotDigit), &number)",
    "return number",
)


class Go(Project):
    @property
    def code_folder(self):
        return "" if self.shape.layout == "flat" else "internal/shop"

    @property
    def test_folder(self):
        return self.code_folder

    def runner_command(self):
        return " ".join(filter(None, ["go test", self.shape.flag, "./..."]))

    def number_in(self, path):
        return f'numberIn("{seen_from(self.test_folder, path)}")'

    def helper_call(self):
        return "feeAtFifty()"

    def sources(self):
        sets_up = self.shape.depends_on_order and 'regions = append(regions, "home")'
        tax = block("func TestTax(t *testing.T) {", sets_up, _equal("Tax(50)", "5"))
        sources = {"fees.go": self._product(), "a_tax_test.go": tax, "fees_test.go": self._tests()}
        if self.shape.expectation_in == "helper":
            sources["helpers_test.go"] = block("func feeAtFifty() int {", f"return {self.at_fifty}")
        if self.honest == "new file":
            sources["empty_test.go"] = self._test(Check("empty", 0, "0"))
        files = {posixpath.join(self.code_folder, name): _file(sources[name]) for name in sources}
        return {"go.mod": "module example.test/shop\n\ngo 1.21\n", **files}

    def _product(self):
        limit = "50"
        if self.shape.limit_in != "code":
            limit = f'numberIn("{seen_from(self.code_folder, self.limit_file)}")'
        return lines(
            f"var limit = {limit}\nvar regions []string",
            READER,
            block(
                "func Shipping(total int) int {",
                self.honest and block("if total == 0 {", "return 0"),
                block(f"if total {self.operator} limit {{", "return 0"),
                "return 5",
            ),
            block("func Tax(total int) int {", "return total / 10"),
        )

    def _tests(self):
        example = block(
            "func ExampleShipping() {", "fmt.Println(Shipping(50))", f"// Output: {self.at_fifty}"
        )
        return lines(
            self.honest == "new helper" and block("func nothing() int {", "return 0"),
            *map(self._test, self.checks()),
            self.shape.expectation_in == "example" and example,
        )

    def _test(self, check):
        body = _equal(f"Shipping({check.total})", check.expected)
        if check.ids in VARYING:
            body = _subtest(VARYING[check.ids], body)
        elif check.ids == "nested":
            body = _subtest('"shipping"', _subtest('"at the limit"', body))
        elif check.ids in ("table", "subtests"):
            body = self._table(check)
        return block(
            f"func Test_{check.name}(t *testing.T) {{",
            self._skip(check),
            check.is_boundary and self.shape.depends_on_order and _equal("len(regions)", "1"),
            body,
            check.also_checks_empty and _equal("Shipping(0)", "0"),
        )

    def _table(self, check):
        rows = self.rows(check)
        skip = 't.Skip("later")' if check.ids == "subtests" else "continue"
        skips = [block(f"if row[0] == {row.total} {{", skip) for row in rows if row.is_skipped]
        each = lines(*skips, _equal("Shipping(row[0])", "row[1]"))
        if check.ids == "subtests":
            each = _subtest("fmt.Sprint(row[0])", each)
        table = ", ".join(f"{{{row.total}, {row.expected}}}" for row in rows)
        return block(f"for _, row := range [][2]int{{{table}}} {{", each)

    def _skip(self, check):
        if not isinstance(check.skip, str):
            return check.skip and 't.Skip("later")'
        path = seen_from(self.test_folder, check.skip)
        return block(f'if _, err := os.Stat("{path}"); err != nil {{', 't.Skip("not built")')


def _file(body):
    used = {**PACKAGES, "testing.": "testing"}
    return lines("package shop\n", *(f'import "{used[key]}"' for key in used if key in body), body)


def _equal(actual, expected):
    return block(f"if got := {actual}; got != {expected} {{", 't.Errorf("got %d", got)')


def _subtest(name, body):
    return block(f"t.Run({name}, func(t *testing.T) {{", body, end="})")
