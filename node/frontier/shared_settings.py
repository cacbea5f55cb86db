"""The ring's settings as this node knows them from its facts, and which states each change puts in doubt."""

import ipaddress
import json
from typing import Any

import msgspec

from ringcrawl.node.common import registry
from ringcrawl.node.common.host_ids import id_of_host
from ringcrawl.node.common.patterns import Patterns
from ringcrawl.node.common.states import JUNK, OUTSIDE, PAGES, REFUSED, WORK, State
from ringcrawl.node.common.urls import hostname
from ringcrawl.node.config.settings import SHARED, CrawlSettings
from ringcrawl.node.frontier.domain_cookies import COOKIE, DomainCookies
from ringcrawl.node.frontier.download_limits import DownloadLimits
from ringcrawl.node.frontier.scope import SCOPE_FACTS, Scope
from ringcrawl.node.frontier.strategy import Strategy
from ringcrawl.node.plugins.recrawl import RefreshSettings
from ringcrawl.node.plugins.recrawl.plan import WATCHED, Plan
from ringcrawl.node.plugins.recrawl.policies.cluster import RATE
from ringcrawl.node.store.records import LAST_KEY, Entry, Store
from ringcrawl.protocol.records import EVERYWHERE, Fact

_ORDERING = ("strategy", "pagerank_every", "keywords", "examples", "tunnel")
_UNREACHED = (State.FAILED, State.RETRY, State.ASIDE, State.ROBOTS, State.ADDRESS, *JUNK)
_UNFINISHED = (*_UNREACHED, State.PARTIAL, State.INTERNAL, State.PATTERN)
_BOUNDED = (*{*WORK, *REFUSED, *OUTSIDE, *_UNFINISHED, State.PROBED},)
_UNSCOPED = (State.SCOPE, State.ASIDE, State.PROBED)
# The states that a change of each setting can affect.
_AFFECTS: dict[str, tuple[State, ...]] = {
    **dict.fromkeys(("scope", "include", "exclude", "max_depth", "sitemaps", "probe"), _BOUNDED),
    **dict.fromkeys(("allow_networks", "networks", "allow_actions"), _BOUNDED),
    **dict.fromkeys(("retries", "round"), _UNFINISHED),
    **dict.fromkeys(("max_size", "type_sizes", "types"), (State.PARTIAL, State.TYPE, State.RETRY, State.ASIDE)),
    **dict.fromkeys(("requisites", "render", "ignore"), (*{*_BOUNDED, *PAGES},)),
    **dict.fromkeys(_ORDERING, (*WORK, State.TOPIC)),
    **dict.fromkeys(("watch", "refreshing"), (*WATCHED, State.QUEUED)),
    "logins": (State.FAILED, State.REDIRECT, State.INTERNAL),
    "languages": (*PAGES, State.LANGUAGE, State.RETRY),
    "forms": (*PAGES, State.RETRY),
}
_PLANNING = {"lap", "max_pages", "max_pages_per_host", *RefreshSettings.__struct_fields__}  # move revisits only
_REPLAN = 0.002  # seconds for each page, between two sweeps for groups' rates


