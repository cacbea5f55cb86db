"""The state and rank that the ring's settings give each page."""

import ipaddress
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from ringcrawl.node.common import actions
from ringcrawl.node.common.addresses import literal_address, permitted
from ringcrawl.node.common.login_urls import LOGIN_PAGE
from ringcrawl.node.common.patterns import SlowPatternError
from ringcrawl.node.common.states import OUTSIDE, State
from ringcrawl.node.common.tasks import is_template
from ringcrawl.node.common.urls import hostname, origin
from ringcrawl.node.frontier.loops import trap
from ringcrawl.node.frontier.shared_settings import SharedSettings
from ringcrawl.node.plugins.recrawl.plan import ANNOUNCED, WATCHED
from ringcrawl.node.store.records import Entry
from ringcrawl.protocol.records import Flag, Linked, Outcome, Page, Reach, Result, Via

_STATES: dict[int, State] = {
    Outcome.FAILED: State.FAILED,
    Outcome.ADDRESS: State.ADDRESS,
    Outcome.ROBOTS: State.ROBOTS,
    Outcome.DEAD: State.DEAD,
}

_NOTED = (
    (Flag.PROBED, State.PROBED),
    (Flag.UNWANTED, State.TYPE),
    (Flag.FOREIGN, State.LANGUAGE),
    (Flag.UNREAD, State.UNREAD),
    (Flag.SHELL, State.SHELL),
)


