"""An index's dictionary of words as they are written. It finds a word's accents, and its near misses.

An entry is a word, or `plain=word` for each way to type it without accents.
"""

from collections.abc import Iterable, Iterator
from string import ascii_lowercase

from rapidfuzz import process
from rapidfuzz.distance import OSA
from tantivy import Searcher

from ringcrawl.node.plugins.search import analysis, stemming

FIELD = "spellings"
_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_HEAD = 2  # letters
_MOST = 30


def plain(word: str) -> set[str]:
    return {analysis.bare(word), analysis.bare(word.translate(_DIGRAPHS))}


def entries(words: Iterable[str]) -> Iterator[str]:
    for word in words:
        if word.isascii():
            yield word
        elif stemming.inflects(word):
            yield from (word if typed == word else f"{typed}={word}" for typed in plain(word))


def variants(searcher: Searcher, word: str) -> set[str]:
    """The word with and without accents, as far as it may be written here."""
    found = {word, *plain(word)}
    return found | {entry.partition("=")[2] for typed in found for entry, _ in _starting(searcher, f"{typed}=")}


def near(searcher: Searcher, word: str, edits: int) -> dict[str, tuple[int, int]]:
    """The closest words, each with its edits and its pages. An edit in the first two letters must be the only one."""
    word = analysis.bare(word)
    found = _starting(searcher, word[:_HEAD])
    found += [(other, pages) for other in _early_edits(word) if (pages := searcher.doc_freq(FIELD, other))]
    typed = [entry.partition("=")[0] for entry, _ in found]
    close = process.extract(word, typed, scorer=OSA.distance, score_cutoff=edits, limit=_MOST)
    return {found[n][0].rpartition("=")[2]: (distance, found[n][1]) for _, distance, n in close}


def _starting(searcher: Searcher, prefix: str) -> list[tuple[str, int]]:
    return searcher.terms_with_prefix(FIELD, prefix)


def _early_edits(word: str) -> set[str]:
    block = ord(word[0]) & ~127
    letters = list(filter(str.islower, map(chr, range(block, block + 128)))) if block else ascii_lowercase
    found = set[str]()
    for n in range(_HEAD):
        head, tail = word[:n], word[n:]
        found |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
        found |= {head + letter + rest for letter in letters for rest in (tail, tail[1:])}
    return found
