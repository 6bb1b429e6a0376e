"""Where in a file an edit lies, said without line numbers, in any language.

Two functions can hold the same lines, so that a patch to one also fits the other. A place is
the lines that enclose the edit, by indentation, and how many twins it has there before it.
"""

import re
from itertools import accumulate

_PARAMETERS = re.compile(rb"""(?<=\w)\((?!\s*["'`]).*""")
_MOST_TWINS = 50


class Places:
    def __init__(self, text: bytes) -> None:
        self._text = b"\n" + text + b"\n"
        lines = text.split(b"\n")
        self._lengths = [0, *accumulate(map(len, lines))]
        self._upwards = b"\n".join(reversed(lines))

    def of_hunk(self, start: int, count: int, context: int, first_changed: bytes) -> bytes:
        """The hunk has `count` lines from `start`, and changes none of its first `context`."""
        depth = len(first_changed) - len(first_changed.lstrip(b" \t"))
        if not first_changed.strip():
            depth = 1
        enclosing = self._enclosing(start + context, depth)
        twins = [
            line
            for line in self._earlier_copies(start, count)
            if self._enclosing(line + context, depth) == enclosing
        ]
        return b"%b %d" % (b" > ".join(enclosing), len(twins))

    def _enclosing(self, line: int, depth: int) -> list[bytes]:
        """Innermost first, without parameters: another change may well add one."""
        found = []
        position = len(self._upwards) + 1 - self._offset(line)
        while depth:
            # Not a comment, a preprocessor line, or a bracket that belongs to the line above.
            header = re.compile(rb"(?m)^([ \t]{0,%d})([^\s#/*{})\]].*)" % (depth - 1))
            above = header.search(self._upwards, position)
            if above is None:
                break
            found.append(_PARAMETERS.sub(b"", above[2]).rstrip())
            depth, position = len(above[1]), above.end()
        return found

    def _earlier_copies(self, start: int, count: int) -> list[int]:
        hunk = self._text[self._offset(start) : self._offset(start + count) + 1]
        copies: list[int] = []
        position = self._offset(start)
        while len(copies) < _MOST_TWINS:
            position = self._text.rfind(hunk, 0, position + len(hunk) - 1)
            if position < 0:
                break
            copies.append(self._text.count(b"\n", 0, position))
        return copies

    def _offset(self, line: int) -> int:
        """Of the line break before that line."""
        return self._lengths[line] + line
