"""Why a node that has work makes no requests."""

import heapq
from itertools import islice

from ringcrawl.node.engine.core import Core
from ringcrawl.node.frontier.host import Host
from ringcrawl.node.store.answers import name_of_host
from ringcrawl.protocol.survey import Rest, RestCause

_SAMPLE = 1000  # hosts; when nothing moves, any of them tell why
_TOLD = 3


def shortest_rests(core: Core, now: float) -> list[Rest]:
    """Of the hosts with work. If even these are long, the node is waiting for all of its hosts."""
    settings = core.rules.settings

    def length(host: Host) -> float:
        return ready - host.last if (ready := host.ready_at(settings, 1)) > now else 0.0

    hosts = (host for host in islice(core.frontier.working, _SAMPLE) if host.retries or not host.waits_for_budget)
    return [
        Rest(_name(core, host), length(host), max(0.0, host.ready_at(settings, 1) - now), _cause(host, settings.delay))
        for host in heapq.nsmallest(_TOLD, hosts, length)
    ]


def _name(core: Core, host: Host) -> str:
    """Where a domain's hosts share a delay, one of them stands for it."""
    (host_id, _), *_ = core.store.counters.after(host.id - 1, 0, 1) or [(host.id, 0)]
    return name_of_host(core.store, host_id)


def _cause(host: Host, delay: float) -> RestCause:
    if host.hold > host.last + max(delay, host.rest):
        return "robots" if any(attempt.tries for attempt in (host.attempts or {}).values()) else "retry_after"
    return "failures" if host.failures and host.slow >= max(delay, host.rest) else "delay"
