"""The files whose lines somebody wrote for this project."""

import re

from boulder.languages import is_code
from boulder.scrutiny.change.reading import Change, ChangedFile
from boulder.scrutiny.change.sides import is_test_data

_BORROWED = re.compile(r"(^|/)(_?vendor(ed)?|third[-_]party|node_modules|dist|\.yarn)/|\.min\.js$")
_GENERATED = re.compile(rb"(?i)@generated|generated.*do not edit")


def written_files(change: Change) -> list[ChangedFile]:
    """Source of either side, but for what is vendored, generated or only a test's data."""
    return [
        file
        for file in change.files
        if is_code(file.path)
        and (file.touches_code or not is_test_data(file.path))
        and not _BORROWED.search(file.path)
        and not _is_generated(file)
    ]


def product_files(change: Change) -> list[ChangedFile]:
    return [file for file in written_files(change) if file.is_product]


def _is_generated(file: ChangedFile) -> bool:
    """Going by the base where it can, so that adding the notice excuses nothing."""
    return _GENERATED.search((file.before or file.after or b"")[:500]) is not None
