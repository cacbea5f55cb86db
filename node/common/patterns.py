"""Users' regular expressions, matched against URLs within a time limit."""

import math
import re
import time
from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated

from msgspec import Meta

from ringcrawl.node.common.errors import RingcrawlError

# In seconds of CPU. A pattern may take `_LONGEST` for one URL while its allowance lasts, and `_SHORTEST` otherwise,
# so that a page full of slow URLs cannot hold up a node's heartbeats. An ordinary match takes some microseconds.
_LONGEST, _SHORTEST = 0.1, 0.0002
_ALLOWANCE = 0.3  # the most seconds that a pattern can save up
_SHARE = 0.1  # seconds of allowance that it gains each second
_REMEMBERED = 10_000  # URLs on which a pattern ran out of time
_LARGEST = 200_000  # characters of a pattern with its counted repeats written out, as `regex` compiles it

Pattern = Annotated[str, Meta(extra={"pattern": True})]  # the type of the items of a setting that holds some

_BRACE = re.compile(r"\\N\{[^}]*\}|\\.|(\{)(?!\d*(?:,\d*)?\})")
_COUNT = re.compile(r"(\)?)\{(\d+)[,}]")


class SlowPatternError(RingcrawlError):
    raised = 0  # in this process, so that a loop over many URLs can count them as the work that they are

    def __init__(self, pattern: str, url: str) -> None:
        SlowPatternError.raised += 1
        super().__init__(f"the pattern '{pattern[:200]}' ran out of time on {url[:200]}; avoid repeats within repeats")


class _Pattern:
    def __init__(self, text: str) -> None:
        import regex  # 15 ms, which a crawl without patterns is spared

        # To `re`, braces that are no count are plain characters. `regex` would take some for a fuzzy match.
        self._search = regex.compile(_BRACE.sub(lambda match: r"\{" if match[1] else match[0], text)).search
        self.text, self._slow = text, set[str]()
        self._allowance, self._since = _ALLOWANCE, time.monotonic()

    def matches(self, url: str) -> bool:
        if url in self._slow:
            raise SlowPatternError(self.text, url)
        began = time.monotonic()
        try:
            return bool(self._search(url, timeout=_LONGEST if self._allowance >= _LONGEST else _SHORTEST))
        except TimeoutError:
            if len(self._slow) >= _REMEMBERED:
                self._slow.clear()
            self._slow.add(url)
            raise SlowPatternError(self.text, url) from None
        finally:
            ended = time.monotonic()
            gained, spent = _SHARE * (began - self._since), min(max(0.0, ended - began - _SHORTEST), _LONGEST)
            self._allowance, self._since = max(0.0, min(_ALLOWANCE, self._allowance + gained) - spent), ended


_compiled = lru_cache(maxsize=4096)(_Pattern)


class Patterns:
    def __init__(self, texts: Iterable[str]) -> None:
        self._patterns = list(map(_compiled, texts))

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def first(self, url: str) -> str | None:
        """A pattern that matches anywhere in the URL. Raises SlowPatternError if none does, and one ran out of time."""
        slow = None
        for pattern in self._patterns:
            try:
                if pattern.matches(url):
                    return pattern.text
            except SlowPatternError as error:
                slow = error
        if slow:
            raise slow
        return None


def check_pattern(key: str, pattern: str) -> None:
    if not pattern:
        raise RingcrawlError(f"{key} holds an empty pattern, which would match every URL")
    if not pattern.isprintable():
        raise RingcrawlError(
            f"{key} pattern {pattern!r} holds a control character; in TOML, put a pattern with backslashes "
            "in single quotes"
        )
    try:
        re.compile(pattern)
        if _written_out(pattern) > _LARGEST:
            raise OverflowError(f"with its repeats written out, it has more than {_LARGEST:,} characters")
        _compiled(pattern)
    except Exception as error:  # each library has errors of its own, and deep nesting exhausts the stack
        hint = r"; for file names, write \.pdf$ and not *.pdf" if pattern.startswith("*") else ""
        raise RingcrawlError(f"{key} pattern '{pattern}' is not a regular expression: {error}{hint}") from None


def _written_out(pattern: str) -> int:
    """An upper bound, as if each repeated group held all the rest."""
    counts = [(bool(group), max(1, int(count))) for group, count in _COUNT.findall(pattern.replace(" ", ""))]
    plain = len(pattern) + sum(count for group, count in counts if not group)
    return plain * math.prod(count for group, count in counts if group)
