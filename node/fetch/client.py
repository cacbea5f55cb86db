"""One request at a time for each caller. Delays, retries, redirects and robots.txt are the caller's."""

import asyncio
import re
import time
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from typing import Literal, cast

from ringcrawl.node.common import urls
from ringcrawl.node.common.addresses import Network
from ringcrawl.node.common.compression import inflate
from ringcrawl.node.config.access import Access, Login
from ringcrawl.node.fetch.cookies import Cookie, Jars, cookie_header, news
from ringcrawl.node.fetch.library import FetchError, httpx
from ringcrawl.node.fetch.pool import ConnectionPool
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.fetch.session import Session
from ringcrawl.node.fetch.transport import DNS, Terms, Transport
from ringcrawl.protocol.codes import ErrorCode

_NO_BODY = httpx.ByteStream(b"")
_TOKEN, _LINE_END = re.compile("[A-Z]+"), re.compile(rb"[\r\n\0]")
_FRAMING = (b"content-encoding", b"content-length", b"transfer-encoding")
_START = 4096  # bytes of a body that tell its type

# Given a response's head and the start of its body, the most bytes to read; 0 skips the body.
Sizer = Callable[[Response, bytes], int]
Credentials = Literal["all", "cookies", "none"]  # how much of a login goes with a request


class Client:
    """Keeps at most `connections` open, and at most `per_address` to one IP address, idle ones included.

    It goes on with the `sessions` of the client that it replaces.
    """

    def __init__(
        self,
        connections: int,
        per_address: int,
        access: Access | None = None,
        sessions: dict[str, Session] | None = None,
    ) -> None:
        self._pool = ConnectionPool(connections, per_address)
        access = access or Access()
        self._transport = Transport(self._pool, access)
        self._given = {login.origin: login for login in access.logins}
        self.sessions = {login.origin: Session(login) for login in access.logins} if sessions is None else sessions
        self._jars = Jars()

    @property
    def parked(self) -> int:
        """How many requests are waiting for a connection slot at their IP address."""
        return self._pool.parked

    async def get(
        self,
        url: str,
        *,
        jar: str,
        user_agent: str,
        timeout: float,
        max_size: int,
        networks: Sequence[Network],
        trusted: bool,
        cleared: Callable[[], bool],
        only: Sequence[Network] = (),
        sizer: Sizer | None = None,
        extra: dict[str, str] | None = None,
        credentials: Credentials = "all",
        shared: Sequence[Cookie] = (),
        post: bytes = b"",
    ) -> Response:
        """Fetch a normalised URL. Whatever goes wrong is told in the response, with all that had arrived.

        `jar` names the cookie jar. `timeout` covers all but the wait for a connection slot. The guard admits public
        addresses and those in `networks`, or any if `trusted`. `cleared` may withdraw the request just before
        connecting or sending. A `sizer` overrides `max_size`; if that is 0, no body is read at all.

        A login is used for its own origin, as far as `credentials` says, and the response holds none of it.
        `shared` are the cookies of the URL's domain, and `post` is as in `Page`.
        """
        response = Response()
        pieces: list[bytes] = []
        terms = Terms(networks, trusted, cleared, asyncio.timeout(timeout), only)
        origin = urls.origin(url)
        session = self.sessions.get(origin)
        active = None if credentials == "none" else session
        try:
            base, headers = _template(origin, user_agent)
            if extra:
                headers = headers.copy()
                headers.update(extra)
            headers = active.headers(headers) if active and credentials == "all" else headers
            cookies = active.cookies(shared) if active else [] if session else [*self._jars.cookies(jar), *shared]
            if cookies and (line := cookie_header(url, cookies)):
                headers, response.sent_cookies = httpx.Headers([*headers.raw, (b"Cookie", line)]), True
            extensions = {"target": urls.target(url).encode("ascii"), "terms": terms}
            request = httpx.Request("GET", base, headers=headers, stream=_NO_BODY, extensions=extensions)
            if post:
                request = _posting(request, post)
            async with terms.deadline:
                answer = await self._transport.handle_async_request(request)
                try:
                    _take_head(answer, response)
                    if (lines := response.all("set-cookie")) and (active or not session):
                        received = active.store_cookies(url, lines) if active else self._jars.store(jar, url, lines)
                        response.new_cookies, response.first_cookies = news(cookies, received)
                        response.domain_cookies = [cookie for cookie in received if cookie.wide]
                    await _read(answer, response, pieces, max_size, sizer)
                finally:
                    await answer.aclose()
        except FetchError as error:
            response.code, response.error, response.detail = error.code, str(error), error.detail
        except TimeoutError:
            response.code = ErrorCode.DNS if terms.awaiting is DNS else ErrorCode.TIMEOUT
            response.error = f"timeout after {timeout:g} s, waiting for {terms.awaiting}"
        except Exception as error:
            response.code = ErrorCode.UNREACHABLE if response.status is None else ErrorCode.CUT_OFF
            response.error = f"the fetch failed: {type(error).__name__}: {error}"
        response.body = b"".join(pieces)
        response.proxy, response.address, response.lost = terms.proxy, terms.address, terms.lost
        response.request, response.seconds = terms.sent, terms.sent_at and time.monotonic() - terms.sent_at
        if active or response.sent_cookies:
            response.request = _without(terms.sent, active.names if active else (b"cookie",))
        if session:
            session.redact(response, sizer(response, response.body[:_START]) if sizer and pieces else max_size)
        return response

    async def exchange(self, request: httpx.Request, terms: Terms, max_size: int) -> httpx.Response:
        """For an httpx client of the user's, which has its own cookies. The response is read and decoded."""
        if (url := urls.normalise(str(request.url))) is None:
            raise httpx.UnsupportedProtocol(f"{request.url} is no HTTP URL")
        given = self._given.get(urls.origin(url))
        headers = httpx.Headers(given.headers if given else None)
        headers.update(request.headers)
        headers.pop("transfer-encoding", None)
        if request.content:
            headers["Content-Length"] = str(len(request.content))
        if not _TOKEN.fullmatch(request.method) or any(_LINE_END.search(b"".join(field)) for field in headers.raw):
            raise httpx.LocalProtocolError("the request's method or headers are not valid HTTP")
        extensions = {"target": request.url.raw_path, "terms": terms}
        ours = httpx.Request(
            request.method, request.url, headers=headers, content=request.content, extensions=extensions
        )
        head, pieces = Response(), list[bytes]()
        try:
            async with terms.deadline:
                answer = await self._transport.handle_async_request(ours)
                try:
                    if request.method != "HEAD":
                        await _read(answer, head, pieces, max_size, None)
                finally:
                    await answer.aclose()
        except TimeoutError:
            raise httpx.TimeoutException(f"timeout, waiting for {terms.awaiting}") from None
        body, _ = inflate(b"".join(pieces), answer.headers.get("content-encoding", ""), max_size)
        fields = [field for field in answer.headers.raw if field[0] not in _FRAMING]
        return httpx.Response(answer.status_code, headers=fields, content=body)

    def log_in(self, login: Login) -> None:
        given = self._given.get(login.origin) or Login(login.origin)
        headers = {name.lower(): value for name, value in (*given.headers.items(), *login.headers.items())}
        self.sessions[login.origin] = Session(Login(login.origin, headers, [*given.cookies, *login.cookies]))

    def tidy(self) -> None:
        """Close the connections that have been idle for too long."""
        self._pool.tidy()

    async def close(self) -> None:
        """Close the idle connections. A get that is still running closes its own when it ends."""
        await self._transport.aclose()


