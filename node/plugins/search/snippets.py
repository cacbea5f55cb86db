"""The stretch of a page's text that shows most of the query."""

import re
from bisect import bisect_left, bisect_right
from itertools import islice

from ringcrawl.node.plugins.search import analysis
from ringcrawl.node.plugins.search.messages import Weighing
from ringcrawl.node.plugins.search.query import ParsedQuery, Words

_WIDTH, _LEAD = 220, 50
_MOST_MATCHES = 60  # of each word, in choosing the stretch
_TRIES = 2000

Span = tuple[int, int]


def _pattern(tokens: tuple[str, ...]) -> re.Pattern[str]:
    """Finds all that may have these stems, and some more. It starts with plain letters, which is fast."""
    pieces = []
    for token in tokens:
        if analysis.unspaced(token) or not token[-1].isalnum():
            pieces.append(re.escape(token))
        else:
            start = re.escape(re.sub("(?<=.)(?:ie|[iel])$", "", token))
            letter = "[a-z0-9]" if token.isascii() else analysis.LETTER  # which takes a millisecond to compile
            pieces.append(f"{start}(?<!{letter}{start}){letter}*+")
    return re.compile(r"[\W_]*+".join(pieces))


class Snippets:
    def __init__(self, parsed: ParsedQuery, weighing: Weighing) -> None:
        rows: dict[tuple[str, ...], float] = {}
        for leaf in parsed.sought:
            if isinstance(leaf, Words):
                rows[leaf.tokens] = sum(weighing.rarity.get(term, 1.0) for term in leaf.terms)
            else:
                rows |= {(term,): weighing.rarity.get(leaf.key, 1.0) for term in weighing.spellings.get(leaf.key, [])}
        if not rows:
            rows = {tuple(t) if analysis.unspaced(t) else (t,): w for t, w in islice(weighing.vector.items(), 5)}
        self._rows = [(list(tokens), _pattern(tokens), weight) for tokens, weight in rows.items()]

    def of(self, text: str) -> tuple[str, list[Span]]:
        folded = analysis.fold(text)
        moved = analysis.offsets(text, folded)
        anchor = self._best(self._matches(folded, 0, len(folded)))
        start, end = _stretch(text, bisect_right(moved, anchor) - 1 if moved else anchor)
        low, high = (moved[start], moved[end]) if moved else (start, end)
        before, after = "…" * (start > 0), "…" * (end < len(text))
        spans: list[Span] = []
        for first, last, _ in self._matches(folded, low, high):
            if moved:
                first, last = bisect_right(moved, first) - 1, bisect_left(moved, last)
            first, last = first - start + len(before), last - start + len(before)
            if spans and first <= spans[-1][1]:
                spans[-1] = spans[-1][0], max(last, spans[-1][1])
            else:
                spans.append((first, last))
        return before + text[start:end] + after, spans

    def _matches(self, folded: str, start: int, end: int) -> list[tuple[int, int, int]]:
        found: list[tuple[int, int, int]] = []
        for n, (tokens, pattern, _) in enumerate(self._rows):
            likely = islice(pattern.finditer(folded, start, end), _TRIES)
            found += islice(((*m.span(), n) for m in likely if analysis.tokens(m[0]) == tokens), _MOST_MATCHES)
        return sorted(found)

    def _best(self, matches: list[tuple[int, int, int]]) -> int:
        best, most = 0, 0.0
        for n, (start, _, _) in enumerate(matches):
            near = {row for _, _, row in matches[n : bisect_left(matches, (start + _WIDTH - _LEAD - 20,))]}
            if (weight := sum(self._rows[row][2] for row in near)) > most:
                best, most = start, weight
        return best


def _stretch(text: str, anchor: int) -> Span:
    """Cut at spaces, where there are any."""
    start = max(0, min(anchor - _LEAD, len(text) - _WIDTH))
    if start and (space := text.find(" ", start - 1, min(anchor, start + 20))) >= 0:
        start = space + 1
    end = min(len(text), start + _WIDTH)
    if end < len(text) and (space := text.rfind(" ", end - 20, end + 1)) >= 0:
        end = space
    return start, end
