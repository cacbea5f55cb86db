"""`ringcrawl export`, and the options that `crawl -o` shares with it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ringcrawl.node.cli.common import F, InterruptError, Place, count, say, where
from ringcrawl.node.cli.verbosity import note, quiet_flag
from ringcrawl.node.client.follow import Follower, edition
from ringcrawl.node.client.locate import Connection
from ringcrawl.node.client.pages import Found, Pages
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.kinds import names_in
from ringcrawl.node.config import files as configs
from ringcrawl.node.export.output import Output, format_of, formats
from ringcrawl.node.export.selection import Selection
from ringcrawl.node.export.source import Options
from ringcrawl.node.plugins.script.items import awaits_meta, has_failed, result_of, source_of
from ringcrawl.node.plugins.script.loading import has_parse

_CONTENT = ("content", "no_link_targets", "chunk_size")
_SHAPES = ("form", "details", "fields", "items", "each", "columns", *_CONTENT)


def shape_options(command: F) -> F:
    """Adds the options that `take_shape` takes out again."""
    for option in (
        click.option("--chunk-size", type=int, metavar="N", help="The most characters in a chunk. [default: 2000]"),
        click.option("--no-link-targets", is_flag=True, help="In Markdown and chunks, only the text of links."),
        click.option("--content", metavar="SELECTOR", help="What Markdown, main text and chunks are made from."),
        click.option("--columns", multiple=True, metavar="NAMES", help="Only these columns, in this order."),
        click.option(
            "--each", default="", metavar="SELECTOR", help="An item for each match, with the fields inside it."
        ),
        click.option("--items/--no-items", default=None, help="The script's items instead of the pages."),
        click.option("--field", "fields", multiple=True, metavar="NAME=SELECTOR", help="A field of your own."),
        click.option("--with", "details", multiple=True, metavar="FIELDS", help="Derived fields, all, or markdown."),
        click.option("--format", "form", type=click.Choice(list(formats()), False), help="[default: by the extension]"),
    ):
        command = option(command)
    return command


def take_shape(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: flags.pop(name) for name in _SHAPES}


def with_script(name: str, shape: dict[str, Any], script: str) -> dict[str, Any]:
    """A command that runs a script's `parse` writes its items, unless something else was asked for."""
    if shape["items"] and not script:
        raise RingcrawlError("--items needs a script; name one with --script, or choose --each")
    if not script or shape["items"] is not None or any(shape[key] for key in ("each", "fields", "details", *_CONTENT)):
        return shape
    return shape | {"items": "items" in formats()[shape["form"] or format_of(name)].takes and has_parse(script)}


def open_output(name: str, config: Path | None, shape: dict[str, Any], script: str = "", **options: Any) -> Output:
    """`script` is to be run over the stored pages."""
    form = shape["form"] or format_of(name)
    if script and shape["items"] is False:
        raise RingcrawlError("--script gives items, and does not go with --no-items")
    columns = dict.fromkeys(filter(None, (name.strip() for names in shape["columns"] for name in names.split(","))))
    options |= {"items": source_of(script) if shape["items"] or script else None}
    options |= {"each": shape["each"], "columns": tuple(columns)}
    own = configs.load(config).fields if config and "selectors" in formats()[form].takes else {}
    own = {} if options.get("links") or options["items"] else own
    selectors = own | dict(map(parse_field, shape["fields"]))
    details = tuple(names_in(shape["details"]))
    options |= {name: shape[name] for name in _CONTENT}
    return Output(name, form, Options(details=details, selectors=selectors, **options), say)


def _provisional(out: Output) -> Callable[[Found, bool], bool]:
    """A late meta changes only a script's items, and the error in a page's record."""
    if out.options.items:
        return awaits_meta
    return lambda found, refreshing: awaits_meta(found, refreshing) and has_failed(found)


def parse_field(text: str) -> tuple[str, str]:
    name, _, selector = map(str.strip, text.partition("="))
    if not (name and selector):
        raise RingcrawlError(f"write --field {text!r} as a name and a selector, as in price=.price")
    return name, selector


def summary(out: Output, written: int) -> str:
    reasons = ", ".join(f"{number:,} {reason}" for reason, number in out.left_out.most_common())
    rest = f"; left out {out.left_out.total():,}: {reasons}" if reasons else ""
    deleted = f" Deleted {count(out.deleted, 'file')} of an earlier export." if out.deleted else ""
    hint = " On a site of your own, crawl again with --ignore noindex to keep those that say noindex."
    return f"Wrote {count(written, out.noun)} to {out.name}{rest}.{deleted}{hint * bool(out.left_out['noindex'])}"


@click.command()
@click.option("-o", "--output", default="-", metavar="FILE", help="Or a folder. [default: standard output]")
@shape_options
@click.option("--script", default="", metavar="FILE", help="The items of this script, run over the stored pages.")
@click.option("--follow", is_flag=True, help="Go on with each row as it is stored, until the crawl ends.")
@click.option("--links", is_flag=True, help="The link graph instead of the pages, as CSV or Parquet.")
@click.option("--part-rows", type=click.IntRange(1), metavar="N", help="Parquet as a folder of parts with N rows each.")
@click.option("--status", multiple=True, metavar="STATUS", help="Only such as 404, 2xx, 500-599, fetched or failed.")
@click.option("--type", "types", multiple=True, metavar="TYPE", help="Only such as html, pdf, image or text/csv.")
@click.option("--match", multiple=True, metavar="PATTERN", help="Only URLs that match this regular expression.")
@click.option("--since", metavar="TIME", help="Only what was stored since, such as 2031-05-17 or 6h.")
@click.option("--all", "everything", is_flag=True, help="Also the URLs that are queued, or outside the crawl's bounds.")
@where
@quiet_flag
def export(output: str, since: str | None, **flags: Any) -> None:
    """Write the whole crawl, each URL once."""
    selection = Selection(flags.pop("status"), flags.pop("types"), flags.pop("match"), since)
    options = {name: flags.pop(name) for name in ("links", "part_rows", "everything", "script", "follow")}
    shape, place = take_shape(flags), Place(**flags)
    out = open_output(output, place.file, shape, selection=selection, **options)

    def write(pages: Pages) -> None:
        written = out.write(pages)
        if output != "-":
            note(summary(out, written))
        if pages.shortfall:
            raise RingcrawlError(pages.shortfall)

    if not options["follow"]:
        place.use(lambda crawl: write(Pages(crawl)), from_disk=True)
        return
    with Connection(place.location) as connection:
        identity = result_of if out.options.itemised else edition
        follower = Follower(connection, identity=identity, provisional=_provisional(out))
        try:
            write(follower)
        except InterruptError:
            if output != "-":
                note(f"Stopped. What was written is kept in {output}.")
            raise
