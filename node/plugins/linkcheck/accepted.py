"""The links that are known to be bad, and are not to fail a check."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from w3lib.encoding import html_to_unicode

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.patterns import Patterns, check_pattern

_STATUSES = re.compile(r"\d{3}(?:\s*,\s*\d{3})*")


class Accepted:
    def __init__(self, texts: Iterable[str]) -> None:
        """Each is a pattern, a URL as a report shows it, or a list of statuses."""
        self._urls, self._statuses, patterns = set[str](), set[int](), []
        for text in texts:
            if _STATUSES.fullmatch(text):
                self._statuses.update(map(int, text.split(",")))
                continue
            self._urls.add(text)
            # A plain URL stands for itself alone, and not for the longer ones that are yet to break.
            if not text.startswith(("/", "http://", "https://")) or re.search(r"\\|\.[*+]|\$$", text):
                check_pattern("--accept", text)
                patterns.append(text)
        self._patterns = Patterns(patterns)

    def covers(self, url: str, status: int | None = None) -> bool:
        return url in self._urls or status in self._statuses or bool(self._patterns.first(url))


def read_accepted(path: Path) -> Iterator[str]:
    try:
        lines = html_to_unicode(None, path.read_bytes())[1].splitlines()
    except OSError as error:
        raise RingcrawlError(f"cannot read {path}: {error.strerror}") from None
    return filter(None, (re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip() for line in lines))
