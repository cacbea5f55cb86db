"""What a revisit's answer means: nothing, the same page, or a new edition."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import msgpack
from msgspec.structs import replace

from node.frontier.junk.watchdog import Watchdog
from node.frontier.results import Answer, body_of, judge
from node.frontier.rules import Rules
from node.login_urls import LOGIN_PAGE
from node.packing import unpack
from node.parse.leads import Lead, unpack_leads
from node.sites import site_of
from node.store.records import Entry, Store
from node.watch import versions
from node.watch.diary import Diary
from node.watch.earlier import validators
from node.watch.plan import LINKED, is_hub
from protocol.records import LOOPING, MAX_URL, Body, Finding, Note, Outcome, Page, Record, Result, Visits

Marks = dict[str, Any]
_WORK = 2000  # announcements in one call


class Editions:
    def __init__(
        self, store: Store, rules: Rules, name: str, put: Callable[[Record, Body | None], None], watchdog: Watchdog
    ) -> None:
        self._store, self._rules, self._name, self._put = store, rules, name, put
        self._watchdog = watchdog
        self.diary = Diary(rules.plan, name, lambda fact: put(fact, None))
        self._calls: deque[Iterator[Page]] = deque()
        self.revisits = 0

    @property
    def busy(self) -> bool:
        return bool(self._calls)

    def announce(self) -> bool:
        """Store some of what hubs have announced. Returns True while there is more."""
        if self._calls:
            pages = list(islice(self._calls[0], _WORK))
            for page in pages:
                self._put(page, None)
            if len(pages) < _WORK:
                self._calls.popleft()
        return self.busy

    def first(self, page: Page, result: Result, body: Body | None) -> Visits:
        """The visits to store with a result that is no revisit's."""
        marks = _unpacked(body.marks) if body else {}
        found = Finding.SAME if result.final else Finding.NOTHING
        if result.outcome == Outcome.FETCHED and not (page.result and page.result.final):
            found = Finding.NEW
        return replace(self.diary.first(page, found), hub=bool(marks.get("hub")) if "gist" in marks else None)

    def continued(self, page: Page, result: Result, body: Body | None) -> tuple[Result, Body | None]:
        """A page is fetched again because a setting asks for more of it. It keeps its past."""
        old, entry = page.result, self._store.get(page.site, page.key)
        assert old is not None
        if body and entry:
            marks = versions.carry(
                self._store.marks(entry), old, _unpacked(body.marks), False, self._rules.settings.versions
            )
            body = replace(body, marks=msgpack.packb(marks))
        return replace(result, edition=old.edition, first_at=old.first_at, changed_at=old.changed_at), body

    def miss(self, page: Page, retries: int = 0) -> None:
        self._note(page, self.diary.missed(page, retries))

    def _note(self, page: Page, visits: Visits) -> None:
        self._put(Page(page.key, page.site, LOOPING, visits=visits), None)

    def answered(self, page: Page, answer: Answer) -> None:
        old, entry, settings = page.result, self._store.get(page.site, page.key), self._rules.settings
        if entry is None or old is None:
            return
        self.revisits += 1
        before = self._store.marks(entry) | _unpacked(answer.before)
        result = judge(page, answer, self._name)
        if answer.response.status == 304 and _is_page(old):
            self._note(page, _described(self.diary.seen(page, Finding.SAME, False), before))
        elif not result.final or (_is_page(old) and result.redirect and self._is_gate(page, answer)):
            self.miss(page, settings.retries)
        elif result.outcome == Outcome.FAILED or (_is_page(old) and _shows_nothing(old, result)):
            self.miss(page)
        else:
            differs = (old.checksum, old.redirect) != (result.checksum, result.redirect)
            if settings.avoid_traps and (differs or old.outcome != Outcome.FETCHED):
                result = self._watchdog.rejudge(page, result, answer)
            self._compare(page, entry, before, result, answer)

    def _is_gate(self, page: Page, answer: Answer) -> bool:
        """A redirect that sets a first cookie may not come a second time."""
        return (
            answer.response.first_cookies
            and not (page.visits and page.visits.misses)
            and self._rules.settings.retries > 0
        )

    def _compare(self, page: Page, entry: Entry, before: Marks, result: Result, answer: Answer) -> None:
        old, parsed = page.result, answer.parsed
        assert old is not None
        after = _unpacked(parsed.marks) if parsed else {}
        found, links, dated = _found(old, result, before, after), [], []
        if (
            parsed
            and result.outcome != Outcome.JUNK
            and (old.checksum != result.checksum or answer.rendered or not _is_page(old))
        ):
            links = self._new_links(page, entry, parsed.leads)
            dated = _newer(before.get("dates"), after.get("dates"), links)
        hub = is_hub(page) or bool(after.get("hub"))
        visits = self.diary.seen(page, found, found != Finding.SAME or bool(dated) or (hub and bool(links)))
        visits = _described(visits, after)
        lacking = not entry.body_version or old.noindex != result.noindex
        redated = "gist" in before and before.get("dates") != after.get("dates")
        if found == Finding.SAME and not (links or lacking or redated):
            self._note(page, replace(visits, validators=validators(answer.response.head), basis=old.fetched_at))
            return
        changed, body = found != Finding.SAME, body_of(answer.response, parsed, answer.rendered)
        assert body is not None
        marks = versions.carry(before, old, after, changed, self._rules.settings.versions)
        result = replace(
            result,
            worth=old.worth,
            edition=old.edition + 1,
            first_at=old.first_at or old.fetched_at,
            changed_at=result.fetched_at if changed else old.changed_at,
        )
        new = Page(page.key, page.site, LOOPING, result=result, visits=visits)
        self._put(new, replace(body, marks=msgpack.packb(marks)))
        if self._rules.settings.watch and hub and (links or dated):
            self._calls.append(self._called(links, dated))

    def _new_links(self, page: Page, entry: Entry, leads: bytes) -> list[str]:
        """Those that the crawl may follow, and that the stored edition lacks. An advert's is seldom among them."""
        if (stored := self._store.leads(entry)) == leads:
            return []
        known, scope, reach = unpack_leads(stored) if stored else {}, self._rules.scope, self._rules.settings.scope
        return [
            url
            for url, lead in unpack_leads(leads).items()
            if lead != Lead.NOFOLLOW
            and known.get(url) != lead
            and (lead != Lead.LINE or page.guide or page.depth == 0)
            and (lead == Lead.SITEMAP or scope.covers(url, reach))
        ]

    def _called(self, links: list[str], dated: list[str]) -> Iterator[Page]:
        """These records bring no route. That comes with the edition's links, as always."""
        key = self._rules.key
        for url in dated:
            known = self._store.page(site := site_of(url, key), url)
            called = max(int(self._rules.plan.now * 1000), LINKED + 1, known.called + 1 if known else 0)
            yield Page(url, site, LOOPING, called=called)
        yield from (Page(url, site_of(url, key), LOOPING, called=LINKED) for url in links if len(url) <= MAX_URL)


