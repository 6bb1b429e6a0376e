"""Trials of JavaScript workspaces, under the real package managers and test runners."""

import json

import pytest

from tests.support.trials import assert_tests_the_base, said, state_of, trials_of

pytestmark = pytest.mark.usefixtures("way")

DEMANDS_BASE = "if (side !== 'the base') throw new Error(side);"
BUILD = "mkdir -p dist && cp index.js dist/index.js"


def package(repo, folder, name, **keys):
    repo.write(f"{folder}/package.json", json.dumps({"name": name, "version": "1.0.0", **keys}))


def workspace(repo, real, manager, main="index.js", wanted=None, **app):
    """An app that uses a library, which the work tree has changed."""
    real(manager)
    wanted = wanted or {"npm": "*", "pnpm": "workspace:*"}[manager]
    package(repo, ".", "all", private=True, workspaces=["packages/*"])
    repo.write("pnpm-workspace.yaml", "packages:\n  - packages/*\n")
    package(repo, "packages/lib", "@my/lib", exports=f"./{main}", bin={"side": "cli.js"})
    repo.write("packages/lib/index.js", "exports.side = 'the base';\n")
    cli = f"#!/usr/bin/env node\nconst {{ side }} = require('./index.js'); {DEMANDS_BASE}"
    repo.write("packages/lib/cli.js", cli).chmod(0o755)
    scripts = {"test": "node check.mjs && side"}
    package(repo, "packages/app", "app", dependencies={"@my/lib": wanted}, scripts=scripts, **app)
    repo.write("packages/app/check.mjs", f"import {{ side }} from '@my/lib'; {DEMANDS_BASE}")
    repo.write(".gitignore", "node_modules/\ndist/\n.turbo/\n")
    repo.run(manager, "install", "--offline").ok()


def change(repo):
    repo.commit()
    repo.write("packages/lib/index.js", "exports.side = 'the change';\n")


def build(repo):
    repo.run("sh", "-c", f"cd packages/lib && {BUILD}").ok()


@pytest.mark.parametrize(
    ("manager", "first"),
    [
        ("npm", "npm install --offline"),
        ("npm", "npm ci --offline"),
        ("pnpm", "true"),
        ("pnpm", "pnpm install --offline"),
    ],
)
def test_a_linked_package_and_its_program_are_the_copys(repo, real, manager, first):
    workspace(repo, real, manager)
    add_tool(repo, manager, "exports.answer = 42;")
    change(repo)
    command = f"{first} && node -e 'require(\"tool\")' && cd packages/app && {manager} test"
    assert_tests_the_base(repo, command)


def add_tool(repo, manager, source):
    """Somebody else's package, with a program and an install script that leaves a mark."""
    outside = type(repo)(repo.root.parent / "tool")
    package(
        outside, "package", "tool", bin="index.js", scripts={"install": "echo ran >> installed"}
    )
    outside.write("package/index.js", f"#!/usr/bin/env node\n{source}")
    outside.run("npm", "pack", "./package", "--pack-destination", str(repo.root)).ok()
    flags = {"npm": [], "pnpm": ["-w"]}[manager]
    repo.run(manager, "add", "--offline", *flags, "./tool-1.0.0.tgz").ok()


def test_a_package_that_pnpm_copied_in(repo, real):
    workspace(repo, real, "pnpm", wanted="file:../lib")
    change(repo)
    assert_tests_the_base(repo, {"run": "pnpm test", "cwd": "packages/app"})


@pytest.mark.parametrize("load", ["require('@my/lib')", "import('@my/lib')"])
def test_an_installed_tool_never_loads_the_work_trees_code(repo, real, load, way):
    workspace(repo, real, "npm")
    add_tool(
        repo,
        "npm",
        f"if (process.argv[2]) Promise.resolve({load}).then((m) => console.log(m.side));",
    )
    change(repo)
    with trials_of(repo) as sides:
        sides.output(sides.base, "node_modules/.bin/tool")
        trial = sides.run(sides.base, "node_modules/.bin/tool load")
    assert {"overlay": "the base", "copy": "EACCES"}[way] in said(trial)


def test_built_output_is_given_only_to_a_variant_with_the_same_code(repo, real):
    workspace(repo, real, "npm", main="dist/index.js")
    repo.commit()
    build(repo)
    repo.append("packages/app/check.mjs", "// The library does not depend on this.\n")
    check = {"run": "node check.mjs", "cwd": "packages/app"}
    with trials_of(repo) as sides:
        sides.output(sides.base, check)

    change(repo)
    build(repo)
    with trials_of(repo) as sides:
        trial = sides.run(sides.base, check)
        assert (trial.outcome.status, trial.lacks) == ("failed", ["packages/lib/dist"])
        sides.output(
            sides.base, check | {"needs": ["build"]}, build={"run": BUILD, "cwd": "packages/lib"}
        )


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_a_runners_cache_neither_misleads_nor_lands_in_the_work_tree(repo, real, tools, runner):
    workspace(repo, real, "npm")
    (repo.root / "node_modules" / runner).symlink_to(tools / "node_modules" / runner)
    script = {"jest": "jest/bin/jest.js", "vitest": "vitest/vitest.mjs run --globals"}[runner]
    load = {
        "jest": "const { side } = require('@my/lib')",
        "vitest": "import { side } from '@my/lib'",
    }
    repo.write(
        "packages/app/side.test.js", f"{load[runner]}; test('a', () => {{ {DEMANDS_BASE} }})"
    )
    change(repo)
    assert_tests_the_base(repo, f"node node_modules/{script}")


def test_turbo_does_not_answer_from_its_cache(repo, real, monkeypatch, tmp_path):
    real("turbo")
    monkeypatch.setenv("TURBO_CACHE_DIR", str(tmp_path / "turbo"))
    monkeypatch.setenv("TURBO_TELEMETRY_DISABLED", "1")
    monkeypatch.setenv("TURBO_NO_UPDATE_NOTIFIER", "1")
    workspace(repo, real, "npm")
    package(repo, ".", "all", workspaces=["packages/*"], packageManager="npm@10.0.0")
    repo.write("turbo.json", json.dumps({"tasks": {"test": {"inputs": ["check.mjs"]}}}))
    repo.commit()
    repo.run("turbo", "run", "test").ok()
    change(repo)
    assert "cache hit" in repo.run("turbo", "run", "test").ok().out
    before = state_of(repo.root, tmp_path / "turbo")
    with trials_of(repo) as sides:
        assert "Error: the change" in said(sides.run(sides.change, "turbo run test"))
        sides.output(sides.base, "turbo run test")
    assert state_of(repo.root, tmp_path / "turbo") == before
