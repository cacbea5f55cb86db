"""`ringcrawl changes`."""

import json
import sqlite3
import sys
import time
from collections import Counter, deque
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ringcrawl.node.cli.common import PATH, Place, count, printable, say, where
from ringcrawl.node.cli.export import parse_field
from ringcrawl.node.client.pages import Pages
from ringcrawl.node.client.remote import Remote
from ringcrawl.node.client.stopped import Stopped
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.times import iso
from ringcrawl.node.config.contacts import state_folder
from ringcrawl.node.export.selection import moment
from ringcrawl.protocol.transport import ring_id

if TYPE_CHECKING:
    from ringcrawl.node.plugins.recrawl.changes import Changes
    from ringcrawl.node.plugins.recrawl.delivery import Delivery
    from ringcrawl.node.plugins.recrawl.report import Change

_PAUSE = 1.0  # seconds between polls,
_REST = 4  # or this many times what the quickest of the last few took: waiting for a dead node is no load
_HOLD_WATCHING, _HOLD_REFRESHING = 60.0, 600.0  # seconds
_COLOURS = {"new": "green", "+": "green", "gone": "red", "-": "red", "changed": "yellow"}


@click.command()
@click.option("--since", metavar="TIME", help="Such as 2031-05-17 or 6h. [default: the start of the latest refresh]")
@click.option("--follow", is_flag=True, help="Go on, and print each change as it is found.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@click.option("--field", "fields", multiple=True, metavar="NAME=SELECTOR", help="Only changes of this value.")
@click.option("--echoes", is_flag=True, help="Also the listings, feeds and views that repeat a change.")
@click.option("--webhook", metavar="URL", help="POST each change as JSON.")
@click.option("--exec", "command", metavar="COMMAND", help="Run this for each change, with its JSON on standard input.")
@click.option("--state", type=PATH, metavar="FILE", help="Where to note what has been told, so that it is told once.")
@click.option("--exit-code", is_flag=True, help="Exit with 1 if a change is listed, and with 2 on an error.")
@where
def changes(exit_code: bool, config: Path | None, data: Path | None, peer: str | None, **flags: Any) -> None:
    """List the pages that are new, changed or gone, with a diff."""
    if exit_code and flags["follow"]:
        raise click.UsageError("--exit-code does not go with --follow, which never ends")
    try:
        listed = _changes(Place(config, data, peer), **flags)
    except (RingcrawlError, sqlite3.Error, OSError) as error:
        if not exit_code:
            raise
        say(f"ringcrawl: {error}")
        sys.exit(2)
    if exit_code and listed:
        sys.exit(1)


def _changes(
    place: Place,
    since: str | None,
    follow: bool,
    as_json: bool,
    fields: tuple[str, ...],
    echoes: bool,
    webhook: str | None,
    command: str | None,
    state: Path | None,
) -> int:
    """Returns how many were listed."""
    from ringcrawl.node.plugins.recrawl import delivery, receivers  # these are slow to import
    from ringcrawl.node.plugins.recrawl.changes import Changes, Outset, outset

    selectors = _selectors(fields)
    targets: list[receivers.Receiver] = [] if webhook is None else [receivers.Webhook(webhook)]
    targets += [] if command is None else [receivers.Command(command)]
    given = None if since is None else Outset(max(0, moment(since)))
    now = moment("0s")

    def begin(crawl: Remote | Stopped) -> Outset:
        pages = Pages(crawl)
        if selectors and pages.info.settings.get("versions") == 0:
            raise RingcrawlError("--field compares a page's responses, so `versions` must be at least 1")
        return given or outset(pages)

    start, all_revisits = place.use(begin, from_disk=True)
    if start is None and not (follow or targets or state or selectors):
        say("No revisit has found a change. `crawl --refresh` revisits the pages; --since 1d lists first visits too.")
        return 0
    if targets and not state:
        ring = place.location.ring
        folder = state_folder() / f"changes-{ring_id(ring.cluster.secret)}" if ring else Path(place.location.data)
        state = delivery.state_path(folder, webhook, command, sorted(selectors.items()))
        for path, waiting in delivery.stranded(state):
            say(
                f"ringcrawl: {path} holds {count(waiting, 'change')} for another receiver; --state would send them here"
            )
    db = delivery.open_state(state) if state else None
    with Changes(now if start is None else start, follow, selectors, db, all_revisits) as found:
        teller = _Teller(found, as_json, echoes, [delivery.Delivery(db, each, say) for each in targets] if db else [])
        return teller.follow(place) if follow else teller.once(place)


def _selectors(texts: tuple[str, ...]) -> dict[str, str]:
    if not texts:
        return {}
    from ringcrawl.node.plugins.recrawl.fields import check

    if len(selectors := dict(map(parse_field, texts))) < len(set(texts)):
        raise RingcrawlError("each --field needs a name of its own")
    check(selectors)
    return selectors


class _Teller:
    def __init__(self, found: "Changes", as_json: bool, echoes: bool, deliveries: list["Delivery"]) -> None:
        self._found, self._as_json, self._echoes, self._deliveries = found, as_json, echoes, deliveries
        self._counts, self._folded = Counter[str](), 0
        self._problem: str | None = None
        self._took = deque([0.0], 4)

    def once(self, place: Place) -> int:
        shortfall = place.use(self._poll, from_disk=True)
        kinds = ", ".join(f"{self._counts[kind]:,} {kind}" for kind in ("new", "changed", "gone"))
        say(f"Since {_time(self._found.since)}: {kinds}.")
        self._remark()
        for name in self._found.unmatched:
            say(f"The field {name} is on none of the pages that were compared.")
        for delivery in self._deliveries:
            delivery.finish()
        left = [f"{count(each.waiting, 'change')} for {each.name}" for each in self._deliveries if each.waiting]
        if problems := [*filter(None, [shortfall]), *([f"the next run will send {' and '.join(left)}"] * bool(left))]:
            raise RingcrawlError("; ".join(problems))
        return self._counts.total()

    def follow(self, place: Place) -> int:
        self._warn(place.use(self._poll, from_disk=True))
        while True:
            try:
                place.use(self._keep_polling)
            except (RingcrawlError, sqlite3.OperationalError) as error:
                self._warn(str(error))
                self._rest(_PAUSE)

    def _poll(self, crawl: Remote | Stopped, patient: bool = False) -> str | None:
        pages = Pages(crawl)
        for change in self._found.poll(pages, _patience(crawl, pages) if patient else 0):
            if change.echo_of and not self._echoes:
                self._folded += 1
                continue
            self._counts[change.kind] += 1
            click.echo(_json(change) if self._as_json else _text(change))
            for delivery in self._deliveries:
                delivery.add(change.url, _json(change))
        return pages.shortfall and pages.shortfall.replace("the export", "the list")

    def _keep_polling(self, crawl: Remote | Stopped) -> None:
        """Until the crawl has to be found anew: a folder is read as it was when it was opened."""
        while True:
            began = time.monotonic()
            self._warn(self._poll(crawl, patient=True))
            self._took.append(time.monotonic() - began)
            self._rest(max(_PAUSE, _REST * min(self._took)))
            if isinstance(crawl, Stopped):
                return

    def _rest(self, seconds: float) -> None:
        self._remark()
        for delivery in self._deliveries:
            delivery.attempt()
        time.sleep(seconds)

    def _remark(self) -> None:
        if self._folded:
            say(f"Left out {count(self._folded, 'page')} that only echoed these changes; --echoes lists them.")
        if unsure := self._found.unsure:
            say(f"For {count(unsure, 'page')}, the response of that time is not kept; a higher `versions` keeps more.")
        self._folded = self._found.unsure = 0

    def _warn(self, problem: str | None) -> None:
        if problem and problem != self._problem:
            say(f"ringcrawl: {problem}; still following")
        self._problem = problem


def _patience(crawl: Remote | Stopped, pages: Pages) -> float:
    """How long to hold back a listing, which is often revisited before the pages that it lists."""
    if isinstance(crawl, Stopped):
        return 0
    if pages.info.settings["watch"]:
        return min(float(pages.info.settings["min_interval"]), _HOLD_WATCHING)
    return _HOLD_REFRESHING if pages.info.refreshing and not crawl.status().ended else 0


def _time(at: int) -> str:
    return iso(at).partition(".")[0] + "Z"


def _text(change: "Change") -> str:
    about = f"redirects to {change.redirect}" if change.redirect else f"HTTP {change.status}" * (change.status >= 300)
    notes = "; ".join(filter(None, (about, change.note, change.echo_of and f"echoes {change.echo_of}")))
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
            "fields": change.fields,
            "echo_of": change.echo_of or None,
        }
    )
