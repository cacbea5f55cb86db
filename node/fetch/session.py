"""A login in use: what it adds to its origin's requests, and what must not be kept of the answers."""

import base64
import math
import re
from collections.abc import Sequence

from ringcrawl.node.common.compression import inflate
from ringcrawl.node.common.urls import hostname
from ringcrawl.node.config.access import Login
from ringcrawl.node.fetch.cookies import Cookie, Jar
from ringcrawl.node.fetch.library import httpx
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.fetch.secrets import blank, spellings
from ringcrawl.protocol.codes import ErrorCode

_ROOM = 8  # its jar's limits, as a multiple of an ordinary jar's
_MOST_RENEWED = 32  # secret cookie values that the site has set, and that are still blanked
_DOMAIN = re.compile(r";\s*domain\s*=[^;]*", re.IGNORECASE)
_SECRET_NAME = re.compile(r"auth|token|key|secret|pass|sess|sid(?!e)|login|logged|jwt|remember|identity|[cx]srf", re.I)
_RANDOM = re.compile(r"[A-Za-z0-9]{26,}")  # longer than the ids and slugs that a site's links hold
_CSRF_NAME = re.compile(r"[cx]srf|forgery|RequestVerification", re.IGNORECASE)
_SET_COOKIE = re.compile(r"^([^=;]*=)?[^;]*")
# Headers that are needed to read a response, or that hold links. They are blanked only as far as a body is.
_MEANINGFUL = re.compile(r"content-|(?:transfer-encoding|location|refresh|link|x-robots-tag|retry-after|date)$")


class Session:
    """Has a jar of its own, because a host's ordinary one serves all its ports and schemes."""

    def __init__(self, login: Login) -> None:
        self._headers = [(name.encode(), value.encode()) for name, value in login.headers.items()]
        self.names = {b"cookie", *(name.lower() for name, _ in self._headers)}
        self._jar = Jar(_ROOM)
        given = [*login.headers.values(), *(cookie.value for cookie in login.cookies)]
        self._given = {cookie.name for cookie in login.cookies if _is_secret(cookie.name, cookie.value)}
        secrets = [cookie.value for cookie in login.cookies if cookie.name in self._given]
        for name, value in login.headers.items():
            if _is_secret(name, value):
                secrets += _parts(value)
        self._in_heads = spellings((*given, *secrets))
        self._in_bodies = spellings(filter(_is_distinct, secrets))
        self._renewed: dict[bytes, None] = {}  # the oldest first
        host = hostname(f"{login.origin}/").removesuffix(".")
        self._jar.add(
            Cookie(host, each.path, _as_sent(each.name), _as_sent(each.value), each.expires or math.inf)
            for each in login.cookies
        )

    def headers(self, usual: httpx.Headers) -> httpx.Headers:
        return httpx.Headers([*(field for field in usual.raw if field[0].lower() not in self.names), *self._headers])

    def cookies(self, shared: Sequence[Cookie]) -> list[Cookie]:
        """Its own, and those of the domain's that have other names."""
        own = list(self._jar.cookies.values())
        names = {cookie.name for cookie in own}
        return own + [cookie for cookie in shared if cookie.name not in names]

    def store_cookies(self, url: str, lines: list[str]) -> list[Cookie]:
        """Domain attributes are dropped, so cookies stay with this origin and a renewed one replaces the given one."""
        received = self._jar.read(url, [_DOMAIN.sub("", line) for line in lines])
        for cookie in received:
            name, value = cookie.name, cookie.value.strip('"')
            if _CSRF_NAME.search(name):  # the site's own CSRF token is no login, and its links and scripts need it
                continue
            if (_SECRET_NAME.search(name) or name in self._given) and _is_distinct(value):
                self._renewed.pop(secret := value.encode("latin-1"), None)
                self._renewed[secret] = None
        self._renewed = dict.fromkeys(list(self._renewed)[-_MOST_RENEWED:])
        self._jar.add(received)
        return received

    def redact(self, response: Response, limit: int) -> None:
        """Blank the cookies that a response sets, and the credentials that it echoes. `limit` is the body's."""
        secrets = [*self._in_bodies, *self._renewed]
        headers = [(name, self._field(name, value, secrets)) for name, value in response.headers]
        if secrets and response.body:
            encoding = ", ".join(response.all("content-encoding"))
            # One byte over the limit lets the parser see that the body is too large.
            plain = inflate(response.body, encoding, limit + 1)[0]
            if (blanked := blank(plain, secrets)) != plain:
                response.body = blanked
                if encoding:
                    headers = [field for field in headers if field[0] not in ("content-encoding", "content-length")]
        secrets += self._in_heads
        if response.code is ErrorCode.NOT_HTTP:
            response.error = "the answer is not HTTP"  # what it began with may be a part of a secret
        if headers != response.headers:
            fields = "".join(f"{name}: {value}\r\n" for name, value in headers).encode("latin-1")
            response.head = b"%b\r\n%b\r\n" % (blank(response.head.splitlines()[0], secrets), fields)
            response.headers = headers
        elif response.head:
            line, end, fields = response.head.partition(b"\n")
            response.head = blank(line, secrets) + end + fields

    def _field(self, name: str, value: str, secrets: list[bytes]) -> str:
        if name in ("set-cookie", "set-cookie2"):
            value = _SET_COOKIE.sub(r"\1***", value)
        elif not _MEANINGFUL.match(name):
            if name.encode("latin-1") in self.names or (_SECRET_NAME.search(name) and name != "www-authenticate"):
                return "***"
            secrets = secrets + self._in_heads
        return blank(value.encode("latin-1"), secrets).decode("latin-1")


def _parts(value: str) -> list[str]:
    """The secrets in a header's value: what follows its scheme, and the password of basic auth."""
    scheme, _, token = value.partition(" ")
    if scheme.lower() == "basic":
        try:
            return [token, base64.b64decode(token).decode().partition(":")[2]]
        except ValueError:
            pass
    return [token or value]


def _is_distinct(secret: str) -> bool:
    """Blanking a word or a short number would damage pages, and so give it away."""
    return len(secret) >= (16 if secret.isalpha() or secret.isdigit() else 8)


def _is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name)) or any(not run.isalpha() for run in _RANDOM.findall(value))


def _as_sent(text: str) -> str:
    return text.encode().decode("latin-1")
