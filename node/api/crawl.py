"""Reading a crawl from Python."""

import os
import warnings
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, Unpack

from ringcrawl.node.api.page import StoredPage
from ringcrawl.node.api.stream import Check, Stream
from ringcrawl.node.client.follow import Follower, edition
from ringcrawl.node.client.locate import Connection, Location, Reader
from ringcrawl.node.client.lookup import look_up
from ringcrawl.node.client.pages import Pages
from ringcrawl.node.client.stopped import NoCrawlError
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config.seeds import parse_seed
from ringcrawl.node.export.items import Given, chosen_items
from ringcrawl.node.export.output import Output, checked, format_of, formats
from ringcrawl.node.export.selection import Selection
from ringcrawl.node.export.source import Export, Options
from ringcrawl.node.parse.page import Page
from ringcrawl.node.plugins.script.items import awaits_meta, reading, source_of
from ringcrawl.node.plugins.script.output import SCRIPT
from ringcrawl.node.plugins.search.client import search_when_built
from ringcrawl.node.plugins.search.messages import Results, Search
from ringcrawl.protocol.messages import Status


class Filters(TypedDict, total=False):
    """Those of `ringcrawl export`. A page must pass all that are given, and may match any of one's values."""

    status: int | str | Iterable[int | str]
    type: str | Iterable[str]
    match: str | Iterable[str]
    since: str | date | None
    everything: bool  # also the URLs that are queued, or outside the crawl's bounds


class Crawl:
    """What `open` gives. It belongs to the thread that opened it."""

    def __init__(self, location: Location) -> None:
        self._location, self._connection = location, Connection(location)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def pages(self, **filters: Unpack[Filters]) -> Iterator[Page]:
        """Each URL once. After the last, raises RingcrawlError if any are known to be missing."""
        return self._pages(Options(_selection(filters), filters.get("everything", False)))

    def _pages(self, options: Options) -> Iterator[Page]:
        with Connection(self._location, from_disk=True) as connection:
            pages = connection.use(Pages)
            yield from map(StoredPage, Export(pages, options).found(bodies=True, annotations=True))
            pages.require_whole()

    def items(
        self,
        script: str | os.PathLike[str] = "",
        *,
        each: str = "",
        fields: Mapping[str, str] | None = None,
        **filters: Unpack[Filters],
    ) -> Iterator[dict[str, Any]]:
        """Those of the crawl's script, of this one over the stored pages, or of `each`. A failed page is a warning."""
        source = source_of(os.fspath(script)) if script or not each else None
        options = checked(Options(_selection(filters), selectors=dict(fields or {}), items=source, each=each))
        with Connection(self._location, from_disk=True) as connection:
            pages = connection.use(Pages)
            yield from chosen_items(Export(pages, options, warnings.warn))
            pages.require_whole()

    def follow(self, **filters: Unpack[Filters]) -> Stream[Page]:
        """Like `pages`, but it goes on with each page as it is stored, until the crawl ends."""
        selection = _selection(filters)

        def produce(check: Check) -> Generator[Page, None, None]:
            with Connection(self._location, waiting=check) as connection:
                follower = Follower(connection, identity=reading, provisional=awaits_meta, idle=check)
                yield from followed(follower, selection, filters.get("everything", False))

        return Stream(produce)

    def page(self, url: str) -> Page | None:
        """None if the crawl does not know the URL."""
        seed = parse_seed(url)

        def look(reader: Reader) -> Page | None:
            pages = Pages(reader)
            if found := look_up(pages, url, seed):
                return StoredPage(pages.with_body(found))
            pages.require_whole()
            return None

        return self._connection.use(look)

    def search(
        self,
        query: str = "",
        *,
        limit: int = 10,
        offset: int = 0,
        sort: Literal["relevance", "date"] = "relevance",
        like: str = "",
        exact: bool = False,
    ) -> Results:
        """Waits for the index, if that has yet to be built."""
        request = Search(query, limit, offset, sort, like, exact=exact)
        return self._connection.use(lambda reader: search_when_built(reader, request))

    def status(self) -> Status:
        return self._connection.use(lambda reader: reader.status())

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        format: str | None = None,
        details: str | Iterable[str] = (),
        fields: Mapping[str, str] | None = None,
        links: bool = False,
        content: str | None = None,
        link_targets: bool = True,
        chunk_size: int | None = None,
        items: bool = False,
        script: str | os.PathLike[str] = "",
        each: str = "",
        columns: str | Iterable[str] = (),
        **filters: Unpack[Filters],
    ) -> int:
        """Write what `ringcrawl export` would, and return how many records that is. `details` is its `--with`."""
        name, selection, everything = os.fspath(path), _selection(filters), filters.get("everything", False)
        if format and format not in formats():
            raise RingcrawlError(f"there is no format {format!r}; choose one of {', '.join(formats())}")
        options = Options(selection, everything, tuple(_texts(details)), dict(fields or {}), links)
        options = replace(options, content=content, no_link_targets=not link_targets, chunk_size=chunk_size)
        source = source_of(os.fspath(script)) if items or script else None
        options = replace(options, items=source, each=each, columns=tuple(dict.fromkeys(_texts(columns))))
        output = Output(
            name, format or format_of(name), options, warnings.warn if content or options.itemised else lambda _: None
        )
        with Connection(self._location, from_disk=True) as connection:
            written = output.write(pages := connection.use(Pages))
        pages.require_whole()
        return written


def open(where: str | os.PathLike[str]) -> Crawl:
    """The crawl in a data folder, running or not, or on the ring that a cluster.toml describes."""
    path = Path(where)
    is_file = path.is_file() or (path.suffix == ".toml" and not path.is_dir())
    crawl = Crawl(Location.of_file(path) if is_file else Location(str(path.absolute())))
    try:
        crawl._connection.use(lambda reader: reader.info())
    except NoCrawlError:
        raise RingcrawlError(f"there is no crawl in {path}") from None
    except BaseException:
        crawl.close()
        raise
    return crawl


def followed(follower: Follower, selection: Selection, everything: bool = False) -> Iterator[Page]:
    records = follower.all(everything, bodies=True, since=selection.cutoff, annotations=True)
    with closing(Given()) as given:
        for found in filter(selection.takes, records):
            page = StoredPage(found)
            if found.page.result and found.page.result.slot(SCRIPT):
                # The edition counts as one more item, so a page that was only read anew comes only if it gave more.
                itself = {"\0edition": edition(found)}
                if not (new := given.new(found, [itself, *page.items])):
                    continue
                page.items = [item for item in new if item is not itself]
            yield page
    follower.require_whole()


def _texts(values: int | str | Iterable[int | str]) -> list[str]:
    return [str(values)] if isinstance(values, int | str) else [*map(str, values)]


def _selection(filters: Filters) -> Selection:
    if unknown := filters.keys() - (known := Filters.__annotations__):
        raise RingcrawlError(f"there is no filter {min(unknown)!r}; choose among {', '.join(known)}")
    since = filters.get("since")
    if isinstance(since, datetime):
        since = since.astimezone()  # one without a zone is in local time, as everywhere in Python
    return Selection(
        _texts(filters.get("status", ())),
        _texts(filters.get("type", ())),
        _texts(filters.get("match", ())),
        since.isoformat() if isinstance(since, date) else since,
    )
