"""The stretch of a page's content that shows most of the query."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from itertools import islice

from ringcrawl.node.plugins.search import analysis, layout, stemming
from ringcrawl.node.plugins.search.layout import Stored
from ringcrawl.node.plugins.search.messages import Hit, Span, Weighing
from ringcrawl.node.plugins.search.query import ParsedQuery, Words
from ringcrawl.node.plugins.search.scoring import weights

_WIDTH, _LEAD = 220, 50
_MOST_MATCHES = 60  # of each word, in choosing the stretch
_TRIES = 1000
_MOST_ROWS = 40
_WITHIN = re.compile(analysis.LETTER * 2)

Match = tuple[int, int, int]  # its start, its end, and which row of the query it is


def _starts(forms: frozenset[str]) -> set[str]:
    """How the words with these stems begin. A stemmer may have changed the last letters."""
    stems = (form.partition(":")[0] for form in forms)
    starts = {re.sub("(?<=.)(?:ie|[iel])$", "", stem)[: max(3, len(stem) - 2)] for stem in stems}
    return {start for start in starts if not start.startswith(tuple(starts - {start}))}


def _pattern(row: tuple[frozenset[str], ...]) -> re.Pattern[str]:
    """Finds all that may have these stems, and some more. It starts with plain letters, which is fast."""
    pieces = []
    for forms in row:
        if stemming.language_of(token := min(forms)) is None and not (token.isascii() and token[-1].isalnum()):
            pieces.append(re.escape(token))
        else:
            letter = "[a-z0-9]" if token.isascii() else analysis.LETTER  # which takes a millisecond to compile
            digraphs = "e?" if any(form.endswith(":de") for form in forms) else ""
            starts = (re.sub("(?<=[aou])(?=.)", digraphs, re.escape(start)) for start in sorted(_starts(forms)))
            pieces.append(f"(?:{'|'.join(starts)}){letter}*+")
    return re.compile(r"[\W_ー]*?".join(pieces))


class Snippets:
    def __init__(self, parsed: ParsedQuery, weighing: Weighing) -> None:
        rows: dict[tuple[frozenset[str], ...], float] = {}
        forms, weight = weighing.forms, weights(parsed, weighing)
        for leaf in parsed.sought:
            if not isinstance(leaf, Words):
                rows |= {(frozenset([form]),): weight[leaf.key] for form in forms.get(leaf.key, [])}
            elif not parsed.slight >= set(leaf.terms):
                rows[tuple(frozenset(forms.get(t) or [t]) for t in leaf.tokens)] = sum(weight[t] for t in leaf.terms)
        if rows and len(parsed.row) > 1:  # pasted text is shown where it stands whole
            rows.setdefault(tuple(frozenset(forms.get(t) or [t]) for t in parsed.row), sum(weight.values()))
        for term, worth in islice(weighing.vector.items(), 0 if rows else 5):
            rows[tuple(frozenset([t]) for t in (term if analysis.unspaced(term) else [term]))] = worth
        heaviest = sorted(rows, key=lambda row: -rows[row])[:_MOST_ROWS]
        self._rows = [(row, _pattern(row), rows[row]) for row in heaviest]

    def hit(self, page: Stored, text: str) -> Hit:
        """`text` is the page's, as it is stored."""
        languages = list(page.terms)
        for kept in layout.blanked(text, page.menus), text:  # the menus, only if nothing else matches
            if (matches := self._matches(kept, languages)) or not page.menus:
                break
        else:
            kept = layout.blanked(text, page.menus)
            kept = kept if kept.strip() else text
        best = self._best(matches)
        snippet = _stretch(kept, best[0] if best else 0)
        highlights, in_title = (_joined(self._matches(each, languages)) for each in (snippet, page.title))
        match = best if best and best[1] <= layout.WHOLE_TEXT else None
        return Hit(page.url, page.title, snippet, 0.0, highlights, page.type, page.language, page.date, in_title, match)

    def _matches(self, text: str, languages: list[str]) -> list[Match]:
        bare = analysis.bare(text)
        moved, stems = analysis.Offsets(text), list(map(stemming.stemmer, languages))

        @cache
        def fits(row: tuple[frozenset[str], ...], written: str) -> bool:
            words = analysis.words(analysis.fold(written))
            return len(words) == len(row) and any(all(map(frozenset.__contains__, row, map(s, words))) for s in stems)

        found: list[Match] = []
        for n, (row, pattern, _) in enumerate(self._rows):
            likely = ((moved[match.start()], moved[match.end()]) for match in _at_starts(pattern, bare))
            found += islice(((start, end, n) for start, end in likely if fits(row, text[start:end])), _MOST_MATCHES)
        return sorted(found)

    def _best(self, matches: list[Match]) -> Span | None:
        best, most = None, 0.0
        for n, (start, end, _) in enumerate(matches):
            near = {row for _, _, row in matches[n : bisect_left(matches, (start + _WIDTH - _LEAD - 20,))]}
            if (weight := sum(self._rows[row][2] for row in near)) > most:
                best, most = (start, end), weight
        return best


def _at_starts(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """A pattern that looked behind itself would be several times slower."""
    for match in islice(pattern.finditer(text), _TRIES):
        if not (match.start() and _WITHIN.match(text, match.start() - 1)):
            yield match


def _joined(matches: list[Match]) -> list[Span]:
    spans: list[Span] = []
    for start, end, _ in matches:
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return spans


def _stretch(text: str, anchor: int) -> str:
    """Cut at spaces, where there are any."""
    head, tail = text[:anchor].rstrip(), text[anchor:].lstrip()
    before = analysis.clean(head[-4 * _WIDTH :])
    before += " " * bool(before and len(head) < anchor)
    text, anchor = before + analysis.clean(tail[: 10 * _WIDTH]), len(before)
    start = max(0, min(anchor - _LEAD, len(text) - _WIDTH))
    if start and (space := text.find(" ", start - 1, min(anchor, start + 20))) >= 0:
        start = space + 1
    end = min(len(text), start + _WIDTH)
    if end < len(text) and (space := text.rfind(" ", end - 20, end + 1)) >= 0:
        end = space
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
