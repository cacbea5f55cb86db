"""The commands that look after a crawl's data."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from ringcrawl.node.cli.common import Place, count, say, show, where
from ringcrawl.node.cli.verbosity import note, quiet_flag
from ringcrawl.node.client import upkeep
from ringcrawl.node.client.locate import Reader, require_reachable
from ringcrawl.node.client.remote import Remote
from ringcrawl.node.client.workshop import Workshop
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.patterns import check_pattern
from ringcrawl.node.common.urls import normalise
from ringcrawl.node.plugins.search.files import discard
from ringcrawl.node.store.folder import in_use
from ringcrawl.node.store.salvage import KEPT
from ringcrawl.protocol.messages import Configure, Done, Forget

T = TypeVar("T")

_LISTED = 20  # lost pages that are named
_TELL = 5.0  # seconds between two lines about the progress


def _work(place: Place, action: Callable[[Remote | Workshop], T], on_salvage: Callable[[Path, int], None] | None) -> T:
    def running(crawl: Reader) -> T:
        require_reachable(crawl)
        if not isinstance(crawl, Remote):
            raise RingcrawlError("the crawl has just started or ended; run this again")
        return action(crawl)

    if place.location.ring or in_use(folder := Path(place.location.data)):
        return place.use(running)
    with Workshop(folder, on_salvage) as crawl:
        return action(crawl)


def _starts(text: str) -> list[str]:
    """Without a scheme, it stands for both."""
    spellings = [text] if "://" in text else [f"https://{text}", f"http://{text}"]
    starts = [url for each in spellings if (url := normalise(each))]
    if not starts or "#" in text:
        raise RingcrawlError(f"{text[:200]!r} is not the start of an HTTP URL; for a pattern, use --match")
    return starts


@click.command()
@click.argument("urls", nargs=-1, metavar="[URL]...")
@click.option("--match", "pattern", metavar="PATTERN", help="Instead, the URLs that this regular expression matches.")
@click.option("--all", "everything", is_flag=True, help="Instead, the whole crawl with its scope. Settings stay.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@where
@quiet_flag
def forget(urls: tuple[str, ...], pattern: str | None, everything: bool, yes: bool, **options: Any) -> None:
    """Delete the pages whose URLs start with these, on every node.

    They are not fetched again until one of them is given as a seed.
    """
    if bool(urls) + (pattern is not None) + everything != 1:
        raise RingcrawlError("say what to forget in one way: with URLs, with --match PATTERN, or with --all")
    if pattern is not None:
        check_pattern("--match", pattern)
    order = Forget(sorted({start for text in urls for start in _starts(text)}), pattern or "", everything)
    place = Place(**options)

    def counted(crawl: Reader) -> tuple[int, int]:
        require_reachable(crawl)
        return upkeep.matching(crawl, order)

    def delete(crawl: Remote | Workshop) -> tuple[list[str], bool]:
        outcome = upkeep.forget(crawl, order)
        for folder in crawl.folders.values() if isinstance(crawl, Workshop) else ():
            discard(folder)
        return outcome

    pages, others = place.use(counted)
    what = count(pages, "page") + (f" and {count(others, 'URL')} that were not fetched" if others else "")
    if yes:
        note(f"Deleting {what}.")
    elif not sys.stdin.isatty():
        raise RingcrawlError(f"this would delete {what}, and there is no terminal to ask at; add --yes")
    elif not click.confirm(f"Delete {what}? This cannot be undone.", err=True):
        raise RingcrawlError("nothing was deleted")
    away, held_up = _work(place, delete, None)
    note("Forgotten.")
    if away:
        say(f"{', '.join(away)} did not answer, and will delete them on returning to the ring.")
    if held_up:
        say("Another program is reading a store, so the bytes stay in its write-ahead log until that is done.")


@click.command()
@where
@quiet_flag
def verify(**options: Any) -> None:
    """Read every stored copy, and mend the damaged ones from the others.

    Exits with 0 if all is whole afterwards.
    """
    told_at, salvaged = time.monotonic(), list[int]()

    def progress(checked: int) -> None:
        nonlocal told_at
        if time.monotonic() > told_at + _TELL:
            told_at = time.monotonic()
            note(f"{count(checked, 'record')} checked")

    def on_salvage(path: Path, damaged: int) -> None:
        salvaged.append(damaged)
        say(f"{path} was damaged, and has been rebuilt. Delete the old file, {path.with_name(KEPT)}, once all is well.")

    verdict = _work(Place(**options), lambda crawl: upkeep.verify(crawl, progress), on_salvage)
    damaged = verdict.damaged + sum(salvaged)
    show(f"Checked {count(verdict.checked, 'record')} on all nodes together, and found {damaged:,} damaged.")
    for key in verdict.lost[:_LISTED]:
        show(f"No good copy: {key}")
    faults = [f"{', '.join(verdict.away)} could not be checked"] if verdict.away else []
    if verdict.lost:
        fate = "a node that is away may have some" if verdict.away else "the crawl fetches them again when it runs"
        faults.append(f"no good copy was found of {count(len(verdict.lost), 'record')}; {fate}")
    if verdict.unmended:
        faults.append(f"{verdict.unmended:,} copies are still on their way; run this again")
    if faults:
        raise RingcrawlError("; ".join(faults))
    show("All are mended." if damaged else "All is whole.")


@click.command()
@where
@quiet_flag
def refresh(**options: Any) -> None:
    """Have a running ring revisit each page once, and follow new links.

    `wait` returns when that is done, and `changes` lists what it found. For a stopped crawl, use `crawl --refresh`.
    """
    Place(**options).use_running(lambda ring: ring.ask(Configure(refresh_pass=ring.info().refresh_pass + 1), Done))
    note("Refreshing.")
