"""The three ways in which a body ends. No I/O.

`feed` takes bytes from the connection and returns those of the body. It is called until `done`, or until
`error` is set. `exact` says that the stream stands at the start of the next response.
"""

import re

from ringcrawl.node.fetch.head import Head

_SIZE = re.compile(rb"\s*(?:0[xX])?([0-9a-fA-F]+)[ \t\r]*(?:;[^\n]*)?\n")
_TRAILERS = re.compile(rb"(?:[^\r\n]+\r?\n)*\r?\n")
_MAX_SIZE_LINE = 4096


class UntilClose:
    done = False
    exact = False
    error: str | None = None

    def feed(self, data: bytes) -> bytes:
        return data

    def finish(self, broken: bool) -> None:
        """The connection has ended, by a reset or the like if `broken`."""
        if broken:
            self.error = "the connection broke"
        else:
            self.done = True


class Counted(UntilClose):
    def __init__(self, length: int) -> None:
        self._length = self._missing = length

    def feed(self, data: bytes) -> bytes:
        body = data[: self._missing]
        self.exact = len(data) == self._missing
        self._missing -= len(body)
        self.done = not self._missing
        return body

    def finish(self, broken: bool) -> None:
        self.error = f"the connection closed after {self._length - self._missing:,} of {self._length:,} bytes"


class Chunked(UntilClose):
    def __init__(self) -> None:
        self._missing = 0
        self._line = b""

    def feed(self, data: bytes) -> bytes:
        data, self._line = self._line + data, b""
        parts = []
        at = 0
        while at < len(data):
            if self._missing:
                parts.append(part := data[at : at + self._missing])
                self._missing -= len(part)
                at += len(part)
            elif size := _SIZE.match(data, at, at + _MAX_SIZE_LINE):
                self._missing, at = int(size[1], 16), size.end()
                if not self._missing:
                    self.done, self.exact = True, bool(_TRAILERS.fullmatch(data, at))
                    break
            else:
                self._line = data[at:]
                if len(self._line) >= _MAX_SIZE_LINE or b"\n" in self._line.lstrip():
                    self.error = "its chunked encoding is broken"
                break
        return b"".join(parts)

    def finish(self, broken: bool) -> None:
        if self._line.strip() == b"0":
            self.done = True
        else:
            self.error = "the connection closed before the last chunk"


def framing_of(head: Head) -> UntilClose:
    if head.chunked:
        return Chunked()
    return UntilClose() if head.length is None else Counted(head.length)
