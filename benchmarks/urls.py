"""Any number of distinct URLs, each on a host picked at random: the order that is hardest on an index."""

from hashlib import blake2b

from benchmarks.namespace import address
from benchmarks.nginx import PORT


def url(number: int, hosts: int) -> str:
    digest = blake2b(b"%d" % number, digest_size=12).digest()
    return f"http://{address(int.from_bytes(digest[:4]) % hosts)}:{PORT}/articles/{digest[4:].hex()}.html"
