"""A topic: terms with weights, from keywords or example pages, and how much of it a text holds.

A term is a run of tokens. A token is an English stem, or one character of a script that is written without spaces.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from urllib.parse import unquote

import Stemmer

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config.seeds import parse_seed

Terms = Mapping[str, float]

RELEVANT = 0.25  # the lowest score of a page that is not poor
_SIGNS = "\u3041-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_SIGNS}]|[^\W_{_SIGNS}]{{1,60}}(?:\+\+|#(?!\w))?|[,.;:!?、。]")
_SIGN_RUN = re.compile(f"[{_SIGNS}]+|[^{_SIGNS}]+")
_COMMAS = re.compile("[,;、]")  # NFKC turns the wide comma and semicolon into these
_GAP = "  "  # two spaces, so that neighbouring matches share none
_PADDING = 100  # tokens, so that one word does not make a nearly empty page look dense
_DENSITY = 60
_EXAMPLE_STRENGTH = 2.0  # of an example's own text
_MOST_EXAMPLES, _MOST_LETTERS = 100, 10_000
_LEARNT, _KEPT = 60, 30  # terms of one example, and of all together
_stem = lru_cache(maxsize=65536)(Stemmer.Stemmer("english", 0).stemWord)

_STOP_WORDS = """a about above after again all also an and any are as at be because been before being below between both
    but by can cannot could did do does each either else even for from further had has have he her here his how however
    i if in instead into is it its just like many may me might more most much must my new no none not now of off on once
    one only or other otherwise our out over same shall she should since so some such than that the their them then
    there these they this those though through thus to too two under until up us very via was we well were what when
    where whether which while who will with within without would yes you your"""
# Words that are frequent on any subject. They count in a keyword, but are not learnt from an example.
_PLAIN_WORDS = """add allow argument attribute available call case change chapter class code command contain current
    default describe different error example exception false file first follow function general get give given include
    information instance introduction make method module name need next note number object option overview page
    parameter people possible previous provide raise require result return said say section see set specify string
    support system take time true type use used user value version want way work year"""
_PLAIN_CHINESE = """使用 一些 一种 通过 进行 提供 能够 已经 然后 文件 程序 命令 系统 用户 操作 运行 执行 管理 信息 内容
    问题 情况 方式 方法 时间 包含 包括 需要 必须 应该 所有 任何 因为 例如 通常 相关 选项 默认 设置 配置 表示 非常"""
_STOP = frozenset(map(_stem, _STOP_WORDS.split()))
_PLAIN = _STOP | frozenset(map(_stem, _PLAIN_WORDS.split()))
_STOP_SIGNS = frozenset("的了是在和与或及也就都而这那其之为以于被把将等个们我你您它他她不有可会要如该此但并从到对")
_PLAIN_PAIRS = frozenset(map(_GAP.join, _PLAIN_CHINESE.split()))


def tokens(text: str) -> list[str]:
    return list(map(_stem, _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())))


def _is_sign(token: str) -> bool:
    return "\u3041" <= token[0] <= "\u9fff"


def url_words(url: str) -> str:
    """The path and query, which tell more of one page than the host does."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|\+", " ", unquote(url.split("/", 3)[-1]))


def from_keywords(keywords: Iterable[str]) -> dict[str, float]:
    """A whole keyword counts 1. Its parts count too, but far less."""
    terms: dict[str, float] = {}
    for keyword in _COMMAS.split(unicodedata.normalize("NFKC", ",".join(keywords))):
        if not (whole := tokens(keyword.strip(" .!?:。"))):
            continue
        runs = [tokens(run) for word in keyword.split() for run in _SIGN_RUN.findall(word)]
        weights: dict[str, float] = {}
        for run in filter(None, runs):
            if _is_sign(run[0]):
                weights |= {_GAP.join(pair): 0.3 / len(run) for pair in pairwise(run)}
                weights[_GAP.join(run)] = 1.0 if len(run) > 1 and " " in keyword.strip() else 0.2
            else:
                weights |= {token: 0.5 / len(whole) for token in run if token.isalnum() and token not in _STOP}
        weights[_GAP.join(whole)] = 1.0
        terms |= {term: max(weight, terms.get(term, 0.0)) for term, weight in weights.items()}
    return terms


