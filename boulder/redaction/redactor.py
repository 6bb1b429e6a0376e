"""Runs every rule over a text until none finds anything."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from boulder.redaction import kingfisher
from boulder.redaction.known import known_values, places_of
from boulder.redaction.labelled import labelled
from boulder.redaction.markers import marker
from boulder.redaction.paths import LocalPaths, Paths
from boulder.redaction.shapes import emails, positional, shaped, unlabelled
from boulder.redaction.spans import Span, masked, replace
from boulder.schema import map_strings, strings_in

# A marker can uncover another finding. Text that goes on doing so is given up whole.
_MOST_PASSES = 8


class Redacted(NamedTuple):
    """`kinds` has one entry for each marker that was put in."""

    text: str
    kinds: list[str]


class Redactor:
    """Redacting its own output again finds nothing, which is how a packet is validated."""

    def __init__(
        self,
        root: Path,
        known: Iterable[str] = (),
        *,
        scan: bool = False,
        home: str = "",
        local_paths: LocalPaths | None = None,
    ) -> None:
        self._paths = Paths(str(root), home)
        self._local_paths = local_paths
        self._known = sorted(filter(None, set(known)))
        self._scan = scan

    @classmethod
    def for_workspace(cls, root: Path, *, scan: bool) -> Self:
        """Also knows the values in files of secrets and in secret-looking variables."""
        known = known_values(root, os.environ)
        return cls(root, known, scan=scan, home=os.environ.get("HOME", ""))

    @classmethod
    def for_packet(
        cls, root: Path, protected: Sequence[str], scope: Sequence[str], *, scan: bool
    ) -> Self:
        """Also hides each path outside the root, and the secrets of what the project protects."""
        known = known_values(root, os.environ, protected)
        home = os.environ.get("HOME", "")
        return cls(root, known, scan=scan, home=home, local_paths=LocalPaths(root, scope))

    @property
    def engines(self) -> list[str]:
        if self._scan and kingfisher.load():
            return ["boulder", "kingfisher"]
        return ["boulder"]

    def made_relative(self, text: str) -> str:
        return self._paths.made_relative(text)

    def redact(self, text: str) -> Redacted:
        return self.redact_all([text])[0]

    def redact_all(self, texts: Sequence[str]) -> list[Redacted]:
        results = {text: Redacted(text, []) for text in texts}
        pending = list(results)
        for _ in range(_MOST_PASSES):
            passed = self._once([results[text].text for text in pending])
            changed = {
                text: Redacted(after.text, results[text].kinds + after.kinds)
                for text, after in zip(pending, passed, strict=True)
                if after.text != results[text].text
            }
            results.update(changed)
            pending = list(changed)
        results.update(dict.fromkeys(pending, Redacted(marker("text"), ["text"])))
        return [Redacted(results[text].text, list(results[text].kinds)) for text in texts]

    def _once(self, texts: list[str]) -> list[Redacted]:
        texts = [self._paths.made_relative(text) for text in texts]
        seen = [masked(text) for text in texts]
        everything = "\n".join(seen)
        known = [value for value in self._known if value in everything]
        return [
            Redacted(*replace(text, [*self._spans(view, known), *scanned]))
            for text, view, scanned in zip(texts, seen, self._scanned(seen), strict=True)
        ]

    def _spans(self, text: str, known: list[str]) -> Iterator[Span]:
        """The most specific kinds come first."""
        yield from shaped(text)
        yield from positional(text)
        yield from self._path_spans(text)
        yield from emails(text)
        yield from labelled(text)
        for value in known:
            yield from places_of(value, text)
        yield from unlabelled(text)

    def _path_spans(self, text: str) -> Iterator[Span]:
        """A path under a home is a local path too, but keeps more of its end."""
        homes = {span.start: span for span in self._paths.homes(text)}
        yield from homes.values()
        if self._local_paths:
            yield from (span for span in self._local_paths.spans(text) if span.start not in homes)

    def _scanned(self, texts: list[str]) -> list[list[Span]]:
        if self._scan and texts:
            if (found := kingfisher.scan(texts)) is not None:
                return found
            self._scan = False
        return [[] for _ in texts]


_ABSOLUTE = re.compile(r"(?<![\w/.:~\]*}-])(/[\w.@+-]++)(?:/[\w.@+-]++)*(/[\w.@+-]++)")


class Cleaner:
    """`scan` adds the vendor rules, which take half a second to load."""

    def __init__(self, root: Path, *, scan: bool, keep_paths: bool = False) -> None:
        self._redactor = Redactor.for_workspace(root, scan=scan)
        self._keep_paths = keep_paths

    def clean(self, data: Any) -> Any:
        """A JSON value, with every string in it cleaned."""
        texts = list(dict.fromkeys(strings_in(data)))
        redacted = dict(zip(texts, self._redactor.redact_all(texts), strict=True))
        return map_strings(data, lambda text: self._without_paths(redacted[text].text))

    def _without_paths(self, text: str) -> str:
        def shortened(path: re.Match[str]) -> str:
            # A route such as /api/users starts with no folder of this machine.
            is_local = os.path.isdir(path[1]) and path[1] != "/dev"
            return f"...{path[2]}" if is_local else path[0]

        return text if self._keep_paths else _ABSOLUTE.sub(shortened, text)
