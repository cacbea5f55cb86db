"""The words of a query that say little about what is sought."""

import re
from collections.abc import Collection
from functools import cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

_ENGLISH = """a about all also am an and any anyone are as at be been being between both but by can cannot could did do
does doesn doing don for from had has have how i if in into is isn it its me much my no not of on one or our s should so
some such t than that the their them then there these they this those to use using want was way we were what when where
whether which who whose why will with would you your"""
_ASKING = {  # what the lists of Snowball, which were made for prose, lack
    "danish": "hvordan hvorfor kan",
    "dutch": "waarom welke waar",
    "finnish": "miten kuinka voin",
    "french": "comment pourquoi quel quelle quels quelles quoi où puis peut faire est",
    "german": "warum wieso wann wer lässt",
    "hungarian": "hogyan",
    "italian": "cosa posso può fare",
    "norwegian": "",
    "portuguese": "posso pode fazer onde porque",
    "russian": "почему какие каким",
    "spanish": "cómo cuál cuáles dónde cuándo puedo puede hacer",
    "swedish": "",
}
_UNSPACED = """如何 怎么 怎样 怎么样 怎么办 什么 为什么 哪 哪里 哪些 哪个 是否 可以 能 我 我们 你 要 想 该
应该 请问 的 了 吗 呢 是 在 和 与 或 把 给 对 中 上 里 有
用 一个 这个 何 方法 어떻게 무엇 방법"""
_ALWAYS = frozenset(_ENGLISH.split() + _UNSPACED.split())
_HIRAGANA = re.compile("[\u3041-\u309f]+")  # particles and endings
_ENOUGH = 2  # stop words that show a query's language. One alone, such as "os" or "bin", may be a name.


@cache
def _snowball(language: str) -> TextAnalyzer:
    return TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stopword(language)).build()


def foreign(words: Collection[str]) -> set[str]:
    """The stop words of the query's language, if that is plainly not English."""
    text, typed = " ".join(words), set(words)
    found = [
        typed.difference(_snowball(language).analyze(text)) | typed.intersection(more.split())
        for language, more in _ASKING.items()
    ]
    best = max(found, key=len)
    return best if len(best) >= _ENOUGH and len(best) > len(typed & _ALWAYS) else set()


def among(words: Collection[str]) -> set[str]:
    return foreign(words) or {word for word in words if word in _ALWAYS or _HIRAGANA.fullmatch(word)}
