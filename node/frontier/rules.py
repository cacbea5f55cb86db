"""The state and rank that the ring's settings give each page."""

import ipaddress
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, lru_cache

from ringcrawl.node.common import actions
from ringcrawl.node.common.addresses import literal_address, permitted
from ringcrawl.node.common.host_ids import id_of_host
from ringcrawl.node.common.login_urls import LOGIN_PAGE
from ringcrawl.node.common.patterns import Patterns, SlowPatternError
from ringcrawl.node.common.states import OUTSIDE, PAGES, State
from ringcrawl.node.common.tasks import is_template
from ringcrawl.node.common.urls import hostname, origin
from ringcrawl.node.frontier.attached import Attached
from ringcrawl.node.frontier.domain_cookies import COOKIE, DomainCookies
from ringcrawl.node.frontier.download_limits import DownloadLimits
from ringcrawl.node.frontier.loops import trap
from ringcrawl.node.frontier.scope import SCOPE_FACTS, Scope
from ringcrawl.node.frontier.shared_settings import SET, SharedSettings
from ringcrawl.node.frontier.sweep import AFFECTS, ALL_PAGES, UNSCOPED, Sweep
from ringcrawl.node.hooks import DEFERRED, Context
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.records import Fact, Flag, Linked, Outcome, Page, Reach, Result, Via

_STATES: dict[int, State] = {
    Outcome.FAILED: State.FAILED,
    Outcome.ADDRESS: State.ADDRESS,
    Outcome.ROBOTS: State.ROBOTS,
    Outcome.DEAD: State.DEAD,
}

_FLAGGED = (
    (Flag.PROBED, State.PROBED),
    (Flag.UNWANTED, State.TYPE),
    (Flag.UNREAD, State.UNREAD),
    (Flag.SHELL, State.SHELL),
)
_IGNORE, _LOGIN_FORM = (f"ringcrawl.node.parse.{name}:annotate" for name in ("ignore", "login_form"))


