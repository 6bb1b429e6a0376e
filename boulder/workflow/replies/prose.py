"""A plan from Markdown or plain text, with English or Korean headings."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from boulder.errors import BoulderError
from boulder.workflow.replies.labels import looks_like_file
from boulder.workflow.replies.proposal import (
    ProposedPlan,
    ProposedStep,
    part_named,
    says_nothing,
    squeezed,
)

_MOST_LINES = 200_000
_MARKER = re.compile(
    r"(?:[-*+•]\s++|(?P<number>\d{1,4}[.)]\s++|\**(?:step \d++|\d++단계)[.:)]\**\s*+))(?:\[[ x]\] )?",
    re.IGNORECASE,
)
_COMMAND = re.compile(r"(?i)\**(?:(run|command|실행|명령어?)|rollback|undo|롤백|되돌리기)\**:\**")
_COURTESY = re.compile(
    r"(?i)(?:shall|should|may) (?:i|we) (?:proceed|go ahead|start|continue)\?|sounds? good\?"
    r"|(?:would you like|do you want) me to (?!.*\bor\b)|(?:진행|시작)할까요\?"
)
_REMARKS = ("notes", "concerns", "findings")


@dataclass
class _Item:
    lines: list[str]
    indent: int = 0
    listed: bool = False
    numbered: bool = False
    commands: dict[str, list[str]] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return " ".join(self.lines).strip()


def plan_in_prose(text: str, source: str) -> ProposedPlan:
    """A line that starts with NUL is code from a fenced block."""
    lines = re.sub(r"\n{3,}", "\n\n", text).split("\n")
    if len(lines) > _MOST_LINES:
        message = f"{source} is over the limit of {_MOST_LINES} lines for a plan. Make it smaller."
        raise BoulderError("input.too_large", message)
    outline = _Outline()
    for line in lines:
        outline.read(line)
    parts = outline.parts
    loose = [item for item in parts[""] if item.numbered and not _asks(item.text)]
    steps = _listed(parts["steps"]) or ([] if "notes" in parts else loose)
    strays = parts[""] + [
        item for part in ("steps", "files", "allow", "criteria") for item in parts[part]
        if not item.listed
    ]  # fmt: skip
    asked = [item.text for item in strays if _asks(item.text) and not _is_courtesy(item.text)]
    remarks = parts.get("remarks") if not steps else None
    notes = parts.get("notes", remarks)
    if remarks is not None and "notes" not in parts and loose:
        notes = None
    return ProposedPlan(
        steps=[_step(item) for item in steps if not says_nothing(item.text)],
        files=_paths(parts["files"]),
        allow=_paths(parts["allow"]),
        criteria=_texts(_listed(parts["criteria"])),
        questions=list(dict.fromkeys(_questions(parts["questions"]) + asked)),
        proofs=[_code(text) for text in _texts(_listed(parts["proofs"]))],
        research_questions=_texts(_listed(parts["research_questions"])),
        notes=None if notes is None else _texts(_listed(notes)),
        deliverable=next(iter(_paths(parts["deliverable"])), None),
    )


class _Outline:
    """Sorts lines into items under parts. The part "" holds what no known heading claims."""

    def __init__(self) -> None:
        self.parts: dict[str, list[_Item]] = defaultdict(list)
        self._part = ""
        self._level = 0  # of the part's heading; 7 when it has no #
        self._item: _Item | None = None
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
        elif self._part in ("proofs", "files", "allow", "questions") and line.strip():
            self.parts[self._part].append(_Item([line.strip().removeprefix("$ ")], listed=True))

    def _command_line(self, text: str) -> bool:
        marker = _MARKER.match(text)
        match = _COMMAND.match(text, marker.end() if marker and not marker["number"] else 0)
        self._command = ""
        if not match or not self._item or self._part not in ("", "steps"):
            return False
        kind, rest = "run" if match[1] else "rollback", text[match.end() :].strip()
        if kind in self._item.commands:
            return False
        self._item.commands[kind] = [] if says_nothing(rest) else [_code(rest)]
        self._command = "" if rest else kind
        return True

    def _heading(self, text: str, indent: int) -> bool:
        level = len(text) - len(text.lstrip("#"))
        title = text[level:].strip()
        marker = _MARKER.match(title)
        name, colon, rest = title[marker.end() if marker else 0 :].replace("：", ":").partition(":")
        rest = rest.lstrip("*_ ") if name.startswith(("*", "_")) else rest.strip()
        short = len(name) <= 60 and not _asks(name)
        part = part_named(re.sub(r"\(.*", "", name)) if short else None
        styled = bool(level or colon or re.fullmatch(r"\*\*.+\*\*|\[.+\]", name))
        if part == "questions" and not styled and (len(name.split()) > 2 or marker):
            part = None
        if part and not level:
            inner = bool(self._item and (marker or indent)) and (bool(rest) or not styled)
            asking = self._part == "questions" and (_asks(rest) or bool(marker and rest))
            if part == "questions" and rest and (self._part == "steps" or inner) and not asking:
                self.parts[part].append(_Item([rest], listed=True))
                return True
            if inner or asking or (marker and marker["number"] and not styled):
                return False
        if part and not (level > self._level and self._part == "questions"):
            part = "remarks" if squeezed(name) in _REMARKS else part
            self._start(part, level or 7)
            # "# Plan: add a cache" gives a title, not a step.
            if rest and not (part == "steps" and (level or squeezed(name) == "plan")):
                self._content(rest, 0)
            return True
        if level and self._part and (level > self._level or (marker and self._part == "steps")):
            if self._part == "steps" and not marker and self._level == 1:
                self._start("", level)
            else:
                self._add(_Item([title[marker.end() if marker else 0 :]], -1, True, bool(marker)))
            return True
        if level and marker and re.match(r"(?i)step|\d+단계", title):
            self._start("", level)
            self._add(_Item([title[marker.end() :]], -1, True, True))
            return True
        alone = not (marker or rest or indent) and short and len(name.split()) <= 3
        if level or (styled and alone and self._item and self._part not in ("questions", "steps")):
            self._start("", level)
            if _asks(title):
                self._content(title, 0)
            return True
        if styled and alone and self._part == "steps" and self._item and self._after_blank:
            self._start("", 0)
            return True
        return False

    def _start(self, part: str, level: int) -> None:
        self._part, self._level, self._item = part, level, None
        self.parts.setdefault(part, [])

    def _add(self, item: _Item) -> None:
        self._item = item
        self.parts[self._part].append(item)

    def _content(self, text: str, indent: int) -> None:
        marker, item = _MARKER.match(text), self._item
        text = text[marker.end() :] if marker else text
        flat = self._part in ("files", "allow", "proofs")
        if item and item.listed and indent > item.indent and not flat:
            item.lines.append(text)
        else:
            self._add(_Item([text], indent, bool(marker), bool(marker and marker["number"])))


def _asks(text: str) -> bool:
    return bool(re.search(r"[?？][*_)\"]*+(?:\s|$)", text))


def _is_courtesy(text: str) -> bool:
    return len(text) < 200 and text.count("?") == 1 and bool(_COURTESY.search(text))


def _listed(items: list[_Item]) -> list[_Item]:
    """Where there is a list, the sentences around it only introduce it."""
    return [item for item in items if item.listed] or items


def _texts(items: list[_Item]) -> list[str]:
    return [item.text for item in items if not says_nothing(item.text)]


def _questions(items: list[_Item]) -> list[str]:
    """After a list or a "None", only a sentence that asks something is one more question."""
    settled = any(item.listed for item in items) or bool(items and says_nothing(items[0].text))
    kept = [item for item in items if item.listed or not settled or _asks(item.text)]
    return _texts([item for item in kept if item.listed or not _is_courtesy(item.text)])


def _step(item: _Item) -> ProposedStep:
    run, rollback = ("\n".join(item.commands.get(kind, [])) for kind in ("run", "rollback"))
    return ProposedStep(item.text, run.strip() or None, rollback.strip() or None)


def _code(text: str) -> str:
    quoted = re.match(r"[^`=]{0,40}?(?<![^ ])`([^`]++)`", text)
    return quoted[1] if quoted and (text.startswith("`") or ": `" in quoted[0]) else text


def _paths(items: list[_Item]) -> list[str]:
    """The paths and globs among an item's words, up to where its explanation starts."""
    paths = []
    for text in _texts(items):
        head = re.split(r" [-–—(]|: (?!`)", text, maxsplit=1)[0]
        words = re.findall(r"`([^`]++)`", head) or re.split(r"[\s,|]+", head)
        for word in words:
            bold = re.fullmatch(r"\*\*([^/*].*[^/*])\*\*", word)
            path = (bold[1] if bold else word).rstrip(".:;")
            if path and (looks_like_file(path) or re.search(r"/|^\*\.", path) or word == text):
                paths.append(path)
    return list(dict.fromkeys(paths))
