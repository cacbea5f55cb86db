"""A DNS server that can fail in each of the ways that real ones do."""

import socket
import socketserver
import struct
import threading
from contextlib import contextmanager

SERVFAIL, NXDOMAIN, SILENCE = 2, 3, None
_A = b"\0\1"


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        query, sock = self.request
        labels, at = [], 12
        while length := query[at]:
            labels.append(query[at + 1 : at + 1 + length].decode())
            at += 1 + length
        answer, record = self.server.answer(".".join(labels)), b""
        if answer is SILENCE:
            return
        if isinstance(answer, str) and query[at + 1 : at + 3] == _A:
            record = struct.pack("!HHHIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(answer)
        flags = 0x8180 | (0 if isinstance(answer, str) else answer)
        head = query[:2] + struct.pack("!HHHHH", flags, 1, bool(record), 0, 0)
        sock.sendto(head + query[12 : at + 5] + record, self.client_address)


@contextmanager
def serve_dns(address, answer):
    """`answer` takes a name, and returns an IPv4 address or one of the failures above."""
    with socketserver.UDPServer((address, 53), _Handler) as server:
        server.answer = answer
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
