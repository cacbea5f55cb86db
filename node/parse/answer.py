"""A response, with what was read from it."""

from typing import NamedTuple

from ringcrawl.node.fetch.response import Response
from ringcrawl.node.parse.job import Parsed


class Answer(NamedTuple):
    response: Response
    parsed: Parsed | None  # of a page
    at: float  # when the response ended, on the monotonic clock
    wall: float  # and in seconds since 1970
    sibling_cookies: int = 0  # see `DomainCookies.from_siblings`; as the request left
    dom: bytes = b""  # the page after its scripts; see `Body.dom`
    before: bytes = b""  # the annotations of the stored page, read anew to compare this one with
