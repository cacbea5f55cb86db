"""Pages built by JavaScript, in the machine's own Chromium. This module stays light to import."""

import os
import shutil
from typing import Annotated, Any

from msgspec import Meta, field

from ringcrawl.node.common import subjects
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.extras import require
from ringcrawl.node.common.patterns import Pattern
from ringcrawl.node.common.registry import Plugin, Settings

_VARIABLE = "RINGCRAWL_CHROMIUM"
_NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


class RenderError(Exception):
    """One page could not be built."""


class RenderSettings(Settings, frozen=True, kw_only=True):
    render: Annotated[
        list[Pattern],
        Meta(
            description="Build pages that match one of these regular expressions in Chromium.", extra=subjects.DOWNLOADS
        ),
    ] = field(default_factory=list)


def _require(settings: Any) -> None:
    if settings.render:
        chromium()


def chromium() -> str:
    """The browser's program, once it is known that Playwright is there to drive it."""
    require("render", "rendering a page")
    if chosen := os.environ.get(_VARIABLE):
        if path := shutil.which(os.path.expanduser(chosen)):
            return path
        raise RingcrawlError(f"rendering a page needs Chromium, and {_VARIABLE} names no program: {chosen!r}")
    if path := next(filter(None, map(shutil.which, _NAMES)), None):
        return path
    raise RingcrawlError(
        f"rendering a page needs Chromium: install it (on Debian, apt install chromium), or put its path in {_VARIABLE}"
    )


RENDERED = "rendered"  # the slot of a result that a browser was asked to build

PLUGIN = Plugin(
    settings={"crawl": RenderSettings},
    require=_require,
    judges_by=("render",),
    hooks=f"{__name__}.hooks:Chosen",
    active=lambda settings: bool(settings.render),
    runtime=f"{__name__}.hooks:Rendering",
)
