"""Stand-ins for a model's server, on loopback."""

import gzip
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MIB = 1024 * 1024


class LoopbackServer:
    """Keeps each POST, and leaves the answer to a subclass.

    `requests` holds the JSON bodies, and `paths` and `headers` the rest. `received` is set at
    the first one.
    """

    def __init__(self, tls=None, port=0):
        self.requests = []
        self.paths = []
        self.headers = []
        self.received = threading.Event()
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        self._server.daemon_threads = False
        self._server.owner = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, http):
        raise NotImplementedError


class ChatServer(LoopbackServer):
    """An OpenAI-compatible chat endpoint that gives its `replies` in turn.

    `fault` is an HTTP status, raw bytes to answer with, or one of: hang, drip, drip-headers,
    redirect, empty, length, cut-off, dropped, oversized, gzip-bomb.
    """

    def __init__(self, replies=(), fault=None, *, compress=False, tls=None):
        super().__init__(tls)
        self.replies = list(replies)
        self.fault = fault
        self.compress = compress

    def answer(self, http):
        match self.fault:
            case None if not self.replies:
                http.respond(500, {"error": {"message": "The test gave no more replies."}})
            case None if self.compress:
                body = gzip.compress(_completion(self.replies.pop(0)))
                http.respond(200, body, {"Content-Encoding": "gzip"})
            case None:
                http.respond(200, _completion(self.replies.pop(0)))
            case int(status):
                key = http.headers.get("Authorization", "").removeprefix("Bearer ")
                http.respond(status, {"error": {"message": f"No luck for {key} today"}})
            case bytes(body):
                http.respond(200, body)
            case "hang":
                self.closing.wait()
            case "drip" | "drip-headers":
                http.wfile.write(b"HTTP/1.1 200 OK\r\n")
                http.wfile.write(b"\r\n" if self.fault == "drip" else b"X-Slow: a")
                while not self.closing.wait(0.01):
                    http.wfile.write(b" ")
            case "redirect":
                http.respond(307, b"", {"Location": f"{self.url}/elsewhere"})
            case "empty":
                http.respond(200, _completion(""))
            case "length":
                http.respond(200, _completion("The first half", "length"))
            case "cut-off":
                http.respond(200, _completion("All of it"), {"Content-Length": "9999"})
            case "dropped":
                pass
            case "oversized":
                http.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                while not self.closing.is_set():
                    http.wfile.write(b" " * MIB)
            case "gzip-bomb":
                body = gzip.compress(_completion("a" * 9 * MIB), 1)
                http.respond(200, body, {"Content-Encoding": "gzip"})
            case unknown:
                raise ValueError(unknown)


def _completion(text, finish_reason="stop"):
    message = {"role": "assistant", "content": text}
    return json.dumps({"choices": [{"message": message, "finish_reason": finish_reason}]}).encode()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        owner = self.server.owner
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        owner.requests.append(self.body)
        owner.paths.append(self.path)
        owner.headers.append(self.headers)
        owner.received.set()
        # The client hangs up on purpose in many tests.
        with suppress(OSError):
            owner.answer(self)

    def respond(self, status, body, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        usual = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        self.send_response(status)
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
