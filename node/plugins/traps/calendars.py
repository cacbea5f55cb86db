"""Calendars are followed for some time beyond the dates that have shown something, unless they prove to end.

A **find** is a date whose page showed a new line or link. A **decoy** is a date that is asked for without a link to it.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import msgspec

from ringcrawl.node.hooks import Refusal
from ringcrawl.node.plugins.traps import CALENDAR
from ringcrawl.node.plugins.traps.cases import DECOY, Cases, digest
from ringcrawl.node.plugins.traps.features import ID, NOISE, PageFeatures
from ringcrawl.node.plugins.traps.signature import YIELDED, signature_of
from ringcrawl.protocol.records import Outcome, Page, Via

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_Y, _D = r"(?P<y>1[6-9]\d\d|2[0-2]\d\d)", r"(?P<d>3[01]|[12]\d|0?[1-9])"
_M = rf"(?P<m>1[0-2]|0?[1-9]|(?:{'|'.join(_MONTHS)})[a-z]{{0,6}})"
_S, _END = r"(?:[-/._]|%2f)", r"(?![\da-z])"
_FORMS = [
    re.compile(rf"(?<![\da-z]){form}")
    for form in (
        rf"{_Y}{_S}?(?:w|week{_S}?)(?P<w>\d\d?){_END}",
        rf"{_Y}{_S}(?:month/)?{_M}(?:{_S}(?:day/)?{_D}(?:t[\d:%a]*z?)?)?{_END}",
        rf"{_D}{_S}{_M}{_S}{_Y}{_END}",
        rf"{_M}{_S}(?:{_D}{_S})?{_Y}{_END}",
        rf"{_Y}(?P<m>1[0-2]|0[1-9])(?P<d>3[01]|[12]\d|0[1-9])?{_END}",
        rf"(?P<t>[12]\d{{9}}|(?<==)[1-9]\d{{8}})(?P<ms>000)?{_END}",
        rf"{_Y}{_END}",
    )
]
_FIELDS = re.compile(
    r"[?&;][\w%]*?(?<![a-z])(?:(?:m|mo|mon|month)=(?P<m>\w+)|(?:d|day)=(?P<d>\d\d?)|w(?:eek)?=(?P<w>\d\d?))\b"
)
_HINT = re.compile(r"cal(?:endar|\b)|kalend|agenda|schedule|month|week|\bday\b|year|\bdate\b")
_MAYBE = re.compile(r"[12]\d\d\d|\d{9}|cal|kalend|agenda|schedule|month|week|day|date")
# Spares most numbered pages the search for a date.
_LIKELY = re.compile(r"(?:1[6-9]|2[0-2])\d\d(?:[-/._%&w]|[01]\d)|[-/._f](?:1[6-9]|2[0-2])\d\d\b|y=\d{4}|\d{9}")
_STEP = re.compile(r"(?<=[=/])(?P<n>-?\d{1,9})(?![\w.-])(?!.*[=/]-?\d)")
_DATE_WORD = re.compile(
    r"\d\d?(?:st|nd|rd|th)?|w\d\d?|\d\d\.\d\d\.\d{4}|(?:1[6-9]|2[0-2])\d\d(?:\d\d){0,2}|\d\dt\d\d|\d\dz|[\d年月日]*[年月日]|\w{1,2}"
    r"|(?:jan|feb|f[eé]v|m[aä]r|a[pvb]r|ma[yi]|jun|jul|jui|aug|ao[uû]|ago|sep|o[ck]t|nov|d[eéi][cz]|ene)[a-z]{0,6}"
    r"|(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]{0,3}day)?|\w+tag|mittwoch|(?:星期|周)."
)
_SESSION = re.compile(r"(?:sess\w*|sid|token)=[^&/?]*", re.IGNORECASE)
# Days beyond the nearest find, by the days that a page covers: in a calendar without a find, and in one with.
_REACH = {1: (190, 400), 7: (370, 740), 31: (740, 1850), 366: (3660, 7320)}
_YEAR = {"y": 1, "n": 365, "t": 365 * 86_400}  # in years, steps and seconds
_SPARE = 40  # requests allowed beyond `_REACH`, since some strategies run ahead of the finds
_SPANS = 64
_SAMPLES = 20  # years in each direction, of which one date is asked for before a calendar is given up
_FIGURES, _LOOK_BACK = 4, 16  # a find has 4 more small numbers than an empty page; 16 earlier pages are checked
_LAST_DAY = 2100 * 372  # finds after this prove nothing


class Date(NamedTuple):
    day: int  # with 31 to a month; or the offset, in a calendar that counts steps
    length: int
    calendar: str  # what comes before the date
    shape: str
    spelling: tuple[str, int, str]  # the URL, split at the number that says the year
    year: int  # what a year adds to that number
    shifts: tuple[int, int]  # what to add to it for the far past and the far future

    def shifted(self, by: int) -> str:
        head, number, tail = self.spelling
        return f"{head}{number + by}{tail}"

    def decoys(self, onward: int) -> list[str]:
        """In one direction: two far dates, which show what an empty page is like, and a date in each year between."""
        far, step = self.shifts[onward], self.year if onward else -self.year
        return [self.shifted(by) for by in (far, far + step, *range(step, far, step)[:_SAMPLES])]


class Calendar(msgspec.Struct, omit_defaults=True):
    spans: list[tuple[int, int]] = []  # of days that were linked from elsewhere or showed something
    finds: bool = False
    spent: int = 0
    asked: dict[int, list[str]] = {}  # the decoys, by direction
    sampled: set[int] = set()  # directions whose decoys have all been judged


@lru_cache(maxsize=512)
def date_of(url: str) -> Date | None:
    start, lower = url.find("/", 8), url.lower()
    if start < 0 or not _MAYBE.search(lower, start):
        return None
    hinted = _HINT.search(lower, start)
    if not (hinted or _LIKELY.search(lower, start)):
        return None
    match = next(filter(None, (form.search(lower, start) for form in _FORMS)), None)
    if (match := match or (hinted and _STEP.search(lower, start))) is None:
        return None
    parts = match.groupdict()
    if "n" in parts:
        name, day, length, shifts = "n", int(parts["n"]), 1, (-5000, 5000)
    elif "t" in parts:
        name, day, length, shifts = "t", 1970 * 372 + int(parts["t"]) // 84_830, 1, (-600 * 604_800, 600 * 604_800)
    else:
        for field in _FIELDS.finditer(lower, start):
            parts |= {key: value for key, value in field.groupdict().items() if value}
        month = parts.get("m") or "1"
        number = int(month[:2]) if month[:2].isdigit() else _MONTHS.index(month[:3]) + 1 if month[:3] in _MONTHS else 1
        length = 1 if parts.get("d") else 7 if parts.get("w") else 31 if parts.get("m") else 366
        day = int(parts["y"]) * 372 + (number - 1) * 31 + int(parts.get("d") or 7 * int(parts.get("w") or 0))
        # Many calendars begin in 1970. Leap years stay leap years.
        since = (int(parts["y"]) - 1971) // 4 * 4
        name, shifts = "y", (-min(48, since) if since > 0 else -48, 12)
        if length == 366 and not hinted and not lower[match.end() :].startswith("/"):
            return None
    spelling = url[: match.start(name)], int(parts[name]), url[match.end(name) :]
    before = lower[: match.start()]
    shape = _SESSION.sub("", _FIELDS.sub("&", f"{before}#{lower[match.end() :]}"))
    calendar = f"{name == 'n'} {ID.sub('', before.partition('?')[0])}"
    return Date(day, length, calendar, shape, spelling, _YEAR[name], shifts)


class Calendars:
    def __init__(self, cases: Cases) -> None:
        self._cases = cases

    def refusal(self, page: Page, date: Date) -> Refusal | None:
        cases, before = self._cases, date_of(page.referrer)
        if before is None or not (cases.knows(page.host_id, date.shape) or before.shape == date.shape or page.result):
            return None
        name, case = self._case(page, date)
        reach = _REACH[date.length][case.finds]
        if not case.spans or any(first - reach <= date.day <= last + reach for first, last in case.spans):
            return None
        if self._is_pointed_out(page, date, before):
            return None
        if case.spent < _SPARE:
            case.spent += 1
            cases.save(page.host_id, name, case)
            return None
        onward = int(date.day > case.spans[0][0])
        if onward not in case.asked:
            case.asked[onward] = date.decoys(onward)
            cases.save(page.host_id, name, case)
        decoys = case.asked[onward]
        answer = cases.decoy(decoys[0], page)
        if answer is None or (answer.outcome != Outcome.ROBOTS and not self._goes_on(page.host_id, decoys[0])):
            return None
        if None in [cases.decoy(url, page) for url in decoys[1:]]:
            return None
        if empty := cases.features(page.host_id, decoys[0], DECOY):
            empties = [empty, cases.features(page.host_id, decoys[1], DECOY) or empty]
            if onward not in case.sampled:
                case.sampled.add(onward)
                cases.save(page.host_id, name, case)
                if self._reach_samples(page, date, decoys[2:], empties):
                    return None
            if self._was_not_empty(page, date, empties):
                self._add_span(page, before, True, only_first=False)
                return None
        return Refusal(CALENDAR, "in an endless calendar, far beyond the last date that showed anything new")

    def _reach_samples(self, page: Page, date: Date, samples: list[str], empties: list[PageFeatures]) -> bool:
        """Follow the calendar as far as the last sample that shows something, if one does."""
        cases, subject = self._cases, (page.host_id, date.calendar)
        for known in filter(None, (*empties, cases.features(page.host_id, page.referrer))):
            cases.news(subject, _traces(known))
        for url in reversed(samples):
            found, features = date_of(url), cases.features(page.host_id, url, DECOY)
            new = features and cases.news(subject, [*_traces(features), *_own_pictures(features, empties)])
            if new and found and found.calendar == date.calendar and found.day < _LAST_DAY:
                between = date._replace(day=min(date.day, found.day), length=abs(date.day - found.day))
                self._add_span(page, between, True, only_first=False)
                return True
        return False

    def _was_not_empty(self, page: Page, date: Date, empties: list[PageFeatures]) -> bool:
        """The pages that led here had pictures or small numbers, which only a comparison with empty ones reveals."""
        cases, subject, shape = self._cases, (page.host_id, date.calendar), (date_of(empties[0].url) or date).shape
        least = _figures(empties[0]) + _FIGURES
        for day, features in islice(self._way_back(page), _LOOK_BACK):
            if day.length == 1 and day.shape == shape and _figures(features) >= least:
                return True
        pictures: set[str] = set()
        for day, features in islice(self._way_back(page), _REACH[1][True]):
            if not cases.news(subject, [("pictures of", features.url)]):
                break
            pictures |= _own_pictures(features, empties) if day.shape == shape else set()
        return cases.news(subject, pictures) > 0

    def _way_back(self, page: Page) -> Iterator[tuple[Date, PageFeatures]]:
        cases, url = self._cases, page.referrer
        while (date := date_of(url)) and date.day < _LAST_DAY and (features := cases.features(page.host_id, url)):
            yield date, features
            url = stored.referrer if (stored := cases.store.page(page.host_id, url)) else ""

    def _goes_on(self, host_id: int, decoy: str) -> bool:
        features, date = self._cases.features(host_id, decoy, DECOY), date_of(decoy)
        near = (other for other in map(date_of, features.links if features else ()) if other)
        return any(date is None or 0 < abs(other.day - date.day) <= 744 for other in near)

    def _is_pointed_out(self, page: Page, date: Date, before: Date) -> bool:
        """Its referrer showed something new, or picks it as one of a few dates in a longer period."""
        referrer = self._cases.store.page(page.host_id, page.referrer)
        if not (referrer and referrer.result) or referrer.via != Via.LINK or signature_of(referrer.result) & YIELDED:
            return True
        if before.length <= date.length or not (features := self._cases.features(page.host_id, page.referrer)):
            return False
        count = sum(other.length == date.length for other in map(date_of, features.links) if other)
        return count < {7: 7, 31: 28 // date.length, 366: 12}[before.length]

    def _case(self, page: Page, date: Date) -> tuple[str, Calendar]:
        name = f"calendar {digest(date.calendar)}"
        return name, self._cases.case(page.host_id, name, Calendar)

    def learn(self, page: Page, date: Date, inspect: Callable[[], PageFeatures]) -> bool:
        """Note what a dated page shows. Returns whether any of it is new."""
        cases, before = self._cases, date_of(page.referrer)
        unique = cases.news(page.host_id, [date.shape])  # as an article is, whose URL has a slug besides its date
        if unique and (not before or before.shape != date.shape):
            if not (before and before.calendar == date.calendar):
                self._add_span(page, date, False, only_first=bool(before))
            return False
        subject = page.host_id, date.calendar
        if not cases.knows(subject, date.shape) and (referrer := cases.features(page.host_id, page.referrer)):
            cases.news(subject, _traces(referrer))
        first = cases.news(subject, [date.shape]) and not (before and before.shape == date.shape)
        new = cases.news(subject, _traces(inspect())) > 0 and not first and date.day < _LAST_DAY
        self._add_span(page, date, new, only_first=bool(before) and not new)
        if new and before and before.calendar != date.calendar:
            self._add_span(page, before, True, only_first=False)
        return new

    def _add_span(self, page: Page, date: Date, find: bool, only_first: bool) -> None:
        name, case = self._case(page, date)
        first, last = date.day, date.day + date.length
        if case.spans and (only_first or (case.finds >= find and any(a <= first and last <= b for a, b in case.spans))):
            return
        spans: list[tuple[int, int]] = []
        for a, b in sorted([*case.spans, (first - first % 31, last + -last % 31)]):
            if spans and (a <= spans[-1][1] + 186 or len(spans) == _SPANS):
                spans[-1] = spans[-1][0], max(b, spans[-1][1])
            else:
                spans.append((a, b))
        case.spans, case.finds = spans, case.finds or find
        self._cases.save(page.host_id, name, case)


def _figures(features: PageFeatures) -> int:
    """Small numbers, less those that count up as the days of a month do."""
    numbers = [-9, *map(int, re.findall(r"\b\d\d?\b", NOISE.sub("", features.text))), -9]
    return sum(a + 1 != b != c - 1 for a, b, c in zip(numbers, numbers[1:], numbers[2:], strict=False))


def _own_pictures(features: PageFeatures, empties: list[PageFeatures]) -> set[str]:
    """Its pictures that empty pages lack, if they outnumber those that vary there, as adverts and counters do."""
    fixed = empties[0].pictures & empties[-1].pictures
    own = features.pictures - fixed
    return own if all(len(own) > len(empty.pictures - fixed) for empty in empties) else set()


def _traces(features: PageFeatures) -> list[object]:
    lines = [tuple(word for word in line if not _DATE_WORD.fullmatch(word)) for line in features.lines()]
    return [*lines, *(date.shape if (date := date_of(url)) else _SESSION.sub("", url) for url in features.links)]
