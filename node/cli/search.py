"""`ringcrawl search`."""

import json
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, Literal

import click
import msgspec

from ringcrawl.node.cli.common import count, printable, say
from ringcrawl.node.cli.places import places, several
from ringcrawl.node.client.locate import Connection
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.plugins.search.client import search_several
from ringcrawl.node.plugins.search.messages import Results, Search, Span

_DEEPEST = 10_000  # results before a page
_PROGRESS = 2.0  # seconds between lines


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A word with one dash, such as -html, is part of the query, and no run of short options."""
        valued = {name for p in self.params if isinstance(p, click.Option) and not p.is_flag for name in p.opts}
        options, words, rest = list[str](), list[str](), iter(args)
        for arg in rest:
            if arg == "--":
                words += rest
            elif arg in valued:
                if (value := next(rest, None)) is None:
                    return super().parse_args(ctx, [arg])
                options += arg, value
            else:
                (
                    options if arg == "-h" or (arg.startswith("--") and " " not in arg.partition("=")[0]) else words
                ).append(arg)
        return super().parse_args(ctx, [*options, "--", *words])


@click.command(cls=_Command)
@click.argument("words", nargs=-1, metavar="QUERY...")
@click.option("--limit", type=click.IntRange(1, 1000), default=10, metavar="N", help="Results a page. [default: 10]")
@click.option("--page", type=click.IntRange(1), default=1, metavar="N", help="Which page of results. [default: 1]")
@click.option(
    "--sort", type=click.Choice(["relevance", "date"], False), default="relevance", help="The first is the default."
)
@click.option("--like", metavar="URL", help="Find pages that resemble this one.")
@click.option("--exact", is_flag=True, help="Correct no typing errors.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@several
def search(
    words: tuple[str, ...],
    limit: int,
    page: int,
    sort: Literal["relevance", "date"],
    like: str | None,
    exact: bool,
    as_json: bool,
    **place: Any,
) -> None:
    """Search one crawl or several. The first search builds the index.

    A query may hold "phrases", AND, OR, NOT, -word, fuzzy~, site:, type:, lang: and dates.
    Put -- before one that starts with two dashes.
    """
    query, offset = " ".join(words).encode(errors="replace").decode(), (page - 1) * limit
    if not (query.strip() or like):
        raise RingcrawlError("there is nothing to search for; give some words, or --like URL")
    if offset > _DEEPEST:
        raise RingcrawlError(f"--page {page} lies beyond the first {_DEEPEST:,} results; narrow the query")
    request = Search(query, limit, offset, sort, (like or "").encode(errors="replace").decode(), exact=exact)
    with ExitStack() as stack:
        crawls = {name: stack.enter_context(Connection(each.location)) for name, each in places(**place).items()}
        results = _when_built(crawls, request)
    if results.corrected:
        say(f"Showing results for: {_line(results.corrected)} (--exact searches for the query as typed)")
    if as_json:
        click.echo(json.dumps(msgspec.to_builtins(results.hits)))
    else:
        for number, hit in enumerate(results.hits, offset + 1):
            title = _marked(hit.title or hit.url, hit.title_highlights, bold=True)
            crawl = f"[{_line(hit.crawl)}] " if hit.crawl else ""
            address = click.style(_line(hit.url), fg="green") + " (POST)" * (hit.key != hit.url)
            click.echo(f"{number}. {crawl}{title}\n   {address}")
            click.echo(f"   {_marked(hit.snippet, hit.highlights)}\n" if hit.snippet else "")
        if results.more:
            say(f"About {count(results.total, 'page')} match; --page {page + 1} shows more.")
        elif not results.hits:
            say("There are no more results." if offset and results.total else "No page matches.")
    if results.excluded:
        say(f"Pages were left out by: {_line(', '.join(results.excluded))} (quote it to search for it)")
    if results.note:
        say(f"Note: {results.note}")
    if results.partial:
        say(f"Warning: the results may be partial: {results.partial}")


def _when_built(crawls: Mapping[str, Connection], request: Search) -> Results:
    said = float("-inf")
    while (results := search_several(crawls, request)).building:
        if time.monotonic() >= said + _PROGRESS * (1 if sys.stderr.isatty() else 5):
            said = time.monotonic()
            say(f"Building the index: {results.building}")
    return results


def _line(text: str) -> str:
    return printable(text.replace("\n", " ").replace("\t", " "))


def _marked(text: str, highlights: list[Span], bold: bool | None = None) -> str:
    parts, at = list[str](), 0
    for start, end in highlights:
        if start >= at:
            parts.append(click.style(_line(text[at:start]), bold=bold))
            parts.append(click.style(_line(text[start:end]), fg="yellow", bold=True))
            at = end
    return "".join([*parts, click.style(_line(text[at:]), bold=bold)])
