"""`ringcrawl changes`."""

import json
import sqlite3
import time
from collections import Counter, deque
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ringcrawl.node.cli.common import Place, printable, say, where
from ringcrawl.node.client.pages import Pages
from ringcrawl.node.client.remote import Remote
from ringcrawl.node.client.stopped import Stopped
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.times import iso
from ringcrawl.node.export.selection import moment

if TYPE_CHECKING:
    from ringcrawl.node.plugins.recrawl.report import Change

_PAUSE = 1.0  # seconds between polls,
_REST = 4  # or this many times what the quickest of the last few took: waiting for a dead node is no load
_COLOURS = {"new": "green", "+": "green", "gone": "red", "-": "red", "changed": "yellow"}


@click.command()
@click.option("--since", metavar="TIME", help="Such as 2031-05-17 or 6h. [default: the start of the latest refresh]")
@click.option("--follow", is_flag=True, help="Go on, and print each change as it is found.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@where
def changes(
    since: str | None, follow: bool, as_json: bool, config: Path | None, data: Path | None, peer: str | None
) -> None:
    """List the pages that are new, changed or gone, with a diff."""
    from ringcrawl.node.plugins.recrawl.changes import (
        Changes,  # its patterns are slow to compile
        outset,  # its patterns are slow to compile
    )

    start = None if since is None else max(0, moment(since))
    place, counts = Place(config, data, peer), Counter[str]()
    if start is None:
        now = moment("0s") if follow else None
        start = place.use(lambda crawl: outset(Pages(crawl)), from_disk=True) or now
    if start is None:
        say("No revisit has found a change. `crawl --refresh` revisits the pages; --since 1d lists first visits too.")
        return

    shortfall: str | None = None
    took = deque([0.0], 4)

    def poll(crawl: Remote | Stopped) -> str | None:
        pages = Pages(crawl)
        for change in found.poll(pages):
            counts[change.kind] += 1
            click.echo(_json(change) if as_json else _text(change))
        return pages.shortfall and pages.shortfall.replace("the export", "the list")

    def keep_polling(crawl: Remote | Stopped) -> None:
        """Until the crawl has to be found anew: a folder is read as it was when it was opened."""
        while True:
            began = time.monotonic()
            warn(poll(crawl))
            took.append(time.monotonic() - began)
            time.sleep(max(_PAUSE, _REST * min(took)))
            if isinstance(crawl, Stopped):
                return

    def warn(problem: str | None) -> None:
        nonlocal shortfall
        if problem and problem != shortfall:
            say(f"ringcrawl: {problem}; still following")
        shortfall = problem

    with Changes(start, follow) as found:
        shortfall = place.use(poll, from_disk=True)
        if follow and shortfall:
            say(f"ringcrawl: {shortfall}; still following")
        while follow:
            try:
                place.use(keep_polling)
            except (RingcrawlError, sqlite3.OperationalError) as error:
                warn(str(error))
                time.sleep(_PAUSE)
    say(f"Since {_time(start)}: " + ", ".join(f"{counts[k]:,} {k}" for k in ("new", "changed", "gone")) + ".")
    if shortfall:
        raise RingcrawlError(shortfall)


def _time(at: int) -> str:
    return iso(at).partition(".")[0] + "Z"


def _text(change: "Change") -> str:
    about = f"redirects to {change.redirect}" if change.redirect else f"HTTP {change.status}" * (change.status >= 300)
    notes = "; ".join(filter(None, (about, change.note)))
    kind = click.style(f"{change.kind:7}", _COLOURS[change.kind], bold=True)
    head = f"{_time(change.at)}  {kind}  {printable(change.url + f'  ({notes})' * bool(notes))}"
    lines = (click.style(printable(line.expandtabs(4)), _COLOURS.get(line[0])) for line in change.diff)
    return "\n    ".join([head, *lines])


def _json(change: "Change") -> str:
    return json.dumps(
        {
            "time": iso(change.at),
            "change": change.kind,
            "url": change.url,
            "status": change.status,
            "redirect": change.redirect or None,
            "previous": iso(change.since) if change.since else None,
            "diff": "\n".join(change.diff),
            "note": change.note or None,
        }
    )
