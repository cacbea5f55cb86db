"""The commands that read a crawl."""

import json
from typing import Any

import click

from ringcrawl.node.cli import report
from ringcrawl.node.cli.common import Place, show, where
from ringcrawl.node.client.lookup import UNKNOWN, look_up
from ringcrawl.node.client.pages import Found, Pages
from ringcrawl.node.client.remote import Remote
from ringcrawl.node.client.stopped import Stopped
from ringcrawl.node.client.totals import rate, status_json
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.config.seeds import parse_seed
from ringcrawl.node.export.record import fields
from ringcrawl.node.export.why import as_written, explain, tell_posts
from ringcrawl.protocol.messages import RingInfo
from ringcrawl.protocol.records import HOST_BITS
from ringcrawl.ring.view import View

_json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command()
@_json_flag
@where
def status(as_json: bool, **place: Any) -> None:
    """Show the members, the counts, and why anything is waiting."""
    state = Place(**place).use(lambda crawl: crawl.status())
    if as_json:
        show(json.dumps(status_json(state)))
        return
    phase = "Ended" if state.ended else "Paused" if state.paused else f"{rate(state):,} pages/s"
    copies = "All copies are in place." if state.replicated else "Not all copies are in place yet."
    lines = [f"{phase}: {report.headline(state)}.", "", *report.members(state), "", *report.left_out(state)]
    lines += [*report.advice(state), copies]
    lines += [f"Waiting: {reason}" for reason in state.waiting]
    show("\n".join([*lines, f"Warning: {state.incomplete}"] if state.incomplete else lines))


def _place(url: str, info: RingInfo) -> dict[str, Any]:
    position = host_id_of(url, info.key) >> HOST_BITS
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

    def look(crawl: Remote | Stopped) -> tuple[Found | None, dict[str, str], Pages]:
        pages = Pages(crawl)
        found = look_up(pages, url, seed)
        return found, tell_posts(pages.posts(found.page.url) if found else ()), pages

    found, posts, pages = Place(**place).use(look)
    if found is None:
        unknown = f"{as_written(seed.url)} is unknown: {UNKNOWN}"
        if pages.shortfall:
            raise RingcrawlError(f"{unknown}, but {pages.shortfall}")
        show(json.dumps({"url": seed.url, "state": "unknown"}) if as_json else unknown)
        return
    facts = explain(found, pages.info.settings) | posts | {"owner": _place(found.page.key, pages.info)["owner"]}
    lines = report.table([(f"  {label}", text) for label, text in facts.items()], 2)
    show(json.dumps(fields(found) | {"why": facts}) if as_json else "\n".join([as_written(found.page.key), *lines]))
