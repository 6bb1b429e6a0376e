"""The changes in a reply, for `execute --from`.

One rule: a reply is applied only if every edit in its answer is understood, and each file keeps
its form. Otherwise nothing changes, and the error names the part.
"""

import logging
import re
from collections.abc import Callable

from boulder.errors import BoulderError
from boulder.handoff.replies.blocks import (
    DIFF_START,
    NO_LAST_NEWLINE,
    SHELL_WORDS,
    Block,
    Label,
    answer_in,
    blocks_in,
    label_and_body,
    label_on,
    looks_like_file,
)
from boulder.handoff.replies.code import holds_only_definitions, refuse_elisions, refuse_if_broken
from boulder.handoff.replies.definitions import apply_definitions
from boulder.handoff.replies.diffs import apply_diffs
from boulder.handoff.replies.draft import (
    BOM,
    PATCH_FAILED,
    Draft,
    Edit,
    Form,
    as_text,
    refusal,
    safe_path,
)
from boulder.handoff.replies.plan_prose import labelled_questions
from boulder.languages import source as syntax
from boulder.repo.documents import decode
from boulder.repo.limits import REPLY

_log = logging.getLogger(__name__)
_PYTHON = ("py", "pyi")
_THOUGHTS = ("think", "thinking", "thought", "reasoning")
_LABEL_LINE = re.compile(r"(?im)^[#*=> -]{0,12}+(?:\w++ ){0,2}?(?:file|definition|파일|정의).*")
_DELETE_LINE = re.compile(r"(?im)^[#*>\d. -]{0,12}+(?:delete|remove|파일 삭제).*")


class NoChangeError(BoulderError):
    """A reply that is whole and understood, and holds no edit. It may be a question."""

    def __init__(self) -> None:
        message = (
            "The reply holds no change and no question. Boulder reads unified diffs, whole files "
            'after "File: PATH", and whole definitions after "Definitions: PATH".'
        )
        super().__init__(PATCH_FAILED, message)


def edits_in(reply: bytes, read: Callable[[str], bytes | None]) -> list[Edit]:
    """Return every change, or refuse all. The reader gives a file's bytes, or None if absent."""
    answer, draft = _answer(reply), Draft(read)
    blocks = _whole_blocks(draft, answer)
    for number, block in enumerate(blocks, 1):
        _refuse_other_formats(block.prose)
        _apply_deletions(draft, block.prose)
        _apply_block(draft, block, number)
    is_unfenced = len(blocks) == 1 and _apply_unfenced(draft, answer)
    edits = draft.edits()
    if not edits:
        raise NoChangeError
    if not is_unfenced:
        _refuse_unmet(draft, "\n".join(block.prose for block in blocks))
    return edits


def questions_beside_edits(reply: bytes) -> list[str]:
    """Return what a reply asks outside its blocks. With no block, any line may be a file's."""
    blocks = list(blocks_in(_answer(reply), bare_diffs=True))
    if len(blocks) == 1:
        return []
    return [question for block in blocks for question in labelled_questions(block.prose)]


def _answer(reply: bytes) -> str:
    return answer_in(_text(REPLY.check(reply, "The reply")), PATCH_FAILED, "The reply")


def _text(reply: bytes) -> str:
    """Decode a reply. Unlike a document, a diff may hold carriage returns and any other bytes."""
    if b"\0" in reply or reply.startswith((b"\xff\xfe", b"\xfe\xff")):
        return decode(reply, PATCH_FAILED, "The reply")
    text = as_text(reply).removeprefix(BOM)
    if text.partition("\n")[0].endswith("\r"):
        return text.replace("\r\n", "\n")
    return text


