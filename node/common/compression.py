"""Content-Encoding, undone within a size limit."""

from collections.abc import Callable, Iterator
from typing import Any

import brotli
from zlib_ng import zlib_ng as zlib

from ringcrawl.node.common.packing import zstd

GZIP_MAGIC = b"\x1f\x8b"
MOST_LAYERS = 5

_ZSTD_MAGIC = (b"\x28\xb5\x2f\xfd", *(bytes([skippable]) + b"\x2a\x4d\x18" for skippable in range(0x50, 0x60)))
# Input goes in by steps. Otherwise a body of many small members would have its rest copied once for each.
_STEP = 16384
_DAMAGE: tuple[Any, ...] = zlib.error, brotli.error, zstd.ZstdError


def inflate(body: bytes, content_encoding: str, limit: int) -> tuple[bytes, str | None]:
    """What can be decoded of `body`, at most `limit` bytes, and the reason if that is not all."""
    # Servers put charsets and "none" in this header; browsers ignore what they do not know.
    labels = [label for word in content_encoding.lower().split(",") if (label := word.strip()) in _DECODERS]
    if len(labels) > MOST_LAYERS:
        return b"", f"the body is compressed more than {MOST_LAYERS} times over"
    error = None
    for label in reversed(labels):
        if body:
            body, problem = _decode(body, label, limit)
            error = error or problem
    if len(body) > limit:
        return body[:limit], too_large(limit)
    return body, error


def too_large(limit: int) -> str:
    return f"the body is larger than max_size ({limit:,} bytes)"


def _decode(body: bytes, label: str, limit: int, step: int = _STEP) -> tuple[bytes, str | None]:
    pieces = []
    size = 0
    error = None
    try:
        for piece in _DECODERS[label](body, limit + 1, step):
            pieces.append(piece)
            size += len(piece)
            if size > limit:
                pieces[-1] = piece[: limit - size]
                error = too_large(limit)
                break
    except EOFError:
        error = f"the {label} data is cut off"
    except _DAMAGE:
        # Damage costs the output of a whole step, so smaller steps save more.
        if (smaller := len(body) // _STEP + 1) < step:
            return _decode(body, label, limit, smaller)
        error = f"the {label} data is damaged"
    return b"".join(pieces), error


def _members(body: bytes, room: int, step: int, start: Callable[[], Any], magic: tuple[bytes, ...]) -> Iterator[bytes]:
    """Decode one stream, and further ones while the next bytes begin with `magic`. The rest is ignored."""
    decoder = start()
    position = 0
    while room > 0:
        if position >= len(body):
            raise EOFError
        data = body[position : position + step]
        piece = decoder.decompress(data, room)
        yield piece
        room -= len(piece)
        position += len(data)
        if decoder.eof:
            position -= len(decoder.unused_data)
            if not body.startswith(magic, position):
                return
            decoder = start()


def _gzip(body: bytes, room: int, step: int) -> Iterator[bytes]:
    return _members(body, room, step, lambda: zlib.decompressobj(32 + zlib.MAX_WBITS), (GZIP_MAGIC,))


def _deflate(body: bytes, room: int, step: int) -> Iterator[bytes]:
    has_zlib_header = body[0] & 0x8F == 8 and int.from_bytes(body[:2]) % 31 == 0
    bits = zlib.MAX_WBITS if has_zlib_header else -zlib.MAX_WBITS
    return _members(body, room, step, lambda: zlib.decompressobj(bits), ())


def _zstd(body: bytes, room: int, step: int) -> Iterator[bytes]:
    return _members(body, room, step, zstd.ZstdDecompressor, _ZSTD_MAGIC)


def _brotli(body: bytes, room: int, step: int) -> Iterator[bytes]:
    decoder = brotli.Decompressor()
    most = min(room, 1 << 18)  # brotli overshoots its limit, by up to as much again
    for position in range(0, len(body), step):
        piece = decoder.process(body[position : position + step], output_buffer_limit=most)
        while piece:
            yield piece
            piece = b"" if decoder.is_finished() else decoder.process(b"", output_buffer_limit=most)
        if decoder.is_finished():
            return
    raise EOFError


_DECODERS = {"gzip": _gzip, "x-gzip": _gzip, "deflate": _deflate, "br": _brotli, "zstd": _zstd}
