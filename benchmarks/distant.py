"""A server at every loopback address that answers after 100 ms, as a distant one would."""

import asyncio
import gzip
import random
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvloop

from benchmarks.nginx import PORT, running
from benchmarks.sites import ROBOTS

LATENCY = 0.1


class Log:
    def __init__(self, path: Path) -> None:
        self.path = path

    def since(self, moment: float) -> list[tuple[float, str]]:
        """When each request came, by the monotonic clock, and for which host."""
        lines = map(str.split, self.path.read_text().split("\n")[:-1])
        return [(float(at), host) for at, host in lines if float(at) >= moment]


@contextmanager
def serve(root: Path) -> Iterator[Log]:
    """Serves the site in `root`, and a page without links under any other name that ends in .html."""
    root.mkdir(exist_ok=True)
    with running([sys.executable, "-m", "benchmarks.distant", str(root)], "127.0.0.1"):
        yield Log(root / "requests.log")


def _page() -> bytes:
    """Made-up words without links. It is about as large as the average documentation page, once gzipped."""
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 9))) for _ in range(600)]
    text = "".join(f"<p>{' '.join(rng.choices(words, k=40))}" for _ in range(70))
    return gzip.compress(f"<!doctype html><title>A page</title>{text}".encode())


def _response(status: str, kind: str, body: bytes) -> bytes:
    head = f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Encoding: gzip\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


async def main(root: Path) -> None:
    site = {
        f"/{path.relative_to(root).with_suffix('')}": _response("200 OK", "text/html", path.read_bytes())
        for path in root.rglob("*.gz")
    }
    site["/robots.txt"] = _response("200 OK", "text/plain", gzip.compress(ROBOTS.encode()))
    page = _response("200 OK", "text/html", _page())
    missing = _response("404 Not Found", "text/html", gzip.compress(b"<title>Not found</title>"))

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, OSError, RuntimeError):
            while True:
                path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
                log.write(f"{time.monotonic():.3f} {writer.get_extra_info('sockname')[0]}\n")
                await asyncio.sleep(LATENCY)
                writer.write(site.get(path, page if path.endswith(".html") else missing))
        writer.close()

    with (root / "requests.log").open("w", buffering=1) as log:
        server = await asyncio.start_server(answer, "0.0.0.0", PORT, backlog=4096)
        await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main(Path(sys.argv[1])))
