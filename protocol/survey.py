"""Figures on the hosts that a node owns."""

from msgspec import Struct

from ringcrawl.protocol.base import Message
from ringcrawl.ring.view import Count

TOP = 8  # hosts in each list


class Survey(Message, frozen=True):
    """Asks the node to go on counting for a moment, and to answer with its last complete figures."""

    view: str = ""  # they are counted again when this changes


class HostFigures(Struct, frozen=True):
    host: str
    fetched: int
    queued: int
    errors: int  # URLs that are dead, have failed, or wait for another try
    rate: float  # URLs tried a second, since the count before
    error: str = ""  # one of them, in words

    @property
    def activity(self) -> tuple[float, ...]:
        return activity(self.rate, self.fetched, self.queued)


def activity(rate: float, fetched: int, queued: int) -> tuple[float, ...]:
    """The order of the busiest hosts. Small differences in rate would only shuffle them."""
    return round(rate), rate > 0, fetched, queued


class Census(Struct, frozen=True):
    hosts: int
    codes: dict[str, int]  # URLs by their last answer: "2xx" for a page, another status, or "none"
    busiest: list[HostFigures]
    failing: list[HostFigures]


class Timeline(Struct, frozen=True):
    """When the stored responses were fetched."""

    width: Count  # of a period, in seconds: a power of two, so that timelines can be added up
    counts: dict[int, int]  # by the number of the period since 1970
    estimated: bool  # from a sample of the records


class Surveyed(Message, frozen=True):
    """Of the hosts that the node owns. A part is None until it has been counted once."""

    census: Census | None = None
    timeline: Timeline | None = None
    counting: bool = False
