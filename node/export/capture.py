"""A stored response as an HTTP message that replay tools can read. A well-formed one stays as it was received."""

import re
from typing import NamedTuple

from ringcrawl.node.common.compression import inflate
from ringcrawl.node.common.kinds import LARGEST
from ringcrawl.node.frontier.results import cut_at
from ringcrawl.node.store.response import StoredResponse
from ringcrawl.protocol.codes import ErrorCode
from ringcrawl.protocol.records import Body, Outcome, Result

_STATUS = re.compile(rb"HTTP(?:/(1\.[01])|/[0-9.]*+)?[ \t]++(\d{3})\d*+[ \t]?(.*)", re.IGNORECASE | re.DOTALL)
_FOLD = re.compile(rb"\r?\n[ \t]++")
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_FIELD = re.compile(rb"[ \t]*+([\w!#$%&'*+.^`|~-]++)[ \t]*+:(.*)")
_READABLE = ("", "gzip", "deflate")  # the content encodings that every reader undoes
_SET_ASIDE = b"X-Crawler-"  # before a header that no longer describes the payload


class Capture(NamedTuple):
    head: bytes
    payload: bytes
    truncated: str  # why the payload is not whole, in WARC's words


def capture(result: Result, body: Body) -> Capture:
    status_line, _, rest = body.head.partition(b"\n")
    lines = _CONTROL.sub(b" ", _FOLD.sub(b" ", rest)).splitlines()
    fields = [(match[1], match[2]) for line in lines if (match := _FIELD.match(line))]
    lengths = {value.strip() for name, value in fields if name.lower() == b"content-length"}
    chunked = any(name.lower() == b"transfer-encoding" for name, _ in fields)
    payload = StoredResponse(body).payload
    truncated = _truncation(result, len(payload), set() if chunked else lengths)

    stale = {b"transfer-encoding"}
    if body.encoding.lower() not in _READABLE:
        decoded, error = inflate(payload, body.encoding, LARGEST)
        if not error or (truncated and 0 < len(decoded) < LARGEST):
            payload = decoded
            stale.add(b"content-encoding")
    length = b"%d" % len(payload)
    restate = result.status not in (101, 204, 304) and (chunked or bool(lengths - {length}))
    if restate:
        stale.add(b"content-length")
    lines = [(_SET_ASIDE if name.lower() in stale else b"") + name + b":" + value for name, value in fields]
    lines += [b"Content-Length: " + length] if restate else []
    return Capture(b"\r\n".join([_status_line(status_line, result.status), *lines, b"", b""]), payload, truncated)


def _status_line(line: bytes, status: int) -> bytes:
    match = _STATUS.match(_CONTROL.sub(b" ", line.partition(b"\r")[0]))
    version, reason = (match[1], match[3]) if match else (None, b"")
    return b"HTTP/%s %d %s" % (version or b"1.0", status, reason)


def _truncation(result: Result, size: int, lengths: set[bytes]) -> str:
    if 0 < cut_at(result) <= size and lengths != {b"%d" % size}:
        return "length"
    if result.outcome == Outcome.FETCHED and not result.final:
        return "time" if result.code == ErrorCode.TIMEOUT else "disconnect"
    # Of an error page or a redirect, the result does not tell how its body ended.
    promised = [int(length) for length in lengths if length.isdigit() and len(length) < 20]
    return "unspecified" if len(promised) == 1 and size < promised[0] and result.status not in (101, 204, 304) else ""
