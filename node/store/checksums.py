"""What tells a stored row or body from one in which the disk has changed something."""

import struct

from zlib_ng.zlib_ng import crc32

from ringcrawl.protocol.records import Body

PARTS = Body.__struct_fields__
_SUMS = struct.Struct(f"<{len(PARTS)}I")
_PRIME = 2**32 - 5
_KEY_SHIFT = 35


def of_row(host_id: int, key: bytes, state: int, unexpanded: int, digest: int, body_digest: int, data: bytes) -> int:
    """The state is only added, so that a row's checksum can follow a change of state without the rest."""
    name = crc32(key)
    rest = (crc32(data, name) + (host_id ^ digest ^ body_digest << 1) + unexpanded) % _PRIME
    return (name >> 4 << _KEY_SHIFT) + rest + state


def of_key(key: bytes) -> int:
    return crc32(key) >> 4


def key_part(checksum: int) -> int:
    """What `of_key` gave for the row's key, which tells whether that can be trusted, and else what to look for."""
    return checksum >> _KEY_SHIFT


def of_body(body: Body) -> bytes:
    """One for each part, since most readers want only one of them."""
    response = body.head, body.data, b"%d" % body.packed, body.encoding.encode()
    rest = body.content, body.outlinks, body.request, body.dom, body.annotations, body.earlier, body.loaded
    return _SUMS.pack(*map(crc32, response + rest))


def fit(sums: bytes | None, first: int, parts: tuple[bytes | None, ...]) -> bool:
    """Whether these parts, from the `first` of a body on, are as they were."""
    if sums is None or len(sums) != _SUMS.size:
        return False
    found = tuple(part is not None and crc32(part) for part in parts)
    return None not in parts and found == _SUMS.unpack(sums)[first : first + len(parts)]
