"""The query language. It forgives: stray quotes, brackets and operators are passed over."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.plugins.search import analysis
from ringcrawl.node.plugins.search.filters import FILTERS, Dated, Tagged, addresses
from ringcrawl.node.plugins.search.messages import LONGEST_QUERY

_DEEPEST = 20
_MOST_WORDS = 300
_MOST_FUZZY = 8
_MARKS = str.maketrans("“”„＂「」『』«»（）：～－", '""""""""""():~-')
_PIECE = re.compile(
    rf"""(?P<name>(?i:{"|".join(FILTERS)}|like)):(?P<value>"[^"]*"|(?:[^\s()"]|\([^\s()]*\))+)
    | "(?P<phrase>[^"]*)"
    | (?P<sign>[()] | (?<![^\s(])-(?=(?u:\w)|["(]) | (?:AND|OR|NOT)(?![^\s()"]))
    | (?P<url>(?:(?i:https?)://|[\w-]++(?:\.[\w-]++)++(?::\d+)?(?=/))(?:[^\s()"]|\([^\s()]*\))+)
    | (?P<word>[^\s()"]+)""",
    re.VERBOSE | re.ASCII,
)
_FUZZY = re.compile(r"(.+)~(\d?)")


@dataclass(frozen=True)
class Words:
    """Tokens that must stand in a row."""

    tokens: tuple[str, ...]
    terms: tuple[str, ...]  # by which a match is weighed
    spelt: tuple[str, ...]  # the tokens before stemming
    quoted: bool = False


@dataclass(frozen=True)
class Fuzzy:
    word: str
    edits: int

    @property
    def key(self) -> str:
        return f"{self.word}~{self.edits}"


@dataclass(frozen=True)
class Address:
    """The page at a URL, and pages that spell it out."""

    urls: tuple[str, ...]
    words: Words


@dataclass(frozen=True)
class Not:
    part: "Part"


@dataclass(frozen=True)
class Group:
    parts: tuple["Part", ...]
    every: bool


Part = Words | Fuzzy | Address | Tagged | Dated | Not | Group


@dataclass(frozen=True)
class ParsedQuery:
    root: Group
    like: str
    sought: tuple[Words | Fuzzy, ...]  # all that is not under a NOT
    plain: bool  # only words, filters and exclusions, so that some of the words may do

    @property
    def name(self) -> str:
        return analysis.name(word for leaf in self.sought if isinstance(leaf, Words) for word in leaf.spelt)


@lru_cache(64)
def parse(text: str) -> ParsedQuery:
    if len(text) > LONGEST_QUERY:
        raise RingcrawlError(f"the query is too long: the limit is {LONGEST_QUERY:,} characters")
    reader = _Reader(analysis.clean(text).translate(_MARKS))
    parts: list[Part] = []
    while reader.pieces:  # again after each stray closing bracket
        if part := reader.group(0):
            parts += part.parts if isinstance(part, Group) and part.every else [part]
    root = Group(tuple(parts), every=True)
    simple = all(isinstance(p, Tagged | Dated | Not) or (isinstance(p, Words) and not p.quoted) for p in parts)
    return ParsedQuery(root, reader.like, tuple(dict.fromkeys(_sought(root, True))), simple and not reader.strict)


def _sought(part: Part, wanted: bool) -> Iterator[Words | Fuzzy]:
    if isinstance(part, Group):
        for inner in part.parts:
            yield from _sought(inner, wanted)
    elif isinstance(part, Not):
        yield from _sought(part.part, not wanted)
    elif wanted and not isinstance(part, Tagged | Dated):
        yield part.words if isinstance(part, Address) else part


def _words(folded: str, quoted: bool = False) -> Words:
    tokens, compounds = analysis.tokens(folded), analysis.compounds(folded)
    paired = "".join(filter(analysis.unspaced, compounds))
    terms = [token for token in tokens if token not in paired] + compounds
    return Words(tuple(tokens), tuple(dict.fromkeys(terms)), tuple(analysis.words(folded)), quoted)


