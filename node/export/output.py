"""The formats. A new one is a module and a line in `FORMATS`.

The module has `write(export, target)`, which returns how much it wrote. It may have `check(options, target)`, to
refuse early whatever it cannot do. It is imported only when it is chosen. For another package's formats, see `added`.
"""

import os
import sqlite3
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any, NamedTuple

from ringcrawl.node.client.pages import Pages
from ringcrawl.node.common import extras, registry
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.export.content import check_content
from ringcrawl.node.export.source import Export, Options
from ringcrawl.node.export.target import Target


class Format(NamedTuple):
    extensions: tuple[str, ...]
    noun: str = "record"  # what `write` counts
    extra: str | None = None
    takes: tuple[str, ...] = ()  # those of `_OPTIONS` that it has a use for


_OPTIONS = {
    "items": "--items",
    "each": "--each",
    "details": "--with",
    "selectors": "--field",
    "columns": "--columns",
    "links": "--links",
    "part_rows": "--part-rows",
    "content": "--content",
    "no_link_targets": "--no-link-targets",
    "chunk_size": "--chunk-size",
    "follow": "--follow",  # for a format that writes each row to `target.stream()` as it gets it
}
_CONTENT = ("content", "no_link_targets")
_COLUMNS = ("details", "selectors", *_CONTENT)
_ROWS = (*_COLUMNS, "items", "each", "columns")
FORMATS = {
    "jsonl": Format((".jsonl", ".ndjson", ".jl"), takes=(*_ROWS, "follow")),
    "json": Format((".json",), takes=_ROWS),
    "markdown": Format((), "page", "text", _COLUMNS),
    "chunks": Format((), "chunk", "text", (*_CONTENT, "chunk_size", "follow")),
    "csv": Format((".csv",), "row", takes=(*_ROWS, "links", "follow")),
    "parquet": Format((".parquet",), "row", "tables", (*_ROWS, "links", "part_rows")),
    "sqlite": Format((".sqlite", ".sqlite3", ".db"), "page", takes=_ROWS),
    "warc": Format((".warc", ".warc.gz"), "response"),
    "wacz": Format((".wacz",), "response"),
    "thumbnails": Format((), "thumbnail", "media"),
}


def formats() -> dict[str, Format]:
    """With those of other packages, whose extension is their name. They cannot replace a built-in one."""
    added = [name for name in registry.table("formats") if name.lower() not in FORMATS]
    return FORMATS | {name: Format((f".{name.lower()}",), takes=_ROWS) for name in added}


def format_of(name: str) -> str:
    target = Target(name)
    if target.path is None or not target.path.suffix:
        return "jsonl"
    for form, known in formats().items():
        if target.path.name.lower().endswith(known.extensions):
            return form
    endings = ", ".join(known.extensions[0] for known in formats().values() if known.extensions)
    raise RingcrawlError(f"cannot tell a format from the name {name}; end it in one of {endings}, or pass --format")


def _checked_items(options: Options) -> Options:
    flag = "--items" if options.items else "--each"
    for other in ("details", "links", *(("each", "selectors") if options.items else ())):
        if getattr(options, other):
            raise RingcrawlError(f"{_OPTIONS[other]} does not go with {flag}")
    if options.items:
        return options
    from ringcrawl.node.parse.derive.selectors import check

    check(selectors := options.selectors or {"text": "."}, options.each)
    if "url" in selectors:
        raise RingcrawlError("with --each, the column url is the page's; give that field another name, such as link")
    if unknown := [name for name in options.columns if name not in ("url", *selectors)]:
        raise RingcrawlError(f"there is no column {unknown[0]!r}; there are url, {', '.join(selectors)}")
    return replace(options, selectors=selectors)


def checked(options: Options) -> Options:
    if options.itemised:
        return _checked_items(options)
    if not (options.details or options.selectors):
        return options
    from ringcrawl.node.export.tables import RESERVED
    from ringcrawl.node.parse.derive.added import added_field, added_fields
    from ringcrawl.node.parse.derive.details import DETAILS, needs_extra
    from ringcrawl.node.parse.derive.selectors import check

    built_in = (*DETAILS, "duplicate_of", "markdown")
    known = dict.fromkeys([*built_in, *added_fields()])
    asked = {name.replace("-", "_") for name in options.details}
    if unknown := asked - {*known, "all"}:
        raise RingcrawlError(f"--with knows no field {min(unknown)!r}; it takes all, or any of {', '.join(known)}")
    names = tuple(name for name in known if name in asked or ("all" in asked and name != "markdown"))
    if options.follow and "duplicate_of" in asked:
        raise RingcrawlError("duplicates are known only when all pages are; --follow cannot give duplicate_of")
    names = tuple(name for name in names if not (options.follow and name == "duplicate_of"))
    if dear := [name for name in names if name == "duplicate_of" or needs_extra([name])]:
        extras.require("text", f"the field {dear[0]}")
    if "language" in names:
        extras.require("languages", "the field language")
    for name in (name for name in names if name not in built_in):
        if name in RESERVED or not name.isidentifier():
            raise RingcrawlError(
                f"{name!r} cannot name a field; mend or uninstall the package of {added_fields()[name]}"
            )
        added_field(name)
    check(options.selectors)
    return replace(options, details=names)


def _module(form: str) -> Any:
    if form in FORMATS:
        return import_module(f"ringcrawl.node.export.{form}")
    from ringcrawl.node.export.added import AddedFormat

    return AddedFormat(form, registry.table("formats")[form])


class Output:
    """Refuses at once what would fail at the end of a long crawl."""

    def __init__(self, name: str, form: str, options: Options, say: Callable[[str], None] = lambda _: None) -> None:
        self._target, self._say, known = Target(name, form, options.follow), say, formats()[form]
        self.left_out: Counter[str] = Counter()  # by reason
        self.deleted = 0  # files of an earlier export
        self.name, self.noun = self._target.name, "item" if options.itemised else known.noun
        for option, flag in _OPTIONS.items():
            if getattr(options, option) and option not in known.takes:
                fitting = ", ".join(name for name, other in formats().items() if option in other.takes)
                raise RingcrawlError(f"{flag} does not apply to the format {form}, only to {fitting}")
        if known.extra:
            extras.require(known.extra, f"the format {form}")
        self.options = options = checked(options)
        check_content(options, form)
        self._module = _module(form)
        getattr(self._module, "check", lambda _, target: target.check())(options, self._target)

    def write(self, pages: Pages) -> int:
        export = Export(pages, self.options, self._say)
        self.left_out, self._target.whole = export.left_out, lambda: not pages.shortfall
        mask = os.umask(0o077) if pages.info.private else None  # new files are as private as the data folder
        try:
            written: int = self._module.write(export, self._target)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise RingcrawlError(f"cannot write {self.name}: {error.strerror or error}") from None
        except sqlite3.OperationalError as error:
            raise RingcrawlError(f"cannot write {self.name}: {error}") from None
        finally:
            if mask is not None:
                os.umask(mask)
        self.deleted = self._target.deleted
        return written
