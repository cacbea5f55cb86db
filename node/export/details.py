"""Records with what is derived from their bodies. Each page is derived once."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from ringcrawl.node.client.pages import Found
from ringcrawl.node.common.kinds import LARGEST, PROSE
from ringcrawl.node.common.packing import unpack
from ringcrawl.node.common.scratch import scratch
from ringcrawl.node.common.states import PAGES, State
from ringcrawl.node.export.duplicates import Duplicates
from ringcrawl.node.export.excerpts import Excerpts
from ringcrawl.node.export.job import Derived, DeriveJob
from ringcrawl.node.export.record import wording
from ringcrawl.node.export.sorting import unsorted_digest
from ringcrawl.node.export.source import Export, Options
from ringcrawl.node.export.spread import spread
from ringcrawl.node.frontier.results import cut_at
from ringcrawl.node.parse.pool import WorkerPool

if TYPE_CHECKING:
    from ringcrawl.node.parse.derive.chunks import Chunk

_SCHEMA = "CREATE TABLE records (url TEXT UNIQUE, record BLOB); CREATE TABLE corpus (url TEXT, path TEXT)"
_WITH_SHARED_PATH = "SELECT url, count(*) OVER (PARTITION BY path) > 1 FROM corpus ORDER BY url"
_LINK_FOLDER = re.compile(r"(?<=\]\()https?://[^\s?#()]*/(?=[^\s?#()/])|(?<=\]\()https?://[^\s/()]*/")


class _Derivers(WorkerPool[Derived]):
    module = "ringcrawl.node.export.worker"
    decode = staticmethod(msgspec.msgpack.Decoder(Derived).decode)
    failed = staticmethod(Derived.failed)


class Record(NamedTuple):
    found: Found
    details: bytes  # packed JSON; empty if there are none
    listing: bool
    packed_chunks: bytes = b""
    repeats: bool = False  # it only repeats other pages; known for a corpus alone

    def more(self, options: Options) -> dict[str, Any]:
        details = msgspec.json.decode(unpack(self.details)) if self.details else {}
        more = {name: details.get(name) for name in options.details}
        if options.selectors:
            more["fields"] = details.get("fields") or {name: [] for name in options.selectors}
        return more

    def title(self) -> str:
        return wording(self.found).title or ""

    def unsorted(self) -> bytes:
        return unsorted_digest(self.found.page.key, self.title(), self.markdown())

    def chunks(self, options: Options) -> list["Chunk"]:
        from ringcrawl.node.parse.derive.chunks import SIZE, Chunk, chunks_of

        if self.packed_chunks:
            return msgspec.json.decode(unpack(self.packed_chunks), type=list[Chunk])
        return chunks_of(self.found.page.key, self.title(), self.markdown(), {}, options.chunk_size or SIZE, True)

    def markdown(self) -> str:
        """With its links' targets, by which pages are compared."""
        details = msgspec.json.decode(unpack(self.details)) if self.details else {}
        return details.get("linked markdown") or details.get("markdown") or wording(self.found).text or ""

    def lines(self) -> list[str]:
        """Of its Markdown. Links lose their folders, which differ between copies of one page."""
        text = _LINK_FOLDER.sub("", self.markdown().replace(f"]({self.found.page.key}#", "](#"))
        return [" ".join(words) for line in text.splitlines() if (words := line.split())]


_decode = msgspec.msgpack.Decoder(Record).decode


def is_prose(found: Found) -> bool:
    """A page, a document or plain text, and not a sitemap, robots.txt or requisite."""
    page, result = found.page, found.page.result
    if not result or found.state not in PAGES:
        return False
    if result.kind not in PROSE:
        return result.kind == "other" and bool(wording(found).text)  # which only an added reader gives it
    return result.kind not in ("text", "xml") or not (page.sitemap or page.requisite)


