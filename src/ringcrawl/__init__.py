"""A peer-to-peer web crawler. `crawl` yields pages as they arrive, `open` reads a crawl, and `LocalRing` steers one."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Crawl",
    "Hit",
    "Link",
    "LocalRing",
    "Login",
    "NodeStatus",
    "Page",
    "Request",
    "Results",
    "RingcrawlError",
    "Status",
    "Stream",
    "crawl",
    "open",
]

# Every child process imports this package, so each name is imported only when it is first used.
if TYPE_CHECKING:
    from ringcrawl.node.api.crawl import Crawl, open
    from ringcrawl.node.api.ring import LocalRing
    from ringcrawl.node.api.settings import Login
    from ringcrawl.node.api.start import crawl
    from ringcrawl.node.api.stream import Stream
    from ringcrawl.node.common.errors import RingcrawlError
    from ringcrawl.node.common.request import Request
    from ringcrawl.node.parse.job import Link
    from ringcrawl.node.parse.page import Page
    from ringcrawl.node.plugins.search.messages import Hit, Results
    from ringcrawl.protocol.messages import NodeStatus, Status
else:
    _MODULES = {
        "node.api.crawl": ("Crawl", "open"),
        "node.common.request": ("Request",),
        "node.parse.page": ("Page",),
        "node.api.ring": ("LocalRing",),
        "node.api.settings": ("Login",),
        "node.api.start": ("crawl",),
        "node.api.stream": ("Stream",),
        "node.common.errors": ("RingcrawlError",),
        "node.parse.job": ("Link",),
        "node.plugins.search.messages": ("Hit", "Results"),
        "protocol.messages": ("NodeStatus", "Status"),
    }

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
