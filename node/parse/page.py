"""One URL of a crawl, as users' code sees it: in a loop over a crawl, and in a script's `parse`."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ringcrawl.node.common import extras
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.request import Form, Request
from ringcrawl.node.common.urls import normalise
from ringcrawl.node.parse.job import Content, Link

if TYPE_CHECKING:
    from parsel import Selector, SelectorList


class Page(ABC):
    """The export's fields, and the response. What is dear is worked out when first used."""

    url: str
    state: str
    depth: int | None
    referrer: str | None
    status: int | None
    content_type: str | None
    type: str | None
    fetched_at: str | None
    redirect: str | None
    noindex: bool
    error: str | None
    post: str | None  # the request's body, if it was a POST
    score: float | None = None

    def __repr__(self) -> str:
        return f"<Page {self.url} {self.status or self.state}>"

    @property
    @abstractmethod
    def headers(self) -> dict[str, str]:
        """By names in lower case."""

    @property
    @abstractmethod
    def body(self) -> bytes:
        """With its Content-Encoding undone. Empty if there is no response."""

    @property
    @abstractmethod
    def html(self) -> str | None:
        """As the browser built it, if it was rendered. None for anything but HTML."""

    @property
    @abstractmethod
    def meta(self) -> dict[str, Any]:
        """That of the script's `Request`. Empty for a seed, and for a page that only a link leads to."""

    @property
    def items(self) -> list[dict[str, Any]]:
        """What the crawl's script has yielded for it. Empty while that is running."""
        return []

    @property
    @abstractmethod
    def _content(self) -> Content: ...

    @property
    @abstractmethod
    def _is_prose(self) -> bool: ...

    @property
    def title(self) -> str | None:
        return self._content.title

    @property
    def text(self) -> str | None:
        return self._content.text

    @property
    def links(self) -> list[Link]:
        return self._content.links

    @property
    def requisites(self) -> list[Link]:
        return self._content.requisites or []

    @property
    def file(self) -> dict[str, Any] | None:
        """What a document, image or recording says of itself."""
        return self._content.file or None

    @cached_property
    def markdown(self) -> str | None:
        return self._derive("markdown")

    @cached_property
    def main_text(self) -> str | None:
        """The text without menus and other boilerplate."""
        return self._derive("main_text")

    def json(self) -> Any:
        """The body, parsed. Raises ValueError if it is not JSON."""
        return json.loads(self.body)

    def css(self, query: str) -> "SelectorList[Selector]":
        """As in Scrapy. Nothing matches in a page that is neither HTML nor XML."""
        return self.selector.css(query)

    def xpath(
        self, query: str, namespaces: Mapping[str, str] | None = None, **variables: Any
    ) -> "SelectorList[Selector]":
        return self.selector.xpath(query, namespaces, **variables)

    def jmespath(self, query: str) -> "SelectorList[Selector]":
        """As in Scrapy. Raises ValueError if the body is not JSON."""
        from parsel import Selector

        return Selector(root=self.json(), type="json").jmespath(query)

    @cached_property
    def selector(self) -> "Selector":
        from ringcrawl.node.parse.scraping import html_selector, xml_selector

        return xml_selector(self._decoded[1]) if self.type == "xml" else html_selector(self.html or "")

    def urljoin(self, href: str) -> str:
        """The URL that a link on this page leads to. One that is not HTTP, such as `mailto:`, stays as it is."""
        return normalise(href, self._base, "utf-8" if href.isascii() else self._decoded[0]) or href

    def follow(
        self,
        href: "str | Link | Selector",
        method: str = "GET",
        data: Form | str | bytes | None = None,
        json: object = None,
        meta: Mapping[str, Any] | None = None,
    ) -> Request:
        """A request for a link: its href, one of `links`, or a selector's match of the element or the attribute."""
        if (target := _href(href)) is None:
            raise RingcrawlError(f"page.follow needs one link, not {href!r:.100}; for a list, use page.follow_all")
        return Request(self.urljoin(target), method, data, json, meta)

    def follow_all(
        self,
        links: "Iterable[str | Link | Selector]" = (),
        *,
        css: str = "",
        xpath: str = "",
        meta: Mapping[str, Any] | None = None,
    ) -> list[Request]:
        """A request for each of the links, or of a query's matches. Those that lead to no HTTP URL are passed over."""
        if isinstance(links, str):
            raise RingcrawlError("page.follow_all needs a list of links, or a query as css= or xpath=")
        hrefs = map(_href, self.css(css) if css else self.xpath(xpath) if xpath else links)
        urls = (self.urljoin(href) for href in hrefs if href is not None)
        return [Request(url, meta=meta) for url in urls if normalise(url)]

    @cached_property
    def _base(self) -> str:
        base = self.selector.root.find(".//base[@href]") if self.type == "html" else None
        return (base is not None and normalise(base.get("href"), self.url)) or self.url

    @cached_property
    def _decoded(self) -> tuple[str, str]:
        """The body's encoding, and its text."""
        from w3lib.encoding import html_to_unicode

        return html_to_unicode(self.content_type, self.body, url=self.url)

    def _derive(self, name: str) -> str | None:
        extras.require("text", f"a page's {name}")
        from ringcrawl.node.parse.derive.details import derive

        if not self._is_prose:
            return None
        value = derive(self.url, self.html, self.text, [name], {}, self.headers)[name]
        return value if isinstance(value, str) else None


def _href(link: object) -> str | None:
    target: Any = link.url if isinstance(link, Link) else getattr(link, "root", link)
    if hasattr(target, "tag"):
        target = target.get("href")
    return target if isinstance(target, str) else None
