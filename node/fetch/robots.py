"""What a robots.txt file allows, by RFC 9309. No I/O."""

import codecs
import math
import re
import string
from collections.abc import Iterator
from typing import NamedTuple

MAX_SIZE = 512 * 1024

_LINE = re.compile(rb"([A-Za-z_-]+(?: agent)?)(?:\s*:|\s)(.*)", re.IGNORECASE)
_TOKEN = re.compile(r"\*(?!\S)|[\w.-]*", re.ASCII)
_TARGET = re.compile(r"(?:[^:/?#]+://[^/?#]*)?([^#]*)")
_UNRESERVED = string.ascii_letters + string.digits + "-._~"
_TO_RESPELL = re.compile(rb"%[0-9A-Fa-f]{2}|[^\w.~:/?@!&()+,;=\[\]-]")
# Where a rule's query begins. One such as /*next=/ leaves the question mark to its wildcard.
_QUERY = re.compile(r"[^?]*\?|[^*]*\*[^=]*=")
# Reserved characters that mean the same in a query whether or not they are escaped, unlike &, = and +.
_IN_QUERY = {ord(character): f"%{ord(character):02X}" for character in ":/?@!(),;[]"}
_MISSPELT = {"useragent": "user-agent", "user agent": "user-agent"} | dict.fromkeys(
    ("dissallow", "dissalow", "disalow", "diasllow", "disallaw"), "disallow"
)


class _Rule(NamedTuple):
    rank: int  # The longer pattern wins, and Allow (odd) wins a tie.
    needle: str  # The longest of the parts, to rule out most paths with one search.
    parts: list[str]  # The pattern, split at its wildcards.
    anchored: bool
    written: bytes

    def matches(self, path: str) -> bool:
        """Whether a path that starts with the first part matches. Taking each part's first place never backtracks."""
        at = len(self.parts[0])
        for part in self.parts[1 : -1 if self.anchored else None]:
            at = path.find(part, at)
            if at < 0:
                return False
            at += len(part)
        if not self.anchored:
            return True
        return at == len(path) if len(self.parts) == 1 else path.endswith(self.parts[-1], at)


class _Table:
    """Rules by the text before their first wildcard."""

    __slots__ = ("_lengths", "_rules")

    def __init__(self, rules: list[_Rule]) -> None:
        self._rules: dict[str, list[_Rule]] = {}
        for rule in sorted(rules, key=lambda rule: -rule.rank):
            self._rules.setdefault(rule.parts[0], []).append(rule)
        self._lengths = sorted(set(map(len, self._rules)))

    def best(self, path: str, best: _Rule) -> _Rule:
        """The highest rule that matches, if it outranks `best`."""
        for length in self._lengths:
            if length > len(path):
                break
            for rule in self._rules.get(path[:length], ()):
                if rule.rank <= best.rank:
                    break
                if rule.needle in path and rule.matches(path):
                    best = rule
        return best


_ALLOW_ALL = _Rule(-1, "", [""], False, b"")


