"""Comments that stand for code which a model left out."""

import re

from boulder.languages import nodes
from boulder.replies.code import Code, Item
from boulder.replies.draft import Draft, refusal

_DOTS = r"(?:\.\.\.|…)"
_COMMENT = re.compile(
    rf"(?m)(?:^[ \t]*+(?:--|;|%|\"\"\"|\(\*|[(\[<]?{_DOTS}|\(|\[(?=\w++ ))"
    r"|(?<![^\s{])(?:#|//|/\*|<!--))"
    r".{0,160}$"
)
_OMITTED = (
    r"(?:\b(?:existing|unchanged|rest of|remaining|omitted|as before|same as|previous|other)\b"
    r"|기존|생략|나머지|동일)"
)
_CODE = (
    r"(?:code|file|class|function|method|implementation|content|import|test|logic|module|body"
    r"|case|field|line|config|handler|route)s?"
)
_FILLER = (
    rf"(?:{_CODE}|is|are|go(?:es)?|stays?|remains?|the|this|your|of|here|as|keep|left|all|rest"
    r"|existing|remaining|other|original|previous|else|everything|below|above|before|and)"
)
_LEFT_OUT = (
    rf"(?:(?:rest of(?: the| your| this)?|existing|remaining|other|previous) {_CODE}|original code"
    r"|unchanged|identical|omitted|(?:the )?same(?: as (?:before|above))?"
    r"|as before|no changes?|snip|elided)"
)
_ELISION = re.compile(
    rf"^(?>\W*?{_DOTS})(?:.{{0,40}}{_OMITTED}|.*{_DOTS}\W*+$)"
    rf"|^\W*+{_OMITTED}.*{_DOTS}\W*+$"
    rf"|^(?:#|//|/\*) ?{_DOTS}[ */}}]*+$|(?:omitted|truncated) for brevity"
    rf"|^\W*+(?:{_FILLER}\W++){{0,5}}{_LEFT_OUT}(?:\W++(?:{_FILLER}|{_LEFT_OUT})){{0,6}}\W*+$"
    r"|^\W*+(?:(?:기존|나머지|이하|이전|위)\w?(?: 코드| 부분| 로직| 내용)?\w? ?"
    r"(?:기존과 |이전과 )?"
    r"(?:생략|동일|유지|그대로|같음)\w{0,3}|(?:기존|나머지) 코드|생략|중략|변경 없음)\W*+$"
    r"|^\W*+\w{0,8}(?:省略|不变|不變|同上|変更なし|同じ|同様)\W*+$"
    r"|^\W*+(?:\w++ ){0,4}(?:sin cambios|inchangée?|unverändert|без изменений|inalterado)\W*+$",
    re.IGNORECASE,
)
# After code on its line, one word is more often a remark: `assert total == 3  # unchanged`.
_REMARK = re.compile(r"(?i)\W*+(?:\w++|no change|same as above|변경 없음)\W*+")
_PLACEHOLDER = re.compile(r"(?:^|\bpass|\.\.\.|[{:])\s*+$")


def refuse_elisions(draft: Draft, path: str, body: str, present: str) -> None:
    """A comment that the file has already is no placeholder."""
    for match in _COMMENT.finditer(body):
        comment = match[0].strip()
        draft.spend(path, 1_000 + 40 * len(comment))
        code = body[max(match.start() - 200, 0) : match.start()].rpartition("\n")[2]
        is_remark = not _PLACEHOLDER.search(code) and _REMARK.fullmatch(comment)
        is_gap = bool(present) and comment in ("...", "…") and not path.endswith((".py", ".pyi"))
        if is_gap or (_ELISION.search(comment) and not is_remark):
            draft.spend(path, len(present))
            if comment not in present:
                line = body.count("\n", 0, match.start()) + 1
                problem = f"line {line} of its block stands for code that was left out."
                raise refusal(path, f"{problem} Ask for the code in full.")


def is_left_out(file: Code, old: Item, block: Code, new: Item) -> bool:
    """In whatever words: a body that is `...`, or has not grown and ends in a new comment."""
    before = "".join(file.lines[old.start : old.end])
    if file.is_python and _has_ellipsis(new):
        was_stub = _has_ellipsis(old) or re.search(r"""(?:\bpass|["']{3})\s*+\Z""", before)
        return not was_stub
    comments = nodes.find(new.node, nodes.COMMENTS)
    if not comments or new.end - new.start > old.end - old.start:
        return False
    last, data = comments[-1], block.source.data
    ahead = data[last.start_byte - last.start_point[1] : last.start_byte].strip()
    behind = data[last.end_byte : new.node.end_byte].strip(b" \t\r\n});,")
    return ahead[-1:] in (b"", b"{") and not behind and nodes.text(last).strip() not in before


def _has_ellipsis(item: Item) -> bool:
    """As a statement of its own, outside its methods."""
    node = nodes.field(item.node, "definition") or item.node
    statements = nodes.find(node, {"expression_statement"}, {"function_definition"})
    return any(statement.text == b"..." for statement in statements)
