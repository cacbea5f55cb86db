"""Pages of one host, path shape and type share the rate of a sample of their visits.

Two facts at the site hold a group: its sample, and its rate, which is published again only when it has moved.
"""

import math
import re
from collections.abc import Iterator
from zlib import crc32

import msgspec

from ringcrawl.node.common.urls import target
from ringcrawl.node.plugins.recrawl.policies.uniform import Policy
from ringcrawl.node.plugins.recrawl.rates import estimate, noted
from ringcrawl.node.plugins.recrawl.visits import Intervals
from ringcrawl.protocol.records import Amount, Fact, Page

RATE = "rate"
_SAMPLE = 64  # visits, after which only one in `_THINNED` is taken, and the older ones fade
_THINNED = 4
_ENOUGH = 3
_MOVED = math.log(1.3)
_NUMBERED = re.compile(r".*\d{2}.*|\d")


class Sample(msgspec.Struct, array_like=True):
    visits: Amount = 0.0
    unchanged: Amount = 0.0
    changed: Intervals = ()


def group(page: Page) -> str:
    """The first two folders but for numbers, the path's depth and extension, the query's keys, and the type."""
    path, _, query = target(page.url).partition("?")
    *folders, name = path.split("/")[1:]
    # The last folder of /posts/some-title/ names the page.
    named = ["*" if _NUMBERED.fullmatch(folder) else folder for folder in (folders if name else folders[:-1])[:2]]
    keys = sorted({pair.partition("=")[0] for pair in query.split("&") if "=" in pair})
    extension = name.rpartition(".")[2] if "." in name[-6:] else ""
    return f"{page.result.kind if page.result else ''} {len(folders)} {'/'.join(named)} {extension} {keys}"[:200]


class Cluster(Policy):
    def rate(self, page: Page, period: float) -> float:
        return self._published(self.store.fact(page.host_id, f"{RATE} {group(page)}")) or estimate((), 0.0, period)

    @staticmethod
    def _published(fact: Fact | None) -> float | None:
        try:
            return rate if fact and 0 < (rate := float(fact.value)) < math.inf else None
        except ValueError:
            return None

    def observe(self, page: Page, seconds: float, changed: bool, period: float) -> Iterator[Fact]:
        name = group(page)
        stored = self.store.fact(page.host_id, f"sample {name}")
        try:
            sample = msgspec.json.decode(stored.value, type=Sample) if stored else Sample()
        except msgspec.MsgspecError:
            sample = Sample()
        if sample.visits >= _SAMPLE:
            if crc32(f"{page.url} {(slot := page.slot('visits')) and slot[1]}".encode()) % _THINNED:
                return
            sample.unchanged *= (kept := 1 - 1 / _SAMPLE)
            sample.changed = tuple((length, count * kept) for length, count in sample.changed)
        sample.visits += 1
        if changed:
            sample.changed = noted(sample.changed, seconds)
        else:
            sample.unchanged += seconds
        yield Fact(
            f"sample {name}", page.host_id, stored.serial + 1 if stored else 0, msgspec.json.encode(sample).decode()
        )
        rate, fact = estimate(sample.changed, sample.unchanged, period), self.store.fact(page.host_id, f"{RATE} {name}")
        known = self._published(fact)
        if sample.visits >= _ENOUGH and (known is None or abs(math.log(rate / known)) > _MOVED):
            yield Fact(f"{RATE} {name}", page.host_id, fact.serial + 1 if fact else 0, repr(rate))
