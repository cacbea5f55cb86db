"""The ring's settings as this node knows them, and the state that they give each page."""

import ipaddress
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec

from node.fetch.guard import literal_address, permitted
from node.frontier.errands import is_errand, is_template
from node.frontier.order import strategy_for
from node.frontier.scope import SCOPE_FACTS, Scope
from node.frontier.traps import trap
from node.frontier.wants import Wants
from node.settings import CrawlSettings
from node.sites import host_site
from node.states import JUNK, OUTSIDE, PAGES, REFUSED, WORK, State
from node.store.records import LAST_KEY, Entry, Store
from node.urls import hostname, origin
from protocol.records import EVERYWHERE, LISTED, UNFOLLOWED, Fact, Note, Outcome, Page, Result

SHARED = tuple(key for key in CrawlSettings.__struct_fields__ if key != "seeds")
# The states that a change of each setting can affect.
_UNFINISHED: tuple[State, ...] = (
    State.PARTIAL,
    State.FAILED,
    State.RETRY,
    State.ASIDE,
    State.INTERNAL,
    State.ROBOTS,
    State.ADDRESS,
)
_UNFINISHED += (*JUNK,)
_BOUNDED = (*{*WORK, *REFUSED, *OUTSIDE, *_UNFINISHED, State.PROBED},)
_AFFECTS = dict.fromkeys(
    ("scope", "include", "exclude", "max_depth", "sitemaps", "allow_networks", "networks", "probe"), _BOUNDED
)
_AFFECTS |= dict.fromkeys(("retries", "round"), _UNFINISHED)
_AFFECTS |= dict.fromkeys(("max_size", "type_sizes", "types"), (State.PARTIAL, State.TYPE, State.RETRY, State.ASIDE))
_AFFECTS |= dict.fromkeys(("requisites", "render"), (*{*_BOUNDED, *PAGES},))
_AFFECTS["logins"] = (State.FAILED, State.REDIRECT, State.INTERNAL)
_LOGIN_PAGE = re.compile(r"log[-_]?[io]n|sign[-_]?[io]n|auth(?!ors?\b)|\bsso\b|saml", re.IGNORECASE)
_AFFECTS |= dict.fromkeys(CrawlSettings.ORDERING, (*WORK, State.TOPIC))
_AFFECTS |= {"languages": (State.LANGUAGE, State.RETRY), "forms": (*PAGES, State.RETRY)}
_UNSCOPED = (State.SCOPE, State.ASIDE, State.PROBED)
_STATES: dict[int, State] = {
    Outcome.FAILED: State.FAILED,
    Outcome.ADDRESS: State.ADDRESS,
    Outcome.ROBOTS: State.ROBOTS,
    Outcome.DEAD: State.DEAD,
}

_NOTED = (
    (Note.PROBED, State.PROBED),
    (Note.UNWANTED, State.TYPE),
    (Note.FOREIGN, State.LANGUAGE),
    (Note.UNREAD, State.UNREAD),
    (Note.SHELL, State.SHELL),
)


