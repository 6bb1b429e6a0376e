"""Which files a task most likely concerns.

Every file is searched once for the task's terms. Only the best are then scored by every signal.
"""

import logging
from collections.abc import Sequence
from pathlib import Path

from boulder.repo.git import Git
from boulder.repo.patterns import Protected
from boulder.verbs.ranking.listing import listed
from boulder.verbs.ranking.signals import gather

_log = logging.getLogger(__name__)


def rank(
    root: Path, task: str, paths: Sequence[str], git: Git | None, protected: Protected
) -> list[str]:
    """The likely files among `paths`, in the order to read them. None is `protected`."""
    clues, signals = gather(root, task, paths, git, protected)
    ranked = listed(clues, signals, paths, protected)
    for path in ranked:
        shares = {name: round(each[path], 2) for name, each in signals.items() if each.get(path)}
        _log.debug("likely file %s: %s", path, shares)
    return ranked
