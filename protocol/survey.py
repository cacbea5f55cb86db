"""Figures on the hosts that a node owns."""

from typing import Literal

from msgspec import Struct, field

from ringcrawl.protocol.base import Message
from ringcrawl.ring.view import Count

TOP = 8  # hosts in each list


class Survey(Message, frozen=True):
    """Asks the node to go on counting for a moment, and to answer with its last complete figures."""

    view: str = ""  # they are counted again when this changes


class AwaitStop(Message, frozen=True):
    """The node answers with the ring's status when it is told to stop, and otherwise never."""


class HostFigures(Struct, frozen=True):
    host: str
    fetched: int
    queued: int
    errors: int  # URLs that are dead, have failed, or wait for another try
    rate: float  # pages a second, since the count before
    error: str = ""  # the commonest recent cause, in words
    severity: float = 0.0  # how badly it is failing now, from 0 to 1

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
    """When the stored pages were fetched."""

    width: Count  # of a period, in seconds: a power of two, so that timelines can be added up
    counts: dict[int, int]  # by the number of the period since 1970
    estimated: bool  # from a sample of the records


RestCause = Literal["retry_after", "robots", "failures", "delay"]


class Rest(Struct, frozen=True):
    """A host's wait between two requests."""

    host: str
    seconds: float  # in all
    left: float
    cause: RestCause


class Surveyed(Message, frozen=True):
    """Of the hosts that the node owns. A part is None until it has been counted once."""

    census: Census | None = None
    timeline: Timeline | None = None
    counting: bool = False
    age: float = 0.0  # seconds since the census began, or 0 if nothing has changed since
    rests: list[Rest] = field(default_factory=list)  # the shortest, of a running node's hosts with work
