"""`cargo test`, heard through a stand-in that reads its output. Its JSON needs a nightly."""

import re
from pathlib import Path

from boulder.checks.runners.base import NamedTest, Runner, Scratch
from boulder.checks.shell import Invocation

_DOC = "(doc)"


class CargoTest(Runner):
    name = "cargo"
    languages = ("Rust",)
    says_passed = r"^test result: ok\. [1-9]"

    def is_started_by(self, program: Invocation) -> bool:
        words = [word for word in program.arguments if not word.startswith(("+", "-"))]
        return program.name == "cargo" and words[:1] in (["test"], ["t"])

    def prepare(self, scratch: Scratch) -> None:
        scratch.add_stand_in("cargo", ["test", "t"], "around_cargo")

    def without_parameters(self, titles: list[str], source: Path | None) -> list[str]:
        """rstest and test-case name a test for its values, in a module named for its function."""
        if len(titles) > 1 and re.match(r"case_\d|_|.*_expects", titles[-1]):
            return titles[:-1]
        return titles

    def rerun(self, test: NamedTest) -> list[str]:
        words = ["cargo", "test", "--workspace"]
        if _DOC in test.titles:
            return [*words, "--doc", *filter(None, ["::".join(test.titles[:-1])])]
        if test.titles:
            return [*words, "--", "--exact", "::".join(test.titles)]
        return words
