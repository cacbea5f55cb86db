"""Combinations of filters are followed for as long as they show anything new."""

import re
from collections.abc import Callable

import msgspec

from ringcrawl.node.hooks import Refusal
from ringcrawl.node.plugins.traps import FACETS
from ringcrawl.node.plugins.traps.cases import Cases, digest
from ringcrawl.node.plugins.traps.features import PageFeatures
from ringcrawl.node.plugins.traps.signature import YIELDED, signature_of
from ringcrawl.protocol.records import Page, Via

_PAGING = re.compile(r"(?:page|paged|pg|p|offset|start|from|skip)[=-]?\d+|page|\d+")
_LIST = re.compile(r"[,|+~]|%2C|%7C", re.IGNORECASE)
_NARROWED = 20  # links that add a filter, before a listing is watched
_REORDERED, _PAIRS, _MORE = 20, 500, 200  # pages in a row with nothing new, after which such are refused
_TERMS = 1000

Filters = tuple[str, list[str]]  # a listing, and what narrows it


class Listing(msgspec.Struct, omit_defaults=True):
    narrowed: int = 0
    barren: tuple[int, int] = (0, 0)  # pages in a row with two filters, and with more
    terms: set[str] = set()  # of the pages that were fetched
    repeats: bool = False  # a path had a term twice, as trees do and filters seldom
    selections: list[str] = []  # a few of the different sets of items that it has shown


def _query(url: str) -> Filters:
    base, _, query = url.partition("?")
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    return base, [f"{name}={value}" for name, _, values in pairs for value in _LIST.split(values) if value]


def _count(terms: list[str]) -> int:
    return sum(not _PAGING.fullmatch(term) for term in terms)


def _path(url: str, movable: set[str]) -> Filters | None:
    """A segment is a filter if links add it at more than one place."""
    path, terms = _query(url)
    segments = path.rstrip("/").split("/")
    first = next((n for n in range(3, len(segments)) if segments[n] in movable), None)
    return None if first is None else ("/".join(segments[:first]) + "/#", segments[first:] + terms)


def is_same_list(page: Page) -> bool:
    """It differs from its referrer only in the number of the page."""
    own, before = (
        {term for term in re.split(r"[/?&]", url) if term and not _PAGING.fullmatch(term)}
        for url in (page.url, page.referrer)
    )
    return own == before


class Facets:
    def __init__(self, cases: Cases) -> None:
        self._cases = cases

    def filters(self, page: Page, movable: set[str]) -> Filters | None:
        """The page's filters, if it has several and was reached from its own listing."""
        url = page.url
        if movable and (found := _path(url, movable)) and sum(term in movable for term in found[1]) >= 2:
            return found if page.referrer.startswith(found[0][:-2]) else None
        if "?" in url and ("&" in url or _LIST.search(url)) and page.referrer.startswith(url.partition("?")[0]):
            return _query(url)
        return None

    def moves(self, page: Page, movable: set[str]) -> bool:
        """Note the segments that the link to this page added. Returns whether `movable` has grown."""
        cases, before = self._cases, page.referrer.partition("?")[0].rstrip("/").split("/")
        segments, size = page.url.partition("?")[0].rstrip("/").split("/"), len(movable)
        if not 0 < len(segments) - len(before) <= 2 or size >= _TERMS or not set(before).issubset(segments):
            return False
        for place, segment in enumerate(segments):
            if segment not in before and not segment.isdigit():
                if any(cases.knows(page.host_id, (segment, other)) for other in (place - 1, place - 2, place + 1)):
                    movable.add(segment)
                cases.news(page.host_id, [(segment, place)])
        return len(movable) > size

    def refusal(self, page: Page, filters: Filters) -> Refusal | None:
        base, terms = filters
        case = self._cases.case(page.host_id, f"listing {digest(base)}", Listing)
        if sum(case.barren) < _REORDERED or (case.repeats and len(case.selections) < 3):
            return None
        count = _count(terms)
        if self._turns_the_page(page):
            return None
        if self._cases.knows((page.host_id, base), frozenset(terms)) and not base.endswith("#"):
            return Refusal(FACETS, "filters that were already fetched in another order")
        spent = case.barren[count > 2] >= (_MORE if count > 2 else _PAIRS)
        if count >= 2 and spent and all(term in case.terms for term in terms if not _PAGING.fullmatch(term)):
            return Refusal(FACETS, "a combination of known filters, after hundreds that showed nothing new")
        return None

    def _turns_the_page(self, page: Page) -> bool:
        """Whether it is the next page of a list that was asked for, or that has just shown something new."""
        referrer = self._cases.store.page(page.host_id, page.referrer) if is_same_list(page) else None
        return bool(
            referrer and referrer.result and (referrer.via != Via.LINK or signature_of(referrer.result) & YIELDED)
        )

    def learn(self, page: Page, filters: Filters, inspect: Callable[[], PageFeatures]) -> bool:
        """Note what a filtered page shows. Returns whether any of it may be new."""
        cases, (base, terms) = self._cases, filters
        name, subject, in_path = f"listing {digest(base)}", (page.host_id, base), base.endswith("#")
        case, count = cases.case(page.host_id, name, Listing), _count(terms)
        if count < 2:
            return True
        if case.narrowed < _NARROWED:
            before = _count(_query(page.referrer)[1])
            if in_path or 0 < before < count:
                case.narrowed += 1
                cases.save(page.host_id, name, case)
            cases.news(subject, [frozenset(terms)])
            return True
        features, stem = inspect(), base.removesuffix("#")
        # Small numbers count the items and pictures show them, unless it is a table or chart that lists none.
        digits = 3 if len(case.selections) > 1 else 0
        traces: list[object] = [
            tuple(w for w in line if len(w) > digits or not w.isdigit()) for line in features.own_lines
        ]
        if not digits:
            traces += features.pictures
        items = []
        for url in features.links:
            path, pairs = _query(url)
            if in_path and path.startswith(stem):
                traces += path.removeprefix(stem).split("/") + pairs
            else:
                traces += [path, *((path, pair) for pair in pairs)]
                items += [path] * (path != base)
        cases.news(subject, [frozenset(terms)])
        if len(case.selections) < 3 and (selection := digest(" ".join(sorted(items)))) not in case.selections:
            case.selections.append(selection)
        case.repeats |= in_path and len(set(terms)) < len(terms)
        if len(case.terms) < _TERMS:
            case.terms.update(term for term in terms if len(term) <= 100 and not _PAGING.fullmatch(term))
        two, more = case.barren
        barren = (0, 0) if cases.news(subject, traces) else (two + (count == 2), more + (count > 2))
        case.barren = barren
        if barren != (two, more) and (barren[count > 2] % 20 == 0 or barren[1] > _MORE) and two + more >= 10:
            cases.save(page.host_id, name, case)
        return not any(barren)
