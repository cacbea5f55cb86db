"""The commands that act on a crawl."""

import json
import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import click

from ringcrawl.node.cli import report
from ringcrawl.node.cli.common import Place, checked_seeds, count, input_option, say, where
from ringcrawl.node.cli.flags import Grouped, flag_values, setting_flags
from ringcrawl.node.cli.progress import HOLD, progress
from ringcrawl.node.cli.verbosity import note, quiet_flag
from ringcrawl.node.client.pages import Pages
from ringcrawl.node.client.remote import Remote
from ringcrawl.node.client.stopped import ON_DISK, Stopped
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.states import PAGES, State
from ringcrawl.node.common.tasks import seeds_in
from ringcrawl.node.config.seeds import Seed, spelt_out
from ringcrawl.protocol.messages import Status
from ringcrawl.ring.view import MemberState

_TRIED = {*PAGES, State.REDIRECT, State.RETRY, State.DEAD, State.FAILED}  # these count against max_pages
_EXIT = 0.5  # seconds that a node takes to exit after its last word


@click.command()
@click.argument("urls", nargs=-1, metavar="[URL]...")
@input_option
@where
@quiet_flag
def seed(urls: tuple[str, ...], inputs: tuple[str, ...], **place: Any) -> None:
    """Add seeds. Returns once they are safely stored."""
    if not (urls or inputs):
        raise RingcrawlError("no seeds were given; name a URL, or a file with -i")

    def store(crawl: Remote | Stopped) -> None:
        warning = _limit_warning(crawl, seeds)
        stored, info = count(crawl.seed(seeds()), "seed"), crawl.info()
        members = [member.active for member in info.table if member.state != MemberState.REMOVED]
        few = sum(members) < min(info.replicas, len(members))
        if few:
            say(f"Stored {stored}, but on {count(sum(members), 'node')} only, as the others are away.")
        else:
            note(f"Stored {stored}.")
        if warning:
            say(warning)

    with checked_seeds(urls, inputs) as seeds:
        Place(**place).use(store)


def _limit_warning(crawl: Remote | Stopped, seeds: Callable[[], Iterator[Seed]]) -> str | None:
    """What to say if `max_pages` leaves no room for all of these seeds, which are yet to be stored."""
    if not (limit := crawl.info().settings["max_pages"]):
        return None
    counts, number = crawl.status().counts, sum(seeds_in(seed.url) for seed in seeds())
    room = max(0, limit - sum(counts.get(state.name, 0) for state in _TRIED))
    if room < number <= limit:  # those that were tried before need no room
        pages, urls = Pages(crawl), (each.url for seed in seeds() for each in spelt_out(seed))
        while number > room and (batch := list(islice(urls, 1000))):
            known = pages.look(set(batch))
            number -= sum(url in known and known[url].state in _TRIED for url in batch)
    if number <= room:
        return None
    fate = f"leaves room for {count(room, 'more page')}, so some seeds" if room else "is reached, so the new seeds"
    return f"max_pages ({limit:,}) {fate} will not be fetched until you raise it."


@click.command()
@click.option("--timeout", type=click.FloatRange(0), default=float("inf"), metavar="SECONDS", help="Then give up.")
@where
@quiet_flag
def wait(timeout: float, **place: Any) -> None:
    """Return when the crawl has ended."""
    deadline = time.monotonic() + timeout

    def follow(crawl: Remote | Stopped) -> Status:
        with progress(crawl if isinstance(crawl, Remote) else None) as update:
            while not (status := crawl.status(HOLD)).ended:
                if isinstance(crawl, Stopped) or time.monotonic() > deadline:
                    raise RingcrawlError("; ".join(["the crawl has not ended", *status.waiting]))
                update(status)
        return status

    status = Place(**place).use(follow)
    note(f"The crawl has ended: {report.headline(status)}.")
    for line in (*report.left_out(status), *report.advice(status)):
        note(line)
    if status.incomplete:
        raise RingcrawlError(status.incomplete)


@click.command()
@where
@quiet_flag
def pause(**place: Any) -> None:
    """Have every node begin no more requests."""
    Place(**place).use_running(lambda ring: ring.configure({}, paused=True))
    note("Paused.")


@click.command()
@click.option("--retry", is_flag=True, help="Also try again what has failed for a transient reason.")
@click.option("--accept-loss", is_flag=True, help="Stop reporting the stores that are missing now.")
@where
@quiet_flag
def resume(retry: bool, accept_loss: bool, **place: Any) -> None:
    """Go on after a pause."""
    Place(**place).use_running(lambda ring: ring.configure({}, paused=False, retry=retry, accept_loss=accept_loss))
    note("Resumed.")


@click.command("set", cls=Grouped)
@where
@quiet_flag
@setting_flags(None)
def change(config: Any, data: Any, peer: Any, **flags: tuple[str, ...]) -> None:
    """Change settings for the whole ring while it runs.

    A list replaces the ring's, and '' empties it; `none` lifts a limit. With no flag, prints the settings.
    """
    values, place = flag_values(flags), Place(config, data, peer)
    if values:
        place.use_running(lambda ring: ring.configure(values))
    for name, value in (values or place.use(lambda crawl: crawl.info().settings)).items():
        (note if values else click.echo)(f"{name} = {'none' if value is None else json.dumps(value)}")


@click.command()
@where
@quiet_flag
def stop(**place: Any) -> None:
    """End every node. Their data is kept."""

    def end(crawl: Remote | Stopped) -> list[str]:
        if isinstance(crawl, Remote):
            return crawl.stop()
        if crawl.running():
            raise RingcrawlError(ON_DISK)
        return []

    if missed := Place(**place).use(end):
        raise RingcrawlError(f"{', '.join(missed)} did not answer, and may still be running; the others have stopped")
    note("Stopped.")


@click.command()
@click.argument("name")
@where
@quiet_flag
def remove(name: str, **place: Any) -> None:
    """Have a node hand over its data and exit, or forget a dead one."""

    def drain(ring: Remote) -> None:
        with progress() as update:
            for _ in ring.remove(name):
                update(ring.status())

    Place(**place).use_running(drain)
    time.sleep(_EXIT)
    note(f"Removed {name}.")
