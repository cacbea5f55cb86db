"""What the trap rules compare of a page. It is costly to extract, so that is done only on suspicion."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from urllib.parse import unquote

from ringcrawl.node.common.compression import inflate
from ringcrawl.node.common.urls import target
from ringcrawl.node.parse.job import unpack_content
from ringcrawl.node.plugins.traps.signature import says_not_found
from ringcrawl.node.store.response import StoredResponse
from ringcrawl.protocol.records import Body

_WORD = re.compile(r"\d+(?:[.,]\d+)+|[^\W_]+")
_ID = r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=[a-z]*\d)(?=\d*[a-z])[a-z0-9]{12,}\b"
_CLOCK = r"\d\d?:\d\d:\d\d(?:[.,]\d+)?|\b1\d{9}(?:\.\d+|\d{3})?\b|\b\d+(?:\.\d+)? ?(?:ms|s|secs?|seconds)\b"
_VISITS = r"\b(?:visitors?|visits|views|hits|request)\W{1,3}(?:number |no\. )?\d+"
ID = re.compile(_ID, re.IGNORECASE)
NOISE = re.compile(f"{_CLOCK}|{_VISITS}", re.IGNORECASE)  # differs from one response to the next
_LONGEST = 100_000  # characters of text that are compared
_SEARCHED = 2**20  # bytes of a page in which pictures are sought
_PICTURE = re.compile(rb"<(?:img|video|audio|source|embed)\s([^<>]*+)", re.IGNORECASE)
_SOURCE = re.compile(rb"""(?:src|srcset|original)\s*=\s*["']?([^\s"']+)""", re.IGNORECASE)
_UNCACHED = re.compile(r"(?:(?<=\.gif)|(?<=\.png)|(?<=\.jpg))\?\S*|(?<=[?=])(?:0\.\d+|1\d{9}(?:\d{3})?)\b")


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


class PageFeatures:
    def __init__(self, url: str, content: bytes, body: Callable[[], Body | None] = lambda: None) -> None:
        found = unpack_content(content)
        self.url, self.title, self.text = url, found.title or "", (found.text or "")[:_LONGEST]
        self.links = list(dict.fromkeys(link.url for link in found.links))
        self._anchors = [link.text for link in found.links]
        self._body = body

    @cached_property
    def pictures(self) -> set[str]:
        """The addresses of its images and recordings as they are written, less what defeats caches."""
        if not (body := self._body()):
            return set()
        _, encoding, data = StoredResponse(body).shown()
        html = inflate(data, encoding, _SEARCHED)[0]
        sources = (b" ".join(_SOURCE.findall(tag)).decode("latin-1") for tag in _PICTURE.findall(html))
        return {_UNCACHED.sub("", source) for source in sources}

    @property
    def not_found(self) -> bool:
        return says_not_found(f"{self.title} {self.text}")

    def lines(self, without: Iterable[str] = ()) -> list[list[str]]:
        """The words of each line, less clocks, ids and what the URL says."""
        echoed = {*words(unquote(self.url)), *words(target(self.url)), *without}
        text = ID.sub(" ", NOISE.sub(" ", f"{self.title}\n{self.text}"))
        return [[word for word in words(line) if word not in echoed] for line in text.split("\n")]

    @cached_property
    def own_lines(self) -> list[list[str]]:
        """Like `lines`, but without the words of its links."""
        return self.lines(words(" ".join(self._anchors)))

    @cached_property
    def own_words(self) -> set[str]:
        return {word for line in self.own_lines for word in line}