def _take_head(answer: httpx.Response, response: Response) -> None:
    response.status = answer.status_code
    response.head = answer.extensions["head"]
    response.headers = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in answer.headers.raw]


def _posting(request: httpx.Request, post: bytes) -> httpx.Request:
    content_type, _, body = post.partition(b"\n")
    headers = request.headers.copy()
    headers["Content-Type"] = " ".join(content_type.decode("latin-1").split())
    if content_type == b"application/json" and headers["Accept"].startswith("text/html"):
        headers["Accept"] = "application/json, */*;q=0.8"
    return httpx.Request("POST", request.url, headers=headers, content=body, extensions=request.extensions)


def _without(request: bytes, names: Collection[bytes]) -> bytes:
    head, end, body = request.partition(b"\r\n\r\n")
    return (
        b"\r\n".join(line for line in head.split(b"\r\n") if line.partition(b":")[0].lower() not in names) + end + body
    )


async def _read(answer: httpx.Response, head: Response, pieces: list[bytes], limit: int, sizer: Sizer | None) -> None:
    stream, size = aiter(cast(httpx.AsyncByteStream, answer.stream)), 0
    if sizer:
        while size < _START and (piece := await anext(stream, b"")):
            pieces.append(piece)
            size += len(piece)
        limit = sizer(head, b"".join(pieces))
    if not limit:
        pieces.clear()
        raise FetchError(ErrorCode.SKIPPED, "")
    while size <= limit and (piece := await anext(stream, b"")):
        pieces.append(piece)
        size += len(piece)
    if size > limit:
        pieces[:] = [b"".join(pieces)[:limit]]
        raise FetchError(ErrorCode.TOO_LARGE, f"the body is larger than max_size ({limit:,} bytes)", limit)


@lru_cache(maxsize=16384)
def _template(origin: str, user_agent: str) -> tuple[httpx.URL, httpx.Headers]:
    """What all requests to an origin share. Whole URLs bypass httpx.URL, which is slow and re-encodes them."""
    url = httpx.URL(origin)
    headers = [
        (b"Host", url.netloc),
        (b"User-Agent", " ".join(user_agent.split()).encode()),
        (b"Accept", b"text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"),
        (b"Accept-Encoding", b"gzip, deflate, br, zstd"),
    ]
    return url, httpx.Headers(headers)
