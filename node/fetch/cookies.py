"""Cookies as RFC 6265 has browsers read and send them, and a jar for each host, in bounded memory.

`http.cookiejar` follows older rules, and drops cookies that browsers keep.
"""

import math
import re
import time
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ringcrawl.node.common import urls

MAX_JARS = 5000
MAX_COOKIES = 50
MAX_COOKIE_SIZE = 4096
MAX_JAR_SIZE = 16 * 1024

_LONGEST_LIFE = 400 * 86400  # seconds
_SECONDS = re.compile(r"-?[0-9]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class Cookie(NamedTuple):
    """Its text has a character for each byte, as in Latin-1."""

    domain: str
    path: str
    name: str
    value: str
    expires: float = math.inf  # seconds since 1970
    secure: bool = False
    wide: bool = False  # it also goes to the hosts below its domain

    @property
    def identity(self) -> tuple[str, str, str, bool]:
        return self.domain, self.path, self.name, self.wide

    @property
    def size(self) -> int:
        return len(self.domain) + len(self.path) + len(self.name) + len(self.value)

    def goes_to(self, secure: bool, host: str, path: str) -> bool:
        if (self.secure and not secure) or not (host == self.domain or (self.wide and _is_below(host, self.domain))):
            return False
        return path == self.path or path.startswith(self.path if self.path.endswith("/") else f"{self.path}/")


def _is_below(host: str, domain: str) -> bool:
    return host.endswith(f".{domain}")


def _parts(url: str) -> tuple[bool, str, str]:
    return url[4] == "s", urls.hostname(url).removesuffix("."), urls.target(url).partition("?")[0]


def read_cookie(line: str, url: str, now: float) -> Cookie | None:
    """From the value of a Set-Cookie header. An attribute that makes no sense is passed over."""
    secure, host, path = _parts(url)
    pair, *attributes = line.split(";")
    name, value = (part.strip(" \t") for part in (pair.split("=", 1) if "=" in pair else ("", pair)))
    found: dict[str, str] = {}
    max_age = expires = None
    for key, _, text in (attribute.partition("=") for attribute in attributes):
        key, text = key.strip(" \t").lower(), text.strip(" \t")
        if key == "max-age" and _SECONDS.fullmatch(text):
            max_age = now + float(text)
        elif key == "expires" and (moment := _moment(text)) is not None:
            expires = moment
        elif text or key != "domain":
            found[key] = text
    domain, registered = found.get("domain", "").removeprefix(".").lower(), urls.registered_domain
    if domain and domain != host and not (_is_below(host, domain) and _is_below(f".{domain}", registered(host))):
        return None  # another site's, or a public suffix
    if not (name or value) or _CONTROL.search(pair) or ("secure" in found and not secure):
        return None
    end = next((min(each, now + _LONGEST_LIFE) for each in (max_age, expires) if each is not None), math.inf)
    folder = found["path"] if found.get("path", "").startswith("/") else path.rpartition("/")[0] or "/"
    # An IP address and a name of one label have no hosts below them.
    wide = bool(domain) and "." in host and not host.replace(".", "").isdigit()
    return Cookie(domain or host, folder, name, value, expires=end, secure="secure" in found, wide=wide)


def _moment(text: str) -> float | None:
    """`http2time` knows no date before 1970, with which some servers delete a cookie."""
    from http.cookiejar import http2time  # type: ignore[attr-defined]  # slow to import

    try:
        moment: float | None = http2time(text.strip('"'))
    except (ValueError, OverflowError):
        return None
    return 0.0 if moment is None and re.search(r"\b(?:19[0-6]\d|0001)\b", text) else moment


def cookie_header(url: str, cookies: Iterable[Cookie]) -> bytes:
    """Those with longer paths come first."""
    parts, now = _parts(url), time.time()
    sent = sorted((each for each in cookies if each.expires > now and each.goes_to(*parts)), key=lambda c: -len(c.path))
    return "; ".join(f"{each.name}={each.value}" if each.name else each.value for each in sent).encode("latin-1")


class Jar:
    def __init__(self, room: int = 1) -> None:
        """`room` multiplies its limits."""
        self._room = room
        self.cookies: dict[tuple[str, str, str, bool], Cookie] = {}  # the oldest first

    def read(self, url: str, lines: list[str]) -> list[Cookie]:
        """The cookies that a response's Set-Cookie values set, as far as the limits allow."""
        lines, now = [line for line in lines if len(line) <= MAX_COOKIE_SIZE * self._room], time.time()
        return [cookie for line in lines[-MAX_COOKIES * self._room :] if (cookie := read_cookie(line, url, now))]

    def add(self, cookies: Iterable[Cookie]) -> None:
        now = time.time()
        merged = self.cookies | {cookie.identity: cookie for cookie in cookies}
        kept = [cookie for cookie in merged.values() if cookie.expires > now][-MAX_COOKIES * self._room :]
        excess = sum(cookie.size for cookie in kept) - MAX_JAR_SIZE * self._room
        while excess > 0:
            excess -= kept.pop(0).size
        self.cookies = {cookie.identity: cookie for cookie in kept}


def news(known: Iterable[Cookie], received: Sequence[Cookie]) -> tuple[bool, bool]:
    """Whether `received` adds, removes or changes any cookie, and whether it adds one."""
    now = time.time()
    before = {cookie.identity: cookie.value for cookie in known if cookie.expires > now}
    after = {cookie.identity: cookie.value if cookie.expires > now else None for cookie in received}
    changed = [identity for identity, value in after.items() if before.get(identity) != value]
    return bool(changed), any(identity not in before for identity in changed)


class Jars:
    """For the cookies that go back to one host. The whole ring shares those that are for a domain."""

    def __init__(self) -> None:
        self._jars: OrderedDict[str, Jar] = OrderedDict()  # the least recently used first

    def cookies(self, name: str) -> list[Cookie]:
        if (jar := self._jars.get(name)) is None:
            return []
        self._jars.move_to_end(name)
        return list(jar.cookies.values())

    def store(self, name: str, url: str, lines: list[str]) -> list[Cookie]:
        """Returns all that the Set-Cookie values set, also those that are not kept here."""
        jar = self._jars.pop(name, None) or Jar()
        received = jar.read(url, lines)
        jar.add(cookie for cookie in received if not cookie.wide)
        if jar.cookies:
            self._jars[name] = jar
            if len(self._jars) > MAX_JARS:
                self._jars.popitem(last=False)
        return received
