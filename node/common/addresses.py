"""The address guard: which IP addresses a crawl may connect to.

The ranges are spelled out because the answers of `ipaddress.is_global` differ between Python releases.
"""

from collections.abc import Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network


def _networks(*texts: str) -> list[Network]:
    return [ip_network(text) for text in texts]


_PRIVATE = _networks("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "::1/128", "fc00::/7")
# Cloud metadata services that are not link-local: AWS, Google, Azure.
_METADATA = _networks("fd00:ec2::/32", "fd20:ce::254/128", "168.63.129.16/32")
_SPECIAL = _networks(
    "0.0.0.0/8",  # unspecified
    "100.64.0.0/10",  # carrier-grade NAT
    "169.254.0.0/16",  # link-local
    "192.0.0.0/24",  # protocol assignments
    "192.0.2.0/24",  # documentation
    "192.88.99.0/24",  # 6to4 relays
    "198.18.0.0/15",  # benchmarking
    "198.51.100.0/24",  # documentation
    "203.0.113.0/24",  # documentation
    "224.0.0.0/3",  # multicast, reserved, broadcast
    "2001::/23",  # protocol assignments, Teredo among them
    "2001:db8::/32",  # documentation
    "3fff::/20",  # documentation
)
_NOT_PUBLIC = _PRIVATE + _METADATA + _SPECIAL
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")


def is_localhost(host: str) -> bool:
    return host.removesuffix(".").rpartition(".")[2] == "localhost"


@lru_cache(maxsize=4096)
def literal_address(host: str) -> Address | None:
    """The address that a normalised host stands for without DNS, if any."""
    if is_localhost(host):
        return IPv4Address("127.0.0.1")
    try:
        return ip_address(host.strip("[]"))
    except ValueError:
        return None


def unmapped(address: Address) -> Address:
    """An IPv4-mapped address as the IPv4 address that a socket would reach; any other as it is."""
    if isinstance(address, IPv6Address) and address.ipv4_mapped is not None:
        return address.ipv4_mapped
    return address


@lru_cache(maxsize=4096)
def is_public(address: Address) -> bool:
    """Whether an address is on the open internet. One that wraps an IPv4 address is judged by that."""
    address = unmapped(address)
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if address.sixtofour is not None:
            return is_public(address.sixtofour)
        if address not in _GLOBAL_UNICAST:
            return False
    return not _covered(address, _NOT_PUBLIC)


def seed_may_allow(host: str) -> bool:
    """Whether a seed on this host allows its own address: it is written as a loopback or private one."""
    address = literal_address(host)
    return address is not None and _covered(address, _PRIVATE) and not _covered(address, _METADATA)


def permitted(address: Address, networks: Sequence[Network]) -> bool:
    return is_public(address) or _covered(address, networks)


def refusal(host: str, address: Address) -> str:
    """Why the guard refuses a host, and what would allow it."""
    subject = f"{address} is" if host.strip("[]") == str(address) else f"{host} is at {address}, which is"
    return f'{subject} not a public address; to fetch from it, add "{ip_network(address)}" to allow_networks'


def within(address: Address, only: Sequence[Network]) -> bool:
    """Whether the `networks` setting admits the address that a socket would reach."""
    return not only or any(unmapped(address) in network for network in only)


def outside(host: str, address: Address) -> str:
    subject = f"{address} is" if host.strip("[]") == str(address) else f"{host} is at {address}, which is"
    return f"{subject} outside the ranges of the networks setting"


def _covered(address: Address, networks: Sequence[Network]) -> bool:
    plain = unmapped(address)
    return any(plain in network or address in network for network in networks)
