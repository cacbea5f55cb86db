"""The main text of kept responses, read again in parser processes."""

from collections.abc import Generator, Iterable
from typing import NamedTuple

import msgpack

from node.export.pages import Found
from node.export.spread import spread
from node.frontier.results import cut_at
from node.kinds import LARGEST
from node.packing import unpack
from node.parse.job import Document
from node.parse.pool import ParserPool
from node.watch.earlier import stored_document
from node.watch.versions import Marks


class Text(NamedTuple):
    main: str
    links: list[tuple[str, str]] | None = None  # the text and target of each; None if only the main text was kept
    marks: Marks | None = None


def texts(captures: Iterable[Found]) -> Generator[Text | None, None, None]:
    """One for each capture: None if it has no body, or that cannot be read."""
    for _, parsed in spread(ParserPool, captures, _document):
        marks = msgpack.unpackb(parsed.marks, use_list=False) if parsed and parsed.marks else {}
        yield Text(unpack(marks["main"]).decode(), list(marks["links"]), marks) if "main" in marks else None


def _document(capture: Found) -> Document | None:
    page, result = capture.page, capture.page.result
    if not (capture.body and result and 200 <= result.status <= 300):
        return None
    like = Document(page.key, None, "", [], None, b"", cut_at(result) or LARGEST, "", page.guide)
    return stored_document(like, page, capture.body)
