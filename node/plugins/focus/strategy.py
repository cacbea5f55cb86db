"""Focused crawling: the most promising link goes next, and a path ends after `tunnel` poor pages in a row.

A page's cash, which its result later keeps, packs three things. From its top digits down, so that the largest is best:

- the epoch, which rises whenever the topic changes, and so outdates all earlier cash;
- the nearness, which is `_NEAREST` less the poor pages in a row that lead to the page;
- as a fraction, the link's promise.

A fetched page takes no more cash, so a nearer path reaches it as a `near` fact. When that or the epoch outdates its
result, its owner revises the result from the stored body, and the page is expanded again.
"""

import math
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence

import msgpack
from msgspec.structs import replace

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.outlinks import FOLLOWED, unpack_outlinks
from ringcrawl.node.common.registry import own
from ringcrawl.node.common.states import Reason, State
from ringcrawl.node.hooks import Context, Strategy
from ringcrawl.node.plugins.focus import OFF_TOPIC, FocusSettings
from ringcrawl.node.plugins.focus.examples import Examples
from ringcrawl.node.plugins.focus.topic import RELEVANT, Topic, from_examples, from_keywords, url_words
from ringcrawl.node.store.records import Entry, Key
from ringcrawl.protocol.records import (
    EVERYWHERE,
    HOST_BITS,
    UNEXPANDED,
    Fact,
    Flag,
    Outcome,
    Page,
    Reach,
    Record,
    Result,
    Via,
)

_SPAN = 128  # above both the largest tunnel and the most examples
_NEAREST = _SPAN - 1
_STEP = 0.01  # the promise that each poor page on the way costs
_UNLINKED = 0.3  # what a URL's words promise, without a link
_SCAN, _REVISED = 500, 200_000  # records, and bytes of text, in one call


