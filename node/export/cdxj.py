"""The index of an archive: a line for each response, sorted by the key under which replay tools look its URL up."""

import json
import re
import sqlite3
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from urllib.parse import quote_from_bytes, unquote_plus, unquote_to_bytes, urlencode

from ringcrawl.node.common import urls

_PLAIN = bytes(byte for byte in range(0x21, 0x7F) if byte not in b"#%")
_LONGEST_POST = 4096  # characters of it that pywb looks at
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


def post_query(post: bytes) -> str:
    """What replay tools add to a URL's query to look up a POST."""
    content_type, _, body = post.partition(b"\n")
    try:
        if content_type == b"application/json":
            query = urlencode(dict(_leaves(json.loads(body), "", Counter())))
        else:
            query = unquote_plus(body.decode())
    except (ValueError, RecursionError):
        query = f"__wb_post_data={b64encode(body).decode()}"
    return "__wb_method=POST" + (query and f"&{query[:_LONGEST_POST]}")


def _leaves(value: object, name: str, seen: Counter[str]) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else ((name, member) for member in value):
            yield from _leaves(member, key, seen)
    elif name:
        seen[name] += 1
        value = int(value) if isinstance(value, float) and value.is_integer() else value
        yield (
            name if seen[name] == 1 else f"{name}.{seen[name]}_",
            value if isinstance(value, str) else json.dumps(value),
        )


class CdxjIndex:
    """The lines wait in a temporary database, which sorts them on disk."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE lines (line BLOB, key TEXT, page INTEGER, loaded INTEGER)")

    def add(self, url: str, post: bytes, date: str, facts: dict[str, str], loaded: bool = False) -> None:
        """`loaded` says that a script got the response."""
        stamp = re.sub(r"\D", "", date)[:14]
        key = url
        if post:
            facts = facts | {"method": "POST", "requestBody": (query := post_query(post))}
            key += ("&" if "?" in url else "?") + query.partition("#")[0]
        line = f"{surt(key)} {stamp} {json.dumps({'url': url} | facts)}\n"
        page = not loaded and facts["mime"] == "text/html" and facts["status"] == "200"
        self._database.execute("INSERT INTO lines VALUES (?, ?, ?, ?)", (line.encode(), key, page, loaded))

    def lines(self) -> Iterator[bytes]:
        """Replay tools ignore a request's headers, so what a script got from a page's URL would hide that page."""
        query = "SELECT line FROM lines WHERE NOT (loaded AND key IN (SELECT key FROM lines WHERE page)) ORDER BY line"
        return (line for (line,) in self._database.execute(query))

    def close(self) -> None:
        self._database.close()
