"""What a query was meant to be, in the light of what the crawl has."""

import math
from collections.abc import Collection, Mapping

import regex

from ringcrawl.node.plugins.search import analysis
from ringcrawl.node.plugins.search.messages import TermCounts
from ringcrawl.node.plugins.search.query import HYPHEN, parse

_EDIT = 6.0  # a word that is one edit further must be on e to this power times as many pages
# Phrases, filters, addresses and what follows a dash stay as they are.
_WORD = regex.compile(r"""(?:"[^"]*"|(?<!\S)(?:\w+:\S+|[^\s/]*/\S*|-\S+))(*SKIP)(*FAIL)|[\p{L}\p{M}\p{N}]+""")


def literally(query: str, spelt: Collection[str]) -> str:
    """The operators that pages spell out, such as an option's dash, become text. Nothing moves."""
    for doubt in parse(query).doubts:
        if doubt.term in spelt:
            text = HYPHEN if doubt.operator == "-" else doubt.operator.lower()
            query = query[: doubt.start] + text + query[doubt.start + len(text) :]
    return query


def corrections(counts: list[TermCounts]) -> dict[str, str]:
    """For each word that every index lacks, the likeliest of its near misses."""
    found = {}
    for word in set.intersection(*(set(reply.unknown) for reply in counts)) if counts else ():
        pages, edits = dict[str, int](), dict[str, int]()
        for reply in counts:
            for other, (edits[other], count) in reply.unknown[word].items():
                pages[other] = pages.get(other, 0) + count
        if pages:
            found[word] = max((math.log(pages[other]) - _EDIT * edits[other], other) for other in pages)[1]
    return found


def corrected(query: str, words: Mapping[str, str]) -> str:
    return _WORD.sub(lambda word: words.get(analysis.fold(word[0]), word[0]), query)
