import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boulder.redaction.redactor import Redacted, Redactor
from tests.support.secret_corpus import BATCHES, HELD_OUT, samples
from tests.support.secret_corpus.values import VENDORS, make

ROOT = Path("/home/kim/shop")
redact = Redactor(ROOT).redact


def made(shape):
    return make(shape, random.Random(shape))


@pytest.mark.parametrize("batch", BATCHES)
def test_our_own_rules_remove_secrets_and_leave_look_alikes(batch):
    cases = samples(batch, seed=1, each=3)
    outputs = Redactor(Path("/srv/shop")).redact_all([case.text for case in cases])
    missed, altered = 0.02, 0.01
    if batch in HELD_OUT:
        missed, altered = 0.05, 0.04
    for is_secret, allowed in ((True, missed), (False, altered)):
        group = [
            pair for pair in zip(cases, outputs, strict=True) if bool(pair[0].secret) == is_secret
        ]
        wrong = [output.text for case, output in group if not case.is_handled_by(output.text)]
        assert len(wrong) <= allowed * len(group), wrong


@pytest.mark.parametrize("around", ["{}", "Rotate {}.", "이 값 {}를 바꿔 주세요", '("{}")'])
def test_a_vendor_token_goes_whole_and_its_surroundings_stay(around):
    for shape in VENDORS:
        text, kinds = redact(around.format(made(shape)))
        assert len(kinds) == 1, shape
        assert text == around.format(f"[REDACTED:{kinds[0]}]"), shape


def test_a_commit_id_stays_until_it_is_named_a_key():
    commit = made("{h40}")
    assert redact(f"Revert {commit}, then set api_key={commit}") == Redacted(
        f"Revert {commit}, then set api_key=[REDACTED:key]", ["key"]
    )


@pytest.mark.parametrize(
    ("template", "shape", "kind"),
    [
        ("token: {}", "ghp_{a36}", "github-token"),
        ("It sent {}, twice", "jwt", "jwt"),
        ("postgres://app:{}@db.acme.test/shop", "p@ss{a8}", "password"),
        ("https://acme.test/?token={}&page=2#top", "{a24}", "token"),
        ("Server=db;Password={};Encrypt=true", "{a12}7", "password"),
        ('{{"password": "{}", "port": 1}}', "two words{d2}!", "password"),
        ("비밀번호는 {}입니다.\r\n", "Maple{d4}!", "password"),
        ("Cookie: theme=dark; sid={}; lang=en", "{a32}", "cookie"),
        ("API_TOKEN={}", "my_secret_value", "token"),
        ("api_key: {}", "shop-staging-key-2024", "key"),
        ('password = "{}"', "correct horse battery staple", "password"),
        ("secret={} next", "{a900}", "secret"),
        ("Paste {} there", "{a40}", "random-string"),
        ("Ask {}.", "kim.lee+ci@mail.acme.co.kr", "email"),
        ("{}에게 보내세요", "kim@acme.test", "email"),
        ("See {}.", "/home/lee/notes/plan.md", "home-path"),
        ("{}를 보세요", "/Users/lee/문서/plan.md", "home-path"),
        ('File "{}/x.py", line 3', "/root/.cache", "home-path"),
        ("{}/site-packages/shop/cart.py:3", "/home/lee/.venv/lib/python3.11", "home-path"),
        ("at {}\\node_modules\\ufo\\a.js:3:1", "C:\\Users\\lee\\acme", "home-path"),
        ("Open {} now", "C:\\Users\\Kim Lee\\plan.md", "home-path"),
        ("file://{}", "/home/lee/plan.md", "home-path"),
        ("In {}/app.py.", "/home/kim/shop-old", "home-path"),
    ],
)
def test_only_the_secret_is_replaced_and_the_marker_names_its_kind(template, shape, kind):
    result = redact(template.format(made(shape)))
    assert result == Redacted(template.format(f"[REDACTED:{kind}]"), [kind])


@pytest.mark.parametrize("key", ["{begin}\n{pem}\n{end}", "{begin}\n{pem}", "{pem}\n{end}"])
def test_a_private_key_goes_even_when_cut_off(key):
    key = key.format(**{part: made(part) for part in ("begin", "pem", "end")})
    assert redact(f"It holds:\n{key}\nWhy does it fail?").text == (
        "It holds:\n[REDACTED:private-key]\nWhy does it fail?"
    )


@pytest.mark.parametrize(
    "text",
    [
        *("app/users/model.py", "src/auth/token.py", "src/home/page.tsx", "@scope/pkg"),
        *("tests/test_auth.py::test_password_reset", "rename password to passphrase"),
        *("token = get_token()", "password: str", "private_key: Ed25519PrivateKey"),
        *('print(f"password={password!r}")', "https://acme.test/home/kim/shop/a"),
        *("GET /home/feed", "Read ~/.config/shop.toml", "git@github.com:acme/shop.git"),
        *("Darwin-18.2.0-x86_64-i386-64bit", "macOS-13.4.1-arm64-arm-64bit"),
        *("Linux-5.15.0-1051-azure-x86_64-with-glibc2.31", "Windows-10-10.0.19041-SP0-AMD64"),
        *("password (isCI = true) masks the value", "password (useV2 = true) masks the value"),
        *("a.test.ts::password (isCI = %s)::masks the value", "password (i18n) is translated"),
        *("password=[REDACTED:password]", "", "\ud800 \0 İ"),
    ],
)
def test_ordinary_task_text_stays(text):
    assert redact(text) == Redacted(text, [])


def test_paths_under_the_root_become_relative_and_count_as_no_secret():
    assert redact(f'File "{ROOT}/src/app.py:3" in {ROOT}, or file://{ROOT}/a.md') == Redacted(
        'File "src/app.py:3" in ., or a.md', []
    )


def test_a_home_in_an_unusual_place_is_a_home(folder, monkeypatch):
    monkeypatch.setenv("HOME", "/data/people/kim")
    redactor = Redactor(folder.root)
    assert redactor.redact("/data/people/kim/a /data/people").text == (
        "[REDACTED:home-path] /data/people"
    )


def test_each_text_gets_its_own_result_and_each_secret_its_own_entry():
    two = "a@acme.test b@acme.test"
    results = Redactor(ROOT).redact_all([two, "password:", made("{a12}7"), two])
    assert [result.kinds for result in results] == [["email"] * 2, [], [], ["email"] * 2]


FRAGMENTS = st.sampled_from(
    [
        *("password", "token", "key", "Cookie", "비밀번호는", "mysql -p", "Bearer", " is ", "://"),
        *" =:\"'\n@/;,.[]",
        *("[REDACTED:key]", "REDACTED", str(ROOT), "/home/", "a@b.co", "Maple12!", "hunter"),
        *map(made, ("{a32}", "{h40}", "ghp_{a36}", "jwt", "begin", "end")),
    ]
)


@given(st.lists(st.lists(FRAGMENTS, max_size=14).map("".join), min_size=10, max_size=10))
def test_redacting_again_finds_nothing(texts):
    redactor = Redactor(ROOT, known=["REDACTED", "hunter:hunter"])
    once = [result.text for result in redactor.redact_all(texts)]
    assert redactor.redact_all(once) == [Redacted(text, []) for text in once]
