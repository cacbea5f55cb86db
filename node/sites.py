"""Where a URL falls on the ring."""

from functools import lru_cache

from node.urls import hostname, registered_domain
from protocol.records import SITE_BITS
from ring.placement import position


def site_of(url: str, key: str) -> int:
    return host_site(hostname(url), key)


@lru_cache(maxsize=8192)
def host_site(host: str, key: str) -> int:
    """The host's position, then more bits of hash, so that hosts at one position stay apart."""
    host = host.removesuffix(".")
    return position(registered_domain(host) if key == "domain" else host) << SITE_BITS | position(f"site {host}") >> 1
