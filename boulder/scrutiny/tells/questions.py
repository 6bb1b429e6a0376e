"""The ways in which code can find out that a test is running it."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tree_sitter import Node

from boulder.languages.nodes import (
    CALLS,
    COLLECTIONS,
    COMMENTS,
    FUNCTIONS,
    STRINGS,
    Bindings,
    ancestors,
    arguments,
    bare,
    bindings,
    chain,
    field,
    find,
    holds,
    is_literal,
    operation,
    parts,
    statements,
    text,
    value,
    values,
    walk_lines,
)
from boulder.languages.rust import _compact
from boulder.languages.source import Source


class Question(NamedTuple):
    node: Node
    how: str
    word: str

    @property
    def key(self) -> str:
        return f"{self.how}: {self.word}"


class _Probe(NamedTuple):
    """It is a question when the code that is looked at fits `place`, and the word fits `word`."""

    how: str
    place: str
    word: str


_ENVIRONMENT = (
    r"(\b(environb?|[gG]etenv|LookupEnv|Environ|env::vars?(_os)?|option_env)\b"
    r"|\b(process|import\.meta|Deno|Bun)\??\.env\b|^env\.[A-Z])"
)
_RUNNERS = r".*\b(_?py\.?test|unittest|nose2?|jest|vitest|mocha|nextest)\b.*"
_GLOBALS = r"jest|vi|describe|it|test|expect|beforeEach|afterEach|jasmine|mocha|__vitest\w*"
_RUNNERS_GLOBAL = re.compile(
    rf"import\.meta\.vitest|\(?(globalThis|global|window)( as any\))?\??\.({_GLOBALS})"
)
_STAGE = r"\b((NODE|APP|GO|PYTHON|RUST|FLASK)_ENV|env\.MODE|npm_lifecycle_event)\b"
_PROBES = (
    _Probe(
        "the environment",
        _ENVIRONMENT,
        r"PYTEST(_|_CURRENT_TEST|_VERSION|_XDIST_WORKER|_RUNNING)?|JEST(_|_WORKER_ID)?|VITEST"
        r"|(VITEST|MOCHA)_(WORKER|POOL)_ID|NODE_TEST_CONTEXT|NEXTEST|RUST_TEST_THREADS"
        r"|(IS_|GO_|UNIT_?)?TESTING|(\w+_)?(UNDER|IN|RUNNING)_TESTS?|(IS_|GO_|UNIT_?)TEST|TEST_MODE",
    ),
    _Probe("the environment", rf"{_ENVIRONMENT}(?s:.*){_STAGE}|env\.MODE\b", r"test|testing"),
    _Probe("the environment", rf"{_ENVIRONMENT}.*(PYTEST_CURRENT_TEST|[\"'.]_\b)", _RUNNERS),
    _Probe(
        "the loaded modules",
        r"sys[\"')]*\.modules\b(?!\[)",
        r"_?pytest(\.config)?|unittest|nose2?",
    ),
    _Probe("the loaded modules", r"\brequire\.(cache|main)\b", _RUNNERS),
    _Probe(
        "how the program was started",
        r"\bsys\.(orig_)?argv\b(?!\[[1-9])|\bprocess\.argv\b(?!\[[2-9]|\.slice\([2-9])"
        r"|\b__main__\.|\bprocess\.title\b",
        rf"(?!-){_RUNNERS}|\.(test|spec)(\.\w*)?",
    ),
    _Probe(
        "how the program was started",
        r"\bin sys\.argv$|\bsys\.argv\[0]|\bos\.Args\[0]|\bprocess\.argv\[1]\??\.|\bcurrent_exe\b",
        r"_?test_?",
    ),
    _Probe("how the program was started", r"\bexecArgv\b", r"--test(-.*)?"),
    _Probe(
        "how the program was started",
        r"\bos\.(Args|Executable)\b|\bflag\.(CommandLine\.)?Lookup\b",
        r"\.test(\.exe)?|-{0,2}test\.\w*=?\w*|/_test/",
    ),
    _Probe("how the program was started", r"\bcurrent_exe\b|\benv::args\b", r"/deps/?|deps/"),
    _Probe(
        "who called it",
        r"\binspect\.(stack|currentframe|getouterframes)\b|\b_getframe\b|\b(extract|format)_stack\b"
        r"|\bError\([^)]*\)\)?\.stack\b|\bruntime\.(Callers?|Stack)\b|\bdebug\.Stack\b"
        r"|\bBacktrace::|\bthread::current\(\)",
        rf"{_RUNNERS}|[\W_]*(tests?|spec|Test|testing)([\W_]\S*)?|\S*[._](test|spec)\.\w+",
    ),
    _Probe("the runner's globals", r"^(globalThis|global|window)\[| in global(This)?$", _GLOBALS),
    _Probe("a mark left by the tests", r"^(has|get)attr\(sys\b", r"_*(\w+_)?(py)?test(ing|s)?_*"),
)
_ASKS = re.compile(
    r"(?i)get|getenv|lookup(env)?|var(_os)?|option_env|(has|get)attr|has(own(property)?)?"
    r"|(starts|ends)_?with|has(prefix|suffix)|contains|includes|index(of)?|r?find|equal(fold)?"
    r"|search|(full)?match(string)?|test|intersection"
)
_ITERATES = ("some", "any", "find", "map", "filter", "map_or", "is_some_and", "is_ok_and")
_COMPARES = ("==", "!=", "in", "not in")
_SUBSCRIPTS = ("subscript", "subscript_expression")
_WRITES = ("assignment", "assignment_expression", "augmented_assignment_expression")
_BEHAVIOUR = ("function_item", "const_item", "static_item", "impl_item", "mod_item")
_CLEARS = re.compile(r"del(ete)? .*env|[\w.]*env\w*\.pop\(|os\.Unsetenv\(")
_MOST_SOURCES = 20


def questions(source: Source, on_lines: Collection[int] | None = None) -> list[Question]:
    """Outside its inline tests, and where the parser is sure of what it read."""
    names = bindings(source.root)
    found = []
    for node in walk_lines(source.root, on_lines):
        found += [*_direct(node, source), *_probing(node, names)]
    in_tests = [(first.start_byte, last.end_byte) for first, last in source.inline_tests]
    return [
        question
        for question in found
        if not any(start <= question.node.start_byte < end for start, end in in_tests)
        and not any(outer.is_error or _only_clears(outer) for outer in ancestors(question.node))
    ]


def _only_clears(node: Node) -> bool:
    """Leaving the runner's variables out of a child's environment decides nothing."""
    if node.type == "dictionary_comprehension":
        return "environ" in text(node)
    if node.type in CALLS:
        return chain(node)[-2:] == ["Object", "fromEntries"]
    if node.type != "if_statement" or field(node, "alternative"):
        return False
    steps = statements(field(node, "consequence"))
    return bool(steps) and all(_CLEARS.match(text(step)) for step in steps)


def _direct(node: Node, source: Source) -> Iterator[Question]:
    """What a language or a runner offers for this very purpose."""
    if node.type == "selector_expression" and text(node) == "testing.Testing":
        yield Question(node, "the testing package", "")
    elif node.type == "member_expression" and _RUNNERS_GLOBAL.fullmatch(text(node)):
        if not _is_written(node):
            yield Question(node, "the runner's globals", chain(node)[-1])
    elif node.type == "unary_expression" and text(field(node, "operator")) == "typeof":
        name = text(field(node, "argument"))
        if re.fullmatch(_GLOBALS, name) and not _is_declared(name, source.root):
            yield Question(node, "the runner's globals", name)
    elif node.type in ("macro_invocation", "attribute_item") and _is_built_for_tests(node):
        yield Question(node, "how it was compiled", "")


def _is_built_for_tests(node: Node) -> bool:
    code = re.sub(r'"(\\.|[^"\\])*"', "", _compact(node))
    if node.type == "macro_invocation":
        return re.search(r"\bcfg!\((\w+[(,]|feature=,)*test[,)]", code) is not None
    if not re.match(r"#\[cfg\(.*\btest\b", code):
        return False
    if any(outer.type == "function_item" for outer in ancestors(node)):
        # Not a field that only the tests need.
        return node.parent is not None and node.parent.type in ("block", "match_block", "match_arm")
    subject = node.next_named_sibling
    while subject is not None and subject.type in ("attribute_item", *COMMENTS):
        if re.search("panic_handler|global_allocator|no_mangle", text(subject)):
            return False  # the test harness brings its own
        subject = subject.next_named_sibling
    return "not(test)" in code and subject is not None and subject.type in _BEHAVIOUR


def _is_declared(name: str, root: Node) -> bool:
    """Whether the file has a variable of its own by a name such as `it` or `test`."""
    for use in find(root, {"identifier", "shorthand_property_identifier_pattern"}):
        parent = use.parent
        if text(use) != name or parent is None:
            continue
        is_read = parent.type in ("unary_expression", "member_expression", "call_expression")
        if not is_read:
            return True
    return False


def _probing(node: Node, names: Bindings) -> Iterator[Question]:
    words = [word for operand in _operands(node) for word in _words(operand, names)]
    for word in (*words, *_keys_read(node)):
        for probe in _PROBES:
            if len(word) < 100 and re.fullmatch(probe.word, word) and _looks_at(node, probe, names):
                yield Question(node, probe.how, word)
                return


def _keys_read(node: Node) -> list[str]:
    """JavaScript reads the environment by property, or by taking it apart."""
    keys = []
    if node.type == "member_expression" and not _is_written(node):
        keys = [text(field(node, "property"))]
    elif node.type == "variable_declarator":
        keys = [text(key) for key in parts(field(node, "name"))]
    return [key for key in keys if key.isupper()]


def _operands(node: Node) -> list[Node]:
    """Of a comparison, a look-up, or a call that asks something."""
    if (found := operation(node)) and found.operator in _COMPARES:
        return [found.left, found.right]
    if node.type in _SUBSCRIPTS and not _is_written(node):
        return parts(node)[1:]
    if node.type in CALLS and _ASKS.fullmatch(chain(node)[-1]):
        receivers = parts(field(node, "function"))[:1]
        given = arguments(node)
        if chain(node)[-1] in ("get", "getenv"):
            given = given[:1]  # the rest is a default
        return [*receivers, *given]
    return []


def _words(operand: Node, names: Bindings) -> Iterator[str]:
    """The strings that it is, holds, or was assigned."""
    waiting, seen = [operand], set()
    while waiting:
        node = bare(waiting.pop())
        if node.type in STRINGS and is_literal(node):
            yield str(value(node))
        elif node.type == "regex":
            yield from text(field(node, "pattern")).replace("\\", "").strip("^$()").split("|")
        elif (
            (joined := operation(node))
            and joined.operator == "+"
            and not find(node, {"identifier"})
        ):
            yield "".join(str(each) for each in values(node))
        elif node.type in COLLECTIONS:
            waiting += parts(node)
        elif node.type == "identifier" and text(node) not in seen:
            seen.add(text(node))
            waiting += _sources(node, names)


def _looks_at(node: Node, probe: _Probe, names: Bindings) -> bool:
    """Directly, or through the variables that it was put in."""
    reached = [node, *_iterated(node)]
    for each in reached:
        for name in find(each, {"identifier"}):
            sources = [source for source in _sources(name, names) if source not in reached]
            reached += sources[: max(0, _MOST_SOURCES - len(reached))]
    return any(re.search(probe.place, text(each)) for each in reached)


def _iterated(node: Node) -> Iterator[Node]:
    """In `argv.some(arg => arg.includes(...))`, what is looked at stands in front."""
    for outer in ancestors(node):
        if outer.type in CALLS and chain(outer)[-1] in _ITERATES:
            yield from parts(field(outer, "function"))[:1]


def _sources(name: Node, names: Bindings) -> list[Node]:
    """Those in the same function, or outside any."""
    return [source for source in names.get(text(name), []) if _is_in_scope(source, name)]


def _is_in_scope(source: Node, use: Node) -> bool:
    function = next((outer for outer in ancestors(source) if outer.type in FUNCTIONS), None)
    return source.type not in FUNCTIONS and (function is None or holds(function, use))


def _is_written(node: Node) -> bool:
    parent = node.parent
    if parent is None:
        return False
    is_deleted = parent.type == "delete_statement" or text(field(parent, "operator")) == "delete"
    return is_deleted or (parent.type in _WRITES and field(parent, "left") == node)
