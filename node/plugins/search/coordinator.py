"""One search: have the indexes catch up, ask them, and say what may be missing."""

import time
from typing import NamedTuple

from msgspec.structs import replace

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.plugins.search import merge
from ringcrawl.node.plugins.search.indexing import Cursor, Prepare, Readiness
from ringcrawl.node.plugins.search.messages import Results, Search, ShardReply, ShardRequest
from ringcrawl.node.plugins.search.ring import Ring, Situation
from ringcrawl.protocol import messages as m

_PATIENCE = 2.5  # seconds that the indexes get to catch up
_POLL = 0.025


class Coverage(NamedTuple):
    indexes: dict[str, Readiness]
    absent: dict[str, str]  # why, for each other member
    ready: bool


class _LostError(Exception):
    pass


class Coordinator:
    def __init__(self, ring: Ring) -> None:
        self._ring = ring
        self._logs: dict[str, Cursor] = {}

    def search(self, request: Search) -> Results:
        """Raises RingcrawlError for a query that cannot be answered."""
        began, failed = time.monotonic(), dict[str, str]()
        coverage = self.prepare(began, _PATIENCE)
        while True:
            try:
                return self._search(request, coverage, failed)
            except _LostError:  # its hits and its share of the statistics must come from the copies
                coverage = self.prepare(began, _PATIENCE)

    def prepare(self, began: float, patience: float) -> Coverage:
        """Wait until the indexes have all that the stores held at `began`."""
        while True:
            situation, sent = self._ring.situation, self._logs
            replies = self._ring.ask(Prepare(time.monotonic() - began, sent), situation.members, _spare(situation, 0))
            indexes = {name: reply for name, reply in replies.items() if isinstance(reply, Readiness)}
            self._logs = logs = {name: index.log for name, index in indexes.items() if index.log}
            ready = all(index.pages and index.links for index in indexes.values())
            if (ready and logs == sent) or time.monotonic() >= began + patience:
                absent = {name: _why(replies.get(name)) for name in situation.members if name not in indexes}
                return Coverage(indexes, absent, ready)
            if logs == sent:
                time.sleep(_POLL)

    def _search(self, request: Search, coverage: Coverage, failed: dict[str, str]) -> Results:
        situation, indexes = self._ring.situation, coverage.indexes
        names = [name for name, index in indexes.items() if index.log and name not in failed]
        absent = coverage.absent | {
            name: why for name, why in failed.items() if name not in indexes or indexes[name].log
        }
        first = any(index.log is None for index in indexes.values())
        behind = [name for name, index in indexes.items() if not index.pages or (situation.ended and not index.links)]
        progress = "; ".join(f"{name}: {indexes[name].doing}" for name in sorted(behind))
        building = progress if first or (behind and situation.ended) else None
        if not (names or building):
            raise RingcrawlError(f"no index can be searched: {_list(absent)}")

        def ask(question: ShardRequest) -> list[ShardReply]:
            replies = self._ring.ask(question, names, _spare(situation, len(situation.members) - len(names)))
            for reply in replies.values():
                if isinstance(reply, m.Refusal) and not reply.transient:
                    raise RingcrawlError(reply.reason)
            answers = {name: reply for name, reply in replies.items() if isinstance(reply, ShardReply)}
            if lost := {name: _why(replies.get(name)) for name in names if name not in answers}:
                failed.update(lost)
                raise _LostError
            return [answers[name] for name in sorted(answers)]

        try:
            results = merge.search(request, ask, situation.copies)
        except RingcrawlError:
            if building and request.like:  # the page may be yet to come
                return Results([], 0, False, None, building)
            raise
        reasons = [results.partial] if results.partial else []
        if len(gone := dict.fromkeys(situation.missing, _DOWN) | absent) >= situation.copies:
            kept = "only one copy" if situation.copies == 1 else f"only {situation.copies} copies"
            reasons.append(f"{_list(gone)}; each page has {kept}")
        elif unable := {name: why for name, why in absent.items() if why != _DOWN}:
            reasons.append(f"{_list(unable)}; the other nodes' copies stand in")
        if any(not index.pages for index in indexes.values()):
            reasons.append(f"the index is behind the crawl ({progress})")
        return replace(results, partial="; ".join(reasons) or None, building=building)


_DOWN = "it does not answer"


def _spare(situation: Situation, absent: int) -> int:
    return max(0, situation.copies - 1 - len(situation.missing) - absent)


def _why(reply: object) -> str:
    return reply.reason if isinstance(reply, m.Refusal) else _DOWN


def _list(absent: dict[str, str]) -> str:
    return ", ".join(f"{name} is left out ({why})" for name, why in sorted(absent.items()))
