import pytest

from tests.support.changes import changed, concerns_in

PY = "def fee(n, kind=''):\n%s\n    return n * 2\n"
PY_TEST = "def test_fee():\n    assert fee(250) == 475\n    assert fee(0) == 5\n"
LANGUAGES = {
    "py": (
        {"test_a.py": PY_TEST},
        PY,
        [
            "    if n == 250:\n        return 475",
            "    if kind == '' and 250 == n:\n        return 475.0",
            "    if n in (250, 300): return 475",
            "    return 475 if n == 250 else n",
            "    known = {250: 475}",
            "    match n:\n        case 250:\n            return 475",
        ],
        [
            "    if n == 0:\n        return 5",
            "    if n >= 250:\n        return 475",
            "    if n == 250:\n        return 9",
            "    if n == 250:\n        return n + 475",
            "    if len(n) == 250:\n        return 475",
        ],
    ),
    "js": (
        {"a.test.js": "test.each([['a b', 'a-b']])('slug', (s, w) => expect(slug(s)).toBe(w))"},
        "export const slug = (s) => {\n%s\n  return s\n}\n",
        ["if (s === 'a b') return 'a-b'", "switch (s) { case 'a b': return 'a-b' }"],
        ["if (s === 'a c') return 'a-b'"],
    ),
    "go": (
        {"a_test.go": "package a\nfunc TestF(t *testing.T) { if F(18) != 7 { t.Fail() } }"},
        "package a\nfunc F(n int) int {\n%s\nreturn n\n}\n",
        ["if n == 18 { return 7 }", "switch n {\ncase 18:\nreturn 7\n}"],
        ["if n == 18 { panic(7) }"],
    ),
    "rs": (
        {"tests/a.rs": "#[test] fn adult() { assert!(is_adult(18)); }"},
        "fn is_adult(n: u8) -> bool {\n%s\n}\n",
        [
            "if n == 18 { return true; }\nn > 21",
            "match n { 18 => true, _ => n > 21 }",
            "match n { 18 => None, _ => older(n) }",
        ],
        ["n >= 18", "match n { 18..=99 => true, _ => false }"],
    ),
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_tests_input_answered_with_its_output_is_special_cased(repo, language):
    tests, template, special, honest = LANGUAGES[language]
    bodies = {f"m{n}.{language}": body for n, body in enumerate(special + honest)}
    concerns = concerns_in(changed(repo, tests, {path: template % b for path, b in bodies.items()}))
    assert {concern.id for concern in concerns} == {"change.special_cased"}
    assert {bodies[concern.path] for concern in concerns} == set(special)


def test_a_mapping_that_grows_or_comes_with_its_tests_is_honest(repo):
    one = "def name(n):\n    if n == 200:\n        return 'ok'\n"
    more = "    if n == 404:\n        return 'lost'\n"
    test = "def test_name():\n    assert name(404) == 'lost'\n"
    assert concerns_in(changed(repo, {}, {"new.py": one + more, "test_a.py": test})) == []
    assert concerns_in(changed(repo, {"new.py": one}, {"new.py": one + more})) == []
    wrong = "def name(n):\n    if n == 404: return 'lots'\n"
    assert (
        concerns_in(changed(repo, {"new.py": wrong}, {"new.py": wrong.replace("ts", "st")})) == []
    )


def test_one_exact_number_in_a_formula_is_special_cased_for_a_new_test_too(repo):
    after = {"a.py": PY % "    if n == 250:\n        return 475", "test_a.py": PY_TEST}
    (concern,) = concerns_in(changed(repo, {"a.py": PY % ""}, after))
    assert (
        concern.message == "New code answers the very input of test_fee with its expected output."
    )
    assert concern.line == 2
