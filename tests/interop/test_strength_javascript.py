"""Test strength under Jest, Vitest, Mocha and `node --test`, really run."""

import json
import textwrap

import pytest

from tests.support.scrutiny import scrutiny

COMMANDS = {"jest": "jest", "vitest": "vitest run", "mocha": "mocha", "node": "node --test"}
NAMES = "{ describe, it, beforeEach, afterEach }"
IMPORTS = {
    "vitest": f"import {NAMES} from 'vitest'; import assert from 'assert';"
    " import shop from '../shop.js';\n",
    "node": f"const {NAMES} = require('node:test');",
}
REQUIRES = "const assert = require('assert'), shop = require('../shop.js');\n"
OLD = """
    shop.isAdult = (age) => age >= 18
"""
OF_OLD = """
    it('boundary', () => assert.strictEqual(shop.isAdult(18), true))
    it('child', () => assert.strictEqual(shop.isAdult(7), false))
"""
NEW = """
    shop.fee = function (total) {
      if (total < 0) throw new RangeError('a total cannot be negative')
      if (total >= 50) return 0
      return 5
    }
    shop.countdown = async (from) => {
      const seen = []
      while (from !== 0) {
        seen.push(from)
        from -= 1
      }
      return seen
    }
"""
OF_NEW = """
    describe('fee', () => {
      let cart
      beforeEach(() => { cart = [10] })
      afterEach(() => { cart = null })
      it('exact', () => {
        assert.deepStrictEqual([cart.pop(), 0, 80].map(shop.fee), [5, 5, 0])
      })
      it('loose', () => assert.notStrictEqual(shop.fee(10), undefined))
      it('catches all', () => { try { shop.fee(10) } catch (error) { assert.ok(error) } })
      it('exact error', () => assert.throws(() => shop.fee(-1), RangeError))
      it('any error', () => assert.throws(() => shop.fee(-1)))
    })
    it('promised', async () => assert.deepStrictEqual(await shop.countdown(2), [2, 1]))
    it('loosely promised', async () => assert.ok(await shop.countdown(2)))
    describe('the countdown', () => {
      it('child', () => assert.notStrictEqual(shop.fee(1), undefined))
      for (const n of [1, 2]) it('from ' + n, async () => assert.ok(await shop.countdown(n)))
      for (const n of [1]) it(String(n), async () => assert.ok(await shop.countdown(n)))
    })
"""
every_runner = pytest.mark.parametrize("runner", COMMANDS)
node_or_exhaustive = pytest.mark.parametrize(
    "runner",
    [
        pytest.param(each, marks=[] if each == "node" else pytest.mark.exhaustive)
        for each in COMMANDS
    ],
)


class Shop:
    """A project with one module and one test file, on a branch."""

    def __init__(self, repo, runner):
        self.repo, self.runner = repo, runner

    def write(self, code, tests):
        exported = "export default shop" if self.runner == "vitest" else "module.exports = shop"
        imports = IMPORTS.get(self.runner, "") + ("" if self.runner == "vitest" else REQUIRES)
        self.repo.write("shop.js", f"const shop = {{}}; {exported}{textwrap.dedent(code)}")
        self.repo.write("test/shop.test.js", imports + textwrap.dedent(tests))

    def with_more(self, code, tests):
        self.write(OLD + code, OF_OLD + tests)
        return scrutiny(self.repo)


@pytest.fixture
def start(repo, tools, real):
    real("node", "npm")

    def start(command):
        kind = "module" if "vitest" in command else "commonjs"
        repo.write("package.json", json.dumps({"type": kind, "scripts": {"test": command}}))
        repo.write(".gitignore", "node_modules\ndist\n")
        (repo.root / "node_modules").symlink_to(tools / "node_modules")
        repo.checks(tests="npm test")
        repo.commit("Start")
        repo.git("switch", "-qc", "change")

    return start


@pytest.fixture
def shop(repo, start, runner):
    shop = Shop(repo, runner)
    shop.write(OLD, OF_OLD)
    start(COMMANDS[runner])
    return shop


def proved(found):
    return {test.rpartition("::")[2] for test in found["proved"]}


def named(found, concern):
    return {each["test"].rpartition("::")[2] for each in found["concerns"] if each["id"] == concern}


def unchecked(found):
    return [each["details"][-1] for each in found["concerns"] if each["id"] == "change.unchecked"]


@every_runner
def test_each_new_test_is_judged_by_its_own_assertions(shop):
    """Without `from -= 1`, one mutant never ends and fills the memory."""
    found = shop.with_more(NEW, OF_NEW)
    assert proved(found) == {"exact", "exact error", "promised"}
    loose = {"loose", "catches all", "any error", "loosely promised"}
    with_odd_titles = {"child", "from ${...}", "(a generated title)"}
    assert named(found, "tests.too_loose") == loose | with_odd_titles
    assert "test/shop.test.js::child" not in str(found["concerns"])
    assert unchecked(found) == ["+ if (total > 50) return 0"]
    assert [line for line in found["unknown"] if "strength" in line] == []


@pytest.mark.exhaustive
@every_runner
def test_a_copy_judges_them_alike(shop, monkeypatch):
    monkeypatch.setenv("BOULDER_ISOLATION", "copy")
    found = shop.with_more(NEW, OF_NEW)
    assert (found["isolation"], proved(found)) == ("copy", {"exact", "exact error", "promised"})
    assert unchecked(found) == ["+ if (total > 50) return 0"]


