"""How well search finds pages of real documentation, and whether three nodes agree with one.

    python -m benchmarks.relevance [HANDBOOK]

Needs Debian's python3.11-doc, postgresql-doc-15 and debian-handbook; HANDBOOK is the latter's html folder. Each set
is served under a loopback host of its own, and crawled by one node and by three.
"""

import random
import re
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.tables import measures, say
from ringcrawl.node.cli.common import Place
from ringcrawl.node.client.remote import Remote
from ringcrawl.node.client.stopped import Stopped
from ringcrawl.node.plugins.search.client import search
from ringcrawl.node.plugins.search.messages import Search
from tests.support.command import LOOPBACK, Cluster
from tests.support.web import Reply, Site, Web

DOCS = Path("/usr/share/doc")
SAMPLE = 300
# The name that a site adds to each of its titles, and a section's number. A person types neither.
_SUFFIX = re.compile(r"\s+— Python [\d.]+ documentation$")
_NUMBER = re.compile(r"^(?:(?:Chapter|Appendix|Part|附录|附錄|章)\s*\w+\.|第\s*\d+\s*章|(?:(?:\d+|[A-Z])\.)+)\s+")


def serve(site: Site, folder: Path) -> str:
    if not folder.is_dir():
        sys.exit(f"{folder} is missing")
    for file in folder.rglob("*.html"):
        site[f"/{file.relative_to(folder)}"] = Reply(file.read_bytes())
    return site.url("/index.html")


@contextmanager
def crawled(names: str, seeds: list[str]) -> Iterator[Cluster]:
    settings = {"delay": 0, "scope": "host", "max_pages": 5000, "include": [r"\.html$"], "allow_networks": LOOPBACK}
    with tempfile.TemporaryDirectory() as folder, Cluster(names, folder=folder, **settings) as cluster:
        say(f"crawling with {len(names)} node(s)")
        cluster.run("seed", *seeds)
        cluster.run("wait")
        cluster.run("search", "index")
        yield cluster


def tops(cluster: Cluster, queries: list[str]) -> dict[str, list[str]]:
    def ask(crawl: Remote | Stopped) -> dict[str, list[str]]:
        return {query: [hit.url for hit in search(crawl, Search(query)).hits] for query in queries}

    return Place(config=cluster.config, data=None, peer=None).use(ask)


def typed(title: str) -> str:
    """In lower case and without punctuation, so that nothing in it is an operator."""
    return " ".join(re.findall(r"\w+(?:[.'’]\w+)*(?:\+\+)?", _NUMBER.sub("", _SUFFIX.sub("", title)).lower()))


def agreement(one: dict[str, list[str]], other: dict[str, list[str]]) -> float:
    shared = sum(len(set(one[query]) & set(urls)) for query, urls in other.items())
    return 100 * shared / sum(max(len(one[query]), len(urls)) for query, urls in other.items())


def main() -> None:
    handbook = Path(sys.argv[1]) if sys.argv[1:] else DOCS / "debian-handbook/html"
    folders = {
        "Python": DOCS / "python3.11/html",
        "PostgreSQL": DOCS / "postgresql-doc-15/html",
        "Handbook, simplified": handbook / "zh-CN",
        "Handbook, traditional": handbook / "zh-TW",
    }
    rng = random.Random(1)
    with Web(hosts=[f"127.77.0.{n + 1}" for n in range(len(folders))]) as web:
        seeds = [serve(site, folder) for site, folder in zip(web.sites, folders.values(), strict=True)]
        with crawled("a", seeds) as cluster:
            records = sorted(cluster.export().items())
            titles = {url: typed(r["title"] or "") for url, r in records if r["status"] == 200}
            sought: dict[str, list[tuple[str, str]]] = defaultdict(list)
            for name, site in zip(folders, web.sites, strict=True):
                for url, title in titles.items():
                    if title and url.startswith(site.url()) and ("Handbook" not in name or re.search("[一-鿿]", title)):
                        sought[name].append((title, url))
            words = sorted({word for title in titles.values() for word in title.split()})
            mixed = rng.sample(words, SAMPLE // 2) + rng.sample(sorted(set(titles.values()) - {""}), SAMPLE // 2)
            one = tops(cluster, sorted({title for title in titles.values() if title} | set(mixed)))
        with crawled("abc", seeds) as cluster:
            three = tops(cluster, mixed)
            cluster.kill("c")
            while cluster.states()["c"] == "up":
                time.sleep(0.5)
            two = tops(cluster, mixed)

    shares = []
    for name, pairs in sought.items():
        missed = [(title, url) for title, url in pairs if url not in one[title][:3]]
        # Of more than three pages with one title, any three may lead.
        crowded = {title for title, _ in missed if [titles.get(url) for url in one[title][:3]] == [title] * 3}
        say(f"{name}: {100 - 100 * len(missed) / len(pairs):.1f}% if pages behind three namesakes count as missed")
        missed = [(title, url) for title, url in missed if title not in crowded]
        say(f"{name}, missed: {sorted({title for title, _ in missed})}")
        shares.append((f"In the top three: {name} ({len(pairs):,} pages)", 100 - 100 * len(missed) / len(pairs)))
    shares.append(("Top ten of three nodes against one", agreement(one, three)))
    shares.append(("The same, with one of the three killed", agreement(one, two)))
    print(measures((name, f"{share:.1f}%") for name, share in shares))


if __name__ == "__main__":
    main()
