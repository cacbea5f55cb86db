"""What `crawl` says when it has run."""

from collections.abc import Iterator
from typing import Any

from ringcrawl.node.cli import report
from ringcrawl.node.cli.common import count, printable
from ringcrawl.node.client.pages import Found, Pages
from ringcrawl.node.client.stopped import Stopped
from ringcrawl.node.client.totals import totals
from ringcrawl.node.common.login_urls import LOGIN_PAGE
from ringcrawl.node.common.states import PAGES, State
from ringcrawl.node.plugins.script.output import FAILED, ITEMS
from ringcrawl.protocol.messages import Status
from ringcrawl.protocol.records import Via

_NAMED = 5


def summarise(stopped: Stopped, status: Status, fates: dict[str, Found], settings: dict[str, Any]) -> Iterator[str]:
    """`fates` has the record at the end of each seed's redirects."""
    yield from report.left_out(status)
    yield from report.advice(status)
    if status.ended and totals(status)["queued"]:
        limits = " or ".join(name for name in ("max_pages", "max_pages_per_host") if settings[name])
        yield f"The queued URLs are held back by {limits}; raise it and run again to go on."
    if settings["scope"] == "prefix":
        sites = {found.page.host_id for found in fates.values() if found.page.via <= Via.SEED}
        outside = stopped.count(sites, [State.SCOPE])
        if report.is_much(outside, stopped.count(sites, PAGES)):
            yield (
                f"{count(outside, 'URL')} on the seed's own host lay outside its folder. "
                "To crawl the whole host, run again with --scope host."
            )
    away = [(seed, found.page.key) for seed, found in fates.items() if found.page.via == Via.LINK]
    for seed, target in away[:_NAMED] if settings["scope"] not in ("any", "page") else ():
        yield (
            f"The seed {seed} redirects to another domain, so {target} was tried as a single page; seed that to go on."
        )


def scraped(pages: Pages) -> Iterator[str]:
    """What the script gave, unless an export of the items is about to tell that."""
    items, failed, first = 0, 0, ""
    for found in pages.changed(0):
        if (result := found.page.result) and found.state in PAGES and (number := result.slot(ITEMS)) is not None:
            items += number
            if result.slot(FAILED):
                failed, first = failed + 1, first or f"{found.page.url}: {result.error}"
    if items or failed:
        yield f"The script gave {count(items, 'item')}. Export them with --items."
    if failed:
        yield f"It failed on {count(failed, 'page')}, such as {printable(first)}"


def turned_away(pages: Pages) -> int:
    """How many pages redirect to something like a login form."""
    redirects = ((found.page.key, found.page.result.redirect) for found in pages.changed(0) if found.page.result)
    return sum(bool(LOGIN_PAGE.search(target)) and not LOGIN_PAGE.search(url) for url, target in redirects if target)
