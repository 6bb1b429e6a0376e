"""Paths that lead out of the root, which say where a machine keeps whose work.

An absolute path stays only if it is the system's, the repo's own, or shown to be a route.
"""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from boulder.redaction.paths import NAME, REST, START, end_of, is_imported, public_tail
from boulder.redaction.routes import Routes, is_any_sites, is_said_to_be_a_route
from boulder.redaction.spans import Rule, Span, before, word_set
from boulder.repo.languages import is_code
from boulder.repo.listing import visible_files

_STORES = (
    "smb|cifs|afp|nfs|file|s3[an]?|gs|gcs|az|abfss?|wasbs?|adl|hdfs|oss|r2|b2|s?ftps?|scp|ssh|rsync"
    "|(?:web)?davs?"
)
_BUCKET_SITE = (
    r"https?://(?=(?:[\w.-]{1,100}\.)?(?:s3[\w.-]{0,40}\.amazonaws|storage\.googleapis)\.com/\w"
    r"|\w{1,24}\.(?:blob|dfs|file)\.core\.windows\.net/\w)"
)
_IN_BOLD = r"(?<=[ \n]\*\*)(?=[^\s*]{1,200}+(?<!/)\*\*)"
_PATH = Rule(
    rf"(?<!\0)(?:{START}|{_IN_BOLD}|(?<=sqlite:///))(?:"
    r"(?P<share>(?P<slash>\\{1,2})(?P=slash)(?:\?|\w[\w.$-]++)(?P=slash)(?:\w[:$](?P=slash))?"
    rf"|(?i:{_STORES})://(?:[\w.%-]{{1,64}}@)?(?=\w)|//(?=[A-Za-z][\w-]{{0,62}}/\w)"
    rf"|arn:aws:s3:::|{_BUCKET_SITE}|(?!git@)[\w.-]{{1,64}}@[\w.-]{{1,255}}:(?=[\w.~-]*+/))"
    r"|(?P<drive>/?[C-Zc-z]:(?:\\{1,2}|/)(?![nrt](?![\w.-]*+\\)))"
    r"|(?P<upward>(?:\./)?(?:\.\.[/\\]{1,2})++)"
    r"|(?P<home>(?:~|\$HOME|\$\{HOME\}|%USERPROFILE%)[/\\])"
    r"|(?P<host>[A-Za-z][\w.-]{1,255}+):~?/"
    rf"|/)(?P<rest>(?(share)(?:[\w.-]{{1,255}}+:\d{{1,5}}+(?=/))?){NAME}*+{REST})",
    "/ \\ arn:",
)
_SEPARATORS = Rule(r"[/\\]+")
_SYSTEM = Rule(
    r"(?i)(?:usr|etc|s?bin|lib(?:32|64)?|dev|proc|sys|boot|run(?!/media)|nix|snap|rustc|system"
    r"|library|applications|var/(?:log|run|lib|cache|spool|lock)|tmp/[^/]*$"
    r"|(?:tmp|var|opt|srv|mnt|media|home|root|users|volumes|data)/?$"
    r"|opt/(?:homebrew|local|conda|hostedtoolcache)"
    r"|windows|program(?: ?files|data)?|python\d*)(?:/|$)"
)
# No route starts with these, whatever stands beside it.
_STORAGE = word_set("mnt srv opt var tmp run volumes nfs nas net scratch cygdrive")
_MACHINE = Rule(r".*[\d.].*")
_REGEX_OR_UNIT = Rule(r"[^/]+/(?:gi?m?|im?)|\w{1,2}|sec|min|hour|day|week|month|year")
_LINE_NUMBER = Rule(r"""["']?, line \d|:\d|\(\d""")
_SPACED_REST = Rule(rf"""(?: {NAME}{{1,30}}+){{1,4}}[/\\][^"'`\n\0]{{0,200}}+(?=["'`])""")


