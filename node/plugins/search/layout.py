"""A page as the index keeps it."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from zlib import crc32

import msgspec
import tantivy

from ringcrawl.node.export.fingerprint import fingerprint
from ringcrawl.node.plugins.search import analysis, filters

LENGTHS = ("title_length", "anchors_length", "text_length")
_WHOLE_TEXT, _LONGEST_TEXT = 2_000_000, 20_000_000  # characters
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
    language: str = ""
    date: int = 0  # milliseconds since 1970
    importance: float = 1.0  # PageRank, about 1 on average
    canonical: str = ""


class Passage(msgspec.Struct, array_like=True, gc=False):
    """Title, anchors or text. Each term has a space of its own on both sides, so that `count` finds its frequency."""

    terms: bytes
    length: int
    chinese: bytes  # the words that the segmenter sees


class Stored(msgspec.Struct, array_like=True, gc=False):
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
    passages: list[Passage]


_decode = msgspec.msgpack.Decoder(Stored).decode


def stored(document: tantivy.Document) -> Stored:
    return _decode(document["stored"][0])


def spaced(terms: list[str] | tuple[str, ...]) -> bytes:
    return f" {'  '.join(terms)} ".encode()


def lift(importance: float) -> float:
    """Links decide between pages that match about as well, and never outweigh the words."""
    return 1 + 0.3 * importance / (importance + 3)


def schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("all", tokenizer_name="whitespace")
    builder.add_text_field("title", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("spellings", tokenizer_name="whitespace", index_option="basic")
    for name in ("url", "path", "tags", "names", "canonical"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    for name in ("site", "date", "newness", *LENGTHS):
        builder.add_integer_field(name, fast=True)
    builder.add_float_field("lift", fast=True)
    builder.add_bytes_field("stored", stored=True)
    builder.add_bytes_field("text", stored=True)
    return builder.build()


def _abridged(text: str) -> str:
    """The start of a very long text, and each later passage that has a new word, so that every word finds it."""
    if len(text) <= _WHOLE_TEXT:
        return text
    kept, known = [], set[str]()
    for passage in _PASSAGE.finditer(text, 0, _LONGEST_TEXT):
        folded = analysis.fold(passage[0])
        terms = {*analysis.words(folded), *analysis.compounds(folded)}
        if passage.start() < _WHOLE_TEXT or not terms <= known:
            kept.append(passage[0])
            known |= terms
    return "".join(kept)


def document(doc: Doc) -> tantivy.Document:
    title, text = analysis.clean(doc.title[:_LONGEST_TITLE]), analysis.clean(_abridged(doc.text))
    anchors = "\n".join(sorted(map(analysis.clean, doc.anchors)))[:_LONGEST_ANCHORS]
    made = tantivy.Document()
    passages = []
    spellings: set[str] = set()
    counts: Counter[str] = Counter()
    for name, source in zip(LENGTHS, (title, anchors, text), strict=True):
        folded = analysis.fold(source)
        words: list[str] = []
        for line in folded.split("\n"):
            words += [*analysis.words(line), _BREAK]
        spellings.update(words)
        terms = [*map(analysis.stem, words), *analysis.compounds(folded)]
        length = len(words) - folded.count("\n") - 1
        passages.append(Passage(spaced(terms), length, spaced(analysis.chinese_words(folded))))
        made.add_text("all", " ".join(terms))
        made.add_integer(name, length)
        if name != "anchors_length":
            counts.update(terms)
    made.add_text("title", passages[0].terms.decode())
    made.add_text("spellings", " ".join(spellings))
    for name in (names := analysis.names(title)):
        made.add_text("names", name)
    made.add_text("url", doc.url)
    made.add_text("path", filters.path(doc.url))
    for tag in filters.tags(doc.url, doc.type, doc.language):
        made.add_text("tags", tag)
    if canonical := doc.canonical if doc.canonical != doc.url else "":
        made.add_text("canonical", canonical)
    # Ties are broken by the URL, and so alike in every index.
    chance = crc32(doc.url.encode()) % 1024
    made.add_integer("site", doc.host_id % 2**32)
    made.add_integer("date", doc.date)
    made.add_integer("newness", min(max(doc.date, 0), 2**43 - 1) * 1024 + chance)
    made.add_float("lift", 2 ** (lift(doc.importance) + chance / 2**22) - 2)  # tantivy multiplies by log2(2 + this)
    found = fingerprint(text, title)
    norm = math.sqrt(sum(n * (1 + math.log(count)) ** 2 for count, n in Counter(counts.values()).items()))
    packed = msgspec.msgpack.encode(found) if found else b""
    kept = Stored(
        doc.url, title, names, doc.type, doc.language, doc.date, doc.importance, canonical, packed, norm, passages
    )
    made.add_bytes("stored", msgspec.msgpack.encode(kept))
    made.add_bytes("text", text.encode())
    return made
