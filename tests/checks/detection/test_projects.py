"""Projects in subfolders: where each check runs, what it depends on, and what is left out."""

import pytest

TEST = "def test_it():\n    assert True\n"
UV_ROOT = '[tool.uv.workspace]\nmembers = ["py/*"]\n[dependency-groups]\ndev = ["pytest>=8"]\n'


def package(name, *needs, **scripts):
    return {"name": name, "dependencies": dict.fromkeys(needs, "*"), "scripts": scripts}


def python(name, *needs):
    return f'[project]\nname = "{name}"\ndependencies = {list(needs)}\n'


def commands(found):
    return {name: (check.cwd, check.command) for name, check in found.checks.items()}


def test_three_languages_and_no_check_at_the_root(detected):
    found = detected(
        {
            "services/api/pyproject.toml": python("api"),
            "services/api/src/api.py": "",
            "services/api/tests/test_api.py": TEST,
            "web/package.json": package("web", test="vitest run"),
            "web/pnpm-lock.yaml": "",
            "cli/go.mod": "module example.com/cli\n",
            "cli/main_test.go": "",
        }
    )
    assert commands(found) == {
        "api-tests": ("services/api", "pytest -q -o pythonpath=src"),
        "web-test": ("web", "pnpm test"),
        "cli-tests": ("cli", "go test -count=1 ./..."),
        "cli-vet": ("cli", "go vet ./..."),
    }
    inputs = [check.inputs for check in found.checks.values()]
    assert inputs == [["/cli/"], ["/cli/"], ["services/api/"], ["/web/"]]
    assert found.notes == []


def test_a_pip_project_imports_its_siblings_from_the_tree(repo, detected):
    found = detected(
        {
            "api/pyproject.toml": python("api", "Shop_Common>=1"),
            "api/test_api.py": "from common import ONE\ndef test_it():\n    assert ONE == 1\n",
            "my libs/common/pyproject.toml": python("shop-common"),
            "my libs/common/src/common.py": "ONE = 1\n",
        }
    )
    assert found.checks["api-tests"].inputs == ["/api/", r"my\ libs/common/"]
    assert repo.json("verify")["checks"][0]["tests"]["passed"] == 1
    assert "my libs/common: no tests" in found.notes[0]


def test_a_uv_workspace(detected):
    found = detected(
        {
            "pyproject.toml": UV_ROOT + "[tool.pytest.ini_options]\n",
            "uv.lock": "",
            "py/a/pyproject.toml": python("a", "b"),
            "py/a/test_a.py": TEST,
            "py/b/pyproject.toml": python("b", "c"),
            "py/c/pyproject.toml": python("c"),
            "py/d/pyproject.toml": python("d"),
        }
    )
    command = "uv run --frozen --all-packages pytest -q -o pythonpath=py/a"
    assert commands(found) == {"a-tests": ("py/a", command)}
    assert found.checks["a-tests"].inputs == [
        *("py/a/", "py/b/", "py/c/"),
        *("py/d/pyproject.toml", "/pyproject.toml", "/uv.lock"),
    ]


@pytest.mark.parametrize(
    ("files", "at_root", "below"),
    [
        ({"tool/pyproject.toml": ""}, "pytest -q -o pythonpath=. --ignore=tool", ["tool-tests"]),
        ({"tool/requirements.txt": "", "setup.cfg": ""}, "pytest -q -o pythonpath=.", []),
        ({"tool/setup.py": "", "tool/__init__.py": ""}, "pytest -q -o pythonpath=.", []),
        (
            {"tool/pyproject.toml": "", "pytest.ini": "[pytest]\ntestpaths = tests tool\n"},
            "pytest -q -o pythonpath=.",
            [],
        ),
    ],
)
def test_each_python_test_runs_once(detected, files, at_root, below):
    found = detected({"tests/test_a.py": TEST, "tool/test_b.py": TEST} | files)
    assert found.checks.pop("tests").command == at_root
    assert list(found.checks) == below


