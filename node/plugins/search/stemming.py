"""Words to terms. A stem carries its language, so that two languages' stems never meet by chance."""

import threading
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

import Stemmer

from ringcrawl.node.plugins.search import analysis

ENGLISH = "en"  # also for the languages without a stemmer, in whose pages the Latin words are mostly English
_LANGUAGES = "ar ca cs da de el eo es et eu fa fi fr ga hi hu hy id it lt ne nl no pl pt ro ru sr st sv ta tr yi"
_STEMMERS = {code: code for code in _LANGUAGES.split()} | {"hr": "sr", "bs": "sr", "ms": "id", "gl": "pt"}
_MOST = 2  # stemmers for one page
_lock = threading.Lock()  # a stemmer keeps state


def stemmers(languages: Iterable[str]) -> list[str]:
    """Those that a page in these languages is read with."""
    return list(dict.fromkeys(_STEMMERS.get(language, ENGLISH) for language in languages))[:_MOST] or [ENGLISH]


def inflects(word: str) -> bool:
    """Any other word is its own term in every language."""
    return word.isalpha() if word.isascii() else not analysis.unspaced(word)


@cache
def stemmer(language: str) -> Callable[[str], str]:
    """Accents are dropped only afterwards, since the stemmers need them."""
    snowball, suffix = Stemmer.Stemmer(language, 0), "" if language == ENGLISH else f":{language}"

    @lru_cache(100_000 if language == ENGLISH else 20_000)
    def stem(word: str) -> str:
        if not inflects(word):
            return word
        with _lock:
            stemmed: str = snowball.stemWord(word)
        return analysis.bare(stemmed or word) + suffix

    return stem


def language_of(term: str) -> str | None:
    """None for a term that all languages share."""
    stem, _, language = term.partition(":")
    return language or (ENGLISH if inflects(stem) else None)
