"""Rust's `cargo test`. A wrapper reads its output, since its JSON needs a nightly compiler."""

import re
from pathlib import Path

from boulder.checks.runners.base import Runner
from boulder.checks.shell import Invocation

_DOC = "(doc)"


class CargoTest(Runner):
    name = "cargo"
    languages = ("Rust",)
    says_passed = r"^test result: ok\. [1-9]"
    config_pattern = r"nextest\.toml"

    def is_started_by(self, program: Invocation) -> bool:
        words = [word for word in program.arguments if not word.startswith(("+", "-"))]
        return program.name == "cargo" and words[:1] in (["test"], ["t"])

    def prepare(self) -> None:
        self.execution.wrap_program("cargo", ["test", "t"], "around_cargo")

    def without_parameters(self, titles: list[str], source: Path | None) -> list[str]:
        """Drop the last title where rstest or test-case made it of a test's values."""
        if len(titles) > 1 and re.match(r"case_\d|_|.*_expects", titles[-1]):
            return titles[:-1]
        return titles

    def rerun(self, target: str, titles: list[str]) -> list[str]:
        words = ["cargo", "test", "--workspace"]
        if _DOC in titles:
            return [*words, "--doc", *filter(None, ["::".join(titles[:-1])])]
        if titles:
            return [*words, "--", "--exact", "::".join(titles)]
        return words
