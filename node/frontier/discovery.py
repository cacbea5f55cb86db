"""The records that follow from one result."""

from collections.abc import Iterator, Sequence
from zlib import crc32

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.login_urls import LOGIN_PAGE, is_login_form
from ringcrawl.node.common.outlinks import FOLLOWED, MARKS, LinkKind, unpack_outlinks
from ringcrawl.node.common.tasks import is_task, is_template
from ringcrawl.node.common.urls import hostname, origin, registered_domain, target
from ringcrawl.node.frontier.loops import MAX_HOPS
from ringcrawl.node.frontier.nesting import looping
from ringcrawl.node.frontier.rules import Rules
from ringcrawl.node.frontier.scope import folder_fact, may_be_folder, origin_fact, seed_facts
from ringcrawl.node.frontier.unrolling import take_up, unroll
from ringcrawl.node.store.records import Entry, Store
from ringcrawl.protocol.records import (
    LISTED,
    LOOPING,
    MAX_URL,
    UNFOLLOWED,
    Flag,
    Linked,
    Outcome,
    Page,
    Payment,
    Record,
    Result,
    Via,
)

_RECENT = 100_000  # links remembered, so that a site's menus are merged once and not for every page
_SITEMAP_LEVELS = 5
_REQUISITE_LEVELS = 5  # of styles that import styles, redirects included


