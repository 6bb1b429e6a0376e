"""The values that are secret in this repo and its environment, whatever they look like."""

import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote, unquote

from boulder.errors import BoulderError
from boulder.languages import is_code, language_of
from boulder.redaction import values
from boulder.redaction.labelled import label_of
from boulder.redaction.shapes import positional
from boulder.redaction.spans import Regex, Span, word_set
from boulder.repo import limits
from boulder.repo.documents import lenient_text
from boulder.repo.git import all_files, containing, visible_files
from boulder.repo.patterns import CREDENTIALS, Patterns

# A value that stands alone has an empty name.
Setting = tuple[str, str]

# One expression, since git takes longer over so many pathspecs than over listing every file.
_NAMES = "|".join(
    re.escape(pattern.removeprefix("**/")).replace(r"\*", "[^/]*")
    for pattern in (*CREDENTIALS, "*.key")
)
_SECRET_FOLDERS = ("secrets/", ".envs/")
_SECRET_FILE = Regex(rf"(?i)/(?:(?:{_NAMES})$|secrets/|\.envs/)")
_HINTS = {
    max(pattern.removeprefix("**/").lower().split("*"), key=len)
    for pattern in (*CREDENTIALS, "*.key", *_SECRET_FOLDERS)
}
_TEMPLATES = word_set("example sample template dist tpl")
# A project may protect a whole folder of data, and secrets are in small files.
_PROTECTED_READ = 16 * limits.KIB
# A line that is commented out often holds the last key, which may still work.
_ASSIGNMENT = Regex(
    r"(?m)^[ \t#]*+(?:(?:export|set|-)[ \t]++|\$env:|//\S{1,200}/:|@[\w.-]++:)?"
    r"""["']?([A-Za-z_][\w.-]*+)["']?[ \t]*+(?:=|:[ \t])[ \t]*+"""
    r"""(?:"((?:[^"\\]|\\.){0,8192}+)"|'([^']{0,8192}+)'|`([^`]{0,8192}+)`|(.*+))"""
)
_JSON_MEMBER = Regex(r'"([^"\\\n]{1,80}+)"\s*+:\s*+"((?:[^"\\\n]|\\.){1,8192}+)"', ":")
_COMMENT = Regex(r"[ \t]#")
_FIELD = Regex(r"""[^\s"',:;<>()\[\]{}]{8,}+""")

_SHORTEST = 8
# Named like secrets, but they hold a folder, a desktop's name or a git setting's.
_INNOCENT = ("PWD", "OLDPWD", "XDG_", "DESKTOP_", "GNOME_", "KDE_", "GIT_CONFIG_KEY_")
_NUMBER = Regex(r"[-+]?[\d.,_]+")
_LOCAL_URL = Regex(r"(?:\w+://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?::\d+)?[a-z\d/]{0,20}")
_VARIABLE = Regex(r"\$\{\w+\}|\$[A-Z_]+|<[^<>]*>|(?i:your[\w-]*|change[_-]?me|x+|\*+)")
# What a secret's name holds while there is no secret.
_STOCK_WORDS = word_set(
    "postgres postgresql mysql mariadb redis mongo rabbitmq elastic admin guest docker local "
    "localhost development testing staging production debug enabled disabled unused"
)
# A name that ends in one of these picks from choices that everybody knows.
_CHOICES = word_set(
    "tz timezone zone lang language locale region level env environment mode encoding charset "
    "format version model driver engine backend adapter theme currency platform arch module "
    "algorithm registry linker strategy"
)
_PUBLIC_VALUE = Regex(
    r"(?:Africa|America|Antarctica|Asia|Atlantic|Australia|Europe|Indian|Pacific|Etc|US)"
    r"(?:/[A-Z][A-Za-z_-]+){1,2}"  # a time zone
    r"|[a-z]{2}[_-][A-Z]{2}\.(?i:utf-?8|euc-?kr)"  # a locale
    r"|(?:af|ap|ca|eu|me|sa|us|asia|europe)-(?:north|south|east|west|central){1,2}-?\d[a-z]?"
    r"|(?:application|text|image)/[a-z+-]+"  # a media type
)


