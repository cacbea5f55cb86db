"""What goes to the browser's thread, and what comes back."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from ringcrawl.node.fetch.client import Credentials
from ringcrawl.node.fetch.response import Response


class Wanted(NamedTuple):
    """A request that a page makes."""

    url: str
    cached: bool  # its response may come from the cache, and go into it
    data: bool  # a script asks for it, with `fetch` or XMLHttpRequest
    headers: dict[str, str]
    credentials: Credentials


class Order(NamedTuple):
    url: str
    response: Response  # the document, which is not fetched again
    user_agent: str
    timeout: float
    max_size: int  # of the document, and of what is built
    fetch: Callable[[Wanted], Awaitable[Response]]  # the response has its body decoded
    logins: list[str]  # the origins of the page's own site that have one


class Built(NamedTuple):
    html: bytes  # UTF-8
    asked: dict[str, bool]  # each URL that the page asked for, and whether it answered with HTML or a redirect
    served: list[str]  # the data that its scripts got with a good status
    missed: str  # the first script or data that it did not get, and why
    unfinished: str  # why it may be incomplete
