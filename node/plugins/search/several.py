"""One list of results from several crawls."""

import heapq
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.plugins.search.messages import MOST_HITS, Hit, Results, Search

_CORRECTED = 0.8  # what a corrected query's results are worth beside those of the query as typed

Ask = Callable[[Search], Results]


def merged(crawls: Mapping[str, Ask], request: Search) -> Results:
    """Scores are shares of what the query could earn, so those of different crawls compare."""
    answers, errors = dict[str, Results](), dict[str, RingcrawlError]()
    for name, ask in crawls.items():
        try:
            answers[name] = _from_the_start(ask, request)
        except RingcrawlError as error:
            errors[name] = error
    if not answers:
        raise next(iter(errors.values()))
    # A word is no typing error because one crawl lacks it. If none has all the words, the best reading holds.
    known = [answer for answer in answers.values() if answer.hits and not (answer.corrected or answer.note)]
    corrected = None if known else max(answers.values(), key=_worth).corrected
    for name, answer in answers.items():
        if answer.corrected != corrected:
            answers[name] = _from_the_start(
                crawls[name], replace(request, query=corrected or request.query, exact=True)
            )

    lists = ([replace(hit, crawl=name) for hit in answer.hits] for name, answer in answers.items())
    hits = list(heapq.merge(*lists, key=lambda hit: -(hit.date if request.sort == "date" else hit.score)))
    end = request.offset + request.limit
    partial = {name: answer.partial for name, answer in answers.items()} | {n: str(e) for n, e in errors.items()}
    notes = [answer.note for answer in answers.values() if answer.hits or not hits]
    return Results(
        hits[request.offset : end],
        sum(answer.total for answer in answers.values()),
        len(hits) > end or any(answer.more for answer in answers.values()),
        partial=_by_name(partial),
        building=_by_name({name: answer.building for name, answer in answers.items()}),
        note=notes[0] if notes and all(notes) else None,
        corrected=corrected,
        excluded=list(dict.fromkeys(each for answer in answers.values() for each in answer.excluded)),
    )


def _from_the_start(ask: Ask, request: Search) -> Results:
    hits, end = list[Hit](), request.offset + request.limit
    for start in range(0, end, MOST_HITS):
        results = ask(replace(request, offset=start, limit=min(MOST_HITS, end - start)))
        hits += results.hits
        if not results.more:
            break
    return replace(results, hits=hits)


def _worth(answer: Results) -> float:
    return max((hit.score for hit in answer.hits), default=0.0) * (_CORRECTED if answer.corrected else 1)


def _by_name(texts: Mapping[str, str | None]) -> str | None:
    return "; ".join(f"{name}: {text}" for name, text in texts.items() if text) or None
