"""A private folder outside every repo, for one confined command."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from boulder.handoff.adapters.access import is_inside
from boulder.handoff.adapters.base import unconfined
from boulder.repo.root import is_git_root
from boulder.repo.temporary import sweep, temporary_folder


def scratch_folder(hidden: Sequence[Path]) -> AbstractContextManager[Path]:
    for candidate in (os.environ.get("TMPDIR", ""), "/tmp", "/var/tmp", "/dev/shm"):
        base = Path(os.path.realpath(candidate))
        # Agents look upwards for a repo, and tell their model what they find.
        in_repo = is_inside(base, hidden) or any(map(is_git_root, (base, *base.parents)))
        if os.path.isabs(candidate) and not in_repo and os.access(base, os.W_OK):
            sweep(base)
            return temporary_folder("adapter", base)
    raise unconfined("No temporary folder lies outside every repo. Set TMPDIR to one that does.")
