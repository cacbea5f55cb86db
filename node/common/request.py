"""What a script asks for."""

from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urlencode

import msgspec

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.urls import normalise
from ringcrawl.protocol.records import MAX_POST, MAX_URL

MAX_META = 2**16  # bytes of JSON
Form = Mapping[str, object] | Iterable[tuple[str, object]]


class Request:
    """A page to fetch. Requests with the same URL, method and body are one page, and are made once.

    `data` is a form, which GET puts in the query and POST in the body; a string is posted as it is. `json` is any
    value to post. `meta` is a dict of JSON values, and comes back as `page.meta`.
    """

    __slots__ = ("_meta", "_post", "method", "url")

    def __init__(
        self,
        url: str,
        method: str = "GET",
        data: Form | str | bytes | None = None,
        json: object = None,
        meta: Mapping[str, Any] | None = None,
    ) -> None:
        self.method = method.upper()
        if self.method not in ("GET", "POST"):
            raise RingcrawlError(f"a request's method is GET or POST, not {method!r}")
        if json is not None and (data is not None or self.method == "GET"):
            raise RingcrawlError('a request with json needs method="POST", and takes no data')
        form, self._post = _form(data), b""
        if json is not None:
            self._post = b"application/json\n" + _json(json, "json")
        elif self.method == "POST":
            self._post = b"application/x-www-form-urlencoded\n" + form
        elif form and isinstance(url, str):
            url = url.partition("#")[0]
            url += ("&" if "?" in url else "?") + form.decode()
        if not (isinstance(url, str) and (normal := normalise(url))):
            raise RingcrawlError(f"{url!r:.200} is no whole HTTP URL; for a link, use page.follow(href)")
        if not isinstance(meta, Mapping | None):
            raise RingcrawlError(f"a request's meta is a dict, not a {type(meta).__name__}")
        self.url, self._meta = normal, _json(dict(meta), "meta") if meta else b""
        for name, value, most in (
            ("URL", normal, MAX_URL),
            ("body", self._post, MAX_POST),
            ("meta", self._meta, MAX_META),
        ):
            if len(value) > most:
                raise RingcrawlError(f"a request's {name} may have at most {most:,} bytes")

    def __repr__(self) -> str:
        return f"<Request {self.method} {self.url}>"

    @property
    def meta(self) -> dict[str, Any]:
        """A copy, as the page will get it."""
        return msgspec.json.decode(self._meta or b"{}", type=dict[str, Any])


def stored(request: Request) -> tuple[str, bytes, bytes]:
    """Its URL, its `Page.post`, and its meta as JSON, or b"" without any."""
    return request.url, request._post, request._meta


def _form(data: Form | str | bytes | None) -> bytes:
    if data is None or isinstance(data, str | bytes):
        return data.encode() if isinstance(data, str) else data or b""
    pairs = data.items() if isinstance(data, Mapping) else data
    return urlencode([(name, "" if value is None else value) for name, value in pairs], doseq=True).encode()


def _json(value: object, name: str) -> bytes:
    try:
        return msgspec.json.encode(value)
    except (TypeError, ValueError) as error:
        raise RingcrawlError(f"a request's {name} may hold only JSON values: {error}") from None