class Rules(SharedSettings):
    def __init__(self, store: Store, key: str, files: Mapping[str, str] | None = None) -> None:
        self.key, self.now = key, float(store.meta("clock") or 0)
        self.scope, self.cookies, self.sweep = Scope(store), DomainCookies(store), Sweep(store, self.place)
        self.context = Context(store, self)
        self._attached: Attached | None = None
        super().__init__(store, files or {})

    def _apply(self) -> None:
        super()._apply()
        settings = self.settings
        self.networks = tuple(map(ipaddress.ip_network, settings.allow_networks))
        self.only = tuple(map(ipaddress.ip_network, settings.networks))
        self._include, self._exclude = Patterns(settings.include), Patterns(settings.exclude)
        self._allowed_actions = Patterns(settings.allow_actions)
        self.downloads = DownloadLimits(settings, self.scope)
        vars(self).pop("hooks", None)

    @cached_property
    def hooks(self) -> Attached:
        """Made when first used, so a command that only reads the settings loads no plug-in's code."""
        self._attached = Attached(self.context, self._attached)
        return self._attached

    def start_afresh(self) -> None:
        """Drop all that was learnt from records which may now be forgotten."""
        self.scope, self.cookies = Scope(self.context.store), DomainCookies(self.context.store)
        self._attached = None
        self._apply()

    def learn(self, fact: Fact) -> None:
        kind, _, name = fact.key.partition(" ")
        if kind == SET:
            if not self.learn_setting(fact):
                return
            self.sweep.invalidate(AFFECTS.get(name, ()))
        elif kind == COOKIE:
            for host_id in self.cookies.learn(fact):
                self.sweep.invalidate([State.REDIRECT], host_id)
        elif kind in SCOPE_FACTS:
            self.scope.learn(fact.key)
            self._invalidate_scope(kind, name)
        for on_fact in self.hooks.on_fact:
            on_fact(fact)

    def _invalidate_scope(self, kind: str, place: str) -> None:
        revisited = self.hooks.revisits.states
        if kind != "domain":
            host = hostname(f"{place}/" if kind == "login" else f"//{place.partition(' ')[0]}/")
            wide = kind in ("login", "area") or self.settings.ignore
            states = ALL_PAGES if wide else (*UNSCOPED, State.ADDRESS, State.INTERNAL)
            self.sweep.invalidate((*states, *revisited), id_of_host(host, self.key))
        elif self.settings.scope == "domain":
            self.sweep.invalidate((*UNSCOPED, *revisited))

    def annotators(self, page: Page) -> dict[str, object]:
        """What the parser is to note about the page; see `Hooks.annotators`."""
        found: dict[str, object] = {}
        if ignored := self.downloads.ignored(page.url):
            found[_IGNORE] = ignored  # first, since the others heed it
        if page.depth == 0 and page.hops:
            found[_LOGIN_FORM] = page.referrer if page.hops == 1 else ""
        for annotators in self.hooks.annotators:
            found.update(annotators(page))
        return found

    # A page's state

    def place(self, page: Page) -> tuple[int, float]:
        """The page's state, and its rank among those of its host in that state."""
        state, hooks = self.classify(page), self.hooks
        if hooks.revisits.on and (rank := hooks.revisits.rank(page, state)):
            return state, rank
        if state != State.QUEUED:
            return state, page.distance
        for defers in hooks.defers:
            if defers(page):
                return state, 2 * DEFERRED + hooks.strategy.rank(page)
        return state, hooks.strategy.rank(page)

    def rank_again(self, host_id: int) -> None:
        self.sweep.invalidate([State.QUEUED], host_id)

    def classify(self, page: Page) -> int:
        """A page that needs a request waits for one, unless a rule is in the way. Else its result says what it is."""
        result = page.result
        if page.task:
            return State.INTERNAL if result else State.QUEUED if is_template(page.key) else State.ASIDE
        if result and self._is_done(page, result):
            return State.INTERNAL if self._is_internal(page) else self._answered(page, result)
        if (obstacle := self.obstacle(page)) is None:
            return self._waiting(page)
        # A page outside the crawl may still be asked for its status.
        if self.is_probed(page) and (obstacle := self._refusal(page)) is None:
            return _outcome(result) if result and result.final else State.ASIDE
        return State.INTERNAL if self._is_internal(page) else self._answered(page, result) if result else obstacle

    def _answered(self, page: Page, result: Result) -> int:
        state = _outcome(result)
        for needs_rereading in self.hooks.needs_rereading:
            if state in PAGES and needs_rereading(page, result):
                return State.STALE
        return state

    def _is_done(self, page: Page, result: Result) -> bool:
        """It has all that another request could give, or it has had its tries in this round."""
        whole = result.final and (page.sitemap or not self._falls_short(page, result))
        if whole and not (self.logins and self._was_locked(page)):
            return True
        return page.round >= self.round and page.tries > self.settings.retries

    def _waiting(self, page: Page) -> State:
        """Only new pages wait in the queue, where a page limit may hold them back."""
        if page.counted or (page.sitemap and page.result):
            return State.RETRY
        return State.SITEMAP if page.sitemap else State.ASIDE if self.is_requisite(page) else State.QUEUED

    def _is_internal(self, page: Page) -> bool:
        """A robots.txt or a sitemap that was read for the crawler's sake, and that no page in the crawl links to."""
        is_list = page.sitemap or page.url.endswith("/robots.txt")
        return is_list and (page.reach != Reach.LINKED or self._bound(page) in OUTSIDE)

    def _falls_short(self, page: Page, result: Result) -> bool:
        """The settings now ask for more than the result holds, or a cookie may get more."""
        if result.bounced and self.cookies.may_pass_now(page, result, self.now):
            return True
        return self._bound(page) is None if result.flags & Flag.PROBED else self.wants_more(page.url, result)

    def wants_more(self, url: str, result: Result) -> bool:
        if result.flags & Flag.UNWANTED:
            return self.downloads.size(result.kind) > 0
        for needs_refetch in self.hooks.needs_refetch:
            if needs_refetch(url, result):
                return True
        return self.downloads.more(url, result)

    def _was_locked(self, page: Page) -> bool:
        """Whether a login that was added since may get a better answer. `RobotsCache` rereads robots.txt itself."""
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
        """Whether `probe` is on, and the page is fetched only as a requisite, since it lies out of scope."""
        settings = self.settings
        return settings.probe and page.requisite and page.depth > 0 and not self.scope.covers(page.url, settings.scope)

    def in_scope(self, url: str) -> bool:
        return self.scope.covers(url, self.settings.scope)

    def least_delay(self, url: str) -> float:
        """What holds for the URL's host even if `delay` is shorter."""
        settings = self.settings
        own = "domain" if settings.scope == "domain" else "host"
        return settings.outside_delay if settings.outside_delay and not self.scope.covers(url, own) else 0.0

    # The rules that may be in a page's way

    def obstacle(self, page: Page) -> int | None:
        return self._sitemap_bound(page) if page.sitemap else self._bound(page)

    def _bound(self, page: Page) -> int | None:
        """The rule that keeps a page from being fetched, if one does. Seeds are in scope whatever else is."""
        url, settings = page.url, self.settings
        if page.depth and not (page.requisite and settings.requisites):
            asked_for = page.linked & Linked.BY_SCRIPT
            if not (asked_for or self.scope.admits(page, settings.scope)):
                return State.SCOPE
            if page.reach == Reach.NOFOLLOW:
                return State.NOFOLLOW
            if settings.max_depth is not None and page.distance > settings.max_depth:
                return State.DEPTH
            try:
                if self._include and not asked_for and not self._include.first(url):
                    return State.INCLUDE
                for judge in self.hooks.filter:
                    if reason := judge(page):
                        return reason
            except SlowPatternError:
                return State.PATTERN
        return self._refusal(page)

    def _sitemap_bound(self, page: Page) -> int | None:
        settings = self.settings
        # What a sitemap lists has no depth, so it cannot be within max_depth.
        if settings.sitemaps and settings.max_depth is None and settings.scope != "page":
            return self._refusal(page)
        return self._bound(page) if page.reach == Reach.LINKED else State.DEPTH

    def _refusal(self, page: Page) -> int | None:
        try:
            if self._exclude and self._exclude.first(page.url):
                return State.EXCLUDED
            if self._is_held(page):
                return State.ACTION
        except SlowPatternError:
            return State.PATTERN
        if trap(page):
            return State.TRAP
        if _private(hostname(page.url), self.networks) and not self.scope.trusts(page.url):
            return State.ADDRESS
        return None

    def _is_held(self, page: Page) -> bool:
        """Whether the link may act on the site, and either a login would go with it or the site warns crawlers off."""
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


def _outcome(result: Result) -> int:
    if result.reason or result.outcome != Outcome.FETCHED:
        return result.reason or _STATES[result.outcome]
    if result.redirect:
        return State.REDIRECT
    if result.flags and (state := next((state for flag, state in _FLAGGED if result.flags & flag), None)):
        return state
    return State.PARTIAL if result.error else State.FETCHED


@lru_cache(maxsize=8192)
def _private(host: str, networks: tuple[ipaddress.IPv4Network | ipaddress.IPv6Network, ...]) -> bool:
    """Names are judged later, by what they resolve to."""
    address = literal_address(host)
    return address is not None and not permitted(address, networks)
