"""A revisited page's history, which it carries in two slots."""

from collections import Counter
from collections.abc import Iterable
from enum import IntEnum
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from ringcrawl.protocol.records import Amount, Outcome, Page, Slot
from ringcrawl.ring.view import Count

MAX_INTERVALS = 8
MAX_VALIDATOR = 256

Interval = tuple[Annotated[float, Meta(ge=1e-6, le=1e18)], Amount]  # seconds between two visits, and how many such
Intervals = Annotated[tuple[Interval, ...], Meta(max_length=MAX_INTERVALS)]
Moment = Annotated[int, Meta(ge=0, lt=2**44)]  # milliseconds, by the clock of the node that made the visit
Validator = Annotated[str, Meta(pattern=r"^[ -~]*\Z", max_length=MAX_VALIDATOR)]


class Finding(IntEnum):
    NOTHING = 0  # the visit failed, or was not allowed
    SAME = 1
    NEW = 2  # or back
    CHANGED = 3
    GONE = 4


class Visits(Struct, frozen=True, array_like=True, gc=False):
    """Only the page's owner writes it."""

    serial: Count = 0
    node: str = ""  # the node that last saw the page,
    seen_at: Moment = 0  # and when
    tried_at: Moment = 0
    found: Finding = Finding.NOTHING
    refresh_pass: Count = 0  # the last pass that visited it
    misses: Count = 0  # transient failures in a row, while another try is due
    heeded: Count = 0  # what `announced` gave when the last visit began
    hub: bool | None = None  # it announces other pages; None if not known
    calm: Count = 0  # visits since the last change
    unchanged: Amount = 0.0  # seconds, over all intervals without a change
    changed: Intervals = ()
    # A later ETag and Last-Modified than the stored ones, for the result that was fetched at `basis`.
    validators: tuple[Validator, Validator] = ("", "")
    basis: Count = 0
    stored: bool = False  # the last visit brought another response, if only in its noise

    @property
    def slot(self) -> Slot:
        return "visits", self.serial, msgspec.msgpack.encode(self)


_decode = msgspec.msgpack.Decoder(Visits).decode


def visits_of(page: Page) -> Visits | None:
    try:
        return _decode(slot[2]) if (slot := page.slot("visits")) else None
    except msgspec.MsgspecError:  # a record that a peer got wrong must not stop this node
        return None


def announced(page: Page) -> int:
    """Rises whenever a feed or a sitemap announces the page."""
    return slot[1] if (slot := page.slot("announced")) else 0


def announcement(url: str, host_id: int, serial: int) -> Page:
    return Page.routeless(url, host_id, slots=(("announced", serial, b""),))


def findings(pages: Iterable[Page], refresh_pass: int) -> Counter[Finding]:
    """What a refresh found. A link that was dead already is left out."""
    return Counter(
        visits.found
        for page in pages
        if page.result and (visits := visits_of(page)) and visits.refresh_pass == refresh_pass
        if visits.found != Finding.SAME or page.result.outcome == Outcome.FETCHED
    )
