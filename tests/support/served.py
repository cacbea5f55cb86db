"""A crawl of fixed responses, with the shipped core and parser on a virtual clock."""

import random

from ringcrawl.node.config.settings import ClusterSettings, CrawlSettings
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.parse.document import parse
from ringcrawl.node.parse.job import Document
from tests.support.simulator.world import World

HOME = "http://a.test"


class _Site:
    def __init__(self, replies):
        self.replies, self.log = replies, []

    def answer(self, url):
        if (reply := self.replies.get(url.removeprefix(HOME))) is None:
            return Response(404), None
        if isinstance(reply, str):
            kind, status, headers, body = "text/html", 200, {}, reply.encode()
        else:
            kind, status, headers, body = reply.type, reply.status, reply.headers, (reply.body or "").encode()
        head = "\r\n".join(["HTTP/1.1", *map(": ".join, headers.items())]).encode()
        response = Response(status, headers=[(name.lower(), value) for name, value in headers.items()], body=body)
        response.head = head
        document = Document(url, kind, "", [], None, body, 10**7, "ringcrawl", False, head=head)
        return response, parse(document) if status == 200 else None


def crawled(replies, seed, nodes=1, **settings):
    """What was asked for, in order. `replies` has HTML or a `Reply` for each path on `HOME`, or for a whole URL."""
    site = _Site(replies)
    world = World(random.Random(1), site, ClusterSettings(), CrawlSettings(delay=0, avoid_traps=False, **settings))
    world.latency = lambda: 0.01
    for machine in [world.add_machine(listed=True) for _ in range(nodes)]:
        machine.start()
    world.run(6)
    world.running()[0].core.add_seeds([(HOME + seed, False)])
    world.run(3)
    while not all(machine.core.ending.ended for machine in world.running()):
        assert world.now < 600
        world.run(3)
    asked = (request.url.removeprefix(HOME) for request in site.log)
    return [path for path in asked if not path.endswith(("/robots.txt", "/sitemap.xml"))]
