"""Data folders that a release wrote, and their sites. `python -m tests.support.released` makes them again."""

import asyncio
import tarfile
from functools import partial
from pathlib import Path

from tests.support.web import Raw, Reply, Web, page, plain, redirect

HERE = Path(__file__).parent
# The stores hold these addresses, so the sites must be served at them. Each crawl has hosts of its own.
PORT = 28412
KILLED_HOSTS = [f"127.84.1.{n}" for n in range(1, 7)]
REFRESHED_HOSTS = [f"127.84.2.{n}" for n in range(1, 4)]
ANYWHERE = "--delay", "0", "--scope", "any"
_LIMITS = "--allow-networks", "127.84.2.0/24", "--max-size", "2000", "--timeout", "0.5", "--retries", "0"
AS_BEFORE = *ANYWHERE, *_LIMITS, "--header", "X-Key: 0f3a9c27d41b85e6", "--nodes", "2"  # for the refreshed crawl
PAGES = 120  # of the crawl that was killed


class FixedWeb(Web):
    async def _listen(self):
        self.port = PORT
        return [await asyncio.start_server(partial(self._serve, site), site.host, PORT) for site in self.sites]


def unpacked(name, folder="ringcrawl-data"):
    with tarfile.open(HERE / f"{name}.tar.xz") as archive:
        for member in archive:
            (path := Path(folder, member.name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    return Path(folder)


def article(name, more=""):
    text = f"This is an account of {name}, which runs on for long enough to be the main text of its page."
    return f"<title>{name}</title><main><h1>{name}</h1><p>{text}</p>{more}</main>"


def shop(web, day):
    """The site on each of three days. On the last, the release saw no change in /plans, and threw the response away."""
    home, down, closed = web.sites
    visits = "5,000" if day == 3 else "10,000"
    plans = article("plans", f"<table><tr><td>Starter</td><td>{visits} visits</td></tr></table>")
    tag = f'"{visits[0]}"'
    home.routes = {
        "/robots.txt": plain("User-agent: *\nDisallow: /private"),
        "/tea": article("tea", f"<p>Tea costs {day}.00</p><ul><li>20 views</li></ul><p>See <a href='/'>more</a>.</p>"),
        "/plans": lambda request: (
            Reply(status=304) if request.headers.get("if-none-match") == tag else Reply(plans, headers={"ETag": tag})
        ),
        "/offer": article("puffins") if day == 1 else Reply(status=404),
        "/clock": lambda _: article("clocks", f"<p>Generated at 12:00:{len(web.log) % 60:02}</p>"),
        "/wiki": article("gannets", "<p>You may <a rel=nofollow href='/edit'>edit this page</a> now.</p>"),
        "/large": article("whales", "<p>more</p>" * 400),
        "/loop": redirect("/loop"),
        "/locked": Reply(status=403),
        "/stalls": Raw(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 99\r\n\r\n<p>So", then="keep"),
        "/breaks": b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 99\r\n\r\n<p>So",
        "/garbage": b"SSH-2.0-Server\r\n",
        "/broken.pdf": Reply(b"%PDF-1.4 no more", type="application/pdf"),
    }
    down["/robots.txt"] = Reply(status=503)
    outside = down.url("/"), f"http://{closed.host}:{PORT + 1}/", "http://127.84.3.1/"
    home["/"] = page(*list(home.routes)[1:], "/private", *outside)
