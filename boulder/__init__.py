"""Boulder's public Python API. Everything in the submodules is private.

Each function imports what it needs when called, so that `import boulder` costs nothing.
"""

from __future__ import annotations

from boulder.errors import BoulderError
from boulder.version import VERSION

TYPE_CHECKING = False  # importing `typing` for this would slow `boulder --version`
if TYPE_CHECKING:
    import os
    from typing import Any

__all__ = ["BoulderError", "add_session", "add_tasks", "resolve_profile"]
__version__ = VERSION


def add_tasks(tasks_globals: dict[str, Any]) -> None:
    """Offer Boulder's commands beside a tasks.py's own. Call it as `add_tasks(globals())`."""
    from boulder.commands.invoking import wire

    wire(tasks_globals)


def add_session(name: str = "verify") -> None:
    """Register the nox session that runs the checks and writes the evidence."""
    from boulder.sessions import register

    register(name)


def resolve_profile(
    cwd: str | os.PathLike[str] = ".", *, profile: str | None = None, task: str | None = None
) -> dict[str, Any]:
    """Return the document that `boulder profile resolve --json` prints."""
    from boulder.profiles.resolver import resolve
    from boulder.repo.workspace import Workspace

    return resolve(Workspace.at(cwd).root, profile, task).to_json()
