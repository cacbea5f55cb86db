"""zstd for what the store keeps."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["pack", "unpack", "zstd"]

_SHORT = 2000  # bytes, below which a Huffman table takes half the time and saves little
_compressor, _quick = zstd.ZstdCompressor(level=1), zstd.ZstdCompressor(level=-1)


def pack(data: bytes) -> bytes:
    return (_quick if len(data) < _SHORT else _compressor).compress(data, zstd.ZstdCompressor.FLUSH_FRAME)


def unpack(data: bytes) -> bytes:
    # `pack` makes one frame, so the loop in `zstd.decompress`, which costs as much as a small frame, is not needed.
    decompressor = zstd.ZstdDecompressor()
    unpacked = decompressor.decompress(data)
    if not decompressor.eof:
        raise zstd.ZstdError("stored data is cut off")
    return unpacked
