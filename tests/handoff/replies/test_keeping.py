"""A replaced definition keeps what no outline showed its author."""

import pytest

from boulder.handoff.replies.edits import edits_in

DOCUMENTED = '''\
@cache
def size(
    value: float | str,
    *rest: int,
    binary: bool = False,
    **more: "Any",
) -> str:
    """Format a size.

    >>> size(1)
    """
    return "old"
'''
SIGNATURE = 'value: float | str, *rest: int, binary: bool = True, new=1, **more: "Any"'
DOCSTRING = DOCUMENTED[DOCUMENTED.index('    """') : DOCUMENTED.index("    return")]


def replaced(path, file, code):
    data = file.encode(errors="surrogateescape")
    (edit,) = edits_in(f"Definitions: {path}\n```\n{code}\n```\n".encode(), {path: data}.get)
    return edit.after.decode(errors="surrogateescape")


CASES = {
    "python": (
        "m.py",
        DOCUMENTED,
        "def size(value, *rest, binary=True, new=1, **more):\n    # Why.\n    return 1",
        f"@cache\ndef size({SIGNATURE}) -> str:\n{DOCSTRING}    # Why.\n    return 1\n",
    ),
    "what it gives wins": (
        "m.py",
        DOCUMENTED,
        '@other\ndef size(value: int) -> int:\n    """New."""\n    return 1',
        '@other\ndef size(value: int) -> int:\n    """New."""\n    return 1\n',
    ),
    "one line": (
        "m.py",
        'def f(a: T) -> T:\n    """Doc."""\n    return a\n',
        "def f(a): return 2",
        'def f(a: T) -> T:\n    """Doc."""\n    return 2\n',
    ),
    "a constant": ("m.py", "LIMIT: Final[int] = 1\n", "LIMIT = 2", "LIMIT: Final[int] = 2\n"),
    "a class": (
        "m.py",
        'class A:\n    """Doc."""\n    n: int = 1\n\n    @property\n    def f(self) -> int:\n'
        '        """Of f."""\n        return 1\n',
        "class A:\n    n = 2\n\n    def f(self):\n        return 2",
        'class A:\n    """Doc."""\n    n: int = 2\n\n    @property\n    def f(self) -> int:\n'
        '        """Of f."""\n        return 2\n',
    ),
    "bytes that are not UTF-8": (
        "m.py",
        'def f():\n    """Caf\udce9."""\n    return 1\n',
        "def f():\n    return 2",
        'def f():\n    """Caf\udce9."""\n    return 2\n',
    ),
    "typescript": (
        "m.ts",
        "/** Doc. */\nexport function f<T>(a: T, b?: string, c: number = 1, ...d: T[]): T {\n"
        "  return a;\n}\n",
        "export function f(a, b, c = 2, ...d) {\n  return d[0];\n}",
        "/** Doc. */\nexport function f<T>(a: T, b?: string, c: number = 2, ...d: T[]): T {\n"
        "  return d[0];\n}\n",
    ),
    "an arrow": (
        "m.ts",
        "const f: Handler = (a: number): number => a;\n",
        "const f = (a) => a + 1;",
        "const f: Handler = (a: number): number => a + 1;\n",
    ),
    "members": (
        "m.ts",
        "class A {\n  /** Doc. */\n  @log()\n  f(a: number): void {\n    g(1);\n  }\n}\n",
        "class A {\n  f(a) {\n    g(2);\n  }\n}",
        "class A {\n  /** Doc. */\n  @log()\n  f(a: number): void {\n    g(2);\n  }\n}\n",
    ),
    "java": (
        "M.java",
        "class M {\n    /** Doc. */\n    @Override\n    int f() {\n        return 1;\n    }\n}\n",
        "int f() {\n    return 2;\n}",
        "class M {\n    /** Doc. */\n    @Override\n    int f() {\n        return 2;\n    }\n}\n",
    ),
    "rust": (
        "m.rs",
        "/// Doc.\n#[inline]\n#[must_use]\nfn f() -> u8 {\n    1\n}\n",
        "fn f() {\n    g();\n}",
        "/// Doc.\n#[inline]\n#[must_use]\nfn f() {\n    g();\n}\n",
    ),
}


@pytest.mark.parametrize(("path", "file", "code", "expected"), CASES.values(), ids=list(CASES))
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_what_a_reply_leaves_out_is_kept(path, file, code, expected, ending):
    assert replaced(path, file.replace("\n", ending), code) == expected.replace("\n", ending)
