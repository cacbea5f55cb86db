"""Deleting what is forgotten, in small steps."""

from collections.abc import Iterator

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.store.forgotten import ALL, START
from ringcrawl.node.store.records import FIRST, LAST, LAST_KEY, PURGING, Key, Store, just_before
from ringcrawl.node.store.space import UNWIPED
from ringcrawl.protocol.records import EVERYWHERE

_RECORDS = 200  # looked at in one step
_EVERYTHING = FIRST, LAST


class Purge:
    """`key` is the ring's; see `host_id_of`. A purge that was cut short begins again, and looks at everything."""

    def __init__(self, store: Store, key: str) -> None:
        self._store, self._key = store, key
        self._ranges: dict[tuple[Key, Key], None] = {}
        self._steps: Iterator[None] | None = None
        if store.meta(PURGING):
            self._ranges[_EVERYTHING] = None
        self._of_all: bool = store.meta(PURGING) == ALL

    @property
    def of_all(self) -> bool:
        """The whole crawl is going, so the old scope and verdicts may still be here."""
        return self._of_all or ALL in self._store.unpurged

    @property
    def busy(self) -> bool:
        return bool(self._ranges or self._steps or self._store.unpurged)

    def advance(self) -> None:
        store = self._store
        while store.unpurged:
            self._of_all |= (order := store.unpurged.pop()) == ALL
            self._ranges |= dict.fromkeys(self._places(order))
        if self._steps is None:
            self._steps, self._ranges = self._walk(list(self._ranges)), {}
        if next(self._steps, True):
            self._steps = None
            if not self._ranges:
                self._of_all = False
                store.set_meta(PURGING, "")
                store.set_meta(UNWIPED, True)

    def _places(self, order: str) -> list[tuple[Key, Key]]:
        if not order.startswith(START):
            return [_EVERYTHING]
        host_id = host_id_of(start := order.removeprefix(START), self._key)
        facts = [(host_id, "", "http:"), (host_id, "https;", LAST_KEY), (EVERYWHERE, "", LAST_KEY)]
        pages = host_id, just_before(start), start + LAST_KEY
        return [((number, after), (number, last)) for number, after, last in (pages, *facts)]

    def _walk(self, ranges: list[tuple[Key, Key]]) -> Iterator[None]:
        store, work = self._store, 0
        for after, last in [_EVERYTHING] if _EVERYTHING in ranges else ranges:
            while entries := store.after(after, last, _RECORDS):
                for entry in entries:
                    if store.forgotten.covers(entry.record):
                        store.delete(entry)
                        work += 4
                after = entries[-1].record.host_id, entries[-1].record.key
                if (work := work + len(entries)) >= 10 * _RECORDS:
                    work = 0
                    yield
        # The account of damage names URLs too.
        after = FIRST
        while keys := store.damage.after(after, 10 * _RECORDS):
            for after in keys:
                if store.forgotten.bars(after[1]) or self.of_all:
                    store.damage.clear(after)
            yield