def known_values(
    root: Path,
    environment: Mapping[str, str],
    protected: Sequence[str] = (),
    files: list[str] | None = None,
) -> set[str]:
    """Return the secret values of variables, of secret files and of protected files."""
    found: set[str] = set()
    named: set[Setting] = set()
    for name, value in environment.items():
        if label_of(name) and not os.path.exists(value) and not name.startswith(_INNOCENT):
            found.update(_forms(value))
            named.add((name, value))
        found.update(_url_passwords(value))
    if files is None:
        files = all_files(root)
    settings = {*_secret_settings(root, files), *_protected_settings(root, files, protected)}
    for name, value in settings:
        if label_of(name) or not _is_open_setting(root, name, value):
            found.update(_forms(value))
        found.update(_url_passwords(value))
    return {*filter(_is_distinctive, found), *_plain_secrets(root, named | settings)}


def readable_files(root: Path) -> list[str]:
    """Return the files that may hold secrets, without those that this process cannot read."""
    return [path for path in containing(all_files(root), _HINTS) if os.access(root / path, os.R_OK)]


def occurrences(value: str, text: str) -> Iterator[Span]:
    """Yield where a value is. A short one counts only alone, so `4821` is not in `148210`."""
    pattern = re.escape(value)
    if len(value) < _SHORTEST or (value.isalpha() and not _is_distinctive(value)):
        pattern = rf"(?<![A-Za-z\d]){pattern}(?![A-Za-z\d])"
    if value in text:
        yield from (Span(*found.span(), "env-value") for found in re.finditer(pattern, text))


def _secret_settings(root: Path, files: list[str]) -> Iterator[Setting]:
    """Yield everything in `.env` files, `.npmrc`, `secrets/` and their kin."""
    # Git lists nothing of a folder that it cannot open.
    for folder in _SECRET_FOLDERS:
        if os.path.isdir(root / folder) and not os.access(root / folder, os.R_OK | os.X_OK):
            raise _unreadable(folder, "Permission denied")
    for path in containing(files, _HINTS):
        if not _SECRET_FILE.occurs(f"/{path}") or not _may_hold_settings(path):
            continue
        text, is_whole = _read(root, path, limits.CONFIG.size)
        is_binary = "\0" in text
        # A folder of secrets may also hold a dump, which is no list of settings.
        if not (is_whole or is_binary or any(folder in path for folder in _SECRET_FOLDERS)):
            raise limits.CONFIG.exceeded(path)
        yield from _legible_settings(path, text)
        if not is_binary and not _is_env_script(path):
            yield from _unnamed(text)


def _protected_settings(
    root: Path, files: list[str], protected: Sequence[str]
) -> Iterator[Setting]:
    """Yield only what looks secret, since files are also protected just to keep them unchanged."""
    if not protected:
        return
    patterns = Patterns(protected, ignore_case=True)
    for path in files:
        if path in patterns and _may_hold_settings(path):
            text, _ = _read(root, path, _PROTECTED_READ)
            yield from (each for each in _legible_settings(path, text) if label_of(each[0]))
            if len(text.split()) == 1 and "\0" not in text:
                yield "", text.strip()


def _read(root: Path, path: str, size: int) -> tuple[str, bool]:
    """Return the start of a file, and whether that is all of it. Links are followed."""
    try:
        if not stat.S_ISREG(os.stat(root / path).st_mode):
            return "", True
        with open(root / path, "rb") as file:
            text, is_whole = lenient_text(file.read(size)), not file.read(1)
    except (FileNotFoundError, NotADirectoryError):
        return "", True
    except OSError as error:
        raise _unreadable(path, error.strerror) from None
    # The limit may have cut the last character in two.
    return (text if is_whole else text[:-1]).replace("\r", "\n"), is_whole


def _unreadable(path: str, why: str | None) -> BoulderError:
    what = f"{path} cannot be read ({why}), so its secrets could not be redacted."
    return BoulderError("input.unreadable", f"{what} Make it readable, or move it out of the repo.")


def _legible_settings(path: str, text: str) -> Iterator[Setting]:
    """Yield a file's named settings, and refuse a secret whose characters are unknown."""
    # PowerShell's `>>` appends UTF-16 to a UTF-8 file.
    for name, value in _named(text.replace("\0", "").replace("\n\ufffd\ufffd", "\n")):
        if "\ufffd" in value and label_of(name):
            message = f"{path}: a secret in it is not UTF-8, so it could not be redacted."
            raise BoulderError("input.invalid", f"{message} Save the file as UTF-8.")
        yield name, value


def _may_hold_settings(path: str) -> bool:
    """Return whether it is no example, code or manual, which `secrets/` may also hold."""
    if not _TEMPLATES.isdisjoint(values.pieces(os.path.basename(path).lower())):
        return False
    if "/site-packages/" in path or os.path.basename(path).lower().startswith("readme"):
        return False
    return _is_env_script(path) or language_of(path) == "Shell" or not is_code(path)


