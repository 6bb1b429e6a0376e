"""Commands, URLs and other programs' complaints, made fit to show."""

import re
import shlex
from collections.abc import Iterable, Sequence

MASK = "***"
_SECRET_NAME = r"(?:key|token|secret|password|passwd|credentials?|authorization|cookie)"
_SECRET_FLAG = re.compile(rf"--?[\w-]*{_SECRET_NAME}", re.I)
_AFTER_LABEL = re.compile(
    rf"""({_SECRET_NAME}["']?\s?[=:]\s?["']?(?:(?:bearer|basic) )?|bearer )[^\s"']+""", re.I
)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s]*@")
_URL_QUERY = re.compile(r"(://[^\s?]{0,2000}\?)[^\s\"']+")
_WORD = re.compile(r"[\w*+-]+", re.A)
_ABSOLUTE_PATH = re.compile(r"(?<![\w/])(?!(?<=:)//)~?(?:/[^/\s\"':;,]+)+/?")
_QUOTED_LENGTH = 300


def masked(text: str, secrets: Iterable[str] = ()) -> str:
    """`text` without the known `secrets`, and without whatever looks like another one."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret.strip()) >= 4:
            text = text.replace(secret.strip(), MASK)
    text = _URL_QUERY.sub(rf"\1{MASK}", _URL_LOGIN.sub(f"{MASK}@", text))
    text = _AFTER_LABEL.sub(rf"\1{MASK}", text)
    return _WORD.sub(lambda word: MASK if _looks_random(word[0]) else word[0], text)


def quoted(said: str, secrets: Iterable[str]) -> str:
    """The end of what a program or server said, as one sentence of a message."""
    line = " ".join(masked(said[-65536:], secrets).split())
    line = "".join(character for character in line if character.isprintable())
    cut = "..." if len(line) > _QUOTED_LENGTH else ""
    return f' It said: "{cut}{line[-_QUOTED_LENGTH:]}"' if line else ""


def shown_command(argv: Sequence[str], secrets: Iterable[str], *, public: bool = False) -> str:
    """A command line. A public one has file names in place of absolute paths."""
    words = []
    for before, word in zip(["", *argv], argv, strict=False):
        is_secret = _SECRET_FLAG.fullmatch(before) and not word.startswith("-")
        shown = _without_folders(word) if public else word
        words.append(MASK if is_secret else masked(shown, secrets))
    return shlex.join(words)


def _without_folders(word: str) -> str:
    def last_part(path: str) -> str:
        return path.rstrip("/").rpartition("/")[2]

    if word.startswith("/"):
        return last_part(word)
    return _ABSOLUTE_PATH.sub(lambda path: last_part(path[0]), word)


def _looks_random(word: str) -> bool:
    # Servers repeat a key with its middle starred out.
    if MASK in word:
        return True
    parts = re.split("[_-]", word)
    return any(len(part) >= 16 and not part.isalpha() and not part.isdigit() for part in parts)