class Rules(SharedSettings):
    def place(self, page: Page) -> tuple[State, float]:
        """The page's state, and its rank among those of its site in that state."""
        state = self.classify(page)
        if self.plan.on:
            if state == State.QUEUED and page.called and self.settings.watch:
                return state, ANNOUNCED
            if state in WATCHED and self._is_watched(page, state) and (rank := self.plan.rank(page)):
                return state, rank
        return state, self.strategy.rank(page) if state == State.QUEUED else page.distance

    def _is_watched(self, page: Page, state: State) -> bool:
        """It has been tried, and the rules of today would let it be fetched."""
        if page.result is None or page.task or page.url == f"{origin(page.url)}/robots.txt":
            return False
        if page.sitemap:
            return self._sitemap_bound(page) is None
        limited = self.settings.max_pages or self.settings.max_pages_per_host
        if state == State.INTERNAL or (limited and not page.result.final and not page.counted):
            return False
        bound = self._bound(page)  # A fetched page has spent the credits that made it wanted.
        return bound is None or (bound == State.TOPIC and self._refusal(page) is None)

    def parse_options(self, page: Page) -> dict[str, object]:
        """What the parser is to note about the page; see `Document.parse_options`."""
        parse_options, settings = self.strategy.parse_options(page), self.settings
        if ignored := self.downloads.ignored(page.url):
            parse_options = {"ignore": ignored} | parse_options  # first, since the others heed it
        if page.depth == 0 and page.hops:
            parse_options["login_form"] = page.referrer if page.hops == 1 else ""
        if settings.languages:
            parse_options["languages"] = settings.languages, page.depth == 0
        if settings.forms:
            parse_options["forms"] = None
        if self.plan.on and not page.task:
            parse_options["gist"] = None
        return parse_options

    def classify(self, page: Page) -> State:
        if page.task:
            return State.INTERNAL if page.result else State.QUEUED if is_template(page.key) else State.ASIDE
        result, settings = page.result, self.settings
        # The frontier reads robots.txt when it needs it, whether or not anything links to it.
        internal = page.sitemap or page.url.endswith("/robots.txt")
        final = result and result.final and (page.sitemap or not self._falls_short(page, result))
        if final and self.logins and self._was_locked(page):
            final = False
        if result is not None and (final or (page.round >= self.round and page.tries > settings.retries)):
            bound = None
        elif (bound := self._sitemap_bound(page) if page.sitemap else self._bound(page)) is None:
            if page.counted or (page.sitemap and result is not None):
                return State.RETRY
            return State.SITEMAP if page.sitemap else State.ASIDE if self.is_requisite(page) else State.QUEUED
        elif self.is_probed(page) and (bound := self._refusal(page)) is None:
            return State.ASIDE if result is None or not result.final else self._outcome(result)
        if internal and (page.reach or self._bound(page) in OUTSIDE):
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
        if result.flags and (state := next((state for note, state in _NOTED if result.flags & note), None)):
            return state
        return State.PARTIAL if result.error else State.FETCHED

    def _falls_short(self, page: Page, result: Result) -> bool:
        """The settings now ask for more than the result holds, or a cookie may get more."""
        if result.bounced and self.cookies.may_pass_now(page, result, self.plan.now):
            return True
        return self._bound(page) is None if result.flags & Flag.PROBED else self.downloads.more(page.url, result)

    def _was_locked(self, page: Page) -> bool:
        """A login that has come since may get past its answer. robots.txt is the gate's to read again."""
        base, result = origin(page.url), page.result
        if not result or page.round >= min(self.round, self.logins.get(base, 0)) or page.url == f"{base}/robots.txt":
            return False
        redirect = result.redirect
        return result.status in (401, 403) or bool(redirect and (page.depth == 0 or LOGIN_PAGE.search(redirect)))

    def is_requisite(self, page: Page) -> bool:
        return page.requisite and self.settings.requisites

    def is_probed(self, page: Page) -> bool:
        listed = page.reach == Reach.LISTED and page.depth == 1  # by a sitemap, which is no link
        wanted = self.settings.probe or page.linked & Linked.AS_BOUNCE
        return bool(wanted) and not (page.sitemap or listed) and self._bound(page) in OUTSIDE

    def is_embedded(self, page: Page) -> bool:
        """Links are being probed, and this page lies outside the crawl but for being a requisite."""
        settings = self.settings
        return settings.probe and page.requisite and page.depth > 0 and not self.scope.covers(page.url, settings.scope)

    def _bound(self, page: Page) -> State | None:
        """The rule that keeps a page from being fetched, if one does. Seeds are in scope whatever else is."""
        url, settings = page.url, self.settings
        if page.depth and not (page.requisite and settings.requisites):
            if not self.scope.covers(url, settings.scope):
                return State.SCOPE
            if page.reach == Reach.NOFOLLOW:
                return State.NOFOLLOW
            if settings.max_depth is not None and page.distance > settings.max_depth:
                return State.DEPTH
            try:
                if self._include and not self._include.first(url):
                    return State.INCLUDE
            except SlowPatternError:
                return State.PATTERN
            if not self.strategy.wanted(page):
                return State.TOPIC
        return self._refusal(page)

    def _sitemap_bound(self, page: Page) -> State | None:
        settings = self.settings
        # What a sitemap lists has no depth, so it cannot be within max_depth.
        if settings.sitemaps and settings.max_depth is None and settings.scope != "page":
            return self._refusal(page)
        return self._bound(page) if page.reach == Reach.LINKED else State.DEPTH

    def _refusal(self, page: Page) -> State | None:
        try:
            if self._exclude and self._exclude.first(page.url):
                return State.EXCLUDED
            if self._is_held(page):
                return State.ACTION
            if self.downloads.render:
                self.downloads.render.first(page.url)
        except SlowPatternError:
            return State.PATTERN
        if trap(page):
            return State.TRAP
        if _private(hostname(page.url), self.networks) and not self.scope.trusts(page.url):
            return State.ADDRESS
        return None

    def _is_held(self, page: Page) -> bool:
        """The link may act, and either a login would go with it, or the site has warned crawlers off."""
        url, is_seed = page.url, page.via <= Via.SEED
        if is_seed and not page.hops:
            return False
        if self.scope.has_login(url):
            acts = (page.marked_as_acting and not is_seed) or actions.sign(url, self.scope.has_seed_in)
        elif "?" in url and (page.reach == Reach.NOFOLLOW or {"nofollow", "robots"} & {*self.downloads.ignored(url)}):
            acts = actions.query_command(url)
        else:
            return False
        return bool(acts) and not self._allowed_actions.first(url)

    def objection(self, url: str) -> str | None:
        """Why a request that is no page of the crawl, such as one by a script, must not be made."""
        try:
            if pattern := self._exclude.first(url):
                return f"it matches exclude ({pattern[:200]})"
            return self.action(url)
        except SlowPatternError as error:
            return str(error)

    def action(self, url: str) -> str | None:
        """Why the login must not be sent to this URL, by the URL alone."""
        if not (self.scope.has_login(url) and (sign := actions.sign(url, self.scope.has_seed_in))):
            return None
        with suppress(SlowPatternError):
            if self._allowed_actions.first(url):
                return None
        return f"it may act on the site: {sign} (see allow_actions)"

    def sweep(self, limit: int) -> Iterator[Entry]:
        """Bring up to `limit` stored states in line with the settings, and yield those that change."""
        store = self._store
        self._follow_rates()
        self.mark_stale()
        while self.sweeping and limit > 0:
            if self._sweep is None:
                if (stale := store.counters.next_stale()) is None:
                    self.sweeping = False
                    return
                self._sweep = (*stale, None)
            host_id, state, last = self._sweep
            entries = store.following(host_id, state, last, limit) if last else store.first(host_id, state, limit)
            self._sweep = (host_id, state, entries[-1]) if entries else None
            if not entries:
                store.counters.clear_stale(host_id, state)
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