def _found(old: Result, new: Result, before: Marks, after: Marks) -> Finding:
    if new.outcome in (Outcome.DEAD, Outcome.JUNK):
        return Finding.GONE if old.outcome == Outcome.FETCHED else Finding.SAME
    if old.outcome != Outcome.FETCHED:
        return Finding.NEW
    if old.redirect or new.redirect:
        same = old.redirect == new.redirect
    elif "gist" in before and "gist" in after:
        same = not versions.differs(before, after)
    else:
        same = old.checksum == new.checksum
    return Finding.SAME if same else Finding.CHANGED


def _newer(old: bytes | None, new: bytes | None, links: list[str]) -> list[str]:
    """The known entries of a sitemap whose lastmod has risen. Only the site's own dates are compared."""
    if not new or old == new:
        return []
    dates, added = _unpacked(unpack(old)) if old else {}, set(links)
    return [url for url, date in _unpacked(unpack(new)).items() if date > dates.get(url, 0) and url not in added]


def _is_page(result: Result) -> bool:
    return result.outcome == Outcome.FETCHED and not result.redirect


def _shows_nothing(old: Result, new: Result) -> bool:
    """The session has run out, or the page could not be read this time."""
    if new.redirect:
        return bool(LOGIN_PAGE.search(new.redirect)) and new.status not in (301, 308)
    unread = new.notes & Note.SKIPPED or (new.error and not new.kind and not old.error)
    return _is_page(new) and bool(unread)


def _described(visits: Visits, marks: Marks) -> Visits:
    return replace(visits, hub=bool(marks.get("hub"))) if "gist" in marks else visits


def _unpacked(marks: bytes) -> Marks:
    return msgpack.unpackb(marks) if marks else {}
