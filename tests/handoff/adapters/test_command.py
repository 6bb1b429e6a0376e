import json

import pytest

from boulder.errors import BoulderError


def test_the_packet_goes_to_stdin_and_stdout_is_the_reply(confinement, define, folder):
    packet = "로그인\r\n" * 30_000
    adapter = define(command=["sh", "-c", "echo noise >/dev/stderr; cat /dev/stdin"])
    with adapter.open(folder.root, None) as channel:
        assert channel.confinement == confinement
        assert channel.send(packet.encode()) == packet


def test_two_sends_at_once_keep_their_own_folders(define, send, folder):
    with define(command=["cat"]).open(folder.root, None) as first:
        assert send(define(command=["cat"]), b"second") == "second"
        assert first.send(b"first") == "first"


def test_the_model_fills_its_place_in_argv(define, send):
    command = ["echo", "--model={model}"]
    assert send(define(command=command), model="org/lane:7b") == "--model=org/lane:7b\n"
    assert send(define(command=command, model="own one"), model="lane") == "--model=own one\n"


@pytest.mark.parametrize("model", [None, "--yolo", "x; echo hi", "$(id)", "@notes.md"])
def test_a_profile_cannot_put_more_than_a_name_into_argv(define, send, model):
    adapter = define(command=["sh", "-c", "echo {model}"])
    assert send(adapter, model="plain") == "plain\n"
    with pytest.raises(BoulderError, match=r'adapter\.unavailable.*Set "model"'):
        send(adapter, model=model)
    assert send(define(command=["echo", "no use for it"]), model=model)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("echo half; echo 'not logged in' >&2; exit 7", "adapter.failed.*code 7.*not logged in"),
        ("echo half; kill -9 $$", "adapter.failed.*code 137"),
        ("echo", "adapter.failed.*empty"),
        ("head -c 8388609 /dev/zero", "input.too_large.*8 MiB"),
        ("head -c 9000000 /dev/zero >&2; sleep 600", "input.too_large.*8 MiB"),
    ],
)
def test_a_fault_is_a_clear_error(confinement, define, send, body, expected):
    with pytest.raises(BoulderError, match=expected):
        send(define(command=["sh", "-c", body]))


def test_a_reply_of_exactly_the_limit_is_whole(define, send):
    assert len(send(define(command=["head", "-c", "8388608", "/dev/zero"]))) == 8388608


def test_a_complaint_repeats_no_secret(define, send, script, monkeypatch):
    monkeypatch.setenv("AGENT_KEY", "open sesame")
    stored = "a1b2" * 6
    body = f'printf \'bad %s, %s, {stored}, ab***yz \\033[2J\' "$AGENT_KEY" "$2" >&2; exit 1'
    command = [str(script("agent", body)), "--token", "swordfish"]
    with pytest.raises(BoulderError) as caught:
        send(define(command=command, env=["AGENT_KEY"]))
    assert caught.value.message.endswith('"bad ***, ***, ***, *** [2J"')


def test_destinations_show_the_command_without_its_secrets(define, script, tmp_path):
    program = script("tools/agent", "cat")
    options = ["--api-key", "swordfish", "--url=https://me:pw@host.invalid/v1?k=v", "-m", "{model}"]
    adapter = define(command=[str(program), f"--rules={tmp_path}/rules.md", *options])
    rest = "--api-key '***' '--url=https://***@host.invalid/v1?***' -m qwen2.5-coder"
    assert adapter.destination("qwen2.5-coder") == f"{program} --rules={tmp_path}/rules.md {rest}"
    assert adapter.public_destination("qwen2.5-coder") == f"agent --rules=rules.md {rest}"


def test_the_definition_follows_what_runs_and_what_it_can_reach(define, install, monkeypatch):
    def definition(**changes):
        settings = {"command": ["cat"], "env": ["AGENT_KEY", "AGENT_URL"]} | changes
        return json.dumps(define(**settings).definition(None))

    first = definition()
    monkeypatch.setenv("AGENT_KEY", "renewed")
    assert definition(timeout=5) == first
    others = [definition(command=["cat", "-"]), definition(read=["~"]), definition(env=[])]
    monkeypatch.setenv("AGENT_URL", "http://elsewhere.invalid")
    others.append(definition())
    install("cat", "true")
    others.append(definition())
    assert len({first, *others}) == 6
    assert "elsewhere" not in others[-1]
