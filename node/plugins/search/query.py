"""The query language. It forgives: stray quotes, brackets and operators are passed over."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.plugins.search import analysis, stemming, stopwords
from ringcrawl.node.plugins.search.filters import FILTERS, Dated, Tagged, addresses
from ringcrawl.node.plugins.search.messages import LONGEST_QUERY

HYPHEN = "\u2010"  # stands for a dash that is text
_DEEPEST = 20
_MOST_WORDS = 300
_MOST_FUZZY = 8
_MARKS = str.maketrans("“”„＂「」『』«»（）：～－", '""""""""""():~-')
_PIECE = re.compile(
    rf"""(?P<name>(?i:{"|".join(FILTERS)}|like)):(?P<value>"[^"]*"|(?:[^\s()"]|\([^\s()]*\))+)
    | "(?P<phrase>[^"]*)"
    | (?P<sign>[()] | (?<![^\s(])-(?=(?u:\w)|["(])(?![a-zA-Z]\d*+(?![\w+#.:])|\d) | (?:AND|OR|NOT)(?![^\s()"]))
    | (?P<url>(?:(?i:https?)://|[\w-]++(?:\.[\w-]++)++(?::\d+)?(?=/))(?:[^\s()"]|\([^\s()]*\))+)
    | (?P<word>[^\s()"]+)""",
    re.VERBOSE | re.ASCII,
)
_FUZZY = re.compile(r"(.+)~(\d?)")
_SQL = ("IF", "IS", "DO", "DOES")  # in capitals, these make text of a NOT after them


@dataclass(frozen=True)
class Words:
    """Tokens that must stand in a row. They are folded, and not stemmed."""

    tokens: tuple[str, ...]
    terms: tuple[str, ...]  # by which a match is weighed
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


class Doubt(NamedTuple):
    """An operator that may be pasted text, as in `pg_dump -Fc`."""

    operator: str
    start: int
    term: str  # which a page has if it spells the operator out
    beside: tuple[str, ...]  # the query's first word and the one before; that page must have either


@dataclass(frozen=True)
class ParsedQuery:
    root: Group
    like: str
    optional: tuple[Words | Fuzzy | Address, ...]  # the plain words, which rank and do not filter
    doubts: tuple[Doubt, ...]
    excluded: tuple[str, ...]  # as typed
    row: tuple[str, ...]  # the tokens that are sought, in their order

    @cached_property
    def required(self) -> tuple[Part, ...]:
        return tuple(part for part in self.root.parts if part not in self.optional)

    @cached_property
    def sought(self) -> tuple[Words | Fuzzy, ...]:
        """All that is not under a NOT."""
        return tuple(dict.fromkeys(_sought(self.root, True)))

    @cached_property
    def leaves(self) -> tuple[Words | Fuzzy, ...]:
        return (*self.sought, *_sought(self.root, False))

    @cached_property
    def telling(self) -> tuple[Words | Fuzzy | Address, ...]:
        """The plain words that matter. If there are only stop words, they do."""
        spelt = {part: "".join(part.tokens) for part in self.optional if isinstance(part, Words) and _is_word(part)}
        stop = stopwords.among(list(spelt.values()))
        slight = {part for part, word in spelt.items() if word in stop}
        return tuple(part for part in self.optional if part not in slight) or self.optional

    @cached_property
    def slight(self) -> frozenset[str]:
        """The terms of the other plain words."""
        stop = set(self.optional).difference(self.telling)
        firm = {key for leaf in self.sought if leaf not in stop for key in keys(leaf)}
        return frozenset(key for leaf in self.sought if leaf in stop for key in keys(leaf)) - firm

    @cached_property
    def correctable(self) -> list[str]:
        typed = (word for part in self.telling if isinstance(part, Words) for word in part.tokens)
        return [word for word in dict.fromkeys(typed) if 3 < len(word) <= 40 and stemming.inflects(word)]

    @cached_property
    def name(self) -> str:
        return analysis.name(self.row)


def keys(leaf: Words | Fuzzy) -> tuple[str, ...]:
    """What the ring counts, and finds the forms of."""
    return leaf.terms if isinstance(leaf, Words) else (leaf.key,)


