"""Reading a check's log, which may be of any size and in any encoding."""

import os
import re
from pathlib import Path

_WINDOW = 256 * 1024
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def excerpt(log: Path) -> str:
    """The whole of a short log; the start and the end of a long one."""
    try:
        with log.open("rb") as file:
            data = file.read(_WINDOW)
            file.seek(max(len(data), os.fstat(file.fileno()).st_size - _WINDOW))
            data += file.read(_WINDOW)
    except FileNotFoundError:  # a check may clean ignored files away, its own log included
        return ""
    return _COLOUR.sub("", data.decode(errors="replace")).replace("\r\n", "\n")


def last_lines(log: Path, count: int = 20) -> list[str]:
    text = excerpt(log).rstrip()
    return [line[:300] for line in text.split("\n")[-count:]] if text else []