class LocalPaths:
    """`scope` holds a plan's patterns, in which a first slash means the root."""

    def __init__(self, root: Path, scope: Sequence[str] = ()) -> None:
        self._root = root
        self._scope = {pattern.lstrip("!") for pattern in scope}

    def spans(self, text: str) -> Iterator[Span]:
        paths = [(found, _end(text, found)) for found in _PATH.matches(text)]
        routes = {
            text[found.start("rest") : end]
            for found, end in paths
            if is_said_to_be_a_route(text, found.start(), end)
        }
        for found, end in paths:
            rest = text[found.start("rest") : end]
            normal = _SEPARATORS.regex.sub("/", rest)
            if normal[:1].strip("/") and self._is_local(text, found, normal, rest in routes):
                kept = public_tail(rest) if _LINE_NUMBER.regex.match(text, end) else ""
                yield Span(found.start(), end - len(kept), "local-path")

    def _is_local(self, text: str, found: re.Match[str], rest: str, is_route: bool) -> bool:
        """`rest` is the path after its host, its drive, its dots or its first slash."""
        if found["share"]:
            return found["share"] != "//" or not self._is_in_the_repo(rest)
        if _MACHINE.fits(found["host"] or ""):
            return True
        if _SYSTEM.regex.match(rest):
            return False
        if found["drive"] or before(text, found.start(), 7) == "file://":
            return True
        if found["upward"] or found["home"]:
            is_named = bool(rest.strip("./")) if found["upward"] else not rest.startswith(".")
            is_module = is_imported(text, found.start())
            return is_named and not is_module and not self._is_in_the_repo(rest)
        lead = before(text, found.start(), 2)
        if not _starts_a_path(lead, rest) or self._is_own(lead, found[0], rest):
            return False
        if rest.lower().partition("/")[0] in _STORAGE:
            return True
        return not (is_route or is_any_sites(rest) or rest in self._routes)

    def _is_own(self, lead: str, written: str, rest: str) -> bool:
        """Whether it is a path from the repo's root: a pattern, a file, or source to be written."""
        if any(pattern.startswith(written.rstrip("\\")) for pattern in self._scope):
            return True
        if os.path.lexists(f"{self._root}/{rest.partition('#')[0]}"):
            return True
        if lead[-1:].strip() and f"{lead}/{rest}" in self._listing:  # the end of a longer path
            return True
        folder = os.path.dirname(rest)
        return bool(folder) and is_code(rest) and os.path.isdir(f"{self._root}/{folder}")

    def _is_in_the_repo(self, tail: str) -> bool:
        """Whether one of its files or folders ends so, with or without an extension."""
        return any(f"/{tail.rstrip('/')}{end}" in self._listing for end in "\n/.")

    @cached_property
    def _listing(self) -> str:
        return "".join(f"/{path}\n" for path in self._files)

    @cached_property
    def _files(self) -> list[str]:
        return visible_files(self._root)

    @cached_property
    def _routes(self) -> Routes:
        return Routes(self._root, self._files)


def _end(text: str, found: re.Match[str]) -> int:
    """In quotes, a path may go on after a space."""
    is_quoted = before(text, found.start(), 1) in ('"', "'", "`")
    if is_quoted and (more := _SPACED_REST.regex.match(text, found.end())):
        return more.end()
    return end_of(found)


def _starts_a_path(lead: str, rest: str) -> bool:
    """Whether the slash after `lead` is no "or", "per", alias, pointer, tag or expression."""
    if lead.endswith(("@", "#", "%", "++")) or not (rest[0].isalnum() or rest[0] in "._"):
        return False
    if _REGEX_OR_UNIT.fits(rest) or (lead.endswith("<") and "/" not in rest):
        return False
    # In Korean, a path may touch a particle before it. The slash of 읽기/쓰기 touches a noun.
    return not lead[-1:].isalnum() or (lead[-1] in "은는이가을를에서의" and rest[0].isascii())