class Robots:
    """The part of one robots.txt that applies to the crawler whose product token is `agent`."""

    __slots__ = ("_queries", "_rules", "crawl_delay", "sitemaps")

    def __init__(self, body: bytes, agent: str) -> None:
        self.sitemaps: list[str] = []
        delays, rules, queries = [], [], []
        for key, value in self._read_group(body, _token(agent)):
            if key == "crawl-delay":
                delays.append(_seconds(value))
            elif value:
                pattern = "*".join(map(_spell, value.removesuffix(b"$").split(b"*")))
                rules.append(_compile(pattern, value, allow=key == "allow"))
                if start := _QUERY.match(pattern):
                    queries.append(_compile(_escape(pattern, start.end()), value, allow=key == "allow"))
        self._rules = _Table(rules) if rules else None
        # RFC 9309, 2.2.2: queries are also compared with their reserved characters escaped.
        self._queries = _Table(queries) if queries else None
        self.crawl_delay: float | None = max((delay for delay in delays if 0 <= delay < math.inf), default=None)

    def allows(self, url: str) -> bool:
        return not self._rules or self.rule(url) is None

    def rule(self, url: str) -> str | None:
        """The Disallow line that forbids the URL, or None."""
        path = _path(url)
        if path == "/robots.txt" or not self._rules:
            return None
        best = self._rules.best(path, _ALLOW_ALL)
        if self._queries and (start := path.find("?") + 1):
            best = self._queries.best(_escape(path, start), best)
        return None if best.rank % 2 else f"Disallow: {_printable(best.written)}"

    def _read_group(self, body: bytes, agent: str) -> list[tuple[str, bytes]]:
        """The lines of all groups that name the agent, or else of those for *. Notes the sitemaps on the way."""
        groups: dict[str, list[tuple[str, bytes]]] = {}
        current: set[str] = set()
        named: set[str] = set()  # in the latest run of User-agent lines
        has_rules = naming = False
        for key, value in _records(body):
            if key == "user-agent":
                if has_rules:
                    current, has_rules = set(), False
                if not naming:
                    named, naming = set(), True
                name = _token(value.decode("latin-1"))
                if name and name in (agent, "*"):
                    current.add(name)
                    named.add(name)
                    groups.setdefault(name, [])
            elif key in ("allow", "disallow", "crawl-delay"):
                # Crawl-delay is no part of the RFC and ends no group, yet is meant for the agents just above it.
                has_rules |= key != "crawl-delay"
                naming = False
                for name in named if key == "crawl-delay" else current:
                    groups[name].append((key, value))
            elif key == "sitemap" and value:
                self.sitemaps.append(_printable(value))
        return groups.get(agent, groups.get("*", []))


def _records(body: bytes) -> Iterator[tuple[str, bytes]]:
    """Each line's key, in lower case, and value. A body of MAX_SIZE bytes may have been cut by its reader."""
    if len(body) >= MAX_SIZE:
        body = body[: max(body.rfind(end, 0, MAX_SIZE + 1) for end in b"\r\n") + 1]
    for line in body.removeprefix(codecs.BOM_UTF8).splitlines():
        if match := _LINE.match(line.partition(b"#")[0].strip() + b" "):
            key = match[1].decode().lower()
            yield _MISSPELT.get(key, key), match[2].strip()


def _token(agent: str) -> str:
    match = _TOKEN.match(agent)
    return match[0].lower() if match else ""


def _seconds(value: bytes) -> float:
    try:
        return float(value.replace(b",", b"."))
    except ValueError:
        return math.nan


def _compile(pattern: str, written: bytes, allow: bool) -> _Rule:
    anchored, parts = written.endswith(b"$"), pattern.split("*")
    rank = 2 * (len(pattern) + anchored) + allow
    return _Rule(rank, max(parts[1:], key=len, default=""), parts, anchored, written)


def _escape(text: str, query: int) -> str:
    return text[:query] + text[query:].translate(_IN_QUERY)


def _path(url: str) -> str:
    match = _TARGET.match(url)
    target = match[1] if match else ""
    return _spell((target if target.startswith("/") else "/" + target).encode(errors="replace"))


def _spell(text: bytes) -> str:
    """One spelling for rules and URLs: unreserved characters bare; `*`, `$` and unsafe octets escaped."""
    return _TO_RESPELL.sub(_respell, text).decode("ascii")


def _respell(match: re.Match[bytes]) -> bytes:
    octet = match[0][0] if len(match[0]) == 1 else int(match[0][1:], 16)
    return bytes([octet]) if chr(octet) in _UNRESERVED else b"%%%02X" % octet


def _printable(value: bytes) -> str:
    """The value as text, with control characters and stray bytes percent-escaped."""
    text = value.decode(errors="surrogateescape")
    if text.isprintable():
        return text
    return re.sub(rb"[^ -~]", _respell, value).decode("ascii")
