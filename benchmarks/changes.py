"""Follows a ring through a change of members, until every copy is in place again."""

import itertools
import time
from collections.abc import Callable

from benchmarks.distant import Log
from benchmarks.rings import peak_mb, stored, until
from benchmarks.tables import Figures, say
from ringcrawl.node.client.local import LocalRing
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.host_ids import id_of_host
from ringcrawl.protocol.records import HOST_BITS
from ringcrawl.ring.view import MemberState, View

_PATIENCE = 3 * 3600  # seconds
_PROGRESS = 30  # seconds between lines


def resume(ring: LocalRing, log: Log) -> None:
    began = time.monotonic()
    ring.remote.configure({}, paused=False)
    until(lambda: log.since(began), "a request after the pause")


def follow(ring: LocalRing, log: Log, change: Callable[[], object]) -> Figures:
    before, began = _view(ring), time.monotonic()
    change()
    live, said, settled, unanswered = set(ring.pids), began, False, 0
    # A node that was taken for dead comes back under a new incarnation, so a death between two looks shows too.
    lives = {(member.name, member.incarnation) for member in before.table if member.name in live}
    dead: set[str] = set()
    while not settled and time.monotonic() < began + _PATIENCE:
        time.sleep(1)
        try:
            view, status = _view(ring), ring.status()
        except RingcrawlError as error:
            say(f"The ring did not answer: {error}")
            if live - set(ring.pids):
                raise
            unanswered += 1
            continue
        members = [member for member in view.table if member.name in live and member.incarnation]
        lives |= {(member.name, member.incarnation) for member in members}
        dead |= {member.name for member in members if member.state != MemberState.UP}
        settled = status.replicated and set(view.up) == live
        if time.monotonic() > said + _PROGRESS:
            said, stores = time.monotonic(), (f"{name} {stored(ring, name) / 1e6:,.0f} MB" for name in sorted(live))
            say(f"After {said - began:.0f} s: on disk {', '.join(stores)}; in memory at most {peak_mb(ring):.0f} MB")
    ended, after, counts = time.monotonic(), _view(ring), ring.status().counts
    unmoved = [at for at, host in log.since(began) if at <= ended and _owner(before, host) == _owner(after, host)]
    return {
        "seconds": ended - began,
        "settled": settled,
        "mb": peak_mb(ring),
        "false_deaths": max(len(dead), len(lives) - len(live)),
        "unanswered": unanswered,
        "unmoved_rate": len(unmoved) / (ended - began),
        "unmoved_gap": max(later - earlier for earlier, later in itertools.pairwise([began, *unmoved, ended])),
        "pages": counts.get("FETCHED", 0),
        "counts": counts,
    }


def _view(ring: LocalRing) -> View:
    info = ring.remote.info()
    return View(info.table, info.replicas, info.virtual_nodes)


def _owner(view: View, host: str) -> str | None:
    return view.placement.owner(id_of_host(host, "host") >> HOST_BITS)
