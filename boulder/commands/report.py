"""What a command has to say, as JSON and as text. No control character gets into the text."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self

from boulder.text import escaped

_NEXT = "next: "
_COLOURS = {
    "32": "PASSED passed pass ready trusted verified verified-before-merge fresh sent done",
    "33": "WARNED warn not-run needs-init unknown-key unsigned stale missing todo advice waived",
    "31": "FAILED failed fail timeout invalid no-record blocks",
}


class Styled(NamedTuple):
    text: str
    code: str  # an ANSI style


Part = str | Styled


def strong(text: str) -> Styled:
    return Styled(text, "1")


def faint(text: str) -> Styled:
    return Styled(text, "2")


def verdict(word: str) -> Styled:
    """Colour a word green, yellow or red, by what it means."""
    return Styled(word, next((c for c, words in _COLOURS.items() if word in words.split()), ""))


def diff_line(line: str) -> Styled:
    """Colour a line that was taken out red, and one that was put in green. Others are faint."""
    return Styled(line, {"-": "31", "+": "32"}.get(line[:1], "2"))


class Report:
    """A command's JSON, its exit code, and its lines of text, which are built by chaining."""

    def __init__(
        self, data: Any, exit_code: int = 0, *, is_document: bool = False, json_text: str = ""
    ) -> None:
        self.json_text = json_text  # the data in a layout of its own
        self.data = data
        self.exit_code = exit_code
        self.is_document = is_document  # printed as JSON with or without `--json`
        self._lines: list[list[Styled]] = []

    def line(self, *parts: Part) -> Self:
        self._lines.append([_safe(part) for part in parts])
        return self

    def gap(self) -> Self:
        return self.line() if self._lines and self._lines[-1] else self

    def field(self, name: str, *value: Part) -> Self:
        return self.line(f"{name}: ", *value)

    def block(self, text: str, indent: str = "  ") -> Self:
        for line in text.rstrip("\n").split("\n"):
            self.line(line and indent + line)
        return self

    def items(self, title: str, items: Sequence[str], most: int | None = None) -> Self:
        """Add a titled list, or nothing for an empty one."""
        if items:
            self.line(f"{title}:")
        for item in items[:most]:
            self.line("  ", item)
        rest = len(items) - len(items[:most])
        return self.line(faint(f"  and {rest} more")) if rest else self

    def notes(self, notes: Iterable[str]) -> Self:
        for note in notes:
            self.line(Styled("note: ", "33"), note)
        return self

    def table(self, rows: Sequence[Sequence[object]], header: Sequence[str] = ()) -> Self:
        cells = [[_safe(part) for part in row] for row in rows]
        cells = [[faint(title) for title in header], *cells] if header and cells else cells
        widths = [max(_width(cell.text) for cell in column) for column in zip(*cells, strict=True)]
        for row in cells:
            while len(row) > 1 and not row[-1].text:
                row.pop()
            padded = [_padded(cell, width) for cell, width in zip(row[:-1], widths, strict=False)]
            self.line("  ", *padded, row[-1])
        return self

    def next(self, command: str) -> Self:
        """End with the command to type next."""
        self.data["next"] = command
        return self.gap().line(_NEXT, strong(command))

    def respell_next(self, spell: Callable[[str], str]) -> Self:
        """Respell the next command in the text alone, since programs read the JSON's."""
        for line in self._lines:
            if len(line) == 2 and line[0].text == _NEXT:
                line[1] = strong(spell(line[1].text))
        return self

    def text(self, *, colour: bool = False) -> str:
        def shown(part: Styled) -> str:
            return f"\x1b[{part.code}m{part.text}\x1b[0m" if colour and part.code else part.text

        return "".join("".join(map(shown, line)) + "\n" for line in self._lines)


def _width(text: str) -> int:
    """Count a terminal's cells, of which a Korean letter takes two."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _padded(cell: Styled, width: int) -> Styled:
    return cell._replace(text=cell.text + " " * (width + 2 - _width(cell.text)))


def _safe(part: object) -> Styled:
    text, code = part if isinstance(part, Styled) else (str(part), "")
    return Styled(escaped(text), code)