class Focus(Strategy):
    best = -3
    pays = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.settings = own(self.rules.settings, FocusSettings)
        self._examples = Examples(self.store, self.settings.examples)
        self._due: OrderedDict[Key, None] = OrderedDict()  # results that may need revising
        self._scanned: object = None
        self._cursor: Key | None = None
        self._key: str | None = None
        self._adopt()

    def _adopt(self) -> None:
        examples = self._examples
        terms = from_examples(examples.lessons)
        terms |= {term: weight + terms.get(term, 0.0) for term, weight in from_keywords(self.settings.keywords).items()}
        # Until every example is settled there is no topic, and only seeds and examples are fetched.
        self._terms = terms if examples.settled else {}
        self._topic = Topic(self._terms)
        self._epoch = self._current_epoch()
        self._question = self._epoch, self._terms, examples.urls
        self._floor = self._epoch * _SPAN  # the lowest cash that is not outdated

    def _current_epoch(self) -> int:
        facts = (self.store.fact(EVERYWHERE, f"set {name}") for name in ("keywords", "examples"))
        return sum(max(1, fact.serial if fact else 0) for fact in facts) * _SPAN + len(self._examples.lessons)

    def on_fact(self, fact: Fact) -> None:
        kind, _, url = fact.key.partition(" ")
        if kind == "example":
            self._examples.reload()
            self._adopt()
        elif kind == "near" and self.store.contains(fact.host_id, url):
            self._due[fact.host_id, url] = None

    # Pages that are yet to be fetched

    def _cash(self, page: Page) -> float:
        """The nearest path, with the best promise; 0 if the page has none."""
        if page.depth == 0 or (page.reach == Reach.LINKED and not page.cash):
            # No link has led here: it is a seed, an entry of a sitemap that is a seed, or a form's query.
            return self._floor + _NEAREST + _UNLINKED * self._topic.mention(url_words(page.url))
        amounts = [amount for _, amount in page.cash if amount >= self._floor]
        return math.floor(max(amounts)) + max(amount % 1 for amount in amounts) if amounts else 0.0

    def _listed(self, page: Page) -> float:
        """The promise of a sitemap's entry."""
        return (
            _UNLINKED * self._topic.mention(url_words(page.url))
            if (page.reach, page.depth) == (Reach.LISTED, 1)
            else 0.0
        )

    def filter(self, page: Page) -> Reason | None:
        return None if self._is_wanted(page) else OFF_TOPIC

    def _is_wanted(self, page: Page) -> bool:
        if page.result:  # its cash is gone, but it was promising enough to be tried
            return True
        if not self._terms:
            return False
        return _poor_run(self._cash(page)) <= self.settings.tunnel or self._listed(page) >= _UNLINKED / 2

    def rank(self, page: Page) -> float:
        if page.depth == 0:
            return self.best if page.via == Via.LINK else self.best + 1  # an example, or a seed
        cash = self._cash(page)
        return _STEP * _poor_run(cash) - cash % 1 if cash else -self._listed(page)

    def annotators(self, page: Page) -> dict[str, object]:
        return {f"{__package__}.relevance:annotate": self._question} if self._terms else {}

    def cash_kept(self, page: Page) -> float:
        return max(self._cash(page), self._floor) if self._terms else 0.0

    # Pages that have been fetched

    def _current_cash(self, page: Page, result: Result) -> float:
        if page.depth == 0:
            return self._floor + _NEAREST
        near = self.store.fact(page.host_id, f"near {page.url}")
        return max(result.cash_kept, self._floor, min(near.serial, 2**52) if near else 0)

    def _onward(self, page: Page, result: Result) -> int:
        """The epoch and nearness that its links get."""
        if page.depth == 0 or (result.slot("score") or 0) >= RELEVANT:
            return self._floor + _NEAREST
        return max(self._floor, int(self._current_cash(page, result)) - (not result.redirect))

    def payments(self, page: Page, entry: Entry, urls: Sequence[str]) -> Mapping[str, float]:
        result = page.result
        assert result is not None
        epoch, promises = self.store.annotations(entry).get("focus", (0, {}))
        if not self._terms or result.cash_kept < self._floor or (epoch < self._epoch and _is_scored(result)):
            self._due[page.host_id, page.key] = None
            return dict.fromkeys(urls, 0.0)
        onward = self._onward(page, result)
        if result.redirect:
            return dict.fromkeys(urls, onward + result.cash_kept % 1)
        return {url: onward + min(promises.get(url, 0), 999) / 1000 for url in urls}

    def discover(self, page: Page, entry: Entry) -> Iterator[Record]:
        result, outlinks = page.result, self.store.outlinks(entry)
        if result and outlinks and self._terms and result.cash_kept >= self._floor:
            yield from self._nearer(
                page, result, [u for u, link_kind in unpack_outlinks(outlinks).items() if link_kind in FOLLOWED]
            )

    def _nearer(self, page: Page, result: Result, urls: Sequence[str]) -> Iterator[Fact]:
        """`near` facts for links to fetched pages. A node knows which those are only on the page's own host."""
        onward = self._onward(page, result)
        if self._key is None or _poor_run(onward) > self.settings.tunnel:
            return
        for url in urls:
            if (host_id := host_id_of(url, self._key)) == page.host_id:
                known = self.store.page(host_id, url)
                if not (known and known.result and known.result.cash_kept < onward):
                    continue
            yield Fact(f"near {url}", host_id, onward)

    def tick(self) -> bool:
        context = self.context
        membership = context.membership
        self._key = self.rules.key
        self._examples.work(context, self._key)
        if self._epoch != self._current_epoch():
            self._adopt()
        if self._scanned != (now := (membership.view.id, self._epoch, bool(self._terms))):
            self._scanned, self._cursor = now, (EVERYWHERE, "")
        if self._cursor and not self._due:
            entries, self._cursor = self.store.scan(self._cursor, lambda state: state != State.FACT, _SCAN)
            for entry in entries:
                page = entry.record
                assert isinstance(page, Page)
                if entry.state in (State.QUEUED, OFF_TOPIC):
                    context.rerank(entry)
                elif page.result:
                    self._due[page.host_id, page.key] = None
        room = _REVISED
        while self._due and room > 0:
            host_id, url = self._due.popitem(last=False)[0]
            room -= _REVISED // _SCAN
            if self._terms and membership.owns(host_id >> HOST_BITS) and (found := self.store.get(host_id, url)):
                room -= self._revise(found, context)
        return bool(self._due or self._cursor)

    def _revise(self, entry: Entry, context: Context) -> int:
        """Bring a result up to date, if it is not. Returns how much text was read for that."""
        page = entry.record
        if not (isinstance(page, Page) and (result := page.result) and result.outcome == Outcome.FETCHED):
            return 0
        if entry.state == State.INTERNAL or page.task or result.flags & Flag.SKIPPED:
            return 0
        annotations, cash_kept = self.store.annotations(entry), self._current_cash(page, result)
        rescore = _is_scored(result) and annotations.get("focus", (0,))[0] < self._epoch
        nearer = int(cash_kept) > result.cash_kept and (result.slot("score") or 0) < RELEVANT
        if not (rescore or nearer or result.cash_kept < self._floor) or (body := self.store.body(entry)) is None:
            return 0
        size, result = 0, replace(result, serial=result.serial + 1, cash_kept=float(cash_kept))
        if rescore:
            from ringcrawl.node.plugins.focus.relevance import annotate  # imports lxml
            from ringcrawl.node.plugins.focus.stored import reread

            annotate(read := reread(page.url, result, body), self._question)
            size = 10 * len(read.text or "")
            result, body = (
                result.with_slot("score", read.slots["score"]) if read.slots else result,
                replace(body, annotations=msgpack.packb(annotations | read.annotations)),
            )
        context.put(replace(page, result=result, expanded=UNEXPANDED), body)
        if result.redirect.startswith(("http://", "https://")):
            for fact in self._nearer(page, result, [result.redirect]):
                context.put(fact)
        return size


def _is_scored(result: Result) -> bool:
    return result.kind not in ("", "style", "script")


def _poor_run(cash: float) -> int:
    """The poor pages in a row on the way to a page."""
    return _NEAREST - int(cash) % _SPAN
