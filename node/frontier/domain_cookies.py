"""The cookies that name a Domain. Its hosts may have different owners, so these are facts that every node holds.

Some sites **bounce** a visitor: they redirect to another host of the domain, which sets such a cookie and redirects
back. The pages that were bounced before the cookie came are requested again.
"""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ringcrawl.node.common.urls import hostname, registered_domain
from ringcrawl.node.fetch.cookies import MAX_COOKIES, MAX_JAR_SIZE, Cookie
from ringcrawl.node.store.records import LAST_KEY, Store
from ringcrawl.protocol.records import EVERYWHERE, Fact, Page, Result

COOKIE = "cookie"
_SESSION = 86400.0  # seconds that a cookie without an end of its own is kept
_CACHED = 10_000  # domains
_BOUNCES = 4  # further requests for one page


class _Kept(NamedTuple):
    cookie: Cookie
    set_by: str  # the host that set it, if a redirect led there
    serial: int


class DomainCookies:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._any = bool(store.digests(EVERYWHERE, f"{COOKIE} ", f"{COOKIE} {LAST_KEY}", False, 1))
        self._cache: dict[str, dict[str, _Kept]] = {}
        self._bounced: dict[str, set[int]] = {}  # for a domain, its hosts with pages that a cookie may let through

    def _kept(self, domain: str) -> dict[str, _Kept]:
        if (kept := self._cache.get(domain)) is None:
            if len(self._cache) >= _CACHED:
                self._cache.clear()
            start = f"{COOKIE} {domain} "
            facts = (entry.record for entry in self._store.between(EVERYWHERE, start, start + LAST_KEY, 1000))
            kept = self._cache[domain] = {fact.key: _read(fact) for fact in facts if isinstance(fact, Fact)}
        return kept

    def of_domain(self, url: str) -> list[Cookie]:
        """The cookies of the URL's registered domain."""
        return [kept.cookie for kept in self._kept(_domain(url)).values()] if self._any else []

    def facts(self, url: str, cookies: Iterable[Cookie], redirected: bool, now: float) -> Iterator[Fact]:
        """What to store of the cookies that a response set. `redirected` says that a redirect led to its URL."""
        for cookie in cookies:
            known = self._kept(domain := _domain(url))
            key = f"{COOKIE} {domain} {json.dumps(cookie[:3])}"
            old, life = known.get(key), min(cookie.expires - now, _SESSION)
            # Many sites set the same cookie with every page.
            if old and old.cookie.value == cookie.value and 0 < life < 2 * (old.cookie.expires - now):
                continue
            if life <= 0 and not (old and old.cookie.expires > now):
                continue
            live = [kept.cookie for other, kept in known.items() if other != key and kept.cookie.expires > now]
            if (not old and len(known) >= 4 * MAX_COOKIES) or sum(c.size for c in (cookie, *live)) > MAX_JAR_SIZE:
                continue
            set_by = hostname(url) if redirected else old.set_by if old else ""
            value = json.dumps([cookie.value, now + life, cookie.secure, set_by])
            yield Fact(key, EVERYWHERE, old.serial + 1 if old else 0, value)

    def learn(self, fact: Fact) -> set[int]:
        """Returns the ids of the hosts whose bounced pages are to be looked at again."""
        self._any, domain = True, fact.key.split(" ", 2)[1]
        self._cache.pop(domain, None)
        return self._bounced.pop(domain, set()) if _read(fact).set_by else set()

    def from_siblings(self, url: str, now: float) -> int:
        """How many cookies for the URL have come from sibling hosts, at the end of a redirect."""
        if not self._any:
            return 0
        kept = self._kept(_domain(url)).values()
        return sum(each.set_by not in ("", hostname(url)) and each.cookie.expires > now for each in kept)

    def may_pass_now(self, page: Page, result: Result, now: float) -> bool:
        """Whether a page that was bounced has got a cookie since. If not, `learn` will return its host."""
        if result.serial >= _BOUNCES and not result.version:
            return False
        if self.from_siblings(page.url, now) >= result.bounced:
            return True
        if len(self._bounced) >= _CACHED:
            del self._bounced[next(iter(self._bounced))]
        self._bounced.setdefault(_domain(page.url), set()).add(page.host_id)
        return False


def is_bounce(url: str, status: int, target: str) -> bool:
    """A temporary redirect to a sibling host."""
    if status not in (302, 303, 307) or not target.startswith(("http://", "https://")):
        return False
    return hostname(target) != hostname(url) and _domain(target) == _domain(url)


def _domain(url: str) -> str:
    return registered_domain(hostname(url).removesuffix("."))


def _read(fact: Fact) -> _Kept:
    domain, path, name = json.loads(fact.key.split(" ", 2)[2])
    value, expires, secure, set_by = json.loads(fact.value)
    return _Kept(Cookie(domain, path, name, value, expires=expires, secure=secure, wide=True), set_by, fact.serial)