def workspace(root_test):
    return {
        "package.json": {"workspaces": ["packages/*"], "scripts": {"test": root_test}},
        "package-lock.json": "",
        "tsconfig.base.json": "",
        "packages/app/package.json": package("app", "@x/lib", test="node --test"),
        "packages/lib/package.json": package("@x/lib", test="node --test"),
    }


@pytest.mark.parametrize("script", ["npm test --workspaces", "pnpm -r test", "turbo run test"])
def test_init_splits_a_script_that_only_calls_the_members(detected, script):
    assert commands(detected(workspace(script))) == {"test": (None, "npm test")}
    found = detected({}, for_init=True)
    assert list(found.checks) == ["app-test", "lib-test"]
    shared = ["/package-lock.json", "/package.json", "/tsconfig.base.json"]
    assert set(found.checks["app-test"].inputs) == {"packages/app/", "packages/lib/", *shared}
    others = "packages/app/package.json"
    assert set(found.checks["lib-test"].inputs) == {"packages/lib/", others, *shared}


@pytest.mark.parametrize(
    ("script", "more", "expected"),
    [
        ("./prepare && npm test -ws", {}, ["test"]),
        ("turbo run test", {"turbo.json": {"tasks": {"test": {"dependsOn": ["a#b"]}}}}, ["test"]),
        ("jest", {}, ["test", "app-test", "lib-test"]),
    ],
)
def test_a_root_script_that_does_more_stays(detected, script, more, expected):
    assert list(detected(workspace(script) | more, for_init=True).checks) == expected


def test_a_makefile_that_only_enters_the_projects(detected):
    files = {"Makefile": "test:\n\t@echo go\n\tcd cli && go test ./...\n", "cli/go.mod": ""}
    assert list(detected(files | {"cli/a_test.go": ""}).checks) == ["test", "cli-vet"]
    assert list(detected({}, for_init=True).checks) == ["cli-tests", "cli-vet"]


def test_a_go_workspace(detected):
    found = detected(
        {
            "go.work": "go 1.22\nuse (\n\t./a // the app\n\t./b\n)\nuse ./c\n",
            "a/go.mod": "module x.dev/a\n",
            "a/a_test.go": 'package a\nimport "x.dev/b/sub"\n',
            "b/go.mod": "module x.dev/b\n",
            "b/sub/b.go": "",
            "c/go.mod": "module x.dev/c\n",
            "d/go.mod": "module x.dev/d\nreplace x.dev/b => ../b\n",
            "d/d_test.go": "",
        }
    )
    assert list(found.checks) == ["a-tests", "a-vet", "b-vet", "d-tests", "d-vet"]
    expected = ["/a/", "/b/", "c/go.mod", "c/go.sum", "/go.work", "/go.work.sum"]
    assert found.checks["a-tests"].inputs == expected
    outsider = found.checks["d-tests"]
    assert (outsider.env, outsider.inputs) == ({"GOWORK": "off"}, ["/d/", "/b/"])
    assert found.notes[0] == "Left out `go test` in b: it has no test file."


@pytest.mark.parametrize(
    ("manifest", "expected"),
    [
        ('[package]\n[workspace]\nmembers = ["crates/*"]', {"tests": "cargo test --workspace"}),
        (
            '[package]\n[workspace]\n[dependencies]\na.path = "crates/a"',
            {"tests": "cargo test --workspace"},
        ),
        ('[workspace]\nmembers = ["crates/a"]', {"tests": "cargo test"}),
        (
            '[workspace]\nmembers = ["crates/a"]\ndefault-members = []',
            {"tests": "cargo test --workspace"},
        ),
        (
            '[package]\n[workspace]\nexclude = ["crates"]',
            {"tests": "cargo test", "a-tests": "cargo test"},
        ),
    ],
)
def test_every_crate_is_tested(detected, manifest, expected):
    crate = {"crates/a/Cargo.toml": "[package]", "crates/a/src/lib.rs": "#[test]\nfn it() {}"}
    found = detected({"Cargo.toml": manifest} | crate)
    assert {name: check.command for name, check in found.checks.items()} == expected


