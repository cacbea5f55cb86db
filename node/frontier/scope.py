"""The part of the web that the seeds open up. It is a set of facts that every node holds, so it only grows."""

from collections.abc import Iterator

from ringcrawl.node.common.actions import areas
from ringcrawl.node.common.addresses import seed_may_allow
from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.urls import hostname, origin, port, registered_domain
from ringcrawl.node.store.records import LAST_KEY, Store
from ringcrawl.protocol.records import EVERYWHERE, Fact, Linked, Page, Record, Via

SEED = "seed"
SCOPE_FACTS = ("host", "domain", "folder", "origin", "area", "allow", "login")
_CACHED = 100_000
_FOLDERS = 150_000
_DEEPEST = 64  # folders


def _place(url: str) -> str:
    """Host, port and path. A site's http and https count as the same."""
    return url.partition("://")[2].partition("?")[0]


def _authority(url: str) -> str:
    return url.split("/", 3)[2]


def origin_fact(url: str) -> Fact:
    """Says that a seed has this host and port. A folder's fact implies the same."""
    return Fact(f"origin {_authority(url)}", EVERYWHERE)


def seed_fact(origin: str) -> Fact:
    """A seed was given with this origin, and not only redirected there."""
    return Fact(f"{SEED} {origin}", EVERYWHERE)


def login_fact(origin: str) -> Fact:
    """Some node has a login for the origin."""
    return Fact(f"login {origin}", EVERYWHERE)


def may_be_folder(url: str) -> bool:
    """Only the server knows whether `/docs` is a page in `/`, or will redirect to `/docs/`."""
    last = _place(url).rpartition("/")[2]
    return bool(last) and "." not in last


def folder_fact(url: str) -> Fact:
    return Fact(f"folder {_place(url).rpartition('/')[0]}/", EVERYWHERE)


def seed_facts(url: str, *, typed: bool) -> Iterator[Fact]:
    """What a seed adds, for every kind of scope, so that the kind can change later."""
    host = hostname(url)
    yield Fact(f"host {host}", EVERYWHERE)
    yield Fact(f"domain {registered_domain(host)}", EVERYWHERE)
    yield origin_fact(url) if may_be_folder(url) else folder_fact(url)
    yield from (Fact(f"area {area}", EVERYWHERE) for area in areas(url))
    if typed:
        yield seed_fact(origin(url))
    if typed and seed_may_allow(host):
        yield Fact(f"allow {host} {port(url)}", EVERYWHERE)


class Scope:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[str, bool] = {}
        self._folders: set[str] = set()
        self.logins = {key.partition(" ")[2] for key in self._keys("login ", _CACHED)}  # origins

    def seed_records(self, url: str, guessed: bool, key: str) -> Iterator[Record]:
        """The records for a seed that the user gave. The seeds of one folder share their facts."""
        first, _, task = url.partition("#")  # of a template
        folder = first if may_be_folder(first) else first.partition("?")[0].rpartition("/")[0] + "/"
        if folder not in self._folders:
            if len(self._folders) >= _FOLDERS:
                self._folders.clear()
            self._folders.add(folder)
            yield from seed_facts(first, typed=True)
        yield Page(first, host_id_of(first, key), 0, Via.GUESS if guessed else Via.SEED, task=task)

    def seeded_anew(self, url: str, guessed: bool, key: str) -> Iterator[Record]:
        """Like `seed_records`, but the seed is fetched even if it was forgotten."""
        yield from self._store.forgotten.lifts(url, guessed)
        yield from self.seed_records(url, guessed, key)

    def learn(self, key: str) -> None:
        self._known.pop(key, None)
        kind, _, place = key.partition(" ")
        if kind == "folder":
            self._known.pop(f"origin {place.partition('/')[0]}", None)
        elif kind == "login":
            self.logins.add(place)

    def _has(self, key: str) -> bool:
        if (known := self._known.get(key)) is None:
            if len(self._known) >= _CACHED:
                self._known.clear()
            known = self._known[key] = self._store.contains(EVERYWHERE, key)
        return known

    def _keys(self, start: str, most: int) -> list[str]:
        return [key for key, _ in self._store.digests(EVERYWHERE, start, start + LAST_KEY, False, most)]

    def seeded(self) -> bool:
        return bool(self._keys("host ", 1))

    def has_seed_at(self, url: str) -> bool:
        """A seed has this URL's host and port."""
        key = f"origin {_authority(url)}"
        if key not in self._known and not self._has(key):
            self._known[key] = bool(self._keys(f"folder {_authority(url)}/", 1))
        return self._known[key]

    def has_seed_in(self, area: str) -> bool:
        return self._has(f"area {area}")

    def has_login(self, url: str) -> bool:
        return bool(self.logins) and origin(url) in self.logins

    def trusts(self, url: str) -> bool:
        """A seed named this private address and port."""
        return self._has(f"allow {hostname(url)} {port(url)}")

    def admits(self, page: Page, kind: str) -> bool:
        """Like `covers`, but what a seed lists may lie outside the seed's folder."""
        return self.covers(page.url, "host" if page.linked & Linked.BY_SEED and kind == "prefix" else kind)

    def covers(self, url: str, kind: str) -> bool:
        if kind in ("any", "page"):
            return kind == "any"
        host = hostname(url)
        if kind == "domain":
            return self._has(f"domain {registered_domain(host)}")
        if not self._has(f"host {host}"):
            return False
        if kind == "host":
            return True
        key = "folder "
        for part in _place(url).split("/", _DEEPEST)[:-1]:
            key += f"{part}/"
            if self._has(key):
                return True
        return False
