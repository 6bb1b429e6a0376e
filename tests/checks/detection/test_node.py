"""Which scripts of a package.json become checks, and how `init` splits a workspace."""

import pytest

BUILT = {"main": "./dist/index.js", "scripts": {"build": "tsup", "test": "vitest run"}}
NEEDS_LIB = {"dependencies": {"lib": "workspace:*"}}
TURBO = {"turbo.json": {"tasks": {"test": {"dependsOn": ["^build"]}}}}


def package(**scripts):
    return {"package.json": {"scripts": scripts}}


def workspace(**scripts):
    return package(**scripts) | {
        "pnpm-workspace.yaml": "packages:\n  - packages/*\n",
        "packages/app/package.json": {"name": "app"} | BUILT | NEEDS_LIB,
        "packages/lib/package.json": {"name": "lib"} | BUILT,
    }


def commands(found):
    return [check.command for check in found.checks.values()]


def needs(found):
    return {name: check.needs for name, check in found.checks.items()}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (package(**{"test": "jest --watch", "test:ci": "jest"}), ["npm run test:ci"]),
        (package(test="npm run lint && jest", lint="eslint ."), ["npm test"]),
        (package(test="mocha -u tdd"), ["npm test"]),
        (package(test="ng test"), ["npm test -- --watch=false"]),
        (package(tsc="tsc --noEmit"), ["npm run tsc"]),
        (package(compile="tsc") | {"tsconfig.json": '{\n"noEmit": true}'}, ["npm run compile"]),
        (package(build="tsc -p lib.json && vite build"), ["npx --no -- tsc -p lib.json --noEmit"]),
        (package() | {"a.test.js": "require('node:test')"}, ["node --test"]),
        (
            {
                "package.json": {"devDependencies": {"vitest": "4"}},
                "a.test.ts": "",
                "yarn.lock": "",
            },
            ["yarn vitest run"],
        ),
        (
            package(test="mocha", build="babel src -d lib") | {"test/a.js": "require('../lib')"},
            ["npm run build", "npm test"],
        ),
        (
            package(test="jest") | {"yarn.lock": "", ".yarnrc.yml": "yarnPath: .yarn/yarn.cjs"},
            ["node .yarn/yarn.cjs test"],
        ),
        (
            package(test="jest") | {"yarn.lock": "", "node_modules/.package-lock.json": ""},
            ["npm test"],
        ),
    ],
)
def test_what_init_offers(detected, files, expected):
    assert commands(detected(files, for_init=True)) == expected


def test_react_scripts_does_not_watch(detected):
    assert detected(package(test="react-scripts test")).checks["test"].env == {"CI": "true"}


def test_init_names_the_scripts_that_it_passed_over(detected):
    files = package(**{"test": "jest", "test:e2e": "cypress run", "build": "tsc -b", "dev": "vite"})
    assert detected(files).notes == []
    [note] = detected({}, for_init=True).notes
    assert '"test:e2e" of package.json, "build" of package.json.' in note


@pytest.mark.parametrize(
    ("script", "more"),
    [
        ("pnpm -r test", {}),
        ("pnpm --filter './packages/*' test", {}),
        ("turbo run test", TURBO),
        ("vitest run", {"packages/app/a.test.ts": ""}),
    ],
)
def test_a_member_needs_the_builds_that_it_loads(detected, script, more):
    found = detected(workspace(test=script) | more, for_init=True)
    assert needs(found) == {"app-test": ["lib-build"], "lib-test": [], "lib-build": []}
    build = found.checks["lib-build"]
    assert (build.run, build.cwd) == ("pnpm run build", "packages/lib")
    assert "packages/lib/" in build.inputs


def test_a_package_that_is_loaded_from_its_source_is_not_built(detected):
    found = detected(workspace() | {"packages/lib/dist/index.js": ""}, for_init=True)
    assert needs(found) == {"app-test": [], "lib-test": []}


def test_with_no_config_the_root_script_runs_after_the_builds(detected):
    assert needs(detected(workspace(test="pnpm -r test"))) == {
        "test": ["lib-build"],
        "lib-build": [],
    }
    assert needs(detected(workspace(test="turbo run test") | TURBO)) == {"test": []}


def test_a_root_script_that_builds_first(detected):
    scripts = {"test": "pnpm lint && pnpm build && pnpm -r test", "lint": "eslint ."}
    assert needs(detected(workspace(**scripts, build="tsc -b"), for_init=True)) == {
        "lint": [],
        "build": [],
        "app-test": ["build"],
        "lib-test": ["build"],
    }
    assert needs(detected(workspace(**scripts, build="pnpm -r build"), for_init=True)) == {
        "lint": [],
        "lib-build": [],
        "app-build": ["lib-build"],
        "app-test": ["lib-build", "app-build"],
        "lib-test": ["lib-build"],
    }


def test_packages_that_depend_on_each_other_are_built_in_some_order(repo, detected):
    lib = {"name": "lib", "devDependencies": {"app": "workspace:*"}} | BUILT
    found = detected(workspace() | {"packages/lib/package.json": lib}, for_init=True)
    assert (found.checks["app-build"].needs, found.checks["lib-build"].needs) == ([], ["app-build"])
    repo.boulder("init", "--bare").ok()
    assert len(repo.json("verify", "--dry-run")["checks"]) == 4


def test_one_run_of_vitest_is_split_by_folder(detected):
    members = {f"packages/{name}/package.json": {"name": name} for name in ("app", "lib")}
    files = workspace(test="vitest run") | members | {"packages/app/a.test.ts": ""}
    assert commands(detected(files)) == ["pnpm test"]
    [check] = detected({}, for_init=True).checks.values()
    assert (check.run, check.cwd, check.inputs[0]) == (
        "pnpm test packages/app/",
        None,
        "packages/app/",
    )
    assert commands(detected({"test/b.test.ts": ""}, for_init=True)) == ["pnpm test"]


def test_a_type_check_of_the_whole_workspace_needs_the_builds_too(detected):
    assert detected(workspace(types="tsc --noEmit")).checks["types"].needs == ["lib-build"]
    assert detected({"tsconfig.json": '{"paths": {}}'}).checks["types"].needs == []


def test_tests_that_import_their_own_package_need_its_build(detected):
    files = {"package.json": {"name": "spy"} | BUILT, "src/index.ts": ""}
    assert detected(files | {"test/a.test.ts": "import a from 'spy'"}).checks["test"].needs == [
        "build"
    ]
    assert detected({"vitest.config.ts": "alias: {spy: './src'}"}).checks["test"].needs == []