def test_a_crates_fuzzer_and_tools_are_named_and_not_run(detected):
    found = detected(dict.fromkeys(["Cargo.toml", "fuzz/Cargo.toml", "tool/Cargo.toml"], ""))
    assert list(found.checks) == ["tests"]
    assert [note.partition(":")[0] for note in found.notes] == ["Left out tool", "Left out fuzz"]


def test_maven_and_gradle_builds(detected):
    gradle = "build/test-results/**/TEST-*.xml"
    found = detected(
        {
            "pom.xml": "<modules><module>core</module></modules>",
            "core/pom.xml": "",
            "core/src/test/java/ATest.java": "",
            "app/settings.gradle.kts": "",
            "app/gradlew": "",
            "app/ui/build.gradle.kts": "",
            "app/ui/src/test/kotlin/BTest.kt": "",
        }
    )
    assert {check.command: check.junit for check in found.checks.values()} == {
        "mvn -B test": "**/target/surefire-reports/TEST-*.xml",
        "sh gradlew cleanTest test --no-build-cache --no-daemon": f"app/**/{gradle}",
    }
    assert found.notes == []


def test_what_is_left_out_is_named(detected):
    found = detected(
        {
            "a/x/package.json": package("a", test="jest", lint="eslint --fix ."),
            "b/x/package.json": package("b", test="jest"),
            "site/package.json": package("site", test="echo none"),
            "examples/demo/go.mod": "",
            "shop/Gemfile": "",
        }
    )
    assert list(found.checks) == ["a-x-test", "b-x-test"]
    said = "\n".join(found.notes)
    for seen in ('"lint" of a/x/package.json', "site", "examples/demo", "shop/Gemfile"):
        assert seen in said


JEST = {"scripts": {"test": "jest"}}
POETRY = "[tool.poetry.dependencies]\n"
IN_AN_EXTRA = '[project.optional-dependencies]\nqa = ["pytest-cov"]\n'


@pytest.mark.parametrize(
    ("files", "start"),
    [
        ({"package.json": JEST | {"packageManager": "npm@10.1.0"}, "yarn.lock": ""}, "npm test"),
        ({"package.json": JEST | {"packageManager": "yarn@4.1"}, "pnpm-lock.yaml": ""}, "yarn"),
        ({"package.json": JEST, "pnpm-workspace.yaml": "", "bun.lock": ""}, "pnpm test"),
        (
            {"package.json": JEST, "package-lock.json": "", "yarn.lock": "", ".gitignore": "y*"},
            "npm",
        ),
        ({"pyproject.toml": POETRY, "poetry.lock": "", "uv.lock": "", "test_a.py": ""}, "poetry"),
        ({"pyproject.toml": "[tool.uv]", "poetry.lock": "", "test_a.py": ""}, "pytest"),
        ({"requirements.txt": "", "uv.lock": "", "test_a.py": ""}, "pytest"),
        (
            {"pyproject.toml": IN_AN_EXTRA, "uv.lock": "", "test_a.py": ""},
            "uv run --frozen --extra qa",
        ),
    ],
)
def test_the_declaration_outranks_a_stray_file(detected, files, start):
    [check] = detected(files).checks.values()
    assert check.command.startswith(start)


@pytest.mark.parametrize(
    ("pin", "is_old"), [("==7.4.4", True), (">=6,<8", True), ("==8.1.1", False)]
)
def test_an_old_pytest_gets_its_path_from_the_environment(detected, pin, is_old):
    check = detected({"requirements.txt": f"pytest{pin}\n", "test_a.py": ""}).checks["tests"]
    assert (check.run == "pytest -q", check.env == {"PYTHONPATH": "."}) == (is_old, is_old)


def test_a_config_below_the_root_is_named(project):
    project.write("fixtures/sample/boulder.toml", "")
    project.write("lib/pyproject.toml", "[tool.ruff]\n")
    assert not any("does not read" in note for note in project.json("verify")["notes"])
    project.write("lib/pyproject.toml", "[tool.boulder.checks.a]\n")
    project.write("web/boulder.toml", "")
    for command in ("verify", "doctor"):
        assert "does not read lib/pyproject.toml, web/boulder.toml" in project.boulder(command).out
