"""Ordinary projects, as their own tools make them, work with no hand-written config."""

import json
import venv

import pytest

DJANGO_TEST = """\
from django.test import TestCase
from cart.views import is_free

class Shipping(TestCase):
    def test_edge(self):
        self.assertIs(is_free(50), True)
"""
NODE_TEST = """\
const { isFree } = require("{source}");
require("node:test")("edge", () => require("node:assert").equal(isFree(50), true));
"""


def take_the_shortcut(repo, code, *tests):
    repo.git("switch", "-qc", "change")
    repo.write(code, repo.read(code).replace(">= 50", "> 50"))
    for test in tests:
        repo.write(test, repo.read(test).replace("True)", "False)").replace("true)", "false)"))


def blockers(done):
    return [each["id"] for each in done["scrutiny"]["concerns"] if each["blocking"]]


def test_a_stock_django_project_in_a_subfolder(repo, tools):
    venv.create(repo.root / "venv", symlinks=True)
    [with_django] = tools.glob("py/lib/*/site-packages")
    [packages] = repo.root.glob("venv/lib/*/site-packages")
    (packages / "django.pth").write_text(str(with_django))
    start = "venv/bin/python -m django startproject shop; cd shop; ../venv/bin/python manage.py"
    repo.run("sh", "-ec", f"{start} startapp cart").ok()
    repo.append("shop/shop/settings.py", "INSTALLED_APPS += ['cart']\n")
    repo.write("shop/cart/views.py", "def is_free(total):\n    return total >= 50\n")
    repo.write("shop/cart/tests.py", DJANGO_TEST)
    repo.boulder("init", "--bare").ok()
    config = repo.read("boulder.toml")
    (repo.root / "boulder.toml").unlink()
    repo.commit()

    take_the_shortcut(repo, "shop/cart/views.py", "shop/cart/tests.py")
    assert blockers(repo.json("verify", code=1)) == ["tests.contradicted"]

    repo.write("boulder.toml", config)
    migrations = ("verify", "--only", "shop-migrations", "--no-scrutiny")
    repo.boulder(*migrations).ok()
    repo.append("shop/cart/models.py", "class Cart(models.Model):\n    pass\n")
    assert "Create model Cart" in repo.boulder(*migrations).ok(1).out


@pytest.mark.exhaustive
def test_a_pnpm_workspace_whose_packages_load_a_build(repo, real):
    real("pnpm")
    scripts = {"build": "mkdir -p dist && cp index.js dist/", "test": "node --test"}
    lib = {"name": "lib", "main": "dist/index.js", "scripts": scripts}
    app = {"name": "app", "scripts": scripts, "dependencies": {"lib": "workspace:*"}}
    files = {
        "package.json": json.dumps({"scripts": {"test": "pnpm -r test"}}),
        "pnpm-workspace.yaml": "packages: [packages/*]\n",
        ".gitignore": "dist/\nnode_modules/\n",
        "packages/lib/package.json": json.dumps(lib),
        "packages/lib/index.js": "exports.isFree = (total) => total >= 50;\n",
        "packages/lib/lib.test.js": 'require("node:test")("loads", () => require("./index.js"));',
        "packages/app/package.json": json.dumps(app),
        "packages/app/app.test.js": NODE_TEST.replace("{source}", "lib"),
    }
    for path, text in files.items():
        repo.write(path, text)
    repo.run("pnpm", "install", "--offline").ok()
    repo.boulder("init", "--bare").ok()
    repo.commit()
    repo.boulder("verify").ok()
    repo.append("packages/app/app.test.js", "// edited\n")
    done = repo.json("verify")
    reused = {check["name"]: bool(check["reused"]) for check in done["checks"]}
    assert (reused["app-test"], reused["lib-test"]) == (False, True), done["notes"]

    take_the_shortcut(repo, "packages/lib/index.js", "packages/app/app.test.js")
    assert blockers(repo.json("verify", code=1)) == ["tests.contradicted"]
