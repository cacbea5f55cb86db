"""A reverse proxy on loopback that ends TLS, and passes the bytes on as they are."""

import select
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress

import trustme


@contextmanager
def tls_proxy(name, port):
    """Yields the port at which it serves, as `name`, what 127.0.0.1 serves at `port`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert(name).configure_cert(context)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with (
                suppress(OSError),
                context.wrap_socket(self.request, server_side=True) as front,
                socket.create_connection(("127.0.0.1", port)) as back,
            ):
                while data := (source := select.select([front, back], [], [])[0][0]).recv(2**16):
                    (back if source is front else front).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
