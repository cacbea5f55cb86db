"""The script in the engine: which pages it wants and reads, and the records that its requests become."""

import logging
from collections.abc import Iterator, Mapping

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.states import Reason
from ringcrawl.node.frontier.discovery import redirected
from ringcrawl.node.frontier.scope import SEED, login_fact
from ringcrawl.node.hooks import Context, Hooks
from ringcrawl.node.plugins.script import UNWANTED, WANTED_FAILED, path_of
from ringcrawl.node.plugins.script.loading import describe, script_at
from ringcrawl.node.plugins.script.output import (
    ANNOTATOR,
    META,
    RERUN,
    SCRIPT,
    call_for,
    generation_of,
    is_for_script,
    meta_slot,
    output_in,
)
from ringcrawl.node.store.records import LAST_KEY, Entry
from ringcrawl.protocol.records import EVERYWHERE, Fact, Linked, Page, Reach, Record, Result


class Scripted(Hooks):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._script = script_at(path_of(self.rules.settings))
        self._failures = 0

    def filter(self, page: Page) -> Reason | None:
        """If `wanted` fails, the URL is left out, and a mended script takes it up."""
        try:
            return None if not self._script.wanted or self._script.wanted(page.url) else UNWANTED
        except (Exception, SystemExit) as error:
            self._failures += 1
            if self._failures.bit_count() == 1:
                cause = describe(error, self._script.source)
                logging.getLogger("ringcrawl").warning("wanted failed on %a: %s", page.url, cause)
            return WANTED_FAILED

    def annotators(self, page: Page) -> Mapping[str, object]:
        return {ANNOTATOR: call_for(page, self._script.source)} if self._script.parse and is_for_script(page) else {}

    def needs_rereading(self, page: Page, result: Result) -> bool:
        """Another script has read it, or `parse` looked at its meta before a request brought that."""
        if result.slot(SCRIPT) != self._script.source.digest:
            return bool(self._script.parse) and is_for_script(page)
        return (used := result.slot(META)) is not None and used < generation_of(page)

    def discover(self, page: Page, entry: Entry) -> Iterator[Record]:
        if page.result is None or page.result.slot(SCRIPT) != self._script.source.digest or page.reach > Reach.LISTED:
            return
        output, depth, generation = output_in(self.store.annotations(entry)), page.depth + 1, _generation(page.result)
        for url, post, meta in output.requests if output else ():
            yield Page(
                url,
                host_id_of(url, self.rules.key),
                depth,
                referrer=page.url,
                reach=page.reach,
                slots=(meta_slot(meta, generation, depth),) if meta else (),
                linked=Linked.BY_SCRIPT,
                post=post,
            )

    def on_page(self, page: Page) -> None:
        """A request goes on through a redirect, also one that was followed before the script asked."""
        if page.linked & Linked.BY_SCRIPT and (target := redirected(page)):
            (url, post), slots = target, (slot,) if (slot := page.slot(META)) else ()
            host_id = host_id_of(url, self.rules.key)
            self.context.put(Page.routeless(url, host_id, slots=slots, linked=Linked.BY_SCRIPT, post=post))

    # The login belongs to the seeds' origins

    def logins(self) -> Iterator[str]:
        after = f"{SEED} "
        while self._script.login and (keys := self.store.digests(EVERYWHERE, after, f"{SEED} {LAST_KEY}", False, 1000)):
            yield from (each for key, _ in keys for each in logged_in_at(key.removeprefix(f"{SEED} ")))
            after = keys[-1][0] + "\0"

    def on_fact(self, fact: Fact) -> None:
        if self._script.login and fact.key.startswith(f"{SEED} "):
            for each in logged_in_at(fact.key.removeprefix(f"{SEED} ")):
                self.context.put(login_fact(each))


def logged_in_at(given: str) -> list[str]:
    """A seed's origin, and the one to which an ordinary site upgrades it."""
    is_plain = given.startswith("http:") and not given.rpartition(":")[2].isdigit()
    return [given, given.replace("http", "https", 1)] if is_plain else [given]


def _generation(result: Result) -> int:
    """Of the meta in a page's requests.

    It follows only from real changes, and a page that reads its own meta passes that generation on. So pages that ask
    for each other cannot have each other read again without end. What was made for want of meta ranks just below.
    """
    changed, used = result.fetched_at if result.version else 0, result.slot(META)
    if used:
        return max(int(used), 2 * changed)
    return 2 * max(changed, int(result.slot(RERUN) or 0)) + (2 if used is None else 1)
