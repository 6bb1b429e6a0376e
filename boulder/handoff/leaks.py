"""Refuses text that points an outside model at workspace files, or that pastes one."""

import logging
import os
import re
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from boulder.errors import BoulderError
from boulder.handoff.packet import EXCLUDED, FIXED_KEYS, INVALID, Packet, is_identifier
from boulder.handoff.pastes import Sources, pasted_file
from boulder.redaction.paths import is_imported
from boulder.redaction.redactor import Redactor
from boulder.redaction.spans import Rule, word_set
from boulder.schema import map_strings, strings_in

_log = logging.getLogger(__name__)


class Sanitizer:
    """`own_words` are texts that Boulder wrote."""

    def __init__(self, redactor: Redactor, sources: Sources, own_words: Collection[str]) -> None:
        self.redactor = redactor
        self._sources = sources
        self._own_words = {*EXCLUDED, *own_words}

    def sanitized(self, packet: Packet) -> tuple[Packet, list[str]]:
        """The redacted packet, and the kind of each thing that was taken out."""
        texts = self._texts(packet)
        # The search for pastes reads every file, while the vendor rules take as long to load.
        with ThreadPoolExecutor(1) as pool:
            redacting = pool.submit(self.redactor.redact_all, texts)
            # A marker could hide a pasted line, and a relative path could make one.
            self._refuse_raw_workspace(packet, [*texts, *map(self.redactor.made_relative, texts)])
        redacted = redacting.result()
        changed = {text: each.text for text, each in zip(texts, redacted, strict=True)}
        free = map_strings(_free(packet), lambda text: changed.get(text, text))
        kinds = [kind for each in redacted for kind in each.kinds]
        _log.debug("redacted from the packet: %s", kinds)
        return Packet.parse(packet.to_json() | free, INVALID, "The packet"), kinds

    def check(self, packet: Packet, source: str) -> None:
        texts = self._texts(packet)
        for text, again in zip(texts, self.redactor.redact_all(texts), strict=True):
            if again.text != text:
                kind = next(iter(again.kinds), "local path")
                message = (
                    f"{source} holds an unredacted {kind}. Make it again: boulder handoff packet"
                )
                raise BoulderError(INVALID, message)
        self._refuse_raw_workspace(packet, texts)

    def _refuse_raw_workspace(self, packet: Packet, texts: Sequence[str]) -> None:
        # A long name can be a whole line of its file, and is still only a name.
        names = _outlined_names(packet)
        refuse_raw_workspace(
            [text for text in dict.fromkeys(texts) if text not in names], self._sources
        )

    def _texts(self, packet: Packet) -> list[str]:
        texts = dict.fromkeys(strings_in(_free(packet)))
        return [text for text in texts if text not in self._own_words]


def _free(packet: Packet) -> dict[str, Any]:
    return {key: value for key, value in packet.to_json().items() if key not in FIXED_KEYS}


def _outlined_names(packet: Packet) -> set[str]:
    outlined = [each for file in packet.context_summary.files or [] for each in file.outline or []]
    names = (name for each in outlined for name in (each.name, *(each.parameters or [])))
    return set(filter(is_identifier, names))


_ERROR_ID = "external.raw_workspace_forbidden"
_MENTION = Rule(
    r"""(?<![\w/@.+%\\-])@["']?((?:[A-Za-z]:(?=[/\\]))?[^\s"'`@,;:#()<>|{}=]{1,300}+)(\(?)""", "@"
)
_FOLDER_FLAG = Rule(
    r"(?<![\w-])--(?:repo|repository|cwd|workspace|workdir|add-dir|cd)(?:=|[ \t]{1,20})[\"']?"
    r"(?:\.\.?(?![\w.])|\.\.(?=\.)|[/~]|\$\{?PWD|\$\(pwd|`pwd|[A-Za-z]:[/\\])",
    "--",
)
_PARTICLE = Rule(r"(?<=[!-.0-~])[가-힣]+$")
_ENDINGS = word_set(
    "py pyi ipynb ts tsx js jsx mjs cjs json jsonl md mdx rst txt toml yaml yml ini cfg conf env "
    "lock go rs rb java kt swift c h cc cpp hpp cs php sh sql html css scss vue svelte xml csv tf "
    "proto pem key log diff patch pdf"
)
_FILE_NAMES = word_set("Makefile Dockerfile README LICENSE Gemfile Justfile")
_SOURCE_FOLDERS = word_set("src lib tests test docs plans secrets scripts")
_MACHINE_FOLDERS = word_set("home Users root etc usr var tmp opt srv mnt private Volumes")
# Decorators whose last word is also a file ending.
_DECORATOR = Rule(r"(?:mock|unittest\.mock|app|router|api|bp|blueprint)\.\w+")


def refuse_raw_workspace(texts: Sequence[str], sources: Sources) -> None:
    for text in texts:
        for reference in _references(text, sources.root):
            shown = Redactor(sources.root).redact(reference).text[:120]
            raise BoulderError(
                _ERROR_ID,
                f'"{shown}" would hand workspace content to the adapter. Describe it in words, '
                "or name the file with --include, which sends only its metadata.",
            )
    if path := pasted_file(texts, sources):
        raise BoulderError(
            _ERROR_ID,
            f"The text holds three or more lines of {path}. Describe them in words, or have "
            "them taken out: boulder handoff packet --cut",
        )


def _references(text: str, root: Path) -> Iterator[str]:
    for found in _FOLDER_FLAG.matches(text):
        yield found[0]
    for found in _MENTION.matches(text):
        name = found[1]
        if name.strip("./"):
            name = name.rstrip(".!?]")
        name = _PARTICLE.regex.sub("", name)
        if is_imported(text, found.start()) and not os.path.isfile(root / name):
            continue
        if name and _is_file(name.replace("\\", "/"), root, called=bool(found[2])):
            yield f"@{name}"


def _is_file(name: str, root: Path, *, called: bool) -> bool:
    """As opposed to a package, a decorator or a person."""
    if name.startswith("/"):
        return _is_absolute_file(name, root)
    if re.match(r"\.\.?(?:/|$)|\.\w|~/|[A-Za-z]:/|\*\*?[./]", name):
        return True
    first, slash, rest = name.partition("/")
    stem, _, ending = name.rpartition(".")
    if os.path.isfile(root / name):
        return True
    if not slash:
        is_decorator = called or _DECORATOR.fits(name)
        return name in _FILE_NAMES or (
            bool(stem) and ending.lower() in _ENDINGS and not is_decorator
        )
    if os.path.exists(root / name) or first in _SOURCE_FOLDERS:
        return True
    # `@scope/*` is a set of packages, unless the workspace has such a folder.
    if rest in ("", "*", "**"):
        return os.path.isdir(root / first)
    if first == "types":
        return False
    return "*" in rest.rpartition("/")[0] or ending.lower() in _ENDINGS


def _is_absolute_file(name: str, root: Path) -> bool:
    """As opposed to `@/lib/utils`, a bundler's alias. Some agents read `@/` as the root."""
    if name.split("/")[1] in _MACHINE_FOLDERS:
        return True
    return os.path.isfile(name) or os.path.isfile(f"{root}{name}")
