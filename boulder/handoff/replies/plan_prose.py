"""Reading a proposed plan from text with English or Korean headings."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from boulder.errors import BoulderError
from boulder.handoff.replies.blocks import (
    NO_LAST_NEWLINE,
    looks_like_file,
)
from boulder.handoff.replies.proposed import (
    INVALID,
    ProposedPlan,
    ProposedStep,
    part_named,
    require_at_most,
    says_nothing,
    squeezed,
    variables,
)

_MOST_LINES = 200_000
_COURTESY = re.compile(
    r"(?i)(?:shall|should|may) (?:i|we) (?:proceed|go ahead|start|continue)\?|sounds? good\?"
    r"|(?:would you like|do you want) me to (?!.*\bor\b)|(?:진행|시작)할까요\?"
)
_NO_FAULT = re.compile(
    r"(?i)(?:no (?:notes|issues|concerns|findings)(?: found)?|lgtm|문제 없음)[.!]?"
)

_MARKER = re.compile(
    r"(?:[-*+•]\s++|(?P<number>\d{1,4}[.)]\s++|\**(?:step \d++|\d++단계)[.:)]\**\s*+))"
    r"(?:\[[ x]\] )?",
    re.IGNORECASE,
)
_COMMAND = re.compile(
    r"(?i)\**(?:(?P<run>run|command|실행|명령어?)|(?P<rollback>rollback|undo|롤백|되돌리기)"
    r"|(?P<check>check|확인))\**:\**"
)
_NO_LEVEL = 7  # of a heading that has no #
_REMARKS = ("notes", "concerns", "findings")


def labelled_questions(prose: str) -> list[str]:
    """Return only the questions under a label or a heading. Beside edits, others are rhetoric."""
    parts = _parts_of(prose.split("\n")[:_MOST_LINES])
    return list(filter(_asks, _questions(parts["questions"])))


@dataclass
class _Entry:
    """A list item or a sentence of a written plan, with the commands under it."""

    lines: list[str]
    indent: int = 0
    listed: bool = False
    numbered: bool = False
    commands: dict[str, list[str]] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return " ".join(self.lines).strip()


def plan_in_prose(text: str, source: str) -> ProposedPlan:
    """Read a plan in text, where a line that starts with NUL is code from a fenced block."""
    lines = re.sub(r"\n{3,}", "\n\n", text).split("\n")
    require_at_most(_MOST_LINES, len(lines), "lines", source)
    if _NO_FAULT.fullmatch(text.strip()):
        return ProposedPlan(notes=[])
    parts = _parts_of(lines)
    loose = [item for item in parts[""] if item.numbered and not _asks(item.text)]
    steps = _listed(parts["steps"]) or ([] if "notes" in parts else loose)
    # Beside steps, a "Notes" section holds the planner's remarks and is no critique.
    notes = parts.get("notes", None if steps else parts.get("remarks"))
    strays = parts[""] + (parts["remarks"] if steps else [])
    for part in ("steps", "files", "allow", "criteria", "proofs", "deliverable"):
        strays += [item for item in parts[part] if not item.listed]
    asked = [item.text for item in strays if _asks(item.text) and not _is_courtesy(item.text)]
    plan = ProposedPlan(
        steps=[_step(item) for item in steps if not says_nothing(item.text)],
        files=_paths(parts["files"]),
        allow=_paths(parts["allow"]),
        criteria=_texts(_listed(parts["criteria"])),
        questions=list(dict.fromkeys(_questions(parts["questions"]) + asked)),
        proofs=[_command_in(text) for text in _texts(_listed(parts["proofs"]))],
        research_questions=_texts(_listed(parts["research_questions"])),
        notes=None if notes is None else _texts(_listed(notes)),
        deliverable=next(iter(_paths(parts["deliverable"])), None),
        parameters=variables(_texts(_listed(parts["parameters"]))),
    )
    # Half of `rm -r /srv/cache` is a command too. A newline or a backtick shows that it is whole.
    commands = [line for step in plan.steps for line in (step.run, step.rollback, step.check)]
    if any(lines[-1].rstrip().endswith(each) for each in [*commands, *plan.proofs] if each):
        raise BoulderError(INVALID, f"{source}, last line: {NO_LAST_NEWLINE}")
    return plan


def _parts_of(lines: list[str]) -> dict[str, list[_Entry]]:
    sections = _Sections()
    for line in lines:
        sections.read(line)
    return sections.parts


def _is_courtesy(text: str) -> bool:
    return len(text) < 200 and text.count("?") == 1 and bool(_COURTESY.search(text))


def _listed(items: list[_Entry]) -> list[_Entry]:
    """Return the list's entries if there is a list, as the sentences only introduce it."""
    return [item for item in items if item.listed] or items


