import json
import tomllib

import pytest

from boulder.repo.git import Git
from boulder.repo.patterns import Patterns
from tests.support.changes import changed

RUST = """\
pub fn adult(age: u8) -> bool {
    age >= 18
}

#[cfg(test)]
mod tests {
    #[test]
    fn boundary() {
        assert!(super::adult(18));
    }
}
"""


@pytest.fixture
def calls(monkeypatch):
    """The git commands that Boulder runs."""
    made = []
    call = Git._call
    monkeypatch.setattr(Git, "_call", lambda *args: made.append(args[1][0]) or call(*args))
    return made


def test_code_and_its_test_cost_no_search(repo, calls):
    before = {"a.py": "def f(): ...\n", "test_a.py": "def test_f():\n    assert f()\n"}
    after = {path: content + content.replace("f(", "g(") for path, content in before.items()}
    change = changed(repo, before, after)
    code, tests = change.bearing_on(Patterns(["*"]))
    assert (code.is_product, tests.only_adds) == (True, True)
    assert change.test_files("base") == change.test_files("new") == ["test_a.py"]
    assert calls == ["diff-tree"] * 3


def test_prose_and_boulders_own_settings_cost_one_search_and_are_no_change(repo, calls):
    assert changed(repo, {"a.py": "x = 1\n"}, {"README.md": "Hi\n", "boulder.toml": ""}).files == []
    assert calls == ["diff-tree", "grep"]


def test_code_lines_are_the_added_ones_that_could_execute(repo):
    kept = "".join(f"v{n} = {n}\n" for n in range(29))
    new = 'import os\n\ndef f(\n):\n    """Doc."""\n    # why\n    n: int\n    return 1\n'
    change = changed(
        repo,
        {"old.py": kept, "crlf.py": "a = 1\n", ".gitattributes": "*.py -diff\n"},
        {"old.py": None, "새 [x].py": kept + new, "crlf.py": "a = 1\r\nb = 2\r\n"},
    )
    lines = {file.path: file.code_lines for file in change.files}
    assert lines == {"old.py": set(), "새 [x].py": {32, 37}, "crlf.py": {2}}


def test_tests_are_paired_across_names_and_files(repo):
    def tests(**values):
        return "".join(f"def test_{name}():\n    assert f({v})\n" for name, v in values.items())

    change = changed(
        repo,
        {"tests/test_a.py": tests(same=1, edited=2, renamed=3, moved=4, gone=5)},
        {
            "tests/test_a.py": tests(same="1,", edited=6, other=3),
            "b_test.py": tests(moved=4, new=7),
        },
    )
    assert {edit.test.name: edit.kind for edit in change.tests} == {
        "test_edited": "edited",
        "test_other": "moved",
        "test_moved": "moved",
        "test_new": "new",
        "test_gone": "removed",
    }
    assert change.test_files("new") == ["b_test.py", "tests/test_a.py"]
    assert change.read("base", "b_test.py") is None
    assert not any(file.configures_runner for file in change.files)


def test_inline_tests_are_crossed_with_the_other_versions_code(repo):
    new = RUST.replace(">= 18", "> 18").replace("adult(18)", "adult(19)")
    plain = RUST.partition("\n#")[0]
    change = changed(
        repo,
        {"src/a.rs": RUST, "src/b.rs": RUST, "src/c.rs": plain},
        {"src/a.rs": new, "src/b.rs": plain.replace(">=", ">"), "src/c.rs": RUST},
    )
    both, stripped, only_tests = change.files
    assert both.mixed("new").decode() == RUST.replace(">= 18", "> 18")
    assert both.mixed("base").decode() == RUST.replace("adult(18)", "adult(19)")
    assert both.code_lines == {2}
    assert stripped.mixed("new").decode() == RUST.replace(">= 18", "> 18")
    assert (only_tests.touches_tests, only_tests.touches_code) == (True, False)
    assert change.test_files("base") == ["src/a.rs", "src/b.rs"]


def test_an_example_in_rusts_docs_is_a_test_that_goes_with_its_item(repo):
    def item(name, expected, body):
        example = f"/// ```\n/// assert_eq!({name}(), {expected});\n/// ```\n"
        return f"/// Counts.\n{example if expected else ''}pub fn {name}() -> u8 {{ {body} }}\n"

    before = item("edited", 1, 1) + item("stripped", 1, 1) + item("gone", 1, 1)
    after = item("edited", 2, 2) + item("stripped", None, 2)
    (file,) = changed(repo, {"src/lib.rs": before}, {"src/lib.rs": after}).files
    assert file.mixed("new").decode() == item("edited", 1, 2) + item("stripped", 1, 2)


def test_manifests_keep_dependencies_with_the_code(repo):
    def files(n):
        package = {"dependencies": {"a": n}, "scripts": {"test": n, "build": n, "lint": n}}
        return {
            "Makefile": f"SRC = {n}\nARGS = {n}\nbuild: $(SRC)\n\tcc\n\nt: build\n\tgo $(ARGS)\n",
            "package.json": json.dumps(package),
            "pyproject.toml": f"project.dependencies = ['{n}']\n"
            f"[tool]\npytest.addopts = '{n}'\nruff.select = '{n}'\n",
            "setup.cfg": f"[options]\na = {n}\n[tool:pytest]\nb = {n}\n",
        }

    make, package, pyproject, setup = changed(repo, files("1"), files("2"), run="make t").files
    assert make.mixed("new").startswith(b"SRC = 2\nARGS = 1\nbuild:")
    assert json.loads(package.mixed("new")) == {
        "dependencies": {"a": "2"},
        "scripts": {"test": "1", "build": "2", "lint": "2"},
    }
    assert tomllib.loads(pyproject.mixed("base").decode()) == {
        "project": {"dependencies": ["1"]},
        "tool": {"pytest": {"addopts": "2"}, "ruff": {"select": "1"}},
    }
    settings = tomllib.loads(pyproject.with_base_settings().decode())["tool"]
    assert settings == {"pytest": {"addopts": "2"}, "ruff": {"select": "1"}}
    assert setup.mixed("new").split() == b"[options] a = 2 [tool:pytest] b = 1".split()
    assert all(file.configures_runner for file in (make, package, pyproject, setup))
    assert not setup.configures_linter


def test_a_manifest_that_does_not_parse_is_code(repo):
    (file,) = changed(repo, {"package.json": "{}"}, {"package.json": "{oops"}).files
    assert (file.touches_code, file.is_mixed, file.mixed("base")) == (True, False, b"{}")


def test_what_a_check_launches_is_the_test_side_but_existing_code_cannot_be_put_there(repo):
    def files(n, set_up):
        return {
            "ci/run.sh": f"# {n}\n./ci/inner.sh\nnpm test\n",
            "ci/inner.sh": f"# {n}\n",
            "package.json": json.dumps({"scripts": {"test": "node tools/go.js src/a.js"}}),
            "tools/go.js": f"// {n}\n",
            "src/a.js": f"// {n}\n",
            "jest.config.js": f"x = {{ alias: './src/a.js', setupFiles: [{set_up}] }}",
        }

    after = files(2, "'<rootDir>/boot', './src/a.js'") | {"boot.js": "1"}
    change = changed(repo, files(1, ""), after, run="CI=1 sh -e ci/run.sh")
    assert [file.path for file in change.files if file.touches_code] == ["src/a.js"]
    assert [file.path for file in change.files if not file.configures_runner] == ["src/a.js"]
