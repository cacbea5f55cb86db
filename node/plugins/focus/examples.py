"""Example pages. The owner of each fetches it, and tells every node in a fact what came of it."""

import logging
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.states import OUTSIDE, REFUSED, WORK
from ringcrawl.node.config.seeds import parse_seed
from ringcrawl.node.frontier.loops import MAX_HOPS
from ringcrawl.node.hooks import Context
from ringcrawl.node.plugins.focus.topic import lesson
from ringcrawl.node.store.records import Entry, Store
from ringcrawl.protocol.records import EVERYWHERE, HOST_BITS, Amount, Fact, Outcome, Page

log = logging.getLogger("ringcrawl")


class Lesson(msgspec.Struct, omit_defaults=True):
    """What came of fetching an example. Exactly one of the three fields is filled."""

    terms: dict[str, tuple[Amount, Amount]] = {}
    redirect: str = ""
    error: str = ""


class Examples:
    def __init__(self, store: Store, texts: Sequence[str]) -> None:
        self._store = store
        self._urls = sorted({parse_seed(text).url for text in texts})
        self._read: dict[str, int] = {}  # the version of each record whose text was last read
        self.reload()

    def reload(self) -> None:
        ends = dict(map(self._follow, self._urls))
        self.settled = None not in ends.values()
        self.lessons = [known.terms for known in ends.values() if known and known.terms]
        self.urls = [url for url, known in ends.items() if known and known.terms]
        self._open = {url: known for url, known in ends.items() if not (known and known.terms)}

    def _follow(self, url: str) -> tuple[str, Lesson | None]:
        """The end of an example's redirects, and what is known of that."""
        for _ in range(MAX_HOPS + 1):
            if (fact := self._store.fact(EVERYWHERE, f"example {url}")) is None:
                return url, None
            try:
                known = msgspec.json.decode(fact.value, type=Lesson)
            except msgspec.DecodeError:
                return url, None
            if not known.redirect:
                return url, known
            url = known.redirect
        return "", Lesson(error="too many redirects")

    def work(self, context: Context, key: str) -> None:
        """An example that failed stays open, since a later round may get it."""
        for url, known in list(self._open.items()):
            if not url or not context.membership.owns((host_id := host_id_of(url, key)) >> HOST_BITS):
                continue
            entry = self._store.get(host_id, url)
            if self._store.forgotten.bars(url):
                found: Iterable[Lesson] = [Lesson(error="it was forgotten")]
            elif entry and isinstance(entry.record, Page) and entry.record.depth == 0:
                found = self._news(entry.record, entry)
            else:
                # A page at depth 0 is in scope. Unlike a seed, it brings no facts that would widen the scope.
                context.put(Page(url, host_id, 0))
                continue
            for news in found:
                if news != known:
                    old = self._store.fact(EVERYWHERE, f"example {url}")
                    value = msgspec.json.encode(news).decode()
                    context.put(Fact(f"example {url}", EVERYWHERE, old.serial + 1 if old else 0, value))
                    if news.error:
                        log.warning("nothing was learnt from the example %s: %r", url, news.error)

    def _news(self, page: Page, entry: Entry) -> Iterator[Lesson]:
        result = page.result
        if entry.state in WORK:
            return
        if result is None:
            yield Lesson(error=(REFUSED | OUTSIDE).get(entry.state, "not fetched"))
        elif result.outcome != Outcome.FETCHED or (result.redirect and result.error):
            yield Lesson(error=result.error or "not fetched")
        elif result.redirect:
            yield Lesson(redirect=result.redirect)
        elif self._read.get(page.url) != entry.digest and (body := self._store.body(entry)):
            from ringcrawl.node.parse.own_text import own_text  # imports lxml
            from ringcrawl.node.plugins.focus.stored import reread

            self._read[page.url] = entry.digest
            read = reread(page.url, result, body)
            # Listings repeat their own names so often that those would pass for the topic.
            terms = lesson(*own_text(read, "pre")) or lesson(*own_text(read))
            yield Lesson(terms) if terms else Lesson(error="it has no text to learn from")
