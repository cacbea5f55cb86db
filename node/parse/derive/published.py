"""When a page says that it was published."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from itertools import chain, islice

from lxml import etree

from ringcrawl.node.common.urls import target
from ringcrawl.node.parse.derive.labels import names_of
from ringcrawl.node.parse.derive.tree import Element, all_text, block_text
from ringcrawl.node.parse.text import squeeze

_METAS = """article:published_time og:published_time og:article:published_time citation_publication_date citation_date
    dcterms.issued dc.date.issued parsely-pub-date sailthru.date pubdate publishdate publish_date publish-date
    publication_date published_time dcterms.created dc.date.created dcterms.date dc.date date"""
_OTHER_METAS = re.compile(r"(?:pub(?:lish(?:ed)?)?[-_.]?(?:time|date|at)|date[-_.]?(?:published|original))$")
_MONTH_NAMES = (  # English, German, French, Spanish, Portuguese, Italian, Dutch and Russian
    "january jan januar janvier enero janeiro gennaio januari января",
    "february feb februar février febrero fevereiro febbraio februari февраля",
    "march mar märz mars marzo março maart марта",
    "april apr avril abril aprile апреля",
    "may mai mayo maio maggio mei мая",
    "june jun juni juin junio junho giugno июня",
    "july jul juli juillet julio julho luglio июля",
    "august aug août agosto augustus августа",
    "september sep sept septembre septiembre setembro settembre сентября",
    "october oct oktober octobre octubre outubro ottobre октября",
    "november nov novembre noviembre novembro ноября",
    "december dec dezember décembre diciembre dezembro dicembre декабря",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_YEAR, _DAY, _MONTH = r"(?P<y>(?:19|20)\d\d)", r"(?P<d>\d\d?)", r"(?P<m>[^\W\d]{3,10})"
_WRITTEN = [
    re.compile(rf"(?<!\d){pattern}(?!\d)")
    for pattern in (
        rf"{_YEAR} ?[-/.年년] ?(?P<m>\d\d?) ?[-/.月월] ?{_DAY}",
        rf"{_DAY}(?:st|nd|rd|th|er|\.)?[ -](?:de |of )?{_MONTH}\.?,?[ -](?:de )?{_YEAR}",
        rf"\b{_MONTH}\.? {_DAY}(?:st|nd|rd|th)?,? {_YEAR}",
        rf"{_DAY}\. ?(?P<m>\d\d?)\. ?{_YEAR}",
        rf"(?P<d>1[3-9]|[23]\d)/(?P<m>\d\d?)/{_YEAR}",  # 03/04/2020 could be either of two days
        rf"(?P<m>\d\d?)/(?P<d>1[3-9]|[23]\d)/{_YEAR}",
    )
]
_IN_PATH = re.compile(rf"/{_YEAR}[/-](?P<m>\d\d?)[/-]{_DAY}(?![^/_-])")
_DATE_CLASS = re.compile(
    r"publish|pub-?(?:date|time)|byline|dateline|posted|(?:post|entry|article)[-_]*(?:date|time|meta)"
)
_PLAIN_CLASS = re.compile(r"(?<![a-z])(?:date|time|meta)(?![a-z])")
_CHANGED = re.compile(r"updated?\b|modifi|revis|edited|更新|修改|©|copyright", re.IGNORECASE)
_ELSEWHERE = re.compile(r"(?:comments?|related|sidebar|recent|widget)(?![a-z])")
_LABELLED = re.compile(
    r"(?:^|[|·•] ?)(?:(?:first |originally )?(?:published|posted)\b|veröffentlicht|publié|publicado)(.{6,60})"
    r"|(?:发布|发表|發布|發佈|發表|公開|投稿)(?:时间|時間|日期|日|于|於)(.{6,30})",
    re.IGNORECASE | re.MULTILINE,
)
_STAMP = re.compile(r"\s*\d{4}\D\d\d?\D\d\d?\D{1,2}\d\d?:\d\d")
_CLASSES = etree.XPath("/descendant::*/@class", smart_strings=False)
_MAYBE_MARKED = etree.XPath("/descendant::*/@itemprop/.. | /descendant::*/@pubdate/..")
_MOST_CANDIDATES, _LONGEST = 200, 200


def published(
    root: Element, url: str, metas: dict[str, list[str]], linked: Iterable[str], text: str | None
) -> str | None:
    """ISO 8601: a date, with the time and offset where the page's metadata has them."""
    names = chain(_METAS.split(), filter(_OTHER_METAS.search, metas))
    named = (value for name in names for value in metas.get(name, ()))
    return next(filter(None, chain(map(_iso, chain(linked, named)), _shown(root, url, text))), None)