def _texts(items: list[_Entry]) -> list[str]:
    return [item.text for item in items if not says_nothing(item.text)]


def _questions(items: list[_Entry]) -> list[str]:
    """Return the questions. After a list or a "None", a sentence must ask to be one more."""
    settled = any(item.listed for item in items) or bool(items and says_nothing(items[0].text))
    kept = [item for item in items if item.listed or not settled or _asks(item.text)]
    return _texts([item for item in kept if item.listed or not _is_courtesy(item.text)])


def _step(item: _Entry) -> ProposedStep:
    commands = {kind: "\n".join(lines).strip() or None for kind, lines in item.commands.items()}
    return ProposedStep(item.text, **commands)


def _paths(items: list[_Entry]) -> list[str]:
    """Return the paths and globs among each entry's words, up to where its explanation starts."""
    paths = []
    for text in _texts(items):
        head = re.split(r" [-–—(]|: (?!`)", text, maxsplit=1)[0]
        words = dict.fromkeys(re.findall(r"`([^`]++)`|([^\s,|`]++)", head))
        for word in map("".join, words):
            bold = re.fullmatch(r"\*\*([^/*].*[^/*])\*\*", word)
            path = (bold[1] if bold else word).rstrip(".:;")
            is_path = looks_like_file(path) or re.search(r"/|^\*\.", path)
            if path and (is_path or word == text.strip("`")):
                paths.append(path)
    return list(dict.fromkeys(paths))


class _Heading:
    """A line taken apart as a heading: `## 1. NAME: REST`, and the part of a plan that it names."""

    def __init__(self, text: str) -> None:
        self.level = len(text) - len(text.lstrip("#"))
        self.title = text[self.level :].strip()
        self.marker = _MARKER.match(self.title)
        self.numbered = bool(self.marker and self.marker["number"])
        self.words = self.title[self.marker.end() :] if self.marker else self.title
        self.name, colon, rest = self.words.replace("：", ":").partition(":")
        self.rest = rest.lstrip("*_ ") if self.name.startswith(("*", "_")) else rest.strip()
        self.is_step = bool(self.marker and re.match(r"(?i)step|\d+단계", self.title))
        self.is_short = len(self.name) <= 60 and not _asks(self.name)
        self.styled = bool(self.level or colon or re.fullmatch(r"\*\*.+\*\*|\[.+\]", self.name))
        self.part = part_named(re.sub(r"\(.*", "", self.name)) if self.is_short else None
        is_sentence = not self.styled and (len(self.name.split()) > 2 or self.marker)
        if self.part == "questions" and is_sentence:
            self.part = None


