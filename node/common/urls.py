"""One spelling for each URL, and the parts of a URL so spelled."""

import re
from functools import cache, lru_cache
from typing import Any

import can_ada

_TRACKING = re.compile(
    r"(?:utm_[^=]*|gclid|gclsrc|dclid|gbraid|wbraid|gad_source|gad_campaignid|srsltid|_ga|_gl|fbclid|igshid|msclkid"
    r"|twclid|ttclid|yclid|li_fat_id|mc_cid|mc_eid|mkt_tok|_hsenc|_hsmi|__hssc|__hstc|__hsfp)(?:=|$)",
    re.IGNORECASE,
)
# The first branch skips the escapes after a stray "%": decoding "%%34%31" would make a new escape, "%41".
_UNRESERVED_ESCAPE = re.compile(
    r"%[0-9a-f]?%(?:3[0-9]|[46][1-6])|%(2[de]|3[0-9]|[46][1-9a-f]|[57][0-9a]|5f|7e)", re.IGNORECASE
)
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def normalise(url: str, base: str | None = None, encoding: str = "utf-8") -> str | None:
    """The URL's one ASCII spelling, or None unless it is a valid HTTP(S) URL.

    `encoding` is that of the page on which it stands; browsers write the query in it.
    """
    if not url.isascii():
        url = _encode_query(_SURROGATE.sub("\ufffd", url), encoding)
    try:
        parsed = can_ada.parse(url) if base is None else can_ada.parse(base) + url
    except ValueError:
        return None
    url = parsed.href
    if not url.startswith(("https:", "http:")):
        return None
    if "@" in url:
        parsed.username = parsed.password = ""
        url = parsed.href
    if "#" in url:
        url = url.partition("#")[0]
    if "%" in url:
        url = _UNRESERVED_ESCAPE.sub(_decode_escape, url)
    return _drop_tracking(url) if "?" in url else url


def _decode_escape(match: re.Match[str]) -> str:
    return chr(int(match[1], 16)) if match[1] else match[0]


def _drop_tracking(url: str) -> str:
    path, _, query = url.partition("?")
    kept = [pair for pair in query.split("&") if not _TRACKING.match(pair)]
    return f"{path}?{'&'.join(kept)}" if kept else path


def _encode_query(url: str, encoding: str) -> str:
    if encoding.startswith("utf"):
        return url

    def escape(match: re.Match[str]) -> str:
        return "".join(_escape_character(character, encoding) for character in match[0])

    path, separator, query = url.partition("?")
    return path + separator + _NON_ASCII.sub(escape, query)


def _escape_character(character: str, encoding: str) -> str:
    try:
        data = character.encode(encoding)
    except UnicodeEncodeError:
        return f"%26%23{ord(character)}%3B"
    return "".join(chr(byte) if 0x20 < byte < 0x7F and byte != 0x23 else f"%{byte:02X}" for byte in data)


def origin(url: str) -> str:
    """Scheme, host and any port, with no trailing slash. Like the functions below, it takes a normalised URL."""
    return url[: url.index("/", 8)]


def target(url: str) -> str:
    """Path and query."""
    return url[url.index("/", 8) :]


def hostname(url: str) -> str:
    """The host without its port. An IPv6 address keeps its brackets."""
    host = url.split("/", 3)[2]
    return host.rpartition(":")[0] if ":" in host and host[-1] != "]" else host


def port(url: str) -> int:
    host = url.split("/", 3)[2]
    if ":" in host and host[-1] != "]":
        return int(host.rpartition(":")[2])
    return 443 if url[4] == "s" else 80


@lru_cache(maxsize=8192)
def registered_domain(host: str) -> str:
    """`example.co.uk` for `www.example.co.uk`. An IP address, a single label or a public suffix stands for itself."""
    name, _, last = host.rstrip(".").rpartition(".")
    if not name or last.isdigit():
        return host
    return _public_suffixes().privatesuffix(host) or host


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
