"""Lists a store as a directory. This runs in the node's event loop, so each step reads a bounded number of rows."""

import re
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from ringcrawl.node.common.states import PAGES, State, name_of
from ringcrawl.node.store.answers import code_of, is_coded, name_of_host, result_in
from ringcrawl.node.store.records import LAST_KEY, PURGING, Store
from ringcrawl.node.store.schema import COUNTERS
from ringcrawl.protocol.browse import Browse, Browsed, Item

_STEP = 4000  # rows
_ITEM = 8  # rows that cost as much as looking at a host or describing an item
_HOSTS = f"SELECT host_id, {', '.join(COUNTERS[: len(State)])} FROM hosts WHERE host_id BETWEEN ? AND ?"
_ROWS = "SELECT CAST(key AS BLOB), state, CAST(data AS BLOB) FROM records WHERE host_id = ?"
_ORIGIN, _SEGMENT = re.compile(r"\w+://[^/]*/"), re.compile(r"[^/?#]*[/?]")


def item_name(key: str, folder: str) -> str:
    """The key, or the next folder on the way to it. A path with its queries is a folder too."""
    part = None if "?" in folder else (_SEGMENT if folder else _ORIGIN).match(key, len(folder))
    return key[: part.end()] if part else key


class _Step:
    def __init__(self, store: Store, request: Browse) -> None:
        self._store, self._request, self._room = store, request, _STEP
        self._names, self._by_result = set(request.states), bool(request.status or request.kinds)
        self._purging = bool(store.meta(PURGING))
        self._first: dict[str, Item] = {}
        self._counts: dict[str, int] = {}

    def take(self, owns: Callable[[int], bool]) -> Browsed:
        resume = self._walk(owns)
        return Browsed([replace(self._first[name], urls=urls) for name, urls in self._counts.items()], resume)

    def _walk(self, owns: Callable[[int], bool]) -> tuple[int, str] | None:
        only, (start, after) = self._request.host_id, self._request.after
        self._store.counters.flush()
        bounds = (start, 2**63 - 1) if only is None else (only, only)
        hosts = self._store.db.execute(f"{_HOSTS} ORDER BY host_id LIMIT {_STEP // _ITEM + 1}", bounds).fetchall()
        for host_id, *row in hosts:
            if self._room <= 0:
                return host_id, ""
            self._room -= _ITEM
            if not ((counts := self._candidates(host_id, row)) and owns(host_id)):
                continue
            host = name_of_host(self._store, host_id) if only is None else ""
            if host and not self._by_result:
                self._first[host], self._counts[host] = Item(host, 0), sum(counts.values())
            elif key := self._read(host_id, host, counts, after if host_id == start else ""):
                return host_id, key
        return None

    def _candidates(self, host_id: int, row: list[int]) -> dict[int, int]:
        """The host's count for each state in which a URL may match."""
        counts = dict(enumerate(row[: State.PLUGIN]))
        counts |= self._store.counters.reasons(host_id) if row[State.PLUGIN] else {}
        pages = self._request.status in ("", "2xx")
        return {
            state: count
            for state, count in counts.items()
            if count and name_of(state) in self._names
            if not self._by_result or is_coded(state) or (pages and state in PAGES)
        }

    def _rows(self, host_id: int, counts: dict[int, int], after: str) -> Iterable[tuple[bytes, int, bytes]]:
        folder, ask = self._request.folder, self._store.db.execute
        values = host_id, max(folder, after and after + "\0"), folder + LAST_KEY
        if (total := sum(counts.values())) > _STEP // 2:
            return ask(f"{_ROWS} AND key BETWEEN ? AND ? ORDER BY key", values)
        # A few errors among millions of pages are found by their state. The plus keeps SQLite off the index of keys.
        self._room -= total // 2
        states = ", ".join(str(int(state)) for state in counts)
        return ask(f"{_ROWS} AND state IN ({states}) AND +key BETWEEN ? AND ? ORDER BY +key", values)

    def _read(self, host_id: int, host: str, counts: dict[int, int], after: str) -> str | None:
        """Returns the last key that was read, if there was no room for all."""
        request = self._request
        for raw, state, data in self._rows(host_id, counts, after):
            key = raw.decode(errors="replace")  # a damaged row must not end the node
            self._room -= 1
            if state in counts and self._matches(key, state, data) and not self._is_forgotten(host_id, key):
                name = host or (key if request.flat else item_name(key, request.folder))
                if name not in self._first:
                    self._first[name] = Item(host, 0) if host else _item(name, key, state, data)
                    self._room -= _ITEM
                self._counts[name] = self._counts.get(name, 0) + 1
            if self._room <= 0:
                return key
        return None

    def _is_forgotten(self, host_id: int, key: str) -> bool:
        return self._purging and self._store.get(host_id, key) is None

    def _matches(self, key: str, state: int, data: bytes) -> bool:
        if "#" in key and "#POST-" not in key:  # a task
            return False
        if not self._by_result:
            return True
        result, status, kinds = result_in(data), self._request.status, self._request.kinds
        return status in ("", code_of(state, result)) and (not kinds or (result is not None and result.kind in kinds))


def _item(name: str, key: str, state: int, data: bytes) -> Item:
    result = result_in(data)
    return Item(name, 0, key, state, *((result.status, result.kind, result.error[:300]) if result else ()))


def browse(store: Store, request: Browse, owns: Callable[[int], bool]) -> Browsed:
    return _Step(store, request).take(owns)
