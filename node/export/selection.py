"""Which records an export takes."""

import copy
import re
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Self

from ringcrawl.node.client.pages import Found
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.kinds import kinds_named, names_in
from ringcrawl.node.common.patterns import Patterns, check_pattern
from ringcrawl.node.common.states import word
from ringcrawl.node.store.versions import stored_at

_STATES = ("fetched", "dead", "failed", "retrying", "refused", "queued", "skipped")
_CODES = re.compile(r"([1-9]\d\d)(?:-([1-9]\d\d))?|([1-9])xx")
_AGO = re.compile(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def moment(text: str) -> int:
    """Milliseconds since 1970, from a time in ISO 8601 or an age. A time without a zone is in UTC, as in exports."""
    if ago := _AGO.fullmatch(text.strip().lower()):
        return round(1000 * (time.time() - float(ago[1]) * _SECONDS[ago[2]]))
    try:
        when = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise RingcrawlError(
            f"{text!r} is no time; write 2031-05-17, 2031-05-17T09:30Z, or an age: 90m, 6h, 2d"
        ) from None
    return round(1000 * when.replace(tzinfo=when.tzinfo or UTC).timestamp())


class Selection:
    """A record must pass every filter that is given, and may match any of a filter's values."""

    def __init__(
        self,
        statuses: Iterable[str] = (),
        types: Iterable[str] = (),
        urls: Iterable[str] = (),
        since: str | None = None,
    ) -> None:
        self._statuses: set[int | str] = set()
        for text in names_in(statuses):
            self._statuses.update(_statuses(text))
        names = names_in(types)
        self._media_types = tuple(name for name in names if "/" in name)
        self._kinds = kinds_named(name for name in names if "/" not in name)
        for pattern in (urls := list(urls)):
            check_pattern("--match", pattern)
        self._patterns = Patterns(urls)
        self.since = None if since is None else moment(since)
        self._regardless: frozenset[str] = frozenset()
        self.everything = not (self._statuses or names or self._patterns) and since is None

    def counting_as_changed(self, urls: Iterable[str]) -> Self:
        wider = copy.copy(self)
        wider._regardless = frozenset(urls)
        return wider

    def at_any_time(self) -> Self:
        wider = copy.copy(self)
        wider.since = None
        return wider

    def matches(self, url: str) -> bool:
        return not self._patterns or bool(self._patterns.first(url))

    @property
    def cutoff(self) -> int | None:
        """Nothing is taken that was stored before this, so the nodes need not send it."""
        return None if self._regardless else self.since

    def takes(self, found: Found, *, any_type: bool = False) -> bool:
        result = found.page.result
        if self._statuses and not self._statuses & {word(found.state), result.status if result else 0}:
            return False
        if (self._kinds or self._media_types) and not any_type:
            declared = result.content_type.partition(";")[0].strip().lower() if result else ""
            named = declared in self._media_types or f"{declared.partition('/')[0]}/*" in self._media_types
            if not (named or (result and result.kind in self._kinds)):
                return False
        stored = stored_at(result) if result else 0
        if self.since is not None and stored < max(1, self.since) and found.page.key not in self._regardless:
            return False
        return self.matches(found.page.url)


def _statuses(text: str) -> Iterable[int | str]:
    if text in _STATES:
        return [text]
    match = _CODES.fullmatch(text)
    if match and match[3]:
        return range(int(match[3]) * 100, int(match[3]) * 100 + 100)
    if match and (codes := range(int(match[1]), int(match[2] or match[1]) + 1)):
        return codes
    raise RingcrawlError(
        f"--status {text!r} must be a code such as 404, 4xx or 200-299, or one of {', '.join(_STATES)}"
    )
