"""What passes between the pool and a worker: msgpack, each message behind its length."""

import struct

import msgspec

HEADER = struct.Struct("<Q")
READY = HEADER.pack(0)  # a worker's first message
OUT_OF_MEMORY = 12  # a worker's exit status

_encoder = msgspec.msgpack.Encoder()


def frame(message: msgspec.Struct) -> bytearray:
    data = bytearray(HEADER.size)
    _encoder.encode_into(message, data, HEADER.size)
    HEADER.pack_into(data, 0, len(data) - HEADER.size)
    return data
