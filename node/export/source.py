"""What a format reads: the chosen records of a crawl, and what is derived from them."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

from ringcrawl.node.client.pages import Found, Pages
from ringcrawl.node.common import extras
from ringcrawl.node.common.states import State
from ringcrawl.node.export.record import captures
from ringcrawl.node.export.selection import Selection

Item = dict[str, Any]
ItemSource = Callable[["Export"], Iterator[tuple[Found, list[Item]]]]


@dataclass(frozen=True)
class Options:
    selection: Selection = field(default_factory=Selection)
    everything: bool = False  # also the URLs that are queued or outside the crawl
    details: tuple[str, ...] = ()  # derived fields that each record gets
    selectors: dict[str, str] = field(default_factory=dict)  # the user's own fields, by name
    links: bool = False  # the link graph, and not the pages
    part_rows: int | None = None
    content: str | None = None  # selects what Markdown, main text and chunks are made from
    no_link_targets: bool = False
    chunk_size: int | None = None  # in characters
    items: ItemSource | None = None  # gives a script's items, to be written in place of the records
    each: str = ""  # a selector, whose matches are written as items
    columns: tuple[str, ...] = ()  # only these
    follow: bool = False  # the pages are a `Follower`'s

    @property
    def itemised(self) -> bool:
        return bool(self.items or self.each)


@dataclass(frozen=True)
class Export:
    pages: Pages
    options: Options
    say: Callable[[str], None] = lambda _: None
    left_out: Counter[str] = field(default_factory=Counter)  # by reason, for the summary

    def found(
        self, *, bodies: bool = False, annotations: bool = False, notice: Callable[[Found], None] | None = None
    ) -> Iterator[Found]:
        """The chosen records. Each call reads the crawl anew. `notice` sees all records, chosen or not."""
        since = None if notice else self.options.selection.cutoff
        keep = partial(self._may_take, notice)
        return self._chosen(self.pages.all(self.options.everything, bodies, since, annotations=annotations, keep=keep))

    def captures(self) -> Iterator[Found]:
        """The chosen responses, a page's earlier ones too. Each is chosen by its own status, type and time."""
        records = self.pages.all(self.options.everything, True, self.options.selection.cutoff, earlier=True)
        return self._chosen(filter(partial(self._may_take, None), chain.from_iterable(map(captures, records))))

    def _may_take(self, notice: Callable[[Found], None] | None, found: Found) -> bool:
        if notice:
            notice(found)
        selection = self.options.selection
        return selection.everything or selection.takes(found, any_type=found.state == State.UNREAD)

    def _chosen(self, records: Iterator[Found]) -> Iterator[Found]:
        """Reading a file may change its type."""
        selection = self.options.selection
        return self._read(records) if selection.everything else filter(selection.takes, self._read(records))

    def _read(self, records: Iterator[Found]) -> Iterator[Found]:
        for found in records:
            if found.state != State.UNREAD:
                yield found
            elif extras.installed("documents") or extras.installed("media"):
                from ringcrawl.node.export.unread import read_again

                yield from read_again(chain([found], records), self.pages.info.settings)
            else:
                yield from chain([found], records)
