"""Go's `go test`. A wrapper adds `-json`, which in GOFLAGS would change `go list` and the log."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from boulder.checks.runners.base import Lines, Runner, code_lines, read_source
from boulder.checks.shell import Invocation

_FILTER = r"--?(?:test\.)?(?:run|skip|short|list|exec|count|n|c)"
_FUNCTION_BODY = re.compile(r"(?ms)^func [^\n]*\{\r?\n(.*?)^\}")


class GoTest(Runner):
    name = "go"
    languages = ("Go",)
    says_passed = r"^ok\s+\S+\s+[\d.]+s(?!.*no tests to run)"
    config_pattern = r"go\.env"
    unsafe_options = {"GOFLAGS": rf"""{_FILTER}(?:=\S*)?|'{_FILTER}=[^']*'|"{_FILTER}=[^"]*\""""}

    def is_started_by(self, program: Invocation) -> bool:
        return program.name == "go" and program.arguments[:1] == ("test",)

    def prepare(self) -> None:
        self.execution.wrap_program("go", ["test"], "around_go")

    def without_parameters(self, titles: list[str], source: Path | None) -> list[str]:
        return [title.partition("/")[0] for title in titles]

    def rerun(self, target: str, titles: list[str]) -> list[str]:
        words = ["go", "test", target]
        for title in titles:
            words += ["-run", "/".join(f"^{re.escape(part)}$" for part in title.split("/"))]
        return words

    def lines(self, files: Sequence[str]) -> Mapping[str, Lines | str]:
        answers = [entries[0] for entries in self.execution.answers("lines", "go")]
        found: dict[str, Lines | str] = {}
        for file in files:
            path = self.execution.root / file
            if not any(str(path.parent) in answer["folders"] for answer in answers):
                found[file] = "go test did not build its package; give its module a check"
                continue
            source = read_source(path)
            ran = {line for answer in answers for line in answer["ran"].get(str(path), [])}
            missed = {line for answer in answers for line in answer["missed"].get(str(path), [])}
            if not ran and not missed:  # no test links its package
                missed = _lines_in_functions(source)
            code = frozenset(code_lines(source))
            found[file] = code & ran, (code & missed) - ran
        return found


def _lines_in_functions(source: str) -> set[int]:
    lines: set[int] = set()
    for match in _FUNCTION_BODY.finditer(source):
        first = source.count("\n", 0, match.start(1)) + 1
        lines.update(range(first, first + match[1].count("\n")))
    return lines
