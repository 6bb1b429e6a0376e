from textwrap import indent

import pytest

from tests.support.changes import changed, concerns_in

FILES = {
    "py": (
        "tests/test_{}.py",
        "from app import f, check_age\nfrom .kit import agree\n"
        "def same(a):\n    assert a\ndef build():\n    return 1\ndef test_it(fix):\n%s\n",
    ),
    "ts": (
        "test/{}.test.ts",
        "import { f } from '../src/f';\nimport { agree } from './kit';\n"
        "const same = (a) => { expect(a).toBe(1) };\ntest('it', async (t) => {\n%s\n});\n",
    ),
    "go": ("{}_test.go", "package a\nfunc TestIt(t *testing.T) {\n%s\n}\n"),
    "rs": (
        "src/{}.rs",
        "fn f() -> u8 { g().unwrap() }\n#[cfg(test)]\nmod tests {\n"
        "fn same(a: u8) { assert_eq!(a, 1); }\n#[test]\nfn it() {\n%s\n}\n}\n",
    ),
}
HOLLOW = {
    "py": [
        "pass",
        "print(f(1))",
        "check_age(build())",
        "f(1) == 2",
        "f(1)\nassert True",
        "assert 1 == 1",
        "self.assertTrue(True)",
    ],
    "ts": [
        "require('../lib/a').f();",
        "f(1)",
        "expect(f(1))",
        "expect(f(1)).toBeTruthy",
        "f(1); expect(true).toBe(true)",
        "assert.strictEqual(1, 1)",
        "expect.assertions(0); f(1)",
        "const assert = require('assert'); f(1)",
    ],
    "go": [
        "_ = F(1)",
        'if F(1) != 2 { t.Logf("bad") }',
        't.Run("a", func(t *testing.T) { F(1) })',
    ],
    "rs": ["let _ = f();", 'println!("{}", f());', "f(); assert!(true);", "let _ = super::f();"],
}
SOUND = {
    "py": [
        "assert f(1) == 2",
        "same(f(1))",
        "agree(f(1))",
        "fix(f(1))",
        "if f(1):\n    ok = True\nassert ok",
        "self.assertPrintsEqual('a', 'a')",
        "self.assertNumQueries(3)",
        "self.round_trip(1)",
        "fix.assert_called_once_with(1)",
        "with pytest.raises(ValueError):\n    f(1)",
        "with self.assertRaises(ValueError):\n    f(1)",
        "with pytest.raises(ValueError):\n    f(1)\n    assert False",
        "try:\n    f(1)\nexcept ValueError:\n    return\nassert False",
        "try:\n    assert f(1)\nexcept Exception:\n    raise",
        "try:\n    assert f(1)\nexcept OSError:\n    pass",
        "if not f(1):\n    assert False",
        "a = f(1)\nassert a is f(1)",
        "before = f(1)\nbuild()\nassert f(1) == before",
        "n = 0\nfor x in f(1):\n    n += 1\nassert n == 0",
        "seen = False\ndef note():\n    nonlocal seen\n    seen = True\nf(note)\nassert seen",
        "if sys.platform == 'x':\n    return\nassert f(1)",
        "assert_type(f(1), int)",
    ],
    "ts": [
        "require('assert').equal(f(), 2);",
        "expect(f(1)).toBe(2)",
        "same(f(1))",
        "agree(f(1))",
        "t.is(f(1), 2)",
        "f(() => { called = true }); expect(called).toBe(true)",
        "const before = count; f(1); expect(count).toBe(before)",
        "try { f(1) } catch { return }\nassert.fail('no')",
        "expect(f(1)).to.be.true",
        "f(1).should.equal(2)",
        "await expect(f(1)).rejects.toThrow()",
        "expect(() => f(1)).toThrow()",
        "expect(f(1)).not.toBe(f(1))",
        "expectTypeOf<A>().toEqualTypeOf<B>()",
        "// @ts-expect-error\nf('a')",
        "try { f(1); assert.fail('no') } catch (e) { expect(e.code).toBe(1) }",
        "let n = 0; f(() => n++); expect(n).toBe(0)",
        "await request(f).get('/').expect(200)",
    ],
    "go": [
        'if F(1) != 2 { t.Errorf("bad") }',
        "same(t, F(1))",
        'assert(t, "label", F(1), 2)',
        "cases.validate(t)",
        "require.Equal(t, 2, F(1))",
        't.Run("a", sub)',
        't.Run("a", func(tt *testing.T) { if !F(1) { tt.Error("bad") } })',
        "ok := false\nF(&ok)\nif ok { t.Fail() }",
        'defer func() { if recover() == nil { t.Error("no panic") } }()\nF(1)',
    ],
    "rs": [
        "assert_eq!(f(), 2);",
        "same(f());",
        "f().unwrap();",
        "f()?; Ok(())",
        "assert!(matches!(f(), Some(_)));",
        "insta::assert_snapshot!(f());",
        "assert!(catch_unwind(|| f()).is_err());",
    ],
}


@pytest.mark.parametrize("language", FILES)
def test_a_test_is_hollow_only_when_it_has_no_assertion(repo, language):
    name, template = FILES[language]
    bodies = {name.format(n): body for n, body in enumerate(HOLLOW[language] + SOUND[language])}
    files = {path: template % indent(body, "    ") for path, body in bodies.items()}
    concerns = concerns_in(changed(repo, {}, files))
    assert {concern.id for concern in concerns} == {"tests.hollow"}
    assert {bodies[concern.path] for concern in concerns} == set(HOLLOW[language])


def test_a_gutted_test_is_news_and_one_that_was_always_hollow_is_not(repo):
    before = "def test_a():\n    assert f(1)\ndef test_b():\n    f(2)\n"
    after = "def test_a():\n    f(1)\ndef test_b():\n    f(3)\n"
    (concern,) = concerns_in(changed(repo, {"test_x.py": before}, {"test_x.py": after}))
    assert (concern.message, concern.line) == ("test_a has no assertion.", 1)
