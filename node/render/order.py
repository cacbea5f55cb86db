"""What goes to the browser's thread, and what comes back."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from node.fetch.response import Response


class Order(NamedTuple):
    url: str
    response: Response  # the document, which is not fetched again
    user_agent: str
    timeout: float
    max_size: int  # of the document, and of what is built
    # Given a URL, whether its response may be cached, and headers to send, that response with its body decoded.
    fetch: Callable[[str, bool, dict[str, str]], Awaitable[Response]]


class Built(NamedTuple):
    html: bytes  # UTF-8
    asked: dict[str, bool]  # each URL that the page asked for, and whether it answered with HTML or a redirect
    served: list[str]  # the data that its scripts got with a good status
    missed: str  # the first script or data that it did not get, and why
    unfinished: str  # why it may be incomplete
