"""Paths in text, which say where a machine keeps whose work.

One under the root becomes relative, and one under a home folder goes. In a packet, any other
absolute path stays only if it is the system's, the repo's own, or shown to be a web route.
"""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from boulder.languages import is_code
from boulder.redaction.spans import Regex, Span, before, word_set
from boulder.repo.git import reader, visible_files

# Not the middle of a relative path, a URL or a glob. A flag or a shell's `>` may touch it.
_START = r"(?:(?<![\w./\\~*}\])>-])|(?<=file://)|(?<=\\n)|(?<= -[ILvC])|(?<=[ \d&>]>))"
_NAME = r"""[^\s\0/\\"'`<>|:;,()\[\]{}$*?]"""
# A folder's name may have a second word: `Client Files`, `old\ notes`, or `my work\` on Windows.
_SECOND_WORD = rf"(?: [A-Z]{_NAME}{{0,30}}+|\\ {_NAME}{{1,30}}+| {_NAME}{{1,30}}+(?=\\[^nrt\"]))"
_REST = rf"(?:{_SECOND_WORD}?[/\\]{{1,2}}{_NAME}*+)*+"
_HOMES = (
    rf"(?:/var|/usr|/export|/mnt/[a-z]|/[a-z]|/System/Volumes/Data)?/(?:home|Users)/{_NAME}++"
    r"|/?[A-Za-z]:[/\\]{1,2}(?i:users|documents and settings)[/\\]{1,2}"
    rf"{_NAME}++(?: {_NAME}{{1,30}}+(?=[/\\]))?"
    r"|(?:/root|~[a-z][\w.-]{0,31}+)(?=/[\w.])"
)
# In small letters, "delete" and "put" are what people do to files.
_ROUTE = Regex(
    r"(?:\b(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)|\b(?:get|post|put|patch|delete|fetch)\("
    r"|\b(?i:routes?|endpoints?|href|url)|라우트|엔드포인트)[ =:(\"'`]*$"
)
_IMPORT = Regex(
    r"(?i)(?:(?:\bimport\b|\bexport\b|\})[^\n]*\bfrom|\b(?:import|require|module|package|resolve"
    r"|mock|include|use))[ (:]{1,3}[\"'`]$"
)
# A particle attached to a path that ends in ASCII belongs to the sentence.
_TRAILING = Regex(r"(?<=[!-.0-~])[가-힣]{1,6}[.!]*$|[.!]{1,9}$")
_INSTALLED = Regex(r"[/\\]{1,2}(?:site-packages|dist-packages|node_modules)[/\\]")
_FILE_NAME = Regex(r"[/\\]{1,2}[^/\\]++$")

_STORES = (
    "smb|cifs|afp|nfs|file|s3[an]?|gs|gcs|az|abfss?|wasbs?|adl|hdfs|oss|r2|b2|s?ftps?|scp|ssh|rsync"
    "|(?:web)?davs?"
)
_BUCKET_SITE = (
    r"https?://(?=(?:[\w.-]{1,100}\.)?(?:s3[\w.-]{0,40}\.amazonaws|storage\.googleapis)\.com/\w"
    r"|\w{1,24}\.(?:blob|dfs|file)\.core\.windows\.net/\w)"
)
_IN_BOLD = r"(?<=[ \n]\*\*)(?=[^\s*]{1,200}+(?<!/)\*\*)"
_PATH = Regex(
    rf"(?<!\0)(?:{_START}|{_IN_BOLD}|(?<=sqlite:///))(?:"
    r"(?P<share>(?P<slash>\\{1,2})(?P=slash)(?:\?|\w[\w.$-]++)(?P=slash)(?:\w[:$](?P=slash))?"
    rf"|(?i:{_STORES})://(?:[\w.%-]{{1,64}}@)?(?=\w)|//(?=[A-Za-z][\w-]{{0,62}}/\w)"
    rf"|arn:aws:s3:::|{_BUCKET_SITE}|(?!git@)[\w.-]{{1,64}}@[\w.-]{{1,255}}:(?=[\w.~-]*+/))"
    r"|(?P<drive>/?[C-Zc-z]:(?:\\{1,2}|/)(?![nrt](?![\w.-]*+\\)))"
    r"|(?P<upward>(?:\./)?(?:\.\.[/\\]{1,2})++)"
    r"|(?P<home>(?:~|\$HOME|\$\{HOME\}|%USERPROFILE%)[/\\])"
    r"|(?P<host>[A-Za-z][\w.-]{1,255}+):~?/"
    rf"|/)(?P<rest>(?(share)(?:[\w.-]{{1,255}}+:\d{{1,5}}+(?=/))?){_NAME}*+{_REST})",
    "/ \\ arn:",
)
_SEPARATORS = Regex(r"[/\\]+")
_SYSTEM = Regex(
    r"(?i)(?:usr|etc|s?bin|lib(?:32|64)?|dev|proc|sys|boot|run(?!/media)|nix|snap|rustc|system"
    r"|library|applications|var/(?:log|run|lib|cache|spool|lock)|tmp/[^/]*$"
    r"|(?:tmp|var|opt|srv|mnt|media|home|root|users|volumes|data)/?$"
    r"|opt/(?:homebrew|local|conda|hostedtoolcache)"
    r"|windows|program(?: ?files|data)?|python\d*)(?:/|$)"
)
# No route starts with these, whatever stands beside it.
_STORAGE = word_set("mnt srv opt var tmp run volumes nfs nas net scratch cygdrive")
_MACHINE = Regex(r".*[\d.].*")
_REGEX_OR_UNIT = Regex(r"[^/]+/(?:gi?m?|im?)|\w{1,2}|sec|min|hour|day|week|month|year")
_LINE_NUMBER = Regex(r"""["']?, line \d|:\d|\(\d""")
_SPACED_REST = Regex(rf"""(?: {_NAME}{{1,30}}+){{1,4}}[/\\][^"'`\n\0]{{0,200}}+(?=["'`])""")