def check_topic(keywords: Sequence[str], examples: Sequence[str]) -> None:
    if sum(map(len, keywords)) > _MOST_LETTERS:
        raise RingcrawlError(f"keywords may have {_MOST_LETTERS:,} characters in all")
    if keywords and not any(map(str.isalnum, "".join(keywords))):
        raise RingcrawlError(f"keywords {', '.join(keywords)!r} holds no word")
    if len(examples) > _MOST_EXAMPLES:
        raise RingcrawlError(f"examples may name {_MOST_EXAMPLES} pages at most")
    for example in examples:
        try:
            parse_seed(example)
        except RingcrawlError as error:
            raise RingcrawlError(f"examples takes the URLs of pages: {str(error).partition('; to read')[0]}") from None


def _candidates(words: Sequence[str]) -> Counter[str]:
    found = Counter(word for word in words if len(word) > 2 and word not in _PLAIN and not word.isdigit())
    for a, b in pairwise(words):
        if _is_sign(a) and _is_sign(b) and a not in _STOP_SIGNS and b not in _STOP_SIGNS:
            found[f"{a}{_GAP}{b}"] += 1
    return Counter({term: count for term, count in found.items() if term not in _PLAIN_PAIRS})


def lesson(heading: str, text: str) -> dict[str, tuple[float, float]]:
    """The terms that are typical of an example, each with its weight and its share of the text."""
    words = tokens(f"{heading}. {text}")
    counts, titled = _candidates(words), _candidates(tokens(heading))
    weights = Counter({term: count * (3 if term in titled else 1) for term, count in counts.items()})
    best = weights.most_common(_LEARNT)
    return {term: (weight / best[0][1], counts[term] / (len(words) + _PADDING)) for term, weight in best}


def from_examples(lessons: Sequence[Mapping[str, tuple[float, float]]]) -> dict[str, float]:
    """Terms that several examples share count most. Together they give the examples themselves a high score."""
    roots: dict[str, float] = {}
    for taught in lessons:
        for term, (weight, _) in taught.items():
            roots[term] = roots.get(term, 0.0) + math.sqrt(weight)
    terms = {term: roots[term] ** 2 for term in sorted(roots, key=lambda term: (-roots[term], term))[:_KEPT]}
    density = sum(terms.get(term, 0.0) * share for taught in lessons for term, (_, share) in taught.items())
    if not density:
        return {}
    scale = _EXAMPLE_STRENGTH * len(lessons) / (_DENSITY * density)
    return {term: weight * scale for term, weight in terms.items()}


class Topic:
    def __init__(self, terms: Terms) -> None:
        self._terms = [(f" {term} ", weight) for term, weight in terms.items()]
        self._top = max(terms.values(), default=1.0)
        self._starts = {term.partition(" ")[0] for term in terms}

    def mention(self, text: str) -> float:
        """From 0 to 1: how clearly a short text, such as an anchor's, names the topic."""
        if self._starts.isdisjoint(words := tokens(text)):
            return 0.0
        line = f" {_GAP.join(words)} "
        return 1 - math.exp(-1.5 * sum(weight for term, weight in self._terms if term in line) / self._top)

    def score(self, heading: str, text: str) -> float:
        """From 0 to 1: how much a page is about the topic."""
        words = tokens(text)
        line = f" {_GAP.join(words)} "
        density = sum(weight * line.count(term) for term, weight in self._terms) / (len(words) + _PADDING)
        return round(1 - math.exp(-_DENSITY * density - self.mention(heading)), 4)
