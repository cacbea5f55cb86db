"""Sites of real pages, gzipped ahead of time so that serving them takes little of the machine."""

import gzip
import posixpath
import re
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

DOCS = {"python": Path("/usr/share/doc/python3.11/html"), "postgresql": Path("/usr/share/doc/postgresql-doc-15/html")}
FORBIDDEN = ("/private/", "/_sources/", "/_downloads/", "/_images/")
ROBOTS = "User-agent: *\n" + "".join(f"Disallow: {prefix}\n" for prefix in FORBIDDEN)
_LINK = re.compile(rb'(?<=href=")[^":#?]+\.html(?=["#])')


def pages(docs: str) -> list[str]:
    if not (names := sorted(f"/{path.relative_to(DOCS[docs])}" for path in DOCS[docs].rglob("*.html"))):
        raise SystemExit(f"no pages in {DOCS[docs]}; benchmarks/requirements.txt names the Debian packages")
    return names


def whole(folder: Path, docs: str) -> Path:
    """A documentation set as it is."""
    return _write(folder, {name: _read(docs, name) for name in pages(docs)})


def excerpt(folder: Path, docs: str, names: Sequence[str]) -> Path:
    """A small site: these pages under a new index, with links to the set's other pages turned to these."""

    @cache
    def turn(base: str, href: bytes) -> bytes:
        target = posixpath.normpath(posixpath.join(base, href.decode()))
        return href if target in site else names[zlib.crc32(target.encode()) % len(names)].encode()

    def page(name: str) -> bytes:
        return _LINK.sub(lambda link: turn(posixpath.dirname(name), link[0]), _read(docs, name))

    site = {*names, "/index.html"}
    items = "".join(f'<li><a href="{name}">{name}</a>' for name in (*names, f"{FORBIDDEN[0]}index.html"))
    index = f"<!doctype html><title>Contents</title><ul>{items}</ul>".encode()
    return _write(folder, {name: page(name) for name in names} | {"/index.html": index})


def uniform(folder: Path, docs: str, size: int) -> Path:
    """A site that costs the same wherever a crawl is in it.

    Each page is the set's page of median size, with its links turned to the index and two more that no other page has.
    """
    names = sorted(pages(docs), key=lambda name: len(_read(docs, name)))
    model = _LINK.sub(b"/index.html", _read(docs, names[len(names) // 2]))

    def page(number: int) -> bytes:
        links = "".join(f'<a href="/{child}.html">Page {child}</a> ' for child in (2 * number, 2 * number + 1))
        return model.replace(b"</body>", f"{links}</body>".encode())

    return _write(folder, {"/index.html": page(1)} | {f"/{number}.html": page(number) for number in range(2, size + 1)})


def deal(docs: str, size: int) -> list[list[str]]:
    """All pages of a set, in groups of about `size` with a like mix of small and large ones."""
    names = pages(docs)
    groups = max(1, round(len(names) / size))
    return [names[first::groups] for first in range(groups)]


def _read(docs: str, name: str) -> bytes:
    return (DOCS[docs] / name[1:]).read_bytes()


def _write(folder: Path, site: dict[str, bytes]) -> Path:
    for name, body in site.items():
        path = folder / f"{name[1:]}.gz"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(body, 6))
    (folder / "robots.txt").write_text(ROBOTS)
    return folder
