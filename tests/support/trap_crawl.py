"""A crawl of made-up sites, with the shipped core and parser on a virtual clock."""

import random
from collections import Counter
from dataclasses import dataclass

from ringcrawl.node.config.settings import ClusterSettings, CrawlSettings
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.parse.document import parse
from ringcrawl.node.parse.job import Document, Parsed
from ringcrawl.node.plugins.traps import CALENDAR, FACETS, FARM, SESSION, SOFT404
from ringcrawl.node.plugins.traps.detector import _ANNOTATORS
from tests.support.simulator.web import Request
from tests.support.simulator.world import World
from tests.support.trapsites import HOME, Part, page


@dataclass
class Site:
    """Parts side by side on one host. Each answers the URLs that it knows."""

    parts: list[Part]

    def __post_init__(self) -> None:
        self.log: list[Request] = []
        self.hits: Counter[str] = Counter()  # by the page that was served

    def answer(self, url: str) -> tuple[Response, Parsed | None]:
        path = url.removeprefix(HOME)
        if path == "/":
            served: tuple[str, str] | None = "home", page("Home", "Welcome", [part.entry for part in self.parts])
        elif path.endswith("/robots.txt"):
            served = None
        else:
            served = next(filter(None, (part.serve(path) for part in self.parts)), None)
        if served is None:
            return Response(404), None
        name, html = served
        self.hits[name] += 1
        if html.startswith("/"):
            return Response(302, headers=[("location", html)]), None
        body = html.encode()
        document = Document(
            url, "text/html; charset=utf-8", "", [], None, body, 10**7, "ringcrawl", False, annotators=_ANNOTATORS
        )
        return Response(200, body=body), parse(document)


class Crawl:
    def __init__(self, parts: list[Part], nodes: int = 1, strategy: str = "bfs") -> None:
        self.site = Site(parts)
        settings = CrawlSettings(scope="domain", sitemaps=False, delay=0, strategy=strategy)  # type: ignore[arg-type]
        self.world = world = World(random.Random(1), self.site, ClusterSettings(), settings)
        world.latency = lambda: 0.01  # type: ignore[method-assign]
        for machine in [world.add_machine(listed=True) for _ in range(nodes)]:
            machine.start()
        world.run(6)
        world.running()[0].core.add_seeds([(HOME + "/", False)])

    def finish(self, most: int) -> bool:
        """Whether it ends within so many requests."""
        while len(self.site.log) <= most:
            self.world.run(3)
            if all(machine.core.ending.ended for machine in self.world.running()):
                return True
        return False

    @property
    def lost(self) -> int:
        return sum(name not in self.site.hits for part in self.site.parts for name in part.pages)

    @property
    def wasted(self) -> int:
        """Requests beyond one for each real page."""
        real = {"home", *(name for part in self.site.parts for name in part.pages)}
        asked = sum(not request.url.endswith("/robots.txt") for request in self.site.log)
        return asked - len(real & self.site.hits.keys())

    @property
    def named(self) -> set[str]:
        figures = [machine.core.store.counters.figures() for machine in self.world.running()]
        traps = CALENDAR, SESSION, FACETS, FARM, SOFT404
        return {trap.name.lower() for trap in traps if any(own.get(trap.name) for own in figures)}
