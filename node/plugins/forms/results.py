"""What a result page shows: its lines, its links, and the further pages of the same search."""

import re
from collections import Counter
from typing import NamedTuple

from ringcrawl.node.common.urls import origin
from ringcrawl.node.parse.job import Link, unpack_content
from ringcrawl.node.plugins.forms.form import Form, Query

_LONGEST = 300_000  # characters of a page
_TURNS = re.compile(
    r"\W*(?:(?:page |第)?\d{1,3}页?|(?:next|more|older|weiter|suivant)\b.{0,12}|[下后]一?[页頁]|次へ)?\W*"
    r"|\W*(?:(?:show|load|see|view) (?:\d+ )?more\b.{0,12}|(?:加载|查看|显示)?更多.{0,4})"
)
# A link to another place in the same results may say anything, in any language.
_PLACE = re.compile(r"(?:(?:cur\w*)?page(?:d|_?n[ou]\w*|_?index)?|p[gn]?|start\w*|offset|skip|from|first|seite)=\d+")
_NUMBERING = re.compile(r"^\d{1,6}[.)、]?\s+")
# Lines about the search itself, which are new every time.
_REMARK = re.compile(
    r"\b(?:results?|found|match(?:es|ed|ing)?|showing|search\w*|page|next|seconds|ms)\b|结果|找到|搜索|页"
)
_SHORT = 100


class Shown(NamedTuple):
    lines: list[str]
    links: list[str]
    pages: list[str]
    echoes: dict[str, str]  # lines that may repeat the query ("12 hits for oak"), each without its word and numbers


def read(form: Form, query: Query, url: str, packed: bytes) -> Shown:
    content = unpack_content(packed)
    lines = (_NUMBERING.sub("", line) for line in (content.text or "")[:_LONGEST].lower().split("\n"))
    asked = [form.escape(value).lower() for value in (query.word, *(value for _, value in query.choices)) if value]
    names = {form.escape(field.name) for field in form.fields if field.typed or len(field.values) > 1}
    shown = Shown([line for line in lines if len(line) > _SHORT or not _REMARK.search(line)], [], [], {})
    varying = re.compile(rf"\d[\d.,]*|(?<![a-z]){re.escape(query.word or '0')}(?![a-z])")
    shapes = {line: varying.sub("", line) for line in shown.lines if len(line) <= _SHORT}
    alike = Counter(shapes.values())
    shown.echoes.update((line, shape) for line, shape in shapes.items() if shape != line and alike[shape] == 1)
    for link in content.links:
        path, _, rest = link.url.partition("?")
        pairs = rest.split("&")
        if _turns_page(link, url, asked):
            shown.pages.append(link.url)
        elif path != form.action or not any(pair.partition("=")[0] in names for pair in pairs):
            # A record's link may carry the query and its place among the results.
            kept = [pair for pair in pairs if pair.partition("=")[0] not in (*names, "pos", "rank", "page", "from")]
            shown.links.append(f"{path}?{'&'.join(kept)}")
    return shown


def _turns_page(link: Link, url: str, asked: list[str]) -> bool:
    if link.nofollow or origin(link.url) != origin(url):
        return False
    here, there = url.partition("?")[0], link.url.partition("?")[0]
    if here == there and _unplaced(url) == _unplaced(link.url) != _pairs(link.url):
        return True
    if not _TURNS.fullmatch(link.text.lower()):
        return False
    if _unpaged(here) == _unpaged(there):
        return link.url != there or there != here
    return bool(asked) and "page" in there and all(value in link.url.lower() for value in asked)


def _pairs(url: str) -> set[str]:
    """Without the empty fields, which sites often leave out."""
    return {pair for pair in url.partition("?")[2].replace("%20", "+").split("&") if pair.partition("=")[2]}


def _unplaced(url: str) -> set[str]:
    return {pair for pair in _pairs(url) if not _PLACE.fullmatch(pair.lower())}


def _unpaged(path: str) -> str:
    return re.sub(r"(?:/page|/p)?/\d+/?$|/$", "", path)
