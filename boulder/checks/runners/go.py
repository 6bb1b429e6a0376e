"""`go test`, heard through a stand-in. `-json` in GOFLAGS would change `go list` and the log."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from boulder.checks.runners.base import Lines, NamedTest, Runner, Scratch, code_lines, source_of
from boulder.checks.shell import Invocation

_FUNCTION_BODY = re.compile(r"(?ms)^func [^\n]*\{\r?\n(.*?)^\}")


class GoTest(Runner):
    name = "go"
    languages = ("Go",)
    says_passed = r"^ok\s+\S+\s+[\d.]+s(?!.*no tests to run)"

    def is_started_by(self, program: Invocation) -> bool:
        return program.name == "go" and program.arguments[:1] == ("test",)

    def prepare(self, scratch: Scratch) -> None:
        scratch.add_stand_in("go", ["test"], "around_go")

    def without_parameters(self, titles: list[str], source: Path | None) -> list[str]:
        return [title.partition("/")[0] for title in titles]

    def rerun(self, test: NamedTest) -> list[str]:
        words = ["go", "test", test.scope]
        for title in test.titles:
            words += ["-run", "/".join(f"^{re.escape(part)}$" for part in title.split("/"))]
        return words

    def lines(self, scratch: Scratch, files: Sequence[str]) -> Mapping[str, Lines | str]:
        answers = [entries[0] for entries in scratch.answers("lines", "go")]
        found: dict[str, Lines | str] = {}
        for file in files:
            path = scratch.root / file
            if not any(str(path.parent) in answer["folders"] for answer in answers):
                found[file] = "go test did not build its package; give its module a check"
                continue
            source = source_of(path)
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
