"""`site:`, `type:`, `lang:` and dates: what a query asks for, and the tags by which a page answers."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import can_ada

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.kinds import kinds_named
from ringcrawl.node.common.urls import normalise

EVERY = "*"  # the tag of all pages
_DAY = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?")
_SCHEME = re.compile(r"[A-Za-z]+://")
_LONGEST_PATH = 500


@dataclass(frozen=True)
class Tagged:
    tags: tuple[str, ...]  # any of them
    path: str = ""  # a prefix


@dataclass(frozen=True)
class Dated:
    start: int = 0
    end: int = 2**62


def tags(url: str, kind: str, languages: list[str]) -> list[str]:
    address = can_ada.parse(url)
    labels = address.hostname.split(".")
    sites = {address.host, *(".".join(labels[n:]) for n in range(len(labels)))}
    return [EVERY, f"type:{kind}", *(f"lang:{code}" for code in languages), *(f"site:{name}" for name in sites)]


def within(url: str, wanted: Tagged) -> bool:
    return path(url).startswith(wanted.path) and not set(wanted.tags).isdisjoint(tags(url, "", []))


def path(url: str) -> str:
    address = can_ada.parse(url)
    return (address.pathname + address.search)[:_LONGEST_PATH]


def addresses(text: str) -> tuple[str, ...]:
    """What a URL, as a person types it, may be in the crawl. Without a scheme it may have either."""
    spellings = [text] if _SCHEME.match(text) else [f"http://{text}", f"https://{text}"]
    return tuple(filter(None, map(normalise, spellings)))


def site(value: str) -> Tagged:
    if not (urls := addresses(value.lstrip("*."))):
        raise RingcrawlError(f"site: takes a host and perhaps a path, as in site:example.org/docs, not {value!r}")
    url = urls[0]
    return Tagged((f"site:{can_ada.parse(url).host}",), "" if path(url) == "/" else path(url))


def _type(value: str) -> Tagged:
    names = {"doc": "word", "xls": "excel", "ppt": "powerpoint", "txt": "text", "htm": "html"}
    kinds = kinds_named(names.get(name.removesuffix("x"), name) for name in value.lower().split(","))
    return Tagged(tuple(f"type:{kind}" for kind in sorted(kinds)))


def _language(value: str) -> Tagged:
    codes = value.lower().replace("_", "-").split(",")
    if not all(re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]+)*", code) for code in codes):
        raise RingcrawlError(f"lang: takes a language's code, as in lang:en or lang:zh, not {value!r}")
    return Tagged(tuple(f"lang:{code.partition('-')[0]}" for code in codes))


def _period(value: str) -> Dated:
    if day := _DAY.fullmatch(value):
        with suppress(ValueError, OverflowError):
            start = datetime(int(day[1]), int(day[2] or 1), int(day[3] or 1), tzinfo=UTC)
            end = start + timedelta(1) if day[3] else (start + timedelta(31 if day[2] else 366)).replace(day=1)
            return Dated(int(start.timestamp()) * 1000, int(end.timestamp()) * 1000)
    raise RingcrawlError(f"write a date as 2025-03-31, 2025-03 or 2025, not {value!r}")


def _dates(value: str) -> Dated:
    first, dots, last = value.partition("..")
    if not dots:
        return _period(value)
    return Dated(_period(first).start if first else 0, _period(last).end if last else Dated.end)


FILTERS: dict[str, Callable[[str], Tagged | Dated]] = {
    "site": site,
    "type": _type,
    "filetype": _type,
    "lang": _language,
    "date": _dates,
    "after": lambda value: Dated(start=_period(value).start),
    "before": lambda value: Dated(end=_period(value).start),
}
