"""Running a local ring to its end, and telling what became of its seeds."""

import itertools
import signal
import time
from collections import Counter
from collections.abc import Iterator

from ringcrawl.node.cli.common import InterruptError, count, say
from ringcrawl.node.cli.progress import HOLD, progress
from ringcrawl.node.cli.verbosity import Logs
from ringcrawl.node.client.local import LocalRing, NoNodesError
from ringcrawl.node.client.pages import Found, Pages
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.login_urls import is_login_form
from ringcrawl.node.common.states import PAGES, State, word
from ringcrawl.node.config.seeds import Seed
from ringcrawl.node.export.record import reason
from ringcrawl.node.frontier.loops import MAX_HOPS
from ringcrawl.node.plugins.languages import OTHER_LANGUAGE
from ringcrawl.node.plugins.recrawl.figures import WATCHING
from ringcrawl.protocol.messages import Status
from ringcrawl.protocol.records import Via

_RESTARTS = 3  # of one node
_NAMED = 5
_WATCHING = 2.0  # seconds between updates, each of which wakes every node


def run(ring: LocalRing, seeds: Iterator[Seed]) -> bool:
    """Returns whether the crawl ended, and was not stopped by `ringcrawl stop`, or by a signal while watching."""
    restarts: Counter[str] = Counter()
    watching, logs = False, Logs(ring.data)
    try:
        ring.start()
        ring.remote.seed(seeds)
        watching = ring.remote.info().settings["watch"]
        with progress(ring.remote) as update:
            while True:
                logs.relay()
                try:
                    update(status := ring.remote.status(0 if watching else HOLD))
                    if status.ended:
                        return True
                    if watching := any(reason.startswith(WATCHING) for reason in status.waiting):
                        time.sleep(_WATCHING)
                except NoNodesError as error:
                    if error.on_purpose:
                        return False
                for name in ring.killed():
                    restarts[name] += 1
                    if restarts[name] > _RESTARTS:
                        raise RingcrawlError(f"node {name} keeps being killed; is the machine out of memory?")
                    say(f"Node {name} was killed, and is started again.")
                    ring.restart(name)
    except InterruptError:
        if not watching:
            raise
        return False
    finally:
        handlers = {number: signal.signal(number, signal.SIG_IGN) for number in (signal.SIGINT, signal.SIGTERM)}
        ring.stop()
        for number, handler in handlers.items():
            signal.signal(number, handler)
        logs.relay()


def fates_of(pages: Pages, seeds: list[Seed]) -> dict[str, Found]:
    """For each seed, the record at the end of its redirects."""
    fates: dict[str, Found] = {}
    ends = {seed.url: seed.url for seed in seeds}
    for _ in range(MAX_HOPS + 3):
        known = pages.look(set(ends.values()))
        fates |= (step := {seed: known[url] for seed, url in ends.items() if url in known})
        ends = {seed: target for seed, found in step.items() if (target := _onward(found))}
    return fates


def _onward(found: Found) -> str:
    page, result = found.page, found.page.result
    if result and page.via == Via.GUESS and found.state == State.FAILED and not result.status:
        return page.key.replace("https:", "http:", 1)
    return result.redirect if result and not result.error else ""


def check_seeds(status: Status, fates: dict[str, Found], *, whole: bool) -> None:
    """Name the seeds that gave no page, and raise if none gave one. `whole` says that `fates` has all of them."""
    empty = not any(state.name in status.counts for state in PAGES)
    fine = () if empty else (*PAGES, State.QUEUED, OTHER_LANGUAGE)
    barren = {url: found for url, found in fates.items() if found.state not in fine or is_login_form(found.page)}
    causes = "".join(f"\n  {url}: {_cause(found)}" for url, found in itertools.islice(barren.items(), _NAMED))
    if empty or (whole and barren and len(barren) == len(fates)):
        raise RingcrawlError(f"no seed gave a page:{causes}" if causes else "no seed gave a page")
    if barren:
        say(f"{'' if whole else 'At least '}{count(len(barren), 'seed')} gave no page:{causes}")


def _cause(found: Found) -> str:
    if is_login_form(found.page):
        return (
            f"it redirects to a login form, {found.page.key}. Log in with a browser and give its cookies with "
            "--cookies, or use --auth or --header; if you have, the site did not accept them"
        )
    if why := reason(found):
        return why
    if found.state == State.REDIRECT:
        return "its redirects go round in a circle"
    return f"{found.page.key} is {word(found.state)}"
