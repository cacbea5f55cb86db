"""What a page gives to the ring's link graph."""

from hashlib import blake2b

import msgspec

from ringcrawl.node.common.packing import unpack, zstd
from ringcrawl.node.parse.job import Link
from ringcrawl.protocol.records import Result

_LINKS = 5000  # targets of one page
_TEXTS = 3  # that one page gives one target
_LONGEST = 120  # characters of one anchor


class Outline(msgspec.Struct, array_like=True, gc=False):
    host_id: int
    live: bool = False  # it is a page, and no error
    redirect: int | None = None
    links: list[tuple[int, list[str]]] = []


_decoder = msgspec.msgpack.Decoder(Outline)


def number(url: str) -> int:
    return int.from_bytes(blake2b(url.encode(errors="replace"), digest_size=8).digest(), signed=True)


def followed(links: list[Link]) -> list[tuple[int, list[str]]]:
    texts: dict[str, list[str]] = {}
    for link in links:
        if not link.nofollow and (link.url in texts or len(texts) < _LINKS):
            own = texts.setdefault(link.url, [])
            if len(own) < _TEXTS and (text := " ".join(link.text[:_LONGEST].split())) and text not in own:
                own.append(text)
    return [(number(url), own) for url, own in texts.items()]


def rank(result: Result) -> bytes:
    """Sorts as the results do, so that every node keeps the same of two outlines."""
    figures = result.version, bool(result.rank[1]), result.final, result.serial, result.fetched_at
    return b"".join(figure.to_bytes(8) for figure in figures)


def encode(outline: Outline) -> bytes:
    # The shared compressor is not for several threads.
    return zstd.compress(msgspec.msgpack.encode(outline), 1)


def decode(data: bytes) -> Outline:
    return _decoder.decode(unpack(data))
