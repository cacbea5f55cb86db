"""A page that was read from a crawl's stores."""

from functools import cached_property
from typing import Any

import msgspec

from ringcrawl.node.client.pages import Found
from ringcrawl.node.common.kinds import LARGEST
from ringcrawl.node.common.states import PAGES
from ringcrawl.node.export import record
from ringcrawl.node.frontier.results import cut_at
from ringcrawl.node.parse.job import Content
from ringcrawl.node.parse.page import Page
from ringcrawl.node.plugins.script.output import meta_of, output_in
from ringcrawl.node.store.response import StoredResponse


class StoredPage(Page):
    """It stays usable after its crawl is closed."""

    def __init__(self, found: Found) -> None:
        vars(self).update(record.fields(found), post=found.page.posted)
        self._found, result = found, found.page.result
        self._response = found.body and StoredResponse(found.body, self.content_type or "", self.url)
        self._limit = (result and cut_at(result)) or LARGEST

    @cached_property
    def headers(self) -> dict[str, str]:
        return self._response.headers if self._response else {}

    @cached_property
    def body(self) -> bytes:
        return self._response.decoded(self._limit) if self._response else b""

    @cached_property
    def html(self) -> str | None:
        return self._response.text(self._limit) if self._response and self.type == "html" else None

    @cached_property
    def meta(self) -> dict[str, Any]:
        return msgspec.json.decode(meta_of(self._found.page, self._found.annotations) or b"{}", type=dict[str, Any])

    @cached_property
    def items(self) -> list[dict[str, Any]]:
        output = output_in(self._found.annotations) if self._found.state in PAGES else None
        return output.decoded() if output else []

    @cached_property
    def _content(self) -> Content:
        return record.content(self._found)

    @property
    def _is_prose(self) -> bool:
        from ringcrawl.node.export.details import is_prose

        return bool(self._response) and is_prose(self._found)