@lru_cache(maxsize=4096)
def _class_of_date(names: str) -> re.Pattern[str] | None:
    return next((pattern for pattern in (_DATE_CLASS, _PLAIN_CLASS) if pattern.search(names.lower())), None)


def _shown(root: Element, url: str, text: str | None) -> Iterator[str | None]:
    marked = [
        element
        for element in _MAYBE_MARKED(root)
        if "datepublished" in element.get("itemprop", "").lower() or element.get("pubdate") is not None
    ]
    yield _agreed(marked)
    classed, plain, seen = [], [], set(marked)
    for element in root.iter("*" if any(map(_class_of_date, set(_CLASSES(root)))) else "time"):
        pattern = _class_of_date(element.get("class", ""))
        if pattern is _DATE_CLASS and element not in seen:
            classed.append(element)
        elif (pattern or element.tag == "time") and element not in seen:
            plain.append(element)
    yield _agreed(classed)
    if match := _IN_PATH.search(target(url).partition("?")[0]):
        yield _day(match)
    dated = "\n".join(line for line in (text or block_text(root)).split("\n") if "20" in line or "19" in line)
    labelled = {_iso(latin or other) for latin, other in _LABELLED.findall(dated)} - {None}
    if len(labelled) == 1:
        yield labelled.pop()
    yield _agreed(plain)
    below = (element for heading in islice(root.iter("h1"), 5) for element in islice(heading.itersiblings("*"), 2))
    yield _agreed([element for element in below if _STAMP.match(all_text(element))])


def _agreed(elements: list[Element]) -> str | None:
    """A list of posts shows many dates, and none of them is its own."""
    dates = [found for element in elements[:_MOST_CANDIDATES] if _is_own(element) and (found := _date_of(element))]
    return max(dates, key=len) if len({found[:10] for found in dates}) == 1 else None


def _is_own(element: Element) -> bool:
    names = f"{element.get('class', '')} {element.get('itemprop', '')}"
    if _CHANGED.search(names) and "publish" not in names.lower():
        return False
    previous, parent = element.getprevious(), element.getparent()
    before = previous.tail or previous.text if previous is not None else None if parent is None else parent.text
    if _CHANGED.search((before or "").rstrip()[-20:]):
        return False
    for holder in (element, *islice(element.iterancestors(), 30)):
        if holder.tag in ("article", "main", "body") and "comment" not in holder.get("class", "").partition("-")[0]:
            return True
        names = names_of(holder).lower()
        if holder.tag in ("aside", "nav") or any(map(_ELSEWHERE.match, names.split())):
            return False
    return True


def _date_of(element: Element) -> str | None:
    for holder in (element, *islice(element.iter("time"), 1)):
        for name in ("datetime", "content", "title"):
            if (found := _iso(holder.get(name, ""))) and _is_own(holder):
                return found
    text = squeeze(all_text(element))
    return _iso(_CHANGED.split(text)[0]) if len(text) <= _LONGEST else None


def _iso(written: str) -> str | None:
    written = squeeze(written)[:_LONGEST]
    if written.startswith(("0001-", "1970-01-01")):  # what programs write for no date
        return None
    with suppress(ValueError):
        return date.fromisoformat(written).isoformat()
    if ":" in written:
        with suppress(ValueError):
            compact = written.replace(" UTC", "Z").replace(" +", "+").replace(" -", "-")
            return datetime.fromisoformat(compact).isoformat(timespec="seconds")
    if re.fullmatch(r"\w{3}, \d\d? \w{3} \d{4} [\d:]+ \S+", written):
        with suppress(ValueError, OverflowError):
            return parsedate_to_datetime(written).isoformat()
    matches = [match for pattern in _WRITTEN for match in pattern.finditer(written.lower())]
    return next(filter(None, map(_day, sorted(matches, key=lambda match: match.start()))), None)


def _day(match: re.Match[str]) -> str | None:
    try:
        return date(int(match["y"]), _MONTHS.get(match["m"]) or int(match["m"]), int(match["d"])).isoformat()
    except ValueError:
        return None
