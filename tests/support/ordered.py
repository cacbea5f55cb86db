"""A crawl of a given graph on the simulator's clock, with a limit on each node's connections."""

import random

from ringcrawl.node.config.settings import ClusterSettings, CrawlSettings
from ringcrawl.ring.view import Member, MemberState
from tests.support.simulator.machine import Machine
from tests.support.simulator.web import Web
from tests.support.simulator.world import World


class Limited(Machine):
    def start(self):
        super().start()
        fetching, limit = self.core.fetching, self.world.settings.connections
        self.core.fetching = lambda now: len(self._open) < limit and fetching(now)


class Crawl(World):
    """`links` has the links of each URL. The keywords are crawl settings."""

    def __init__(self, links, seeds, nodes=1, key="host", seed=0, **settings):
        rng = random.Random(seed)
        web = Web(rng, 1, 1)
        web.urls, web.links, web.flaky = list(links), links, set()
        settings = CrawlSettings(**{"scope": "any", "sitemaps": False, "avoid_traps": False} | settings)
        super().__init__(rng, web, ClusterSettings(key=key), settings)
        for machine in [self.add_machine(listed=True) for _ in range(nodes)]:
            machine.start()
        self.run(6)
        self.cores[0].add_seeds((url, False) for url in seeds)
        self.cores[0].poke()

    def add_machine(self, listed=False):
        name = f"n{next(self._names)}"
        self.machines[name] = Limited(self, name, name, 1.0)
        if listed:
            self.listed.append(Member(name, 0, MemberState.UP, "", name, name, 1.0))
        return self.machines[name]

    def latency(self):
        return 0.05

    @property
    def cores(self):
        return [machine.core for machine in self.running()]

    @property
    def order(self):
        return [request.url for request in self.web.log if request.url in self.web.links]

    def until(self, pages, step=0.25):
        """Run until so many requests for pages have begun, and return their URLs."""
        deadline = self.now + 3600
        while len(self.order) < pages:
            assert self.now < deadline, f"the crawl stopped after {len(self.order)} of {pages} pages"
            self.run(step)
        return self.order[:pages]

    def set(self, **values):
        machine = self.running()[0]
        machine.handle(machine.core, lambda: (machine.core.configure(values), machine.core.poke()))


def power_method(links):
    """PageRank by its definition, not divided by the sum."""
    ranks = dict.fromkeys(links, 0.15)
    for _ in range(80):
        before, ranks = ranks, dict.fromkeys(links, 0.15)
        for page, targets in links.items():
            for target in targets:
                ranks[target] += 0.85 * before[page] / len(targets)
    return ranks