class SharedSettings:
    """Besides the [crawl] settings there are `paused`, and `round`, which rises to try transient failures again.

    `logins` has, for each origin, the last round that began with a login for it. `refresh_pass` rises with each
    refresh, and `refreshing` says that the crawl was last started for one.
    """

    def __init__(self, store: Store, key: str) -> None:
        self._store, self.key = store, key
        self.scope, self.plan, self.cookies = Scope(store), Plan(store), DomainCookies(store)
        self._rerated: set[int] = set()  # sites where a group of pages has a new rate
        self._rerate_at = 0.0
        self._facts: dict[str, Fact] = {}
        self._values: dict[str, Any] = {"round": 0, "paused": False, "logins": {}, "lap": 0, "refreshing": False}
        self._values |= msgspec.structs.asdict(CrawlSettings())
        self._stale: set[tuple[tuple[State, ...], int | None]] = set()
        self._sweep: tuple[int, int, Entry | None] | None = None
        self._ordering: object = None
        self.sweeping = True
        self.generation = 0  # rises with every change of a setting
        for entry in store.between(EVERYWHERE, "set ", f"set {LAST_KEY}", 1000):
            assert isinstance(entry.record, Fact)
            self._note(entry.record)
        self._apply()

    def serial(self, name: str) -> int | None:
        return fact.serial if (fact := self._facts.get(name)) else None

    def fact(self, name: str, value: object, serial: int) -> Fact:
        return Fact(f"set {name}", EVERYWHERE, serial, json.dumps(value))

    def changes(self, values: dict[str, Any]) -> list[Fact]:
        """The facts that would give the ring these values."""
        return [
            self.fact(name, value, (self.serial(name) or 0) + 1)
            for name, value in values.items()
            if value != self._values[name] or not self.serial(name)
        ]

    def learn(self, fact: Fact) -> None:
        kind, _, name = fact.key.partition(" ")
        if kind == "set":
            if self._note(fact):
                self._apply()
                self._stale.add((_AFFECTS.get(name, ()), None))
                if self.plan.on and (name in _AFFECTS or name in _PLANNING):
                    self.replan(None)
        elif kind == RATE:
            if self.settings.watch:
                self._rerated.add(fact.host_id)
        elif kind == COOKIE:
            self._stale.update(((State.REDIRECT,), host_id) for host_id in self.cookies.learn(fact))
        elif kind not in SCOPE_FACTS:
            self.strategy.learn(fact)
        else:
            self.scope.learn(fact.key)
            if kind != "domain":
                host_id = id_of_host(
                    hostname(f"{name}/" if kind == "login" else f"//{name.partition(' ')[0]}/"), self.key
                )
                wide = kind in ("login", "area") or self.settings.ignore
                self._stale.add((_AFFECTS["ignore"] if wide else (*_UNSCOPED, State.ADDRESS, State.INTERNAL), host_id))
                if self.plan.on:
                    self.replan(host_id)
            elif self.settings.scope == "domain":
                self._stale.add((_UNSCOPED, None))
                if self.plan.on:
                    self.replan(None)
        self.sweeping |= bool(self._stale)

    def _note(self, fact: Fact) -> bool:
        name, value = fact.key.removeprefix("set "), json.loads(fact.value)
        self._facts[name] = fact
        changed, self._values[name] = value != self._values.get(name), value
        return bool(changed)

    def _apply(self) -> None:
        self.settings = settings = CrawlSettings(**{name: self._values[name] for name in SHARED})
        self.paused: bool = self._values["paused"]
        self.round: int = self._values["round"]
        self.logins: dict[str, int] = self._values["logins"]
        self.networks = tuple(ipaddress.ip_network(network) for network in settings.allow_networks)
        self.only = tuple(ipaddress.ip_network(network) for network in settings.networks)
        self._include = Patterns(settings.include)
        self._exclude = Patterns(settings.exclude)
        self._allowed_actions = Patterns(settings.allow_actions)
        if self._ordering != (ordering := [getattr(settings, name) for name in _ORDERING]):
            path = registry.table("strategies").get(settings.strategy)
            path = "ringcrawl.node.plugins.focus.strategy:Focus" if settings.keywords or settings.examples else path
            self.strategy: Strategy = (registry.load(path) if path else Strategy)(self._store, settings)
            self._ordering = ordering
        self.refresh_pass: int = self._values["lap"]
        self.refreshing: bool = self._values["refreshing"] and not settings.watch
        self.plan.follow(settings, self.refresh_pass if self.refreshing else 0)
        self.downloads = DownloadLimits(settings, self.scope)
        self.generation += 1

    def replan(self, host_id: int | None) -> None:
        """The revisits of a site, or of all, are to be planned again."""
        self._stale.add((WATCHED, host_id))
        self.sweeping = True

    def _follow_rates(self) -> None:
        if self._rerated and not self.sweeping and self.plan.now >= self._rerate_at:
            self._rerate_at = self.plan.now + max(self.plan.period / 4, _REPLAN * self.plan.pages)
            while self._rerated:
                self.replan(self._rerated.pop())

    def mark_stale(self) -> None:
        """Note on disk which states the facts just learnt may have changed. To be called before a commit."""
        while self._stale:
            states, which = self._stale.pop()
            self._store.counters.mark_stale(states, which)
            if self._sweep and self._sweep[1] in states and which in (None, self._sweep[0]):
                self._sweep = None
