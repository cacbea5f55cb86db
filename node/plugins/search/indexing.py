"""What the nodes' search processes ask each other, to have their indexes ready."""

from typing import Annotated

from msgspec import Meta, Struct, field

from ringcrawl.node.plugins.search.messages import Search
from ringcrawl.protocol.base import Message
from ringcrawl.ring.view import Count, Name

DEPTH = 30  # results of a logged query that count: three pages

Cursor = tuple[str, Count]  # a node's log of outlines: its random name, and a place in it


class Prepare(Message, frozen=True):
    """Has an index catch up. It is answered at once, and repeated until the index is ready."""

    age: Annotated[float, Meta(ge=0)]  # seconds since the search was asked; what the store got later may be left out
    logs: dict[Name, Cursor]  # the ends of the nodes' logs, as far as they are known


class Readiness(Message, frozen=True):
    log: Cursor | None = None  # None until the first index is made
    pages: bool = False  # it has every page of the store
    links: bool = False  # its anchors and importance follow from `logs`
    doing: str = "starting"


class AskOutlines(Message, frozen=True):
    after: Cursor
    forgotten: Count = 0  # the asker's `Forgotten.mark`


class Outlines(Message, frozen=True):
    """Where a node's pages link to, and with what words."""

    rows: list[tuple[int, bytes, bytes]] = field(
        default_factory=list
    )  # a page's number, the rank of its result, and its outline
    end: Cursor | None = None
    more: bool = False  # ask again at once
    busy: bool = False  # the node is still reading its store


class Replay(Message, frozen=True):
    """From a node to its own search process: runs logged queries again."""

    queries: dict[int, tuple[Search, list[str]]]  # by slot, each with the URLs that it last gave
    key: str  # the ring's


class Ranking(Struct, frozen=True, array_like=True):
    search: Search
    at: Count  # milliseconds since 1970
    places: list[tuple[str, float, Count]]  # each URL, what it is sorted by, and its `Result.changed_at`
    changes: dict[str, Count]  # `changed_at` after the run, of these pages and of those that the last run gave


class Replayed(Message, frozen=True):
    rankings: dict[int, Ranking]


IndexingRequest = Prepare | AskOutlines | Replay
IndexingReply = Readiness | Outlines | Replayed
