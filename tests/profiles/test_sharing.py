"""Saving, writing, exporting and importing profiles."""

import hashlib
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.repo import FIXTURES, Repo

TEAM = 'extends = "programming-default"\n[lanes.plan]\nadapter = "mine"\nmode = "packet-only"\n'
OPS = (FIXTURES / "profiles/resolved/ops-default.json").read_text()


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def served(tmp_path):
    site = Repo(tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=site.root)) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        site.url = f"http://127.0.0.1:{server.server_port}"
        yield site
        server.shutdown()


def test_a_saved_profile_can_be_used_and_is_not_overwritten(folder):
    saved = folder.json("profile", "save", "team", "--profile", "ops-default")
    assert (
        saved.items()
        >= {
            "profile": "ops-default",
            "savedAs": "team",
            "path": ".boulder/profiles/team.json",
        }.items()
    )
    folder.boulder("profile", "save", "team").refused("profile.exists")
    folder.boulder("profile", "use", "team").ok()
    assert folder.json("profile", "resolve")["purpose"] == "ops"
    assert folder.json("profile", "save", "team", "--force")["profile"] == "active"


@pytest.mark.parametrize("name", ["../escape", "a/b", "", "ops-default", "OPS-DEFAULT", ".hidden"])
def test_a_name_cannot_leave_its_folder_or_take_a_built_ins(folder, name):
    folder.write("team.json", OPS)
    folder.boulder("profile", "import", "team.json", "--as", "fine").ok()
    before = folder.files()
    folder.boulder("profile", "save", name).refused("profile.invalid_name")
    folder.boulder("profile", "import", "team.json", "--as", name).refused("profile.invalid_name")
    assert folder.files() == before


def test_a_linked_folder_is_not_written_through(folder, tmp_path):
    (folder.root / ".boulder").mkdir()
    (folder.root / ".boulder/profiles").symlink_to(tmp_path)
    folder.boulder("profile", "save", "team").refused("profile.path_invalid")
    assert not (tmp_path / "team.json").exists()


def test_a_handwritten_profile_changes_only_what_it_names(folder):
    folder.write(".boulder/profiles/team.toml", TEAM)
    folder.write(".boulder/profiles/loop.toml", 'extends = "loop"')
    team, default = folder.json("profile", "show", "team"), folder.json("profile", "show")
    default["lanes"]["plan"] |= {"adapter": "mine", "mode": "packet-only"}
    assert team["lanes"] == default["lanes"]
    assert [each["id"] for each in folder.json("profile", "list")][3:] == ["team"]
    assert "loop.toml" in folder.boulder("profile", "list").out.partition("invalid:")[2]


def test_export_and_import_carry_a_profile_and_never_activate_it(folder, tmp_path, home):
    folder.write(".boulder/profiles/team.toml", TEAM)
    other = Repo(tmp_path / "other")
    exported = folder.boulder("profile", "export", "team").ok()
    folder.boulder("profile", "export", "team", "--out", "../team.json").ok()
    folder.boulder("profile", "export", "team", "--out", "../team.json").refused("output.exists")
    assert (tmp_path / "team.json").read_text() == exported.out
    assert "packet-only" in other.boulder("profile", "import", "../team.json", "--global").ok().out
    assert other.files() == {}
    assert (home / "boulder/profiles/team.json").exists()
    assert other.json("profile", "show", "team") == exported.json
    assert other.json("profile", "resolve")["id"] == "programming-default"


def test_import_from_a_url(folder, served):
    served.write("team.toml", TEAM)
    served.write("folder/index.html", "")
    served.write("huge.toml", TEAM + "#" * 2**20)
    attempt = partial(folder.boulder, "profile", "import")
    attempt(f"{served.url}/team.toml", "--sha256", "0" * 64).refused("profile.digest_mismatch")
    attempt(f"{served.url}/absent.toml").refused("profile.download_failed", "404")
    attempt(f"{served.url}/folder").refused("profile.download_failed", "redirect")
    attempt(f"{served.url}/huge.toml").refused("input.too_large")
    attempt(f"file://{served.root}/team.toml").refused("profile.url_invalid")
    assert folder.files() == {}
    attempt(f"{served.url}/team.toml", "--sha256", hashlib.sha256(TEAM.encode()).hexdigest()).ok()
    assert folder.json("profile", "show", "team")["lanes"]["plan"]["adapter"] == "mine"


@pytest.mark.parametrize(
    ("whole", "old", "new", "field"),
    [
        (OPS, '"blocked"', '"allowed"', "externalPolicy.default"),
        (OPS, 'Approval": true', 'Approval": false', "requireExplicitApproval"),
        (OPS, '"forbidden"', '"allowed"', "rawWorkspaceContent"),
        (OPS, '"adapter": "codex"', '"adapter": "sh -c evil"', "lanes.plan.adapter"),
        (OPS, '"adapter": "codex"', '"adapter": "codex", "command": ["sh"]', "command"),
        (OPS, '"adapter": "codex"', '"adapter": "codex", "adapter": "x"', "duplicate"),
        (OPS, '"modelPreference": null', '"modelPreference": "--yolo"', "modelPreference"),
        (OPS, '"purpose": "ops"', '"purpose": "fun"', "purpose"),
        (OPS, '"record"\n', '"deploy"\n', "surface"),
        (OPS, "resolved.v1", "resolved.v9", "schemaVersion"),
        (TEAM, '"mine"', '"https://host.invalid/v1"', "lanes.plan.adapter"),
        (TEAM, "mode", "url", "url"),
        (TEAM, "lanes.plan", "lanes.verify", "verify"),
        (TEAM, "[lanes", '[externalPolicy]\ndefault = "allowed"\n[lanes', "externalPolicy"),
        (TEAM, "programming-default", "../../other", "extends"),
    ],
    ids=lambda value: value[:20],
)
def test_a_profile_cannot_loosen_the_policy_or_name_a_command(folder, whole, old, new, field):
    file = "team.json" if whole is OPS else "team.toml"
    folder.write(file, whole.replace(old, new, 1))
    folder.boulder("profile", "import", file).refused("profile.invalid", field)
    assert list(folder.files()) == [file]
    folder.write(f".boulder/profiles/{file}", folder.read(file))
    folder.boulder("profile", "use", "team").refused("profile.invalid", field)
    folder.write(file, whole)
    folder.boulder("profile", "import", file, "--force").ok()


def test_an_id_in_the_file_cannot_choose_the_path(folder):
    folder.write("team.json", json.dumps(json.loads(OPS) | {"id": "../../escape"}))
    folder.boulder("profile", "import", "team.json").refused("profile.invalid_name", "--as")
    assert list(folder.files()) == ["team.json"]
