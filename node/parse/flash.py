"""A Flash movie's header and metadata. Only its start is unpacked."""

import lzma
import re
import struct
import zlib

from ringcrawl.node.parse.job import UnreadableError
from ringcrawl.node.parse.prose import field
from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.parse.xml import build_xml

_START = 65536
_TWIPS = 20  # in a pixel
_METADATA = re.compile(rb"<rdf:RDF.*", re.DOTALL)
_TAGS = {"title": "title", "creator": "artist", "description": "description", "date": "date", "rights": "copyright"}


def read(page: Reading, body: bytes) -> None:
    try:
        start = _unpacked(body)
        # The frame is a count of bits, then four numbers of that many: left, right, top and bottom.
        bits = start[0] >> 3
        end = (5 + 4 * bits + 7) // 8
        frame = int.from_bytes(start[:end]) >> (8 * end - 5 - 4 * bits)
        rate, frames = struct.unpack_from("<HH", start, end)
    except (IndexError, struct.error, zlib.error, lzma.LZMAError):
        raise UnreadableError("the Flash file is corrupt") from None
    left, right, top, bottom = (frame >> (place * bits) for place in (3, 2, 1, 0))
    width, height = (right - left) % 2**bits // _TWIPS, (bottom - top) % 2**bits // _TWIPS
    page.file |= {"format": "swf", "width": width, "height": height}
    if rate:
        page.file["duration"] = round(frames * 256 / rate, 3)
    if metadata := _METADATA.search(start):
        root = build_xml(metadata[0].partition(b"\0")[0].decode(errors="replace"))
        found = ((name, element) for key, name in _TAGS.items() for element in root.iter("{*}" + key))
        if tags := {name: tag for name, element in found if (tag := field(" ".join(element.itertext())))}:
            page.file["tags"] = tags
            page.title = tags.get("title")


def _unpacked(body: bytes) -> bytes:
    if body.startswith(b"CWS"):
        return zlib.decompressobj().decompress(body[8:], _START)
    if body.startswith(b"ZWS"):  # LZMA, without the length in its header
        decoder = lzma.LZMADecompressor(lzma.FORMAT_ALONE, memlimit=2**28)
        return decoder.decompress(body[12:17] + b"\xff" * 8 + body[17:], _START)
    return body[8:_START] if body.startswith(b"FWS") else b""
