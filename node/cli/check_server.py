"""Serves a folder on loopback while it is checked, to this user only."""

import mimetypes
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from ringcrawl.node.plugins.linkcheck.folder import Folder
from ringcrawl.node.web.neighbours import is_other_user

ADDRESS = "127.0.0.1"
_LINKING = ("text/html", "application/xhtml+xml", "text/css", "application/xml", "text/xml")


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    folder: Folder

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return not is_other_user(client_address, self.socket.getsockname())


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # the crawler hangs up on a file of which it needs only the start
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        folder = self.server.folder
        path, mark, query = self.path.partition("?")
        if f"http://{self.headers['Host']}" != folder.origin:
            self._begin(400)
        elif file := folder.file(path):
            self._send(file)
        elif not path.endswith("/") and folder.file(f"{path}/"):
            self._begin(301, {"Location": f"{path}/{mark}{query}"})
        elif folder.site and not folder.holds(path) and path != "/robots.txt":
            self._begin(302, {"Location": folder.site + self.path})  # to the rest of the published site
        else:
            self._begin(404)

    def _send(self, file: Path) -> None:
        kind, packed = mimetypes.guess_type(file)
        headers = {"Content-Type": kind if kind and not packed else "application/octet-stream"}
        try:
            stream = file.open("rb")
        except OSError:
            self._begin(403)
            return
        with stream:
            if headers["Content-Type"] in _LINKING:
                body = self.server.folder.localised(stream.read())
                self._begin(200, headers, len(body))
                self.wfile.write(body)
            else:
                self._begin(200, headers, file.stat().st_size)
                self.connection.sendfile(stream)

    def _begin(self, status: int, headers: dict[str, str] | None = None, length: int = 0) -> None:
        self.send_response_only(status)
        for name, value in {**(headers or {}), "Content-Length": str(length)}.items():
            self.send_header(name, value)
        self.end_headers()


@contextmanager
def serving(folder: Folder) -> Iterator[None]:
    with _Server((ADDRESS, 0), _Handler) as server:
        server.folder, folder.origin = folder, f"http://{ADDRESS}:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
