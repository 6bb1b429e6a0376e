"""`tool`: deny an edit or a command that is not the agent's to make, and say the right way on.

1. The commands in `persons.py` are a person's.
2. No edit touches Boulder's policy or evidence, but for the open run's plan.
3. No edit touches a protected path.
4. Every other edit is in the plan's scope, unless it would be no part of the change.

It is a guard rail. A shell can write any file, and the check on the tree is what catches that.
"""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import islice
from pathlib import Path

from boulder.errors import named
from boulder.hooks.call import HookCall, fence_of, repo_of, roots_above, run_nothing_from
from boulder.hooks.persons import may_matter, persons_command
from boulder.hosts.patches import patched_files
from boulder.repo.patterns import literal_pattern
from boulder.runs.edit_rules import EditRules

_POLICY = re.compile(
    r"boulder\.(?:toml|yaml)\Z|\.boulder/(?!workflows/)|evidence/(?:records|results)/"
    r"|\.github/workflows/boulder\.yml\Z|\.(?:agents|claude)/skills/boulder/",
    re.IGNORECASE,
)
_IN_ANY_SCOPE = re.compile(r"pyproject\.toml\Z|\.boulder/workflows/|docs/BOULDER_EXPORT\.md\Z")
_PATCH_PROGRAMS = ("apply_patch", "applypatch")
_MOST_NAMED = 5


def objection(call: HookCall) -> str | None:
    paths, script = call.action
    edits = [call.cwd / os.path.expanduser(path) for path in paths]
    commands = []
    if may_matter(script):
        from boulder.hooks.scripts import commands_in

        commands = commands_in(script)
    if not edits and not commands:
        return None
    # A shell call's `cwd` is its own, and may lie outside the project that the session is in.
    roots = [*roots_above(call.cwd)] or [*roots_above(Path.cwd())]
    if not roots:
        return None
    folder = call.cwd
    for words, stdin in commands:
        if what := persons_command(words):
            return _for_a_person(what)
        if words[0] == "cd":
            folder /= os.path.expanduser(words[-1])
        if words[0] in _PATCH_PROGRAMS:
            edits += [folder / path for path in patched_files("\n".join([*words, stdin]))]
    return _about_edits(roots[-1], edits)


def _for_a_person(what: str) -> str:
    return (
        f"Boulder: `{what}` is a person's decision, so it was not run. Try no other spelling. "
        "Tell the user what you need and why, and give them the command to run themselves."
    )


def _about_edits(root: Path, edits: list[Path]) -> str | None:
    """An edit through a link names one path, and writes another."""
    named_paths = _by_project(root, map(os.path.normpath, edits))
    written = _by_project(root, map(os.path.realpath, edits))
    for project in dict.fromkeys([*written, *named_paths]):
        fence = fence_of(project)
        paths = list(dict.fromkeys([*named_paths[project], *written[project]]))
        if reason := _forbidden(fence, paths) or _unplanned(project, fence, written[project]):
            return reason
    return None


def _by_project(root: Path, files: Iterable[str]) -> dict[Path, list[str]]:
    """Those below `root`, from each of their own roots: a work tree may lie inside another."""
    found: dict[Path, list[str]] = defaultdict(list)
    roots_of = cache(lambda folder: [r for r in roots_above(folder) if r.is_relative_to(root)])
    for path in map(Path, files):
        if root in path.parents:
            for project in [r for r in roots_of(path.parent) if r in path.parents] or [root]:
                found[project].append(path.relative_to(project).as_posix())
    return found


def _forbidden(fence: EditRules, paths: list[str]) -> str | None:
    paths = [path for path in paths if path != fence.plan_path]
    if own := [path for path in paths if _POLICY.match(path)]:
        return (
            f"Boulder: {named(own)} is Boulder's policy or evidence, which an agent does not edit. "
            "`boulder verify` and `boulder record` write the evidence. If the policy should "
            "change, tell the user what and why, and let them change it."
        )
    protected = fence.protected_paths()
    if touched := [path for path in paths if path in protected]:
        return (
            f"Boulder: {named(touched)} is protected, so no change may touch it. "
            "Leave it as it is. If the task cannot be done without it, say so to the user."
        )
    return None


def _unplanned(root: Path, fence: EditRules, paths: list[str]) -> str | None:
    if outside := _outside_scope(root, fence, paths):
        flags = " ".join(f"--allow {_as_pattern(path)}" for path in outside)
        return (
            f"Boulder: {named(outside)} is outside the plan's scope ({named(fence.allow)}). "
            f"If the task needs it, run `boulder plan {flags}` from the repo's root, and edit "
            "again. The reviewer will see that the scope was widened."
        )
    return None


def _outside_scope(root: Path, fence: EditRules, paths: list[str]) -> list[str]:
    if not fence.allow:
        return []
    allowed, excused = fence.allowed_paths(), {*fence.excused, fence.plan_path}
    paths = [path for path in dict.fromkeys(paths) if path not in allowed and path not in excused]
    paths = [path for path in paths if not _IN_ANY_SCOPE.match(path)]
    if not paths:
        return []
    return _part_of_the_tree(root, fence, paths)


def _part_of_the_tree(root: Path, fence: EditRules, paths: list[str]) -> list[str]:
    """A cache, or a file that git ignores, is in no change and so breaks no scope."""
    from boulder.repo.git import reader

    run_nothing_from(root)
    caches = fence.cache_paths()
    paths = [path for path in paths if path not in caches]

    def is_kept(path: str) -> bool:
        # A parent's git refuses to say anything of a file in a submodule.
        repo = repo_of((root / path).parent)
        with reader(repo if repo.is_relative_to(root) else root) as git:
            return git.ask("check-ignore", "-q", "--", str(root / path)) is None

    return list(islice(filter(is_kept, paths), _MOST_NAMED))


def _as_pattern(path: str) -> str:
    if re.fullmatch(r"\w[\w./@+-]*", path):
        return path
    return shlex.quote(literal_pattern(path))
