"""`Definitions:` beyond Python."""

import pytest

from boulder.errors import BoulderError
from boulder.handoff.replies.edits import edits_in

FILES = {
    "m.ts": """\
import { a } from "./a";

export interface Box {
  n: number;
}

/** Adds. */
export function add(x: string): string;
export function add(x: any) {
  return a(x);
}

export class Box {
  get size() {
    return 0;
  }

  set size(n) {
    throw n;
  }
}
""",
    "m.js": '"use strict";\n\nconst f = () => 1;\nlet p = 1, q = 2;\n\nmodule.exports = { f };\n',
    "m.go": """\
package m

import (
\t"fmt"
\t"strings"
)

const (
\tA = 1
\tB = 2
)

type T struct{}

// Name names it.
func (t T) Name() string {
\treturn strings.ToUpper(fmt.Sprint(A))
}

func Name() string { return fmt.Sprint(B) }
""",
    "m.rs": """\
use std::fmt::{self, Debug};

impl Debug for T {
    fn size(&self) -> u8 {
        0
    }
}

impl T {
    /// Its size.
    #[inline]
    pub fn size(&self) -> u8 {
        1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old() {}
}
""",
    "M.java": """\
package p;

public class M {
    M() {
        go(0);
    }

    int go(int n) {
        return 1;
    }

    int go(String s) {
        return 2;
    }
}
""",
}


def edit(label, code, ending="\n"):
    files = {path: text.replace("\n", ending).encode() for path, text in FILES.items()}
    (only,) = edits_in(f"Definitions: {label}\n```\n{code}\n```".encode(), files.get)
    return only


@pytest.mark.parametrize(
    ("label", "code", "changes"),
    [
        (
            "m.ts",
            'import { a, b } from "./a.js";\nexport function add(x: any) {\n  return b(x);\n}',
            {'a";\n': 'a";\nimport { b } from "./a.js";\n', "a(x)": "b(x)"},
        ),
        ("m.ts", "export interface Box {\n  n: string;\n}", {"n: number": "n: string"}),
        ("m.ts::Box.size", "get size() {\n  return 1;\n}", {"return 0": "return 1"}),
        (
            "m.js",
            'const fs = require("fs");\nconst f = () => fs;\nfunction g() {}',
            {
                "const f = () => 1": 'const fs = require("fs");\n\nconst f = () => fs',
                "module.": "function g() {}\n\nmodule.",
            },
        ),
        (
            "m.go::T.Name",
            'package m\nimport "os"\n// Name is new.\nfunc (t T) Name() string {\n'
            "\treturn os.Args[0]\n}",
            {
                '"strings"': '"os"',
                "names it": "is new",
                "strings.ToUpper(fmt.Sprint(A))": "os.Args[0]",
            },
        ),
        ("m.go", "const B = 3", {"B = 2": "B = 3"}),
        (
            "m.go",
            "const (\n\tC = iota\n\tD\n)\nfunc (t T) New() {}",
            {"(B) }\n": "(B) }\n\nconst (\n\tC = iota\n\tD\n)\n\nfunc (t T) New() {}\n"},
        ),
        (
            "m.rs",
            "use std::{fmt, io};\nimpl T {\n    pub fn size(&self) -> u8 {\n        2\n    }\n}",
            {"Debug};\n": "Debug};\nuse std::io;\n", " 1\n": " 2\n"},
        ),
        ("m.rs::T::new", "fn new() {}", {"1\n    }\n": "1\n    }\n\n    fn new() {}\n"}),
        (
            "m.rs",
            "fn f() {}\nmod tests {\n    use super::*;\n    #[test]\n    fn new() {}\n}",
            {
                "#[cfg": "fn f() {}\n\n#[cfg",
                "old() {}\n": "old() {}\n\n    #[test]\n    fn new() {}\n",
            },
        ),
        (
            "M.java",
            "import java.util.List;\nint go(String t) {\n    return 3;\n}",
            {"p;\n": "p;\n\nimport java.util.List;\n", " s)": " t)", "return 2": "return 3"},
        ),
        ("M.java::M", "M() {\n    go(1);\n}", {"go(0)": "go(1)"}),
        ("M.java", "private int n = 1;", {"2;\n    }\n": "2;\n    }\n\n    private int n = 1;\n"}),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_only_the_named_definitions_change(label, code, changes, ending):
    expected = FILES[label.partition("::")[0]]
    for old, new in changes.items():
        expected = expected.replace(old, new)
    result = edit(label, code, ending)
    assert result.after.decode() == expected.replace("\n", ending)
    assert not result.replaces_whole


def test_a_class_that_drops_methods_is_flagged():
    assert edit("M.java", "public class M {\n    M() {\n    }\n}").replaces_whole


@pytest.mark.parametrize(
    ("label", "code", "cause"),
    [
        ("m.ts", "export function add(x {", "not valid TypeScript"),
        ("m.ts", 'import { a } from "./b";\nconst c = a;', "imports a from somewhere else"),
        ("m.ts", "export function add(x: any) {\n  // resten som før\n}", "left out"),
        ("m.js", "let p = 3;", "shares a line"),
        ("m.js", "const f = 2;\nf();", "line 2 .* no definition"),
        ("m.go", "package other\nconst B = 3", "line 1"),
        ("m.go", "func Name() string { /* unchanged */ }", "left out"),
        ("m.rs::T.size", "fn size(&self) -> u8 { 2 }", "several"),
        ("m.rb", "def f; end", "only for Python"),
    ],
)
def test_what_could_break_the_file_is_refused(label, code, cause):
    with pytest.raises(BoulderError, match=cause):
        edit(label, code)
