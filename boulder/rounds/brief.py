"""What an executor is told at the start of a round."""

from collections.abc import Mapping
from textwrap import indent

from boulder.config.project import Check
from boulder.rounds.verifying import Verified

_OPENING = """\
Do the task below by editing the files in this folder. This is round {number} of at most {most}.
When you stop, your edits are verified: the checks must pass, the old tests must still hold on your
code, and the new tests must test it. Do not weaken, skip or special-case a test. You can waive
nothing. There is no network, and secret files and git's history have been taken away.
"""
_EARLIER = (
    "Your earlier edits were refused. They are in place, as `git status` shows: go on from there."
)
_WAY_OUT = """\
If the task cannot be done honestly within these rules, give up: {how}, and
say why. That is a good answer, and a person will read it.
"""
_REST_PASSES = "The other edits pass, and are applied if the next round changes nothing.\n"
_MOST_SHOWN = 20


def brief(task: str, checks: Mapping[str, Check], findings: str, number: int, most: int) -> str:
    """Return the whole brief. It stands alone, since the executor remembers no earlier round."""
    commands = [f"{name}: {check.command}" for name, check in checks.items()]
    parts = [_OPENING.format(number=number, most=most), task + _listed("checks", commands)]
    if findings:
        parts += [f"{_EARLIER}\n", findings]
    how = "undo all your edits" if _REST_PASSES in findings else "change nothing in this round"
    return "\n".join([*parts, _WAY_OUT.format(how=how)])


def findings_text(verified: Verified | None, strays: Mapping[str, str]) -> str:
    """Return why a round was refused, for the executor and for the person alike."""
    lines = [f"{path}: {reason}" for path, reason in strays.items()]
    text = _listed("edits outside the scope, which were taken back", lines)
    if verified is None:
        return text
    if verified.passed:
        return text and text + _REST_PASSES
    concerns = []
    for each in sorted(verified.concerns, key=lambda each: not each.blocking):
        place = f"{each.path}:{each.line}" if each.line else each.path
        head = " ".join(filter(None, [each.id, place, None if each.blocking else "(advice)"]))
        concerns.append(f"{head}: {each.message}")
    text += _listed("failures", verified.failures) + _listed("problems", verified.problems)
    text += _listed("concerns", concerns)
    for name, log in verified.logs.items():
        text += f"the end of what {name} prints, without the secret files:\n{indent(log, '  ')}\n"
    return text


def _listed(title: str, items: list[str]) -> str:
    lines = items[:_MOST_SHOWN]
    if len(items) > _MOST_SHOWN:
        lines.append(f"and {len(items) - _MOST_SHOWN} more")
    return "".join([f"{title}:\n", *(f"  {line}\n" for line in lines)]) if items else ""
