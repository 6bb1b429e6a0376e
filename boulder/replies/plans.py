"""The plan in a reply, for `plan --from`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from boulder.errors import BoulderError
from boulder.replies.answer import answer_in
from boulder.replies.blocks import Block, blocks_in
from boulder.replies.proposal import PLAN_INVALID, ProposedPlan, part_named
from boulder.replies.prose import plan_in_prose
from boulder.replies.tables import plan_in_table
from boulder.repo.documents import decode, load_json, load_toml
from boulder.repo.limits import REPLY

_JSON_START = re.compile(r"""\s*+(?:\{|\[\s*+(?:[{"]|\]\s*+\Z|\Z))""")
_TOML_KEY = r"""[ \t]*+["']?[\w.-]++["']?[ \t]*+="""
_TOML_START = re.compile(rf"(?:\s*+(?:#.*+|\[.*+)\n)*+\s*+(?:{_TOML_KEY})|\s*+\[\[\w++\]")
_KEY = re.compile(r"""["'“]([\w -]{1,40}+)["'”]\s*+:|^[ \t]*+\[*+([\w-]{1,40}+) *+[=\]]""", re.M)
_JSON_IN_PROSE = re.compile(r"""(?m)(?:^|: )[ \t]*+(\{)\s*+["'“]""")
_TOML_IN_PROSE = re.compile(r"(?m)^(?:\[\[steps\]\]|version *= *\d|\w++ *+= *+\[)")
# An example in a plan, such as a package.json, may well have a key "files" or "scope".
_TELLING = {"steps", "questions", "criteria", "research_questions", "notes"}
_MOST_BLOCKS = 10_000


def plan_in(reply: bytes, source: str) -> ProposedPlan:
    """`source` names the reply in errors."""
    text = decode(REPLY.check(reply, source), PLAN_INVALID, source)
    if not _syntax(text):
        text = answer_in(text, PLAN_INVALID, source)
    if syntax := _syntax(text):
        whole = syntax == "toml" or text.rstrip().endswith(("}", "]"))
        plan = _load(syntax, text, source) if whole else _in_mixed(text, source)
    else:
        plan = _in_mixed(text, source)
    if plan == ProposedPlan():
        raise BoulderError(
            PLAN_INVALID,
            f"{source} holds no plan. Give JSON or TOML with steps, criteria or questions, "
            "or Markdown with those headings or a numbered list.",
        )
    return plan


def _syntax(text: str) -> str | None:
    if _JSON_START.match(text):
        return "json"
    return "toml" if _TOML_START.match(text) else None


def _load(syntax: str, text: str, source: str) -> ProposedPlan:
    load = load_json if syntax == "json" else load_toml
    return plan_in_table(load(text.encode(), PLAN_INVALID, source), source)


def _in_mixed(text: str, source: str) -> ProposedPlan:
    """A document among prose is the plan; the prose can still add questions to it."""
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
        raise BoulderError(PLAN_INVALID, f"{source} holds more than one plan. Keep one.")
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
            raise BoulderError(PLAN_INVALID, message)
        if count > _MOST_BLOCKS:
            message = f"{source} is over the limit of {_MOST_BLOCKS} blocks. Make it smaller."
            raise BoulderError("input.too_large", message)
        # Some models fence their whole answer.
        wrapped = count == 0 and block.language in ("", "markdown", "md", "text")
        if unwrap and wrapped and len(block.body) * 2 > len(text) - len(block.info) - 80:
            if not _syntax(block.body) and not plan_in_prose(block.prose, source).steps:
                yield Block(block.prose)
                yield from _blocks(block.body, source, unwrap=False)
                continue
            unwrap = False
        yield block


def _cut_document(prose: str) -> tuple[str, list[tuple[str, str]]]:
    """The prose without an unfenced plan in it, and that plan."""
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
    return any(part_named(key) in _TELLING for key in keys)
