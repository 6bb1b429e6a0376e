"""What the TypeScript tool left behind opens as that tool read it."""

import pytest

from boulder.config.project import load_config, only_prints

WRITTEN_BY_ITS_INIT = """\
name: {{slug}}
description: "Fast" tools: for [everyone
maintainers:
  - @someone
protectedPaths:
  - coverage/**
  - [Kk]eys/*
verification:
  - name: manual-smoke
    command: echo 'No automated verification configured yet.'
    required: false
providers:
  default: codex
  externalAllowed: false
executors:
  planning:
    preferred: Yeachan-Heo/gajae-code
    model: its-own
"""


def config(manifest):
    return load_config({"boulder.yaml": manifest.encode()}.get)


@pytest.mark.parametrize(
    "command",
    [
        "[ -f x ] && true",
        "{ make a; make b; }",
        '"$PYTHON" -m pytest',
        "grep -q 'a #b' x",
        "npm run test:",
        "! grep -r TODO: src",
    ],
)
def test_a_command_is_the_rest_of_its_line(command):
    manifest = f"verification:\n  - name: a\n    command: {command}  # why\n    timeout: 5\n"
    assert config(manifest).checks["a"].run == command


@pytest.mark.parametrize(
    "unused",
    ["export:\n\tmarkdown: true", "notes: a\nnotes: b", "workflows:\n  - a\n b: [", "providers: x"],
)
def test_a_key_that_boulder_does_not_use_never_stops_it(unused):
    found = config(f"{unused}\nprotectedPaths:\n  - a/**\n")
    assert found.protected == ["a/**"]


def test_init_carries_over_the_paths_and_detects_in_place_of_the_placeholder(repo):
    repo.write("boulder.yaml", WRITTEN_BY_ITS_INIT)
    assert repo.json("profile", "resolve")["id"] == "programming-default"
    repo.boulder("verify").refused("verify.no_checks")
    assert "[handoff] allow" in repo.boulder("doctor").out
    repo.write("go.mod", "")
    repo.boulder("init").ok()
    assert repo.json("inspect")["name"] == "{{slug}}"
    (repo.root / "boulder.yaml").unlink()
    found = repo.json("inspect")
    assert found["protectedPaths"][-2:] == ["coverage/**", "[Kk]eys/*"]
    assert [check["name"] for check in found["likelyVerification"]] == ["tests", "vet"]


def test_a_placeholder_that_an_earlier_init_copied_verifies_nothing(repo):
    repo.checks(**{"manual-smoke": "true"})
    repo.boulder("verify").ok()
    repo.checks(**{"manual-smoke": "echo 'No automated verification configured yet.'"})
    repo.boulder("verify").refused("verify.no_checks")


def test_a_command_that_does_more_than_print_is_no_placeholder():
    for command in ("echo", 'echo "a; b"', "echo $HOME; printf x && exit 0", ["echo", "a"]):
        assert only_prints(command), command
    for command in ("echo a && make", "echo a | sh", 'echo "$(make)"', "echo a > b", "echoes"):
        assert not only_prints(command), command


@pytest.mark.parametrize(
    ("name", "purpose", "plan_mode"),
    [
        ("research-corpus", "research", "local-only"),
        ("docs-reviewer", "research", "local-only"),
        ("release-safe", "ops", "local-only"),
        ("issue-triage", "ops", "local-only"),
        ("programming-heavy", "programming", "detect-and-suggest"),
        ("boulder-native-preview", "programming", "local-only"),
    ],
)
def test_its_later_profiles_resolve_unless_the_user_has_their_own(folder, name, purpose, plan_mode):
    folder.write(".boulder/current-profile", name)
    found = folder.json("profile", "resolve")
    assert (found["id"], found["purpose"], found["drift"]) == (name, purpose, [])
    assert found["lanes"]["plan"]["mode"] == plan_mode
    folder.write(f".boulder/profiles/{name}.toml", f'extends = "{name}"\npurpose = "review"\n')
    assert folder.json("profile", "resolve")["purpose"] == "review"
