import json

import pytest

from boulder.errors import BoulderError
from tests.support.model_server import ChatServer, LoopbackServer

KEY = "open-sesame"
TOO_LONG = [
    {"error": {"code": "context_length_exceeded"}},
    {"error": {"type": "exceed_context_size_error", "message": "Try increasing it"}},
    {"error": {"message": "prompt is too long: 9 tokens > 8 maximum"}},
    {"object": "error", "message": "This model's maximum context length is 8 tokens"},
    [{"error": {"message": "The input token count (9) exceeds the maximum number of tokens"}}],
]


def completion(ending="stop", **message):
    return {"choices": [{"finish_reason": ending, "message": {"content": "Half", **message}}]}


class Server(LoopbackServer):
    response = (200, completion())

    def answer(self, http):
        status, document, *headers = self.response
        http.respond(status, json.dumps(document).encode(), *headers)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("MODEL_KEY", KEY)
    with Server() as server:
        yield server


def test_only_a_good_ending_counts_and_each_failure_names_its_cause(server, define, send):
    adapter = define(url=server.url, api_key_env="MODEL_KEY")
    for ending in ("stop", "eos", "end_turn", "STOP"):
        server.response = (200, completion(ending, refusal=None, tool_calls=[]))
        assert send(adapter) == "Half"
    flagged = {"message": f"Flagged, {KEY}", "metadata": {"reasons": ["violence"]}}
    date = "Wed, 21 Oct 2026 07:28:00 GMT"
    for server.response, cause in [
        *(
            ((200, completion(ending)), f"finish_reason {json.dumps(ending)}")
            for ending in ("error", "model_length", "abort", "tool_calls", "", None)
        ),
        ((200, completion() | {"error": {"message": "Overloaded"}}), "error.*Overloaded"),
        ((200, completion(content=None, refusal="I cannot")), "refused by its model.*I cannot"),
        ((200, completion(tool_calls=[{"id": "1"}])), "tool call"),
        ((403, {"error": flagged}), "content filter.*Flagged"),
        ((400, {"error": {"code": "content_filter"}}), "content filter"),
        ((403, {"error": {"message": "Region not supported"}}), "forbids.*Region"),
        *(((400, body), "too long for the model.*--budget") for body in TOO_LONG),
        ((413, {}), "too long for the model"),
        ((200, TOO_LONG[0]), "too long for the model"),
        ((429, {"error": {"message": "Too many tokens a minute"}}), "rate limit"),
        ((404, [{"error": {"message": "No such model"}}]), '"model".*No such model'),
        ((400, {"error": {"message": "max_tokens: 9 > 8"}}), 'Check its "max-tokens"'),
        ((429, {}, {"Retry-After": "17"}), "again in 17 s"),
        ((503, {}, {"Retry-After": date}), f"again after {date}"),
        ((429, {}, {"Retry-After": KEY}), "Try later"),
    ]:
        with pytest.raises(BoulderError, match=rf"adapter\.failed.*{cause}") as caught:
            send(adapter)
        assert KEY not in caught.value.message
        assert "MODEL_KEY" not in caught.value.message


def test_max_tokens_is_sent_only_if_it_is_set(define, send):
    with ChatServer(["One", "Two"]) as server:
        send(define(url=server.url))
        send(define(url=server.url, max_tokens=4000))
    assert [request.get("max_tokens") for request in server.requests] == [None, 4000]


def test_reasoning_parts_are_not_the_reply(server, define, send):
    parts = [{"type": "reasoning", "text": "Draft"}, {"type": "text", "text": "Answer"}]
    server.response = (200, completion(content=parts))
    assert send(define(url=server.url)) == "Answer"


@pytest.mark.parametrize("ending", ["", "/chat/completions"])
def test_azure_gets_its_version_and_its_key_header(server, define, send, ending):
    url = f"{server.origin}/openai/deployments/gpt{ending}?api-version=2024-10-21"
    assert send(define(url=url, api_key_env="MODEL_KEY")) == "Half"
    assert server.paths == ["/openai/deployments/gpt/chat/completions?api-version=2024-10-21"]
    assert server.headers[0]["api-key"] == KEY
    with pytest.raises(BoulderError, match="api-key-env"):
        define(url=f"{url}&key={KEY}")


def test_a_prompt_that_the_server_cut_short_is_a_failure(server, define, send):
    adapter, packet = define(url=server.url), b'{"name": "add", "parameters": ["a"]},\n' * 600
    for usage in [
        {"prompt_tokens": len(packet) // 4},
        {"prompt_tokens": 300, "prompt_tokens_details": {"cached_tokens": 6000}},
        {"prompt_tokens": 300, "cache_read_input_tokens": 6000},
        *({"prompt_tokens": unsaid} for unsaid in (0, 1, None, "many")),
        None,
    ]:
        server.response = (200, completion() | {"usage": usage})
        assert send(adapter, packet) == "Half"
    for cached in (0, 2049):
        usage = {"prompt_tokens": 2050, "prompt_tokens_details": {"cached_tokens": cached}}
        server.response = (200, completion() | {"usage": usage})
        with pytest.raises(BoulderError, match=r"read only 2050 tokens.*context length"):
            send(adapter, packet)
