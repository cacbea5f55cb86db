"""Brings stored states in line with changed settings, a few at a time. What is left to do is kept in the store."""

from collections.abc import Callable, Iterable, Iterator

from ringcrawl.node.common import registry
from ringcrawl.node.common.states import OUTSIDE, PAGES, REFUSED, WORK, State
from ringcrawl.node.store.records import Entry, Store
from ringcrawl.protocol.records import Page

_LEFT_OUT = (*(state for state in State if state in REFUSED or state in OUTSIDE), State.PLUGIN)
_UNREACHED = (State.FAILED, State.RETRY, State.ASIDE, State.ROBOTS, State.ADDRESS, State.PLUGIN)
_UNFINISHED = (*_UNREACHED, State.PARTIAL, State.INTERNAL, State.PATTERN)
_BOUNDED = (*{*WORK, *_LEFT_OUT, *_UNFINISHED, State.PROBED},)
ALL_PAGES = (*{*_BOUNDED, *PAGES},)  # but for redirects and dead links, which no setting fetches again
UNSCOPED = (State.SCOPE, State.ASIDE, State.PROBED)
# The states that a change of each setting can affect.
AFFECTS: dict[str, tuple[State, ...]] = {
    **dict.fromkeys(("scope", "include", "exclude", "filters", "max_depth", "sitemaps", "probe"), _BOUNDED),
    **dict.fromkeys(("allow_networks", "networks", "allow_actions"), _BOUNDED),
    **dict.fromkeys(("retries", "round"), _UNFINISHED),
    **dict.fromkeys(("max_size", "type_sizes", "types"), (State.PARTIAL, State.TYPE, State.RETRY, State.ASIDE)),
    **dict.fromkeys(("requisites", "ignore"), ALL_PAGES),
    "strategy": (*WORK,),
    "logins": (State.FAILED, State.REDIRECT, State.INTERNAL),
    **{key: ALL_PAGES for plugin in registry.plugins().values() for key in plugin.judges_by},
}


class Sweep:
    def __init__(self, store: Store, place: Callable[[Page], tuple[int, float]]) -> None:
        self._store, self._place = store, place
        self._invalid: set[tuple[tuple[State, ...], int | None]] = set()  # not yet in the store
        self._at: tuple[int, int, Entry | None] | None = None  # a host, a state, and the last entry that was seen
        self.busy = True

    def invalidate(self, states: Iterable[State], host_id: int | None = None) -> None:
        """The pages in these states, of one host or of all, may need another state or rank."""
        if states := tuple(states):
            self._invalid.add((states, host_id))
            self.busy = True

    def save(self) -> None:
        """To be called before a commit, so that what `invalidate` noted is stored with the change that caused it."""
        while self._invalid:
            states, host_id = self._invalid.pop()
            self._store.counters.mark_stale(states, host_id)
            if self._at and min(self._at[1], State.PLUGIN) in states and host_id in (None, self._at[0]):
                self._at = None

    def advance(self, limit: int) -> Iterator[Entry]:
        """Look at up to `limit` pages, and yield those that change."""
        store = self._store
        self.save()
        while self.busy and limit > 0:
            if self._at is None:
                if (stale := store.counters.next_stale()) is None:
                    self.busy = False
                    return
                self._at = (*stale, None)
            host_id, state, last = self._at
            entries = store.following(host_id, state, last, limit) if last else store.first(host_id, state, limit)
            self._at = (host_id, state, entries[-1]) if entries else None
            if not entries:
                store.counters.clear_stale(host_id, state)
            limit -= len(entries) + 1
            for entry in entries:
                assert isinstance(entry.record, Page)
                if (new := self._place(entry.record)) != (state, entry.rank):
                    yield store.move(entry, *new)
