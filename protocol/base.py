"""What all messages have in common. Each is tagged with the name of its class, in lower case."""

from msgspec import Struct


class Message(Struct, frozen=True, array_like=True, tag=str.lower):
    pass
