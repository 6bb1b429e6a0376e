"""The resolver: its exact outputs, its order and its drift."""

import json
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import boulder
from tests.support.repo import FIXTURES

LEGACY = """\
name: @scope/pkg
protectedPaths:
  - *.pem
executors:
  planning:
    preferred: custom-planner
    mode: detect-and-suggest
  execution:
    preferred: custom-executor
    mode: detect-and-suggest
  fallback:
    planning: codex
    execution: manual
"""
POINTER = ".boulder/current-profile"


def resolve(repo, *flags):
    return repo.json("profile", "resolve", *flags)


def drift(profile):
    return [(each["id"], each["severity"]) for each in profile["drift"]]


@pytest.mark.parametrize("name", ["programming", "research", "ops"])
def test_the_built_ins_equal_their_fixtures(folder, name):
    pinned = json.loads((FIXTURES / f"profiles/resolved/{name}-default.json").read_text())
    assert pinned["source"] == "built-in"
    assert json.dumps(resolve(folder, "--profile", f"{name}-default")) == json.dumps(
        pinned | {"source": "cli"}
    )


def test_the_default_profile(folder):
    done = folder.run("boulder", "profile", "resolve", "--json").ok()
    assert done.out == (FIXTURES / "profiles/resolved/programming-default.json").read_text()
    profile = done.json
    assert (
        " ".join(profile)
        == "schemaVersion source id purpose surface lanes externalPolicy fallback drift suggestion"
    )
    assert " ".join(profile["lanes"]) == "intake plan critic handoff execute verify compound record"
    assert profile["lanes"]["plan"] == {
        "owner": "external-adapter",
        "adapter": "gajae-code",
        "modelPreference": "kimi-k2.7",
        "mode": "detect-and-suggest",
        "evidenceRequired": ["planning-packet"],
    }
    assert profile["suggestion"] == {"profileId": None, "applied": False, "task": None}
    assert boulder.resolve_profile(folder.root) == profile


def test_a_suggestion_is_shown_and_never_applied(folder):
    assert folder.boulder("profile", "resolve", "--task", "research").ok().lines[:4] == [
        "active-profile: programming-default",
        "suggested-profile: research-default",
        "suggestion-applied: false",
        "source: built-in",
    ]
    assert folder.files() == {}
    folder.boulder("profile", "use", "research-default").ok()
    assert folder.read(POINTER) == "research-default\n"
    assert resolve(folder, "--task", "research")["suggestion"]["applied"] is True


def test_a_missing_profile_gives_the_exact_line(folder):
    done = folder.run("boulder", "profile", "resolve", "--profile", "missing", "--json")
    assert (done.code, done.out) == (1, "")
    assert done.err == 'ERROR profile.not_found: Profile "missing" was not found.\n'
    with pytest.raises(boulder.BoulderError) as raised:
        boulder.resolve_profile(folder.root, profile="missing")
    assert raised.value.id == "profile.not_found"


@pytest.mark.parametrize(
    ("task", "purpose"),
    [
        ("Operations", "ops"),
        ("coding", "programming"),
        ("Compare the three queue libraries", "research"),
        ("Fix the deploy script's parser", "programming"),
        ("Rotate the production certificates", "ops"),
        ("큐 라이브러리 장단점을 조사해줘", "research"),
        ("운영 서버에 배포", "ops"),
        ("로그인 버그 수정", "programming"),
        ("Good morning", None),
    ],
)
def test_suggestions(folder, task, purpose):
    suggested = resolve(folder, "--task", task)["suggestion"]["profileId"]
    assert suggested == (purpose and f"{purpose}-default")


def test_legacy_executors_become_a_profile(folder):
    folder.write("boulder.yaml", LEGACY)
    profile = resolve(folder)
    assert (profile["source"], profile["id"]) == ("legacy-manifest", "legacy-boulder-yaml")
    assert profile["drift"] == [
        {
            "id": "profile.drift.legacy-executors",
            "severity": "info",
            "message": "Legacy boulder.yaml executors generated the active workflow profile.",
        }
    ]
    lanes = [profile["lanes"][name] for name in ("plan", "execute")]
    assert [(lane["adapter"], lane["modelPreference"]) for lane in lanes] == [
        ("custom-planner", None),
        ("custom-executor", None),
    ]
    assert profile["fallback"]["execute"] == "manual"


