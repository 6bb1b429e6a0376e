"""The plan in a reply, for `plan --from`: JSON, TOML, or text with English or Korean headings."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from boulder.errors import BoulderError
from boulder.handoff.replies.blocks import (
    NO_LAST_NEWLINE,
    Block,
    answer_in,
    blocks_in,
    looks_like_file,
)
from boulder.repo.documents import decode, load_json, load_toml
from boulder.repo.limits import REPLY

_INVALID = "plan.invalid"

_WORDS = {
    "steps": "steps plan tasks actions implementation implementationsteps implementationplan "
    "plansteps proposedsteps proposedplan approach procedure todo 단계 계획 절차 작업 작업단계 "
    "구현단계 실행단계 구현계획 작업계획 실행계획 작업순서 할일",
    "files": "files likelyfiles affectedfiles filesaffected relevantfiles targetfiles changedfiles "
    "filestochange filestomodify filestoedit filestotouch filestouched 파일 대상파일 관련파일 "
    "변경파일 수정파일 변경할파일 수정할파일 파일목록",
    "allow": "allow allowed scope inscope allowedfiles allowedpaths filesthatmaychange 범위 "
    "허용범위 변경범위 작업범위 수정범위",
    "criteria": "criteria acceptance acceptancecriteria successcriteria definitionofdone donewhen "
    "완료기준 완료조건 수용기준 수락기준 인수기준 인수조건 승인기준 성공기준 검증기준 기준",
    "questions": "questions open openissues unresolved unresolvedissues unknowns blockers "
    "openitems openpoints decisionsneeded 미결사항 미해결사항 미정사항 확인사항 확인필요 "
    "확인필요사항 확인이필요한사항 미해결",
    "proofs": "proofs proof prove proofcommands acceptancecommands verificationcommands "
    "testcommands 증명 검증명령 검증명령어",
    "research_questions": "researchquestions researchquestion 연구질문 조사질문 리서치질문",
    "notes": "notes criticnotes reviewnotes critique findings concerns 비평 검토의견 리뷰의견 "
    "지적사항",
    "deliverable": "deliverable deliverablefile outputfile 산출물 결과물",
    "parameters": "parameters 매개변수",
}
_PARTS = {word: part for part, words in _WORDS.items() for word in words.split()}
_ASKS = re.compile(
    r"questions|(?:^|open)question\d*$|clarification|(?:질문|질의|의문)(?:사항|점|들|목록)?$"
)
_NOTHING = re.compile(
    r"(?:none|n/?a|nil|nothing|(?:there are |i have )?no(?: open| further| outstanding)?"
    r"(?: (?:questions|notes|issues|concerns|findings))?"
    r"|(?:해당 ?|질문 ?)?(?:사항 ?)?없(?:음|습니다|다))"
    r"(?: (?:at this time|at the moment|for now|so far|identified|found|remaining|currently))?|",
    re.IGNORECASE,
)

_JSON_START = re.compile(r"""\s*+(?:\{|\[\s*+(?:[{"]|\]\s*+\Z|\Z))""")
_TOML_KEY = r"""[ \t]*+["']?[\w.-]++["']?[ \t]*+="""
_TOML_START = re.compile(rf"(?:\s*+(?:#.*+|\[.*+)\n)*+\s*+(?:{_TOML_KEY})|\s*+\[\[\w++\]")
_KEY = re.compile(r"""["'“]([\w -]{1,40}+)["'”]\s*+:|^[ \t]*+\[*+([\w-]{1,40}+) *+[=\]]""", re.M)
_JSON_IN_PROSE = re.compile(r"""(?m)(?:^|: )[ \t]*+(\{)\s*+["'“]""")
_TOML_IN_PROSE = re.compile(r"(?m)^(?:\[\[steps\]\]|version *= *\d|\w++ *+= *+\[)")
# An example in a plan, such as a package.json, may well have a key "files" or "scope".
_PLAN_KEYS = {"steps", "questions", "criteria", "research_questions", "notes"}
_LABELS_A_QUESTION = re.compile(r"(?im)^\W*+(?:question|질문)")
_MOST_BLOCKS = 10_000

_MOST_ITEMS = 10_000
_TITLES = ("text", "title", "name", "step", "action", "task", "summary", "question", "criterion")
_DETAILS = ("description", "details", "detail", "message", "note")
_COMMANDS = ("run", "command", "cmd")
_ROLLBACKS = ("rollback", "undo", "rollbackcommand")
_CHECKS = ("check", "checkcommand")
_PATHS = ("path", "file", "glob", "pattern")
_ITEM_KEYS = {"files": _PATHS, "allow": _PATHS, "deliverable": _PATHS, "proofs": _COMMANDS}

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
_VARIABLE = re.compile(r"[`*${]*+([A-Za-z_]\w*+)", re.ASCII)
_NO_LEVEL = 7  # of a heading that has no #
_REMARKS = ("notes", "concerns", "findings")


@dataclass(frozen=True)
class ProposedStep:
    text: str
    run: str | None = None
    rollback: str | None = None
    check: str | None = None


@dataclass(frozen=True)
class ProposedPlan:
    """A plan as its author proposed it."""

    steps: list[ProposedStep] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    allow: list[str] = field(default_factory=list)
    criteria: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    proofs: list[str] = field(default_factory=list)
    research_questions: list[str] = field(default_factory=list)
    notes: list[str] | None = None  # None: no critique. Empty: a critique that found nothing.
    deliverable: str | None = None
    parameters: list[str] = field(default_factory=list)


def plan_in(reply: bytes, source: str) -> ProposedPlan:
    """Return the one plan in a reply, or refuse it under the source's name."""
    text = decode(REPLY.check(reply, source), _INVALID, source)
    if not _syntax(text):
        text = answer_in(text, _INVALID, source)
    syntax = _syntax(text)
    if syntax and (syntax == "toml" or text.rstrip().endswith(("}", "]"))):
        plan = _load(syntax, text, source)
    else:
        plan = _in_mixed(text, source)
    if plan == ProposedPlan():
        raise BoulderError(
            _INVALID,
            f"{source} holds no plan. Give JSON or TOML with steps, criteria or questions, "
            "or Markdown with those headings or a numbered list.",
        )
    if any(step.run for step in plan.steps):
        return plan
    # In a plan with no command, "parameters" are more likely a function's, and a "check" is prose.
    return replace(plan, parameters=[], steps=[replace(step, check=None) for step in plan.steps])


def questions_in(reply: bytes) -> list[str]:
    """Return the questions that a reply asks, in any form that a plan may ask them."""
    try:
        return plan_in(reply, "The reply").questions
    except BoulderError:
        return []


def labelled_questions(prose: str) -> list[str]:
    """Return only the questions under a label or a heading. Beside edits, others are rhetoric."""
    parts = _parts_of(prose.split("\n")[:_MOST_LINES])
    return list(filter(_asks, _questions(parts["questions"])))


def _require_at_most(most: int, count: int, things: str, source: str) -> None:
    if count > most:
        message = f"{source} is over the limit of {most} {things} for a plan. Make it smaller."
        raise BoulderError("input.too_large", message)


def _syntax(text: str) -> str | None:
    if _JSON_START.match(text):
        return "json"
    return "toml" if _TOML_START.match(text) else None


def _load(syntax: str, text: str, source: str) -> ProposedPlan:
    load = load_json if syntax == "json" else load_toml
    return _plan_in_table(load(text.encode(), _INVALID, source), source)


def _in_mixed(text: str, source: str) -> ProposedPlan:
    """Read prose and blocks. A document among them is the plan, and prose can add questions."""
    documents: list[tuple[str, str]] = []
    pieces: list[str] = []
    for block in _blocks(text, source):
        prose, found = _cut_document(block.prose)
        documents += found
        pieces.append(prose)
        syntax = block.language if block.language in ("json", "toml") else _syntax(block.body)
        if syntax and block.language in ("", "json", "jsonc", "json5", "toml", "text"):
            documents.append((syntax, block.body))
        elif block.fenced:
            pieces += [f"\0{line}\n" for line in block.body.split("\n")[:-1]]
    written = _plan_in_prose("".join(pieces), source)
    plans = [document for document in dict.fromkeys(documents) if _is_plan(document[1])]
    if not plans and not written.steps:
        plans = documents[:1]
    if len(plans) > 1:
        raise BoulderError(_INVALID, f"{source} holds more than one plan. Keep one.")
    plan = _load(*plans[0], source) if plans else ProposedPlan()
    if plan == ProposedPlan():
        return written
    return replace(
        plan,
        steps=plan.steps or (written.steps if plan.notes is None else []),
        criteria=plan.criteria or written.criteria,
        questions=list(dict.fromkeys(plan.questions + written.questions)),
    )


def _blocks(text: str, source: str, *, unwrap: bool = True) -> Iterator[Block]:
    for count, block in enumerate(blocks_in(text)):
        if not block.closed:
            message = f"{source}: a fence is never closed, so the reply was cut off. Ask again."
            raise BoulderError(_INVALID, message)
        _require_at_most(_MOST_BLOCKS, count, "blocks", source)
        # Some models fence their whole answer.
        wrapped = count == 0 and block.language in ("", "markdown", "md", "text")
        if unwrap and wrapped and len(block.body) * 2 > len(text) - len(block.info) - 80:
            above = _plan_in_prose(block.prose, source)
            is_quoted = above.steps or (above.questions and _LABELS_A_QUESTION.search(block.prose))
            if not _syntax(block.body) and not is_quoted:
                yield Block(block.prose)
                yield from _blocks(block.body, source, unwrap=False)
                continue
            unwrap = False
        yield block


def _cut_document(prose: str) -> tuple[str, list[tuple[str, str]]]:
    """Return the prose without an unfenced plan in it, and that plan."""
    if match := _JSON_IN_PROSE.search(prose):
        start, end = match.start(1), prose.rfind("}") + 1
        end = end if end > start else len(prose)
        if _is_plan(prose[start:end]) or not prose[:start].strip():
            return f"{prose[:start]}\n{prose[end:]}", [("json", prose[start:end])]
    if (match := _TOML_IN_PROSE.search(prose)) and _is_plan(prose[match.start() :]):
        return prose[: match.start()], [("toml", prose[match.start() :])]
    return prose, []


def _is_plan(document: str) -> bool:
    keys = {match[1] or match[2] for match in _KEY.finditer(document)}
    return any(_part_named(key) in _PLAN_KEYS for key in keys)


def _plan_in_table(document: Any, source: str) -> ProposedPlan:
    reader = _TableReader(source)
    reader.table({"steps": document} if isinstance(document, list) else document)
    parts: dict[str, Any] = reader.parts
    deliverable, *others = parts.pop("deliverable", None) or [None]
    if others:
        raise reader.invalid("deliverable", "should name one file")
    parts["parameters"] = _variables(parts["parameters"])
    return ProposedPlan(**{**parts, "steps": reader.steps, "deliverable": deliverable})


class _TableReader:
    """Gathers the parts of a plan from parsed JSON or TOML."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.steps: list[ProposedStep] = []
        self.parts: dict[str, list[str]] = defaultdict(list)

    def invalid(self, field: str, problem: str) -> BoulderError:
        return BoulderError(_INVALID, f"{self.source}: {field} {problem}.")

    def table(self, value: Any) -> None:
        if not isinstance(value, dict):
            raise self.invalid("the plan", "should be a table of steps, criteria and questions")
        table = self._folded(value, "the plan")
        if isinstance(table.get("version"), int) and table["version"] != 1:
            raise self.invalid("version", "should be 1")
        for key, inner in table.items():
            part = _part_named(key)
            if isinstance(inner, dict) and key in ("plan", "result", "response", "data"):
                self.table(inner)
            elif key in ("plan", "approach", "implementation") and isinstance(inner, str):
                continue  # a summary
            elif key == "notes" and isinstance(inner, str) and "steps" in table:
                continue  # a planner's remark, not a critique
            elif part == "parameters":
                self.parts[part] += _names_in(inner)
            elif part and inner is not None:
                self._part(part, inner)
            else:
                self._buried_questions(inner)

    def _folded(self, table: dict[str, Any], field: str) -> dict[str, Any]:
        folded = {_squeezed(key) or key: value for key, value in table.items()}
        if len(folded) < len(table):
            raise self.invalid(field, "has a duplicate key, spelled in two ways. Keep one")
        return folded

    def _part(self, part: str, value: Any) -> None:
        if part == "deliverable" and not isinstance(value, list):
            value = [value]
        elif isinstance(value, str) and _says_nothing(value):
            value = []
        if not isinstance(value, list):
            raise self.invalid(part, "should be a list")
        _require_at_most(_MOST_ITEMS, len(value), "items", f"{self.source}: {part}")
        texts = self.parts[part]
        for number, item in enumerate(value, 1):
            field = f"{part}, item {number},"
            if part == "steps":
                self.steps += self._step(item, field)
                continue
            text = self._item(item, _ITEM_KEYS.get(part), field)
            if not _says_nothing(text) or (text and part in _ITEM_KEYS):
                texts.append(text)

    def _item(self, item: Any, keys: tuple[str, ...] | None, field: str) -> str:
        if isinstance(item, dict):
            table = self._folded(item, field)
            item = self._first(table, keys, field) if keys else self._wording(table, field)
        return self._text(item, field)

    def _step(self, item: Any, field: str) -> Iterator[ProposedStep]:
        if not isinstance(item, dict):
            if text := self._text(item, field):
                yield ProposedStep(text)
            return
        table = self._folded(item, field)
        run = self._first(table, _COMMANDS, field)
        for key in (*_COMMANDS, *_ROLLBACKS, *(_CHECKS if run else ())):
            if table.get(key) is not None:
                self._text(table[key], f"{field} {key}")
        if not (wording := self._wording(table, field) or run):
            raise self.invalid(field, "has no text")
        self._buried_questions(item)
        if isinstance(table.get("files"), list):
            self._part("files", table["files"])
        rollback, check = (self._first(table, keys, field) for keys in (_ROLLBACKS, _CHECKS))
        yield ProposedStep(wording, run, rollback, check)

    def _buried_questions(self, value: Any) -> None:
        """Gather unanswered questions from wherever they are, since they block execution."""
        if isinstance(value, list):
            for inner in value:
                self._buried_questions(inner)
        elif isinstance(value, dict) and not (value.get("question") and value.get("answer")):
            for key, inner in value.items():
                if isinstance(inner, str | list) and _part_named(key) == "questions":
                    self._part("questions", [inner] if isinstance(inner, str) else inner)
                else:
                    self._buried_questions(inner)

    def _wording(self, table: dict[str, Any], field: str) -> str | None:
        halves = (self._first(table, keys, field) for keys in (_TITLES, _DETAILS))
        return ": ".join(half for half in halves if half) or None

    def _first(self, table: dict[str, Any], keys: tuple[str, ...], field: str) -> str | None:
        texts = (self._text(table[key], field) for key in keys if isinstance(table.get(key), str))
        return next((text for text in texts if text), None)

    def _text(self, value: Any, field: str) -> str:
        if not isinstance(value, str):
            raise self.invalid(field, "should be text")
        # JSON can spell both, and neither can be saved or run.
        if "\0" in value or value.encode(errors="ignore").decode() != value:
            raise self.invalid(field, "holds a NUL or half of a surrogate pair")
        return value.strip()


def _names_in(parameters: Any) -> list[str]:
    """Return the names in a text, a list or a table. Their values are a person's to give."""
    if isinstance(parameters, str):
        return [] if _says_nothing(parameters) else [parameters]
    if not isinstance(parameters, list | dict):
        return []
    names = (each.get("name") if isinstance(each, dict) else each for each in parameters)
    return [name for name in names if isinstance(name, str)]


def _variables(texts: list[str]) -> list[str]:
    """Return the name that each text starts with, or all in a list such as "A, B"."""
    pieces = [piece for text in texts for piece in re.split(r", *(?=[`$]*[A-Z_\d]{2,}\b)", text)]
    return list(dict.fromkeys(found[1] for found in map(_VARIABLE.match, pieces) if found))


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


def _plan_in_prose(text: str, source: str) -> ProposedPlan:
    """Read a plan in text, where a line that starts with NUL is code from a fenced block."""
    lines = re.sub(r"\n{3,}", "\n\n", text).split("\n")
    _require_at_most(_MOST_LINES, len(lines), "lines", source)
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
        steps=[_step(item) for item in steps if not _says_nothing(item.text)],
        files=_paths(parts["files"]),
        allow=_paths(parts["allow"]),
        criteria=_texts(_listed(parts["criteria"])),
        questions=list(dict.fromkeys(_questions(parts["questions"]) + asked)),
        proofs=[_command_in(text) for text in _texts(_listed(parts["proofs"]))],
        research_questions=_texts(_listed(parts["research_questions"])),
        notes=None if notes is None else _texts(_listed(notes)),
        deliverable=next(iter(_paths(parts["deliverable"])), None),
        parameters=_variables(_texts(_listed(parts["parameters"]))),
    )
    # Half of `rm -r /srv/cache` is a command too. A newline or a backtick shows that it is whole.
    commands = [line for step in plan.steps for line in (step.run, step.rollback, step.check)]
    if any(lines[-1].rstrip().endswith(each) for each in [*commands, *plan.proofs] if each):
        raise BoulderError(_INVALID, f"{source}, last line: {NO_LAST_NEWLINE}")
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
    return [item.text for item in items if not _says_nothing(item.text)]


def _questions(items: list[_Entry]) -> list[str]:
    """Return the questions. After a list or a "None", a sentence must ask to be one more."""
    settled = any(item.listed for item in items) or bool(items and _says_nothing(items[0].text))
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
        self.part = _part_named(re.sub(r"\(.*", "", self.name)) if self.is_short else None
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
        self._item.commands[kind] = [] if _says_nothing(rest) else [_command_in(rest)]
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
        word = _squeezed(line.name)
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


def _squeezed(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()


def _part_named(name: str) -> str | None:
    """Return the field that a key or a heading stands for. Any that asks is open questions."""
    word = _squeezed(name[:200])
    if word in _PARTS:
        return _PARTS[word]
    if re.search(r"(?:my|the|proposed|following)(?:plan|steps)$", word):
        return "steps"
    settled = re.search(r"(?<!un)(?:resolved|answered)|^no(?:open)?questions", word)
    return "questions" if _ASKS.search(word) and not settled else None


def _says_nothing(text: str) -> bool:
    """Return whether it is "None" or "N/A", and not "None of them check; should they?"."""
    text = text.strip(" \t\n.*_`()[]-–—")
    if re.match(r"(?i)none ?[.;,—–(-]", text) and "?" not in text:
        return not re.search(r"(?i)\b(?:but|except|however|unless|although)\b", text)
    return bool(_NOTHING.fullmatch(text))


def _asks(text: str) -> bool:
    return bool(re.search(r"[?？][*_)\"]*+(?:\s|$)", text))


def _command_in(text: str) -> str:
    quoted = re.match(r"[^`=]{0,40}?(?<![^ ])`([^`]++)`", text)
    return quoted[1] if quoted and (text.startswith("`") or ": `" in quoted[0]) else text
