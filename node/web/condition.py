"""How the crawl is doing, in one word, and what is wrong."""

from typing import NamedTuple

from ringcrawl.node.client.totals import rate, totals
from ringcrawl.node.common.states import State
from ringcrawl.node.web.monitor import Snapshot, has_work
from ringcrawl.protocol.messages import RingInfo, Status
from ringcrawl.protocol.survey import Rest

_STALL = 60.0  # seconds without a page, whatever the reason
_LONG_REST = 20.0  # seconds; when all hosts rest this long,
_SETTLED = 3.0  # so many without a page are enough
_NODES = {
    "dead": "{0} is lost, and the others have taken over its hosts; start it again, or run `ringcrawl remove {0}`",
    "unreachable": "{0} does not answer",
    "sick": "{0} is sick, and has stepped out until it is well",
    "absent": "{0} is listed, but has never been heard from",
    "stopped": "{0} has been stopped, and the others have taken over its hosts",
}
_RESTS = {
    "retry_after": "{host} has asked for a wait of {seconds} (Retry-After), of which {left} are left",
    "robots": "the robots.txt of {host} could not be read, and is tried again in {left}",
    "failures": "{host} keeps failing, and is tried again in {left}",
    "delay": "{host} gets one request in {seconds}, because of its Crawl-delay or the setting `delay`",
}


class Condition(NamedTuple):
    phase: str
    notes: list[str]  # what is wrong, or what cut the crawl short
    limit: str | None = None  # the setting that ended it


def condition(snapshot: Snapshot, status: Status, info: RingInfo) -> Condition:
    faults = [_NODES[node.state].format(node.name) for node in status.nodes if snapshot.live and node.state in _NODES]
    if status.ended:
        limit, notes = _limit(status, info)
        return Condition("ended", notes + faults, limit)
    if not snapshot.live:
        return Condition("stopped", [snapshot.error] if snapshot.stopped and snapshot.error else [])
    if status.paused:
        return Condition("paused", faults)
    asking = any(node.active for node in status.nodes)
    rests = sorted((rest for answer in snapshot.surveys.values() for rest in answer.rests), key=lambda r: r.seconds)
    if rests and rests[0].seconds >= _LONG_REST and snapshot.idle >= _SETTLED and not asking:
        polite = all(rest.cause == "delay" for rest in rests)
        phase = "stalled" if not polite else "degraded" if faults else "waiting"
        return Condition(phase, [*faults, *map(_resting, rests[:3])])
    if snapshot.idle >= max(_STALL, 3 * info.settings["delay"]) and has_work(status) and not status.waiting:
        stall = f"no page has been fetched for {_span(snapshot.idle)}, although URLs are waiting"
        return Condition("stalled", [*faults, stall, *(_resting(rest) for rest in rests[:3] if rest.left)])
    if faults:
        return Condition("degraded", faults)
    held = status.waiting and (snapshot.idle >= _STALL or not (asking or rate(status)))
    return Condition("waiting" if held else "crawling", [])


def _limit(status: Status, info: RingInfo) -> tuple[str | None, list[str]]:
    counts, settings = totals(status), info.settings
    limits = [name for name in ("max_pages", "max_pages_per_host") if settings[name]]
    if counts["queued"] and limits:
        tried = counts["fetched"] + counts["dead"] + counts["failed"]
        limit, urls = limits[0 if tried >= settings[limits[0]] else -1], counts["queued"]
    elif urls := status.counts.get(State.DEPTH.name, 0):
        limit = "max_depth"
    else:
        return None, []
    held = f"{urls:,} URL{'' if urls == 1 else 's'}"
    return limit, [f"the crawl ended at `{limit}` ({settings[limit]}), which holds back {held}; raise it to go on"]


def _resting(rest: Rest) -> str:
    return _RESTS[rest.cause].format(host=rest.host, seconds=_span(rest.seconds), left=_span(rest.left))


def _span(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
