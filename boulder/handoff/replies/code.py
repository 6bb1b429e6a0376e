"""Source as lines and named items, and the signs that it is broken or that a part is left out."""

import ast
import re
import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from tree_sitter import Node

from boulder.handoff.replies.draft import Draft, refusal
from boulder.languages import language_of, nodes
from boulder.languages import source as syntax
from boulder.languages.nodes import STRINGS
from boulder.languages.python import is_docstring

_PYTHON_IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
_OTHER_IMPORTS = ("import_declaration", "use_declaration", "extern_crate_declaration")
_PREAMBLE = ("package_clause", "package_declaration", "hash_bang_line", "inner_attribute_item")
_BODIES = ("module", "program", "source_file", "block")
_NAMESPACES = {"interface": "type", "type": "type", "module": "module", "macro": "macro"}
_COMMENT_STARTS = ("# ", "//", "/*", "*")
_DOTTED = re.compile(r"([ \t]*+(?:async )?def )([\w.]+)\.(?=\w++\()")
_WRAPPER = "BoulderMembers"


@dataclass(eq=False)
class Item:
    """A definition on a slice of lines. Its role tells it from others of the same name."""

    kind: str
    name: str
    owner: str
    role: str
    start: int
    end: int
    node: Node
    is_alone: bool  # on its lines
    is_member: bool = False
    members: list["Item"] = field(default_factory=list)

    @property
    def path(self) -> str:
        return f"{self.owner}.{self.name}".lstrip(".")

    @property
    def declaration(self) -> Node:
        """Return its node without Python's decorators."""
        return nodes.field(self.node, "definition") or self.node


class Code:
    """Parsed source, with its outermost items and with every item at any depth."""

    def __init__(self, draft: Draft, path: str, text: str) -> None:
        draft.spend(path, 10_000 + 40 * len(text) + 1_500 * text.count("\n"))
        source = syntax.parse(path, text.encode(errors="replace"))
        if source is None:
            raise refusal(path, "definitions are read in up to 1 MiB. Send a diff.")
        self.source = source
        self.is_python = source.language == "python"
        self.lines: list[str] = re.findall(r"[^\n]*+\n|[^\n]++", text)
        self.statements = nodes.parts(source.root)
        self.everything = [self._item(each) for each in source.definitions]
        self.items = _nested(self.everything)
        counts = Counter(item.node for item in self.everything)
        self.shared = {node for node, count in counts.items() if count > 1}  # `let a = 1, b = 2`

    def top(self, item: Item) -> int:
        """Return an item's first line, or that of the comment on top of it."""
        return self.comment_above(item.start)

    def comment_above(self, start: int) -> int:
        while start and self.lines[start - 1].lstrip().startswith(_COMMENT_STARTS):
            point = (start - 1, len(self.indent(start - 1)))
            node = self.source.root.descendant_for_point_range(point, (point[0], point[1] + 1))
            if node is not None and node.type not in nodes.COMMENTS:
                node = node.parent
            if node is None or node.type not in nodes.COMMENTS:
                break
            if node.start_point[1] != len(self.indent(node.start_point[0])):
                break
            if node.start_point[1] > len(self.indent(start)):
                break
            start = node.start_point[0]
        return start

    def indent(self, at: int) -> str:
        line = self.lines[at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def moved(self, item: Item, start: int, indent: str) -> list[str]:
        """Return an item's lines at another indent, with no endings. A string's lines stay."""
        strings = nodes.find(item.node, STRINGS)
        in_string = {at for string in strings for at in nodes.lines(string)[:-1]}
        own = self.indent(item.start)
        lines = []
        for at in range(start, item.end):
            line = self.lines[at].rstrip("\r\n")
            if at not in in_string and line.strip() and line.startswith(own):
                line = indent + line[len(own) :]
            lines.append(line)
        return lines

    def loose_line(self) -> int | None:
        """Return the line of the first statement that is no definition and no import."""
        rows = {row for item in self.items for row in range(item.start, item.end)}
        for node in self.statements:
            is_group = self.source.language == "go" and node.type.endswith("_declaration")
            is_known = is_import(node) or is_preamble(node) or node.type == "empty_statement"
            if not (is_known or is_group or node.start_point[0] in rows):
                return nodes.first_line(node)
        return None

    def _item(self, found: syntax.Definition) -> Item:
        data = self.source.data
        before = data[data.rfind(b"\n", 0, found.start_byte) + 1 : found.start_byte]
        after = data[found.end_byte : found.end_byte + 200].partition(b"\n")[0]
        is_alone = not before.strip() and bool(re.match(rb"[\s;,]*+(?:$|#|//|/\*)", after))
        node = _last_node(self.source.root, found)
        role = _NAMESPACES.get(found.kind, "") + _role(self.source.language, found, node)
        owner = ".".join(found.parents)
        lines = found.line - 1, found.end_line
        return Item(found.kind, found.name, owner, role, *lines, node, is_alone)


def block_code(draft: Draft, path: str, text: str) -> Code:
    """Parse a reply's block, which may hold methods with no class around them."""
    block = Code(draft, path, text)
    if block.is_python:
        block = _python_block(draft, path, block)
    elif block.source.is_broken or block.loose_line():
        block = _members_block(draft, path, block) or block
    if block.source.is_broken:
        raise refusal(path, f"its block is not valid {language_of(path)}{_where(block.source)}.")
    return block


def holds_only_definitions(draft: Draft, path: str, text: str) -> bool:
    """Return whether Python has only functions, classes and imports, or refuse it."""
    block = block_code(draft, path, text)
    kinds = ("function_definition", "class_definition", "decorated_definition")
    return bool(block.statements) and all(
        node.type in kinds or is_import(node) for node in block.statements
    )


def refuse_if_broken(draft: Draft, path: str, before: str, after: str, what: str) -> None:
    """Refuse a change after which a file no longer parses."""
    if not before or not syntax.can_parse(path):
        return
    draft.spend(path, 40 * len(before + after))
    if (where := _fault(path, after)) is not None and _fault(path, before) is None:
        raise refusal(path, f"{what} is not valid {language_of(path)}{where}.")


def refuse_unless_valid(path: str, file: Code) -> None:
    if file.source.is_broken:
        problem = f"the file is not valid {language_of(path)}{_where(file.source)}."
        raise refusal(path, f"{problem} Send a diff.")


def _fault(path: str, text: str) -> str | None:
    """Return where the source is broken, or None. Python's parser is stricter than tree-sitter."""
    source = syntax.parse(path, text.encode(errors="replace"))
    if source is None:
        return None
    if source.language != "python":
        return _where(source) if source.is_broken else None
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source.data.decode("utf-8-sig"))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return f" (line {getattr(error, 'lineno', None) or 1})"
    return None


