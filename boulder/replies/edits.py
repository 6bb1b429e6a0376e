"""The changes in a reply, for `execute --from`.

One rule: a reply is applied only if every edit in its answer is understood, and each file keeps
its form. Otherwise nothing changes, and the error names the part.
"""

import logging
import re
from collections.abc import Callable

from boulder import languages as syntax
from boulder.errors import BoulderError
from boulder.replies import unread
from boulder.replies.answer import NO_LAST_NEWLINE, answer_in
from boulder.replies.blocks import DIFF_START, Block, blocks_in
from boulder.replies.code import holds_only_definitions, refuse_if_broken
from boulder.replies.definitions import apply_definitions
from boulder.replies.diffs import diffs_in
from boulder.replies.draft import PATCH_FAILED, Draft, Edit, as_text, refusal, safe_path
from boulder.replies.elisions import refuse_elisions
from boulder.replies.form import BOM, Form
from boulder.replies.labels import SHELL_WORDS, Label, label_of, label_on
from boulder.replies.patches import apply_diff
from boulder.repo.documents import decode
from boulder.repo.limits import REPLY

_log = logging.getLogger(__name__)
_NO_CHANGE = (
    'The reply holds no change. Boulder reads unified diffs, whole files after "File: PATH", '
    'and whole definitions after "Definitions: PATH".'
)
_PYTHON = ("py", "pyi")
_THOUGHTS = ("think", "thinking", "thought", "reasoning")
_LABEL_LINE = re.compile(r"(?im)^[#*=> -]{0,12}+(?:\w++ ){0,2}?(?:file|definition|파일|정의).*")
_DELETE_LINE = re.compile(r"(?im)^[#*>\d. -]{0,12}+(?:delete|remove|파일 삭제).*")


def edits_in(reply: bytes, read: Callable[[str], bytes | None]) -> list[Edit]:
    """Every change or none. `read` gives a file's present bytes, or None if it is absent."""
    answer = answer_in(_text(REPLY.check(reply, "The reply")), PATCH_FAILED, "The reply")
    draft = Draft(read)
    blocks = _whole_blocks(draft, answer)
    for number, block in enumerate(blocks, 1):
        unread.refuse_other_formats(block.prose)
        _apply_deletions(draft, block.prose)
        _apply_block(draft, block, number)
    is_unfenced = len(blocks) == 1 and _apply_unfenced(draft, answer)
    edits = draft.edits()
    if not edits:
        raise BoulderError(PATCH_FAILED, _NO_CHANGE)
    if not is_unfenced:
        unread.refuse_unmet(draft, "\n".join(block.prose for block in blocks))
    return edits


def _text(reply: bytes) -> str:
    """Unlike a document, a diff may hold carriage returns and bytes that are not UTF-8."""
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
    label, body = label_of(block.prose, block.info, block.language, block.body)
    is_command = block.language in SHELL_WORDS and not (label and _is_script(label, body))
    if not is_command and _is_diff(block, label, body):
        _apply_diffs(draft, block, label, body)
    elif label and not is_command:
        _apply_content(draft, label, body)
    else:
        draft.spend("The reply", 500 * len(body))
        unread.refuse_loose_edit(block, number)
        _log.debug("block %d of the reply is no edit", number)


def _is_script(label: Label, body: str) -> bool:
    """A shell block under a file's name is more often the command that runs the file."""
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


def _apply_diffs(draft: Draft, block: Block, label: Label | None, body: str) -> None:
    draft.spend("The reply", 800 * body.count("\n") + 4_000 * body.count("\n@@"))
    unread.refuse_other_formats(re.sub(r"(?m)^(?!-{3,} ?SEARCH)(?:[ +-]|@@(?!@)).*", "", body))
    diffs = list(diffs_in(body, fenced=block.fenced, path=label.path if label else None))
    if block.may_be_cut:
        diffs[-1].ending = "line" if body.endswith("\n") else "mid-line"
        diffs[-1].unended_line = body.rpartition("\n")[2]
    for diff in diffs:
        apply_diff(draft, diff)


def _apply_unfenced(draft: Draft, text: str) -> bool:
    """With no fence anywhere, each label's content runs to the next label."""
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
    unread.refuse_as_content(path, body, form.text)
    refuse_elisions(draft, path, body, form.text)
    may_be_partial = bool(form.text) and label.suffix in _PYTHON and label.kind != "whole"
    if label.kind == "definitions" or label.name:
        apply_definitions(draft, path, body, label.name)
    elif may_be_partial and holds_only_definitions(draft, path, body):
        apply_definitions(draft, path, body, "")
    else:
        refuse_if_broken(draft, path, form.text, body, "its block")
        draft.write(path, form.whole(body), unquoted=True)
