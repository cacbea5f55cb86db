"""The records that follow from one result."""

from collections.abc import Iterator, Sequence
from zlib import crc32

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.login_urls import LOGIN_PAGE, is_login_form
from ringcrawl.node.common.outlinks import ACTION_BITS, FOLLOWED, LinkKind, unpack_outlinks
from ringcrawl.node.common.tasks import is_template
from ringcrawl.node.common.urls import hostname, normalise, origin, registered_domain, target
from ringcrawl.node.frontier.loops import MAX_HOPS
from ringcrawl.node.frontier.nesting import looping
from ringcrawl.node.frontier.rules import Rules
from ringcrawl.node.frontier.scope import folder_fact, may_be_folder, origin_fact, seed_facts
from ringcrawl.node.frontier.unrolling import take_up, unroll
from ringcrawl.node.parse.directives import linked_as
from ringcrawl.node.store.records import Entry, Store
from ringcrawl.node.store.response import joined_headers
from ringcrawl.protocol.records import (
    DEPTH_BITS,
    MAX_URL,
    Flag,
    Linked,
    Outcome,
    Page,
    Payment,
    Reach,
    Record,
    Result,
    Via,
)

_RECENT = 100_000  # links remembered, so that a site's menus are merged once and not for every page
_FAR = len(Reach) << DEPTH_BITS
_LOOP = Reach.LOOP, 1
_ENTRIES = LinkKind.LISTED, LinkKind.LINE
_SITEMAP_LEVELS = 5
_REQUISITE_LEVELS = 5  # of styles that import styles, redirects included


class Discovery:
    def __init__(self, store: Store, rules: Rules) -> None:
        self._store, self._rules, self._key = store, rules, rules.key
        self._recent: dict[str, int] = {}

    def records(self, page: Page, entry: Entry) -> Iterator[Record]:
        result, url = page.result, page.url
        assert result is not None
        if page.task:
            if is_template(page.key) and page.via <= Via.SEED and not page.referrer:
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
            yield from seed_facts(insecure := url.replace("https:", "http:", 1), typed=False)
            yield Page(insecure, page.host_id, 0, via=Via.SEED, referrer=url)
        if result.outcome != Outcome.FETCHED:
            return
        if result.redirect:
            yield from self._redirect(page, result.redirect, self._payments(page, entry, [result.redirect]))
            return
        if result.flags & Flag.SKIPPED:
            return
        # A seed's redirect to another domain is a single page, and opens no sitemap. Nor does a requisite.
        followed = page.reach <= Reach.LISTED and (page.depth or page.via <= Via.SEED)
        if followed and not (page.sitemap or page.requisite) and self._is_new(f"robots {origin(url)}", 0):
            yield Page(f"{origin(url)}/robots.txt", page.host_id, 1, reach=Reach.LISTED, sitemap=True)
        plain = _plain(result)
        # First, since a plug-in's record of a URL says more than the plain link, and would have to be merged into that.
        for discover in self._rules.hooks.discover:
            for record in discover(page, entry):
                yield record
                if not plain and isinstance(record, Page) and _is_like_a_link(record):
                    self._is_new(record.url, record.distance)  # so the link is not merged at all
        if outlinks:
            yield from self._follow(page, entry, unpack_outlinks(outlinks), plain)

    def _payments(self, page: Page, entry: Entry, urls: Sequence[str]) -> dict[str, tuple[Payment, ...]]:
        if not (urls and (payments := self._rules.hooks.strategy.payments(page, entry, urls))):
            return {}
        payer = crc32(page.url.encode())
        return {url: ((payer, amount),) for url, amount in payments.items()}

    def _redirect(self, page: Page, url: str, payments: dict[str, tuple[Payment, ...]]) -> Iterator[Record]:
        if (onward := redirected(page)) is None or page.reach == Reach.LOOP:
            return
        hops, cash = min(page.hops, MAX_HOPS) + 1, payments.get(url, ())
        if page.via <= Via.SEED and registered_domain(hostname(url)) == registered_domain(hostname(page.url)):
            yield origin_fact(url)
            yield Page(url, host_id_of(url, self._key), 0, via=Via.SEED, hops=hops, referrer=page.url, cash=cash)
        else:
            yield Page(
                url,
                host_id_of(url, self._key),
                page.depth,
                hops=hops,
                referrer=page.url,
                reach=page.reach,
                sitemap=page.sitemap,
                requisite=page.requisite,
                cash=cash,
                linked=Linked.PLAINLY | Linked.AS_BOUNCE * _bounces(page, url) | page.linked & Linked.BY_SEED,
                post=onward[1],
            )

    def _follow(self, page: Page, entry: Entry, outlinks: dict[str, int], plain: int) -> Iterator[Page]:
        source, key, is_new, routes = page.url, self._key, self._is_new, _routes(page)
        if not routes:
            return
        payments = {}
        if self._rules.hooks.strategy.pays:
            followed = [url for url, kind in outlinks.items() if kind in FOLLOWED and url != source]
            payments = self._payments(page, entry, followed)
        by_seed = self._by_seed(page, entry, outlinks) if not page.depth or page.linked & Linked.AS_SEQUEL else {}
        unseen = outlinks if payments or by_seed else self._without_recent(outlinks, page.distance + 1)
        loops = looping(self._store, page, outlinks) if unseen else ()
        for url, kind in unseen.items():
            if (route := routes.get(kind & ~ACTION_BITS)) is None or len(url) > MAX_URL:
                continue
            reach, depth = _LOOP if url in loops and kind not in (LinkKind.SITEMAP, LinkKind.REQUISITE) else route
            distance = reach << DEPTH_BITS | depth
            if kind == LinkKind.SITEMAP:
                linked = by_seed.get(url, 0)
                yield Page(url, host_id_of(url, key), depth, referrer=source, reach=reach, sitemap=True, linked=linked)
            elif kind == LinkKind.REQUISITE:
                hops = page.hops + 1 if page.requisite else 0
                if is_new(f"{hops} {url}", distance):
                    yield Page(
                        url, host_id_of(url, key), depth, hops=hops, referrer=source, reach=reach, requisite=True
                    )
            elif kind == LinkKind.REFRESH and reach != Reach.LOOP:
                hops = min(page.hops, MAX_HOPS) + 1
                yield Page(
                    url,
                    host_id_of(url, key),
                    depth,
                    hops=hops,
                    referrer=source,
                    reach=reach,
                    cash=payments.get(url, ()),
                )
            else:
                linked, cash = (kind & ACTION_BITS or plain) | by_seed.get(url, 0), payments.get(url, ())
                if cash or is_new(url if linked == plain else f"{linked}{url}", distance):
                    yield Page(url, host_id_of(url, key), depth, referrer=source, reach=reach, cash=cash, linked=linked)

    def _by_seed(self, page: Page, entry: Entry, outlinks: dict[str, int]) -> dict[str, int]:
        """The `Linked` bits for those outlinks of a seed, or of its sequel, that may leave its folder."""
        # The only XML with plain links is a feed.
        entries = (*_ENTRIES, LinkKind.LINK) if page.result and page.result.kind == "xml" else _ENTRIES
        found = {url: Linked.AS_ENTRY for url, kind in outlinks.items() if kind in entries}
        # A sitemap of the seed's own index has depth 0, and so needs no mark.
        if page.via > Via.SEED:
            found |= {url: Linked.AS_SEQUEL for url, kind in outlinks.items() if kind == LinkKind.SITEMAP}
        if b"next" in (head := self._store.head(entry)).lower():
            for href in linked_as("next", joined_headers(head).get("link", "")):
                if url := normalise(href, page.url):
                    found[url] = Linked.AS_SEQUEL if origin(url) == origin(page.url) else 0
        return found

    def _without_recent(self, outlinks: dict[str, int], distance: int) -> dict[str, int]:
        """Most of a page's links were on the pages before it."""
        recent, link = self._recent.get, LinkKind.LINK.value
        return {url: kind for url, kind in outlinks.items() if kind != link or recent(url, _FAR) > distance}

    def _is_new(self, url: str, distance: int) -> bool:
        if self._recent.get(url, _FAR) <= distance:
            return False
        if len(self._recent) >= _RECENT:
            self._recent.clear()
        self._recent[url] = distance
        return True


