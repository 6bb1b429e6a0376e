"""A stored pass opens with its own key, under its own name, and in no other way."""

import shutil

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from boulder.checks.reuse.digests import VOLATILE
from boulder.checks.reuse.passes import FOLDER, Store, cancel
from boulder.config.project import Check
from boulder.repo.workspace import State
from tests.support.repo import CHECKOUT, FIXTURES

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
CHECK = Check(run="pytest", inputs=["/api/"])
INPUTS, OTHERS = "a" * 64, "b" * 64


def test_the_golden_files(tmp_path):
    folder = shutil.copytree(FIXTURES / "reuse-v1/passes", tmp_path / FOLDER)
    state = State(tmp_path)
    store = Store(state, KEY)
    assert store.find(CHECK, "api", INPUTS).runners == ["pytest"]
    assert list(store.last_run("api").inputs) == ["api/a.py"]
    assert store.hindrance(CHECK) == "traces processes itself"
    assert Store(state, Ed25519PrivateKey.generate()).find(CHECK, "api", INPUTS) is None

    [file] = folder.glob("*.pass")
    shutil.copy(file, folder / file.name.replace(INPUTS[:32], OTHERS[:32]))
    assert store.find(CHECK, "api", OTHERS) is None
    cancel(state, CHECK, OTHERS)
    assert store.find(CHECK, "api", INPUTS)
    cancel(state, CHECK, INPUTS)
    assert store.find(CHECK, "api", INPUTS) is None


def test_the_manual_lists_each_volatile_variable():
    manual = (CHECKOUT / "docs/monorepos.md").read_text()
    assert [name for name in VOLATILE if f"`{name}`" not in manual] == []
