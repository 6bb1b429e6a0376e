"""Patterns: what they match, and what is protected from a packet and from a change."""

import random

import pytest
from pathspec import PathSpec

from boulder.config.policy import Policy
from boulder.config.project import Config
from boulder.repo.patterns import Patterns, Protected, ProtectedFromChange, checked_pattern


@pytest.mark.parametrize(
    ("pattern", "almost"),
    [
        ("*a*a*a*a*a*b", "a" * 250),
        ("*a?" * 30 + "*b", "/".join(["a" * 250] * 10)),
        ("**/a/" * 12 + "**/*b", "a/" * 400 + "a"),
    ],
    ids=["stars", "many stars", "double stars"],
)
def test_many_wildcards_on_a_long_name_give_an_answer(pattern, almost):
    patterns = Patterns([checked_pattern(pattern)])
    assert almost not in patterns
    assert almost + "b" in patterns


def test_patterns_match_what_pathspec_matches():
    chance = random.Random(7)

    def path_of(pieces, longest):
        def name():
            return "".join(chance.choices(pieces, k=chance.randint(1, longest)))

        return [name() for _ in range(chance.randint(1, 5))]

    matches = 0
    for _ in range(400):
        names = [chance.choice([name, name, "**"]) for name in path_of([*"ab***?", "[ab]"], 4)]
        pattern = chance.choice(["", "/"]) + "/".join(names) + chance.choice(["", "/"])
        ours, theirs = Patterns([pattern]), PathSpec.from_lines("gitignore", [pattern])
        for _ in range(40):
            path = "/".join(path_of("ab", 4))
            assert (path in ours) == theirs.match_file(path), (pattern, path)
            matches += path in ours
    assert matches > 1000


@pytest.mark.parametrize("path", [".env.example", "api/.env.local.sample", ".ENV-template"])
def test_a_template_of_env_may_change_but_not_leave(path):
    assert path not in ProtectedFromChange()
    assert path in Protected()
    assert path in ProtectedFromChange([".env*"])


@pytest.mark.parametrize(
    "path", [".env", ".env.example.real", ".env.example/.env", "secrets/.env.example", "a/b.pem"]
)
def test_the_rest_stays_protected_from_a_change(path):
    assert path in ProtectedFromChange()


def test_a_negation_opens_a_default_to_a_change_but_not_to_a_packet():
    setting = ["!vendor/ours/"]
    assert "vendor/ours/a.go" not in ProtectedFromChange(setting)
    assert "vendor/theirs/a.go" in ProtectedFromChange(setting)
    assert "vendor/ours/a.go" in Protected(setting)


@pytest.mark.parametrize("path", [".git/config", "a/.git", ".boulder/runs/x", "evidence/results/x"])
def test_nothing_opens_git_or_boulders_state(path):
    everything = ProtectedFromChange(["!*", f"!{path}"])
    assert ".env" not in everything
    assert path in everything


def test_a_path_is_open_only_if_the_base_and_the_change_both_open_it():
    opened, plain = Config(protected=["!dist/"]), Config()
    assert "dist/a.js" not in Policy(opened, opened).protected
    assert "dist/a.js" in Policy(plain, opened).protected
    assert "dist/a.js" in Policy(opened, plain).protected


def test_a_star_protects_what_lies_in_the_folders_that_it_matches():
    guarded = Config(protected=["infra/*"], require_run=["infra/*"])
    assert "infra/prod/main.tf" in Protected(guarded.protected)
    assert "infra/prod/main.tf" in Policy(guarded, guarded).protected
    assert Policy(guarded, guarded).needing_a_run(["infra/a/b", "docs/infra/a"]) == ["infra/a/b"]
