"""The index of an archive: a line for each response, sorted by the key under which replay tools look its URL up."""

import json
import re
import sqlite3
from collections.abc import Iterator
from urllib.parse import quote_from_bytes, unquote_to_bytes

from ringcrawl.node.common import urls

_PLAIN = bytes(byte for byte in range(0x21, 0x7F) if byte not in b"#%")
_WWW = re.compile(r"^www\d*\.")
_PATH_SESSION = re.compile(r"/\((?:(?:[a-z]\([0-9a-z]{24}\))+|[0-9a-z]{24})\)(?=/[^?]+\.aspx)")
_QUERY_SESSIONS = [
    re.compile(rf"^(.*){session}(?:&|$)")
    for session in (
        *(f"{name}=[0-9a-z]{{32}}" for name in ("jsessionid", "phpsessid", "sid")),
        "aspsessionid[a-z]{8}=[a-z]{24}",
        "cfid=[^&]++&cftoken=[^&]++",
    )
]


def surt(url: str) -> str:
    """`com,example)/a?x=1&y=2` for `https://www.example.com/A/?y=2&x=1`. It must be the very key that pywb derives."""
    host = _WWW.sub("", urls.hostname(url).strip("[]").replace("..", ".").strip("."))
    port = url.split("/", 3)[2].removeprefix(urls.hostname(url))
    path, _, query = urls.target(url).partition("?")
    segments: list[str] = []
    for segment in _escaped_once(path).split("/")[1:]:
        if segment == ".." and segments:
            segments.pop()
        elif segment != ".":
            segments.append(segment)
    path = _PATH_SESSION.sub("", "/" + "/".join(filter(None, segments)))
    query = _escaped_once(query)
    for session in _QUERY_SESSIONS:
        query = session.sub(r"\1", query)
    query = "&".join(sorted(query.split("&"), key=lambda pair: pair.split("=", 1)))
    return f"{','.join(reversed(host.split('.')))}{port}){path}{query and '?'}{query}"


def _escaped_once(text: str) -> str:
    data = text.encode()
    while (plainer := unquote_to_bytes(data)) != data:
        data = plainer
    return quote_from_bytes(data, _PLAIN).lower()


class CdxjIndex:
    """The lines wait in a temporary database, which sorts them on disk."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE lines (line BLOB)")

    def add(self, url: str, date: str, facts: dict[str, str]) -> None:
        stamp = re.sub(r"\D", "", date)[:14]
        line = f"{surt(url)} {stamp} {json.dumps({'url': url} | facts)}\n"
        self._database.execute("INSERT INTO lines VALUES (?)", (line.encode(),))

    def lines(self) -> Iterator[bytes]:
        return (line for (line,) in self._database.execute("SELECT line FROM lines ORDER BY line"))

    def close(self) -> None:
        self._database.close()
