"""Reading which versions a manifest or a lock file asks for."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from boulder.repo.documents import lenient_text

_LOCAL_SOURCES = {"editable", "virtual", "directory"}
_NPM_TABLES = ("dependencies", "devDependencies", "optionalDependencies")
_NPM_PART = re.compile(
    r"(\^|~>?|[<>]=?|=)?\s*v?((?:\d+|[xX*])(?:\.(?:\d+|[xX*])){0,2})([-+][\w.+-]+)?"
)
_PNPM_PACKAGE = re.compile(r"""(?m)^  ['"]?/?((?:@[^/\s]+/)?[^@/\s]+)[@/](\d+\.\d+[^(_:'"\s]*)""")
_YARN_PACKAGE = re.compile(
    r'(?m)^"?(@?[^@\s"]+)@(?!workspace:|npm:@?[^@\s]+@).*\n  version:? "?([^"\s]+)'
)


@dataclass(frozen=True)
class Pin:
    """What one entry asks of a package. A range is npm's or Poetry's, and else it is pip's."""

    name: str
    wanted: str
    marker: str | None = None
    is_range: bool = False

    def admits(self, version: str) -> bool:
        """Return whether the version will do. An address or a tag admits any."""
        if self.wanted.lstrip("=") == version:
            return True
        try:
            choices = _as_specifiers(self.wanted) if self.is_range else [self.wanted]
            return any(SpecifierSet(each).contains(Version(version), True) for each in choices)
        except (InvalidSpecifier, InvalidVersion):
            return not re.fullmatch(r"=*\d+\.\d+\.\d+\S*", self.wanted)

    def applies_to(self, python: dict[str, str]) -> bool:
        try:
            return self.marker is None or Marker(self.marker).evaluate(python)
        except (ValueError, KeyError):  # a marker that only its own tool knows
            return True


def pins_in(path: str, content: bytes) -> set[Pin] | None:
    """Return a file's pins, or None if it cannot be parsed."""
    reader = _READERS.get(posixpath.basename(path), _requirements)
    try:
        return set(reader(lenient_text(content).replace("\r\n", "\n")))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _requirements(text: str) -> Iterator[Pin]:
    for line in text.replace("\\\n", " ").splitlines():
        yield from _requirement(re.split(r"(?:^|\s)(?:#|--)", line)[0])


def _requirement(text: object) -> Iterator[Pin]:
    with suppress(InvalidRequirement):  # an option, a path or an included group
        found = Requirement(str(text).strip())
        marker = str(found.marker) if found.marker else None
        yield Pin(canonicalize_name(found.name), str(found.specifier), marker)


def _pyproject(text: str) -> Iterator[Pin]:
    document = tomllib.loads(text)
    project, tools = document.get("project", {}), document.get("tool", {})
    lists = [
        project.get("dependencies", []),
        *project.get("optional-dependencies", {}).values(),
        *document.get("dependency-groups", {}).values(),
        *tools.get("pdm", {}).get("dev-dependencies", {}).values(),
        tools.get("uv", {}).get("dev-dependencies", []),
        tools.get("uv", {}).get("constraint-dependencies", []),
    ]
    yield from (pin for entries in lists for entry in entries for pin in _requirement(entry))
    poetry = tools.get("poetry", {})
    tables = [
        group.get("dependencies", {}) for group in (poetry, *poetry.get("group", {}).values())
    ]
    for table in (*tables, poetry.get("dev-dependencies", {})):
        for name, entries in table.items():
            for entry in entries if isinstance(entries, list) else [entries]:
                wanted = entry.get("version", "") if isinstance(entry, dict) else entry
                is_pips = "," in wanted or wanted.startswith(("==", "~=", "!="))
                yield Pin(canonicalize_name(name), wanted, is_range=not is_pips)


def _python_lock(text: str) -> Iterator[Pin]:
    document = tomllib.loads(text)
    for package in document.get("package") or document.get("packages", []):
        source = package.get("source", {})
        is_local = _LOCAL_SOURCES & {*package, *source, source.get("type")}
        if "version" in package and not is_local:
            marker = " or ".join(f"({each})" for each in package.get("resolution-markers", []))
            yield Pin(canonicalize_name(package["name"]), f"=={package['version']}", marker or None)


def _pipfile_lock(text: str) -> Iterator[Pin]:
    for section, packages in json.loads(text).items():
        for name, package in packages.items() if section != "_meta" else ():
            yield Pin(canonicalize_name(name), package.get("version", ""), package.get("markers"))


def _package_json(text: str) -> Iterator[Pin]:
    document = json.loads(text)
    for table in _NPM_TABLES:
        for name, wanted in document.get(table, {}).items():
            yield Pin(name, wanted.strip(), is_range=True)


def _npm_lock(text: str) -> Iterator[Pin]:
    document: dict[str, Any] = json.loads(text)
    first_format = {f"node_modules/{k}": v for k, v in document.get("dependencies", {}).items()}
    for place, package in document.get("packages", first_format).items():
        if "node_modules/" in place and "version" in package:
            yield Pin(place.rpartition("node_modules/")[2], package["version"], is_range=True)


def _matching(entry: re.Pattern[str]) -> Callable[[str], Iterator[Pin]]:
    """Return a reader by lines, since parsing a big lock as YAML takes seconds."""
    return lambda text: (Pin(name, version, is_range=True) for name, version in entry.findall(text))


def _as_specifiers(wanted: str) -> Iterator[str]:
    """Yield each alternative of an npm range in pip's terms."""
    for choice in wanted.split("||"):
        bounds = re.sub(r"(\S+)\s+-\s+(\S+)", r">=\1 <=\2", choice)
        if _NPM_PART.sub("", bounds).strip():
            raise InvalidSpecifier(wanted)
        yield ",".join(_bounds(*part) for part in _NPM_PART.findall(bounds))


def _bounds(operator: str, version: str, label: str) -> str:
    numbers = [int(part) for part in version.split(".") if part.isdigit()]
    if not numbers:
        return ""
    lowest = ".".join(map(str, numbers)) + label
    if len(numbers) == 3 and operator[:1] not in ("^", "~"):
        return f"=={lowest}" if operator in ("", "=") else f"{operator}{lowest}"
    fixed = len(numbers)
    if operator == "^":
        fixed = next((place for place, number in enumerate(numbers, 1) if number), fixed)
    elif operator.startswith("~"):
        fixed = min(fixed, 2)
    beyond = ".".join(map(str, [*numbers[: fixed - 1], numbers[fixed - 1] + 1]))
    open_ended = {">=": f">={lowest}", "<": f"<{lowest}", ">": f">={beyond}", "<=": f"<{beyond}"}
    return open_ended.get(operator, f">={lowest},<{beyond}")


_READERS: dict[str, Callable[[str], Iterator[Pin]]] = {
    "pyproject.toml": _pyproject,
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"), _python_lock),
    "Pipfile.lock": _pipfile_lock,
    "package.json": _package_json,
    **dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json"), _npm_lock),
    "pnpm-lock.yaml": _matching(_PNPM_PACKAGE),
    "yarn.lock": _matching(_YARN_PACKAGE),
}
