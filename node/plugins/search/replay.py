"""In the search process: runs logged queries again, and notes when their pages last changed, noise aside."""

import time
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.plugins.search.coordinator import Coordinator
from ringcrawl.node.plugins.search.indexing import DEPTH, Ranking, Replay, Replayed
from ringcrawl.node.plugins.search.ring import Ring
from ringcrawl.node.store import reader
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.records import Store
from ringcrawl.protocol import messages as m

_PATIENCE = 60.0  # seconds that the indexes get to catch up, and then that the queries get


def replay(request: Replay, name: str, path: Path, ring: Ring, coordinator: Coordinator) -> Replayed:
    """A change that lands meanwhile may or may not be in the indexes, so it counts for this run and the next."""

    def look(urls: Collection[str]) -> dict[str, int]:
        question = m.Look([(host_id_of(url, request.key), url) for url in urls])
        with closing(connect(path, readonly=True)) as db:
            own = reader.look(Store(db), question)
        changes: dict[str, int] = {}
        for reply in own, *ring.ask(question, ring.situation.members.keys() - {name}).values():
            for row in reply.rows if isinstance(reply, m.Rows) else ():
                if result := row.page.result:
                    changes[row.page.key] = max(changes.get(row.page.key, 0), result.changed_at)
        return changes

    at, rankings = int(time.time() * 1000), dict[int, Ranking]()
    earlier = look({url for _, urls in request.queries.values() for url in urls})
    coverage, situation = coordinator.prepare(time.monotonic(), _PATIENCE), ring.situation
    lacking = len({*situation.missing, *coverage.absent}) >= situation.copies
    if lacking or not all(index.pages for index in coverage.indexes.values()):
        return Replayed({})  # pages would seem to have left
    deadline = time.monotonic() + _PATIENCE
    for slot, (search, urls) in request.queries.items():
        if time.monotonic() > deadline:
            break
        try:
            results = coordinator.search(replace(search, limit=DEPTH))
        except RingcrawlError:
            continue
        if not results.building:
            changes = look({*urls, *(hit.url for hit in results.hits)})
            noted = changes | earlier
            places = [
                (hit.url, hit.date if search.sort == "date" else hit.score, noted[hit.url])
                for hit in results.hits
                if hit.url in noted
            ]
            rankings[slot] = Ranking(search, at, places, changes)
    return Replayed(rankings)
