"""A crawl on the simulator's clock whose pages go through the real parser."""

import random

from ringcrawl.node.common.states import State
from ringcrawl.node.config.settings import ClusterSettings, CrawlSettings
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.parse.document import parse
from ringcrawl.node.parse.job import Document
from tests.support.simulator.machine import Machine
from tests.support.simulator.world import World


class Reader(Machine):
    def _answer(self, job):
        if not self._open.pop(job, None):
            return
        body, parsed, now = self.world.web.read(job.url), None, self.world.now
        if isinstance(body, Response):
            response = body
        elif body is None:
            response = Response(404)
        else:
            response = Response(200, body=body.encode() if isinstance(body, str) else body)
            document = Document(job.url, None, "", [], None, response.body, 2**24, "ringcrawl", job.page.sitemap)
            document.annotators = self.core.rules.annotators(job.page)
            parsed = parse(document)
        self.core.finish(job, Answer(response, parsed, now, now), now)


class Crawl:
    """`read` gives a URL's body, a whole `Response`, or None."""

    def __init__(self, read, seeds, nodes=1, **settings):
        self.read, self.log = read, []
        self.world = world = World(random.Random(0), self, ClusterSettings(), CrawlSettings(**settings))
        world.latency, world.encoded = lambda: 0.05, True
        for _ in range(nodes):
            machine = world.add_machine(listed=True)
            world.machines[machine.name] = Reader(world, machine.name, machine.zone, machine.weight)
        for machine in world.machines.values():
            machine.start()
        world.run(3)
        self.change(lambda core: core.add_seeds((url, False) for url in seeds))

    def change(self, action):
        machine = self.world.running()[0]
        machine.handle(machine.core, lambda: (action(machine.core), machine.core.poke()))

    def configure(self, **values):
        self.change(lambda core: core.configure(values))
        return self.finish()

    def finish(self):
        for _ in range(300):
            self.world.run(5)
            if all(machine.core.ending.ended for machine in self.world.running()):
                return self
        raise AssertionError("the crawl does not end")

    @property
    def requested(self):
        return [request.url for request in self.log if not request.url.endswith(("/robots.txt", "/sitemap.xml"))]

    def entries(self):
        stores = [machine.core.store for machine in self.world.running()]
        found = (store.scan((-1, ""), lambda state: state != State.FACT, 10**6)[0] for store in stores)
        return {entry.record.key: entry for entries in found for entry in entries}
