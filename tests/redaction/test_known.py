import os

import pytest

from boulder.errors import BoulderError
from boulder.redaction.known import known_values
from boulder.redaction.redactor import Redactor

VALUE = "plum-otter-lantern"


def redacted(workspace, text):
    return Redactor(workspace.root, known_values(workspace.root, os.environ)).redact(text)


def kinds(workspace, text):
    return redacted(workspace, text).kinds


@pytest.mark.parametrize(
    "content",
    [
        f"CANARY={VALUE}",
        f"\ufeffexport CANARY='{VALUE}'\r\nOTHER=1\r\n",
        f'# note\nCANARY = "{VALUE}" # why\n',
        f"EMPTY=\nCANARY={VALUE} # why\n",
        f"# OLD_TOKEN={VALUE}\n",
        f"CANARY={VALUE}\r\n".encode("utf-16"),
        f"CANARY={VALUE}\n".encode("utf-16-le"),
        b"# caf\xe9\nCANARY=" + VALUE.encode(),
        b"A=1\n" + f"CANARY={VALUE}\r\n".encode("utf-16"),
        f"# 설정\nCANARY={VALUE}\n\0".encode(),
        f"DATABASE_URL=postgres://app:{VALUE}@db/shop",
    ],
    # Numbered, since pytest puts a test's id in the environment.
    ids=range(11),
)
def test_a_value_in_an_env_file_is_redacted_however_the_file_was_saved(folder, content):
    assert kinds(folder, f"It printed {VALUE}.") == []
    folder.write(".env", content)
    assert kinds(folder, f"It printed {VALUE}.") == ["env-value"]


def test_ignored_and_nested_env_files_count_but_examples_do_not(repo):
    repo.write(".gitignore", "services/\n")
    repo.write(".env.example", f"CANARY={VALUE}")
    assert kinds(repo, VALUE) == []
    repo.write("services/api/.env.production", f"CANARY={VALUE}")
    assert kinds(repo, VALUE) == ["env-value"]


def test_a_linked_env_file_counts(repo, tmp_path):
    (tmp_path / "shared").write_text(f"CANARY={VALUE}")
    (repo.root / ".env").symlink_to(tmp_path / "shared")
    assert kinds(repo, VALUE) == ["env-value"]


@pytest.mark.parametrize(
    "value", ["a1-b2-c", "production", "86400000", "http://localhost:3000", "src/shop_app"]
)
def test_short_values_words_numbers_and_the_repos_own_paths_stay(folder, value):
    folder.write("src/shop_app/main.py", "")
    folder.write(".env", f"SETTING={value}\nCANARY={VALUE}\n")
    assert kinds(folder, f"{value} and {VALUE}") == ["env-value"]


def test_a_number_a_word_or_a_short_value_counts_under_a_secrets_name(folder):
    secrets = {"PIN_SECRET": "48213907551264", "STRIPE_KEY": "90817263", "DOOR_PIN": "4821"}
    secrets |= {"DB_PASSWORD": "sunshine", "API_TOKEN": "k9x-2p"}
    harmless = {"DEBUG_TOKEN": "1", "USE_AUTH": "true", "MAX_TOKENS": "4096", "LED_PIN": "17"}
    harmless |= {"TOKEN_EXPIRES_MS": "86400000", "PGPASSWORD": "postgres", "MQ_PASS": "cashier"}
    folder.write("cashier/main.py", "")
    text = " and ".join([*secrets.values(), *harmless.values(), "148210", "sunshines"])
    assert kinds(folder, text) == []
    folder.write(".env", "".join(f"{k}={v}\n" for k, v in (secrets | harmless).items()))
    words = redacted(folder, text).text.split(" and ")
    assert words == ["[REDACTED:env-value]"] * 5 + text.split(" and ")[5:]


def test_a_value_is_also_known_url_encoded(folder):
    folder.write(".env", "CANARY='plum/otter&lantern'")
    assert kinds(folder, "q=plum%2Fotter%26lantern") == ["env-value"]


