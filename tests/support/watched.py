"""A simulated ring that watches a web whose pages can be edited."""

import random
from zlib import crc32

import msgpack
import msgspec

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.outlinks import LinkKind, pack_outlinks
from ringcrawl.node.common.packing import pack
from ringcrawl.node.config.settings import ClusterSettings, CrawlSettings
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.parse.job import Parsed
from ringcrawl.protocol import messages
from ringcrawl.protocol.records import HOST_BITS
from tests.support.simulator.scenario import Scenario
from tests.support.simulator.web import Web
from tests.support.simulator.world import World


class Edited(Web):
    def __init__(self, links):
        self.links, self.urls, self.log = links, list(links), []
        self.texts, self.statuses, self.dates, self.hubs = {}, {}, {}, set()
        self.forbidden = ""

    def answer(self, url):
        if url.endswith("/robots.txt") and self.forbidden:
            return Response(200, body=f"User-agent: *\nDisallow: {self.forbidden}".encode()), None
        if url not in self.links or url in self.statuses:
            return Response(self.statuses.get(url, 404)), None
        text = self.texts.get(url, url)
        text = text() if callable(text) else text
        annotations = {"fingerprint": (crc32(text.encode()), None), "length": len(text), "hub": url in self.hubs}
        if url in self.dates:
            annotations["dates"] = pack(msgpack.packb(self.dates[url]))
        outlinks = pack_outlinks(
            dict.fromkeys(self.links[url], LinkKind.LISTED if url in self.dates else LinkKind.LINK)
        )
        checksum = crc32(outlinks + msgpack.packb(annotations))
        content = pack(msgspec.json.encode({"text": text}))
        return Response(200, body=text.encode()), Parsed(
            content, outlinks, False, checksum, None, "html", annotations=msgpack.packb(annotations)
        )

    def visits(self, url, since=0):
        return [request.start for request in self.log if request.url == url and request.start >= since]


class Watched(Scenario):
    """Random faults, while half of all visits find a change. Watching then ends, so that the crawl can."""

    def __init__(self, seed):
        super().__init__(seed, size=2 + seed % 3, first_fault="crash")
        world, answer, self._comparers = self.world, self.web.answer, set()
        world.settings = msgspec.structs.replace(world.settings, watch=True, min_interval=1.0, max_interval=4.0)

        def edited(url):
            watchers = (machine.core.rules for machine in world.running() if machine.core.rules.settings.watch)
            self._comparers.update(rules.hooks.revisits.comparer for rules in watchers)
            response, parsed = answer(url)
            return response, parsed and msgspec.structs.replace(parsed, checksum=self.rng.randrange(2))

        self.web.answer = edited
        world.at(20, self._stop_watching)

    @property
    def revisits(self):
        """With those of nodes that have crashed since."""
        return sum(comparer.revisits for comparer in self._comparers)

    def _stop_watching(self):
        for machine in self.world.running():
            if machine.core.rules.settings.watch:
                machine.ask(messages.Configure({"watch": False}), lambda _: None)
        self.world.at(self.world.now + 2, self._stop_watching)


def site(pages, hosts=1):
    """The first page links to all the others."""
    urls = [f"http://h{n % hosts}.test/{n}" for n in range(pages)]
    return Edited({url: [] for url in urls} | {urls[0]: urls[1:]})


def watching(web, nodes=1, **settings):
    usual = {"scope": "any", "sitemaps": False, "watch": True, "delay": 0.1, "avoid_traps": False}
    world = World(random.Random(1), web, ClusterSettings(virtual_nodes=16), CrawlSettings(**usual | settings))
    world.connecting, world.latency, world.encoded = lambda: 0.0, lambda: 0.01, nodes > 1
    for machine in [world.add_machine(listed=True) for _ in range(nodes)]:
        machine.start()
    world.run(6)
    assert ask(world, messages.AddSeeds([(web.urls[0], False)])) == messages.Done()
    return world


def ask(world, request):
    replies = []
    world.running()[0].ask(request, replies.append)
    while not replies:
        world.run(0.1)
    return replies[0]


def holders(world, url):
    names = world.running()[0].core.membership.view.placement.holders(host_id_of(url, "host") >> HOST_BITS)
    return [world.machines[name] for name in names]


def stored(world, url, holder=0):
    return holders(world, url)[holder].core.store.page(host_id_of(url, "host"), url)
