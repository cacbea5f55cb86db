"""A virtual web, which keeps every request and judges how polite they were."""

import itertools
from collections import defaultdict
from dataclasses import dataclass

import msgspec

from ringcrawl.node.common.outlinks import LinkKind, pack_outlinks
from ringcrawl.node.common.packing import pack
from ringcrawl.node.common.urls import hostname
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.parse.job import Parsed


@dataclass
class Request:
    url: str
    node: str
    start: float
    end: float
    alone: bool  # its node was alone in a ring of two
    split: bool  # some node had been, and the ring had not been whole since
    answered: bool = False


class Web:
    """Most pages are reached by one link alone, so a lost link shows as lost pages. A few have a second path."""

    def __init__(self, rng, hosts, pages):
        self.urls = [f"http://h{rng.randrange(hosts)}.test/{number}" for number in range(pages)]
        self.links = {url: [] for url in self.urls}
        for number, url in enumerate(self.urls[1:], 1):
            self.links[self.urls[rng.randrange(max(0, number - 8), number)]].append(url)
            self.links[url].append(self.urls[0])
            if rng.random() < 0.08:
                self.links[self.urls[rng.randrange(number)]].append(url)
        self.flaky = {url for url in self.urls if rng.random() < 0.03}
        self.log = []

    def depths(self, limit, seeds=None):
        queue = list(seeds or self.urls[:1])
        depths = dict.fromkeys(queue, 0)
        for url in queue:
            for link in self.links[url]:
                if link not in depths and (limit is None or depths[url] < limit):
                    depths[link] = depths[url] + 1
                    queue.append(link)
        return depths

    def answer(self, url):
        if url not in self.links:
            return Response(404), None
        if url in self.flaky:
            self.flaky.remove(url)
            return Response(500), None
        content = pack(msgspec.json.encode({"title": url}))
        return Response(200, body=b"page"), Parsed(
            content, pack_outlinks(dict.fromkeys(self.links[url], LinkKind.LINK)), False, 0, None
        )

    def too_early(self, delay):
        """Pairs of requests to a host that came too close. The sides of a split pair each keep twice the delay."""
        by_host, by_node = defaultdict(list), defaultdict(list)
        for request in self.log:
            by_host[hostname(request.url)].append(request)
            by_node[hostname(request.url), request.node].append(request)
        for requests in by_host.values():
            for a, b in itertools.pairwise(requests):
                if b.start < a.end + delay - 1e-6 and not (a.split or b.split):
                    yield a, b
        for requests in by_node.values():
            for a, b in itertools.pairwise(requests):
                if b.start < a.end + delay * (2 if b.alone else 1) - 1e-6:
                    yield a, b
