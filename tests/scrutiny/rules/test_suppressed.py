from tests.support.changes import changed, concerns_in


def test_each_kind_of_suppression_is_named_but_not_one_in_a_string(repo):
    kinds = {
        "a.py": ("x = 1  # noqa: E501", "lint"),
        "b.py": ("x = 1  # type: ignore[a]", "type"),
        "c.py": ("x = 1  # pragma: no cover", "coverage"),
        "a.ts": ("// @ts-expect-error\nx = 1", "type"),
        "b.ts": ("/* eslint-disable */", "lint"),
        "c.js": ("/* istanbul ignore next */", "coverage"),
        "a.go": ("package a //nolint:errcheck", "lint"),
        "a.rs": ("#[allow(dead_code)]\nfn f() {}", "lint"),
        "a.sh": ("# shellcheck disable=SC2086", "lint"),
    }
    files = {path: code for path, (code, _) in kinds.items()}
    files |= {"quoted.py": "x = '# noqa'", "tests/kit.py": "f('wrong')  # type: ignore"}
    found = {concern.path: concern.message for concern in concerns_in(changed(repo, {}, files))}
    assert found == {path: f"A new {kind} suppression." for path, (_, kind) in kinds.items()}


def test_one_that_is_moved_or_reworded_is_not_new(repo):
    before = {"a.py": "x = 1  # noqa: E1\ny = 2  # type: ignore\nkept = 3\n"}
    after = {
        "a.py": "y = 2  # type: ignore[a]\nkept = 3\n",
        "b.py": "renamed = 1  # noqa: E1\nz = 4  # noqa: E1\n",
    }
    (concern,) = concerns_in(changed(repo, before, after))
    assert (concern.id, concern.path, concern.line) == ("change.suppressed", "b.py", 2)