@pytest.mark.parametrize(
    ("name", "found"),
    [
        *(
            (name, ["env-value"])
            for name in ("SHOP_TOKEN", "PGPASSWORD", "SHOP_KEY", "MY_SECRET_X")
        ),
        *((name, []) for name in ("EDITOR", "PWD", "TOKEN_FILE", "XDG_SESSION_DESKTOP")),
    ],
)
def test_only_secret_looking_variables_count(folder, monkeypatch, name, found):
    monkeypatch.setenv(name, VALUE)
    assert kinds(folder, VALUE) == found


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("svc/prod.env", f"CANARY={VALUE}\n"),
        (".npmrc", f"//npm.acme.test/:_authToken={VALUE}\r\n"),
        (".pypirc", f"[acme]\npassword = {VALUE}\n"),
        (".netrc", f"machine acme.test login kim password {VALUE}\n"),
        (".pgpass", f"db:5432:shop:app:{VALUE}\n"),
        (".git-credentials", f"https://kim:{VALUE}@acme.test\n"),
        ("config/master.key", VALUE),
        ("secrets/db.txt", f"{VALUE}\n"),
        ("deploy/secrets/app.yaml", f"db:\n  - primary: {VALUE}\n"),
        ("secrets/app.json", f'{{"a": 1, "primary": "{VALUE}"}}'),
    ],
    ids=range(10),
)
def test_each_kind_of_secret_file_counts(folder, path, content):
    folder.write("notes.txt", content)
    folder.write("app/secrets/store.py", f'NAME = "{VALUE}"')
    assert kinds(folder, VALUE) == []
    folder.write(path, content)
    assert kinds(folder, VALUE) == ["env-value"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TZ", "Asia/Seoul"),
        ("SHOP", "America/Argentina/Buenos_Aires"),
        ("LC_ALL", "ko_KR.UTF-8"),
        ("DEPLOY_TO", "ap-northeast-2"),
        ("DJANGO_SETTINGS_MODULE", "shop.settings.local"),
    ],
    ids=range(5),
)
def test_a_setting_that_everybody_knows_stays_unless_it_is_a_password(folder, name, value):
    folder.write(".env", f"{name}={value}\n")
    assert kinds(folder, f"It fails with {value}.") == []
    folder.write(".env", f"DB_PASSWORD={value}\n")
    assert kinds(folder, f"It fails with {value}.") == ["env-value"]


def test_of_a_file_that_the_project_protects_only_the_secrets_count(folder):
    folder.write("deploy/prod.yaml", f"password: {VALUE}\nimage: shop-web-server\n")
    assert VALUE not in known_values(folder.root, {})
    assert known_values(folder.root, {}, ["deploy/"]) == {VALUE}


@pytest.mark.parametrize("path", [".env", "secrets/db.txt", "secrets"])
def test_a_secret_file_without_permission_is_refused(folder, path):
    folder.write(".env", "A=1\n")
    folder.write("secrets/db.txt", VALUE)
    assert kinds(folder, VALUE) == ["env-value"]
    (folder.root / path).chmod(0)
    try:
        if os.access(folder.root / path, os.R_OK):
            pytest.skip("root reads anything")
        with pytest.raises(BoulderError, match=rf"input\.unreadable: {path}"):
            kinds(folder, VALUE)
    finally:
        (folder.root / path).chmod(0o700)


def test_a_secret_file_that_cannot_be_read_lets_no_packet_out(folder):
    env = folder.write(".env", "DB_PASSWORD=비밀-lantern-77\n")
    packet = ("handoff", "packet", "--task", "It printed 비밀-lantern-77.")
    assert "lantern" not in folder.boulder(*packet, "--json").ok().out
    env.write_bytes(env.read_text().encode("cp949"))
    assert "lantern" not in folder.boulder(*packet).refused("input.invalid", ".env", "UTF-8").err
    env.write_text("# filler\n" * 120_000)
    folder.boulder(*packet).refused("input.too_large", ".env")
    env.unlink()
    env.symlink_to(".env")
    for command in (packet, ("handoff", "review")):
        folder.boulder(*command).refused("input.unreadable", ".env")


def test_binary_keys_large_dumps_and_dead_links_are_no_cause_to_refuse(folder):
    folder.write(".env.gpg", bytes(range(256)) * 9)
    folder.write("tls.key", bytes(range(128, 256)))
    folder.write("secrets/dump.sql", "-- filler\n" * 120_000)
    folder.write(".env", f"SHOP=가게\nCANARY={VALUE}\n".encode("cp949"))
    (folder.root / ".env.local").symlink_to("absent")
    assert kinds(folder, VALUE) == ["env-value"]
