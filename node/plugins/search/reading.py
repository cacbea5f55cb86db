"""A stored response, as the index and the link graph see it."""

import re
import threading
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from ringcrawl.node.common.outlinks import LinkKind, unpack_outlinks
from ringcrawl.node.common.states import State
from ringcrawl.node.parse.derive.details import derive
from ringcrawl.node.parse.job import Content, unpack_content
from ringcrawl.node.plugins.search import menus, outline
from ringcrawl.node.plugins.search.layout import Doc
from ringcrawl.node.plugins.search.outline import Outline
from ringcrawl.node.store.response import StoredResponse
from ringcrawl.node.store.versions import seen_at
from ringcrawl.protocol.records import Body, Flag, Outcome, Page

_LEFT_OUT = ("style", "script", "font")
_HTML = 512 * 2**10  # bytes that are looked through for a date and the language
_HEAD_END = re.compile(r"</head\s*>|<body[\s>]", re.IGNORECASE)
_DATED = ("datePublished", "<time ", "pubdate")
_YEAR = re.compile(r"(?:19|20)\d\d")
_DAY = 86_400_000
_parsing = threading.Lock()  # a stopped crawl's indexes are built in threads, which share one HTML parser


def read_content(packed: bytes | None) -> Content:
    return unpack_content(packed) if packed else Content()


def is_page(page: Page, state: int, outlinks: bytes | None) -> bool:
    """`outlinks` is needed for XML only."""
    result = page.result
    if not result or result.outcome != Outcome.FETCHED or result.redirect or result.kind in _LEFT_OUT:
        return False
    if result.flags & Flag.SKIPPED or result.reason or state == State.INTERNAL:
        return False
    if page.task or page.key.endswith("/robots.txt") or (page.sitemap and result.kind != "html"):
        return False
    return not (
        outlinks and {LinkKind.SITEMAP.value, LinkKind.LISTED.value}.intersection(unpack_outlinks(outlinks).values())
    )


def outline_of(page: Page, content: Content | None) -> Outline:
    """`content` is None for what is no page."""
    if content is not None:
        return Outline(page.host_id, True, None, outline.followed(content.links))
    target = page.result.redirect if page.result else ""
    return Outline(page.host_id, False, outline.number(target) if target else None)


def doc_of(page: Page, body: Body, content: Content, anchors: list[str], importance: float) -> Doc:
    result, text = page.result, content.text or ""
    assert result
    response = StoredResponse(body, result.content_type, page.url)
    headers = response.headers
    details: dict[str, Any] = {}
    lines, languages = set[str](), list[str]()
    with _parsing, suppress(Exception):  # a page whose markup defeats this is still found by its text
        whole = response.text(_HTML)[:_HTML] if result.kind == "html" else None
        html = None if whole is None else _markup(whole)
        lines = menus.menu_lines(whole, (link.text for link in content.links)) if whole else lines
        own = "\n".join(line for line in text.split("\n") if line not in lines)
        dated = ["published"] if html is not None and (_YEAR.search(html) or _YEAR.search(page.key)) else []
        details = derive(page.key, html, own or text, ["language", "canonical", *dated], {}, headers)
        languages = menus.languages(own, str(details.get("language") or ""))
    return Doc(
        url=page.key,
        host_id=page.host_id,
        title=content.title or "",
        text=text,
        anchors=anchors,
        type=result.kind,
        languages=languages,
        date=_date(details.get("published"), headers.get("last-modified"), seen_at(result), result.fetched_at),
        importance=importance,
        canonical=details.get("canonical") or "",
        menus=lines,
    )


def _markup(html: str) -> str:
    """Only the head, unless there is a date in the rest."""
    end = _HEAD_END.search(html)
    return html[: end.start()] if end and not any(html.find(sign, end.end()) >= 0 for sign in _DATED) else html


def _date(published: str | None, modified: str | None, changed: int, fetched: int) -> int:
    """A date in the future is not believed, or it would head every list for good."""
    for text, parse in ((published, datetime.fromisoformat), (modified, parsedate_to_datetime)):
        with suppress(ValueError, OverflowError):
            moment = parse(text or "")
            if 0 < (date := int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)) <= fetched + _DAY:
                return date
    return changed
