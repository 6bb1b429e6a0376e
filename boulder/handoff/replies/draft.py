"""The files as a reply has changed them so far, in memory, and the form that each is saved in."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

from boulder.errors import BoulderError
from boulder.runs.conversation import WHOLE_FILE

PATCH_FAILED = "execute.patch_failed"
# About one unit for a byte copied. It bounds a reply that has one file searched over and over.
_EFFORT = 400_000_000
_UNSAFE = re.compile(r"^[/~]|^[A-Za-z]:|[\\\x00-\x1f\x7f-\x9f\ud800-\udfff]")

BOM = "\ufeff"
_WIDE = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_DECLARED = re.compile(
    rb"""(?:.*\n)??[ \t]*+(?:(?:#|<\?xml).*?coding[:=]|@charset)[ "']*+([-\w.]++)"""
)
_RAW_BYTE = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Edit:
    """What a reply does to one file."""

    path: str
    before: bytes | None
    after: bytes | None  # None deletes
    executable: bool | None = None  # None keeps the mode
    replaces_whole: bool = False  # drops content that the author did not quote
    renamed_from: str | None = None  # the file whose mode to keep
    replaced: tuple[str, ...] = ()  # the definitions that it replaces unquoted, or WHOLE_FILE


class Draft:
    """The edited files, with a budget for the work of making them."""

    def __init__(self, read: Callable[[str], bytes | None]) -> None:
        self._read = read
        self._files: dict[str, Edit] = {}
        self._effort = _EFFORT

    def file(self, path: str) -> Edit:
        if path not in self._files:
            self.spend(path, 20_000)
            data = self._read(path)
            self._files[path] = Edit(path, data, data)
        return self._files[path]

    def has(self, name: str) -> bool:
        """Return whether the reply has an edit for this path, or for a file of this name."""
        name = name.removeprefix("./")
        return name in self._files or any(path.endswith(f"/{name}") for path in self._files)

    def content(self, path: str) -> bytes | None:
        return self.file(path).after

    def write(
        self,
        path: str,
        data: bytes | None,
        *,
        executable: bool | None = None,
        unquoted: bool = False,
        replaced: Sequence[str] = (),
        renamed_from: str | None = None,
    ) -> None:
        file = self.file(path)
        self.spend(path, 2_000 + len(file.after or b""))
        lost = unquoted and bool(file.before and file.after)
        if lost and not replaced:
            replaced = [WHOLE_FILE]
        self._files[path] = replace(
            file,
            after=data,
            executable=file.executable if executable is None else executable,
            replaces_whole=file.replaces_whole or lost,
            replaced=(*file.replaced, *replaced),
            renamed_from=renamed_from or file.renamed_from,
        )

    def spend(self, path: str, effort: int) -> None:
        self._effort -= effort
        if self._effort < 0:
            raise refusal(path, "there is too much to apply at once. Split the reply up.")

    def edits(self) -> list[Edit]:
        """Return the files that differ from how they were."""
        edits = [
            file
            for file in self._files.values()
            if file.after != file.before or (file.executable is not None and file.after is not None)
        ]
        written = sorted(edit.path + "/" for edit in edits if edit.after is not None)
        for path, following in pairwise(written):
            if following.startswith(path):
                raise refusal(path[:-1], "the reply makes it both a file and a folder.")
        return edits


class Form:
    """How a file is saved. Its text keeps the BOM, the line endings and any undecodable bytes."""

    def __init__(self, path: str, data: bytes, *, bytewise: bool = False) -> None:
        self._path = path
        self._encoding = None if bytewise else _encoding_of(data)
        self.text = data.decode(self._encoding) if self._encoding else as_text(data)
        self.ending = "\n"
        if self.text.count("\r\n") * 2 > self.text.count("\n"):
            self.ending = "\r\n"
        elif "\r" in self.text and "\n" not in self.text:
            self.ending = "\r"

    def admit(self, new: str) -> None:
        """Refuse new text that would leave the file in two encodings."""
        if "\0" in self.text:
            raise refusal(self._path, "the file is binary, or UTF-16 with no BOM. Edit it by hand.")
        if new.isascii() or self._encoding:
            return
        is_legacy = bool(_RAW_BYTE.search(self.text))
        if is_legacy and not _RAW_BYTE.search(new):
            problem = "the file is not UTF-8 and names no encoding, so new text must be ASCII."
            raise refusal(self._path, f"{problem} Convert the file, or edit it by hand.")
        if not is_legacy and _RAW_BYTE.search(new) and not _DECLARED.match(as_bytes(new)):
            raise refusal(self._path, "its new text is not UTF-8. Save the reply as UTF-8.")

    def whole(self, body: str) -> bytes:
        """Return other content with this file's BOM, line endings and final newline."""
        self.admit(body)
        if not self.text:
            return _encoded(self._path, body, _encoding_of(as_bytes(body)))
        body = body.replace("\r\n", "\n")
        if not self.text.endswith(("\n", "\r")):
            body = body.removesuffix("\n")
        if self.text.startswith(BOM):
            body = BOM + body.removeprefix(BOM)
        return self.encoded(body.replace("\n", self.ending))

    def encoded(self, text: str) -> bytes:
        return _encoded(self._path, text, self._encoding)


def refusal(subject: str, problem: str) -> BoulderError:
    return BoulderError(PATCH_FAILED, f"{subject}: {problem} Nothing was changed.")


def safe_path(written: str) -> str:
    """Return the path from the root, with no `.` or empty parts, or refuse it."""
    parts = [part for part in written.split("/") if part not in ("", ".")]
    path = "/".join(parts)
    shown = ascii(written[:200])
    if _UNSAFE.search(written) or _UNSAFE.search(path) or ".." in map(str.strip, parts):
        raise refusal(shown, "a path must be relative to the root, stay inside it and use /.")
    if not parts or written.endswith("/"):
        raise refusal(shown, "the path names no file.")
    if len(path) > 1024 or any(len(part.encode()) > 255 for part in parts):
        raise refusal(shown, "the path is too long.")
    return path


def as_text(data: bytes) -> str:
    """Decode UTF-8 so that any other bytes survive the trip back through `as_bytes`."""
    return data.decode("utf-8", "surrogateescape")


def as_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def has_raw_bytes(text: str) -> bool:
    return bool(_RAW_BYTE.search(text))


def _encoded(path: str, text: str, encoding: str | None) -> bytes:
    try:
        return text.encode(encoding or "utf-8", "surrogateescape")
    except UnicodeEncodeError:
        raise refusal(path, f"its encoding, {encoding}, cannot hold the new text.") from None


def _encoding_of(data: bytes) -> str | None:
    """Return the encoding that a file declares, if that is true. Nothing is guessed."""
    said = [name for name in _WIDE if data.startswith(BOM.encode(name))]
    if declared := _DECLARED.match(data[:400]):
        said.append(declared[1].decode())
    for name in said:
        with suppress(ValueError, LookupError):
            if data.decode(name).encode(name) == data and not re.match(r"(?i)utf.?8", name):
                return name
    return None
