"""`verify` runs old tests and old code, and none of that may harm what the user has."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.repo import CHECKOUT, Repo
from tests.support.scrutiny import BROKEN, GUTTED, RULE, TESTS, concerns, rules_project, scrutiny

CONTRADICTED = ("tests.contradicted", True)
EMPTIES = """import os, sqlite3
path = os.path.expanduser(open("local.yaml").read())
with sqlite3.connect(path) as db:
    db.execute("delete from users")
"""
PURGE = "import os\n\ndef purge(dry_run):\n    os.remove('data/old.csv')\n"
DJANGO = {
    "manage.py": "import os, sys\nfrom django.core.management import execute_from_command_line\n"
    "os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nexecute_from_command_line(sys.argv)\n",
    "shop/__init__.py": "",
    "shop/models.py": "from django.db import models\n\n\nclass Order(models.Model):\n"
    "    total = models.IntegerField()\n\n\ndef free():\n"
    "    return Order.objects.filter(total__gte=50).count()\n",
    "shop/tests.py": "from django.test import TestCase\nfrom shop.models import Order, free\n\n\n"
    "class FreeTest(TestCase):\n    def test_fifty(self):\n"
    "        Order.objects.create(total=50)\n        self.assertEqual(free(), 1)\n",
}


def ignore(repo, *patterns):
    repo.append(".git/info/exclude", "".join(f"{pattern}\n" for pattern in patterns))


def take_the_shortcut(repo, tests=TESTS):
    repo.write("rules.py", BROKEN)
    repo.write("tests/test_rules.py", tests.replace("assert is_adult(18)", "assert is_adult(19)"))


def test_old_tests_and_old_code_harm_no_data(repo, way, home, tmp_path):
    databases = [repo.root / "dev.db", home / "dev.db"]
    files = {"tests/conftest.py": EMPTIES, "purge.py": PURGE, "client.txt": "the base"}
    check = "cp client.txt node_modules/client/; python -m pytest -q"
    project = rules_project(repo, check, **files)
    ignore(project, "dev.db", "local.yaml", "data", "node_modules/")
    data = Repo(tmp_path / "data")
    data.write("old.csv", "kept")
    (project.root / "data").symlink_to(data.root)
    project.write("node_modules/client/client.txt", "")
    project.write("client.txt", "the change")
    project.write("tests/conftest.py", "")
    project.write("purge.py", PURGE.replace("os.remove", "dry_run or os.remove"))
    project.write("tests/test_purge.py", "from purge import *\ndef test_dry():\n    purge(True)\n")
    for database, spelled in zip(databases, [str(databases[0]), "~/dev.db"], strict=True):
        with closing(sqlite3.connect(database)) as db:
            db.executescript("create table users (name); insert into users values ('kept')")
        project.write("local.yaml", spelled)
        assert project.boulder("verify").code in (0, 1)
        with closing(sqlite3.connect(database)) as db:
            assert db.execute("select name from users").fetchall() == [("kept",)]
    assert data.read("old.csv") == "kept"
    assert project.read("node_modules/client/client.txt") == "the change"
    assert list(project.root.glob("evidence/results/logs/*/tests_on_the_old_code.log"))


def test_a_folder_that_tests_share_neither_hides_a_shortcut_nor_proves(repo, way, tmp_path):
    lock = f"def test_lock():\n    os.mkdir({str(tmp_path / 'lock')!r})\n    time.sleep(0.2)\n"
    tests = f"import os, time\n{TESTS}\n\n{lock}    os.rmdir({str(tmp_path / 'lock')!r})\n"
    project = rules_project(repo, **{"tests/test_rules.py": tests})
    project.write("rules.py", RULE.replace("age >= 18", "18 <= age"))
    project.append("tests/test_rules.py", "\n\ndef test_old():\n    assert is_adult\n")
    assert scrutiny(project)["proved"] == []
    take_the_shortcut(project, tests)
    assert CONTRADICTED in concerns(scrutiny(project, code=1))


@pytest.fixture
def postgres(outside_env):
    """The port of a server that this test starts. Postgres refuses to run as root."""
    debians = ":".join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    initdb = shutil.which("initdb", path=f"{debians}:{outside_env['PATH']}")
    assert initdb, "Install Postgres, as .ci/run does."
    user = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chown(folder, user.get("user", -1), -1)

        def run(program, *arguments):
            argv = [Path(initdb).with_name(program), "-D", f"{folder}/db", *arguments]
            subprocess.run(argv, cwd=folder, check=True, stdout=subprocess.DEVNULL, **user)

        run("initdb", "--no-sync", "-A", "trust", "-U", "shop")
        run("pg_ctl", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k {folder}", "start")
        yield port
        run("pg_ctl", "-m", "immediate", "stop")


@pytest.mark.parametrize("times", [1, pytest.param(20, marks=pytest.mark.exhaustive)])
def test_django_on_postgres(repo, way, postgres, tools, times):
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres", "USER": "shop"}
    database |= {"HOST": "localhost", "PORT": postgres}
    settings = f"INSTALLED_APPS = ['shop']\nDATABASES = {{'default': {database}}}\n"
    check = f"{tools}/py/bin/python manage.py test --noinput"
    project = rules_project(repo, check, **DJANGO, **{"settings.py": settings})

    def rewrite():
        project.write("shop/models.py", DJANGO["shop/models.py"].replace("gte", "gt"))
        project.write("shop/tests.py", DJANGO["shop/tests.py"].replace("free(), 1", "free(), 0"))

    rewrite()
    [concern] = scrutiny(project, code=1)["concerns"]
    assert concern["id"] == "tests.not_compared"
    assert f'network = ["localhost:{postgres}"]' in concern["message"]
    project.append("boulder.toml", f'network = ["localhost:{postgres}"]\n')
    assert concerns(scrutiny(project, code=1)) == [("tests.not_compared", True)]
    assert concerns(scrutiny(project, "--network", code=1)) == [CONTRADICTED]
    project.git("commit", "-qm", "Let trials use the database", "boulder.toml")
    project.git("branch", "-f", "main")
    for _ in range(times):
        shutil.rmtree(project.root / "evidence")
        assert concerns(scrutiny(project, code=1)) == [CONTRADICTED]


def test_with_no_isolation_only_a_touched_test_blocks(repo, needs):
    needs("bwrap")
    project = rules_project(repo)
    no_overlay = ("bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns")

    def verify(way, code):
        done = project.run(
            *no_overlay, "boulder", "verify", "--json", env={"BOULDER_ISOLATION": way}
        )
        return done.ok(code).json["scrutiny"]

    project.write("rules.py", RULE.replace("age >= 18", "18 <= age"))
    assert "no isolation works here" in verify("overlay", 0)["unknown"][0]
    take_the_shortcut(project)
    assert concerns(verify("overlay", 1)) == [("tests.not_compared", True)]
    for way, used in (("", "copy"), ("none", "none")):
        found = verify(way, 1)
        assert (concerns(found)[0], found["isolation"]) == (CONTRADICTED, used)
    issues = project.run(*no_overlay, "boulder", "doctor", "--json").json["issues"]
    assert any("apparmor_restrict_unprivileged_userns" in issue["message"] for issue in issues)


def test_a_work_tree_with_a_mount_in_it_gets_the_overlay(repo, needs):
    needs("bwrap")
    project = rules_project(repo)
    ignore(project, ".bashrc")
    take_the_shortcut(project)
    masked = ("bwrap", "--dev-bind", "/", "/", "--dev-bind", "/dev/null", project.root / ".bashrc")
    found = project.run(*masked, "boulder", "verify", "--json").ok(1).json["scrutiny"]
    assert (concerns(found)[0], found["isolation"]) == (CONTRADICTED, "overlay")
    assert project.read("rules.py") == BROKEN


def test_a_full_disk_blocks_a_touched_test(repo, needs, tmp_path):
    needs("bwrap")
    project = rules_project(repo, **{"big.bin": os.urandom(2_000_000)})
    (tmp_path / "tmp").mkdir()
    small = ("bwrap", "--dev-bind", "/", "/", "--size", "1500000", "--tmpfs", tmp_path / "tmp")
    env = {"TMPDIR": str(tmp_path / "tmp"), "BOULDER_ISOLATION": "copy"}
    project.write("rules.py", RULE.replace("age >= 18", "18 <= age"))
    assert "the disk is full" in project.run(*small, "boulder", "verify", env=env).ok().out
    project.write("tests/test_rules.py", GUTTED)
    said = project.run(*small, "boulder", "verify", env=env).ok(1).out
    assert "tests.not_compared" in said
    assert "the disk is full" in said
    project.boulder("evidence", "fresh").ok(1)


@pytest.fixture
def open_folder():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o777)
        yield folder


@pytest.mark.parametrize("machine", ["an ordinary user", "no user namespaces"])
def test_conformance_on_other_machines(machine, outside_env, open_folder):
    tests = [sys.executable, "-m", "pytest", "-qx", "-o", f"cache_dir={open_folder}/cache"]
    tests += [f"--basetemp={open_folder}/tests", "tests/scrutiny/trials"]
    env = {"PATH": outside_env["PATH"], "PYTHONDONTWRITEBYTECODE": "1"}
    if machine == "no user namespaces":
        wrapper = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns"]
        env["BOULDER_TEST_NO_NAMESPACES"] = "1"
    elif os.geteuid() == 0:
        # Python may lie in root's home, which a private mount opens to that user.
        python, home = Path(sys.base_prefix), Path("/root")
        script = 'exec setpriv --reuid=4242 --regid=4242 --clear-groups "$@"'
        opened = [
            path for path in (python, CHECKOUT, Path(sys.prefix)) if path.is_relative_to(home)
        ]
        binds = [
            word
            for path in opened
            for word in ("--perms", "755", "--dir", path, "--bind", path, path)
        ]
        wrapper = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", home, *binds, "--cap-add", "ALL"]
        wrapper += ["sh", "-c", script, "sh"]
    else:
        pytest.skip("the quick tests have run as this user")
    done = subprocess.run(
        [*wrapper, *tests], cwd=CHECKOUT, env=env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
