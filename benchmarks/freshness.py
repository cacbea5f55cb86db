"""How fresh each policy keeps pages under a budget: `python -m benchmarks.freshness [--plot FILE]`.

The shipped scheduler and store choose the visits, on a virtual clock. Each visit draws whether the page has changed.
Freshness is the expected share of the time that a copy is current, given those visits, from the first fetch on.
"""

import argparse
import math
import random
import sys
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import cast

from benchmarks.tables import table, targets
from node.frontier.host import Host, Lane
from node.frontier.rules import Rules
from node.sites import site_of
from node.store.records import Store
from node.store.schema import connect
from node.watch.diary import Diary
from node.watch.rates import index
from node.watch.watcher import Watcher
from protocol.records import SITE_BITS, Fact, Finding, Outcome, Page, Record, Result, Visits
from ring.beat import Stage
from ring.membership import Membership

DAY = 86400.0
SLOWEST, FASTEST = 1 / (365 * DAY), 10 / DAY
TARGETS = {1: 0.97, 7: 0.93, 30: 0.87}  # of the oracle's freshness, by the days between two fetches of a page
POLICIES = ("uniform", "cluster", "history")
PAGES, VISITS, FOLDERS = 120, 200, 12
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
        self.watcher, self.diary = Watcher(self.store, rules, alone, self.due.append), Diary(rules.plan, "n", self.put)
        budget = 3600 * len(web) / period
        for fact in rules.changes(
            {"watch": True, "scope": "any", "policy": policy, "budget": budget, "max_interval": 1e10}
        ):
            self.put(fact)
        rules.plan.now = START
        self.watcher.count(len(web), 0)
        visits = Visits(1, "n", int(1000 * START), int(1000 * START), hub=False)
        for url in web:
            self.put(Page(url, site_of(url, "host"), 1, result=Result(Outcome.FETCHED, True, 0), visits=visits))

    def put(self, record: Record) -> None:
        if entry := self.store.merge(record, None, self.rules.place):
            if isinstance(record, Fact):
                self.rules.learn(record)
            else:
                self.watcher.notice(entry)

    def next_page(self) -> Page:
        plan = self.rules.plan
        while not self.due:
            plan.now = max(plan.now, self.watcher.next_at)
            for entry in self.rules.sweep(10**6):
                self.watcher.notice(entry)
            self.watcher.offer()
        site = self.due.pop()
        offer = self.watcher.offered(Host(site, site >> SITE_BITS), Lane.SLOW, lambda entry: entry)
        assert offer and isinstance(offer.record, Page)
        return offer.record

    def saw(self, page: Page, changed: bool) -> None:
        visits = self.diary.seen(page, Finding.CHANGED if changed else Finding.SAME, changed)
        self.put(Page(page.key, page.site, 1, visits=visits))
        self.watcher.release(page.site, page.key)


def freshness(web: Web, policy: str, period: float, visits: int) -> float:
    scheduler, rng = Scheduler(web, policy, period), random.Random(1)
    last, fresh = dict.fromkeys(web, START), 0.0
    for _ in range(visits * len(web)):
        page = scheduler.next_page()
        now, rate = scheduler.rules.plan.now, web[page.key]
        chance = -math.expm1(-rate * (now - last[page.key]))
        fresh, last[page.key] = fresh + chance / rate, now
        scheduler.saw(page, rng.random() < chance)
    assert now - START > 0.999 * period * (visits - 1), "the budget was overspent"
    fresh += sum(-math.expm1(-rate * (now - last[url])) / rate for url, rate in web.items())
    return fresh / (len(web) * (now - START))


def oracle(rates: Sequence[float], period: float) -> float:
    """The best that fixed intervals can do with the true rates: each page is fetched when its index reaches one bar."""

    def solve(low: float, high: float, too_small: Callable[[float], bool]) -> float:
        for _ in range(50):
            middle = math.sqrt(low * high)
            low, high = (middle, high) if too_small(middle) else (low, middle)
        return high

    def interval(rate: float, bar: float) -> float:
        return solve(1.0, 1e15, lambda since: index(rate, 1.0, since) < bar)

    bar = solve(1e-3, 1e9, lambda bar: sum(1 / interval(rate, bar) for rate in rates) > len(rates) / period)
    changes = [rate * interval(rate, bar) for rate in rates]
    return sum(-math.expm1(-each) / each for each in changes) / len(rates)


def plot(figures: dict[str, list[float]], path: str) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(7, 3.4), layout="constrained")
    width = 0.85 / len(figures)
    for number, (name, values) in enumerate(figures.items()):
        places = [at + (number - (len(figures) - 1) / 2) * width for at in range(len(values))]
        axes.bar_label(axes.bar(places, values, width, label=name), fmt="%.3f", fontsize=7)
    axes.set_xticks(range(len(TARGETS)), [str(days) for days in TARGETS])
    axes.set(xlabel="Budget: days for one fetch of each page", ylabel="Freshness", ylim=(0, 1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=2, fontsize=9)
    figure.savefig(path, dpi=130)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=PAGES)
    parser.add_argument("--visits", type=int, default=VISITS, help="for each page, on average")
    parser.add_argument("--plot", metavar="FILE", help="needs matplotlib")
    given = parser.parse_args()
    mixed, alike = make_web(given.pages, False), make_web(given.pages, True)
    runs = {policy: (mixed, policy) for policy in POLICIES} | {"cluster, folders alike": (alike, "cluster")}
    figures = {name: [freshness(*run, days * DAY, given.visits) for days in TARGETS] for name, run in runs.items()}
    figures["oracle"] = [oracle(list(mixed.values()), days * DAY) for days in TARGETS]
    head = ["Policy", *(f"Every {days} d" for days in TARGETS)]
    print(table(head, ([name, *(f"{value:.3f}" for value in values)] for name, values in figures.items())), end="\n\n")
    rows = []
    for at, (days, target) in enumerate(TARGETS.items()):
        history, uniform, best = (figures[name][at] for name in ("history", "uniform", "oracle"))
        rows.append((f"history / uniform, {days} d", f"{history / uniform:.3f}", "above 1", history > uniform))
        rows.append((f"history / oracle, {days} d", f"{history / best:.1%}", f"{target:.0%}", history >= target * best))
    print(targets(rows))
    if given.plot:
        plot(figures, given.plot)
    return 0 if all(row[3] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
