"""Keeps secrets, file references and pasted source out of a packet."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from boulder.errors import BoulderError
from boulder.handoff.packet import EXCLUDED, GENERAL_REQUEST, INVALID, Packet, is_identifier
from boulder.handoff.pastes import Sources, cut_pastes, pasted_file
from boulder.handoff.replies.formats import REPLY_FORMATS
from boulder.redaction import kingfisher
from boulder.redaction.known import known_values
from boulder.redaction.paths import LocalPaths, is_imported
from boulder.redaction.redactor import Redactor
from boulder.redaction.spans import Regex, word_set
from boulder.repo.patterns import Protected
from boulder.runs.base import base_of
from boulder.runs.repo import Repo
from boulder.runs.run import Run
from boulder.runs.task import is_note
from boulder.schema import map_strings, strings_in

_log = logging.getLogger(__name__)
# Their values are constants, counts or checked names, so they hold nothing to redact.
_FIXED_KEYS = ("schemaVersion", "destination", "dataPolicy", "lane", "earlierRounds")
_PROSE_KEYS = ("task", "plan", "answers", "note")
_OWN_WORDS = {*EXCLUDED, GENERAL_REQUEST, *REPLY_FORMATS.values()}

_ERROR_ID = "external.raw_workspace_forbidden"
_MENTION = Regex(
    r"""(?<![\w/@.+%\\-])@["']?((?:[A-Za-z]:(?=[/\\]))?[^\s"'`@,;:#()<>|{}=]{1,300}+)(\(?)""", "@"
)
_FOLDER_FLAG = Regex(
    r"(?<![\w-])--(?:repo|repository|cwd|workspace|workdir|add-dir|cd)(?:=|[ \t]{1,20})[\"']?"
    r"(?:\.\.?(?![\w.])|\.\.(?=\.)|[/~]|\$\{?PWD|\$\(pwd|`pwd|[A-Za-z]:[/\\])",
    "--",
)
_PARTICLE = Regex(r"(?<=[!-.0-~])[가-힣]+$")
_ENDINGS = word_set(
    "py pyi ipynb ts tsx js jsx mjs cjs json jsonl md mdx rst txt toml yaml yml ini cfg conf env "
    "lock go rs rb java kt swift c h cc cpp hpp cs php sh sql html css scss vue svelte xml csv tf "
    "proto pem key log diff patch pdf"
)
_FILE_NAMES = word_set("Makefile Dockerfile README LICENSE Gemfile Justfile")
_SOURCE_FOLDERS = word_set("src lib tests test docs plans secrets scripts")
_MACHINE_FOLDERS = word_set("home Users root etc usr var tmp opt srv mnt private Volumes")
# Decorators whose last word is also a file ending.
_DECORATOR = Regex(r"(?:mock|unittest\.mock|app|router|api|bp|blueprint)\.\w+")