def test_legacy_executors_that_equal_the_defaults_do_not_count(folder):
    defaults = LEGACY.replace("custom-planner", "gajae-code").replace(
        "custom-executor", "lazycodex"
    )
    folder.write("boulder.yaml", defaults.replace("manual", "codex"))
    assert (resolve(folder)["source"], resolve(folder)["drift"]) == ("built-in", [])


@pytest.mark.parametrize(
    ("pointer", "expected"),
    [
        (
            "gone",
            [("profile.drift.current-missing", "warn"), ("profile.drift.legacy-executors", "info")],
        ),
        ("ops-default", [("profile.drift.manifest-differs", "info")]),
    ],
)
def test_each_drift_appears_in_resolve_and_in_doctor(folder, pointer, expected):
    folder.write("boulder.yaml", LEGACY)
    folder.write(POINTER, pointer)
    expected = [*expected, ("profile.suggestion.not-applied", "info")]
    assert drift(resolve(folder, "--task", "research")) == expected
    issues = folder.json("doctor", "--task", "research")["issues"]
    assert drift({"drift": issues})[: len(expected)] == expected


def test_a_pointer_to_a_broken_or_linked_profile_says_why(folder, tmp_path):
    folder.write(POINTER, "team")
    file = folder.write(".boulder/profiles/team.toml", 'extends = "ops-default"')
    assert resolve(folder)["id"] == "team"
    file.write_text('extends = "ops-default"\npurpos = "ops"')
    assert 'Did you mean "purpose"' in resolve(folder)["drift"][0]["message"]
    file.unlink()
    (tmp_path / "elsewhere.toml").write_text('extends = "ops-default"')
    file.symlink_to(tmp_path / "elsewhere.toml")
    assert "symlink" in resolve(folder)["drift"][0]["message"]
    assert resolve(folder)["id"] == "programming-default"


@settings(max_examples=25)
@given(
    flag=st.sampled_from([None, "ops-default"]),
    pointer=st.sampled_from([None, "research-default", "gone", "../x", ""]),
    legacy=st.booleans(),
    task=st.none() | st.sampled_from(["research", "ops"]) | st.text(),
)
def test_the_order_holds_whatever_the_task(tmp_path_factory, flag, pointer, legacy, task):
    root = tmp_path_factory.mktemp("order")
    (root / ".boulder").mkdir()
    if pointer is not None:
        (root / POINTER).write_text(pointer)
    if legacy:
        (root / "boulder.yaml").write_text(LEGACY)
    order = [
        (flag, "cli"),
        (pointer == "research-default" and pointer, "project-current"),
        (legacy and "legacy-boulder-yaml", "legacy-manifest"),
        ("programming-default", "built-in"),
    ]
    profile = boulder.resolve_profile(root, profile=flag, task=task)
    assert (profile["id"], profile["source"]) == next(pair for pair in order if pair[0])


def test_resolving_starts_no_process_opens_no_socket_and_writes_nothing(project):
    project.write("boulder.yaml", LEGACY)
    project.write(POINTER, "gone")
    script = """
import os, sys, boulder
def spy(event, args):
    writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event.startswith(("subprocess.", "socket.", "os.mkdir", "os.fork", "os.exec")):
        print(event, args)
sys.addaudithook(spy)
print(boulder.resolve_profile(task="ops")["id"])
"""
    assert project.run(sys.executable, "-B", "-c", script).ok().lines == ["legacy-boulder-yaml"]


@pytest.mark.parametrize(
    "name", ["research-default", pytest.param("legacy-boulder-yaml", marks=pytest.mark.interop)]
)
def test_every_view_packet_and_record_names_the_active_profile(project, name):
    if name == "research-default":
        project.boulder("profile", "use", name).ok()
    else:
        project.write("boulder.yaml", LEGACY)
    for view in ("doctor", "quickstart", "pipeline", "inspect"):
        assert project.json(view)["activeProfile"]["id"] == name
        assert name in project.boulder(view).out
    [named] = [c for c in project.json("quickstart")["checks"] if c["id"] == "active-profile"]
    assert name in named["evidence"]
    assert f"Active workflow profile: {name}\n" in project.read(project.json("export")["path"])
    assert ["*", name] in [line.split()[:2] for line in project.boulder("profile", "list").lines]
    assert project.json("profile", "show")["id"] == project.json("status")["profile"] == name
    assert project.json("intake", "Look at calc")["profile"] == name
    project.boulder("profile", "use", "ops-default").ok()  # the run keeps its own
    assert project.json("handoff", "packet")["profile"] == name
    record = project.statement(project.json("record", "--abandon")["path"])
    assert record["predicate"]["profile"]["id"] == name
