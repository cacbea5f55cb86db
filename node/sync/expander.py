"""Turns results into records for the URLs that they lead to.

The owner expands every page whose route is better than the one at which it was
last expanded, and records that only when the links are acknowledged. So neither
a failover nor a shorter path that is found late needs the page fetched again.
"""

from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Sequence
from zlib import crc32

from msgspec.structs import replace

from node.frontier.errands import is_errand
from node.frontier.nesting import looping
from node.frontier.rules import Rules
from node.frontier.scope import folder_fact, may_be_folder, seed_facts
from node.frontier.traps import MAX_HOPS
from node.parse.leads import FOLLOWED, Lead, unpack_leads
from node.sites import site_of
from node.store.records import Entry, Key, Store
from node.sync.outbox import Outbox
from node.urls import hostname, origin, registered_domain, target
from protocol.records import (
    LISTED,
    LOOPING,
    MAX_URL,
    SITE_BITS,
    UNFOLLOWED,
    Credit,
    Note,
    Outcome,
    Page,
    Record,
    Result,
    Via,
)

_RECENT = 100_000  # links remembered, so that a site's menus are merged once and not for every page
_SITEMAP_LEVELS = 5
_REQUISITE_LEVELS = 5  # of styles that import styles, redirects included
_WORK = 2000  # records in one call
_DONE = 10_000  # pages that await their mark; a long repair holds up more, and those are found again in the store


