"""Makes some of this machine's loopback ports answer inside an overlay's network.

It prints a dot once they do, and relays until its standard input closes. A socket stays in the
network where it was made, so a child makes the listeners in there and hands them out.
"""

import os
import socket
import threading
from contextlib import suppress

from .kernel import call, fork, guarded, wait_for

_LOOPBACK = ("127.0.0.1", "::1")
_CHUNK = 65536


def main(pid: str, *ports: str) -> int:
    return guarded(lambda: _relay(int(pid), [int(port) for port in ports]))


def _relay(pid: int, ports: list[int]) -> int:
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    child = fork(lambda: _listen_inside(pid, ports, theirs))
    theirs.close()
    while descriptors := socket.recv_fds(ours, 1, 1)[1]:
        listener = socket.socket(fileno=descriptors[0])
        threading.Thread(target=_accept, args=[listener], daemon=True).start()
    if code := wait_for(child):
        return code
    os.write(1, b".\n")
    os.read(0, 1)
    os._exit(0)


def _listen_inside(pid: int, ports: list[int], parent: socket.socket) -> int:
    for namespace in [os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in ("user", "net")]:
        call("setns", namespace, 0)
    for port in ports:
        listeners = [socket.create_server(("127.0.0.1", port))]
        with suppress(OSError):  # IPv6 may be switched off
            listeners.append(socket.create_server(("::1", port), family=socket.AF_INET6))
        for listener in listeners:
            socket.send_fds(parent, [b"."], [listener.fileno()])
    return 0


def _accept(listener: socket.socket) -> None:
    port = listener.getsockname()[1]
    while True:
        with suppress(ConnectionError):
            threading.Thread(target=_join, args=[listener.accept()[0], port], daemon=True).start()


def _join(client: socket.socket, port: int) -> None:
    with client:
        for host in _LOOPBACK:
            with suppress(OSError), socket.create_connection((host, port)) as server:
                asking = threading.Thread(target=_copy, args=[client, server], daemon=True)
                asking.start()
                _copy(server, client)
                asking.join()
                return


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(_CHUNK):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
