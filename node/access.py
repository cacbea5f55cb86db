"""What a node needs to reach sites behind a login: credentials, certificates and a proxy.

It is no [crawl] setting, since those are copied and stored. Each node holds it in memory only.
"""

from msgspec import Struct


class Cookie(Struct, frozen=True):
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
    cookies: list[Cookie] = []

    def __repr__(self) -> str:
        return f"Login({self.origin!r})"


class Proxy(Struct, frozen=True):
    host: str
    port: int
    authorization: str = ""
    # Host patterns, as `matches` reads them:
    bypass: list[str] = []
    resolves: list[str] = []  # may be asked for although this machine cannot resolve them

    def __repr__(self) -> str:
        return f"Proxy({self.host!r}, {self.port})"


class Access(Struct, frozen=True, kw_only=True):
    logins: list[Login] = []
    ca: str = ""  # PEM certificates that are trusted besides the default ones
    proxy: Proxy | None = None

    def needs(self) -> list[str]:
        """What was given, in words that are safe to store and show."""
        logins = [f"a login for {login.origin}" for login in self.logins]
        return logins + ["a CA"] * bool(self.ca) + ["a proxy"] * bool(self.proxy)


def matches(host: str, patterns: list[str]) -> bool:
    """A pattern is a host, `*.domain` for the hosts below a domain, or `*`."""
    host = host.removesuffix(".")
    return any(host.endswith(pattern[1:]) if pattern[0] == "*" else host == pattern for pattern in patterns)
