"""A cookie jar for each site that has set a cookie, in bounded memory."""

from collections import OrderedDict
from http.cookiejar import Cookie, CookieJar, DefaultCookiePolicy

from node.fetch.library import httpx

MAX_JARS = 5000
MAX_COOKIES = 50
MAX_COOKIE_SIZE = 4096
MAX_JAR_SIZE = 16 * 1024

# Gives every byte a character, as Latin-1 does, but turns no byte of UTF-8 into a space that the jar would strip.
_BYTES = "cp437"
_POLICY = DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain)


class Jars:
    def __init__(self, room: int = 1) -> None:
        """`room` multiplies the limits of each jar."""
        self._room = room
        # The least recently used first.
        self._jars: OrderedDict[str, httpx.Cookies] = OrderedDict()

    def add_header(self, site: str, url: str, request: httpx.Request) -> bool:
        """Give the request its cookies, and say whether it has any."""
        cookies = self._jars.get(site)
        if cookies is None:
            return False
        self._jars.move_to_end(site)
        probe = _probe(url)
        cookies.set_cookie_header(probe)
        if value := probe.headers.get("cookie"):
            request.headers.encoding = _BYTES
            request.headers["Cookie"] = value
        return bool(value)

    def store(self, site: str, url: str, values: list[str]) -> tuple[bool, bool]:
        """Take in a response's Set-Cookie values. Returns whether the jar changed, and whether it gained a name."""
        cookies = self._jars.pop(site, None) or httpx.Cookies(CookieJar(_POLICY))
        before = set(map(_identity, cookies.jar))
        longest, most = MAX_COOKIE_SIZE * self._room, MAX_COOKIES * self._room
        fields = [(b"set-cookie", value.encode("latin-1")) for value in values if len(value) <= longest]
        response = httpx.Response(200, headers=fields[-most:], stream=httpx.ByteStream(b""), request=_probe(url))
        response.headers.encoding = _BYTES
        cookies.extract_cookies(response)
        after = set(map(_identity, cookies.jar))
        changed = after != before
        if changed:
            cookies = _trimmed(sorted(cookies.jar, key=lambda cookie: _identity(cookie) not in before), self._room)
        if cookies:
            self._jars[site] = cookies
            if len(self._jars) > MAX_JARS:
                self._jars.popitem(last=False)
        return changed, changed and not {each[:3] for each in after} <= {each[:3] for each in before}


def _probe(url: str) -> httpx.Request:
    """A request with what the jar looks at: the scheme, the host and the path."""
    request = httpx.Request("GET", url.partition("?")[0][:MAX_COOKIE_SIZE], stream=httpx.ByteStream(b""))
    request.headers.encoding = _BYTES
    return request


def _identity(cookie: Cookie) -> tuple[str, str, str, str]:
    return cookie.domain, cookie.path, cookie.name, cookie.value or ""


def _trimmed(cookies: list[Cookie], room: int) -> httpx.Cookies:
    """A new jar with as many of the last cookies as fit. An old jar would keep an entry for every path it has seen."""
    cookies = cookies[-MAX_COOKIES * room :]
    sizes = [sum(map(len, _identity(cookie))) for cookie in cookies]
    while sum(sizes) > MAX_JAR_SIZE * room:
        del cookies[0], sizes[0]
    jar = CookieJar(_POLICY)
    for cookie in cookies:
        jar.set_cookie(cookie)
    return httpx.Cookies(jar)
