"""Telling a web route from a path on a disk, by what the text or the repo shows."""

import re
from functools import cached_property
from pathlib import Path

from boulder.redaction.paths import is_route
from boulder.redaction.spans import Rule, before, word_set
from boulder.repo.git import reader
from boulder.repo.languages import is_code

_WEB_ONLY = Rule(
    r"(?i)(?:api|v\d+|graphql|\.well-known|_next|wp-admin|wp-json)(?:/|$)"
    r"|(?:static|assets|img|images|fonts|css|js)/.*\.(?:m?js|css|map|png|jpe?g|svg|ico|woff2?)$"
)
# A path of only these, and numbers, is any site's and names nobody.
_COMMON = word_set(
    "account accounts admin app auth callback checkout cart dashboard docs edit favicon.ico health "
    "healthz help index.html login logout me metrics new oauth orders posts profile register "
    "robots.txt search settings signin signup status users"
)
_SAID_BEFORE = Rule(
    r"(?i)\b(?:(?:redirect|navigat|request)\w* to|visit\w*|page|[2-5]\d\d (?:on|at|for|from))"
    r"""[ :"'`]+$"""
)
_SAID_AFTER = Rule(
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
_FOLDERS_OF_PAGES = Rule(r"(?:^|/)(?:pages|routes|app)/(.+?)(?:/(?:\+?page|route|index))?\.\w+$")
_PAGE_ENDINGS = (".js", ".jsx", ".ts", ".tsx", ".vue", ".svelte", ".astro")
_PARAMETER = Rule(r"[:{<\[$*(].*")
_MOST_JOINED = 3


def is_said_to_be_a_route(text: str, start: int, end: int) -> bool:
    """Whether the words around the path, or its parameters, are a route's."""
    if is_route(text, start) or _SAID_BEFORE.occurs(before(text, start, 24)):
        return True
    return _SAID_AFTER.regex.match(text, end) is not None


def is_any_sites(path: str) -> bool:
    """Whether it is a route by its form alone. `path` lacks its first slash."""
    parts = path.lower().strip("/").split("/")
    return bool(_WEB_ONLY.regex.match(path)) or all(p in _COMMON or p.isdigit() for p in parts)


class Routes:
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
        """A router's prefix and its routes are declared apart."""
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
        """Each route as its parts, of which a parameter is empty."""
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
            _FOLDERS_OF_PAGES.regex.search(f) for f in self._files if f.endswith(_PAGE_ENDINGS)
        )
        return [re.sub(r"\(\w+\)/", "", page[1]) for page in pages if page]


def _fits(route: tuple[str, ...], parts: list[str]) -> bool:
    pairs = zip(route, parts, strict=False)
    return len(route) == len(parts) and all(own in ("", part) for own, part in pairs)