def _is_word(part: Words) -> bool:
    return len(part.terms) == 1 or all(map(analysis.unspaced, part.tokens)) or part.tokens[-1] in ("s", "t")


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
    plain = (p for p in parts if isinstance(p, Fuzzy | Address) or (isinstance(p, Words) and not p.quoted))
    sought = set(_sought(root, True))
    row = tuple(token for leaf in reader.leaves if leaf in sought and isinstance(leaf, Words) for token in leaf.tokens)
    strict = reader.strict or any(isinstance(part, Group) and any(_sought(part, True)) for part in parts)
    optional = () if strict else tuple(plain)
    return ParsedQuery(root, reader.like, optional, tuple(reader.doubts), tuple(reader.excluded), row)


def _sought(part: Part, wanted: bool) -> Iterator[Words | Fuzzy]:
    if isinstance(part, Group):
        for inner in part.parts:
            yield from _sought(inner, wanted)
    elif isinstance(part, Not):
        yield from _sought(part.part, not wanted)
    elif wanted and not isinstance(part, Tagged | Dated):
        yield part.words if isinstance(part, Address) else part


def _words(folded: str, quoted: bool = False) -> Words:
    tokens, compounds = analysis.words(folded), analysis.compounds(folded)
    paired = "".join(filter(analysis.unspaced, compounds))
    terms = [token for token in tokens if token not in paired] + compounds
    return Words(tuple(tokens), tuple(dict.fromkeys(terms)), quoted)


def _joined(parts: list[Part], every: bool) -> Part | None:
    flat = [p for part in parts for p in (part.parts if isinstance(part, Group) and part.every == every else [part])]
    flat = list(dict.fromkeys(flat))
    return Group(tuple(flat), every) if len(flat) > 1 else next(iter(flat), None)


class _Reader:
    def __init__(self, text: str) -> None:
        self.like = ""
        self.doubts, self.excluded = list[Doubt](), list[str]()
        matches = list(_PIECE.finditer(text))
        self.pieces: list[tuple[Part | str, re.Match[str]]] = []
        for n, match in enumerate(matches):
            before, after = matches[n - 1][0] if n else "", matches[n + 1]["word"] if matches[n + 1 :] else None
            if match["sign"] == "NOT" and before in _SQL:
                self.pieces.append((_words("not"), match))
            elif piece := self._piece(match):
                self.pieces.append((piece, match))
                if isinstance(piece, str) and after and not (piece == "-" and after[0] == "_"):
                    self._doubt(piece, match.start(), (matches[0][0], before) if n else (), after)
        self.strict = any(piece == "AND" for piece, _ in self.pieces)
        self.leaves = [leaf for piece, _ in self.pieces if not isinstance(piece, str) for leaf in _sought(piece, True)]
        self.pieces.reverse()
        self._end, sought = 0, set(self.leaves)
        if sum(len(leaf.tokens) for leaf in sought if isinstance(leaf, Words)) > _MOST_WORDS:
            raise RingcrawlError(f"the query is too long: the limit is {_MOST_WORDS} words")
        if sum(isinstance(leaf, Fuzzy) for leaf in sought) > _MOST_FUZZY:
            raise RingcrawlError(f"a query may have at most {_MOST_FUZZY} fuzzy words")

    def _doubt(self, operator: str, start: int, beside: tuple[str, ...], after: str) -> None:
        spelt = analysis.operators(f"-{after}" if operator == "-" else f"{operator} {after}")
        if spelt and operator in ("-", "NOT", "OR"):
            words = tuple(word for piece in beside for word in analysis.words(analysis.fold(piece))[-1:])
            self.doubts.append(Doubt(operator, start, spelt[0], words))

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
        found_words = [words for words in map(_words, analysis.segments(folded)) if words.tokens]
        if found_words and match[0][0] in f"-{HYPHEN}":  # an option
            options = analysis.operators(match[0].replace(HYPHEN, "-"))[:1]
            found_words[0] = Words(found_words[0].tokens, (*found_words[0].terms, *options))
        return _joined([*found_words], every=True)

    def group(self, depth: int) -> Part | None:
        """Up to a closing bracket. AND binds tighter than OR."""
        if depth > _DEEPEST:
            raise RingcrawlError(f"the query's brackets are nested more than {_DEEPEST} deep")
        choices: list[list[Part]] = [[]]
        negated, start = False, 0
        while self.pieces:
            piece, match = self.pieces.pop()
            self._end = match.end()
            if piece == ")":
                break
            if piece in ("NOT", "-"):
                negated, start = not negated, match.start()
            elif piece == "OR":
                choices.append([])
            elif piece != "AND":
                if part := self.group(depth + 1) if isinstance(piece, str) else piece:
                    choices[-1].append(Not(part) if negated else part)
                    self.excluded += [match.string[start : self._end]] * negated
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
