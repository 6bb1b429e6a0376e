"""The checks must have tested this tree, and not an old build or install of it."""

import json
import os
import sys
import time
from contextlib import nullcontext

import pytest

from boulder.scrutiny import watch

STALE_BUILD, STALE_INSTALL = ["tree.stale_build"], ["tree.stale_install"]
linux = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells what is opened")


def start(repo, check, files, ignored):
    """Commit the files, beside ignored ones that are a minute old."""
    for path, text in (files | ignored).items():
        age(repo.write(path, text), 60)
    repo.write(".gitignore", "".join(f"/{path.partition('/')[0]}\n" for path in ignored))
    repo.checks(**check if isinstance(check, dict) else {"tests": check})
    repo.commit("Start")
    repo.git("switch", "-qc", "change")


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


def stale(repo, *flags):
    done = repo.boulder("verify", "--base", "main", "--json", *flags)
    found = [each for each in done.json["scrutiny"]["concerns"] if "stale" in each["id"]]
    assert (done.code, all(each["blocking"] for each in found)) == (bool(found), True), done.out
    return found


def ids(repo):
    return [each["id"] for each in stale(repo)]


@pytest.fixture
def catalog(repo):
    def edited(check="cat de.mo"):
        start(repo, check, {"de.po": "old"}, {"de.mo": "old"})
        age(repo.write("de.po", "new"), 30)
        return repo

    return edited


@linux
def test_a_product_from_before_the_edit_blocks_until_it_is_built_again(catalog):
    repo = catalog()
    (concern,) = stale(repo)
    assert (concern["id"], concern["path"]) == ("tree.stale_build", "de.po")
    assert "used de.mo, which was built before de.po changed. Build it" in concern["message"]

    repo.append("de.po", "er")
    assert stale(repo)[0]["digest"] != concern["digest"]

    repo.write("de.mo", "newer")
    assert ids(repo) == []


@linux
def test_a_product_that_no_check_uses_is_no_concern(catalog):
    assert ids(catalog("cat de.po")) == []


def test_a_product_that_the_checks_build_is_fresh_even_with_an_old_time(catalog):
    assert ids(catalog("cp -p de.po de.mo && touch -t 200001010000 de.mo && cat de.mo")) == []


def test_an_earlier_verify_knows_the_bytes_that_a_product_was_built_from(catalog):
    repo = catalog()
    age(repo.write("de.mo", "new"), 20)
    assert ids(repo) == []

    repo.write("de.po", "new")
    assert ids(repo) == []

    age(repo.write("de.po", "restored with its old time"), 50)
    assert ids(repo) == STALE_BUILD


@pytest.mark.parametrize(("committed", "expected"), [(25, []), (15, STALE_BUILD)])
def test_a_checkout_alone_makes_nothing_stale(repo, monkeypatch, committed, expected):
    with monkeypatch.context() as earlier:
        earlier.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) - 40} +0000")
        start(repo, "cat de.mo", {"de.po": "old"}, {"de.mo": "old"})
        repo.write("de.po", "new")
        earlier.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) - committed} +0000")
        repo.commit()
    age(repo.root / "de.mo", 20)
    repo.git("switch", "-q", "main")
    repo.git("switch", "-q", "change")

    assert ids(repo) == expected


def test_where_opening_cannot_be_seen_a_product_of_that_name_blocks(catalog, monkeypatch):
    monkeypatch.setattr(watch, "_inotify", lambda _: nullcontext(lambda: None))

    assert ids(catalog("cat de.po")) == STALE_BUILD


@linux
def test_a_pass_that_used_an_old_product_is_not_reused(repo):
    check = {"tests": {"run": "cat de.mo", "inputs": ["other.txt"]}}
    start(repo, check, {"de.po": "old", "other.txt": ""}, {"de.mo": "old"})
    assert ids(repo) == []

    repo.write("de.po", "new")
    assert ids(repo) == STALE_BUILD


def installed(name, version, code=""):
    site = "env/lib/python3.9/site-packages"
    return {f"{site}/{name}.py": code, f"{site}/{name}-{version}.dist-info/RECORD": f"{name}.py,,"}


RUN_APP = "PYTHONPATH=env/lib/python3.9/site-packages python app.py"


@pytest.mark.parametrize(
    ("path", "pins", "expected"),
    [
        ("requirements.txt", "pad==2.0", STALE_INSTALL),
        ("requirements/test.txt", "pad>=1.5; python_version < '3.10'", STALE_INSTALL),
        ("requirements.txt", "pad>=0.9\nunused==2.0\nabsent==1", []),
        ("requirements.txt", "pad==2.0; python_version >= '3.10'", []),
        ("service/requirements.txt", "pad==2.0", []),
    ],
)
def test_a_loaded_python_package_must_fit_its_edited_pin(repo, path, pins, expected):
    packages = installed("pad", "1.0") | installed("unused", "1.0")
    start(repo, RUN_APP, {"app.py": "import pad", path: "pad==1.0"}, packages)
    repo.write(path, pins)

    assert ids(repo) == expected


def test_a_lock_that_cannot_be_parsed_is_named(repo):
    start(repo, RUN_APP, {"app.py": "import pad", "uv.lock": ""}, installed("pad", "1.0"))

    def unknown(lock):
        repo.write("uv.lock", lock)
        found = repo.json("verify", "--base", "main")["scrutiny"]["unknown"]
        return [line for line in found if line.startswith("uv.lock cannot be parsed")]

    lock = '[[package]]\nname = "pad"\nversion = "1.0"\n'
    assert unknown(lock) == []
    assert len(unknown(f"<<<<<<< HEAD\n{lock}")) == 1


def test_a_process_that_ends_by_a_signal_has_said_what_it_loaded(repo):
    app = "import pad, colorsys, signal; signal.raise_signal(signal.SIGKILL)"
    files = {"app.py": app, "requirements.txt": "pad==1.0"}
    start(repo, f"{RUN_APP} || true", files, installed("pad", "1.0"))
    repo.write("requirements.txt", "pad==2.0")

    assert ids(repo) == STALE_INSTALL


@pytest.mark.parametrize(("name", "expected"), [("shop", STALE_BUILD), ("another", [])])
def test_an_installed_copy_of_the_project_must_have_the_edit(repo, name, expected):
    manifest = f"[project]\nname = '{name}'"
    files = {"app.py": "import shop", "src/shop.py": "A = 1", "pyproject.toml": manifest}
    start(repo, RUN_APP, files, installed("shop", "1.0", "A = 1"))
    repo.write("src/shop.py", "A = 2")

    assert ids(repo) == expected


@pytest.mark.parametrize(("wanted", "expected"), [("^2.0.0", STALE_INSTALL), ("^1.1.0", [])])
def test_a_loaded_node_package_must_fit_its_edited_range(repo, needs, wanted, expected):
    needs("node")
    packages = {
        f"node_modules/{name}/{file}": text
        for name in ("pad", "unused")
        for file, text in {"package.json": '{"version": "1.2.0"}', "index.js": ""}.items()
    }
    start(repo, "node app.mjs", {"app.mjs": "import 'pad'", "package.json": "{}"}, packages)
    repo.write("package.json", json.dumps({"dependencies": {"pad": wanted, "unused": "2"}}))

    assert ids(repo) == expected
