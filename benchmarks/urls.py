"""Any number of distinct URLs, each on a host picked at random: the order that is hardest on an index."""

from collections.abc import Iterator
from hashlib import blake2b

from benchmarks.namespace import address
from benchmarks.nginx import PORT
from ringcrawl.node.common.host_ids import id_of_host


def url(number: int, hosts: int) -> str:
    host, name = _draw(number, hosts)
    return f"{folder(host)}{name}"


def folder(host: int) -> str:
    return f"http://{address(host)}:{PORT}/articles/"


def by_site(numbers: range, hosts: int) -> Iterator[str]:
    """The same URLs in the order of a node's index, which is the cheapest to store."""
    names: dict[int, list[str]] = {}
    for host, name in (_draw(number, hosts) for number in numbers):
        names.setdefault(host, []).append(name)
    for host in sorted(names, key=lambda host: id_of_host(address(host), "host")):
        yield from map(folder(host).__add__, sorted(names[host]))


def _draw(number: int, hosts: int) -> tuple[int, str]:
    digest = blake2b(b"%d" % number, digest_size=12).digest()
    return int.from_bytes(digest[:4]) % hosts, f"{digest[4:].hex()}.html"
