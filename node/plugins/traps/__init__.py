"""Cuts short the traps that only a host's answers give away: calendars, session ids, filters, soft 404s and farms."""

from typing import Annotated

from msgspec import Meta

from ringcrawl.node.common import subjects
from ringcrawl.node.common.registry import Plugin, Settings
from ringcrawl.node.common.states import Reason


class TrapsSettings(Settings, frozen=True, kw_only=True):
    avoid_traps: Annotated[
        bool, Meta(description="Limit calendars, session ids, filters, soft 404s and link farms.", extra=subjects.PAGES)
    ] = True


CALENDAR = Reason("calendar", "in an endless calendar")
SESSION = Reason("session", "known pages under another session id")
FACETS = Reason("facets", "combinations of filters that show nothing new")
FARM = Reason("farm", "in a generated link farm")
SOFT404 = Reason("soft404", "soft 404s: error pages that answer 200", answered=True)

PLUGIN = Plugin(
    settings={"crawl": TrapsSettings},
    retries_on=("avoid_traps",),
    hooks=f"{__name__}.detector:TrapDetector",
    active=lambda settings: settings.avoid_traps,
)
