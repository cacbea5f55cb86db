"""The outcome of one request."""

import re
import time
from collections.abc import Sequence
from datetime import UTC

import msgspec

from ringcrawl.node.common.addresses import Address
from ringcrawl.node.config.access import Proxy
from ringcrawl.node.fetch.cookies import Cookie
from ringcrawl.protocol.codes import ErrorCode

GATEWAY = (502, 503, 504)  # what a proxy answers when it cannot reach a site
_SECONDS = re.compile(r"[0-9]+(\.[0-9]*)?")
_ESCAPES = {byte: f"%{byte:02X}" for byte in range(0x80, 0x100)}
_LISTED = re.compile(r'(?:[^,"]|"[^"]*"?)+')
_LONGEST_WAIT = 1e9


class Response(msgspec.Struct):
    """A response, or as much of it as arrived. `code` and `error` are set together."""

    status: int | None = None
    # The status line, the headers and the blank line, exactly as received unless they held a login's secrets.
    head: bytes = b""
    # Lower-case names; values decoded as Latin-1.
    headers: list[tuple[str, str]] = []
    # Free of chunk framing, but still content-encoded.
    body: bytes = b""
    # The request as it was sent, without credentials.
    request: bytes = b""
    seconds: float = 0.0  # from sending the request to the body's last byte
    code: ErrorCode | None = None
    error: str | None = None
    detail: int = 0  # see `ErrorCode`
    new_cookies: bool = False  # a cookie was added, removed or changed
    first_cookies: bool = False  # a cookie was added
    sent_cookies: bool = False
    domain_cookies: Sequence[Cookie] = ()  # those that it sets for a whole domain, which are the caller's to keep
    # The way that the request went, or was to go:
    proxy: Proxy | None = None
    address: Address | None = None  # the site's, if this machine could tell it
    lost: bool = False  # no connection was made, nor was one refused

    def header(self, name: str) -> str | None:
        """The first value of a header; but of Content-Type the last, as in browsers."""
        name = name.lower()
        if name == "content-type":
            return _content_type(self.all(name))
        for key, value in self.headers:
            if key == name:
                return value
        return None

    def all(self, name: str) -> list[str]:
        name = name.lower()
        return [value for key, value in self.headers if key == name]

    @property
    def length(self) -> int | None:
        """Content-Length, if it is a plausible number."""
        value = self.header("content-length") or ""
        return int(value) if value.isascii() and value.isdigit() and len(value) < 19 else None

    @property
    def location(self) -> str | None:
        """The Location header, unresolved, with raw non-ASCII bytes percent-encoded. An empty one is None."""
        value = self.header("location")
        return value.translate(_ESCAPES) if value else None

    @property
    def retry_after(self) -> float | None:
        """Seconds that the server asks us to wait. A date is measured by the server's own clock, if it tells it."""
        value = self.header("retry-after")
        if value is None:
            return None
        if _SECONDS.fullmatch(value):
            return min(float(value), _LONGEST_WAIT)
        then = _timestamp(value)
        if then is None:
            return None
        now = _timestamp(self.header("date") or "")
        return max(0.0, then - (time.time() if now is None else now))


def _content_type(values: list[str]) -> str | None:
    """The last value that names a type. One without a charset does not displace the same type with one."""
    if len(values) == 1 and "," not in values[0]:
        return values[0]
    best, best_type = values[0] if values else None, ""
    for value in (part.strip() for line in values for part in _LISTED.findall(line)):
        kind = value.partition(";")[0].strip().lower()
        if "/" in kind and kind != "*/*" and (kind != best_type or "charset" in value.lower()):
            best, best_type = value, kind
    return best


def _timestamp(date: str) -> float | None:
    from email.utils import parsedate_to_datetime  # 10 ms to import, and seldom needed

    try:
        moment = parsedate_to_datetime(date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