class Sanitizer:
    """Holds a packet against one repo's secrets and source."""

    def __init__(self, repo: Repo, run: Run | None, task_files: Sequence[str]) -> None:
        self._root = repo.root
        self._protected = [*repo.config.protected, *(run.protected if run else [])]
        self._values = run.private_values if run else []
        bases = [base_of(repo, run), run.base.commit if run else None]
        # A note that the task was read from is the task itself, and no paste.
        notes = [path for path in task_files if is_note(repo, path)]
        self._sources = Sources(repo.root, notes, list(filter(None, bases)))

    def cut(self, packet: Packet, protected: Protected) -> tuple[Packet, list[str]]:
        """Return the packet without its pastes, and where each came from."""
        document, facts = packet.to_json(), packet.context_summary.relevant_facts
        prose = {key: document[key] for key in _PROSE_KEYS if key in document}
        texts = list(dict.fromkeys([*strings_in(prose), *facts]))
        shortened, labels = cut_pastes(texts, self._sources, protected)
        return _with_texts(packet, shortened), labels

    def sanitize(self, packet: Packet) -> tuple[Packet, list[str]]:
        """Return the redacted packet, and the kind of each thing that was taken out."""
        texts = _texts(packet)
        redactor = self._redactor(packet, scan=kingfisher.may_find_something(texts))
        # The search for pastes reads every file, while the vendor rules take as long to load.
        with ThreadPoolExecutor(1) as pool:
            redacting = pool.submit(redactor.redact_all, texts)
            # A marker could hide a pasted line, and a relative path could make one.
            self._refuse_raw_workspace(packet, [*texts, *map(redactor.made_relative, texts)])
        redacted = dict(zip(texts, redacting.result(), strict=True))
        kinds = [kind for each in redacted.values() for kind in each.kinds]
        _log.debug("redacted from the packet: %s", kinds)
        return _with_texts(packet, {text: each.text for text, each in redacted.items()}), kinds

    def check(self, packet: Packet, source: str) -> list[str]:
        """Refuse a packet from disk that is not clean, and return the names of the rules run."""
        texts, redactor = _texts(packet), self._redactor(packet, scan=True)
        for text, again in zip(texts, redactor.redact_all(texts), strict=True):
            if again.text != text:
                what = f"{source} holds an unredacted {next(iter(again.kinds), 'local path')}."
                raise BoulderError(INVALID, f"{what} Make it again: boulder handoff packet")
        self._refuse_raw_workspace(packet, texts)
        return redactor.engines

    def _redactor(self, packet: Packet, *, scan: bool) -> Redactor:
        known = known_values(self._root, os.environ, self._protected, self._sources.files)
        local_paths = LocalPaths(self._root, packet.plan.may_change if packet.plan else ())
        return Redactor(self._root, {*known, *self._values}, scan=scan, local_paths=local_paths)

    def _refuse_raw_workspace(self, packet: Packet, texts: Sequence[str]) -> None:
        # A long name can be a whole line of its file, and is still only a name.
        names: set[str] = set()
        for file in packet.context_summary.files or []:
            for each in file.outline or []:
                names.update(filter(is_identifier, [each.name, *(each.parameters or [])]))
        refuse_raw_workspace([t for t in dict.fromkeys(texts) if t not in names], self._sources)


def _free_fields(packet: Packet) -> dict[str, Any]:
    return {key: value for key, value in packet.to_json().items() if key not in _FIXED_KEYS}


def _texts(packet: Packet) -> list[str]:
    """Return each text in the packet that Boulder did not write itself."""
    texts = dict.fromkeys(strings_in(_free_fields(packet)))
    return [text for text in texts if text not in _OWN_WORDS]


def _with_texts(packet: Packet, changed: dict[str, str]) -> Packet:
    fields = map_strings(_free_fields(packet), lambda text: changed.get(text, text))
    return Packet.parse(packet.to_json() | fields, INVALID, "The packet")


def refuse_raw_workspace(texts: Sequence[str], sources: Sources) -> None:
    """Refuse texts that point a model at the repo's files, or that paste one."""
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
        name = _PARTICLE.compiled.sub("", name)
        if is_imported(text, found.start()) and not os.path.isfile(root / name):
            continue
        if name and _is_file(name.replace("\\", "/"), root, called=bool(found[2])):
            yield f"@{name}"


def _is_file(name: str, root: Path, *, called: bool) -> bool:
    """Return whether a name after @ is a file, and not a package, a decorator or a person."""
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
        has_ending = bool(stem) and ending.lower() in _ENDINGS
        return name in _FILE_NAMES or (has_ending and not is_decorator)
    if os.path.exists(root / name) or first in _SOURCE_FOLDERS:
        return True
    # `@scope/*` is a set of packages, unless the workspace has such a folder.
    if rest in ("", "*", "**"):
        return os.path.isdir(root / first)
    if first == "types":
        return False
    return "*" in rest.rpartition("/")[0] or ending.lower() in _ENDINGS


def _is_absolute_file(name: str, root: Path) -> bool:
    """Return whether it is a file, and not a bundler's alias such as `@/lib/utils`."""
    if name.split("/")[1] in _MACHINE_FOLDERS:
        return True
    # Some agents read `@/` as the root.
    return os.path.isfile(name) or os.path.isfile(f"{root}{name}")
