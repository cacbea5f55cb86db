"""Cuts short the traps that only a host's answers give away: calendars, session ids, filters, soft 404s and farms."""

from typing import Annotated

from msgspec import Meta

from ringcrawl.node.common import subjects
from ringcrawl.node.common.registry import Plugin, Settings


class TrapsSettings(Settings, frozen=True, kw_only=True):
    avoid_traps: Annotated[
        bool, Meta(description="Limit calendars, session ids, filters, soft 404s and link farms.", extra=subjects.PAGES)
    ] = True


PLUGIN = Plugin(settings={"crawl": TrapsSettings})
