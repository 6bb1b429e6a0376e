"""Which paths move from the work tree to a copy."""

from pathlib import Path

import pytest

from boulder.scrutiny.trials.copy.relocation import Relocation
from boulder.scrutiny.trials.copy.tools import with_own_target

MOVED = Relocation(Path("/home/app"), Path("/copy"), {Path("/envs/a"): Path("/stand-in")})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cd /home/app && ls '/home/app/src'", "cd /copy && ls '/copy/src'"),
        ("/envs/a/bin:/home/app/bin:/usr/bin", "/stand-in/bin:/copy/bin:/usr/bin"),
        ("make -C/home/app --dir=/home/app", "make -C/copy --dir=/copy"),
        ("file:///home/app/x sqlite:////home/app/db", "file:///copy/x sqlite:////copy/db"),
    ],
)
def test_a_whole_path_moves(text, expected):
    assert MOVED.text(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "/home/apple /home/app-2 /home/app.git",
        "/mnt/home/app ./home/app $ROOT/home/app ${ROOT}/home/app https://host/home/app",
        "/home/app/.venv/lib/python3.12/site-packages/certifi/cacert.pem",
    ],
)
def test_a_path_that_only_looks_like_it_stays(text):
    assert MOVED.text(text) == text


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        ('CARGO_TARGET_DIR="$HOME/t" cargo test', "CARGO_TARGET_DIR=/own cargo test"),
        (["cargo", "test", "--target-dir", "/t"], ["cargo", "test", "--target-dir", "/own"]),
        ("cargo test --target-dir=target/ci", "cargo test --target-dir=target/ci"),
    ],
)
def test_cargo_never_builds_outside_the_copy(run, expected):
    assert with_own_target(run, "/own") == expected