class Discovery:
    def __init__(self, store: Store, rules: Rules) -> None:
        self._store, self._rules, self._key = store, rules, rules.key
        self._recent: dict[str, int] = {}

    def records(self, page: Page, entry: Entry) -> Iterator[Record]:
        result, url = page.result, page.key
        assert result is not None
        if is_task(url):
            if is_template(url) and page.via <= Via.SEED and not page.referrer:
                yield from unroll(self._store, self._rules, page)
            return
        if page.via <= Via.SEED and result.serial and result.status:
            yield from take_up(self._store, self._rules, page.host_id)
        outlinks = self._store.outlinks(entry)
        if is_login_form(page):
            return
        # A seed's redirect widens the scope only now, when it is known not to be a step towards a login form.
        if page.hops and page.via <= Via.SEED and not (result.redirect and LOGIN_PAGE.search(url)):
            yield from seed_facts(url, typed=False)
        if page.via <= Via.SEED and may_be_folder(url) and not result.version and _is_page_in_folder(page, result):
            yield folder_fact(url)
        if page.via == Via.GUESS and result.outcome == Outcome.FAILED and not result.status:
            yield from seed_facts(plain := url.replace("https:", "http:", 1), typed=False)
            yield Page(plain, page.host_id, 0, Via.SEED, 0, url)
        if result.outcome != Outcome.FETCHED:
            return
        if result.redirect:
            yield from self._redirect(page, result.redirect, self._payments(page, entry, [result.redirect]))
            return
        if result.flags & Flag.SKIPPED:
            return
        # A seed's redirect to another domain is a single page, and opens no sitemap. Nor does a requisite.
        if not (page.sitemap or page.requisite) and page.depth < UNFOLLOWED and (page.depth or page.via <= Via.SEED):
            robots = f"{origin(url)}/robots.txt"
            if self._is_new(robots, LISTED - 1):
                yield Page(robots, page.host_id, LISTED, sitemap=True)
        if outlinks:
            yield from self._follow(page, entry, unpack_outlinks(outlinks))
        yield from self._rules.strategy.records(page, entry)

    def _payments(self, page: Page, entry: Entry, urls: Sequence[str]) -> dict[str, tuple[Payment, ...]]:
        if not (urls and (payments := self._rules.strategy.payments(page, entry, urls))):
            return {}
        giver = crc32(page.key.encode())
        return {url: ((giver, amount),) for url, amount in payments.items()}

    def _redirect(self, page: Page, url: str, payments: dict[str, tuple[Payment, ...]]) -> Iterator[Record]:
        if not url.startswith(("http://", "https://")) or len(url) > MAX_URL or page.depth > UNFOLLOWED:
            return
        hops, cash = min(page.hops, MAX_HOPS) + 1, payments.get(url, ())
        if page.via <= Via.SEED and registered_domain(hostname(url)) == registered_domain(hostname(page.key)):
            yield origin_fact(url)
            yield Page(url, host_id_of(url, self._key), 0, Via.SEED, hops, page.key, cash=cash)
        else:
            yield Page(
                url,
                host_id_of(url, self._key),
                page.depth,
                Via.LINK,
                hops,
                page.key,
                page.sitemap,
                requisite=page.requisite,
                cash=cash,
                linked=Linked.PLAINLY | Linked.AS_BOUNCE * _bounces(page, url),
            )

    def _follow(self, page: Page, entry: Entry, outlinks: dict[str, int]) -> Iterator[Page]:
        if page.depth >= UNFOLLOWED:
            return
        source, seed, key, is_new = page.key, page.depth == 0, self._key, self._is_new
        # A sitemap's entries are links only from a seed; otherwise every page of a site would lie at depth 1 or 2.
        listed = 1 if seed else LISTED + 1
        depths: dict[int, int] = {LinkKind.LINK: page.depth + 1, LinkKind.NOFOLLOW: UNFOLLOWED, LinkKind.LISTED: listed}
        depths[LinkKind.REFRESH] = page.depth + 1
        # A site that answers every path with one page would multiply its relative requisites.
        levels = 1 if page.result and page.result.kind == "html" and not page.counted else _REQUISITE_LEVELS
        if not (page.sitemap or (page.requisite and page.hops >= levels)):
            depths[LinkKind.REQUISITE] = page.depth + 1
        if page.sitemap or seed:
            depths[LinkKind.LINE] = listed
        if source.endswith("/robots.txt") and not (page.sitemap or seed):
            return
        level = page.depth - LISTED + 1 if page.sitemap and page.depth >= LISTED else 1
        if level <= _SITEMAP_LEVELS:
            depths[LinkKind.SITEMAP] = 0 if page.via <= Via.SEED else LISTED + level
        payments = {}
        if self._rules.strategy.pays:
            payments = self._payments(
                page, entry, [url for url, link_kind in outlinks.items() if link_kind in FOLLOWED and url != source]
            )
        news = outlinks if payments else self._without_recent(outlinks, page.depth + 1)
        loops = looping(self._store, page, outlinks) if news else ()
        for url, link_kind in news.items():
            depth = depths.get(link_kind & ~MARKS)
            if depth is None or len(url) > MAX_URL:
                continue
            if link_kind == LinkKind.SITEMAP:
                yield Page(url, host_id_of(url, key), depth, referrer=source, sitemap=True)
                continue
            if link_kind == LinkKind.REQUISITE:
                hops = page.hops + 1 if page.requisite else 0
                if is_new(f"{hops} {url}", depth):
                    yield Page(url, host_id_of(url, key), depth, Via.LINK, hops, source, requisite=True)
                continue
            if url in loops:
                depth = LOOPING
            elif link_kind == LinkKind.REFRESH:
                hops = min(page.hops, MAX_HOPS) + 1
                yield Page(url, host_id_of(url, key), depth, Via.LINK, hops, source, cash=payments.get(url, ()))
                continue
            linked = link_kind & MARKS or Linked.PLAINLY
            if payments and url in payments:
                yield Page(url, host_id_of(url, key), depth, Via.LINK, 0, source, cash=payments[url], linked=linked)
            elif is_new(url if linked == Linked.PLAINLY else f"{linked}{url}", depth):
                yield Page(url, host_id_of(url, key), depth, Via.LINK, 0, source, linked=linked)

    def _without_recent(self, outlinks: dict[str, int], depth: int) -> dict[str, int]:
        """Most of a page's links were on the pages before it."""
        recent, link = self._recent.get, LinkKind.LINK.value
        return {
            url: link_kind for url, link_kind in outlinks.items() if link_kind != link or recent(url, LOOPING) > depth
        }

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


def _bounces(page: Page, target: str) -> bool:
    """The redirect leaves for a sibling host, or goes on within the one that a visitor was bounced to."""
    onward = page.linked & Linked.AS_BOUNCE and hostname(target) == hostname(page.key)
    return bool(onward or (page.result and page.result.bounced))
