"""`--each`: an item for each match of a selector. As a program, this is the worker that finds them."""

from collections.abc import Iterator
from functools import partial
from typing import Self

import msgspec
from msgspec import Struct

from ringcrawl.node.client.pages import Found
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.kinds import LARGEST
from ringcrawl.node.common.states import PAGES
from ringcrawl.node.export.source import Export, Item, Options
from ringcrawl.node.export.spread import spread
from ringcrawl.node.frontier.results import cut_at
from ringcrawl.node.parse.derive.room import Room
from ringcrawl.node.parse.derive.selectors import select_each
from ringcrawl.node.parse.pool import WorkerPool
from ringcrawl.node.parse.trees import stored_root
from ringcrawl.node.store.response import StoredResponse


class _Job(Struct, array_like=True, gc=False):
    response: StoredResponse
    limit: int
    each: str
    selectors: dict[str, str]


class _Matches(Struct, array_like=True, gc=False):
    items: list[Item]
    error: str

    @classmethod
    def failed(cls, error: str) -> Self:
        return cls([], error)


class _Matchers(WorkerPool[_Matches]):
    module = "ringcrawl.node.export.each"
    decode = staticmethod(msgspec.msgpack.Decoder(_Matches).decode)
    failed = staticmethod(_Matches.failed)


def matches(export: Export) -> Iterator[tuple[Found, list[Item]]]:
    pages, failed, first, barren = 0, 0, "", True
    unseen = list(export.options.selectors)
    for found, answer in spread(_Matchers, export.found(bodies=True), partial(_job, export.options)):
        if answer:
            pages, barren = pages + 1, barren and not answer.items
            unseen = [name for name in unseen if all(item[name] is None for item in answer.items)]
            if answer.error:
                failed, first = failed + 1, first or f"{found.page.url}: {answer.error}"
            yield found, [{"url": found.page.url, **item} for item in answer.items]
    if failed:
        export.say(f"Items are missing from {failed:,} of {pages:,} pages. The first was {first}")
    elif barren:
        export.say(f"Nothing matches {export.options.each!r}. HTML pages searched: {pages:,}.")
    elif unseen:
        export.say(f"Nothing inside {export.options.each!r} matches the selector of {' or '.join(unseen)}.")


def _job(options: Options, found: Found) -> _Job | None:
    result = found.page.result
    if not (result and found.body and found.state in PAGES and result.kind == "html"):
        return None
    response = StoredResponse(found.body, result.content_type, found.page.url)
    return _Job(response, cut_at(result) or LARGEST, options.each, options.selectors)


def _work(job: _Job) -> _Matches:
    try:
        room = Room(len(html := job.response.text(job.limit)))
        return _Matches(select_each(stored_root(html), job.each, job.selectors, room), "; ".join(room.losses))
    except MemoryError:
        raise
    except Exception as error:
        return _Matches.failed(str(error) if isinstance(error, RingcrawlError) else f"{error!a:.200}")


if __name__ == "__main__":
    from ringcrawl.node.parse.worker import main

    main(_Job, _work)
