"""The `tool` hook: deny an edit or a command that is not the agent's to make.

1. Some commands, and some flags, are a person's.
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
from itertools import chain, islice
from pathlib import Path

from boulder.agents import patched_files
from boulder.errors import named
from boulder.hooks.call import (
    PERSONS_COMMANDS,
    PERSONS_FLAGS,
    HookCall,
    nearest_root,
    roots_above,
    rules_of,
    run_nothing_from,
)
from boulder.repo.patterns import literal_pattern
from boulder.runs.edit_rules import EditRules

_POLICY = re.compile(
    r"boulder\.(?:toml|yaml)\Z|\.boulder/(?!workflows/)|evidence/(?:records|results)/"
    r"|\.github/workflows/boulder\.yml\Z|\.(?:agents|claude)/skills/boulder/",
    re.IGNORECASE,
)
_IN_ANY_SCOPE = re.compile(r"pyproject\.toml\Z|\.boulder/workflows/|docs/BOULDER_EXPORT\.md\Z")
_WORTH_PARSING = (
    *(name.split()[0] for name in PERSONS_COMMANDS),
    *chain(*PERSONS_FLAGS.values()),
    "*** Begin Patch",
)
_PATCH_PROGRAMS = ("apply_patch", "applypatch")
_MOST_NAMED = 5


def on_tool(call: HookCall) -> str | None:
    """Return why the tool's action is denied, or None."""
    paths, script = call.host.action(call.payload["tool_name"], call.payload["tool_input"])
    needs_parsing = may_matter(script)
    if not paths and not needs_parsing:
        return None
    # A shell call's `cwd` is its own, and may lie outside the repo that the session is in.
    roots = [*roots_above(call.cwd)] or [*roots_above(Path.cwd())]
    if not roots:
        return None
    edits = [call.cwd / os.path.expanduser(path) for path in paths]
    if needs_parsing:
        from boulder.hooks.shell import commands_in, persons_command

        folder = call.cwd
        for words, stdin in commands_in(script):
            if what := persons_command(words):
                return _for_a_person(what)
            if words[0] == "cd":
                folder /= os.path.expanduser(words[-1])
            if words[0] in _PATCH_PROGRAMS:
                edits += [folder / path for path in patched_files("\n".join([*words, stdin]))]
    return _about_edits(roots[-1], edits)


def may_matter(script: str) -> bool:
    """Return whether a script could hold a person's command or a patch. Most cannot."""
    bare = re.sub(r"""\\\n|["'\\]""", "", script)
    return any(word in bare for word in _WORTH_PARSING)


def _for_a_person(what: str) -> str:
    return (
        f"Boulder: `{what}` is a person's decision, so it was not run. Try no other spelling. "
        "Tell the user what you need and why, and give them the command to run themselves."
    )


def _about_edits(root: Path, edits: list[Path]) -> str | None:
    # An edit through a link names one path, and writes another.
    named_paths = _by_root(root, map(os.path.normpath, edits))
    written = _by_root(root, map(os.path.realpath, edits))
    for own_root in dict.fromkeys([*written, *named_paths]):
        rules = rules_of(own_root)
        paths = list(dict.fromkeys([*named_paths[own_root], *written[own_root]]))
        if reason := _forbidden(rules, paths) or _unplanned(own_root, rules, written[own_root]):
            return reason
    return None


def _by_root(root: Path, files: Iterable[str]) -> dict[Path, list[str]]:
    """Group the files below `root` by each of their own roots: one may lie inside another."""
    found: dict[Path, list[str]] = defaultdict(list)
    roots_of = cache(lambda folder: [r for r in roots_above(folder) if r.is_relative_to(root)])
    for path in map(Path, files):
        if root in path.parents:
            for own_root in [r for r in roots_of(path.parent) if r in path.parents] or [root]:
                found[own_root].append(path.relative_to(own_root).as_posix())
    return found


def _forbidden(rules: EditRules, paths: list[str]) -> str | None:
    paths = [path for path in paths if path != rules.plan_path]
    if own := [path for path in paths if _POLICY.match(path)]:
        return (
            f"Boulder: {named(own)} is Boulder's policy or evidence, which an agent does not edit. "
            "`boulder verify` and `boulder record` write the evidence. If the policy should "
            "change, tell the user what and why, and let them change it."
        )
    protected = rules.protected_paths()
    if touched := [path for path in paths if path in protected]:
        return (
            f"Boulder: {named(touched)} is protected, so no change may touch it. "
            "Leave it as it is. If the task cannot be done without it, say so to the user."
        )
    return None


def _unplanned(root: Path, rules: EditRules, paths: list[str]) -> str | None:
    outside = _outside_scope(root, rules, paths)
    if not outside:
        return None
    flags = " ".join(f"--allow {_as_pattern(path)}" for path in outside)
    return (
        f"Boulder: {named(outside)} is outside the plan's scope ({named(rules.allow)}). "
        f"If the task needs it, run `boulder plan {flags}` from the repo's root, and edit "
        "again. The reviewer will see that the scope was widened."
    )


def _outside_scope(root: Path, rules: EditRules, paths: list[str]) -> list[str]:
    if not rules.allow:
        return []
    allowed, excused = rules.allowed_paths(), {*rules.excused, rules.plan_path}
    paths = [path for path in dict.fromkeys(paths) if path not in allowed and path not in excused]
    paths = [path for path in paths if not _IN_ANY_SCOPE.match(path)]
    # A cache, or a file that git ignores, is in no change and so breaks no scope.
    caches = rules.cache_paths()
    kept = (path for path in paths if path not in caches and not _is_ignored(root, path))
    return list(islice(kept, _MOST_NAMED))


def _is_ignored(root: Path, path: str) -> bool:
    from boulder.repo.git import reader

    run_nothing_from(root)
    # A parent's git refuses to say anything of a file in a submodule.
    nearest = nearest_root((root / path).parent)
    with reader(nearest if nearest.is_relative_to(root) else root) as git:
        return git.ask("check-ignore", "-q", "--", str(root / path)) is not None


def _as_pattern(path: str) -> str:
    if re.fullmatch(r"\w[\w./@+-]*", path):
        return path
    return shlex.quote(literal_pattern(path))
