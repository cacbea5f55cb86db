"""What a node needs to reach sites behind a login: credentials, certificates and a proxy.

It is no [crawl] setting, since those are copied and stored. Each node holds it in memory only.
"""

from functools import cache
from ipaddress import ip_address, ip_network

from msgspec import Struct

_network = cache(ip_network)


class GivenCookie(Struct, frozen=True):
    name: str
    value: str
    path: str = "/"
    expires: int = 0  # seconds since 1970; 0 is never

    def __repr__(self) -> str:
        return f"Cookie({self.name!r})"


class Login(Struct, frozen=True):
    """What is sent to one origin, and to no other."""

    origin: str
    headers: dict[str, str] = {}  # basic auth among them
    cookies: list[GivenCookie] = []

    @property
    def has_credentials(self) -> bool:
        """Whether it holds more than Accept headers, which only choose a language or a format."""
        return bool(self.cookies) or any(not name.lower().startswith("accept") for name in self.headers)

    def __repr__(self) -> str:
        return f"Login({self.origin!r})"


class Proxy(Struct, frozen=True):
    host: str
    port: int
    authorization: str = ""

    def __repr__(self) -> str:
        return f"Proxy({self.host!r}, {self.port})"

    def __str__(self) -> str:
        return f"the proxy {self.host} port {self.port}"


class Proxies(Struct, frozen=True):
    """One for each scheme."""

    http: Proxy | None = None
    https: Proxy | None = None
    # Host patterns, as `matches` reads them:
    bypass: list[str] = []
    resolves: list[str] = []  # may be asked for although this machine cannot resolve them
    seeds: set[str] = set()  # the hosts of seeds and logins, which are treated like `resolves`

    def of(self, secure: bool, host: str) -> Proxy | None:
        proxy = self.https if secure else self.http
        return proxy if proxy and not matches(host, self.bypass) else None


class Access(Struct, frozen=True, kw_only=True):
    logins: list[Login] = []
    ca: str = ""  # PEM certificates that are trusted besides the default ones
    proxy: Proxies | None = None

    def needs(self) -> list[str]:
        """What was given, in words that are safe to store and show."""
        logins = [f"a login for {login.origin}" for login in self.logins if login.has_credentials]
        return logins + ["a CA"] * bool(self.ca) + ["a proxy"] * bool(self.proxy)


def matches(host: str, patterns: list[str]) -> bool:
    """A pattern is a name, `*.domain` for the hosts below a domain, `*`, or a range of hosts written as addresses."""
    host = host.removesuffix(".")
    if ":" in host or host.rpartition(".")[2].isdigit():
        address = ip_address(host)
        return any(pattern == "*" or ("/" in pattern and address in _network(pattern)) for pattern in patterns)
    return any(host.endswith(pattern[1:]) if pattern[0] == "*" else host == pattern for pattern in patterns)
