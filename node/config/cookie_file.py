"""Reads the cookies.txt files that browsers, curl and wget write."""

import re
import time
from typing import NamedTuple

from ringcrawl.node.common import urls
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config.access import GivenCookie

_FIELDS = r"([^\s#]+){0}(TRUE|FALSE){0}(/{1}*){0}(TRUE|FALSE){0}(-?\d{{0,20}})(?:\.\d*)?{0}({1}*)(?:{0}(.*))?"
# An editor or a terminal may have turned the tabs into spaces.
_LINES = [re.compile(_FIELDS.format(*each), re.IGNORECASE) for each in ((" *\t *", r"[^\t]"), (r"\s+", r"\S"))]
_BREAKS = re.compile(r"[\x00-\x1f\x7f;]")


class SavedCookie(NamedTuple):
    domain: str
    subdomains: bool
    secure: bool
    cookie: GivenCookie


def parse(text: str) -> list[SavedCookie]:
    """A faulty line is named by its number only, since it holds a secret."""
    if text.lstrip().startswith(("[", "{")) and not text.lstrip().startswith("[::"):
        raise RingcrawlError("this is JSON; export the cookies in the Netscape format, as cookies.txt")
    saved = []
    for number, line in enumerate(re.split(r"\r*\n|\r", text.replace("\ufeff", "")), 1):
        line = re.sub(r"(?i)^#HttpOnly_", "", line.strip())
        if not line or line.startswith("#"):
            continue
        match = _LINES[0].fullmatch(line) or _LINES[1].fullmatch(line)
        if not match:
            raise RingcrawlError(
                f"line {number} is not a cookie in the Netscape format, whose fields are "
                "domain, TRUE or FALSE, path, TRUE or FALSE, expiry, name and value"
            )
        domain, subdomains, path, secure, expires, name, value = (field.strip() for field in match.groups(""))
        cookie = GivenCookie(name, value, path, min(max(0, int(expires.rstrip("-") or 0)), 2**33))
        wide = subdomains.upper() == "TRUE" or domain.startswith(".")
        saved.append(SavedCookie(domain.lower().lstrip("."), wide, secure.upper() == "TRUE", cookie))
    return saved


def cookies_for(origin: str, saved: list[SavedCookie]) -> list[GivenCookie]:
    """The live cookies that a browser would send to some path of the origin, the widest domain's first."""
    host, now = urls.hostname(origin + "/"), time.time()
    # wget writes a port after the domain, and curl writes IPv6 addresses without brackets.
    names = (host, host.strip("[]"), f"{host}:{urls.port(origin + '/')}")
    cookies = [
        cookie
        for domain, subdomains, secure, cookie in sorted(saved, key=lambda each: len(each.domain))
        if (domain in names or (subdomains and any(name.endswith(f".{domain}") for name in names)))
        and (origin.startswith("https:") or not secure)
        and not 0 < cookie.expires <= now
        and cookie.name
    ]
    if any(_BREAKS.search(cookie.name + cookie.value + cookie.path) for cookie in cookies):
        raise RingcrawlError(f"a cookie for {origin} holds a semicolon or a control character")
    return cookies