_WEB_ONLY = Regex(
    r"(?i)(?:api|v\d+|graphql|\.well-known|_next|wp-admin|wp-json)(?:/|$)"
    r"|(?:static|assets|img|images|fonts|css|js)/.*\.(?:m?js|css|map|png|jpe?g|svg|ico|woff2?)$"
)
# A path of only these, and numbers, is any site's and names nobody.
_COMMON = word_set(
    "account accounts admin app auth callback checkout cart dashboard docs edit favicon.ico health "
    "healthz help index.html login logout me metrics new oauth orders posts profile register "
    "robots.txt search settings signin signup status users"
)
_SAID_BEFORE = Regex(
    r"(?i)\b(?:(?:redirect|navigat|request)\w* to|visit\w*|page|[2-5]\d\d (?:on|at|for|from))"
    r"""[ :"'`]+$"""
)
_SAID_AFTER = Regex(
    r"(?<=/)(?::[A-Za-z]|[{<\[][\w:]{0,30}(?:id|Id|ID|pk|slug)[}>\]])|\?\w{1,40}="
    r"""|["'`]? ?(?:(?i:route|endpoint|page|api|url|handler)s?\b|HTTP/|라우트|엔드포인트|페이지)"""
    r"""|["'`]? (?:returns|answers|gives|responds with) (?:an? |HTTP )?[1-5]\d\d\b"""
)
# Where a framework declares a route, or a client asks for one.
_CALLS = (
    "get|post|put|patch|delete|route|api_route|websocket|use|mount|nest|scope|group|fetch|path|url"
    "|Get|Post|Put|Patch|Delete|GET|POST|PUT|PATCH|DELETE|Route|Group|Handle|HandleFunc|Controller"
    "|(Get|Post|Put|Patch|Delete|Request)Mapping|Map(Get|Post|Put|Delete)|add_url_rule|register"
)
_DECLARATION = (
    rf"((^|[^A-Za-z_])({_CALLS})\( *(value *= *|r|f)?|^ *(get|post|put|patch|delete) "
    r"""|(href|[ _(]prefix| to|Route .*path) *= *|[{ ]path: *)["'`]([A-Z]+ )?([^"'` ]+)["'`]"""
)
_FOLDERS_OF_PAGES = Regex(r"(?:^|/)(?:pages|routes|app)/(.+?)(?:/(?:\+?page|route|index))?\.\w+$")
_PAGE_ENDINGS = (".js", ".jsx", ".ts", ".tsx", ".vue", ".svelte", ".astro")
_PARAMETER = Regex(r"[:{<\[$*(].*")
_MOST_JOINED = 3


