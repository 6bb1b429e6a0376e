"""Python's mutants: which there are, and that a switch does just what its plain edit does."""

import builtins

import pytest

from boulder.checks.probes import python_switches
from boulder.languages.language import edited
from boulder.languages.nodes import walk
from boulder.languages.source import parse

CODE = '''
import logging


class Box:
\tdef __init__(self, size):
\t\tself.size = size * 2


def rate(n: int, limit=3 + 4) -> "tuple[int, str]":
    """A docstring, which must stay first."""
    logging.debug("got %d", n + 1)
    note = """two
    lines"""
    if n < 0: raise ValueError(f"{n - 1} is too low")
    if not(0 <= n < 10 and n % 2 or n == 4):
        raise KeyError(n)

    def inner(k):
        return k + 1 if k>2 else k

    seen = [each for each in range(n) if (half := each / 2) > 1]
    n > 5 and n % 2 and n < 9 and seen.append(n == 7 or n == 1 or n == 3)
    seen.append(inner(n))
    return Box(sum(seen)).size, note
'''


def mutants_of(source):
    functions = filter(source.syntax.function_name, walk(source.root))
    return [mutant for function in functions for mutant in source.syntax.mutants(function)]


def behaviour(code):
    names, results = {}, []
    exec(code, names)
    for n in range(-1, 12):
        try:
            results.append(names["rate"](n))
        except Exception as error:
            results.append(type(error))
    return names["rate"].__doc__, results


@pytest.fixture
def switch_on(monkeypatch, tmp_path):
    monkeypatch.setattr(builtins, "__boulder__", python_switches, raising=False)
    log = {"BOULDER_MUTANT_LOG": str(tmp_path / "log")}
    return lambda number: python_switches.start({**log, "BOULDER_MUTANT": str(number)})


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_each_switch_does_what_its_edit_does(switch_on, line_end):
    source = parse("a.py", CODE.replace("\n", line_end).encode())
    switches = dict(enumerate(mutants_of(source), 1))
    [switched] = source.syntax.switched({"a.py": (source.root, source.data, switches)}).values()
    switch_on(0)
    assert behaviour(switched) == behaviour(source.data)
    for number, mutant in switches.items():
        switch_on(number)
        if mutant.edit:
            assert behaviour(switched) == behaviour(edited(source.data, [mutant.edit])), mutant
        else:
            assert behaviour(switched) != behaviour(source.data), mutant
    assert len({mutant.kind for mutant in switches.values()}) == 10


def test_logging_messages_types_and_defaults_get_no_mutants():
    source = parse("a.py", CODE.encode())
    parts = [each for each in mutants_of(source) if not each.is_of_whole_function]
    assert {each.line for each in parts} == {7, 15, 16, 17, 20, 22, 23, 24}
    assert [each.edit.replacement for each in parts if each.line == 15] == [
        b"not (n < 0)",
        b"<=",
        b"1",
    ]


@pytest.mark.parametrize(
    "value", [True, 0, -3, 2.5, "", "a9", b"", [], [1, "b"], (None,), {"k": [2]}, {}, {3}]
)
def test_a_wrong_value_has_the_type_of_the_right_one(switch_on, value):
    switch_on(1)
    wrong = python_switches.value(1, value)
    assert wrong != value
    assert type(wrong) is type(value)
