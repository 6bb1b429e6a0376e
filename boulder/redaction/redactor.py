"""Runs every rule over a text until none finds anything, and cleans what is to be committed."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from boulder.redaction import kingfisher
from boulder.redaction.known import known_values, occurrences, readable_files
from boulder.redaction.labelled import labelled
from boulder.redaction.paths import LocalPaths, Paths
from boulder.redaction.shapes import emails, positional, shaped, unlabelled
from boulder.redaction.spans import Regex, Span, marker, masked, replace
from boulder.schema import map_strings, strings_in

# A marker can uncover another finding. Text that goes on doing so is given up whole.
_MOST_PASSES = 8

_ABSOLUTE = Regex(r"(?<![\w/.:~\]*}-])(/[\w.@+-]++)(?:/[\w.@+-]++)*(/[\w.@+-]++)", unicode=True)


class Redacted(NamedTuple):
    """A text, and the kind of each marker that was put into it."""

    text: str
    kinds: list[str]


class Redactor:
    """Replaces secrets, addresses and paths with markers.

    Redacting its own output again finds nothing, which is how a packet is validated. With `scan`,
    it also runs Kingfisher's vendor rules, which take half a second to load.
    """

    def __init__(
        self,
        root: Path,
        known: Iterable[str] = (),
        *,
        scan: bool = False,
        local_paths: LocalPaths | None = None,
    ) -> None:
        self._paths = Paths(str(root), os.environ.get("HOME", ""))
        self._local_paths = local_paths
        self._known = sorted(filter(None, set(known)))
        self._scan = scan

    @property
    def engines(self) -> list[str]:
        """Return the names of the sets of rules that ran."""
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
        """Yield every finding, the most specific kinds first."""
        yield from shaped(text)
        yield from positional(text)
        yield from self._path_spans(text)
        yield from emails(text)
        yield from labelled(text)
        for value in known:
            yield from occurrences(value, text)
        yield from unlabelled(text)

    def _path_spans(self, text: str) -> Iterator[Span]:
        """Yield the paths to hide. One under a home folder keeps more of its end."""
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


class Cleaner:
    """Redacts text that is to be committed, with the repo's own secrets and absolute paths."""

    def __init__(
        self, root: Path, *, scan: bool, keep_paths: bool = False, hidden: Iterable[str] = ()
    ) -> None:
        # With no typed text to scan, a file that a sandbox denies has given nothing away.
        files = None if scan else readable_files(root)
        known = known_values(root, os.environ, files=files).union(hidden)
        self._redactor = Redactor(root, known, scan=scan)
        self._keep_paths = keep_paths

    def clean(self, data: Any) -> Any:
        """Return a JSON value with every string in it cleaned."""
        texts = list(dict.fromkeys(strings_in(data)))
        redacted = dict(zip(texts, self._redactor.redact_all(texts), strict=True))
        return map_strings(data, lambda text: self._without_paths(redacted[text].text))

    def _without_paths(self, text: str) -> str:
        def shortened(path: re.Match[str]) -> str:
            # A route such as /api/users starts with no folder of this machine.
            is_local = os.path.isdir(path[1]) and path[1] != "/dev"
            return f"...{path[2]}" if is_local else path[0]

        return text if self._keep_paths else _ABSOLUTE.compiled.sub(shortened, text)