class Paths:
    """Finds the paths under the root and under home folders."""

    def __init__(self, root: str, home: str) -> None:
        self._root = root.rstrip("/")
        self._under_root = Regex(
            rf"(?:file://)?{_START}{re.escape(self._root)}(?:/++|(?!\.?[\w@+-]))"
        )
        home = home.rstrip("/")
        homes = _HOMES
        if home.count("/") > 1:
            homes += rf"|{re.escape(home)}(?![\w-])"
        self._hints = ("home/", "users", "Users", "USERS", "/root/", "~", "Settings", home or "~")
        self._under_home = Regex(f"{_START}(?:{homes})({_REST})")

    def made_relative(self, text: str) -> str:
        def relative(found: re.Match[str]) -> str:
            if _follows_a_route_word(text, found.start()):
                return found[0]
            following = text[found.end() : found.end() + 1]
            if found[0].endswith("/") and following.strip("\"'`) \t\r\n"):
                return ""
            return "."

        if not self._root or self._root not in text:
            return text
        return self._under_root.compiled.sub(relative, text)

    def homes(self, text: str) -> Iterator[Span]:
        if not any(map(text.__contains__, self._hints)):
            return
        for found in self._under_home.matches(text):
            if not _follows_a_route_word(text, found.start()):
                end = _end_of(found)
                end -= len(_public_tail(text[found.start(1) : end]))
                yield Span(found.start(), end, "home-path")


class _Routes:
    """The routes that a repo's source declares, and those that its folders of pages make."""

    def __init__(self, root: Path, files: list[str]) -> None:
        self._root, self._files = root, files

    def __contains__(self, path: str) -> bool:
        parts = path.strip("/").split("/")
        routes = self._by_start.get(parts[0], set())
        if path.endswith("/") and any(_fits(route[: len(parts)], parts) for route in routes):
            return True
        return self._is_joined(parts, routes, _MOST_JOINED)

    def _is_joined(self, parts: list[str], routes: set[tuple[str, ...]], most: int) -> bool:
        """Return whether a few routes make up the path, as a prefix is declared apart."""
        for route in (each for each in routes if _fits(each, parts[: len(each)])):
            if not (rest := parts[len(route) :]):
                return True
            following = self._by_start.get(rest[0], set())
            if route[-1]:
                following = following | self._by_start.get("", set())
            if most > 1 and self._is_joined(rest, following, most - 1):
                return True
        return False

    @cached_property
    def _by_start(self) -> dict[str, set[tuple[str, ...]]]:
        """Return each route as its parts, by the first of them. A parameter is empty."""
        found: dict[str, set[tuple[str, ...]]] = {}
        for route in {*self._declared(), *self._of_pages()}:
            words = filter(None, route.partition("?")[0].strip("^$").split("/"))
            if parts := tuple("" if _PARAMETER.fits(word) else word for word in words):
                found.setdefault(parts[0], set()).add(parts)
        return found

    def _declared(self) -> list[str]:
        endings = {f"*{Path(file).suffix}" for file in self._files if is_code(file)}
        if not endings:
            return []
        with reader(self._root) as git:
            options = ("--untracked", "--no-color", "--no-line-number", "--no-column", "-hIoE")
            lines = git.ask("grep", *options, "-e", _DECLARATION, "--", *endings) or ""
        return re.findall(r"""(?m)([^"'` ]+)["'`]$""", lines)

    def _of_pages(self) -> list[str]:
        pages = (
            _FOLDERS_OF_PAGES.compiled.search(f) for f in self._files if f.endswith(_PAGE_ENDINGS)
        )
        return [re.sub(r"\(\w+\)/", "", page[1]) for page in pages if page]