def _whole_blocks(draft: Draft, answer: str) -> list[Block]:
    blocks = []
    for block in blocks_in(answer, bare_diffs=True):
        draft.spend("The reply", 5_000)
        if not block.closed:
            raise refusal("The reply", "a fence is never closed, so it was cut off. Ask again.")
        blocks.append(block)
    last_line = answer.rpartition("\n")[2]
    if len(blocks) > 1 and last_line and "diff --git ".startswith(last_line):
        raise refusal("The reply", "it stops in a diff's header, so it was cut off. Ask again.")
    return blocks


def _apply_deletions(draft: Draft, prose: str) -> None:
    for line in _DELETE_LINE.finditer(prose):
        draft.spend("The reply", 2_000 + 50 * len(line[0]))
        if (label := label_on(line[0])) and label.kind == "delete":
            path = safe_path(label.path)
            if draft.content(path) is None and draft.file(path).before is None:
                raise refusal(path, "the reply deletes a file that does not exist.")
            draft.write(path, None, unquoted=True)


def _apply_block(draft: Draft, block: Block, number: int) -> None:
    if not (block.fenced or block.body) or block.language in _THOUGHTS:
        return
    label, body = label_and_body(block)
    is_command = block.language in SHELL_WORDS and not (label and _is_script(label, body))
    if not is_command and _is_diff(block, label, body):
        _apply_diff_block(draft, block, label, body)
    elif label and not is_command:
        _apply_content(draft, label, body)
    else:
        draft.spend("The reply", 500 * len(body))
        _refuse_loose_edit(block, number)
        _log.debug("block %d of the reply is no edit", number)


def _is_script(label: Label, body: str) -> bool:
    """Return whether a shell block is the labelled file, and not the command that runs it."""
    if body.startswith("#!"):
        return True
    if label.explicit:
        return not syntax.can_parse(label.path)
    return label.kind == "path" and label.suffix in SHELL_WORDS


def _is_diff(block: Block, label: Label | None, body: str) -> bool:
    if block.fenced and label and label.explicit and label.suffix in ("diff", "patch"):
        return False
    if block.language in ("diff", "patch", "udiff"):
        return True
    start = body.lstrip()
    if label:
        return bool(DIFF_START.match(start)) or start.startswith(("@@ ", "@@\n"))
    return bool(DIFF_START.search(body))


def _apply_diff_block(draft: Draft, block: Block, label: Label | None, body: str) -> None:
    draft.spend("The reply", 800 * body.count("\n") + 4_000 * body.count("\n@@"))
    _refuse_other_formats(re.sub(r"(?m)^(?!-{3,} ?SEARCH)(?:[ +-]|@@(?!@)).*", "", body))
    apply_diffs(draft, block, label.path if label else None, body)


def _apply_unfenced(draft: Draft, text: str) -> bool:
    """Apply a reply with no fence, where each label's content runs to the next label."""
    marks = []
    for line in _LABEL_LINE.finditer(text):
        draft.spend("The reply", 2_000 + 50 * len(line[0]))
        label = label_on(line[0])
        if label and label.explicit and not line[0].startswith(" "):
            marks.append((line, label))
    ends = [line.start() for line, _ in marks[1:]] + [len(text)]
    chatty = bool(marks and text[: marks[0][0].start()].strip())
    for (line, label), end in zip(marks, ends, strict=False):
        if label.kind == "delete":
            continue
        path, body = safe_path(label.path), text[line.end() : end].strip("\n") + "\n"
        # Only Python's syntax can show that a closing remark is not part of the file.
        if label.suffix in _PYTHON:
            holds_only_definitions(draft, path, body)
        if not body.strip() or (chatty and label.suffix not in _PYTHON):
            raise refusal(path, "it is unclear where its content ends. Put it in a fence.")
        _apply_content(draft, label, body)
        if end == len(text) and not text.endswith("\n"):
            raise refusal(f"{path}, last line", NO_LAST_NEWLINE)
    return any(label.kind != "delete" for _, label in marks)


