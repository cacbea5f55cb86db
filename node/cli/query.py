"""The commands that read a crawl."""

import json
from typing import Any

import click

from node.cli import report
from node.cli.common import Place, show, where
from node.errors import RingcrawlError
from node.export.lookup import UNKNOWN, look_up
from node.export.pages import Found, Pages
from node.export.record import fields
from node.export.why import explain
from node.remote import Remote
from node.seeds import parse_seed
from node.sites import site_of
from node.stopped import Stopped
from protocol.messages import RingInfo
from protocol.records import SITE_BITS
from ring.view import View

_json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command()
@_json_flag
@where
def status(as_json: bool, **place: Any) -> None:
    """Show the members, the counts, and why anything is waiting."""
    state = Place(**place).use(lambda crawl: crawl.status())
    if as_json:
        show(json.dumps(report.as_json(state)))
        return
    phase = "Ended" if state.ended else "Paused" if state.paused else f"{report.rate(state):,} pages/s"
    copies = "All copies are in place." if state.replicated else "Not all copies are in place yet."
    lines = [f"{phase}: {report.headline(state)}.", "", *report.members(state), "", *report.left_out(state)]
    lines += [*report.advice(state), copies]
    lines += [f"Waiting: {reason}" for reason in state.waiting]
    show("\n".join([*lines, f"Warning: {state.incomplete}"] if state.incomplete else lines))


def _place(url: str, info: RingInfo) -> dict[str, Any]:
    position = site_of(url, info.key) >> SITE_BITS
    placement = View(info.table, info.replicas, info.virtual_nodes).placement
    first, *rest = placement.clockwise(position)
    return {
        "url": url,
        "position": position,
        "owner": first,
        "successors": rest,
        "holders": placement.holders(position),
    }


@click.command()
@click.argument("urls", nargs=-1, required=True, metavar="URL...")
@_json_flag
@where
def owner(urls: tuple[str, ...], as_json: bool, **place: Any) -> None:
    """Show where each URL falls on the ring."""
    normalised = [parse_seed(url).url for url in urls]
    info = Place(**place).use(lambda crawl: crawl.info())
    places = [_place(url, info) for url in normalised]
    head = ("url", "owner", "holders", "successors", "position")
    rows = [
        (p["url"], p["owner"], " ".join(p["holders"]), " ".join(p["successors"]), str(p["position"])) for p in places
    ]
    show(json.dumps(places) if as_json else "\n".join(report.table([head, *rows], 4)))


@click.command()
@click.argument("url")
@_json_flag
@where
def why(url: str, as_json: bool, **place: Any) -> None:
    """Show what became of a URL: who linked to it, which rule applied, what happened."""
    seed = parse_seed(url)

    def look(crawl: Remote | Stopped) -> tuple[Found | None, Pages]:
        pages = Pages(crawl)
        return look_up(pages, url, seed), pages

    found, pages = Place(**place).use(look)
    if found is None:
        unknown = f"{seed.url} is unknown: {UNKNOWN}"
        if pages.shortfall:
            raise RingcrawlError(f"{unknown}, but {pages.shortfall}")
        show(json.dumps({"url": seed.url, "state": "unknown"}) if as_json else unknown)
        return
    facts = explain(found, pages.info.settings) | {"owner": _place(found.page.key, pages.info)["owner"]}
    lines = report.table([(f"  {label}", text) for label, text in facts.items()], 2)
    show(json.dumps(fields(found) | {"why": facts}) if as_json else "\n".join([found.page.key, *lines]))
