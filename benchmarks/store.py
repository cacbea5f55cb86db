"""The CPU that a page costs in the store, and the checksums' part of it: python -m benchmarks.store"""

import random
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from unittest.mock import patch

from msgspec.structs import replace

from ringcrawl.node.common.states import State
from ringcrawl.node.store import checksums, reader
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.messages import Scan
from ringcrawl.protocol.records import Body, Outcome, Page, Result

PAGES, LINKS = 5000, 4  # each URL is met so often, besides the links that a node remembers
_FREE = {"of_row": lambda *_: 0, "of_body": lambda _: b"", "fit": lambda *_: True}


def _place(page: Page) -> tuple[int, float]:
    return State.FETCHED if page.result else State.QUEUED, 1


def _life(store: Store, page: Page, body: Body) -> None:
    for _ in range(LINKS):
        store.merge(page, None, _place)
    store.ranked(page.host_id, State.QUEUED, 0, 2, 1)
    page = replace(page, result=Result(Outcome.FETCHED, True, 0, status=200))
    entry = store.merge(page, body, _place)
    assert entry and store.outlinks(entry)
    store.merge(replace(page, expanded=page.route), None, _place)


def measure(checked: bool) -> float:
    """Microseconds for a page, from its first link to its export."""
    size = random.Random(1).randbytes
    body = Body(size(300), size(8000), False, "gzip", size(5000), size(800), size(200))
    with ExitStack() as stack:
        for name, free in {} if checked else _FREE.items():
            stack.enter_context(patch.object(checksums, name, free))
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "store.sqlite")
        store, began = Store(stack.enter_context(closing(connect(path)))), time.process_time()
        for number in range(PAGES):
            _life(store, Page(f"https://example.com/docs/{number}.html", number % 6, 1), body)
            if number % 25 == 0:
                store.commit()
        resume: tuple[int, str] | None = 0, ""
        while resume:
            resume = reader.scan(store, Scan(*resume, False), lambda _: True).resume
        return 1e6 * (time.process_time() - began) / PAGES


if __name__ == "__main__":
    runs = [(measure(True), measure(False)) for _ in range(7)]
    full, bare = map(min, zip(*runs, strict=True))
    print(f"{full:.0f} µs a page, of which {full - bare:.0f} are for computing checksums")