def _where(source: syntax.Source) -> str:
    node = source.root
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return f" (line {nodes.first_line(node)})"


def _python_block(draft: Draft, path: str, block: Code) -> Code:
    """Read a block whose methods may be indented, or written as `def Class.method(`."""
    owners: dict[int, str] = defaultdict(str)
    if block.source.is_broken:
        lines = list(block.lines)
        for at, line in enumerate(lines):
            if dotted := _DOTTED.match(line):
                owners[at], lines[at] = dotted[2], dotted[1] + line[dotted.end() :]
        block = Code(draft, path, "".join(lines))
    for item in block.items:
        item.owner = owners[item.declaration.start_point[0]]
        item.is_member = bool(block.indent(item.start))
    return block


def _members_block(draft: Draft, path: str, block: Code) -> Code | None:
    """Read a block as the inside of a class, or return None."""
    imports = [nodes.last_line(node) for node in block.statements if is_import(node)]
    at = max(imports, default=0)
    text = "".join([*block.lines[:at], f"class {_WRAPPER} {{\n", *block.lines[at:], "\n}\n"])
    wrapped = Code(draft, path, text)
    if wrapped.source.is_broken or [item.name for item in wrapped.items] != [_WRAPPER]:
        return None
    (wrapper,) = wrapped.items
    wrapped.items = wrapper.members
    wrapped.statements[-1:] = nodes.parts(nodes.field(wrapper.node, "body"))
    for item in wrapped.items:
        item.owner, item.is_member = "", True
    return wrapped


def _nested(items: list[Item]) -> list[Item]:
    outermost: list[Item] = []
    around: list[Item] = []
    for item in items:
        while around and not (
            item.node != around[-1].node and nodes.holds(around[-1].node, item.node)
        ):
            around.pop()
        (around[-1].members if around else outermost).append(item)
        around.append(item)
    return outermost


def _last_node(root: Node, found: syntax.Definition) -> Node:
    """Return a definition's own node, after any attributes that stand before it."""
    chosen = root.descendant_for_byte_range(found.end_byte - 1, found.end_byte) or root
    for node in nodes.ancestors(chosen):
        if node.start_byte < found.start_byte or node.end_byte > found.end_byte:
            break
        if node.type not in _BODIES:
            chosen = node
    return chosen


def _role(language: str, found: syntax.Definition, node: Node) -> str:
    text = nodes.text(node)
    if found.kind == "impl":
        return "".join(f"impl{nodes.text(nodes.field(node, 'trait'))}".split())
    if language == "java" and found.kind == "method":
        declared = nodes.parts(nodes.field(node, "parameters"))
        types = [nodes.text(nodes.field(each, "type") or each) for each in declared]
        return "".join(f"({','.join(types)})".split())
    if language == "javascript" and found.kind in ("function", "method"):
        words = [child.type for child in node.children if child.type in ("get", "set", "static")]
        if nodes.find(node, {"function_signature", "method_signature"}, {"statement_block"}):
            return "overload"
        return " ".join(words)
    if found.name == "_":  # many share this name, so their heads tell them apart
        return "".join(text.partition("):")[0].split())
    marks = [nodes.text(each) for each in nodes.parts(node) if each.type == "decorator"]
    words = re.findall(r"(?m)[@.](overload|setter|deleter)$", "\n".join(marks))
    return "".join(words[:1])


_DOTS = r"(?:\.\.\.|…)"
_ANY_COMMENT = re.compile(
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
    """Refuse a comment that stands for left-out code, unless the file has it already."""
    for match in _ANY_COMMENT.finditer(body):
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
    """Return whether a body is `...`, or has not grown and ends in a new comment."""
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
    """Return whether `...` is a statement of the item itself, outside its methods."""
    statements = nodes.find(item.declaration, {"expression_statement"}, {"function_definition"})
    return any(statement.text == b"..." for statement in statements)


def is_import(node: Node) -> bool:
    if node.type == "export_statement":
        return nodes.field(node, "source") is not None
    return node.type in (*_PYTHON_IMPORTS, *_OTHER_IMPORTS)


def is_preamble(node: Node) -> bool:
    """Return whether it stays above the imports: a package's name, a docstring, a directive."""
    return node.type in _PREAMBLE or is_docstring(node)
