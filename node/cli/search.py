"""`ringcrawl search`."""

import json
import sys
import time
from typing import Any, Literal

import click
import msgspec

from ringcrawl.node.cli.common import Place, count, printable, say, where
from ringcrawl.node.client.locate import Reader
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.plugins.search.client import search_when_built
from ringcrawl.node.plugins.search.messages import Hit, Results, Search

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
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@where
def search(
    words: tuple[str, ...],
    limit: int,
    page: int,
    sort: Literal["relevance", "date"],
    like: str | None,
    as_json: bool,
    **place: Any,
) -> None:
    """Search the whole crawl. The first search builds the index.

    A query may hold "phrases", AND, OR, NOT, -word, fuzzy~, site:, type:, lang: and dates.
    Put -- before one that starts with two dashes.
    """
    query, offset = " ".join(words).encode(errors="replace").decode(), (page - 1) * limit
    if not (query.strip() or like):
        raise RingcrawlError("there is nothing to search for; give some words, or --like URL")
    if offset > _DEEPEST:
        raise RingcrawlError(f"--page {page} lies beyond the first {_DEEPEST:,} results; narrow the query")
    request = Search(query, limit, offset, sort, (like or "").encode(errors="replace").decode())
    results = Place(**place).use(lambda crawl: _when_built(crawl, request))
    if as_json:
        click.echo(json.dumps(msgspec.to_builtins(results.hits)))
    else:
        for number, hit in enumerate(results.hits, offset + 1):
            title = click.style(_line(hit.title or hit.url), bold=True)
            click.echo(f"{number}. {title}\n   {click.style(_line(hit.url), fg='green')}")
            click.echo(f"   {_marked(hit)}\n" if hit.snippet else "")
        if results.more:
            say(f"About {count(results.total, 'page')} match; --page {page + 1} shows more.")
        elif not results.hits:
            say("There are no more results." if offset and results.total else "No page matches.")
    if results.note:
        say(f"Note: {results.note}")
    if results.partial:
        say(f"Warning: the results may be partial: {results.partial}")


def _when_built(crawl: Reader, request: Search) -> Results:
    said = float("-inf")

    def progress(doing: str) -> None:
        nonlocal said
        if time.monotonic() >= said + _PROGRESS * (1 if sys.stderr.isatty() else 5):
            said = time.monotonic()
            say(f"Building the index: {doing}")

    return search_when_built(crawl, request, progress)


def _line(text: str) -> str:
    return printable(text.replace("\n", " ").replace("\t", " "))


def _marked(hit: Hit) -> str:
    parts, at = list[str](), 0
    for start, end in hit.highlights:
        if start >= at:
            parts += _line(hit.snippet[at:start]), click.style(_line(hit.snippet[start:end]), fg="yellow", bold=True)
            at = end
    return "".join([*parts, _line(hit.snippet[at:])])
