"""Reading a task that is typed or in a file, and telling such a file from the work."""

import os
from pathlib import Path

from boulder.errors import BoulderError, wrong_usage
from boulder.languages import is_code
from boulder.repo import limits
from boulder.repo.documents import decode
from boulder.repo.git import is_tracked
from boulder.repo.patterns import SECRET_FILES, Patterns
from boulder.runs.repo import Repo


def read_task(repo: Repo, text: str | None, file: str | None) -> tuple[str | None, list[str]]:
    """Return the task, if one was given, and the work tree's file that it came from."""
    if text is not None and file is not None:
        raise wrong_usage("Give the task as text or with --from, not both.")
    if text == "-":
        text, file = None, "-"
    if file is not None:
        _refuse_protected(repo, file)
        source = "Standard input" if file == "-" else file
        text = decode(repo.read(file, limits.TASK), "input.invalid", source).strip()
    if text is not None and not text.strip():
        raise wrong_usage("The task is empty. Say what is to be done.")
    limits.TASK.check((text or "").encode(), "The task")
    return text, own_input(repo, file)


def own_input(repo: Repo, typed: str | None) -> list[str]:
    """Return the file behind `--from`, if it is only a note left in the work tree."""
    path = repo.source_of(typed) if typed else None
    return [path] if path and is_note(repo, path) else []


def is_note(repo: Repo, path: str) -> bool:
    """Tell whether a file can be a mere note. Source, tracked and protected files cannot."""
    return not (is_code(path) or path in repo.protected() or is_tracked(repo.root, path))


def _refuse_protected(repo: Repo, typed: str) -> None:
    """Refuse a protected file, also behind a link or a redirect: a task goes into packets."""
    named = Path("/dev/stdin") if typed == "-" else repo.locate(typed)
    for path in dict.fromkeys([named, Path(os.path.realpath(named))]):
        if _is_protected(repo, path):
            message = f"{path.name} is protected, so it cannot be the task. Describe it in words."
            raise BoulderError("handoff.protected_path", message)


def _is_protected(repo: Repo, path: Path) -> bool:
    if path.is_relative_to(repo.root):
        return path.relative_to(repo.root).as_posix() in repo.protected()
    # Outside the root, only the file's own name and folder say what it is.
    return f"{path.parent.name}/{path.name}" in Patterns(SECRET_FILES, ignore_case=True)