def detailed(export: Export) -> Iterator[tuple[Found, dict[str, object]]]:
    options = export.options
    if "duplicate_of" not in options.details:
        for record in derived_records(export, export.found(bodies=True)):
            yield record.found, record.more(options)
        return
    with compared(export, corpus=False) as (records, duplicates):
        for record in records:
            yield record.found, record.more(options) | {"duplicate_of": duplicates.original(record.found.page.key)}


def derived_records(export: Export, records: Iterable[Found]) -> Iterator[Record]:
    return (_record(found, derived) for found, derived in _derived(export, records, compare=False))


def _record(found: Found, derived: Derived) -> Record:
    return Record(found, derived.details, derived.listing, derived.chunks)


@contextmanager
def compared(
    export: Export, see: Callable[[Found], None] = lambda _: None, corpus: bool = True
) -> Iterator[tuple[Iterator[Record], Duplicates]]:
    """The chosen records, and the duplicates among them. The records wait on disk until all have been compared.

    `see` is given all records, chosen or not.
    """
    with closing(scratch(_SCHEMA)) as db, closing(Duplicates()) as duplicates, closing(Excerpts()) as excerpts:

        def notice(found: Found) -> None:
            see(found)
            if found.page.result and found.page.result.redirect:
                duplicates.add_redirect(found.page.key, found.page.result.redirect)

        def record_of(url: str) -> Record:
            return _decode(db.execute("SELECT record FROM records WHERE url = ?", (url,)).fetchone()[0])

        for found, derived in _derived(export, export.found(bodies=True, notice=notice), compare=True):
            url, record = found.page.key, _record(found, derived)
            if derived.fingerprint:
                whole = found.state != State.PARTIAL
                duplicates.add(url, derived.fingerprint, found.page.distance, derived.canonical, whole)
                if corpus:
                    excerpts.add(url, record.title(), record.markdown())
                    db.execute("INSERT INTO corpus VALUES (?, ?)", (url, url.partition("?")[0]))
            db.execute("INSERT INTO records VALUES (?, ?)", (url, msgspec.msgpack.encode(record)))
        for url, shares_path in db.execute(_WITH_SHARED_PATH):
            if excerpts.leave_out(url):
                duplicates.remove(url)
            else:
                duplicates.describe(url, excerpts.has_entries(url), record_of(url).unsorted() if shares_path else None)
        duplicates.group()
        if corpus:  # it leaves its duplicates out, so they must add nothing
            duplicates.keep_variants(lambda url: record_of(url).lines())
        rows = db.execute("SELECT url, record FROM records ORDER BY rowid")
        yield (_decode(record)._replace(repeats=excerpts.is_left_out(url)) for url, record in rows), duplicates


def _derived(export: Export, records: Iterable[Found], compare: bool) -> Iterator[tuple[Found, Derived]]:
    failures, first, unmatched, example = 0, "", 0, ""
    for found, derived in spread(_Derivers, records, partial(_job, export.options, compare)):
        if derived and derived.error:
            failures, first = failures + 1, first or f"{found.page.key}: {derived.error}"
        if derived and derived.unmatched:
            unmatched, example = unmatched + 1, example or found.page.key
        yield found._replace(body=None), derived or Derived()
    if unmatched:
        pages = example if unmatched == 1 else f"{unmatched:,} pages, such as {example}"
        export.say(f"--content matched no text on {'1 page, ' * (unmatched == 1)}{pages}; the usual content was taken.")
    if failures:
        pages, such = ("1 page", ":") if failures == 1 else (f"{failures:,} pages", ", such as")
        export.say(f"The details of {pages} could not be derived in full{such} {first}")


def _job(options: Options, compare: bool, found: Found) -> DeriveJob | None:
    result = found.page.result
    if not (result and found.body and found.content and is_prose(found)):
        return None
    return DeriveJob(
        found.page.key,
        result.kind,
        result.content_type,
        cut_at(result) or LARGEST,
        found.content,
        found.body,
        tuple(name for name in options.details if name != "duplicate_of"),
        options.selectors,
        # Script shells look alike whatever they would show.
        compare and not result.noindex and found.state != State.SHELL,
        options.content,
        options.no_link_targets,
        options.chunk_size,
    )
