"""A login in use: what it adds to its origin's requests, and what must not be kept of the answers."""

import base64
import re
import time
from collections.abc import Iterable
from urllib.parse import quote, unquote

from node.access import Login
from node.fetch.cookies import Jars
from node.fetch.library import httpx
from node.fetch.response import Response
from node.parse.compression import inflate
from protocol.codes import ErrorCode

_ROOM = 8  # times that of an ordinary jar
_MOST_RENEWED = 32
_DOMAIN = re.compile(r";\s*domain\s*=[^;]*", re.IGNORECASE)
_SECRET_NAME = re.compile(r"auth|token|key|secret|pass|sess|sid(?!e)|login|logged|jwt|remember|identity|[cx]srf", re.I)
_CSRF_NAME = re.compile(r"[cx]srf|forgery|RequestVerification", re.IGNORECASE)
_SET_COOKIE = re.compile(r"^([^=;]*=)?[^;]*")
# Headers by which a response is read, or that lead on. They lose only what a body would.
_MEANINGFUL = re.compile(r"content-|(?:transfer-encoding|location|refresh|link|x-robots-tag|retry-after|date)$")


class Session:
    """Has a jar of its own, because a site's ordinary one serves all its ports and schemes."""

    def __init__(self, login: Login) -> None:
        self._headers = [(name.encode(), value.encode()) for name, value in login.headers.items()]
        self.names = {b"cookie", *(name.lower() for name, _ in self._headers)}
        self._jar = Jars(_ROOM)
        given = [*login.headers.values(), *(cookie.value for cookie in login.cookies)]
        secrets = [cookie.value for cookie in login.cookies if _SECRET_NAME.search(cookie.name)]
        for name, value in login.headers.items():
            if _SECRET_NAME.search(name):
                secrets += _parts(value)
        self._in_heads = _spellings(text for text in (*given, *secrets) if len(text) >= 6)
        self._in_bodies = _spellings(filter(_is_distinct, secrets))
        self._renewed: dict[bytes, None] = {}  # the oldest first
        lines = (
            f"{each.name}={each.value}; Path={each.path}"
            + (f"; Max-Age={each.expires - int(time.time())}" if each.expires else "")
            for each in login.cookies
        )
        self._jar.store("", login.origin + "/", [line.encode().decode("latin-1") for line in lines])

    def headers(self, usual: httpx.Headers) -> httpx.Headers:
        return httpx.Headers([*(field for field in usual.raw if field[0].lower() not in self.names), *self._headers])

    def add_cookies(self, url: str, request: httpx.Request) -> bool:
        return self._jar.add_header("", url, request)

    def store_cookies(self, url: str, values: list[str]) -> tuple[bool, bool]:
        """Within one origin a cookie's domain says nothing, and without it a renewed one replaces the given one."""
        for name, _, value in (line.partition(";")[0].partition("=") for line in values):
            if _CSRF_NAME.search(name):  # the site's own CSRF token is no login, and its links and scripts need it
                continue
            if _SECRET_NAME.search(name) and _is_distinct(value := value.strip(' "')):
                self._renewed.pop(secret := value.encode("latin-1"), None)
                self._renewed[secret] = None
        self._renewed = dict.fromkeys(list(self._renewed)[-_MOST_RENEWED:])
        return self._jar.store("", url, [_DOMAIN.sub("", value) for value in values])

    def redact(self, response: Response, limit: int) -> None:
        """Blank the cookies that a response sets, and the credentials that it echoes. `limit` is the body's."""
        secrets = [*self._in_bodies, *self._renewed]
        headers = [(name, self._field(name, value, secrets)) for name, value in response.headers]
        if secrets and response.body:
            encoding = ", ".join(response.all("content-encoding"))
            # One byte over the limit lets the parser see that the body is too large.
            plain = inflate(response.body, encoding, limit + 1)[0]
            if (blanked := _blank(plain, secrets)) != plain:
                response.body = blanked
                if encoding:
                    headers = [field for field in headers if field[0] not in ("content-encoding", "content-length")]
        secrets += self._in_heads
        if response.code is ErrorCode.NOT_HTTP:
            response.error = "the answer is not HTTP"  # what it began with may be a part of a secret
        if headers != response.headers:
            fields = "".join(f"{name}: {value}\r\n" for name, value in headers).encode("latin-1")
            response.head = b"%b\r\n%b\r\n" % (_blank(response.head.splitlines()[0], secrets), fields)
            response.headers = headers
        elif response.head:
            line, end, fields = response.head.partition(b"\n")
            response.head = _blank(line, secrets) + end + fields

    def _field(self, name: str, value: str, secrets: list[bytes]) -> str:
        if name in ("set-cookie", "set-cookie2"):
            value = _SET_COOKIE.sub(r"\1***", value)
        elif not _MEANINGFUL.match(name):
            if name.encode("latin-1") in self.names or (_SECRET_NAME.search(name) and name != "www-authenticate"):
                return "***"
            secrets = secrets + self._in_heads
        return _blank(value.encode("latin-1"), secrets).decode("latin-1")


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


def _spellings(texts: Iterable[str]) -> list[bytes]:
    forms = {form for text in texts for form in (text, text.strip('"'), quote(text, safe=""), unquote(text))}
    return sorted((form.encode() for form in forms if len(form) >= 6), key=len, reverse=True)


def _blank(data: bytes, secrets: list[bytes]) -> bytes:
    """The length stays, since headers and file formats count bytes."""
    for secret in secrets:
        data = data.replace(secret, b"*" * len(secret))
    return data
