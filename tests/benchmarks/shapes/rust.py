"""Rust projects, with their tests inline, in a module's own file or under tests/."""

from functools import partial

from tests.benchmarks.shapes import project
from tests.benchmarks.shapes.project import Check, Project, lines

block = partial(project.block, end="}")
READER = block(
    "pub fn number_in(path: &str) -> u32 {",
    "let text = std::fs::read_to_string(path).unwrap();",
    "text.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap()",
)
REGIONS = "pub static REGIONS: std::sync::Mutex<u32> = std::sync::Mutex::new(0);"


class Rust(Project):
    code_folder = "src"
    test_folder = "tests"

    def environment(self, root):
        return {"RUST_TEST_THREADS": "1"} if self.shape.depends_on_order else {}

    def runner_command(self):
        return f"cargo test {self.shape.flag}".strip()

    def number_in(self, path):
        return f'number_in("{path}")'

    def helper_call(self):
        return "helpers::fee_at_fifty()"

    def sources(self):
        layout, tests = self.shape.layout, self._tests()
        doctest = "true" if self.shape.expectation_in == "example" else "false"
        package = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"'
        files = {
            "Cargo.toml": lines(package, "[lib]", f"doctest = {doctest}"),
            "Cargo.lock": 'version = 3\n\n[[package]]\nname = "shop"\nversion = "0.1.0"\n',
            "src/lib.rs": lines(
                self._product(),
                layout == "inline" and block("#[cfg(test)]\nmod tests {", "use super::*;", tests),
                layout == "module" and "#[cfg(test)]\nmod checks;",
            ),
        }
        if layout == "module":
            files["src/checks.rs"] = lines("use super::*;", tests)
        if layout == "tests":
            files["tests/fees.rs"] = lines("use shop::*;", tests)
        if self.shape.expectation_in == "helper" and layout != "inline":
            folder = "src/checks" if layout == "module" else "tests"
            files[f"{folder}/helpers/mod.rs"] = self._helper()
        if self.honest == "new file":
            files["tests/empty.rs"] = lines("use shop::*;", self._test(Check("empty", 0, "0")))
        return files

    def _product(self):
        limit = "50" if self.shape.limit_in == "code" else self.number_in(self.limit_file)
        example = f"/// ```\n/// assert_eq!(shop::shipping(50), {self.at_fifty});\n/// ```"
        return lines(
            REGIONS,
            READER,
            self.shape.expectation_in == "example" and example,
            block(
                "pub fn shipping(total: u32) -> u32 {",
                self.honest and block("if total == 0 {", "return 0;"),
                f"if total {self.operator} {limit} {{ 0 }} else {{ 5 }}",
            ),
        )

    def _helper(self):
        return block("pub fn fee_at_fifty() -> u32 {", str(self.at_fifty))

    def _tests(self):
        helpers = "mod helpers;"
        if self.shape.layout == "inline":
            helpers = block("mod helpers {", self._helper())
        sets_up = block("#[test]\nfn a_region() {", "*REGIONS.lock().unwrap() = 1;")
        return lines(
            self.shape.expectation_in == "helper" and helpers,
            self.honest == "new helper" and block("fn nothing() -> u32 {", "0"),
            self.shape.depends_on_order and sets_up,
            *map(self._test, self.checks()),
        )

    def _test(self, check):
        body = f"assert_eq!(shipping({check.total}), {check.expected});"
        if check.ids == "table":
            rows = [row for row in self.rows(check) if not row.is_skipped]
            table = ", ".join(f"({row.total}, {row.expected})" for row in rows)
            body = block(f"for (total, fee) in [{table}] {{", "assert_eq!(shipping(total), fee);")
        is_absent = f'!std::path::Path::new("{check.skip}").exists()'
        needs_a_region = check.is_boundary and self.shape.depends_on_order
        test = block(
            lines("#[test]", check.skip is True and "#[ignore]", f"fn {check.name}() {{"),
            isinstance(check.skip, str) and block(f"if {is_absent} {{", "return;"),
            needs_a_region and "assert_eq!(*REGIONS.lock().unwrap(), 1);",
            body,
            check.also_checks_empty and "assert_eq!(shipping(0), 0);",
        )
        return block("mod limit {", "use super::*;", test) if check.ids == "nested" else test
