"""The words in an index that a fuzzy word stands for. tantivy finds their pages, but does not name them."""

from tantivy import Query, Schema, Searcher

from ringcrawl.node.plugins.search import analysis, layout
from ringcrawl.node.plugins.search.matching import fuzzy
from ringcrawl.node.plugins.search.query import Fuzzy

_ROUNDS, _PAGES = 4, 3


def spellings(schema: Schema, searcher: Searcher, part: Fuzzy) -> list[str]:
    """Their stems: read from a few matching pages, then from a few that have none of those, and so on."""
    found = {part.word}
    letters = set(part.word)
    for _ in range(_ROUNDS):
        unexplained = fuzzy(schema, part).and_must_not_match(Query.term_set_query(schema, "spellings", list(found)))
        hits = searcher.search(unexplained, _PAGES, count=False).hits
        for _, address in hits:
            document = searcher.doc(address)
            text = f"{layout.stored(document).title} {document['text'][0].decode()}"
            for word in set(analysis.words(analysis.fold(text))) - found:
                close = abs(len(word) - len(part.word)) <= part.edits and len(letters.difference(word)) <= part.edits
                if close and _within(word, part.word, part.edits):
                    found.add(word)
        if len(hits) < _PAGES:
            break
    return sorted(set(map(analysis.stem, found)))


def _within(a: str, b: str, edits: int) -> bool:
    while a and b and a[0] == b[0]:
        a, b = a[1:], b[1:]
    if not (a and b and edits):
        return max(len(a), len(b)) <= edits
    rests = [(a[1:], b), (a, b[1:]), (a[1:], b[1:]), *([(a[2:], b[2:])] if a[:2] == b[1::-1] else [])]
    return any(_within(x, y, edits - 1) for x, y in rests)
