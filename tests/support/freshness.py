"""The shipped scheduler of revisits on a virtual clock, and how fresh it keeps pages that change at random."""

import math
import random
from types import SimpleNamespace
from typing import cast

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.frontier.host import Host
from ringcrawl.node.frontier.rules import Rules
from ringcrawl.node.plugins.recrawl.history import VisitHistory
from ringcrawl.node.plugins.recrawl.lanes import Lane
from ringcrawl.node.plugins.recrawl.visits import Finding, Visits
from ringcrawl.node.plugins.recrawl.watcher import Watcher
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.records import HOST_BITS, Fact, Outcome, Page, Record, Result
from ringcrawl.ring.heartbeat import Stage
from ringcrawl.ring.membership import Membership

DAY = 86400.0
SLOWEST, FASTEST = 1 / (365 * DAY), 10 / DAY
FOLDERS = 12
START = 1e9

Web = dict[str, float]  # each page's rate


def make_web(pages: int, alike: bool) -> Web:
    """The rates are the evenly spaced quantiles. With `alike` a folder's are neighbours; otherwise they are mixed."""
    rates = [SLOWEST * (FASTEST / SLOWEST) ** ((n + 0.5) / pages) for n in range(pages)]
    if not alike:
        random.Random(0).shuffle(rates)
    folders = (n * FOLDERS // pages for n in range(pages))
    return {f"http://h{at % 3}.test/{chr(97 + at)}/{n}": rates[n] for n, at in enumerate(folders)}


class Scheduler:
    """One node's store and scheduler, with every page fetched once."""

    def __init__(self, web: Web, policy: str, period: float) -> None:
        self.store = Store(connect(None))
        self.rules = rules = Rules(self.store, "host")
        self.due: list[int] = []
        alone = cast(Membership, SimpleNamespace(owns=lambda _: True, stage=Stage.SETTLED))
        self.plan = rules.hooks.revisits.plan
        rules.context.rerank = lambda entry: None  # a sweep does it
        self.watcher = Watcher(self.store, rules, self.plan, alone, self.due.append)
        self.history = VisitHistory(self.plan, "n", self.put)
        budget = 3600 * len(web) / period
        for fact in rules.changes(
            {"watch": True, "scope": "any", "policy": policy, "budget": budget, "max_interval": 1e10}
        ):
            self.put(fact)
        rules.now = START
        self.watcher.count(len(web), 0)
        visits = Visits(1, "n", int(1000 * START), int(1000 * START), hub=False)
        for url in web:
            self.put(
                Page(url, host_id_of(url, "host"), 1, result=Result(Outcome.FETCHED, True, 0), slots=(visits.slot,))
            )

    def put(self, record: Record) -> None:
        if entry := self.store.merge(record, None, self.rules.place):
            if isinstance(record, Fact):
                self.rules.learn(record)
            else:
                self.watcher.notice(entry)

    def next_page(self) -> Page:
        plan = self.plan
        while not self.due:
            self.rules.now = max(plan.now, self.watcher.next_at)
            for entry in self.rules.sweep.advance(10**6):
                self.watcher.notice(entry)
            self.watcher.offer()
        site = self.due.pop()
        offer = self.watcher.offered(Host(site, site >> HOST_BITS), Lane.SLOW, lambda entry: entry)
        assert offer and isinstance(offer.record, Page)
        return offer.record

    def saw(self, page: Page, changed: bool) -> None:
        visits = self.history.seen(page, Finding.CHANGED if changed else Finding.SAME, changed)
        self.put(Page(page.key, page.host_id, 1, slots=(visits.slot,)))
        self.watcher.release(page.host_id, page.key)


def freshness(web: Web, policy: str, period: float, visits: int) -> float:
    scheduler, rng = Scheduler(web, policy, period), random.Random(1)
    last, fresh = dict.fromkeys(web, START), 0.0
    for _ in range(visits * len(web)):
        page = scheduler.next_page()
        now, rate = scheduler.rules.now, web[page.key]
        chance = -math.expm1(-rate * (now - last[page.key]))
        fresh, last[page.key] = fresh + chance / rate, now
        scheduler.saw(page, rng.random() < chance)
    assert now - START > 0.999 * period * (visits - 1), "the budget was overspent"
    fresh += sum(-math.expm1(-rate * (now - last[url])) / rate for url, rate in web.items())
    return fresh / (len(web) * (now - START))
