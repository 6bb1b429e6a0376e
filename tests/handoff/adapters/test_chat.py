import datetime
import ipaddress
import ssl

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from boulder.errors import BoulderError
from tests.support.model_server import ChatServer

KEY = "open-sesame"


@pytest.fixture
def server():
    with ChatServer(["The plan"]) as server:
        yield server


@pytest.fixture
def keyed(server, define, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", f"{KEY}\n")
    return define(url=server.url, api_key_env="MODEL_KEY")


def test_the_packet_is_the_only_message(server, keyed, send):
    packet = '{"task": "로그인 고치기"}\r\n'
    assert send(keyed, packet.encode(), "lane-model") == "The plan"
    message = {"role": "user", "content": packet}
    assert server.requests == [{"model": "lane-model", "messages": [message]}]
    assert server.paths == ["/v1/chat/completions"]
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("ending", ["/", "/chat/completions"])
def test_its_own_model_wins_and_the_url_may_be_given_whole(server, define, send, ending):
    send(define(url=server.url + ending, model="own"), model="lane-model")
    assert (server.paths, server.requests[0]["model"]) == (["/v1/chat/completions"], "own")


def test_a_channel_sends_nothing_when_opened_and_one_packet_at_most(server, keyed, folder):
    with keyed.open(folder.root, None) as channel:
        assert (channel.confinement, server.requests) == (None, [])
        channel.send(b"one")
        with pytest.raises(BoulderError, match="already"):
            channel.send(b"two")
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (401, "adapter.failed.*401.*MODEL_KEY"),
        (404, "adapter.failed.*404.*No luck"),
        (429, "adapter.failed.*429.*rate limit"),
        (500, "adapter.failed.*500.*No luck"),
        ("redirect", "adapter.failed.*redirect"),
        ("empty", "adapter.failed.*empty"),
        (b"", "adapter.failed.*empty"),
        (b'{"choices": [{"message": {"content": null}}]}', "adapter.failed.*empty"),
        (b'{"choices": []}', "adapter.failed.*no chat completion"),
        (b"<html>Log in</html>", "adapter.failed.*no chat completion"),
        pytest.param(b"[" * 100_000, "adapter.failed.*no chat completion", id="deep"),
        ("length", "adapter.failed.*cut-off"),
        ("cut-off", "adapter.failed.*cut-off"),
        ("dropped", "adapter.failed.*cut-off"),
        ("oversized", "input.too_large.*8 MiB"),
        ("gzip-bomb", "input.too_large.*8 MiB"),
    ],
)
def test_a_fault_is_one_request_and_a_clear_error(server, keyed, send, fault, expected):
    assert send(keyed) == "The plan"
    server.fault = fault
    with pytest.raises(BoulderError, match=expected) as caught:
        send(keyed)
    assert KEY not in str(caught.value)
    assert len(server.requests) == 2


@pytest.mark.parametrize("fault", ["hang", "drip", "drip-headers"])
def test_the_timeout_covers_the_whole_reply(server, define, send, fault):
    server.fault = fault
    with pytest.raises(BoulderError, match=r"adapter\.timeout.*0\.2 s"):
        send(define(url=server.url, timeout=0.2))


def test_a_compressed_reply_and_one_in_parts_are_read(server, keyed, send):
    server.compress = True
    assert send(keyed) == "The plan"
    server.fault = rb'{"choices": [{"message": {"content": [{"text": "a"}, {"text": "\ud800"}]}}]}'
    assert send(keyed) == "a?"


def test_a_server_that_is_down_got_nothing(define, send):
    with ChatServer(["up"]) as server:
        adapter = define(url=server.url)
        assert send(adapter) == "up"
    with pytest.raises(BoulderError, match=r"adapter\.failed.*got nothing"):
        send(adapter)


@pytest.mark.parametrize("value", ["", "two\nlines", "열쇠"])
def test_a_key_that_cannot_work_is_found_before_the_send(keyed, folder, monkeypatch, value):
    assert keyed.missing() is None
    monkeypatch.setenv("MODEL_KEY", value)
    with (
        pytest.raises(BoulderError, match=r"adapter\.unavailable.*MODEL_KEY"),
        keyed.open(folder.root, None),
    ):
        pass


def test_a_proxy_carries_remote_urls_and_never_loopback(server, define, send, monkeypatch):
    remote = define(url="http://models.invalid/v1")
    direct = remote.definition(None)
    with ChatServer(["Through the proxy"]) as proxy:
        monkeypatch.setenv("http_proxy", proxy.origin.replace("//", f"//me:{KEY}@"))
        assert send(define(url=server.url.replace("127.0.0.1", "localhost"))) == "The plan"
        assert send(remote) == "Through the proxy"
    assert proxy.paths == ["http://models.invalid/v1/chat/completions"]
    assert remote.definition(None) != direct
    assert "through http://***@127.0.0.1" in remote.destination(None)
    assert "127.0.0.1" not in remote.public_destination(None)
    monkeypatch.setenv("no_proxy", "models.invalid")
    assert remote.definition(None) == direct


def test_the_definition_follows_the_url_model_and_key_name(define):
    url = "http://127.0.0.1:1/v1"
    first = define(url=url).definition("m")
    assert first == define(url=url, timeout=5).definition("m")
    assert first != define(url=f"{url}x").definition("m")
    assert first != define(url=url).definition("n")
    assert first != define(url=url, api_key_env="OTHER").definition("m")


def test_https_needs_a_trusted_certificate(define, send, tmp_path, monkeypatch):
    pem = tmp_path / "server.pem"
    pem.write_bytes(self_signed())
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    with ChatServer(["Private"], tls=tls) as server:
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        assert send(define(url=server.url)) == "Private"
        monkeypatch.delenv("SSL_CERT_FILE")
        with pytest.raises(BoulderError, match="certificate is not trusted"):
            send(define(url=server.url))
    assert len(server.requests) == 1


def self_signed():
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem) + secret