class LocalPaths:
    """Finds the paths that lead out of the root. A plan's scope holds patterns that do not."""

    def __init__(self, root: Path, scope: Sequence[str] = ()) -> None:
        self._root = root
        self._scope = {pattern.lstrip("!") for pattern in scope}

    def spans(self, text: str) -> Iterator[Span]:
        paths = [(found, _end_in_quotes(text, found)) for found in _PATH.matches(text)]
        routes = {
            text[found.start("rest") : end]
            for found, end in paths
            if _is_said_to_be_a_route(text, found.start(), end)
        }
        for found, end in paths:
            rest = text[found.start("rest") : end]
            normal = _SEPARATORS.compiled.sub("/", rest)
            if normal[:1].strip("/") and self._is_local(text, found, normal, rest in routes):
                kept = _public_tail(rest) if _LINE_NUMBER.compiled.match(text, end) else ""
                yield Span(found.start(), end - len(kept), "local-path")

    def _is_local(self, text: str, found: re.Match[str], rest: str, is_route: bool) -> bool:
        """Judge a path by its start, and by the rest after its host, drive, dots or slash."""
        if found["share"]:
            return found["share"] != "//" or not self._is_in_the_repo(rest)
        if _MACHINE.fits(found["host"] or ""):
            return True
        if _SYSTEM.compiled.match(rest):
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
        return not (is_route or _is_common_route(rest) or rest in self._routes)

    def _is_own(self, lead: str, written: str, rest: str) -> bool:
        """Return whether it starts at the root: a pattern, a file, or source to be written."""
        if any(pattern.startswith(written.rstrip("\\")) for pattern in self._scope):
            return True
        if os.path.lexists(f"{self._root}/{rest.partition('#')[0]}"):
            return True
        if lead[-1:].strip() and f"{lead}/{rest}" in self._listing:  # the end of a longer path
            return True
        folder = os.path.dirname(rest)
        return bool(folder) and is_code(rest) and os.path.isdir(f"{self._root}/{folder}")

    def _is_in_the_repo(self, tail: str) -> bool:
        """Return whether a file or folder ends so, with or without an extension."""
        return any(f"/{tail.rstrip('/')}{end}" in self._listing for end in "\n/.")

    @cached_property
    def _listing(self) -> str:
        return "".join(f"/{path}\n" for path in self._files)

    @cached_property
    def _files(self) -> list[str]:
        return visible_files(self._root)

    @cached_property
    def _routes(self) -> _Routes:
        return _Routes(self._root, self._files)


def is_imported(text: str, start: int) -> bool:
    """Return whether a module's name starts here, as in an import or an error about one."""
    return text[start - 1 : start] in "\"'`" and _IMPORT.occurs(before(text, start, 120))


def _end_of(path: re.Match[str]) -> int:
    """Return where a path ends, without what belongs to the sentence around it."""
    trailing = _TRAILING.compiled.search(path[0][-16:])
    if trailing is None:
        return path.end()
    return path.end() - len(trailing[0])


def _public_tail(path: str) -> str:
    """Return what a traceback needs: the part inside a package, or a source file's name."""
    if installed := _INSTALLED.compiled.search(path):
        return path[installed.start() :]
    name = _FILE_NAME.compiled.search(path)
    if name and is_code(name[0]):
        return name[0]
    return ""


def _follows_a_route_word(text: str, start: int) -> bool:
    return _ROUTE.occurs(before(text, start, 16))


def _end_in_quotes(text: str, found: re.Match[str]) -> int:
    """Return where a path ends. In quotes, it may go on after a space."""
    is_quoted = before(text, found.start(), 1) in ('"', "'", "`")
    if is_quoted and (more := _SPACED_REST.compiled.match(text, found.end())):
        return more.end()
    return _end_of(found)


def _starts_a_path(lead: str, rest: str) -> bool:
    """Return whether the slash is no "or", "per", alias, pointer, tag or expression."""
    if lead.endswith(("@", "#", "%", "++")) or not (rest[0].isalnum() or rest[0] in "._"):
        return False
    if _REGEX_OR_UNIT.fits(rest) or (lead.endswith("<") and "/" not in rest):
        return False
    # In Korean, a path may touch a particle before it. The slash of 읽기/쓰기 touches a noun.
    return not lead[-1:].isalnum() or (lead[-1] in "은는이가을를에서의" and rest[0].isascii())


def _is_said_to_be_a_route(text: str, start: int, end: int) -> bool:
    """Return whether the words around the path, or its parameters, are a route's."""
    if _follows_a_route_word(text, start) or _SAID_BEFORE.occurs(before(text, start, 24)):
        return True
    return _SAID_AFTER.compiled.match(text, end) is not None


def _is_common_route(path: str) -> bool:
    """Return whether a path, given without its first slash, could be any site's route."""
    parts = path.lower().strip("/").split("/")
    return bool(_WEB_ONLY.compiled.match(path)) or all(p in _COMMON or p.isdigit() for p in parts)


def _fits(route: tuple[str, ...], parts: list[str]) -> bool:
    pairs = zip(route, parts, strict=False)
    return len(route) == len(parts) and all(own in ("", part) for own, part in pairs)
