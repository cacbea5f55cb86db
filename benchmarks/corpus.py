"""Made-up pages with the word and link statistics of real ones, written straight into a stopped ring's stores."""

import itertools
import random
import time
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec

from ringcrawl.node.client.stopped import Stopped
from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.outlinks import LinkKind, pack_outlinks
from ringcrawl.node.common.packing import pack
from ringcrawl.node.common.states import State
from ringcrawl.node.parse.job import Content, Link, pack_content
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.folder import STORE
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.records import HOST_BITS, Body, Outcome, Page, Result
from ringcrawl.ring.view import View

VOCABULARY, LINKS, HOSTS = 200_000, 20, 300
_COMMONEST = "the of and to a in is that for it with as on be by this are from or at which you not an have"
_SYLLABLES = [a + b for a in "bdfghklmnprstvz" for b in ("a", "e", "i", "o", "u", "an", "or", "il")]
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n"


def _zipf(size: int) -> list[float]:
    return list(itertools.accumulate(1 / (rank + 2) for rank in range(size)))


class Corpus:
    """Words, the sizes of hosts and the targets of links follow Zipf's law, and lengths are log-normal."""

    def __init__(self, size: int) -> None:
        rng = self.rng = random.Random(1)
        made = ("".join(parts) for length in (2, 3) for parts in itertools.product(_SYLLABLES, repeat=length))
        words = list(itertools.islice(made, VOCABULARY))
        self.vocabulary = _COMMONEST.split() + sorted(words, key=lambda word: len(word) // 3 + rng.random())
        self._words, self._pages = _zipf(len(self.vocabulary)), _zipf(size)
        self.hosts = [f"site{n}.example" for n in rng.choices(range(HOSTS), cum_weights=_zipf(HOSTS), k=size)]
        self.urls = [f"https://{host}/pages/{n}.html" for n, host in enumerate(self.hosts)]
        self.titles = [" ".join(self.telling(rng.randint(2, 6))) for _ in range(size)]
        self.samples: list[list[str]] = []  # the words of some pages
        self.length = 0  # words in all
        self._at: dict[str, list[int]] = {}
        for n, host in enumerate(self.hosts):
            self._at.setdefault(host, []).append(n)

    def telling(self, count: int) -> list[str]:
        """Words as titles and queries have them: by their frequency, but for the hundred commonest."""
        words = self.rng.choices(range(len(self.vocabulary)), cum_weights=self._words, k=4 * count + 20)
        return [self.vocabulary[n] for n in words if n >= 100][:count]

    def body(self, n: int) -> Body:
        rng, title, own = self.rng, self.titles[n], self._at[self.hosts[n]]
        words = rng.choices(self.vocabulary, cum_weights=self._words, k=20 + int(rng.lognormvariate(5.4, 0.8)))
        self.length += len(words)
        if len(self.samples) < 500:
            self.samples.append(words)
        targets = [own[int(len(own) * rng.random() ** 3)] for _ in range(LINKS - 4)]
        targets += rng.choices(range(len(self.urls)), cum_weights=self._pages, k=4)
        links = [Link(self.urls[t], " ".join(self.titles[t].split()[: rng.randint(1, 3)]), False) for t in targets]
        lines = [title, *(" ".join(words[at : at + 40]) + "." for at in range(0, len(words), 40))]
        anchors = "".join(f'<a href="{link.url}">{link.text}</a> ' for link in links)
        html = f'<html lang="en"><head><title>{title}</title></head><body><p>{"<p>".join(lines)}<p>{anchors}'
        content = Content(title, "\n".join([*lines, " ".join(link.text for link in links)]), links)
        outlinks = pack_outlinks({link.url: LinkKind.LINK.value for link in links})
        return Body(_HEAD, pack(html.encode()), True, "", pack_content(content), outlinks)

    def fill(self, data: Path) -> None:
        """Each page goes to its holders, as a finished crawl would have left it."""
        with Stopped(data) as stopped:
            info = stopped.info()
        view, now = View(info.table, info.replicas, info.virtual_nodes), int(time.time() * 1000)
        with ExitStack() as stack:
            stores = {name: Store(stack.enter_context(closing(connect(data / name / STORE)))) for name in view.up}
            for n, url in enumerate(self.urls):
                fetched = now - self.rng.randrange(10**11)
                result = Result(Outcome.FETCHED, True, 1, fetched, "n1", 200, "text/html", checksum=n, kind="html")
                page, body = Page(url, host_id_of(url, info.key), 1, result=result), self.body(n)
                page = msgspec.structs.replace(page, expanded=page.route)
                for name in view.placement.holders(page.host_id >> HOST_BITS):
                    stores[name].merge(page, body, lambda _: (State.FETCHED, 0))
            for store in stores.values():
                store.commit()
