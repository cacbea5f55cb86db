"""Focused crawling against breadth-first, on real documentation: python -m benchmarks.focus [--tuning] [--nodes N].

A page is relevant if the documentation puts it in the topic's chapters. The shipped core and parser run on the
simulator's clock, and read the files of Debian's python3.11-doc, postgresql-doc-15 and debian-handbook.
"""

import argparse
import random
import sys
from pathlib import Path
from typing import NamedTuple

from lxml import html

from benchmarks.tables import table
from tests.support.focused import Crawl


class Site(NamedTuple):
    folder: str
    budget: int  # about a tenth of its pages, and a fifth of the small one's


class Subject(NamedTuple):
    site: str
    chapters: str
    keywords: str
    held_out: bool


SITES = {
    "python": Site("python3.11/html", 50),
    "postgresql": Site("postgresql-doc-15/html", 100),
    "handbook": Site("debian-handbook/html/zh-CN", 25),
}
SUBJECTS = [
    Subject("python", "library/ipc.html", "networking, sockets, asynchronous I/O", False),
    Subject("python", "library/internet.html", "internet protocols, HTTP, URL, FTP", False),
    Subject("python", "library/markup.html", "XML, HTML, markup", True),
    Subject("python", "library/netdata.html", "email, MIME, JSON, base64", True),
    Subject("python", "library/tk.html", "graphical user interface, Tk, widgets", True),
    Subject("postgresql", "textsearch.html", "full text search", False),
    Subject("postgresql", "high-availability.html logical-replication.html", "replication, standby, failover", False),
    Subject("postgresql", "client-authentication.html", "authentication, password", True),
    Subject("postgresql", "indexes.html", "indexes", True),
    Subject("postgresql", "ecpg.html", "embedded SQL", True),
    Subject("handbook", "security.html", "安全，防火墙，入侵", False),
    Subject("handbook", "network-services.html", "邮件服务器，网页服务器，文件共享", True),
    Subject("handbook", "apt.html", "软件包，升级，软件源", True),
]


def members(folder: Path, chapters: list[str]) -> list[str]:
    """The chapters' pages, by their own tables of contents."""
    found = list(chapters)
    for name in found:
        listed = "//div[contains(@class, 'toctree-wrapper') or @class='toc']//a/@href"
        for href in html.parse(folder / name).xpath(listed):
            page = str(Path(name).parent / href.partition("#")[0])
            if page not in found and (folder / page).is_file():
                found.append(page)
    return found


def fetched(folder: Path, budget: int, nodes: int, examples: tuple[str, ...] = (), **settings: object) -> list[str]:
    base = "http://docs.test/"

    def read(url: str) -> bytes | None:
        path = folder / url.removeprefix(base)
        return path.read_bytes() if path.suffix == ".html" and path.is_file() else None

    urls = [base + name for name in examples]
    crawl = Crawl(read, [f"{base}index.html"], nodes, max_pages=budget, scope="host", examples=urls, **settings)
    return [url.removeprefix(base) for url in crawl.finish().requested]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--docs", type=Path, default=Path("/usr/share/doc"))
    parser.add_argument("--nodes", type=int, default=1)
    parser.add_argument("--tuning", action="store_true", help="leave out the held-out topics")
    options, rows = parser.parse_args(), []
    for name, site in SITES.items():
        folder = options.docs / site.folder
        if not folder.is_dir():
            sys.exit(f"{folder} is missing; install the Debian packages that --help names")
        plain, size = fetched(folder, site.budget, options.nodes), len(list(folder.rglob("*.html")))
        for subject in SUBJECTS:
            if subject.site != name or (options.tuning and subject.held_out):
                continue
            chapters = subject.chapters.split()
            pages = members(folder, chapters)
            examples = tuple(random.Random(0).sample(pages[len(chapters) :], 2))
            bfs = len(set(pages).intersection(plain))
            by_words = fetched(folder, site.budget, options.nodes, keywords=[subject.keywords])
            by_examples = set(fetched(folder, site.budget, options.nodes, examples)).difference(examples)
            counts = [len(set(pages).intersection(run)) for run in (by_words, by_examples)]
            row = name, subject.keywords, "held out" if subject.held_out else "tuning", len(pages), bfs
            rows.append((*row, len(pages) * site.budget / size, *counts))
    print(table(["Site", "Keywords", "Set", "Relevant", "bfs", "At random", "By keywords", "By examples"], rows))


if __name__ == "__main__":
    main()
