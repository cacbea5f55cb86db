"""The time that a crawl has left, when the setting `delay` is what holds it up. In doubt, it says nothing.

The figure is for the URLs that are queued now, each host's at the rate that was measured for it.
"""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ringcrawl.node.client.pages import Pages
from ringcrawl.node.client.remote import Remote
from ringcrawl.node.client.totals import rate, totals
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.host_ids import id_of_host
from ringcrawl.node.common.urls import origin
from ringcrawl.node.config.settings import CrawlSettings
from ringcrawl.node.export.record import content
from ringcrawl.node.fetch.robots import Robots
from ringcrawl.protocol.messages import RingInfo, Scan, Status
from ringcrawl.protocol.survey import TOP, Survey

_EVERY = 3.1  # seconds between samples; a node counts its hosts at most every 3
_SAMPLES = 40  # over which a rate is measured
_WORTH_SAYING = 10.0  # seconds left


class HostQueue(NamedTuple):
    name: str
    queued: int
    done: int  # URLs, ever
    lately: int  # URLs in the last `seconds`
    seconds: float


def time_left(
    hosts: Sequence[HostQueue],
    totals: Mapping[str, int],
    settings: Mapping[str, Any],
    crawl_delay: Callable[[str], float | None],
) -> float | None:
    """Seconds, or None unless `delay` decides them. `crawl_delay` gives a host's from robots.txt, if that is known."""
    delay, most, per_host = settings["delay"], settings["max_pages"], settings["max_pages_per_host"]
    if (most or per_host) and (settings["requisites"] or settings["probe"]):
        return None  # those are in the counts, but no limit applies to them
    unlisted = totals["queued"] - sum(host.queued for host in hosts)
    if per_host:
        hosts = [host._replace(queued=min(host.queued, per_host - host.done)) for host in hosts]
    hosts = [host for host in hosts if host.queued > 0]
    if not hosts or any(host.lately < 2 for host in hosts):
        return None

    def interval(host: HostQueue) -> float:
        return max(float(delay), host.seconds / host.lately)

    def is_held_by_delay(host: HostQueue) -> bool:
        longest = host.seconds / (host.lately - 1)  # that the mean gap between those requests can have been
        if not 0.9 * delay <= longest < 2 * delay:
            return False  # the answers or a back-off take longer, or URLs are being refused without a request
        asked = crawl_delay(host.name)
        return asked is not None and not delay <= asked <= 1.1 * longest

    # Hosts are crawled side by side, so the slowest decides, unless `max_pages` runs out before.
    hosts.sort(key=lambda host: host.queued * interval(host))
    room: int = (most or 0) - sum(totals[name] for name in ("fetched", "dead", "failed", "retrying"))
    for at, host in enumerate(hosts if most else ()):
        seconds = room / sum(1 / interval(other) for other in hosts[at:])
        if seconds <= host.queued * interval(host):
            return seconds if unlisted < _WORTH_SAYING / delay and all(map(is_held_by_delay, hosts[at:])) else None
        room -= host.queued
    last = hosts[-1]
    return last.queued * interval(last) if unlisted < last.queued and is_held_by_delay(last) else None


def duration(seconds: float) -> str:
    for size, unit in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 1.5 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{5 * round(seconds / 5)} s"


class Estimator:
    """Samples the busiest hosts of a running ring."""

    def __init__(self, ring: Remote) -> None:
        self._ring, self._due, self._remark = ring, 0.0, ""
        self._samples: deque[tuple[float, dict[str, int]]] = deque(maxlen=_SAMPLES)  # when, and each host's URLs done
        self._conditions: object = None  # under which those were taken
        self._crawl_delays: dict[str, float] = {}

    def remark(self, status: Status) -> str:
        if status.waiting:  # it is paused, watching, in an outage or the like
            self._samples.clear()
            self._remark = ""
        elif time.monotonic() >= self._due:
            self._remark = ""
            with suppress(RingcrawlError):
                self._remark = self._sample(status)
            self._due = time.monotonic() + _EVERY
        return self._remark

    def _sample(self, status: Status) -> str:
        info = self._ring.info()
        delay = info.settings["delay"]
        if (conditions := (info.view, info.settings)) != self._conditions:
            self._conditions, self._crawl_delays = conditions, {}
            self._samples.clear()
        # A survey costs the nodes some work, and lists too few hosts to explain a faster crawl.
        if not delay or rate(status) * delay > 2 * TOP * len(status.nodes):
            return ""
        surveys, now = self._ring.surveys(Survey(info.view), 1.0).values(), time.monotonic()
        busiest = [host for each in surveys if each.census for host in each.census.busiest]
        done = {host.host: host.fetched + host.errors for host in busiest}
        self._samples.append((now, done))
        hosts = []
        for host in busiest:
            since, before = next((at, counts[host.host]) for at, counts in self._samples if host.host in counts)
            hosts.append(HostQueue(host.host, host.queued, done[host.host], done[host.host] - before, now - since))
        left = time_left(hosts, totals(status), info.settings, lambda name: self._crawl_delay(name, info))
        if left is None or left < _WORTH_SAYING:
            return ""
        return f"about {duration(left)} left for this queue, because of --delay {delay:g}"

    def _crawl_delay(self, host: str, info: RingInfo) -> float | None:
        """The longest that the stored robots.txt files of the host ask for."""
        if host not in self._crawl_delays:
            host_id, sources = id_of_host(host, info.key), self._ring.sources(info).values()
            rows = (row for source in sources for row in source(Scan(host_id, "", False, brief=True)).rows)
            urls = {f"{origin(row.page.key)}/robots.txt" for row in rows if row.page.host_id == host_id}
            agent = CrawlSettings(user_agent=info.settings["user_agent"]).agent
            if files := Pages(self._ring).look(urls, content=True).values():
                rules = (Robots((content(found).text or "").encode(), agent) for found in files)
                self._crawl_delays[host] = max(each.crawl_delay or 0.0 for each in rules)
        return self._crawl_delays.get(host)
