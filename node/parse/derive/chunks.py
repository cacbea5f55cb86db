"""A page's Markdown, cut into chunks for retrieval.

Each place where a section may be cut has a rank: blocks before the blocks inside them, then sentences, lines and words.
Among equals, a hash of the text that follows decides. A stretch that is too long is cut at its best place, and so on.
A cut thus depends only on the text within a chunk's length of it, and an edit moves no cut that is further away.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping
from hashlib import sha256
from itertools import accumulate, pairwise
from textwrap import dedent
from typing import NamedTuple
from urllib.parse import quote
from zlib import crc32

import msgspec

from ringcrawl.node.parse.derive.blocks import CODE, CODE_SPAN, TARGET, blocks_of, plain_text

SIZE = 2000

# A block's rank is its depth. One that follows a heading, a colon or a bold caption is cut off as a last resort.
_INTRODUCED, _SENTENCE, _AFTER_HEADING, _LINE, _WORD = range(200, 205)
_CJK = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef"
_ROW = r"(?m:^[^\t\n]{0,500}+(?:\t[^\t\n]{0,500}+)++$)"  # of a document's table; a longer cell is prose
_WHOLE = rf"\\.|{CODE_SPAN}|!?\[(?:[^\[\]\\\n]|\\.){{0,300}}+\]{TARGET}|{_ROW}"
_BREAK = re.compile(
    rf"{_WHOLE}|(?P<sentence>[.!?…।؟][\"'”’)*]*+\s++(?![a-z])|[。！？][。！？」』”’）]*+\s*+)"
    rf"|(?P<line>[^\S\n]*+\n\s*+)|(?P<word>\s++|[{_CJK}](?=\w))"
)
_RANKS = {"sentence": _SENTENCE, "line": _LINE, "word": _WORD}
_PARAGRAPH = re.compile(r"(?:^[^\S\n]*+\S.*+\n?)++", re.MULTILINE)
_FRONT_MATTER = re.compile(r"---\n(?=[\w-]+:)(?:.*+\n){1,100}?---\n")
_LONGEST_HEADING = 500  # in `headings`, which each chunk below it repeats


class Chunk(msgspec.Struct, gc=False):
    id: str
    url: str
    page: str
    title: str
    headings: list[str]
    text: str
    hash: str


class _Heading(NamedTuple):
    start: int
    end: int
    level: int
    text: str
    anchor: str


def chunks_of(
    url: str, title: str, markdown: str, anchors: Mapping[int, str], size: int = SIZE, is_plain: bool = False
) -> list[Chunk]:
    """`anchors` are by line. A text that `is_plain` has only paragraphs, whatever else its lines look like."""
    outline, seen, chunks = _Outline(markdown, anchors, size, is_plain), Counter[bytes](), []
    for path, text in outline.pieces():
        headings, anchor = [heading.text for heading in path], path[-1].anchor if path else ""
        seen[identity := sha256(msgspec.json.encode([url, headings, text])).digest()] += 1
        name = sha256(b"%s%d" % (identity, seen[identity])).hexdigest()[:32]
        address = url.partition("#")[0] + ("#" + quote(anchor, safe="!$&'()*+,;=:@/?") if anchor else "")
        chunks.append(Chunk(name, address, url, title, headings, text, f"sha256:{sha256(text.encode()).hexdigest()}"))
    return chunks


class _Outline:
    """All places are offsets in the text."""

    def __init__(self, text: str, anchors: Mapping[int, str], size: int, is_plain: bool) -> None:
        self._text, self._size = text, size
        self._headings: list[_Heading] = []
        self._ranks: dict[int, int] = {}
        self._headers: dict[int, str] = {}  # of the table, for each row that may start a chunk
        self._verbatim: set[int] = set()  # where code starts whose indent is its only markup
        if is_plain:
            for paragraph in _PARAGRAPH.finditer(text):
                self._ranks[paragraph.start()] = 0
                self._add_prose(*paragraph.span())
        else:
            self._add_blocks(anchors)
        self._places = sorted(self._ranks)

    def _add_blocks(self, anchors: Mapping[int, str]) -> None:
        text = self._text
        starts = [*accumulate((len(line) + 1 for line in text.split("\n")), initial=0)]
        matter = match.end() if (match := _FRONT_MATTER.match(text)) else 0
        header, rows, following = "", 0, None
        for block, after in pairwise([*(blocks := blocks_of(text)), *blocks[:1]]):
            if not block.map or block.type in ("inline", "thead_open", "tbody_open"):
                continue
            start, end = starts[block.map[0]], min(len(text), starts[block.map[1]])
            if block.type == "table_open":
                header, rows = text[start : starts[block.map[0] + 2]], 0
            elif block.type == "tr_open":
                if (rows := rows + 1) <= 2:  # a header keeps its first row
                    continue
                self._headers[start] = header if len(header) <= self._size else ""
            self._ranks.setdefault(start, following or block.level)
            following = None
            if block.type == "heading_open" and start >= matter and (name := plain_text(after.content[:5000])):
                anchor = anchors.get(block.map[0], "")
                self._headings.append(_Heading(start, end, int(block.tag[1]), name[:_LONGEST_HEADING], anchor))
                following = _AFTER_HEADING
            elif block.type == "paragraph_open" and after.content.endswith((":", "：", "**")):
                following = _INTRODUCED
            if block.type in ("paragraph_open", "heading_open"):
                self._add_prose(start, end)
            elif block.type == CODE[1]:
                self._verbatim.add(start)

    def _add_prose(self, start: int, end: int) -> None:
        if (end - start) * 2 > self._size:
            words = next(re.compile(r"[^\W\d]|\Z").finditer(self._text, start, end)).start()  # "1." is no sentence
            for match in _BREAK.finditer(self._text, start, end):
                if (rank := _RANKS.get(match.lastgroup or "")) and (words < match.end() < end or words == end):
                    self._ranks.setdefault(match.end(), rank)

    def pieces(self) -> Iterator[tuple[list[_Heading], str]]:
        """Each chunk's headings and text."""
        ends = [*(heading.start for heading in self._headings), len(self._text)]
        yield from (([], text) for text in self._cut(0, ends[0]))
        path: list[_Heading] = []
        for heading, end, following in zip(self._headings, ends[1:], [*self._headings[1:], None], strict=False):
            path = [*(outer for outer in path if outer.level < heading.level), heading]
            # With nothing of its own, it is only in the headings of its subsections.
            is_named_below = following and following.level > heading.level and len(heading.text) < _LONGEST_HEADING
            if not is_named_below or self._text[heading.end : end].strip():
                yield from ((path, text) for text in self._cut(heading.start, end))

    def _cut(self, start: int, end: int) -> Iterator[str]:
        cuts = self._cuts(start, end) if end - start > self._size else []
        for first, last in pairwise([start, *cuts, end]):
            text = self._headers.get(first, "") + self._text[first:last]
            text = (text if first in self._verbatim else _unindented(text)).strip("\n").rstrip()
            if text not in ("", "---"):
                yield text

    def _cuts(self, start: int, end: int) -> list[int]:
        """A place is cut if the stretch between the nearest better places on either side is too long."""
        places = self._places[bisect_right(self._places, start) : bisect_left(self._places, end)]
        cuts, seen, waiting = [], Counter[int](), list[tuple[tuple[int, int], int]]()
        for place, following in pairwise([*places, end, end]):
            # Hashes of repeated text must differ too, or each repeat would be a chunk.
            seen[digest := crc32(self._text[place : min(following, place + 80)].strip().encode())] += 1
            order = (self._ranks[place], hash((digest, seen[digest]))) if place < end else (-1, 0)
            while waiting and waiting[-1][0] > order:
                cut = waiting.pop()[1]
                first = waiting[-1][1] if waiting else start
                if len(self._headers.get(first, "")) + place - first > self._size:
                    cuts.append(cut)
            waiting.append((order, place))
        cuts.sort()
        # A heading stays with a block that is too long in any case.
        if cuts and self._ranks[cuts[0]] == _AFTER_HEADING and [*cuts, end][1] - cuts[0] > self._size + 2:
            del cuts[0]
        return cuts


def _unindented(text: str) -> str:
    """Out of its list, an indented block would read as code."""
    return dedent(text) if text.startswith(" ") else text