def _apply_content(draft: Draft, label: Label, body: str) -> None:
    path = safe_path(label.path)
    form = Form(path, draft.content(path) or b"")
    _refuse_as_content(path, body, form.text)
    refuse_elisions(draft, path, body, form.text)
    may_be_partial = bool(form.text) and label.suffix in _PYTHON and label.kind != "whole"
    if label.kind == "definitions" or label.name:
        apply_definitions(draft, path, body, label.name)
    elif may_be_partial and holds_only_definitions(draft, path, body):
        apply_definitions(draft, path, body, "")
    else:
        refuse_if_broken(draft, path, form.text, body, "its block")
        draft.write(path, form.whole(body), unquoted=True)


_MARKERS = re.compile(r"(?m)^[ \t]*+(?:[<-]{3,9}+ ?(?:SEARCH|ORIGINAL|FIND)\b|<{7} \w).*")
_TOOLS = (
    r"tool_call|tool_use|function_calls?|function=|invoke|write_to_file|replace_in_file|apply_diff"
    r"|(?:edit|write|create)_file|str_replace|search_and_replace|old_str(?:ing)?|bolt(?:Action)?"
)
_FORMATS = {
    "a SEARCH/REPLACE edit": _MARKERS.pattern,
    "an apply_patch edit": r"(?m)^[ \t]*+\*\*\* (?:Begin Patch|(?:Update|Add|Delete) File:)",
    "a tool call": (
        rf"(?m)^[ \t]*+(?:<(?:\w++:)?(?:{_TOOLS})\b|<(?:file|edit|change) (?:path|name|file)="
        r"|\[TOOL_CALLS\]|<[|｜]tool|(?:edit|write|create)_file\()"
    ),
    "an edit in JSON": (
        r'"(?:old_?(?:str|string|text)|code_edit|file_text|tool_calls)"\s*+:'
        r'|"(?:file|file_?path|path|filename)"\s*+:\s*+"[^"]*+",\s*+'
        r'"(?:contents?|search|find|diff|patch|edits)"\s*+:'
    ),
    "a diff of another kind": (
        r"(?m)^(?:@@+ -\d|@@$|\*{15}$|\d++(?:,\d++)?[acd]\d++(?:,\d++)?\n[<>]|diff --cc "
        r"|Only in \S+: |Submodule \S++ [0-9a-f]{7})"
    ),
}
_EDITING_COMMAND = re.compile(
    r"(?m)(?:^[ \t]*+(?:\$ )?|&& |\| |; |xargs |-exec |sudo )"
    r"(?:(?:g?sed|perl|ruby|awk) (?:\S++ ){0,4}?(?:-[a-zA-Z0]{0,3}i|--in-place)"
    r"|(?:cat|echo|printf|sed|awk|jq)\b[^\n|]{0,500}?(?<![2&=-])>>?+ ?+(?![&~$]|/dev/|/tmp/)"
    r"|(?:patch|git apply|tee|ed|apply_patch)\b.{0,200}<<|(?:Set|Add)-Content\b"
    r"|(?:git )?(?:mv|rm|touch|cp) (?:-\w++ )*+(?!\.env)[\w./-]{1,200}\.[A-Za-z]\w*+(?:\s|$)"
    r"|git (?:mv|rm) |(?:python3?|node) -[ce ].{0,300}\.write)"
)
_VERBS = r"replace|change|add|insert|update|modify|remove|delete|append|put|swap|edit|rename"
_ASKS_FOR_EDIT = re.compile(
    rf"(?im)(?:^\W*+|[.,;] |\b(?:also|then|now|and|should|please|(?:need|sure|forget) to) )"
    rf"(?:{_VERBS}) |^\W*+(?:with|to|after|becomes|new(?: code)?)\W*+$"
    r"|(?:추가|수정|변경|교체)[하해]"
)
_ILLUSTRATES = re.compile(
    r"(?i)\b(?:examples?|usage|use it|output|prints|currently|before|was|verify|try)\b|예시|출력"
)
_DEFINES = re.compile(r"(?m)^[ \t]*+(?:\w++ ){0,3}?(?:def|class|function|func|fn) [\w(]")
_FILE_ORDER = re.compile(
    r"(?i)[\W\d]*+(?:(?:also|then|finally|now|please),? )?(?:rename|move|delete|remove)"
    r"(?: the)?(?: old)?(?: file)?:? `?([^\s`]+?)`?(?:[.,]?$| (?:to|->|→|as|since|because) )"
)
_LONGEST = 1200


