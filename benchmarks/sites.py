"""Sites of real pages, gzipped ahead of time so that serving them takes little of the machine."""

import gzip
import json
import posixpath
import random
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


def heavy(folder: Path, docs: str, size: int) -> Path:
    """Pages of the set as a news site would serve them: among menus, teasers with icons, styles and scripts' data."""
    rng, names = random.Random(1), pages(docs)
    words = re.findall("[a-z]{3,12}", _read(docs, "/sql-select.html").decode())

    def some(count: int, separator: str = " ") -> str:
        return separator.join(rng.choices(words, k=count))

    def teaser() -> str:
        icon = f'<svg viewBox="0 0 24 24"><path d="M{" ".join(str(rng.randrange(240)) for _ in range(40))}"/></svg>'
        link = f'<a class="{some(3)}" href="/{rng.randrange(size)}.html" data-track="{some(3, "-")}">'
        return f'<li class="{some(4)}"><div class="{some(5)}">{link}<span>{some(3)}</span></a> {icon}</div></li>'

    def page(name: str) -> bytes:
        style = "".join(f".{some(2, '-')}{{margin:{rng.randrange(40)}px;display:flex}}" for _ in range(500))
        data = json.dumps([{"id": rng.getrandbits(60), "slug": some(4, "-"), "lead": some(14)} for _ in range(400)])
        article = re.sub(r"</?a\b[^>]*>", "", _read(docs, name).decode().partition("<body")[2].partition(">")[2])
        menus = ["".join(teaser() for _ in range(60)) for _ in range(2)]
        return (
            f'<!doctype html><meta charset="utf-8"><title>{some(5)}</title><style>{style}</style><body><nav><ul>'
            f"{menus[0]}</ul></nav><main>{article.partition('</body>')[0]}</main>"
            f"<ul>{menus[1]}</ul><script>data={data}</script>"
        ).encode()

    chosen = rng.sample([name for name in names if len(_read(docs, name)) < 30_000], size + 1)
    paths = ["/index.html", *(f"/{number}.html" for number in range(size))]
    return _write(folder, dict(zip(paths, map(page, chosen), strict=True)))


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
