"""The URLs that a response points to, in the form that is stored with it."""

from enum import IntEnum

import msgspec

from ringcrawl.node.common.packing import pack, unpack


class LinkKind(IntEnum):
    LINK = 0  # a link, frame, announced feed or feed entry
    NOFOLLOW = 1  # a link that the page asks crawlers to leave alone
    SITEMAP = 2  # a sitemap, named by robots.txt or by a sitemap index
    LISTED = 3  # an entry of an XML sitemap
    LINE = 4  # a line of a text file that holds only URLs; it counts if the file is a sitemap or a seed
    REFRESH = 5  # the target of a meta refresh or Refresh header, unless the page also links to it
    REQUISITE = 6  # an image, script or style, whether or not the page also links to it


# Bits that are added to a link's kind if its markup says that a click on it does something.
OTHER_METHOD = 8  # it is to be sent with another method than GET
CONFIRMED = 16  # it asks first
ACTION_BITS = OTHER_METHOD | CONFIRMED

NOT_FOLLOWED = frozenset(LinkKind.NOFOLLOW | bit for bit in (0, OTHER_METHOD, CONFIRMED))
FOLLOWED = frozenset({LinkKind.LINK, LinkKind.REFRESH, OTHER_METHOD, CONFIRMED})  # what counts as a link in the graph


def pack_outlinks(outlinks: dict[str, int]) -> bytes:
    return pack(msgspec.msgpack.encode(outlinks))


def unpack_outlinks(data: bytes) -> dict[str, int]:
    """Each normalised URL once, in document order, with its `LinkKind`."""
    outlinks: dict[str, int] = msgspec.msgpack.decode(unpack(data))
    return outlinks
