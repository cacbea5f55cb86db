"""The evidence about suspected traps: a **case** for each, kept as a fact, and the stored pages that bear on it."""

from collections import OrderedDict
from collections.abc import Iterable
from functools import partial
from hashlib import blake2b
from typing import Any, TypeVar

import msgspec

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.hooks import Context
from ringcrawl.node.plugins.traps.features import PageFeatures
from ringcrawl.protocol.records import Body, Fact, Outcome, Page, Record, Result

DECOY = "bait"  # the task of a made-up URL, which is fetched to see how a host answers nonsense
DECOYS_FIELD = "baits"  # what stored cases call their decoys
PREFIX = "junk "  # of the keys of cases

Case = TypeVar("Case", bound=msgspec.Struct)

_CASES = 5000
_TRACES = 100_000  # hashes that `news` remembers, in each of two generations


def digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=8).hexdigest()


class Cases:
    def __init__(self, context: Context) -> None:
        self.store, self.rules, self._context = context.store, context.rules, context
        self._cases: OrderedDict[tuple[int, str], tuple[int, Any]] = OrderedDict()
        self._traces: set[int] = set()
        self._older: set[int] = set()

    def put(self, record: Record, body: Body | None) -> None:
        self._context.put(record, body)

    def case(self, host_id: int, name: str, kind: type[Case]) -> Case:
        if (known := self._cases.get((host_id, name))) is None:
            known = self._cases[host_id, name] = self.read(host_id, name, kind)
            if len(self._cases) > _CASES:
                self._cases.popitem(last=False)
        case: Case = known[1]
        return case

    def read(self, host_id: int, name: str, kind: type[Case]) -> tuple[int, Case]:
        """The case as it is stored, and its serial."""
        if (fact := self.store.fact(host_id, PREFIX + name)) is None:
            return 0, kind()
        try:
            return fact.serial, msgspec.json.decode(fact.value, type=kind)
        except msgspec.DecodeError:
            return fact.serial, kind()

    def save(self, host_id: int, name: str, case: msgspec.Struct) -> None:
        stored = self.store.fact(host_id, PREFIX + name)
        serial, known = stored.serial if stored else 0, self._cases.get((host_id, name))
        if known and known[0] < serial:  # another owner has been at work since
            del self._cases[host_id, name]
            return
        if known:
            self._cases[host_id, name] = serial + 1, case
        self.put(Fact(PREFIX + name, host_id, serial + 1, msgspec.json.encode(case).decode()), None)

    def news(self, subject: object, traces: Iterable[object]) -> int:
        """Remember these lines, links or other values, and count the new ones. Forgetting errs towards fetching."""
        fresh = {hash((subject, trace)) for trace in traces} - self._traces
        self._traces |= fresh
        count = len(fresh - self._older)
        if len(self._traces) > _TRACES:
            self._traces, self._older = set(), self._traces
        return count

    def knows(self, subject: object, trace: object) -> bool:
        return (key := hash((subject, trace))) in self._traces or key in self._older

    def page(self, host_id: int, url: str, task: str = "") -> Page | None:
        return self.store.page(host_id, Page(url, host_id, 1, task=task).key)

    def features(self, host_id: int, url: str, task: str = "") -> PageFeatures | None:
        """The features of a stored page, or None if it has no content."""
        entry = self.store.get(host_id, Page(url, host_id, 1, task=task).key)
        content = entry and self.store.content(entry)
        return PageFeatures(url, content, partial(self.store.body, entry)) if entry and content else None

    def decoy(self, url: str, suspect: Page) -> Result | None:
        """The answer to a made-up URL, or None as yet. The first call sends it, unless the settings rule it out."""
        rules, host_id = self.rules, host_id_of(url, self.rules.key)
        if page := self.page(host_id, url, DECOY):
            return page.result
        if rules.objection(url) or not rules.in_scope(url):
            return Result(Outcome.ROBOTS, True, 0)
        self.put(Page(url, host_id, 1, referrer=suspect.url, task=DECOY), None)
        return None