def _joined(parts: list[Part], every: bool) -> Part | None:
    flat = [p for part in parts for p in (part.parts if isinstance(part, Group) and part.every == every else [part])]
    flat = list(dict.fromkeys(flat))
    return Group(tuple(flat), every) if len(flat) > 1 else next(iter(flat), None)


class _Reader:
    def __init__(self, text: str) -> None:
        self.like = ""
        self.pieces = [piece for match in _PIECE.finditer(text) if (piece := self._piece(match))][::-1]
        self.strict = "AND" in self.pieces
        sought = {leaf for piece in self.pieces if not isinstance(piece, str) for leaf in _sought(piece, True)}
        if sum(len(leaf.tokens) for leaf in sought if isinstance(leaf, Words)) > _MOST_WORDS:
            raise RingcrawlError(f"the query is too long: the limit is {_MOST_WORDS} words")
        if sum(isinstance(leaf, Fuzzy) for leaf in sought) > _MOST_FUZZY:
            raise RingcrawlError(f"a query may have at most {_MOST_FUZZY} fuzzy words")

    def _piece(self, match: re.Match[str]) -> Part | str | None:
        if match["sign"]:
            return match["sign"]
        if match["name"]:
            name, value = match["name"].lower(), match["value"].strip('"')
            if name == "like":
                self.like = value
                return None
            return FILTERS[name](value)
        if match["url"] and (urls := addresses(match["url"])):
            return Address(urls, _words(analysis.fold(match["url"])))
        if match["phrase"] is not None:
            phrase = _words(analysis.fold(match["phrase"]), quoted=True)
            return phrase if phrase.tokens else None
        folded = analysis.fold(match[0])
        if fuzzy := _FUZZY.fullmatch(folded):
            folded = fuzzy[1]
            if len(found := analysis.words(folded)) == 1 and 2 < len(found[0]) <= 40:
                return Fuzzy(found[0], min(2, int(fuzzy[2] or (1 if len(found[0]) < 6 else 2))))
        return _joined([words for words in map(_words, analysis.segments(folded)) if words.tokens], every=True)

    def group(self, depth: int) -> Part | None:
        """Up to a closing bracket. AND binds tighter than OR."""
        if depth > _DEEPEST:
            raise RingcrawlError(f"the query's brackets are nested more than {_DEEPEST} deep")
        choices: list[list[Part]] = [[]]
        negated = False
        while self.pieces and (piece := self.pieces.pop()) != ")":
            if piece in ("NOT", "-"):
                negated = not negated
            elif piece == "OR":
                choices.append([])
            elif piece != "AND":
                if part := self.group(depth + 1) if isinstance(piece, str) else piece:
                    choices[-1].append(Not(part) if negated else part)
                negated = False
        return _either([choice for choice in choices if choice])


def _either(choices: list[list[Part]]) -> Part | None:
    """Filters and exclusions before or after the words of `a OR b` apply to both sides."""
    shared: list[Part] = []
    if len(choices) > 1:
        if not any(_narrows(part) for choice in choices[1:-1] for part in choice):
            ends = [[part for part in choice if _narrows(part)] for choice in (choices[0], choices[-1])]
            rests = [[part for part in choice if not _narrows(part)] for choice in choices]
            if all(rests) and not {type(part) for part in ends[0]} & {type(part) for part in ends[1]}:
                shared, choices = ends[0] + ends[1], rests
        if all(len(choice) == 1 for choice in choices[1:]) and all(_filter(choice[-1]) for choice in choices):
            shared, choices[0] = choices[0][:-1], choices[0][-1:]  # words site:a OR site:b
    either = _joined([part for choice in choices if (part := _joined(choice, every=True))], every=False)
    return _joined([either, *shared], every=True) if either else None


def _filter(part: Part) -> bool:
    return isinstance(part, Tagged | Dated)


def _narrows(part: Part) -> bool:
    return _filter(part) or isinstance(part, Not)
