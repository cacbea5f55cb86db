"""A snapshot as the API tells it."""

from collections import Counter
from typing import Any

import msgspec

from ringcrawl.node.client.totals import status_json
from ringcrawl.node.common.states import OUTSIDE, REFUSED, name_of
from ringcrawl.node.store.survey import narrowed
from ringcrawl.node.web.condition import condition
from ringcrawl.node.web.monitor import Snapshot
from ringcrawl.protocol.messages import RingInfo, Status
from ringcrawl.protocol.survey import TOP, Timeline
from ringcrawl.ring.view import View


def status(snapshot: Snapshot, state: Status, info: RingInfo) -> dict[str, Any]:
    reasons = [(state.counts.get(name_of(left), 0), why, name_of(left)) for left, why in (REFUSED | OUTSIDE).items()]
    return (
        status_json(state)
        | condition(snapshot, state, info)._asdict()
        | {
            "live": snapshot.live,
            "at": round(snapshot.at, 1),
            "problem": None if snapshot.stopped else snapshot.problem,
            "view": info.view,
            "backlog": sum(node.backlog for node in state.nodes),
            "left_out": [
                {"urls": urls, "reason": why, "state": name.lower()}
                for urls, why, name in sorted(reasons, reverse=True)
                if urls
            ],
        }
    )


def ring(snapshot: Snapshot, info: RingInfo) -> dict[str, Any]:
    view = View(info.table, info.replicas, info.virtual_nodes)
    ranges = sorted((*bounds, name) for name in view.up for bounds in view.placement.ranges(name))
    shape = {"replicas": info.replicas, "virtual_nodes": info.virtual_nodes}
    return {"view": info.view, "moved_at": snapshot.moved_at, "ranges": ranges} | shape


def hosts(snapshot: Snapshot, info: RingInfo) -> dict[str, Any]:
    up = View(info.table, info.replicas, info.virtual_nodes).up
    counts = {name: answer.census for name, answer in snapshot.surveys.items() if answer.census}
    codes = sum((Counter(census.codes) for census in counts.values()), Counter[str]())
    busiest = [(host, name) for name, census in counts.items() for host in census.busiest]
    failing = [(host, name) for name, census in counts.items() for host in census.failing]
    busiest.sort(key=lambda pair: pair[0].activity, reverse=True)
    failing.sort(key=lambda pair: (pair[0].severity, pair[0].errors), reverse=True)
    return {
        "at": round(snapshot.counted_at, 1),
        "hosts": sum(census.hosts for census in counts.values()),
        "codes": dict(sorted(codes.items())),
        "busiest": [msgspec.structs.asdict(host) | {"owner": name} for host, name in busiest[:TOP]],
        "failing": [msgspec.structs.asdict(host) | {"owner": name} for host, name in failing[:TOP]],
        "uncounted": [name for name in up if name not in counts],
    }


def history(snapshot: Snapshot) -> dict[str, Any]:
    timelines = [answer.timeline for answer in snapshot.surveys.values() if answer.timeline]
    return {"recent": snapshot.history, "whole": _whole(timelines)}


def everything(snapshot: Snapshot, state: Status, info: RingInfo) -> dict[str, Any]:
    return {
        "status": status(snapshot, state, info),
        "ring": ring(snapshot, info),
        "hosts": hosts(snapshot, info),
        "history": history(snapshot),
    }


def _whole(timelines: list[Timeline]) -> dict[str, Any]:
    width, counts = max((timeline.width for timeline in timelines), default=1), Counter[int]()
    for timeline in timelines:
        for period, count in timeline.counts.items():
            counts[period * timeline.width // width] += count
    width, counts = narrowed(width, counts)
    periods = range(min(counts), max(counts) + 1) if counts else range(0)
    return {
        "seconds": width,
        "estimated": any(timeline.estimated for timeline in timelines),
        "rates": [(period * width, counts[period] / width) for period in periods],
    }
