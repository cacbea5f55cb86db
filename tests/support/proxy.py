"""A small HTTP proxy that reaches loopback only, and keeps the head of each request that it is sent."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from urllib.parse import urlsplit


@contextmanager
def deaf(host, port):
    """A listener whose queue is full, so that connecting hangs until it accepts."""
    with socket.create_server((host, port), backlog=0) as listener, socket.socket() as filler:
        filler.connect((host, port))
        yield listener


class Proxy(socketserver.ThreadingTCPServer):
    """`names` are the hosts that it can resolve. `authorization` is the header value that it demands."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, names=None, authorization=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.names, self.authorization, self.heads = names or {}, authorization, []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        lines = []
        while line := self.rfile.readline().decode().strip():
            lines.append(line)
        if not lines:
            return
        proxy = self.server
        proxy.heads.append("\n".join(lines))
        if proxy.authorization and f"Proxy-Authorization: {proxy.authorization}" not in lines:
            self.wfile.write(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
            return
        method, target, _ = lines[0].split()
        if method == "OPTIONS":
            self.wfile.write(b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n")
            return
        url = urlsplit("//" + target if method == "CONNECT" else target)
        address = ip_address(proxy.names.get(url.hostname, url.hostname))
        assert address.is_loopback
        try:
            upstream = socket.create_connection((str(address), url.port))
        except OSError:
            self.wfile.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")
            return
        with upstream, suppress(OSError):
            if method == "CONNECT":
                self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            else:
                fields = [line for line in lines[1:] if not line.startswith("Proxy-")]
                upstream.sendall("\r\n".join([f"GET /{target.split('/', 3)[3]} HTTP/1.1", *fields, "", ""]).encode())
            while True:
                source = select.select([self.connection, upstream], [], [])[0][0]
                # A second plain request finds the connection closed, as with a proxy that keeps none alive.
                if (source is not upstream and method != "CONNECT") or not (data := source.recv(65536)):
                    return
                (self.connection if source is upstream else upstream).sendall(data)
