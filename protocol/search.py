"""A search, as a person puts it to any peer, and as that peer puts it to each index."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from protocol.base import Message


class Search(Message, frozen=True):
    query: str
    limit: Annotated[int, Meta(ge=1, le=1000)] = 10
    offset: Annotated[int, Meta(ge=0, le=10_000)] = 0
    sort: Literal["relevance", "date"] = "relevance"
    like: str = ""  # the URL of a page that the results are to resemble


class Hit(Struct, frozen=True):
    url: str
    title: str
    snippet: str  # plain text
    score: float
    highlights: list[tuple[int, int]]  # the start and end of each match in the snippet, in characters
    type: str
    language: str
    date: int  # milliseconds since 1970


class Results(Message, frozen=True):
    hits: list[Hit]
    total: int  # about how many pages match
    more: bool  # there are hits after these
    partial: str | None = None  # why pages may be missing
    building: str | None = None  # how far the index has come, while it is not ready; ask again


SearchRequest = Search
SearchReply = Results
