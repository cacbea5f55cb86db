"""The responses that a page's scripts got, which are kept with the page for its archive."""

import hashlib
import re
import time

import msgspec
from msgspec.structs import replace

from ringcrawl.node.fetch.response import Response
from ringcrawl.node.frontier.results import body_of, judge
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.plugins.render.order import Wanted
from ringcrawl.protocol.records import Loaded, Page

MOST_BYTES = 100 * 2**20  # for one page, as stored
_LARGE = 2**16
_REMEMBERED = 10_000
_UNASKED = {"accept": "*/*"}  # what a browser sends if the script says nothing
_SECRET = re.compile("auth|token|secret|session|key|[cx]srf")
_SHORTEST_KEY = 6  # characters
_HARMLESS = ("accept", "accept-language", "content-type", "origin", "referer", "x-requested-with")


class Loads:
    """Those of one page. `seen` is shared by all pages."""

    def __init__(self, seen: set[bytes]) -> None:
        self._seen, self._room = seen, MOST_BYTES
        self._kept: dict[tuple[str, bytes], Loaded] = {}

    @property
    def full(self) -> bool:
        return self._room < 0

    @property
    def statuses(self) -> dict[str, int]:
        return {each.url: each.result.status for each in self._kept.values()}

    def packed(self) -> bytes:
        return msgspec.msgpack.encode(list(self._kept.values())) if self._kept else b""

    def keep(self, wanted: Wanted, response: Response) -> None:
        digest = hashlib.sha256(f"{response.status} {wanted.url} ".encode() + response.body).digest()
        if response.error or (wanted.url, digest) in self._kept or self._is_common(wanted, response, digest):
            return
        if body := body_of(replace(response, request=_without_secrets(response.request, wanted)), None):
            self._room -= body.size
            if not self.full:
                result = judge(Page.routeless(wanted.url, 0), Answer(response, None, 0, time.time()), "")
                self._kept[wanted.url, digest] = Loaded(wanted.url, result, body)

    def _is_common(self, wanted: Wanted, response: Response, digest: bytes) -> bool:
        """A large file that any request gets, such as a search index, is better one requisite than a copy a page."""
        own = {name: value for name, value in wanted.headers.items() if name not in ("origin", "referer")}
        if len(response.body) < _LARGE or not own.items() <= _UNASKED.items():
            return False
        known = digest in self._seen
        if len(self._seen) < _REMEMBERED:
            self._seen.add(digest)
        return known


def _without_secrets(request: bytes, wanted: Wanted) -> bytes:
    """A script may send a session's key under any name, so of its own headers only short switches are kept."""
    own = tuple(
        f"{name}:".encode()
        for name, value in wanted.headers.items()
        if name not in _HARMLESS and (len(value) >= _SHORTEST_KEY or _SECRET.search(name))
    )
    return b"\r\n".join(line for line in request.split(b"\r\n") if not line.lower().startswith(own))
