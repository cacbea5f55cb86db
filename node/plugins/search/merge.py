"""A search of the whole ring, in three rounds: count the terms, rank the pages, show those that are wanted."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.plugins.search import analysis, filters, rewriting
from ringcrawl.node.plugins.search.collapse import BLOCK, collapse, same, unpack
from ringcrawl.node.plugins.search.messages import (
    LONGEST_QUERY,
    Candidate,
    CountTerms,
    RankedPages,
    RankPages,
    Results,
    Search,
    ShardReply,
    ShardRequest,
    ShownPages,
    ShowPages,
    Spread,
    TermCounts,
    Weighing,
)
from ringcrawl.node.plugins.search.query import Not, Words, parse
from ringcrawl.node.plugins.search.scoring import rarity

Ask = Callable[[ShardRequest], list[ShardReply]]

_MOST_FORMS = 60
_LOOSE = "no page has all the words; these come closest"
_QUOTED = "text in quotes must be on the page; if this is a pasted message, try it without them"


def search(request: Search, ask: Ask, copies: int) -> Results:
    """`ask` puts a request to every index that is up. A page is in at most `copies` of them."""
    query, likes = _understood(request)
    for host in (*request.prefer, *request.hide):
        filters.site(host)

    def count(query: str, like: str, correct: bool) -> list[TermCounts]:
        return [reply for reply in ask(CountTerms(query, like, correct)) if isinstance(reply, TermCounts)]

    for like in likes:
        counts = count(query, like, not request.exact)
        if any(reply.vector is not None for reply in counts):
            break
    typed, spelt = query, {term for reply in counts for term in reply.spelt}
    if spelt:
        counts = count(query := rewriting.literally(query, spelt), like, not request.exact)
    meaning, corrected = query, None
    if (mended := rewriting.corrected(query, words := rewriting.corrections(counts))) != query:
        counts, corrected = count(query := mended, like, False), rewriting.corrected(typed, words)
    if not (like or parse(query).sought or any(not isinstance(part, Not) for part in parse(query).root.parts)):
        raise RingcrawlError("the query only says what to leave out; add a word or a filter to search for")
    copies = max(1, min(copies, len(counts)))
    model = _model(counts, like) if like else None
    weighing = _weighing(counts, copies, (model and model.vector) or {})
    if like and not weighing.vector:
        return Results([], 0, False)

    end, by_date = request.offset + request.limit, request.sort == "date"
    depth = ((end + bool(like)) // BLOCK + 1) * BLOCK
    ranking = RankPages(query, weighing, depth, by_date, request.prefer, request.hide, meaning)
    ranked = [reply for reply in ask(ranking) if isinstance(reply, RankedPages)]
    ranked = [reply for reply in ranked if reply.candidates]
    loose = bool(ranked) and all(reply.loose for reply in ranked)
    ranked = sorted((reply for reply in ranked if loose or not (by_date and reply.loose)), key=lambda r: r.index)
    pages = collapse(sorted((page for reply in ranked for page in reply.candidates), key=lambda p: -p.place), depth)
    exhausted = len(pages) < depth
    if not by_date:
        pages = _by_score(pages)
    if model:
        pages = [page for page in pages if page.url != like and not _copy(page, model.fingerprint)]
    total = (
        len(pages) if exhausted else max(len(pages), round(sum(r.matches for r in ranked) / _overlap(counts, copies)))
    )

    wanted = pages[request.offset : end]
    shown = ask(ShowPages(query, weighing, _shared_out(wanted, ranked))) if wanted else []
    found = {hit.url: hit for reply in shown if isinstance(reply, ShownPages) for hit in reply.hits}
    hits = [replace(found[page.url], score=page.score) for page in wanted if page.url in found]
    return Results(
        hits,
        total,
        more=len(pages) > end or not exhausted,
        partial="some pages went away during the search; search again" if len(hits) < len(wanted) else None,
        note=_LOOSE if loose else _QUOTED if not pages and _has_quotes(query) else None,
        corrected=corrected,
        excluded=list(parse(query).excluded),
    )


def _understood(request: Search) -> tuple[str, tuple[str, ...]]:
    """The query as it can be sent, and the URLs that the page to resemble may have."""
    query = analysis.clean(request.query) if len(request.query) <= LONGEST_QUERY else request.query
    parsed = parse(query)
    if like := analysis.clean(request.like).strip() or parsed.like:
        if not (urls := filters.addresses(like)) or max(map(len, urls)) > LONGEST_QUERY:
            raise RingcrawlError(f"like: takes the URL of a crawled page, not {like[:100]!r}")
        post = "".join(like.partition("#POST-")[1:])
        return query, tuple(url + post for url in urls)
    if not parsed.root.parts:
        raise RingcrawlError("the query has no word to search for")
    return query, ("",)


def _has_quotes(query: str) -> bool:
    return any(isinstance(leaf, Words) and leaf.quoted for leaf in parse(query).sought)


def _model(counts: list[TermCounts], url: str) -> TermCounts:
    if not (holders := [reply for reply in counts if reply.vector is not None]):
        raise RingcrawlError(f"{url} is not in the index")
    return max(holders, key=lambda reply: (_sum([reply.pages], 1), list(reply.vector or ())))


def _copy(page: Candidate, fingerprint: bytes) -> bool:
    return bool(page.fingerprint and fingerprint) and same(unpack(page.fingerprint), unpack(fingerprint))


def _sum(spreads: Iterable[Spread], copies: int) -> float:
    host_ids: dict[int, float] = {}
    rest = 0.0
    for spread in spreads:
        rest += spread.rest
        for host_id, value in spread.host_ids.items():
            host_ids[host_id] = max(value, host_ids.get(host_id, 0))
    return sum(host_ids.values()) + rest / copies


def _overlap(counts: list[TermCounts], copies: int) -> float:
    """In how many of the indexes that answered a page is, on average."""
    held = sum(_sum([reply.pages], 1) for reply in counts)
    return max(1, held / max(1, _sum((reply.pages for reply in counts), copies)))


def _weighing(counts: list[TermCounts], copies: int, vector: dict[str, float]) -> Weighing:
    pages = max(1, _sum((reply.pages for reply in counts), copies))
    title, anchors, content, menus = (_sum((reply.lengths[n] for reply in counts), copies) / pages for n in range(4))
    rarities = {
        term: rarity(_sum((reply.terms[term] for reply in counts if term in reply.terms), copies), pages)
        for term in {term for reply in counts for term in reply.terms}
    }
    forms = {
        key: list(dict.fromkeys(term for reply in counts for term in reply.forms.get(key, [])))[:_MOST_FORMS]
        for key in {key for reply in counts for key in reply.forms}
    }
    return Weighing(rarities, (title, anchors, content, menus), forms, vector)


def _by_score(pages: list[Candidate]) -> list[Candidate]:
    """Each block in the order of its final scores, which are capped so that they never rise down the list."""
    ordered: list[Candidate] = []
    for start in range(0, len(pages), BLOCK):
        for page in sorted(pages[start : start + BLOCK], key=lambda page: (-round(page.score, 9), page.url)):
            ordered.append(replace(page, score=min(page.score, ordered[-1].score)) if ordered else page)
    return ordered


def _shared_out(pages: list[Candidate], ranked: list[RankedPages]) -> dict[str, list[str]]:
    """Each page goes to one of the indexes that offered it."""
    offered = {reply.index: {page.url for page in reply.candidates} for reply in ranked}
    shares: dict[str, list[str]] = {index: [] for index in offered}
    for page in pages:
        holders = (index for index in offered if page.url in offered[index])
        shares[min(holders, key=lambda index: len(shares[index]))].append(page.url)
    return shares
