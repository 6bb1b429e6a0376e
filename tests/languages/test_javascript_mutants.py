"""JavaScript's mutants: which there are, and that a switch does just what its plain edit does."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from boulder.checks import probes
from boulder.languages.language import edited
from boulder.languages.nodes import walk
from boulder.languages.source import parse

CODE = """
class Shape { constructor() { this.kind = 'shape' } }
class Box extends Shape {
  constructor(size) {
    super()
    this.size = size * 2 // a comment
  }
  *sides() { for (let at = 0; at < 2; at++) yield this.size + at }
}
const half = async (n) => ({ 1: await n / 2 })
async function rate(n) {
  'use strict'
  console.log('got', n + 1)
  var n = n
  if (n < 0) throw new TypeError(`${n - 1} is too low`)
  else if (n > 1 && n < 10 && n % 2 || n === 4) return[typeof this, arguments.length]
  const seen = []
  ;[n].forEach((each) => { seen.push(each >= 2 && 'many') })
  seen.push(await half(n))
  return [...new Box(n).sides(), ...seen]
}
"""
# Prints what each script makes of a range of inputs, with that mutant on.
DRIVER = """
const { Run, install, switchTo } = require('./probes/node_switches.cjs');
install();
(async () => {
  for (const [code, mutant] of require('./scripts.json')) {
    const rate = new Function('console', `${code}; return rate`)({ log() {} });
    const results = [];
    switchTo(new Run(mutant, () => {}));
    for (let n = -1; n < 12; n++) results.push(await rate(n).catch((error) => error.name));
    console.log(JSON.stringify(results));
  }
})();
"""


def mutants_of(source):
    functions = filter(source.syntax.function_name, walk(source.root))
    return [mutant for function in functions for mutant in source.syntax.mutants(function)]


@pytest.fixture
def behaviours(tmp_path, needs):
    needs("node")
    shutil.copytree(Path(probes.__file__).parent, tmp_path / "probes")
    (tmp_path / "options.json").write_text('{"presumed": {}}')

    def run(scripts):
        listed = [(code.decode(), number) for code, number in scripts]
        (tmp_path / "scripts.json").write_text(json.dumps(listed))
        return subprocess.check_output(["node", "-e", DRIVER], cwd=tmp_path, text=True).splitlines()

    return run


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_each_switch_does_what_its_edit_does(behaviours, line_end):
    source = parse("a.js", CODE.replace("\n", line_end).encode())
    switches = dict(enumerate(mutants_of(source), 1))
    [code] = source.syntax.switched({"a.js": (source.root, source.data, switches)}).values()
    plain = [edited(source.data, filter(None, [each.edit])) for each in switches.values()]
    right, *edits = behaviours((each, 0) for each in [source.data, *plain])
    control, *switched = behaviours((code, number) for number in [0, *switches])
    assert control == right
    for mutant, by_edit, by_switch in zip(switches.values(), edits, switched, strict=True):
        is_seen = b"kind" not in mutant.function.text
        assert by_switch == by_edit if mutant.edit else (by_switch != right) == is_seen, mutant
    assert len({mutant.kind for mutant in switches.values()}) == 10


def test_logging_messages_types_keys_and_defaults_get_no_mutants():
    code = """function f(a: 1 | 2 = 1) {
      console.log(a + 1); const b = { 7: a as 1 }
      throw new Error('x'.repeat(a - 1))
    }"""
    kinds = [mutant.kind for mutant in mutants_of(parse("a.ts", code.encode()))]
    assert kinds == ["result", "error", "guard"]


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("export default function () { return [1].map((n) => n) }", ["the exported function"]),
        ("module.exports = function own() { return 1 }", ["own"]),
        ("Cart.prototype.add = function inner() {}", ["add"]),
        ("export const View = memo(() => <b>{1}</b>)", ["View"]),
        ("app.get('/', (request) => 1)", ["get"]),
        ("class A { constructor() {} b = () => 1; get c() {} }", ["A", "b", "c"]),
        ("const a = { b() {}, 'c': () => 1 }", ["b", "c"]),
    ],
)
def test_a_function_is_named_as_tests_call_it(code, names):
    source = parse("a.tsx", code.encode())
    assert list(filter(None, map(source.syntax.function_name, walk(source.root)))) == names
