"""Files that hold both sides, taken apart and put together the other way round."""

from posixpath import basename

from boulder.scrutiny.change.mixed.base import Halves, Part
from boulder.scrutiny.change.mixed.docstrings import Doctests
from boulder.scrutiny.change.mixed.inline import InlineTests
from boulder.scrutiny.change.mixed.stanzas import Makefile, SetupCfg
from boulder.scrutiny.change.mixed.tables import CARGO, CARGO_CONFIG, PACKAGE_JSON, PYPROJECT

__all__ = ["Doctests", "Halves", "InlineTests", "Part", "manifest"]

_MANIFESTS: dict[str, Halves] = {
    "pyproject.toml": PYPROJECT,
    "package.json": PACKAGE_JSON,
    "Cargo.toml": CARGO,
    "config.toml": CARGO_CONFIG,
    "setup.cfg": SetupCfg(),
}


def manifest(path: str, commands: str) -> Halves:
    """How to split a file that `Sides` puts on both sides. `commands` are the checks'."""
    return _MANIFESTS.get(basename(path)) or Makefile(commands)
