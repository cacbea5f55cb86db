"""A search, as a person puts it to any peer, and as that peer puts it to each index."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from ringcrawl.protocol.base import Message

LONGEST_QUERY, MOST_HITS, MOST_HOSTS = 4000, 1000, 200

Hosts = Annotated[tuple[Annotated[str, Meta(max_length=300)], ...], Meta(max_length=MOST_HOSTS)]
Span = tuple[int, int]  # a start and an end, in characters


class Search(Message, frozen=True):
    query: str
    limit: Annotated[int, Meta(ge=1, le=MOST_HITS)] = 10
    offset: Annotated[int, Meta(ge=0, le=10_000)] = 0
    sort: Literal["relevance", "date"] = "relevance"
    like: str = ""  # the URL of a page that the results are to resemble
    prefer: Hosts = ()  # each as `site:` takes it; their pages rise
    hide: Hosts = ()  # likewise; their pages are left out
    exact: bool = False  # no typing error is corrected


class Hit(Struct, frozen=True):
    url: str
    title: str
    snippet: str  # plain text
    score: float
    highlights: list[Span]  # the matches in the snippet
    type: str
    language: str
    date: int  # milliseconds since 1970
    title_highlights: list[Span] = field(default_factory=list)
    match: Span | None = None  # where the snippet's best match is in the page's stored text
    crawl: str = ""  # its name, if several were searched
    key: str = ""  # its record's, which tells apart the POSTs to one URL


class Results(Message, frozen=True):
    hits: list[Hit]
    total: int  # about how many pages match
    more: bool  # there are hits after these
    partial: str | None = None  # why pages may be missing
    building: str | None = None  # how far the index has come, while it is not ready; ask again
    note: str | None = None  # how the query was loosened, if it was
    corrected: str | None = None  # the query that the hits are for, if typing errors were corrected
    excluded: list[str] = field(default_factory=list)  # the exclusions that were applied, as typed: "-java"


Query = Annotated[str, Meta(max_length=LONGEST_QUERY)]
Weights = Annotated[dict[str, float], Meta(max_length=4096)]


class Spread(Struct, frozen=True, array_like=True):
    """A sum over pages. It is given by host id, so that a host counts once however many of its holders answer."""

    host_ids: dict[int, float]
    rest: float  # of the hosts that are too small to be listed


class CountTerms(Message, frozen=True):
    query: Query
    like: Query = ""
    correct: bool = False  # near misses are wanted


class TermCounts(Message, frozen=True):
    pages: Spread
    lengths: list[Spread]  # words in titles, anchors, content and menus
    terms: dict[str, Spread]  # the pages with each
    forms: dict[str, list[str]]  # the terms that each word stands for, in the languages of this index
    unknown: dict[str, dict[str, tuple[int, int]]]  # for each word that is not here: near misses, with edits and pages
    spelt: list[str]  # the terms of the doubtful operators that a page here spells out
    vector: Weights | None = None  # of the page named by `like`, if it is here
    fingerprint: bytes = b""  # likewise


class Weighing(Struct, frozen=True):
    """What the ring as a whole says about a query's terms."""

    rarity: Weights
    lengths: tuple[float, float, float, float]  # the means
    forms: dict[str, list[str]]
    vector: Weights


class RankPages(Message, frozen=True):
    query: Query
    weighing: Weighing
    depth: Annotated[int, Meta(ge=1, le=12_000)]
    by_date: bool
    prefer: Hosts = ()
    hide: Hosts = ()
    meaning: Query = ""  # the words as typed, for the model to read


class Candidate(Struct, frozen=True, array_like=True):
    url: str
    place: float  # what the index sorted by: a rough score, or the date
    score: float
    importance: float
    canonical: str  # if it is believed
    fingerprint: bytes


class RankedPages(Message, frozen=True):
    index: str  # names the index that answers
    candidates: list[Candidate]
    matches: int
    loose: bool  # no page here has all the words that matter


class ShowPages(Message, frozen=True):
    query: Query
    weighing: Weighing
    urls: dict[str, Annotated[list[str], Meta(max_length=1000)]]  # by the index that is to show them


class ShownPages(Message, frozen=True):
    hits: list[Hit]


ShardRequest = CountTerms | RankPages | ShowPages
ShardReply = TermCounts | RankedPages | ShownPages
SearchRequest = Search | ShardRequest
SearchReply = Results | ShardReply
