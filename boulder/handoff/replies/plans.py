"""The plan in a reply, for `plan --from`: JSON, TOML, or text with English or Korean headings."""

import re
from collections.abc import Iterator
from dataclasses import replace

from boulder.errors import BoulderError
from boulder.handoff.replies.blocks import (
    Block,
    answer_in,
    blocks_in,
)
from boulder.handoff.replies.plan_prose import plan_in_prose
from boulder.handoff.replies.plan_tables import plan_in_table
from boulder.handoff.replies.proposed import INVALID, ProposedPlan, part_named, require_at_most
from boulder.repo.documents import decode, load_json, load_toml
from boulder.repo.limits import REPLY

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


def plan_in(reply: bytes, source: str) -> ProposedPlan:
    """Return the one plan in a reply, or refuse it under the source's name."""
    text = decode(REPLY.check(reply, source), INVALID, source)
    if not _syntax(text):
        text = answer_in(text, INVALID, source)
    syntax = _syntax(text)
    if syntax and (syntax == "toml" or text.rstrip().endswith(("}", "]"))):
        plan = _load(syntax, text, source)
    else:
        plan = _in_mixed(text, source)
    if plan == ProposedPlan():
        raise BoulderError(
            INVALID,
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


def _syntax(text: str) -> str | None:
    if _JSON_START.match(text):
        return "json"
    return "toml" if _TOML_START.match(text) else None


def _load(syntax: str, text: str, source: str) -> ProposedPlan:
    load = load_json if syntax == "json" else load_toml
    return plan_in_table(load(text.encode(), INVALID, source), source)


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
    written = plan_in_prose("".join(pieces), source)
    plans = [document for document in dict.fromkeys(documents) if _is_plan(document[1])]
    if not plans and not written.steps:
        plans = documents[:1]
    if len(plans) > 1:
        raise BoulderError(INVALID, f"{source} holds more than one plan. Keep one.")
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
            raise BoulderError(INVALID, message)
        require_at_most(_MOST_BLOCKS, count, "blocks", source)
        # Some models fence their whole answer.
        wrapped = count == 0 and block.language in ("", "markdown", "md", "text")
        if unwrap and wrapped and len(block.body) * 2 > len(text) - len(block.info) - 80:
            above = plan_in_prose(block.prose, source)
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
    return any(part_named(key) in _PLAN_KEYS for key in keys)
