"""Which ignored files count as built from a source."""

import json

import pytest

from boulder.repo.git import Git
from boulder.scrutiny.products import products_of

DE, FR = "locale/de/LC_MESSAGES", "locale/fr/LC_MESSAGES"
SO = "_fast.cpython-312-x86_64-linux-gnu.so"

# Each has the source, the other tracked files, its products, and ignored files that are none.
LAYOUTS = {
    "catalog": (
        f"{DE}/app.po",
        [f"{FR}/app.po"],
        [f"{DE}/app.mo"],
        [f"{FR}/app.mo", f"{DE}/js.mo"],
    ),
    "catalog elsewhere": ("po/de.po", [], [f"{DE}/app.mo"], [f"{FR}/app.mo"]),
    "catalog of another app": (f"a/{DE}/app.po", [f"b/{DE}/app.po"], [], [f"b/{DE}/app.mo"]),
    "protobuf": (
        "proto/shop/api.proto",
        [],
        ["gen/shop/api_pb2.py", "gen/shop/api_pb2_grpc.py"],
        ["gen/bank/api_pb2.py", "gen/shop/other_pb2.py"],
    ),
    "extension": ("pkg/_fast.c", [], [f"build/cp312/{SO}", f"pkg/{SO}"], ["pkg/_other.so"]),
    "cython": ("pkg/_fast.pyx", [], ["pkg/_fast.c", f"pkg/{SO}"], []),
    "mypyc": ("pkg/_fast.py", [], [f"pkg/{SO}"], []),
    "header": ("a/util.h", ["a/setup.py", "b/setup.py"], [f"a/{SO}"], [f"b/{SO}"]),
    "crate": ("rust/src/lib.rs", ["rust/Cargo.toml"], [f"pkg/{SO}"], ["target/debug/deps/x.so"]),
    "environments": ("_fast.c", [], [], [f"env/{SO}", "env/pyvenv.cfg", f"node_modules/x/{SO}"]),
    "template": ("version.py.in", [], ["version.py"], ["version.txt"]),
    "in place": ("lib/a.ts", [], ["lib/a.js"], ["other/a.js"]),
    "output folder": ("a/src/x.ts", ["a/package.json", "b/package.json"], ["a/dist"], []),
    "kept folder": ("src/x.ts", ["package.json", "dist/.gitkeep"], ["dist/y.js"], []),
    "fixture": ("src/x.ts", ["package.json", "app/a.txt"], [], ["app/dist/x.js"]),
    "settings": ("a/vitest.config.ts", ["a/package.json"], [], ["a/dist/x.js"]),
    "test": ("a/src/x.test.ts", ["a/package.json"], [], ["a/dist/x.js"]),
    "prose": ("a/src/x.md", ["a/package.json"], [], ["a/dist/x.js"]),
}


def lay_out(repo, tracked, ignored):
    for path in [*tracked, *ignored]:
        repo.write(path, "{}")
    repo.write(".gitignore", "".join(f"/{path}\n" for path in ignored))
    repo.git("add", "-A")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_source_has_only_its_own_products(repo, layout):
    source, others, products, unrelated = LAYOUTS[layout]
    files = [f"{path}/x.js" if path.endswith("dist") else path for path in products]
    lay_out(repo, [source, *others], [*files, *unrelated, "b/dist/x.js"])

    assert products_of(Git(repo.root), [source]) == {path: [source] for path in products}


def test_a_package_with_no_build_is_part_of_the_bundles_that_use_it(repo):
    lay_out(repo, ["ui/src/a.ts", "cli/package.json"], ["app/bundle/main.js", "cli/dist/main.js"])
    repo.write("ui/package.json", json.dumps({"name": "ui"}))
    app = {"main": "./bundle/main.js", "dependencies": {"ui": "workspace:*"}}
    repo.write("app/package.json", json.dumps(app))

    assert products_of(Git(repo.root), ["ui/src/a.ts"]) == {"app/bundle": ["ui/src/a.ts"]}


def test_git_is_not_asked_about_sources_that_can_have_no_product(tmp_path):
    assert products_of(Git(tmp_path / "absent"), ["shop.py", "README.md", "data.json"]) == {}
