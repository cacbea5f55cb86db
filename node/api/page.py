"""One URL of a crawl, as Python code sees it."""

import json
from functools import cached_property
from typing import Any

from ringcrawl.node.client.pages import Found
from ringcrawl.node.common import extras
from ringcrawl.node.common.kinds import LARGEST
from ringcrawl.node.export import record
from ringcrawl.node.frontier.results import cut_at
from ringcrawl.node.parse.job import Content, Link
from ringcrawl.node.store.response import StoredResponse


class Page:
    """The export's fields, and the stored response. It stays usable after its crawl is closed."""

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
    score: float | None = None

    def __init__(self, found: Found) -> None:
        vars(self).update(record.fields(found))
        self._found, result = found, found.page.result
        self._response = found.body and StoredResponse(found.body, self.content_type or "", self.url)
        self._limit = (result and cut_at(result)) or LARGEST

    def __repr__(self) -> str:
        return f"<Page {self.url} {self.status or self.state}>"

    @cached_property
    def _content(self) -> Content:
        return record.content(self._found)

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
    def headers(self) -> dict[str, str]:
        """By names in lower case."""
        return self._response.headers if self._response else {}

    @cached_property
    def body(self) -> bytes:
        """With its Content-Encoding undone. Empty if no response is stored."""
        return self._response.decoded(self._limit) if self._response else b""

    @cached_property
    def html(self) -> str | None:
        """As the browser built it, if it was rendered. None for anything but HTML."""
        return self._response.text(self._limit) if self._response and self.type == "html" else None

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

    def _derive(self, name: str) -> str | None:
        extras.require("text", f"a page's {name}")
        from ringcrawl.node.export.details import is_prose
        from ringcrawl.node.parse.derive.details import derive

        if not (self._response and is_prose(self._found)):
            return None
        value = derive(self.url, self.html, self.text, [name], {}, self.headers)[name]
        return value if isinstance(value, str) else None