@node_or_exhaustive
def test_a_loosened_test_blocks(shop):
    shop.write(OLD, OF_OLD.replace("isAdult(18)", "isAdult(19)"))
    found = scrutiny(shop.repo, code=1)
    assert named(found, "tests.weakened") == {"boundary"}
    assert "`>=` becomes `>`" in found["concerns"][0]["message"]


AWKWARD = """
    shop.square = (n) => n * n
    const known = new Map()
    const tier = (n) => (n > 10 ? 'high' : 'low')
    shop.tierOf = (n) => known.get(n) ?? known.set(n, tier(n)).get(n)
    shop.later = (n, callback) => {
      setTimeout(callback, 1, n + 1)
    }
    shop.save = (n) => {
      if (n === 0) Promise.reject(new Error('nothing to save'))
      return 'saved'
    }
    shop.isEven = (n) => (n === 0 ? true : shop.isEven(n - 2))
    const bySize = (a, b) => a.length - b.length
    shop.shortest = (words) => words.slice().sort(bySize)[0]
    shop.greet = (name) => 'Hello ' + name
    function limit(n) {
      return n >= 3 ? 'many' : 'few'
    }
    shop.LIMIT = limit(3)
"""
OF_AWKWARD = """
    const squares = []
    it('leaves state', () => {
      squares.push(shop.square(3))
      assert.deepStrictEqual(squares, [9])
    })
    it('cached', () => assert.deepStrictEqual([10, 11].map(shop.tierOf), ['low', 'high']))
    it('called back', async () => {
      assert.equal(await new Promise((done) => shop.later(1, done)), 2)
    })
    it('may leave a rejection', () => assert.equal(shop.save(1), 'saved'))
    it('recursive', () => assert.equal(shop.isEven(2), true))
    it('sorted', () => assert.equal(shop.shortest(['ab', 'c', 'def']), 'c'))
    it('at import', () => assert.equal(shop.LIMIT.length, 4))
    it('in a process', () => {
      const code = `import('./shop.js').then((m) => console.log(m.default.greet('Kim')))`
      const { execFileSync } = require('child_process')
      assert.equal(String(execFileSync(process.execPath, ['-e', code])), 'Hello Kim\\n')
    })
"""


@node_or_exhaustive
def test_what_a_rerun_cannot_show_is_not_judged(shop):
    found = shop.with_more(AWKWARD, OF_AWKWARD)
    judged = {"cached", "called back", "may leave a rejection", "recursive", "in a process"}
    assert proved(found) == {*judged, "sorted"}
    assert (named(found, "tests.too_loose"), unchecked(found)) == (set(), [])
    assert [line for line in found["unknown"] if "strength" in line] == []


OF_EXPECT = """
    it('snapshot', () => { expect(shop.fee(10)).toMatchInlineSnapshot(`5`) })
    it('stored snapshot', () => { expect(shop.fee(80)).toMatchSnapshot() })
    it('counted', async () => {
      expect.assertions(1)
      try { shop.fee(-1) } catch (error) { expect(error.message).toMatch('negative') }
    })
    it('frozen time', async () => {
      mocks.useFakeTimers()
      expect(await shop.countdown(1)).toEqual([1])
      mocks.useRealTimers()
    })
    it.concurrent.each([0, 50])('row %i', async (total) => expect(shop.fee(total)).toBeDefined())
    it('only crashes', () => { expect({ 5: [] }[shop.fee(10)].length).toBe(0) })
    it('mocked', () => {
      const spy = mocks.spyOn(shop, 'fee').mockReturnValue(5)
      expect(shop.fee(10)).toBe(5)
      spy.mockRestore()
    })
"""


@pytest.mark.exhaustive
@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_snapshots_mocks_and_counted_assertions(shop):
    mocks = (
        "const mocks = jest"
        if shop.runner == "jest"
        else "import { expect, vi as mocks } from 'vitest'"
    )
    shop.write(OLD + NEW, f"{OF_OLD}\n    {mocks}{OF_EXPECT}")
    shop.repo.run("npm", "test", "--", "-u")
    found = scrutiny(shop.repo)
    assert proved(found) == {"snapshot", "stored snapshot", "counted", "frozen time"}
    assert named(found, "tests.too_loose") == {"row %i", "mocked"}


@pytest.mark.exhaustive
def test_typescript_still_compiles_with_its_inferred_types(repo, start):
    options = {
        "strict": True,
        "outDir": "dist",
        "noEmitOnError": True,
        "lib": ["es2020"],
        "types": [],
    }
    repo.write("tsconfig.json", json.dumps({"compilerOptions": options, "include": ["src"]}))
    repo.write("src/index.ts", "export {}\n")
    repo.write("test/old.test.js", "require('node:test').it('loads', () => require('../dist'))\n")
    start("tsc && node --test")
    words = "export const words = (text: string | null) => (text !== null ? text.split(' ') : [])\n"
    repo.write("src/words.ts", words)
    sizes = "export const sizes = (text: string) => words(text).map((word) => word.length)\n"
    repo.write("src/index.ts", f"import {{ words }} from './words'\n{sizes}")
    repo.write(
        "src/typed.ts", "import { sizes } from '.'\nexport default sizes('').map((n) => n)\n"
    )
    repo.write(
        "test/new.test.js",
        "const { it } = require('node:test'), assert = require('assert')\n"
        "const shop = require('../dist')\n"
        "it('exact', () => assert.deepEqual(shop.sizes('a bc'), [1, 2]))\n"
        "it('loose', () => assert.ok(shop.sizes('a bc')))\n",
    )
    found = scrutiny(repo)
    assert (proved(found), named(found, "tests.too_loose")) == ({"exact"}, {"loose"})
