"""The groups in which likely files are listed."""

import re
from enum import Enum, auto

from boulder.languages import is_code, is_test

_DOCS = re.compile(r"(?i)\.(?:mdx?|markdown|rst|adoc)$|(?:^|/)(?:docs?/|readme(?:\.txt)?$)")
_CHANGELOG = re.compile(r"(?i)(?:^|/)(?:change(?:s|log)|history|news)(?:\.(?:md|rst|txt))?$")
_GENERATED = tuple(".lock -lock.json -lock.yaml .sum .min.js .min.css .map .snap .svg".split())  # noqa: SIM905
_SIDELINE = re.compile(
    r"(?:^|/)(?:examples?|samples?|bench(?:es|marks?)?|docs|vendor|third_party|dist|testdata)/"
)


class Kind(Enum):
    SOURCE = auto()
    TEST = auto()
    OTHER = auto()
    DOCS = auto()


def kind_of(path: str) -> Kind:
    if is_test(path):
        return Kind.TEST
    if is_code(path):
        return Kind.SOURCE
    if _DOCS.search(path) or is_changelog(path):
        return Kind.DOCS
    return Kind.OTHER


def is_changelog(path: str) -> bool:
    return _CHANGELOG.search(path) is not None


def is_generated(path: str) -> bool:
    return path.endswith(_GENERATED)


def is_sideline(path: str) -> bool:
    """Code that shows, times or serves the product, and is not the product."""
    return _SIDELINE.search(path) is not None and is_code(path)
