"""The items that a format writes in place of records: a script's, or one for each match of `--each`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from hashlib import blake2b

import msgspec

from ringcrawl.node.client.pages import Found
from ringcrawl.node.common.scratch import scratch
from ringcrawl.node.export.source import Export, Item, Options

_SCHEMA = "CREATE TABLE given (page BLOB, item BLOB, times INT, PRIMARY KEY (page, item)) WITHOUT ROWID"


def known_keys(options: Options) -> tuple[str, ...]:
    """Those that every item has. A script's are known only once all are read."""
    return options.columns or (("url", *options.selectors) if options.each else ())


def chosen_items(export: Export) -> Iterator[Item]:
    options = export.options
    if options.items:
        pages = options.items(export)
    else:
        from ringcrawl.node.export.each import matches  # imports the parsers

        pages = matches(export)
    items = _new(pages) if options.follow else (item for _, some in pages for item in some)
    return _narrowed(items, export) if options.columns else items


class Given:
    """The items that each page has given to a follower. They are on disk, so memory does not grow with the crawl."""

    def __init__(self) -> None:
        self._db = scratch(_SCHEMA)
        self.close = self._db.close

    def new(self, found: Found, items: list[Item]) -> list[Item]:
        """Those that the page has not given yet. It may hold equal ones, which all count."""
        page, seen, new = _digest(found.page.key), Counter[bytes](), []
        given = Counter(dict(self._db.execute("SELECT item, times FROM given WHERE page = ?", (page,))))
        for item in items:
            seen[digest := _digest(item)] += 1
            if seen[digest] > given[digest]:
                new.append(item)
        rows = ((page, digest, times) for digest, times in seen.items() if times > given[digest])
        self._db.executemany("INSERT OR REPLACE INTO given VALUES (?, ?, ?)", rows)
        return new


def _new(pages: Iterable[tuple[Found, list[Item]]]) -> Iterator[Item]:
    with closing(Given()) as given:
        for found, items in pages:
            yield from given.new(found, items)


def _digest(value: object) -> bytes:
    return blake2b(msgspec.json.encode(value, order="deterministic"), digest_size=12).digest()


def _narrowed(items: Iterable[Item], export: Export) -> Iterator[Item]:
    columns = export.options.columns
    unseen, item = list(columns), None
    for item in items:
        unseen = [name for name in unseen if name not in item]
        yield {name: item.get(name) for name in columns}
    if unseen and item is not None:
        export.say(f"No item has {' or '.join(map(repr, unseen))}; the last has {', '.join(item):.300}.")