def _refuse_other_formats(text: str) -> None:
    """Refuse an edit of an unread format, in text that is no file's content."""
    for name, pattern in _FORMATS.items():
        if re.search(pattern, text):
            raise _unread("The reply", name)


def _refuse_as_content(path: str, body: str, present: str) -> None:
    """Refuse an edit of an unread format, though a file's name stands over it."""
    start = body.lstrip()
    for name, pattern in _FORMATS.items():
        if re.match(pattern, start) and not re.match(pattern, present):
            raise _unread(path, name)
    if start.startswith(("{", "[")) and not re.search(r"\.(?:json\w?|ipynb|ya?ml)$", path):
        _refuse_other_formats(start[:_LONGEST].replace("\n", " "))
    signs = {line[:1] for line in body.splitlines()}
    if present and {"+", "-"} <= signs <= {"+", "-", " ", ""}:
        raise _unread(path, "a diff with no @@ line")
    if present and _MARKERS.search(body) and not _MARKERS.search(present):
        raise _unread(path, "a SEARCH/REPLACE edit")


def _refuse_loose_edit(block: Block, number: int) -> None:
    """Refuse a block with no label, unless it is an example or a command to run."""
    _refuse_other_formats(block.body)
    subject = f"The reply, block {number}"
    if block.language in (*SHELL_WORDS, "") and _EDITING_COMMAND.search(block.body):
        raise _unread(subject, "a command that edits files")
    lead = block.prose.rstrip().rpartition("\n")[2][-_LONGEST:]
    is_session = block.language in SHELL_WORDS or block.body.startswith((">>> ", "$ "))
    if is_session or re.search(r"(?i)\brun\b[^.]*+$", lead):
        return
    if first_comment := re.match(r"(?:#|//) (.{1,200})", block.body):
        lead += f"\n{first_comment[1]}"
    names_file = any(map(looks_like_file, re.findall(r"[\w./-]*\w", lead)))
    is_code = _DEFINES.search(block.body) or (names_file and block.language not in ("", "text"))
    if _ASKS_FOR_EDIT.search(lead) or (is_code and not _ILLUSTRATES.search(lead)):
        problem = "it looks like an edit, but has no label such as Definitions: PATH."
        raise refusal(subject, f"{problem} Label it or take it out.")


def _refuse_unmet(draft: Draft, prose: str) -> None:
    """Refuse prose that labels, moves or deletes a file which the reply did not change."""
    last_line = prose.rstrip().rpartition("\n")[2]
    for line in re.findall(r"(?m)^.*[.:].*", prose):
        draft.spend("The reply", 500 + 20 * len(line))
        if len(line) > _LONGEST or re.search(r"(?i)unchanged|no change", line):
            continue
        if _EDITING_COMMAND.match(line) or re.search(r"`(?:sed|perl) -p?i [^`]", line):
            raise _unread("The reply", "a command that edits files")
        path = ""
        is_last_heading = line == last_line and line.startswith(("#", "**"))
        if order := _FILE_ORDER.match(line):
            path = order[1]
        elif (label := label_on(line)) and (label.explicit or is_last_heading):
            path = label.path
        if looks_like_file(path) and not draft.has(path):
            problem = "the reply names it, but has no edit for it that Boulder reads."
            raise refusal(path[:200], f"{problem} Was it cut off?")


def _unread(subject: str, what: str) -> BoulderError:
    advice = "Ask for definitions, whole files or a unified diff."
    return refusal(subject, f"it holds {what}, which Boulder does not read. {advice}")
