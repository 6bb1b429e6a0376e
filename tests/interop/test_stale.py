"""Stale builds and installs, made by real compilers and installers."""

import json
import sys
import sysconfig
import zipfile

import pytest

STALE_BUILD = ["tree.stale_build"]
EXTENSION = """#include <Python.h>
int total(void);
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast"};
PyMODINIT_FUNC PyInit__fast(void) {
    PyObject *made = PyModule_Create(&module);
    PyModule_AddIntConstant(made, "TOTAL", total());
    return made;
}
"""
WITH_FALLBACK = "try:\n    from _fast import TOTAL\nexcept ImportError:\n    TOTAL = 1\n"
CATALOG = 'msgid "cart"\nmsgstr "{}"\n'
TESTS = {
    "jest": "test('it', () => expect(require('{}').total).toBe(1));",
    "vitest run --globals": "import * as a from '{}'; test('it', () => expect(a.total).toBe(1));",
}


def start(repo, check, ignored, files):
    for path, text in files.items():
        repo.write(path, text)
    repo.write(".gitignore", ignored.replace(" ", "\n"))
    repo.checks(tests=check)
    repo.commit("Start")
    repo.git("switch", "-qc", "change")


def shell(repo, command):
    repo.run("sh", "-ec", command).ok()


def stale(repo):
    concerns = repo.boulder("verify", "--base", "main", "--json").json["scrutiny"]["concerns"]
    return [each["id"] for each in concerns if "stale" in each["id"]]


@pytest.mark.parametrize("edited", ["_fast.c", "cart.c", "cart.h"])
def test_an_old_extension_in_a_build_folder_is_stale(repo, real, edited):
    real("cc", "as", "ld")
    sources = {
        "_fast.c": EXTENSION,
        "cart.c": '#include "cart.h"\nint total(void) { return ONE; }\n',
        "cart.h": "#define ONE 1\n",
    }
    start(repo, "PYTHONPATH=build python app.py", "build/", {**sources, "app.py": WITH_FALLBACK})
    headers = sysconfig.get_path("include")
    build = f"mkdir -p build; cc -shared -fPIC -I{headers} _fast.c cart.c -o build/_fast.so"
    shell(repo, build)

    repo.append(edited, "this does not compile\n")
    assert stale(repo) == STALE_BUILD

    repo.write(edited, sources[edited] + "// This does.\n")
    shell(repo, build)
    assert stale(repo) == []


@pytest.mark.parametrize(("program", "expected"), [("shop", STALE_BUILD), ("linter", [])])
def test_a_program_is_stale_only_for_its_own_sources(repo, real, program, expected):
    real("cc", "as", "ld")
    main = "int main(void) { return 0; }\n"
    start(repo, f"bin/{program}", "bin/", {"cart.c": main, "bin/other.c": main})
    shell(repo, "cc -o bin/shop cart.c; cc -o bin/linter bin/other.c")
    repo.append("cart.c", "// An edit.\n")

    assert stale(repo) == expected


def test_an_old_catalog_is_stale(repo, real):
    real("msgfmt")
    catalog = "locale/de/LC_MESSAGES/shop"
    app = "import gettext; gettext.translation('shop', 'locale', ['de'])"
    start(repo, "python app.py", "*.mo", {f"{catalog}.po": CATALOG.format("Korb"), "app.py": app})
    shell(repo, f"msgfmt {catalog}.po -o {catalog}.mo")
    repo.write(f"{catalog}.po", CATALOG.format("Wagen"))
    assert stale(repo) == STALE_BUILD

    shell(repo, f"msgfmt {catalog}.po -o {catalog}.mo")
    assert stale(repo) == []


@pytest.mark.parametrize("runner", TESTS)
@pytest.mark.parametrize(("loaded", "expected"), [("lib", STALE_BUILD), ("../lib/src/a.js", [])])
def test_a_siblings_dist_is_stale_only_if_a_test_loads_it(repo, real, runner, loaded, expected):
    real(runner.split()[0])
    code = "exports.total = 1;\n" if runner == "jest" else "export const total = 1;\n"
    files = {
        "package.json": "{}",
        "lib/package.json": json.dumps({"name": "lib", "main": "dist/a.js"}),
        "lib/src/a.js": code,
        "lib/dist/a.js": code,
        "app/a.test.js": TESTS[runner].format(loaded),
    }
    start(repo, runner, "dist/ node_modules/", files)
    shell(repo, "mkdir node_modules; ln -s ../lib node_modules/lib")
    repo.append("lib/src/a.js", "// An edit.\n")

    assert stale(repo) == expected


def test_an_incremental_tsc_vouches_for_what_it_does_not_rewrite(repo, real):
    real("tsc")
    options = {"outDir": "dist", "rootDir": "src", "incremental": True, "lib": ["es5"], "types": []}
    files = {
        "package.json": "{}",
        "tsconfig.json": json.dumps({"compilerOptions": options}),
        "src/a.ts": "const total = 1;\n",
    }
    start(repo, "node dist/a.js", "dist/ *.tsbuildinfo", files)
    shell(repo, "tsc")
    repo.write("src/a.ts", "const total = 2;\n")
    shell(repo, "tsc --noEmit")
    assert stale(repo) == STALE_BUILD

    shell(repo, "tsc; touch src/a.ts")
    assert stale(repo) == []


def wheel(folder, version):
    metadata = f"pad-{version}.dist-info"
    with zipfile.ZipFile(folder / f"pad-{version}-py3-none-any.whl", "w") as archive:
        archive.writestr("pad/__init__.py", "")
        archive.writestr(
            f"{metadata}/METADATA", f"Metadata-Version: 2.1\nName: pad\nVersion: {version}"
        )
        archive.writestr(f"{metadata}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        archive.writestr(f"{metadata}/RECORD", "")


def test_an_old_install_is_stale_until_the_check_installs_the_pin(repo, real, tmp_path):
    wheel(tmp_path, "1.0")
    wheel(tmp_path, "2.0")
    install = f".venv/bin/pip install -q --no-index -f {tmp_path} -r requirements.txt"
    start(repo, "python app.py", ".venv/", {"app.py": "import pad", "requirements.txt": "pad==1.0"})
    shell(repo, f"{sys.executable} -m venv .venv; {install}")
    repo.write("requirements.txt", "pad==2.0")
    assert stale(repo) == ["tree.stale_install"]

    repo.checks(tests=f"{install} && python app.py")
    assert stale(repo) == []
