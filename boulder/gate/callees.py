"""The files that a check calls. A change to one can weaken the check and keep its definition."""

import posixpath
from collections.abc import Iterator

from boulder.checks.scripts import package_scripts
from boulder.checks.shell import words_of
from boulder.config.project import Check
from boulder.errors import named
from boulder.gate.submission import Objection, Submission
from boulder.languages import is_test
from boulder.repo import limits
from boulder.repo.files import peek
from boulder.repo.git import Git

_PACKAGE = "package.json"
_CALLED_BY = {
    "nox": ("noxfile.py",),
    "tox": ("tox.ini", "tox.toml"),
    "make": ("GNUmakefile", "Makefile", "makefile"),
    "invoke": ("tasks.py",),
    "just": ("justfile", "Justfile"),
    "pytest": ("pytest.ini", "conftest.py"),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), (_PACKAGE,)),
}


def changed_callees(git: Git, fork: str, submission: Submission) -> Iterator[Objection]:
    for name, check in submission.required.items():
        changed = sorted(_callees(check).intersection(submission.changed))
        if files := [path for path in changed if _alters_what_runs(git, fork, path)]:
            what = f'"{name}" calls {named(files)}, which the change alters.'
            yield Objection("gate.callee_changed", what, "Read that difference.", fails=False)


def _callees(check: Check) -> set[str]:
    words = words_of(check.command)
    called = [word for word in words if not is_test(word) or word.endswith(".sh")]
    called += [file for word in words for file in _CALLED_BY.get(posixpath.basename(word), ())]
    return {posixpath.normpath(posixpath.join(check.cwd or "", file)) for file in called}


def _alters_what_runs(git: Git, fork: str, path: str) -> bool:
    """Of a package.json, only the scripts count."""
    if posixpath.basename(path) != _PACKAGE:
        return True
    versions = (git.file_at(fork, path, limits.RECORD), peek(git.root, path, limits.MIB))
    before, after = (package_scripts((data or b"").decode(errors="replace")) for data in versions)
    return before != after