def _is_env_script(path: str) -> bool:
    return os.path.basename(path).lower().startswith(".env")


def _named(text: str) -> Iterator[Setting]:
    for found in _ASSIGNMENT.matches(text):
        bare = found[5] and _COMMENT.compiled.split(found[5])[0].strip().strip("\"'")
        value = found[2] or found[3] or found[4] or bare
        is_comment = found[0].lstrip().startswith("#")
        if value and (not is_comment or label_of(found[1])):
            yield found[1], value
    for found in _JSON_MEMBER.matches(text):
        yield found[1], found[2]


def _unnamed(text: str) -> Iterator[Setting]:
    """Yield a password on a line of its own, or in a field as in `.netrc` and `.pgpass`."""
    for line in map(str.strip, text.splitlines()):
        assignment = _ASSIGNMENT.compiled.match(line)
        # Base64 ends in "=", and so looks like a name without a value.
        is_named = assignment is not None and bool(line[assignment.end(1) :].strip("="))
        if is_named or line.startswith(("#", ";", "[", "--")) or line.endswith(":"):
            continue
        yield "", line
        for word in _FIELD.compiled.findall(line):
            if line.endswith(word) or values.is_chosen(word[:200]):
                yield "", word


def _plain_secrets(root: Path, settings: set[Setting]) -> set[str]:
    """Return the numbers, words and short values that are secret only by their names."""
    trimmed = {(name, value.strip().removesuffix(",")) for name, value in settings}
    found = {v for name, v in trimmed if not _is_distinctive(v) and _is_secret_by_name(name, v)}
    if not any(map(str.isalpha, found)):
        return found
    # `DB_PASSWORD=shop` beside `DB_USER=shop` or a folder `shop` hides nothing.
    public = " ".join([root.name, *visible_files(root), *_open_words(trimmed)])
    words = set(values.pieces(public.lower()))
    return {value for value in found if not value.isalpha() or value.lower() not in words}


def _open_words(settings: set[Setting]) -> list[str]:
    return [value for name, value in settings if name and value.isalpha() and not label_of(name)]


def _is_secret_by_name(name: str, value: str) -> bool:
    label = label_of(name)
    if label is None or values.is_placeholder(value) or _VARIABLE.fits(value):
        return False
    is_typed = label.sure and label.kind in ("password", "pin", "secret")
    if _NUMBER.fits(value):
        if label.sure:
            return len(value) >= (4 if is_typed else 6) and len(set(value)) > 1
        # Such as `TOKEN_EXPIRES_MS=86400000`.
        return len(value) >= (12 if value.endswith("00") else _SHORTEST)
    if not label.sure or _LOCAL_URL.fits(value) or value.lower() in _STOCK_WORDS | values.ORDINARY:
        return False
    if value.isalpha():
        return label.kind not in ("credential", "cookie", "session") and len(value) >= 5
    return len(value) >= 5 and not values.is_technical(value)


def _is_open_setting(root: Path, name: str, value: str) -> bool:
    """Return whether a task may well name it, like `TZ=Asia/Seoul` or `APP_DIR=src/shop`."""
    if _PUBLIC_VALUE.fits(value) or os.path.exists(root / value):
        return True
    is_choice = not _CHOICES.isdisjoint(values.pieces(name.lower())[-1:])
    return is_choice and not any(map(values.is_random, value[:200].split("/")))


def _forms(value: str) -> Iterator[str]:
    """Yield a value as written, unescaped and quoted for a URL, and each line of a long key."""
    value = value.strip()
    if not _is_distinctive(value):
        return
    unescaped = value.replace("\\n", "\n").replace('\\"', '"').replace("\\\\", "\\")
    yield from (value, unescaped, quote(unescaped, safe="", errors="replace"))
    if "\n" in unescaped:
        yield from (line for line in unescaped.split() if values.is_random(line[:200]))


def _url_passwords(value: str) -> Iterator[str]:
    if "://" in value and "@" in value:
        for start, end, _ in positional(value):
            yield from (value[start:end], unquote(value[start:end]))


def _is_distinctive(value: str) -> bool:
    """Return whether a value is unusual enough to be a secret under any name."""
    if len(value) < _SHORTEST or any(rule.fits(value) for rule in (_NUMBER, _LOCAL_URL, _VARIABLE)):
        return False
    is_word = value.isalpha() and len(value) <= 15 and len(values.pieces(value)) == 1
    return not (is_word and values.is_wordy(value))