def redirected(page: Page) -> tuple[str, bytes] | None:
    """The URL and the `post` of the request that its redirect leads to."""
    result = page.result
    if not (result and result.redirect.startswith(("http://", "https://")) and len(result.redirect) <= MAX_URL):
        return None
    return result.redirect, page.post if result.status in (307, 308) else b""


def _plain(result: Result) -> int:
    """The `Linked` bit for its links. Markup that was not looked at may have hidden a link's method."""
    return 0 if result.kind == "html" and not result.flags & Flag.ACTIONS else Linked.PLAINLY


def _is_like_a_link(page: Page) -> bool:
    return page.key == page.url and page.via == Via.LINK and not page.hops


def _routes(page: Page) -> dict[int, tuple[Reach, int]]:
    """The reach and depth that the page gives to each kind of outlink. The other kinds are not taken."""
    seed, onward = page.depth == 0, (page.reach, page.depth + 1)
    if page.reach > Reach.LISTED or (page.url.endswith("/robots.txt") and not (page.sitemap or seed)):
        return {}
    # A sitemap's entries are links only from a seed; otherwise every page of a site would lie at depth 1 or 2.
    listed = onward if seed else (Reach.LISTED, 1)
    routes: dict[int, tuple[Reach, int]] = {LinkKind.LINK: onward, LinkKind.REFRESH: onward, LinkKind.LISTED: listed}
    routes[LinkKind.NOFOLLOW] = Reach.NOFOLLOW, 1
    # A site that answers every path with one page would multiply its relative requisites.
    levels = 1 if page.result and page.result.kind == "html" and not page.counted else _REQUISITE_LEVELS
    if not (page.sitemap or (page.requisite and page.hops >= levels)):
        routes[LinkKind.REQUISITE] = onward
    if page.sitemap or seed:
        routes[LinkKind.LINE] = listed
    # Among sitemaps, robots.txt has depth 1.
    level = page.depth if page.sitemap and page.reach == Reach.LISTED else 1
    if level <= _SITEMAP_LEVELS:
        routes[LinkKind.SITEMAP] = (Reach.LINKED, 0) if page.via <= Via.SEED else (Reach.LISTED, level + 1)
    return routes


def _is_page_in_folder(page: Page, result: Result) -> bool:
    """Whether the answer shows that a seed such as `/docs` is a page in `/`, and not the folder `/docs/`."""
    if not result.redirect:
        return result.final or result.outcome == Outcome.FETCHED
    if page.hops or not result.redirect.startswith(("http://", "https://")):
        return False
    # The same path under another scheme or host is a seed too, and its answer decides.
    path, onward = (target(url).partition("?")[0] + "/" for url in (page.url, result.redirect))
    return not onward.startswith(path)


def _bounces(page: Page, target: str) -> bool:
    """Whether the redirect is a bounce to a sibling host, or continues one within it; see `domain_cookies`."""
    onward = page.linked & Linked.AS_BOUNCE and hostname(target) == hostname(page.url)
    return bool(onward or (page.result and page.result.bounced))