class Rules:
    """Besides the [crawl] settings there are `paused`, and `round`, which rises to try passing failures again.

    `logins` has, for each origin, the last round that began with a login for it.
    """

    def __init__(self, store: Store, key: str) -> None:
        self._store, self.key = store, key
        self.scope = Scope(store)
        self._facts: dict[str, Fact] = {}
        self._values: dict[str, Any] = {"round": 0, "paused": False, "logins": {}}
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

    # Settings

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
        elif kind not in SCOPE_FACTS:
            self.strategy.learn(fact)
        else:
            self.scope.learn(fact.key)
            if kind != "domain":
                site = host_site(hostname(f"//{name.partition(' ')[0]}/"), self.key)
                self._stale.add(((*_UNSCOPED, State.ADDRESS, State.INTERNAL), site))
            elif self.settings.scope == "domain":
                self._stale.add((_UNSCOPED, None))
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
        self._include = [re.compile(pattern) for pattern in settings.include]
        self._exclude = [re.compile(pattern) for pattern in settings.exclude]
        if self._ordering != (ordering := [getattr(settings, name) for name in settings.ORDERING]):
            self._ordering, self.strategy = ordering, strategy_for(self._store, settings)
        self.wants = Wants(settings)
        self.generation += 1

    # States

    def place(self, page: Page) -> tuple[State, float]:
        """The page's state, and its rank among those of its site in that state."""
        state = self.classify(page)
        return state, self.strategy.rank(page) if state == State.QUEUED else page.depth

    def asks(self, page: Page) -> dict[str, object]:
        """What the parser is to note about the page; see `Document.asks`."""
        asks, settings = self.strategy.asks(page), self.settings
        if settings.languages:
            asks["languages"] = settings.languages, page.depth == 0
        if settings.forms:
            asks["forms"] = None
        return asks

    def classify(self, page: Page) -> State:
        if is_errand(page.key):
            return State.INTERNAL if page.result else State.QUEUED if is_template(page.key) else State.ASIDE
        result, settings = page.result, self.settings
        # The frontier reads robots.txt when it needs it, whether or not anything links to it.
        internal = page.guide or page.key.endswith("/robots.txt")
        final = result and result.final and (page.guide or not self._falls_short(page, result))
        if final and self.logins and self._was_locked(page):
            final = False
        if result is not None and (final or (page.round >= self.round and page.tries > settings.retries)):
            bound = None
        elif (bound := self._guide_bound(page) if page.guide else self._bound(page)) is None:
            if page.charged or (page.guide and result is not None):
                return State.RETRY
            return State.GUIDE if page.guide else State.ASIDE if self.is_requisite(page) else State.QUEUED
        elif self.is_probed(page) and (bound := self._refusal(page)) is None:
            return State.ASIDE if result is None or not result.final else self._outcome(result)
        if internal and (page.depth >= LISTED or self._bound(page) in OUTSIDE):
            return State.INTERNAL
        if result is None:
            assert bound is not None
            return bound
        return self._outcome(result)

    @staticmethod
    def _outcome(result: Result) -> State:
        if result.outcome != Outcome.FETCHED:
            return State[result.kind.upper()] if result.outcome == Outcome.JUNK else _STATES[result.outcome]
        if result.redirect:
            return State.REDIRECT
        if result.notes and (state := next((state for note, state in _NOTED if result.notes & note), None)):
            return state
        return State.PARTIAL if result.error else State.FETCHED

    def _falls_short(self, page: Page, result: Result) -> bool:
        """The settings now ask for more than the result holds."""
        return self._bound(page) is None if result.notes & Note.PROBED else self.wants.more(page.key, result)

    def _was_locked(self, page: Page) -> bool:
        """A login that has come since may get past its answer. robots.txt is the gate's to read again."""
        base, result = origin(page.key), page.result
        if not result or page.round >= min(self.round, self.logins.get(base, 0)) or page.key == f"{base}/robots.txt":
            return False
        return result.status in (401, 403) or bool(_LOGIN_PAGE.search(result.redirect))

    def is_requisite(self, page: Page) -> bool:
        return page.requisite and self.settings.requisites

    def is_probed(self, page: Page) -> bool:
        listed = page.depth == LISTED + 1  # by a sitemap, which is no link
        return self.settings.probe and not (page.guide or listed) and self._bound(page) in OUTSIDE

    def is_embedded(self, page: Page) -> bool:
        """Links are being probed, and this page lies outside the crawl but for being a requisite."""
        settings = self.settings
        return settings.probe and page.requisite and page.depth > 0 and not self.scope.covers(page.key, settings.scope)

    def _bound(self, page: Page) -> State | None:
        """The rule that keeps a page from being fetched, if one does. Seeds are in scope whatever else is."""
        url, settings = page.key, self.settings
        if page.depth and not (page.requisite and settings.requisites):
            if not self.scope.covers(url, settings.scope):
                return State.SCOPE
            if page.depth == UNFOLLOWED:
                return State.NOFOLLOW
            if settings.max_depth is not None and page.depth > settings.max_depth:
                return State.DEPTH
            if self._include and not any(pattern.search(url) for pattern in self._include):
                return State.INCLUDE
            if not self.strategy.wanted(page):
                return State.TOPIC
        return self._refusal(page)

    def _guide_bound(self, page: Page) -> State | None:
        settings = self.settings
        # What a sitemap lists has no depth, so it cannot be within max_depth.
        if settings.sitemaps and settings.max_depth is None and settings.scope != "page":
            return self._refusal(page)
        return self._bound(page) if page.depth < LISTED else State.DEPTH

    def _refusal(self, page: Page) -> State | None:
        if self._exclude and self.exclusion(page.key):
            return State.EXCLUDED
        if trap(page):
            return State.TRAP
        if _private(hostname(page.key), self.networks) and not self.scope.trusts(page.key):
            return State.ADDRESS
        return None

    def exclusion(self, url: str) -> str | None:
        return next((pattern.pattern for pattern in self._exclude if pattern.search(url)), None)

    def mark_stale(self) -> None:
        """Note on disk which states the facts just learnt may have changed. To be called before a commit."""
        while self._stale:
            states, which = self._stale.pop()
            self._store.tallies.mark_stale(states, which)
            if self._sweep and self._sweep[1] in states and which in (None, self._sweep[0]):
                self._sweep = None

    def sweep(self, limit: int) -> Iterator[Entry]:
        """Bring up to `limit` stored states in line with the settings, and yield those that change."""
        store = self._store
        self.mark_stale()
        while self.sweeping and limit > 0:
            if self._sweep is None:
                if (stale := store.tallies.next_stale()) is None:
                    self.sweeping = False
                    return
                self._sweep = (*stale, None)
            site, state, last = self._sweep
            entries = store.following(site, state, last, limit) if last else store.first(site, state, limit)
            self._sweep = (site, state, entries[-1]) if entries else None
            if not entries:
                store.tallies.clear_stale(site, state)
            limit -= len(entries) + 1
            for entry in entries:
                assert isinstance(entry.record, Page)
                if (new := self.place(entry.record)) != (state, entry.rank):
                    yield store.move(entry, *new)


@lru_cache(maxsize=8192)
def _private(host: str, networks: tuple[ipaddress.IPv4Network | ipaddress.IPv6Network, ...]) -> bool:
    """Names are judged later, by what they resolve to."""
    address = literal_address(host)
    return address is not None and not permitted(address, networks)
