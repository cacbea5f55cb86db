"""What became of a crawl's seeds."""

import itertools
from collections.abc import Iterable, Iterator

from ringcrawl.node.client.pages import Found, Pages
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.login_urls import is_login_form
from ringcrawl.node.common.states import PAGES, State, word
from ringcrawl.node.config.seeds import Seed, spelt_out
from ringcrawl.node.export.record import reason
from ringcrawl.node.frontier.loops import MAX_HOPS
from ringcrawl.node.plugins.languages import OTHER_LANGUAGE
from ringcrawl.protocol.messages import Status
from ringcrawl.protocol.records import Via

_FOLLOWED = 1000  # seeds whose fate is looked at
_NAMED = 5
_LOGIN_FLAGS = "Log in with a browser and give its cookies with --cookies, or use --auth or --header"


def has_any(pages: Pages, seeds: Iterator[Seed]) -> bool:
    """Whether one of these is a seed of the crawl."""
    while some := [seed.url for seed in itertools.islice(seeds, 1000)]:
        firsts = (url.partition("#")[0] for url in some)  # a template may have been lengthened
        if any(found.page.via <= Via.SEED for found in pages.look({*some, *firsts}).values()):
            return True
    return False


def first_of(seeds: Iterable[Seed]) -> list[Seed]:
    """As many as `fates_of` is meant for, with templates spelt out."""
    return list(itertools.islice(itertools.chain.from_iterable(map(spelt_out, seeds)), _FOLLOWED))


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


def check_seeds(status: Status, first: list[Seed], fates: dict[str, Found], how: str = _LOGIN_FLAGS) -> str | None:
    """Raises if no seed gave a page, and returns a warning if some gave none. `how` says how to give a login."""
    whole = len(fates) == len(set(first)) and len(first) < _FOLLOWED
    empty = not any(state.name in status.counts for state in PAGES)
    fine = () if empty else (*PAGES, State.QUEUED, OTHER_LANGUAGE)
    barren = {url: found for url, found in fates.items() if found.state not in fine or is_login_form(found.page)}
    causes = "".join(f"\n  {url}: {cause(found, how)}" for url, found in itertools.islice(barren.items(), _NAMED))
    if empty or (whole and barren and len(barren) == len(fates)):
        raise RingcrawlError(f"no seed gave a page:{causes}" if causes else "no seed gave a page")
    number = f"{'' if whole else 'At least '}{len(barren):,} seed{'s' * (len(barren) > 1)}"
    return f"{number} gave no page:{causes}" if barren else None


def cause(found: Found, how: str = _LOGIN_FLAGS) -> str:
    """Why a seed that ended at this record gave no page."""
    if is_login_form(found.page):
        tried = "if you have, or a script logs in, the site did not accept them"
        return f"it redirects to a login form, {found.page.key}. {how}; {tried}"
    if why := reason(found):
        return why
    if found.state == State.REDIRECT:
        return "its redirects go round in a circle"
    return f"{found.page.key} is {word(found.state)}"
