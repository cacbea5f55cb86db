"""The derived fields of a page. Each is computed, and its libraries imported, only when it is wanted."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ringcrawl.node.common.urls import normalise
from ringcrawl.node.parse.derive.room import Room
from ringcrawl.node.parse.directives import linked_as

if TYPE_CHECKING:
    from ringcrawl.node.parse.derive.chunks import Chunk
    from ringcrawl.node.parse.derive.page import SettledPage
    from ringcrawl.node.parse.derive.tree import Element

DETAILS = ("main_text", "language", "description", "keywords", "published", "json_ld", "canonical")
_BUILT_IN = (*DETAILS[1:], "main_text", "main_words", "markdown")  # the content is last: it uses up the tree

_KEYWORD_SEPARATOR = re.compile("[,;，；、]")


def needs_extra(wanted: Collection[str]) -> bool:
    """Whether they need the extra `text`."""
    return "main_text" in wanted or "main_words" in wanted or "markdown" in wanted


def derive(
    url: str,
    html: str | None,
    text: str | None,
    wanted: Collection[str],
    selectors: Mapping[str, str],
    headers: Mapping[str, str],
) -> dict[str, object]:
    """`wanted` holds names from DETAILS, "markdown", or added fields. See `PageDetails` for the other arguments.

    If anything is missing or cut short, the result says why under "error".
    """
    return PageDetails(url, html, text, headers, needs_extra(wanted)).derive(wanted, selectors)


class PageDetails:
    """`html` is None for other files, whose main text is `text`. The names in `headers` are in lower case."""

    def __init__(
        self, url: str, html: str | None, text: str | None, headers: Mapping[str, str], with_content: bool = False
    ) -> None:
        self.url, self.html, self.text, self.headers = url, html, text, headers
        self.room, self._with_content = Room(len(html or "")), with_content
        self.selector: str | None = None  # of the content, in place of the usual choice
        self.is_unmatched = False  # it found no text, so the usual choice was made after all
        self.with_anchors = False  # `markdown` is to note them, for `chunks`
        self._anchors: dict[int, str] = {}

    def derive(self, wanted: Collection[str], selectors: Mapping[str, str]) -> dict[str, object]:
        errors = []
        details = {name: getattr(self, name) for name in _BUILT_IN if name in wanted}
        if selectors:
            from ringcrawl.node.parse.derive.selectors import select

            details["fields"] = (
                {name: [] for name in selectors} if self.html is None else select(self.root, selectors, self.room)
            )
        for name in sorted(set(wanted).difference(_BUILT_IN)):
            from ringcrawl.node.parse.derive.added import added_field

            try:
                details[name] = added_field(name).of(self)
            except MemoryError:
                raise
            except Exception as error:
                errors.append(f"the field {name} failed: {error!a:.200}")
        if errors := errors + self.room.losses:
            details["error"] = "; ".join(errors)
        return details

    def chunks(self, markdown: str | None, title: str | None, size: int) -> list["Chunk"]:
        from ringcrawl.node.parse.derive.chunks import chunks_of

        is_plain = not markdown or (self.html is None and not self._is_markdown())
        return chunks_of(self.url, title or "", markdown or self.text or "", self._anchors, size, is_plain)

    @cached_property
    def root(self) -> "Element":
        from ringcrawl.node.parse.trees import stored_root

        return stored_root(self.html or "")

    @cached_property
    def _settled(self) -> "SettledPage":
        from ringcrawl.node.parse.derive.page import SettledPage

        return SettledPage(self.html or "")

    @property
    def _tree(self) -> "Element":
        """What the details are read from: the content's tree, where that has them all and saves a parse."""
        return self._settled.root if self._with_content and not self._settled.hides_details else self.root

    @cached_property
    def base(self) -> str:
        from ringcrawl.node.parse.derive.tree import base_of

        return base_of(self._tree, self.url)

    @cached_property
    def metas(self) -> dict[str, list[str]]:
        from ringcrawl.node.parse.derive.tree import metas

        return metas(self._tree)

    @cached_property
    def content(self) -> "Element":
        _ = self.base  # while the tree is whole
        if self.with_anchors:
            from ringcrawl.node.parse.derive.anchors import note_anchors

            note_anchors(self._settled.root)
        if self.selector:
            from ringcrawl.node.parse.derive.content import selected_content

            if (selected := selected_content(self._settled.root, self.selector)) is not None:
                return selected
            self.is_unmatched = True
        return self._settled.content(self.url)

    @cached_property
    def json_ld(self) -> list[Any]:
        from ringcrawl.node.parse.derive.linked import read_blocks

        return read_blocks(self._tree)

    @cached_property
    def main_text(self) -> str | None:
        from ringcrawl.node.parse.derive.tree import block_text

        return (self.text if self.html is None else block_text(self.content)) or None

    @property
    def main_words(self) -> str | None:
        """The main text without its layout, which costs most. Every tag parts words."""
        from ringcrawl.node.parse.derive.tree import spaced_text

        return (self.text if self.html is None else spaced_text(self.content).strip()) or None

    @property
    def markdown(self) -> str | None:
        from ringcrawl.node.parse.derive.markdown import from_element, from_text

        if self.html is None and self.text and self._is_markdown():
            from ringcrawl.node.parse.derive.verbatim import from_markdown

            return from_markdown(self.text)
        if self.html is None:
            return from_text(self.text or "") or None
        content = self.content
        del self.content
        markdown, self._anchors = from_element(content, self.url, self.base, self.room, self.with_anchors)
        return markdown or None

    @property
    def language(self) -> str | None:
        from ringcrawl.node.parse.derive.language import detect, without_menus
        from ringcrawl.node.parse.derive.tree import block_text

        text = self.html and (self._settled.text_without_menus if self._with_content else without_menus(self.html))
        declared = (
            self._tree.get("lang")
            or self._tree.get("xml:lang")
            or next(self._meta("content-language", "og:locale", "dc.language"), None)
            or self.headers.get("content-language")
        )
        found = detect(text, declared) if text else None
        return found or detect(block_text(self._tree) if self.text is None else self.text, declared)

    @property
    def description(self) -> str | None:
        named = next(self._meta("description", "og:description", "twitter:description", "dc.description"), None)
        return named or next(self._linked("description"), None)

    @property
    def keywords(self) -> list[str]:
        lists = [*self._meta("keywords", "news_keywords", "article:tag")] or self._linked("keywords")
        keywords: dict[str, str] = {}
        for keyword in (word.strip() for words in lists for word in _KEYWORD_SEPARATOR.split(words)):
            if keyword:
                keywords.setdefault(keyword.casefold(), keyword)
        return list(keywords.values())

    @property
    def published(self) -> str | None:
        from ringcrawl.node.parse.derive.published import published

        linked = self._linked("datePublished", "uploadDate", "datePosted")
        return published(self._tree, self.url, self.metas, linked, self.text)

    @property
    def canonical(self) -> str | None:
        for link in self._tree.iter("link"):
            if (
                "canonical" in link.get("rel", "").lower().split()
                and (href := link.get("href", "").strip())
                and (url := normalise(href, self.base))
            ):
                return url
        return next((normalise(href, self.url) for href in linked_as("canonical", self.headers.get("link", ""))), None)

    def _is_markdown(self) -> bool:
        named = self.url.partition("?")[0].lower().endswith((".md", ".markdown"))
        return named or "markdown" in self.headers.get("content-type", "").lower()

    def _meta(self, *names: str) -> Iterator[str]:
        return (value for name in names for value in self.metas.get(name, ()))

    def _linked(self, *keys: str) -> Iterator[str]:
        from ringcrawl.node.parse.derive.linked import page_values

        yield from page_values(self.json_ld, keys)
