"""Where a URL falls on the ring."""

from functools import lru_cache

from ringcrawl.node.common.urls import hostname, registered_domain
from ringcrawl.protocol.records import HOST_BITS
from ringcrawl.ring.placement import position


def host_id_of(url: str, key: str) -> int:
    return id_of_host(hostname(url), key)


@lru_cache(maxsize=8192)
def id_of_host(host: str, key: str) -> int:
    """The host's position, then more bits of hash, so that hosts at one position stay apart."""
    host = host.removesuffix(".")
    return position(registered_domain(host) if key == "domain" else host) << HOST_BITS | position(f"site {host}") >> 1
