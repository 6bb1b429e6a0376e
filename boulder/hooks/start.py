"""`start`: note the tree, and tell the agent where the work stands."""

from collections.abc import Iterator
from pathlib import Path

from boulder.errors import named
from boulder.hooks.call import HookCall, fence_of, root_above
from boulder.hooks.looking import looking_at
from boulder.hooks.patience import Patience, forget_old_sessions, recall, remember
from boulder.repo.patterns import Patterns
from boulder.repo.workspace import Workspace
from boulder.runs.lessons import all_lessons, lessons_on
from boulder.runs.project import Repo
from boulder.runs.run import Run
from boulder.verbs.advice import Situation, advise

_MOST_LESSONS = 3
_LINE = 300
_RULE = "This repo uses Boulder. After your last edit, run `boulder verify` before you say done."


def briefing(call: HookCall) -> str | None:
    root = root_above(call.cwd)
    if root is None:
        return None
    with looking_at(root) as look:
        _note_the_tree(call, root, look.tree.id)
        now = Situation(Repo(Workspace.at(call.cwd)), look.as_verify_saw_it())
    lines = [_RULE, *_about_the_run(now.repo, now.open_run)]
    return "\n".join([*lines, f"Next: {advise(now).command}"])


def _note_the_tree(call: HookCall, root: Path, tree: str) -> None:
    earlier = recall(root, call.session)
    # A host also starts again after it compacts a conversation, in the middle of a turn.
    if earlier and call.payload.get("source") == "compact":
        return
    remember(root, call.session, (earlier or Patience(tree)).after_letting_go(tree))
    forget_old_sessions(root)


def _about_the_run(repo: Repo, run: Run | None) -> Iterator[str]:
    if run is None:
        yield "No run is open."
        return
    allow = fence_of(repo.root).allow
    yield f"Open run {run.id}: {_one_line(run.task)}"
    yield f"Scope: {_one_line(named(allow)) or 'any file that is not protected'}"
    for text in _lessons(repo, run, allow)[:_MOST_LESSONS]:
        yield f"Noted by an earlier run: {_one_line(text)}"


def _lessons(repo: Repo, run: Run, allow: list[str]) -> list[str]:
    """Those on the files that the task concerns, then those on the rest of its scope."""
    lessons, scope = lessons_on(repo, run.files), Patterns(allow)
    if allow:
        lessons += [each for each in all_lessons(repo) if any(f in scope for f in each.files)]
    return list(dict.fromkeys(lesson.text for lesson in lessons))


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    if len(line) <= _LINE:
        return line
    return f"{line[:_LINE]}..."
