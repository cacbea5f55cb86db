"""Pages built by JavaScript, in the machine's own Chromium. This module stays light to import."""

import os
import shutil

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.extras import require
from ringcrawl.node.config.settings import CrawlSettings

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


def check(settings: CrawlSettings) -> None:
    """Raises RingcrawlError if the settings ask for rendering and this machine cannot do it."""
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