class _Sections:
    """Sorts a written plan's lines under their headings. The part "" holds the unclaimed."""

    def __init__(self) -> None:
        self.parts: dict[str, list[_Entry]] = defaultdict(list)
        self._part = ""
        self._level = 0  # of the part's heading
        self._step_level = 0  # of the headings that are steps
        self._item: _Entry | None = None
        self._command = ""  # the command that a fenced block would fill
        self._after_blank = False

    def read(self, line: str) -> None:
        text = line.strip()
        if line.startswith("\0"):
            self._code(line[1:])
        elif text.strip("-=*_|: "):
            indent = len(line) - len(line.lstrip())
            text = text.lstrip("> ")
            if not self._command_line(text) and not self._heading(text, indent):
                self._content(text, indent)
        self._after_blank = not text

    def _code(self, line: str) -> None:
        if self._item and self._command:
            self._item.commands[self._command].append(line)
        elif self._part == "questions" and self._item:
            return  # code that a question quotes
        elif self._part in ("proofs", "files", "allow", "questions") and line.strip():
            self.parts[self._part].append(_Entry([line.strip().removeprefix("$ ")], listed=True))

    def _command_line(self, text: str) -> bool:
        marker = _MARKER.match(text)
        match = _COMMAND.match(text, marker.end() if marker and not marker["number"] else 0)
        self._command = ""
        if not match or not self._item or self._part not in ("", "steps"):
            return False
        kind, rest = match.lastgroup or "", text[match.end() :].strip()
        # Under a step with no command, "Check:" starts a remark.
        if kind in self._item.commands or (kind == "check" and not self._item.commands):
            return False
        self._item.commands[kind] = [] if says_nothing(rest) else [_command_in(rest)]
        self._command = "" if rest else kind
        return True

    def _heading(self, text: str, indent: int) -> bool:
        """Take a line as a heading if it is one, and return whether it was."""
        line = _Heading(text)
        if line.part and not line.level:
            is_inner = bool(
                self._item and (line.marker or indent) and (line.rest or not line.styled)
            )
            is_question = self._part == "questions" and (
                _asks(line.rest) or bool(line.marker and line.rest)
            )
            is_in_step = self._part == "steps" or is_inner
            if line.part == "questions" and line.rest and is_in_step and not is_question:
                self.parts["questions"].append(_Entry([line.rest], listed=True))
                return True
            if is_inner or is_question or (line.numbered and not line.styled):
                return False
        return (
            self._known_heading(line) or self._subheading(line) or self._other_heading(line, indent)
        )

    def _known_heading(self, line: _Heading) -> bool:
        # Under its own heading, "### Step 2: Files" is a step and "### Scope" a question's topic.
        is_topic = self._part == "questions" and line.part in ("files", "allow")
        is_step = self._part == "steps" and line.is_step
        if not line.part or (line.level > self._level and (is_topic or is_step)):
            return False
        word = squeezed(line.name)
        self._start("remarks" if word in _REMARKS else line.part, line.level or _NO_LEVEL)
        # "# Plan: add a cache" gives a title, not a step.
        if line.rest and not (self._part == "steps" and (line.level or word == "plan")):
            self._content(line.rest, 0)
        return True

    def _subheading(self, line: _Heading) -> bool:
        # A step's own "Files:" line must not end the steps that follow it.
        is_under_steps = self._part == "steps" and (
            line.level > self._level or self._level == _NO_LEVEL
        )
        is_step = line.is_step or is_under_steps or line.level == self._step_level
        if line.level and line.marker and is_step:
            if self._part != "steps":
                self._start("steps", line.level - 1)
            self._step_level = line.level
        elif (
            line.level <= self._level or not self._part or (self._part, self._level) == ("steps", 1)
        ):
            return False
        self._add(_Entry([line.words], -1, listed=True))
        return True

    def _other_heading(self, line: _Heading, indent: int) -> bool:
        is_alone = not (line.marker or line.rest or indent) and len(line.name.split()) <= 3
        is_title = bool(line.styled and is_alone and line.is_short and self._item)
        if line.level or (is_title and self._part not in ("questions", "steps")):
            self._start("", line.level)
            if _asks(line.title):
                self._content(line.title, 0)
            return True
        if is_title and self._part == "steps" and self._after_blank:
            self._start("", 0)
            return True
        return False

    def _start(self, part: str, level: int) -> None:
        self._part, self._level, self._item = part, level, None
        self.parts.setdefault(part, [])

    def _add(self, item: _Entry) -> None:
        self._item = item
        self.parts[self._part].append(item)

    def _content(self, text: str, indent: int) -> None:
        marker, item = _MARKER.match(text), self._item
        text = text[marker.end() :] if marker else text
        flat = self._part in ("files", "allow", "proofs")
        if item and item.listed and indent > item.indent and not flat:
            if (marker or item.indent < 0) and item.lines[-1][-1:] not in ".:;,?":
                item.lines[-1] += ";" if marker else "."
            item.lines.append(text)
        elif item and not marker and self._is_wrapped(item, text):
            item.lines.append(text)
        else:
            self._add(_Entry([text], indent, bool(marker), bool(marker and marker["number"])))

    def _is_wrapped(self, item: _Entry, text: str) -> bool:
        """Return whether a line goes on with the sentence above it, which may be a question."""
        is_unfinished = not self._after_blank and item.lines[-1][-1:] not in ".:?!？"
        is_prose = self._part == "questions" or not (self._part or item.listed)
        return is_prose and is_unfinished and text[:1].islower()


def _asks(text: str) -> bool:
    return bool(re.search(r"[?？][*_)\"]*+(?:\s|$)", text))


def _command_in(text: str) -> str:
    quoted = re.match(r"[^`=]{0,40}?(?<![^ ])`([^`]++)`", text)
    return quoted[1] if quoted and (text.startswith("`") or ": `" in quoted[0]) else text
