"""The main text of kept responses, read again in parser processes."""

from collections.abc import Generator, Iterable
from functools import partial
from typing import NamedTuple

import msgpack

from ringcrawl.node.client.pages import Found
from ringcrawl.node.common.packing import unpack
from ringcrawl.node.export.spread import spread
from ringcrawl.node.parse.job import Document
from ringcrawl.node.parse.pool import ParserPool
from ringcrawl.node.plugins.recrawl.conditions import to_fingerprint
from ringcrawl.node.plugins.recrawl.versions import Annotations

_FIELDS = f"{__package__}.fields:annotate"


class Text(NamedTuple):
    main: str
    links: list[tuple[str, str]] | None = None  # the text and target of each; None if only the main text was kept
    annotations: Annotations | None = None


def texts(captures: Iterable[Found], fields: dict[str, str]) -> Generator[Text | None, None, None]:
    """One for each capture: None if it has no body, or that cannot be read."""
    for _, parsed in spread(ParserPool, captures, partial(_document, fields)):
        yield text_of(msgpack.unpackb(parsed.annotations, use_list=False)) if parsed and parsed.annotations else None


def text_of(annotations: Annotations) -> Text | None:
    if "main" not in annotations:
        return None
    return Text(unpack(annotations["main"]).decode(), list(annotations["links"]), annotations)


def _document(fields: dict[str, str], capture: Found) -> Document | None:
    page, result = capture.page, capture.page.result
    if not (capture.body and result and 200 <= result.status <= 300):
        return None
    return to_fingerprint(page, capture.body, {_FIELDS: fields} if fields else {})
