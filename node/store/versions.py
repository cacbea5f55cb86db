"""A page's earlier versions. They travel in the body of its latest result, so they are copied as that is."""

import msgspec

from ringcrawl.protocol.records import Body, Result, Version

_decode = msgspec.msgpack.Decoder(list[Version]).decode


def first_fetched_at(result: Result) -> int:
    return result.first_at or result.fetched_at


def seen_at(result: Result) -> int:
    """When the page was first seen as it is now, noise aside; 0 if it has never answered."""
    return result.changed_at or first_fetched_at(result)


def stored_at(result: Result) -> int:
    """When the page last gave a response that differed in any way."""
    return max(result.fetched_at, result.changed_at)


def earlier(body: Body | None) -> list[Version]:
    """The latest first."""
    return _decode(body.earlier) if body and body.earlier else []


def pack_versions(versions: list[Version]) -> bytes:
    return msgspec.msgpack.encode(versions) if versions else b""
