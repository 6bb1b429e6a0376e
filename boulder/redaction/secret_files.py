"""The names and values in the files where a workspace keeps its secrets."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from boulder.redaction import values
from boulder.redaction.names import label_of
from boulder.redaction.spans import Rule, word_set
from boulder.repo.documents import lenient_text
from boulder.repo.languages import is_code, language_of
from boulder.repo.limits import KIB, MIB
from boulder.repo.listing import all_files, containing, peek
from boulder.repo.patterns import CREDENTIALS, Patterns

# A value that stands alone has an empty name.
Setting = tuple[str, str]

# One expression, since git takes longer over so many pathspecs than over listing every file.
_NAMES = "|".join(
    re.escape(pattern.removeprefix("**/")).replace(r"\*", "[^/]*")
    for pattern in (*CREDENTIALS, "*.key")
)
_SECRET_FILE = Rule(rf"(?i)/(?:(?:{_NAMES})$|secrets/|\.envs/)")
_HINTS = {
    max(pattern.removeprefix("**/").lower().split("*"), key=len)
    for pattern in (*CREDENTIALS, "*.key", "secrets/", ".envs/")
}
_TEMPLATES = word_set("example sample template dist tpl")
# A project may protect a whole folder of data, and secrets are in small files.
_PROTECTED_READ = 16 * KIB
# A line that is commented out often holds the last key, which may still work.
_ASSIGNMENT = Rule(
    r"(?m)^[ \t#]*+(?:(?:export|set|-)[ \t]++|\$env:|//\S{1,200}/:|@[\w.-]++:)?"
    r"""["']?([A-Za-z_][\w.-]*+)["']?[ \t]*+(?:=|:[ \t])[ \t]*+"""
    r"""(?:"((?:[^"\\]|\\.){0,8192}+)"|'([^']{0,8192}+)'|`([^`]{0,8192}+)`|(.*+))"""
)
_JSON_MEMBER = Rule(r'"([^"\\\n]{1,80}+)"\s*+:\s*+"((?:[^"\\\n]|\\.){1,8192}+)"', ":")
_COMMENT = Rule(r"[ \t]#")
_WORD = Rule(r"""[^\s"',:;<>()\[\]{}]{8,}+""")


def secret_settings(root: Path) -> Iterator[Setting]:
    """Everything in `.env` files, `.npmrc`, `secrets/` and their kin."""
    for path in containing(all_files(root), _HINTS):
        if _SECRET_FILE.occurs(f"/{path}") and _may_hold_settings(path):
            text = _text_of(root, path, MIB)
            yield from _named(text)
            if not _is_env_script(path):
                yield from _unnamed(text)


def protected_settings(root: Path, protected: Sequence[str]) -> Iterator[Setting]:
    """Only what looks secret, since a project also protects files just to keep them unchanged."""
    if not protected:
        return
    patterns = Patterns(protected, ignore_case=True)
    for path in all_files(root):
        if path in patterns and _may_hold_settings(path):
            text = _text_of(root, path, _PROTECTED_READ)
            yield from ((name, value) for name, value in _named(text) if label_of(name))
            if len(text.split()) == 1:
                yield "", text.strip()


def _may_hold_settings(path: str) -> bool:
    """A folder named `secrets` can also be a package, with code and its manual."""
    if not _TEMPLATES.isdisjoint(values.pieces(os.path.basename(path).lower())):
        return False
    if "/site-packages/" in path or os.path.basename(path).lower().startswith("readme"):
        return False
    return _is_env_script(path) or language_of(path) == "Shell" or not is_code(path)


def _is_env_script(path: str) -> bool:
    return os.path.basename(path).lower().startswith(".env")


def _text_of(root: Path, path: str, size: int) -> str:
    """Empty for a binary file. A link to a shared file is a usual way to keep secrets."""
    text = lenient_text(peek(Path("/"), os.path.realpath(root / path), size))
    if "\0" in text:
        return ""
    return text.replace("\r", "\n")


def _named(text: str) -> Iterator[Setting]:
    for found in _ASSIGNMENT.matches(text):
        bare = found[5] and _COMMENT.regex.split(found[5])[0].strip().strip("\"'")
        value = found[2] or found[3] or found[4] or bare
        is_comment = found[0].lstrip().startswith("#")
        if value and (not is_comment or label_of(found[1])):
            yield found[1], value
    for found in _JSON_MEMBER.matches(text):
        yield found[1], found[2]


def _unnamed(text: str) -> Iterator[Setting]:
    """A password on a line of its own, or in a field, as `.netrc` and `.pgpass` have it."""
    for line in map(str.strip, text.splitlines()):
        assignment = _ASSIGNMENT.regex.match(line)
        # Base64 ends in "=", and so looks like a name without a value.
        is_named = assignment is not None and bool(line[assignment.end(1) :].strip("="))
        if is_named or line.startswith(("#", ";", "[", "--")) or line.endswith(":"):
            continue
        yield "", line
        for word in _WORD.regex.findall(line):
            if line.endswith(word) or values.is_chosen(word[:200]):
                yield "", word
