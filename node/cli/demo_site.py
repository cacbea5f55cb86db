"""The small web that `ringcrawl demo` serves to itself."""

from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SITES, PAGES = 24, 600


class Web(ThreadingHTTPServer):
    """Page n links to pages 2n+1 and 2n+2 alone, so one lost link would lose every page below it."""

    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.hits: Counter[int] = Counter()

    def url(self, number: int) -> str:
        return f"http://site{number % SITES}.localhost:{self.server_port}/{number}"

    def handle_error(self, request: object, client_address: object) -> None:
        """A node that is killed drops its connections."""


class _Handler(BaseHTTPRequestHandler):
    server: Web

    def do_GET(self) -> None:
        if not self.path[1:].isdecimal():
            self.send_error(404)
            return
        number = int(self.path[1:])
        self.server.hits[number] += 1
        links = (f'<a href="{self.server.url(n)}">page {n}</a>' for n in (2 * number + 1, 2 * number + 2) if n < PAGES)
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(f"<title>Page {number}</title><p>See {' and '.join(links)}".encode())

    def log_message(self, format: str, *args: object) -> None:
        pass
