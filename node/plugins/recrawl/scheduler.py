"""Attaches revisits to the frontier: the plan says when, the watcher offers what is due, and the comparer stores it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

from ringcrawl.node.common.facts import WEIGHT
from ringcrawl.node.common.registry import own
from ringcrawl.node.common.states import State
from ringcrawl.node.common.urls import origin
from ringcrawl.node.frontier.host import Host
from ringcrawl.node.frontier.revisits import Revisits, Turn
from ringcrawl.node.frontier.rules import Rules
from ringcrawl.node.frontier.shared_settings import SET
from ringcrawl.node.frontier.sweep import AFFECTS
from ringcrawl.node.hooks import Context
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.plugins.recrawl import RecrawlSettings, RefreshSettings
from ringcrawl.node.plugins.recrawl.comparer import Comparer
from ringcrawl.node.plugins.recrawl.conditions import FINGERPRINT
from ringcrawl.node.plugins.recrawl.figures import describe, figures_of, watched_in
from ringcrawl.node.plugins.recrawl.lanes import ANNOUNCED, Lane, turns_after
from ringcrawl.node.plugins.recrawl.plan import WATCHED, Plan, is_watched
from ringcrawl.node.plugins.recrawl.policies.cluster import RATE
from ringcrawl.node.plugins.recrawl.visits import announced
from ringcrawl.node.plugins.recrawl.watcher import Watcher
from ringcrawl.node.store.records import Entry
from ringcrawl.protocol.records import Body, Fact, Page, Result

_PLANNING = {"lap", "max_pages", "max_pages_per_host", *RefreshSettings.__struct_fields__, *AFFECTS}
_REPLAN = 0.002  # seconds for each page, between two sweeps for groups' new rates


class Recrawl(Revisits):
    """Among the shared settings, "lap" numbers the refresh passes, and "refreshing" says that the last run was one."""

    rules: Rules

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.plan = Plan(self.store, self.rules)
        self._rerated: set[int] = set()  # hosts where a group of pages has a new rate
        self._rerate_at = 0.0

    @cached_property
    def watcher(self) -> Watcher:
        return Watcher(self.store, self.rules, self.plan, self.context.membership, self.context.wake)

    @cached_property
    def comparer(self) -> Comparer:
        return Comparer(self.store, self.rules, self.plan, self.context.membership.name, self.context.put)

    def configure(self) -> None:
        values, self.endless = self.rules.values, own(self.rules.settings, RecrawlSettings).watch
        refresh_pass = values.get("lap", 0) if values.get("refreshing") and not self.endless else 0
        self.plan.follow(own(self.rules.settings, RefreshSettings), self.endless, refresh_pass)
        self.on = self.plan.on
        self.states = WATCHED if self.on else ()

    def on_fact(self, fact: Fact) -> None:
        kind, _, name = fact.key.partition(" ")
        if kind == SET and name in ("watch", "refreshing"):
            self.rules.sweep.invalidate((*WATCHED, State.QUEUED))
        elif kind == SET and name in _PLANNING:
            self.rules.sweep.invalidate(self.states)
        elif kind == RATE and self.endless:
            self._rerated.add(fact.host_id)
        elif kind == WEIGHT and (entry := self.store.get(fact.host_id, name)) and isinstance(entry.record, Page):
            self.context.rerank(entry)

    def annotators(self, page: Page) -> Mapping[str, object]:
        return {FINGERPRINT: None} if self.on and not page.task else {}

    # Planning

    def rank(self, page: Page, state: int) -> float | None:
        if state == State.QUEUED:
            return ANNOUNCED if self.endless and announced(page) else None
        return self.plan.rank(page) if is_watched(state) and self._may_revisit(page, state) else None

    def _may_revisit(self, page: Page, state: int) -> bool:
        """It has been tried, and the rules of today would let it be fetched."""
        if page.result is None or page.task or page.url == f"{origin(page.url)}/robots.txt":
            return False
        limited = self.rules.settings.max_pages or self.rules.settings.max_pages_per_host
        if not page.sitemap and (state == State.INTERNAL or (limited and not page.result.final and not page.counted)):
            return False
        return self.rules.obstacle(page) is None

    def tick(self) -> bool:
        plan, sweep = self.plan, self.rules.sweep
        if self._rerated and not sweep.busy and plan.now >= self._rerate_at:
            self._rerate_at = plan.now + max(plan.period / 4, _REPLAN * plan.pages)
            while self._rerated:
                sweep.invalidate(WATCHED, self._rerated.pop())
        if self.endless:
            others = (heartbeat.report.figures for heartbeat in self.context.membership.current().values())
            self.watcher.count(watched_in(self.store.counters.figures()), sum(map(watched_in, others)))
        return self.comparer.announce()

    # Offering

    def placed(self, entry: Entry) -> None:
        self.watcher.notice(entry)

    def load(self, ranges: list[tuple[int, int]], in_flight: Collection[str]) -> None:
        self.watcher.load(ranges, in_flight)

    def offer(self) -> float:
        if not self.comparer.busy:
            self.watcher.offer()
        return self.watcher.next_at

    def turns(self, host: Host) -> Sequence[Turn]:
        return turns_after(host.lane, self.endless)

    def offered(self, host: Host, lane: int, current: Callable[[Entry], Entry]) -> Entry | None:
        return self.watcher.offered(host, Lane(lane), current)

    def has_offers(self, host: Host) -> bool:
        return self.watcher.has_offers(host)

    def release(self, page: Page, *, spent: bool) -> None:
        self.watcher.release(page.host_id, page.key, spent=spent)

    # Storing

    def answered(self, page: Page, answer: Answer) -> None:
        self.comparer.answered(page, answer)

    def missed(self, page: Page) -> None:
        self.comparer.miss(page)

    def recorded(self, old: Page, result: Result, body: Body | None) -> tuple[Page, Result, Body | None]:
        page = old.with_slot(self.comparer.first(old, result, body).slot) if self.on else old
        return (page, *self.comparer.continued(old, result, body)) if old.result else (page, result, body)

    def on_end(self) -> None:
        if self.plan.refresh_pass:
            self.store.set_meta("lap ended", self.plan.refresh_pass)

    # Status

    @property
    def quiet(self) -> bool:
        return self.watcher.quiet and not self.comparer.busy

    @property
    def rereads_robots(self) -> bool:
        return bool(self.plan.refresh_pass)  # a refresh is about what has changed, and robots.txt may have

    def figures(self) -> Mapping[str, int]:
        return figures_of(self.watcher, self.comparer, self.plan) if self.on else {}

    def status(self, figures: Sequence[Mapping[str, int]], ended: bool) -> str | None:
        if self.endless:
            return describe(self.plan, figures)
        made = sum(own.get("revisits", 0) for own in figures)
        return f"refreshing: {made:,} revisits so far" if self.on and not ended else None
