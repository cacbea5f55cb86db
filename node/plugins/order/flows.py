"""The fact in which a node tells a host's owner how much PageRank its own pages pass to that host's."""

from heapq import nlargest
from itertools import accumulate

import msgspec

from ringcrawl.protocol.records import Amount, Fact

PREFIX = "flow "  # followed by the node's name
_URLS = 2000  # in one fact; the rest keep their provisional ranks
_CHARACTERS = 200_000

Flow = tuple[str, Amount, Amount]  # a URL, the rank that flows to it, and how much of that was already paid as cash
_decoder = msgspec.json.Decoder(tuple[str, list[Flow]])


def write(name: str, host_id: int, serial: int, view: str, flows: list[Flow]) -> Fact:
    flows = nlargest(_URLS, flows, key=lambda flow: flow[1])
    sizes = accumulate(len(flow[0]) for flow in flows)
    kept = [flow for flow, size in zip(flows, sizes, strict=True) if size <= _CHARACTERS]
    return Fact(PREFIX + name, host_id, serial, msgspec.json.encode((view, kept)).decode())


def read(fact: Fact, view: str) -> list[Flow]:
    """In another view the node had other pages, or it is no longer up, so what it said then does not count."""
    try:
        then, flows = _decoder.decode(fact.value)
    except msgspec.DecodeError:
        return []
    return flows[:_URLS] if then == view else []
