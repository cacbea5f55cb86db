"""A page as the index keeps it."""

import math
import re
from array import array
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from zlib import crc32

import msgspec
import tantivy

from ringcrawl.node.common.packing import zstd
from ringcrawl.node.export.fingerprint import fingerprint
from ringcrawl.node.plugins.search import analysis, filters, meaning, spelling, stemming
from ringcrawl.node.plugins.search.messages import Span

LENGTHS = ("title_length", "anchors_length", "content_length", "menus_length")
WHOLE_TEXT, _LONGEST_TEXT = 2_000_000, 20_000_000  # characters
_PASSAGE = re.compile(r".{1,200}(?:\s|$)|.{1,200}", re.DOTALL)
_LONGEST_TITLE = 500
_LONGEST_ANCHORS = 20_000
_BREAK = "|"  # a token that no query has, so that no phrase runs from one anchor into the next


@dataclass
class Doc:
    url: str
    host_id: int
    title: str
    text: str
    anchors: list[str] = field(default_factory=list)
    type: str = "html"
    languages: list[str] = field(default_factory=list)  # the main one first
    date: int = 0  # milliseconds since 1970
    importance: float = 1.0  # PageRank, about 1 on average
    canonical: str = ""
    menus: set[str] = field(default_factory=set)  # lines of the text


class Stored(msgspec.Struct, array_like=True, gc=False):
    """Its fields are the title, anchors, content and menus, in that order."""

    url: str
    title: str
    names: list[str]
    type: str
    language: str
    date: int
    importance: float
    canonical: str
    fingerprint: bytes
    norm: float  # of its vector of terms
    menus: list[Span]  # in the text
    lengths: list[int]  # each field's words
    ends: list[int]  # where each field ends in `terms`
    terms: dict[str, bytes]  # by stemmer: the `code` of each term
    chinese: list[bytes]  # each field's words as the segmenter sees them


class Analysed(msgspec.Struct, array_like=True, gc=False):
    """A page that is ready for the index, in a form that passes between processes."""

    url: str
    texts: list[tuple[str, str]]  # tantivy's fields
    integers: dict[str, int]
    lift: float
    stored: bytes  # these two are packed
    text: bytes
    version: int
    vectors: bytes  # empty to keep those that it has


decode = msgspec.msgpack.Decoder(Stored).decode


@lru_cache(100_000)
def code(term: str) -> int:
    return crc32(term.encode())


def spaced(terms: list[str] | tuple[str, ...]) -> bytes:
    """Each term has a space of its own on both sides, so that `count` finds its frequency."""
    return f" {'  '.join(terms)} ".encode()


def lift(importance: float) -> float:
    """Links decide between pages that match about as well, and never outweigh the words."""
    return 1 + 0.3 * importance / (importance + 3)


def schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("all", tokenizer_name="whitespace")
    builder.add_text_field("title", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field(spelling.FIELD, tokenizer_name="whitespace", index_option="basic")
    builder.add_text_field("url", stored=True, tokenizer_name="raw", index_option="basic")
    for name in ("path", "tags", "names", "stemmers", "canonical"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    for name in ("site", "date", "newness", *LENGTHS):
        builder.add_integer_field(name, fast=True)
    builder.add_float_field("lift", fast=True)
    return builder.build()


def _abridged(text: str) -> str:
    """The start of a very long text, and each later passage that has a new word, so that every word finds it."""
    if len(text) <= WHOLE_TEXT:
        return text
    kept, known = [], set[str]()
    for passage in _PASSAGE.finditer(text, 0, _LONGEST_TEXT):
        folded = analysis.fold(passage[0])
        terms = {*analysis.words(folded), *analysis.compounds(folded)}
        if passage.start() < WHOLE_TEXT or not terms <= known:
            kept.append(passage[0])
            known |= terms
    return "".join(kept)


def blanked(text: str, spans: list[Span]) -> str:
    """Nothing moves."""
    pieces, at = list[str](), 0
    for start, end in spans:
        pieces += text[at:start], " " * (end - start)
        at = end
    return "".join([*pieces, text[at:]])


def _spans(text: str, menus: set[str]) -> list[Span]:
    spans, at = list[Span](), 0
    for line in text.split("\n") if menus else ():
        if line and line in menus:
            spans.append((spans.pop()[0] if spans and spans[-1][1] == at - 1 else at, at + len(line)))
        at += len(line) + 1
    return spans


def analyse(doc: Doc, model: str = "", version: int = 0) -> Analysed:
    title, text = analysis.clean(doc.title[:_LONGEST_TITLE]), _abridged(doc.text)
    anchors = "\n".join(sorted(map(analysis.clean, doc.anchors)))[:_LONGEST_ANCHORS]
    spans = _spans(text, doc.menus)
    content, menus = analysis.clean(blanked(text, spans)), analysis.clean(" ".join(text[a:b] for a, b in spans))
    stemmers = stemming.stemmers(doc.languages)
    terms, ends = {language: array("I") for language in stemmers}, list[int]()
    texts, lengths, chinese = list[tuple[str, str]](), list[int](), list[bytes]()
    spellings, counts = set[str](), Counter[str]()
    for place, source in enumerate((title, anchors, content, menus)):
        folded, words = analysis.fold(source), list[str]()
        for line in folded.split("\n"):
            words += [*analysis.words(line), _BREAK]
        spellings.update(words)
        lengths.append(len(words) - folded.count("\n") - 1)
        chinese.append(spaced(analysis.chinese_words(folded)))
        others = [*analysis.compounds(folded), *analysis.operators(source)]
        for language in stemmers:
            found = [*map(stemming.stemmer(language), words), *others]
            terms[language].extend(map(code, found))
            texts += ((name, " ".join(found)) for name in (("all",) if place else ("all", "title")))
            if place in (0, 2) and language == stemmers[0]:
                counts.update(found)
        ends.append(len(terms[stemmers[0]]))
    names, canonical = analysis.names(title), doc.canonical if doc.canonical != doc.url else ""
    texts += (spelling.FIELD, " ".join(spelling.entries(spellings))), ("url", doc.url), ("path", filters.path(doc.url))
    texts += (("names", name) for name in names)
    texts += (("tags", tag) for tag in filters.tags(doc.url, doc.type, doc.languages))
    texts += (("stemmers", language) for language in stemmers)
    texts += [("canonical", canonical)] * bool(canonical)
    # Ties are broken by the URL, and so alike in every index.
    chance = crc32(doc.url.encode()) % 1024
    integers = dict(zip(LENGTHS, lengths, strict=True)) | {"site": doc.host_id % 2**32, "date": doc.date}
    integers["newness"] = min(max(doc.date, 0), 2**43 - 1) * 1024 + chance
    norm = math.sqrt(sum(n * (1 + math.log(count)) ** 2 for count, n in Counter(counts.values()).items()))
    packed = msgspec.msgpack.encode(own) if (own := fingerprint(analysis.clean(text), title)) else b""
    shown = doc.url, title, names, doc.type, next(iter(doc.languages), ""), doc.date
    codes = {language: own_codes.tobytes() for language, own_codes in terms.items()}
    stored = Stored(*shown, doc.importance, canonical, packed, norm, spans, lengths, ends, codes, chinese)
    return Analysed(
        doc.url,
        texts,
        integers,
        2 ** (lift(doc.importance) + chance / 2**22) - 2,  # tantivy multiplies by log2(2 + this)
        zstd.compress(msgspec.msgpack.encode(stored), 1),
        zstd.compress(text.encode(errors="replace"), 1),
        version,
        meaning.load(model).page(title, content or menus) if model else b"",
    )


def document(page: Analysed) -> tantivy.Document:
    made = tantivy.Document()
    for name, text in page.texts:
        made.add_text(name, text)
    for name, integer in page.integers.items():
        made.add_integer(name, integer)
    made.add_float("lift", page.lift)
    return made
