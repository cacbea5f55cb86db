"""Response heads, read as leniently as browsers read them. No I/O."""

import re
from dataclasses import dataclass

from ringcrawl.node.fetch.library import FetchError
from ringcrawl.node.store.response import header_fields
from ringcrawl.protocol.codes import ErrorCode

MAX_HEAD = 256 * 1024
_MAX_PREAMBLE = 4096  # stray bytes that may come before the status line

_STATUS = re.compile(rb"HTTP(?:/([0-9.]{0,8}))?[ \t]{1,16}([1-9][0-9][0-9])", re.IGNORECASE)
_END = re.compile(rb"\n\r{0,2}\n")
_FRAMING = {b"content-length", b"transfer-encoding", b"connection"}


@dataclass(slots=True)
class Head:
    raw: bytes
    status: int
    headers: list[tuple[bytes, bytes]]
    # A body that has no length and is not chunked ends when the connection does.
    length: int | None
    chunked: bool
    keep_alive: bool


class HeadReader:
    """Finds the final head in a stream, past any stray bytes and interim responses."""

    def __init__(self) -> None:
        self.received = 0
        # Once there is a head, the bytes that came after it.
        self.rest = b""

    def feed(self, data: bytes) -> Head | None:
        self.received += len(data)
        searched = len(self.rest) - 3
        self.rest += data
        while status := _STATUS.search(self.rest, 0, _MAX_PREAMBLE):
            end = _END.search(self.rest, max(status.end(), searched), status.start() + MAX_HEAD)
            if not end:
                break
            head = _parse(self.rest[status.start() : end.end()], status)
            self.rest, searched = self.rest[end.end() :], 0
            if head.status >= 200 or head.status == 101:
                return head
        if not status and len(self.rest) >= _MAX_PREAMBLE:
            raise self._not_http()
        if self.received > MAX_HEAD + _MAX_PREAMBLE:
            raise FetchError(ErrorCode.UNREACHABLE, f"the response's headers are longer than {MAX_HEAD // 1024} KiB")
        return None

    def finish(self) -> Head:
        """The stream ended before a blank line, which only a redirect can do without."""
        if not self.rest:
            raise FetchError(ErrorCode.UNREACHABLE, "the server closed the connection without answering")
        status = _STATUS.search(self.rest, 0, _MAX_PREAMBLE)
        if not status:
            raise self._not_http()
        head = _parse(self.rest[status.start() :], status)
        if head.status // 100 != 3 or not self.rest.endswith(b"\n") or b"location" not in dict(head.headers):
            raise FetchError(ErrorCode.UNREACHABLE, "the server closed the connection in the middle of its headers")
        self.rest = b""
        return head

    def _not_http(self) -> FetchError:
        return FetchError(ErrorCode.NOT_HTTP, f"the answer is not HTTP: it begins {repr(self.rest[:40])[1:]}")


def _parse(raw: bytes, status_line: re.Match[bytes]) -> Head:
    headers = header_fields(raw)
    framing: dict[bytes, list[bytes]] = {}
    for name, value in headers:
        if name in _FRAMING:
            framing.setdefault(name, []).extend(map(bytes.strip, value.lower().split(b",")))
    status = int(status_line[2])
    modern = (status_line[1] or b"") >= b"1.1"
    connection = framing.get(b"connection", ())
    keep_alive = b"close" not in connection and (modern or b"keep-alive" in connection) and status != 101
    if status in (101, 204, 304):
        return Head(raw, status, headers, length=0, chunked=False, keep_alive=keep_alive)
    if modern and b"chunked" in framing.get(b"transfer-encoding", ()):
        return Head(raw, status, headers, length=None, chunked=True, keep_alive=keep_alive)
    length = _length(framing.get(b"content-length", []))
    return Head(raw, status, headers, length=length, chunked=False, keep_alive=keep_alive and length is not None)


def _length(values: list[bytes]) -> int | None:
    """The one length that the valid Content-Length values agree on."""
    lengths = {int(value) for value in values if value.isdigit() and len(value) < 20}
    return lengths.pop() if len(lengths) == 1 else None
