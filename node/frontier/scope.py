"""The part of the web that the seeds open up. It is a set of facts that every node holds, so it only grows."""

from collections.abc import Iterator

from node.fetch.guard import seed_may_allow
from node.sites import site_of
from node.store.records import LAST_KEY, Store
from node.urls import hostname, port, registered_domain
from protocol.records import EVERYWHERE, Fact, Page, Record, Via

SCOPE_FACTS = ("host", "domain", "folder", "allow")
_CACHED = 100_000
_FOLDERS = 150_000
_DEEPEST = 64  # folders


def _place(url: str) -> str:
    """Host, port and path. A site's http and https are one place."""
    return url.partition("://")[2].partition("?")[0]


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
    if not may_be_folder(url):
        yield folder_fact(url)
    if typed and seed_may_allow(host):
        yield Fact(f"allow {host} {port(url)}", EVERYWHERE)


class Scope:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[str, bool] = {}
        self._folders: set[str] = set()

    def seed_records(self, url: str, guessed: bool, key: str) -> Iterator[Record]:
        """The records for a seed that the user gave. The seeds of one folder share their facts."""
        first = url.partition("#")[0]  # of a template
        folder = first if may_be_folder(first) else first.partition("?")[0].rpartition("/")[0] + "/"
        if folder not in self._folders:
            if len(self._folders) >= _FOLDERS:
                self._folders.clear()
            self._folders.add(folder)
            yield from seed_facts(first, typed=True)
        yield Page(url, site_of(url, key), 0, Via.GUESS if guessed else Via.SEED)

    def learn(self, key: str) -> None:
        self._known.pop(key, None)

    def _has(self, key: str) -> bool:
        if (known := self._known.get(key)) is None:
            if len(self._known) >= _CACHED:
                self._known.clear()
            known = self._known[key] = self._store.contains(EVERYWHERE, key)
        return known

    def seeded(self) -> bool:
        return bool(self._store.versions(EVERYWHERE, "host ", f"host {LAST_KEY}", False, 1))

    def trusts(self, url: str) -> bool:
        """A seed named this private address and port."""
        return self._has(f"allow {hostname(url)} {port(url)}")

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