class Expander:
    def __init__(self, store: Store, outbox: Outbox, name: str, rules: Rules, put: Callable[[Record], None]) -> None:
        self._store, self._outbox, self._name, self._rules, self._put = store, outbox, name, rules, put
        self._key = rules.key
        self._due: OrderedDict[Key, None] = OrderedDict()
        self._doing: tuple[Page, Iterator[Record]] | None = None
        self._done: deque[tuple[int, Page]] = deque()  # with the outbox's mark to wait for
        self._overflowed = False
        self._recent: dict[str, int] = {}
        self.bodiless: set[Key] = set()  # pages to expand when their bodies arrive

    @property
    def busy(self) -> bool:
        return bool(self._due or self._doing)

    @property
    def quiet(self) -> bool:
        return not (self.busy or self._done)

    @property
    def may_record(self) -> bool:
        return bool(self._done) and self._outbox.reached(self._done[0][0])

    def _owns(self, site: int) -> bool:
        return self._outbox.view.placement.owner(site >> SITE_BITS) == self._name

    def reload(self) -> None:
        handled = {(page.site, page.key, page.expanded, page.result) for _, page in self._done}
        self.bodiless.clear()
        self._overflowed = False
        self._due = OrderedDict.fromkeys(
            (site, url)
            for site, url in self._store.unexpanded()
            if self._owns(site)
            and (page := self._store.page(site, url))
            and (site, url, page.route, page.result) not in handled
        )

    def notice(self, page: Page) -> None:
        if page.unexpanded and self._owns(page.site):
            self._due[page.site, page.key] = None

    def expand(self) -> None:
        work = 0
        while work < _WORK and self.busy:
            if self._doing is None:
                self._begin(self._due.popitem(last=False)[0])
                work += 1
                continue
            page, records = self._doing
            for record in records:
                self._put(record)
                if (work := work + 1) >= _WORK:
                    return
            if len(self._done) < _DONE:
                self._done.append((self._outbox.mark(), replace(page, expanded=page.route)))
            else:
                self._overflowed = True
            self._doing = None

    def _begin(self, key: Key) -> None:
        self.bodiless.discard(key)
        entry = self._store.get(*key)
        if entry and isinstance(page := entry.record, Page) and page.result and page.unexpanded:
            if page.result.has_body and not entry.body_version:
                self.bodiless.add(key)
            else:
                self._doing = page, self._records(page, entry)

    def record(self) -> None:
        """Mark as expanded the pages whose result and links have reached their holders."""
        for _ in range(_WORK):
            if not self.may_record:
                break
            self._put(self._done.popleft()[1])
        if self._overflowed and not self._done:
            self.reload()

    def _records(self, page: Page, entry: Entry) -> Iterator[Record]:
        result, url = page.result, page.key
        assert result is not None
        if is_errand(url):
            return
        leads = self._store.leads(entry)
        if page.via <= Via.SEED and may_be_folder(url) and _is_page_in_folder(page, result):
            yield folder_fact(url)
        if page.via == Via.GUESS and result.outcome == Outcome.FAILED and not result.status:
            yield from self._seed(url.replace("https:", "http:", 1), url, 0)
        if result.outcome != Outcome.FETCHED:
            return
        if result.redirect:
            yield from self._redirect(page, result.redirect, self._gifts(page, entry, [result.redirect]))
            return
        if result.notes & Note.SKIPPED:
            return
        # A seed's redirect to another domain is a single page, and opens no sitemap. Nor does a requisite.
        if not (page.guide or page.requisite) and page.depth < UNFOLLOWED and (page.depth or page.via <= Via.SEED):
            robots = f"{origin(url)}/robots.txt"
            if self._is_new(robots, LISTED - 1):
                yield Page(robots, page.site, LISTED, guide=True)
        if leads:
            yield from self._follow(page, entry, unpack_leads(leads))
        yield from self._rules.strategy.records(page, entry)

    def _gifts(self, page: Page, entry: Entry, urls: Sequence[str]) -> dict[str, tuple[Credit, ...]]:
        if not (urls and (gifts := self._rules.strategy.gifts(page, entry, urls))):
            return {}
        giver = crc32(page.key.encode())
        return {url: ((giver, amount),) for url, amount in gifts.items()}

    def _seed(self, url: str, referrer: str, hops: int, credits: tuple[Credit, ...] = ()) -> Iterator[Record]:
        yield from seed_facts(url, typed=False)
        yield Page(url, site_of(url, self._key), 0, Via.SEED, hops, referrer, credits=credits)

    def _redirect(self, page: Page, url: str, gifts: dict[str, tuple[Credit, ...]]) -> Iterator[Record]:
        if not url.startswith(("http://", "https://")) or len(url) > MAX_URL or page.depth > UNFOLLOWED:
            return
        hops, credits = min(page.hops, MAX_HOPS) + 1, gifts.get(url, ())
        if page.via <= Via.SEED and registered_domain(hostname(url)) == registered_domain(hostname(page.key)):
            yield from self._seed(url, page.key, hops, credits)
        else:
            yield Page(
                url,
                site_of(url, self._key),
                page.depth,
                Via.LINK,
                hops,
                page.key,
                page.guide,
                requisite=page.requisite,
                credits=credits,
            )

    def _follow(self, page: Page, entry: Entry, leads: dict[str, int]) -> Iterator[Page]:
        if page.depth >= UNFOLLOWED:
            return
        source, seed, key, is_new = page.key, page.depth == 0, self._key, self._is_new
        # A sitemap's entries are links only from a seed; otherwise every page of a site would lie at depth 1 or 2.
        listed = 1 if seed else LISTED + 1
        depths: dict[int, int] = {Lead.LINK: page.depth + 1, Lead.NOFOLLOW: UNFOLLOWED, Lead.LISTED: listed}
        depths[Lead.REFRESH] = page.depth + 1
        # A site that answers every path with one page would multiply its relative requisites.
        levels = 1 if page.result and page.result.kind == "html" and not page.charged else _REQUISITE_LEVELS
        if not (page.guide or (page.requisite and page.hops >= levels)):
            depths[Lead.REQUISITE] = page.depth + 1
        if page.guide or seed:
            depths[Lead.LINE] = listed
        if source.endswith("/robots.txt") and not (page.guide or seed):
            return
        level = page.depth - LISTED + 1 if page.guide and page.depth >= LISTED else 1
        if level <= _SITEMAP_LEVELS:
            depths[Lead.SITEMAP] = 0 if page.via <= Via.SEED else LISTED + level
        loops, gifts = looping(self._store, page, leads), {}
        if self._rules.strategy.gives:
            gifts = self._gifts(page, entry, [url for url, lead in leads.items() if lead in FOLLOWED and url != source])
        for url, lead in leads.items():
            depth = depths.get(lead)
            if depth is None or len(url) > MAX_URL:
                continue
            if lead == Lead.SITEMAP:
                yield Page(url, site_of(url, key), depth, referrer=source, guide=True)
                continue
            if lead == Lead.REQUISITE:
                hops = page.hops + 1 if page.requisite else 0
                if is_new(f"{hops} {url}", depth):
                    yield Page(url, site_of(url, key), depth, Via.LINK, hops, source, requisite=True)
                continue
            if url in loops:
                depth = LOOPING
            elif lead == Lead.REFRESH:
                hops = min(page.hops, MAX_HOPS) + 1
                yield Page(url, site_of(url, key), depth, Via.LINK, hops, source, credits=gifts.get(url, ()))
                continue
            if gifts and url in gifts:
                yield Page(url, site_of(url, key), depth, Via.LINK, 0, source, credits=gifts[url])
            elif is_new(url, depth):
                yield Page(url, site_of(url, key), depth, Via.LINK, 0, source)

    def _is_new(self, url: str, depth: int) -> bool:
        if self._recent.get(url, LOOPING + 1) <= depth:
            return False
        if len(self._recent) >= _RECENT:
            self._recent.clear()
        self._recent[url] = depth
        return True


def _is_page_in_folder(page: Page, result: Result) -> bool:
    """Whether the answer shows that a seed such as `/docs` is a page in `/`, and not the folder `/docs/`."""
    if not result.redirect:
        return result.final or result.outcome == Outcome.FETCHED
    if page.hops or not result.redirect.startswith(("http://", "https://")):
        return False
    # The same path under another scheme or host is a seed too, and has the last word.
    path, onward = (target(url).partition("?")[0] + "/" for url in (page.key, result.redirect))
    return not onward.startswith(path)
