"""The hooks that may do I/O. They run in the node's event loop, so none may block. `node/hooks.py` has the others."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ringcrawl.node.common import registry

# A plug-in's declaration may import this module, while the settings are still being put together from it.
if TYPE_CHECKING:
    from ringcrawl.node.config.access import Login
    from ringcrawl.node.engine.core import Core
    from ringcrawl.node.fetch.client import Credentials
    from ringcrawl.node.fetch.library import httpx
    from ringcrawl.node.fetch.response import Response
    from ringcrawl.node.frontier.job import Job
    from ringcrawl.node.parse.answer import Answer
    from ringcrawl.node.parse.job import Document, Parsed
    from ringcrawl.protocol.messages import Reply


class Get(Protocol):
    """One more request for the sake of a job, through the node's client, its address guard and its logins."""

    def __call__(
        self, url: str, max_size: int, headers: dict[str, str], credentials: Credentials, /
    ) -> Awaitable[Response]: ...


class Fetch(NamedTuple):
    job: Job
    send: Callable[[], Awaitable[Response]]  # makes the job's request, each time that it is called
    get: Get
    exchange: Callable[[httpx.Request], Awaitable[httpx.Response]]  # any request, behind the guard; nothing is blanked
    log_in: Callable[[Login], None]  # replaces what the node sends to the origin, beside any login that it was given


class Visit(NamedTuple):
    job: Job
    document: Document  # the response, as it was or would be given to a parser
    get: Get
    parse: Callable[[Document], Awaitable[Parsed]]


class RuntimeHooks:
    """One is made for each plug-in when the node starts, and lives as long as that."""

    order = 0  # `after_fetch` is called for the lowest first
    parse: Callable[[Document], Awaitable[Parsed]]  # by the node's workers; set just after it is made

    def __init__(self, core: Core, folder: str) -> None:
        self.core, self.folder = core, folder

    def follows_up(self, job: Job) -> bool:
        """Whether the next four are wanted for the job."""
        return False

    def headers(self, job: Job, headers: dict[str, str]) -> dict[str, str]:
        """The extra headers of the job's request, given those of the hooks with a higher `order`."""
        return headers

    def fetches(self, job: Job) -> bool:
        return False

    async def fetch(self, fetch: Fetch) -> Response:
        """The response to parse. It is asked of the first hook that `fetches` the job."""
        return await fetch.send()

    async def after_fetch(self, visit: Visit, answer: Answer) -> Answer:
        """The answer to record, in place of the one that was fetched and parsed."""
        return answer

    def handle(self, request: bytes, respond: Callable[[Reply], None]) -> None:
        """Answer a `Call` that names this plug-in, now or later."""

    def after_step(self) -> None:
        """Called after each of the core's steps, so it must be cheap."""

    def tend(self) -> None:
        """Called about twice a second."""

    def problem(self) -> str | None:
        """What `status` should tell."""
        return None

    def unfinished(self) -> str | None:
        """Why a crawl that has fetched everything has not ended yet."""
        return None

    async def close(self) -> None:
        pass


def start_hooks(core: Core, folder: str) -> dict[str, RuntimeHooks]:
    """By the plug-ins' names."""
    plugins = registry.plugins().items()
    started = {name: registry.load(plugin.runtime)(core, folder) for name, plugin in plugins if plugin.runtime}
    return dict(sorted(started.items(), key=lambda item: item[1].order))
