"""The query log: a fixed number of slots, each a fact that every node holds. None of this needs the extra `search`."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ringcrawl.node.common.registry import own
from ringcrawl.node.frontier.rules import Rules
from ringcrawl.node.plugins.search import SearchSettings
from ringcrawl.node.plugins.search.files import SPOOL
from ringcrawl.node.plugins.search.messages import Results, Search
from ringcrawl.node.store.records import LAST_KEY, Store
from ringcrawl.protocol.records import EVERYWHERE, Amount, Fact, Record

T = TypeVar("T")

SLOTS = 256
DAY = 86_400.0
_WAYS = 8  # slots that one query may take
_LONGEST = 500  # characters
_HALF_LIFE, _KEPT = 7 * DAY, 30 * DAY
_SPOOLED = 2**18  # bytes
_TIME_BITS = 44


class Asked(Struct, frozen=True, array_like=True):
    search: Search
    count: Amount
    at: Amount  # when it was last asked, in seconds since 1970

    def count_at(self, now: float) -> float:
        return faded(self.count, now - self.at, _HALF_LIFE)


def faded(amount: float, seconds: float, half_life: float) -> float:
    return float(amount * 0.5 ** (max(0.0, seconds) / half_life))


def loggable(request: Search, results: Results) -> Search | None:
    """The query as it is logged. Further pages, and the repeats while an index is built, are no new queries."""
    query = " ".join(request.query.split())
    if request.offset or results.building or len(query) + len(request.like) > _LONGEST:
        return None
    return Search(query, sort=request.sort, like=request.like)


def is_on(rules: Rules) -> bool:
    return own(rules.settings, SearchSettings).query_log


def era(rules: Rules) -> int:
    """Rises whenever the log is switched, so that a node which slept through that cannot bring the old log back."""
    return max(1, rules.serial("query_log") or 0)


def spool(folder: Path, rules: Rules, search: Search, now: float) -> None:
    """A folder that cannot be written is searched all the same."""
    with suppress(OSError), (folder / SPOOL).open("a+b") as file:
        if file.tell() > _SPOOLED:
            file.seek(_SPOOLED // 2)
            later = file.read().partition(b"\n")[2]
            file.truncate(0)
            file.write(later)
        file.write(msgspec.json.encode((era(rules), Asked(search, 1, now))) + b"\n")


class QueryLog:
    """Holds the facts `query SLOT`, and what follows from them: `query results SLOT` and `query credits`."""

    def __init__(self, store: Store, rules: Rules, put: Callable[[Record], None]) -> None:
        self._store, self._rules, self._put = store, rules, put

    def serial(self, name: str, now: float) -> int:
        """The next for a fact. Any of a later era beats all of an earlier one."""
        old = self._store.fact(EVERYWHERE, f"query {name}")
        return max(old.serial + 1 if old else 0, era(self._rules) << _TIME_BITS | int(now * 1000))

    def write(self, name: str, value: object, now: float) -> None:
        text = "" if value is None else msgspec.json.encode(value).decode()
        self._put(Fact(f"query {name}", EVERYWHERE, self.serial(name, now), text))

    def read(self, name: str, kind: type[T]) -> T | None:
        fact = self._store.fact(EVERYWHERE, f"query {name}")
        try:
            return msgspec.json.decode(fact.value, type=kind) if fact else None
        except msgspec.DecodeError:
            return None

    def queries(self) -> dict[int, Asked]:
        return {slot: asked for slot in range(SLOTS) if (asked := self.read(str(slot), Asked))}

    def add(self, asked: Asked, now: float) -> None:
        """A new query takes the place of the least asked of its slots."""
        first = zlib.crc32(msgspec.json.encode(asked.search)) % (SLOTS // _WAYS) * _WAYS
        slots = {slot: self.read(str(slot), Asked) for slot in range(first, first + _WAYS)}
        for slot, old in slots.items():
            if old and old.search == asked.search:
                at = max(old.at, asked.at)
                self.write(str(slot), replace(asked, count=old.count_at(at) + asked.count_at(at), at=at), now)
                return
        counts = {slot: old.count_at(now) if old else 0.0 for slot, old in slots.items()}
        self.write(str(min(counts, key=counts.__getitem__)), asked, now)

    def take_spool(self, folder: Path) -> Iterator[Asked]:
        lines = list[bytes]()
        with suppress(OSError):
            data = (folder / SPOOL).read_bytes()
            (folder / SPOOL).unlink()
            lines = data.splitlines()
        for line in lines:
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                made_in, asked = msgspec.json.decode(line, type=tuple[int, Asked])
                if made_in == era(self._rules):
                    yield asked

    def outdated(self, now: float) -> list[str]:
        """The names of the facts that must be forgotten."""
        names, on = list[str](), is_on(self._rules)
        for entry in self._store.between(EVERYWHERE, "query ", f"query {LAST_KEY}", 4 * SLOTS):
            if isinstance(fact := entry.record, Fact) and fact.value:
                name, made_in = fact.key.removeprefix("query "), fact.serial >> _TIME_BITS
                if made_in > era(self._rules):  # the setting is yet to arrive
                    continue
                asked = self.read(name.removeprefix("results "), Asked) if name[-1:].isdigit() else None
                expired = name[-1:].isdigit() and (asked is None or asked.at < now - _KEPT)
                if not on or made_in < era(self._rules) or expired:
                    names.append(name)
        return names
