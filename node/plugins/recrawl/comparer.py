"""What a revisit's answer means: nothing, the same response, or a new version.

Every response that differs is stored. The rules for noise decide only whether it counts as a change.
"""

from collections import deque
from collections.abc import Iterator
from itertools import islice

import msgpack
from msgspec.structs import replace

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.login_urls import LOGIN_PAGE
from ringcrawl.node.common.outlinks import NOT_FOLLOWED, LinkKind, unpack_outlinks
from ringcrawl.node.common.packing import unpack
from ringcrawl.node.frontier.results import body_of, judge
from ringcrawl.node.frontier.rules import Rules
from ringcrawl.node.hooks import Put
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.plugins.recrawl.conditions import validators
from ringcrawl.node.plugins.recrawl.headers import telling
from ringcrawl.node.plugins.recrawl.history import VisitHistory
from ringcrawl.node.plugins.recrawl.plan import LINKED, Plan, is_hub
from ringcrawl.node.plugins.recrawl.targets import steady_target
from ringcrawl.node.plugins.recrawl.versions import Annotations, differs, is_page, retired, with_earlier
from ringcrawl.node.plugins.recrawl.visits import Finding, Visits, announced, announcement, visits_of
from ringcrawl.node.store import versions
from ringcrawl.node.store.records import Entry, Store
from ringcrawl.node.store.versions import first_fetched_at
from ringcrawl.protocol.codes import ErrorCode
from ringcrawl.protocol.records import MAX_URL, Body, Flag, Linked, Outcome, Page, Result, Version

_WORK = 2000  # announcements in one call
_MENDING = 3  # revisits that are given up while a damaged copy may yet be mended


class Comparer:
    def __init__(self, store: Store, rules: Rules, plan: Plan, name: str, put: Put) -> None:
        self._store, self._rules, self._plan, self._name, self._put = store, rules, plan, name, put
        self.history = VisitHistory(plan, name, put)
        self._calls: deque[Iterator[Page]] = deque()
        self.revisits = 0

    @property
    def busy(self) -> bool:
        return bool(self._calls)

    def announce(self) -> bool:
        """Store some of the URLs that feeds and sitemaps have announced. Returns True while there is more."""
        if self._calls:
            pages = list(islice(self._calls[0], _WORK))
            for page in pages:
                self._put(page, None)
            if len(pages) < _WORK:
                self._calls.popleft()
        return self.busy

    def first(self, page: Page, result: Result, body: Body | None) -> Visits:
        """The visits to store with a result that is no revisit's."""
        annotations = _unpacked(body.annotations) if body else {}
        found = Finding.SAME if result.final else Finding.NOTHING
        old = page.result
        if result.outcome == Outcome.FETCHED and not (old and (old.final or (is_page(old) and not result.final))):
            found = Finding.NEW
        return replace(
            self.history.first(page, found), hub=bool(annotations.get("hub")) if "hub" in annotations else None
        )

    def continued(self, page: Page, result: Result, body: Body | None) -> tuple[Result, Body | None]:
        """A page is fetched again because a setting asks for more of it, or a login has come. It keeps its past."""
        old, entry = page.result, self._store.get(page.host_id, page.key)
        assert old is not None
        if not (body and entry and (old.version or (old.final and is_page(old) and not old.flags & Flag.SKIPPED))):
            # A page that is cut off every time is new only once.
            first_at = old.first_at or (old.fetched_at if is_page(old) and not result.final else 0)
            return replace(result, version=old.version, first_at=first_at, changed_at=old.changed_at), body
        before, after = self._store.annotations(entry), _unpacked(body.annotations)
        # What was cut short, or not built in a browser, differs from the whole page although nobody has edited it.
        alike = "fingerprint" in before and "fingerprint" in after and old.code == result.code
        unsure = is_page(old) and is_page(result) and not (alike and bool(body.dom) == self._has_dom(entry))
        changed = not unsure and _found(old, result, before, after) != Finding.SAME
        body = self._with_past(entry, before, result, body, changed or (unsure and old.checksum != result.checksum))
        return _following(old, result, changed), body

    def _has_dom(self, entry: Entry) -> bool:
        return bool((stored := self._store.body(entry, earlier=False)) and stored.dom)

    def miss(self, page: Page, retries: int = 0) -> None:
        self._note(page, self.history.missed(page, retries))

    def _note(self, page: Page, visits: Visits) -> None:
        self._put(Page.routeless(page.url, page.host_id, task=page.task, post=page.post, slots=(visits.slot,)), None)

    def answered(self, page: Page, answer: Answer) -> None:
        old, entry, settings = page.result, self._store.get(page.host_id, page.key), self._rules.settings
        if entry is None or old is None:
            return
        self.revisits += 1
        if answer.response.status != 304 and self._awaits_mending(page, entry):
            self.miss(page, _MENDING)
            return
        before = self._store.annotations(entry) | _unpacked(answer.before)
        result = judge(page, answer, self._name)
        if answer.response.status == 304 and is_page(old):
            self._note(page, _described(self.history.seen(page, Finding.SAME, False), before))
        elif not result.final or (is_page(old) and result.redirect and self._is_cookie_redirect(page, answer)):
            self.miss(page, settings.retries)
        elif is_page(old) and (self._is_unread(entry, result, answer) or self._is_logged_out(page, result)):
            self.miss(page)
        else:
            differs = (old.checksum, old.redirect) != (result.checksum, result.redirect)
            if differs or old.outcome != Outcome.FETCHED:
                for on_revisit in self._rules.hooks.on_revisit:
                    result = on_revisit(page, result, answer)
            self._compare(page, entry, before, result, answer)

    def _awaits_mending(self, page: Page, entry: Entry) -> bool:
        """A new version that was built on a damaged copy would take the earlier ones from the good copies too."""
        if self._store.body(entry) or not self._store.damage.lists((page.host_id, page.key)):
            return False
        return not ((visits := visits_of(page)) and visits.misses >= _MENDING)

    def _is_cookie_redirect(self, page: Page, answer: Answer) -> bool:
        """A redirect that sets a first cookie may not come a second time."""
        return (
            answer.response.first_cookies
            and not ((visits := visits_of(page)) and visits.misses)
            and self._rules.settings.retries > 0
        )

    def _is_unread(self, entry: Entry, new: Result, answer: Answer) -> bool:
        """The body was not downloaded, or it is the stored one, and this time the browser or the parser failed."""
        assert isinstance(entry.record, Page) and entry.record.result
        if new.flags & Flag.SKIPPED:
            return True
        failed = (new.code == ErrorCode.UNFINISHED and not answer.dom) or (new.error and is_page(new) and not new.kind)
        if not failed or new.code == entry.record.result.code:
            return False
        stored, body = self._store.body(entry, earlier=False), body_of(answer.response, None)
        return bool(stored and body and stored.data == body.data)

    def _is_logged_out(self, page: Page, result: Result) -> bool:
        """Whether the answer only shows that the login has expired."""
        to_login = result.status not in (301, 308) and bool(LOGIN_PAGE.search(result.redirect))
        turned_away = to_login or result.status in (401, 403)
        return turned_away and self._rules.scope.has_login(page.url)

    def _compare(self, page: Page, entry: Entry, before: Annotations, result: Result, answer: Answer) -> None:
        old, parsed, body = page.result, answer.parsed, body_of(answer.response, answer.parsed, answer.dom)
        assert old and body
        after, stored = _unpacked(body.annotations), self._store.body(entry, earlier=False)
        found, links, dated = _found(old, result, before, after), [], []
        same = stored is not None and _is_same_response(old, stored, result, body)
        if parsed and result.outcome != Outcome.REFUSED and not same:
            links = self._new_links(page, entry, parsed.outlinks)
            dated = _newer(before.get("dates"), after.get("dates"), links)
        hub, changed = is_hub(page) or bool(after.get("hub")), found != Finding.SAME
        visits = _described(self.history.seen(page, found, changed or bool(dated) or (hub and bool(links))), after)
        if (
            stored
            and same
            and not changed
            and (self._rules.is_embedded(page) or _reads_alike(old, stored, result, body))
        ):
            self._note(page, replace(visits, validators=validators(answer.response.head), basis=old.fetched_at))
            return
        body, visits = self._with_past(entry, before, result, body, changed), replace(visits, stored=not same)
        result = replace(_following(old, result, changed), cash_kept=old.cash_kept, version=old.version + 1)
        self._put(
            Page.routeless(page.url, page.host_id, task=page.task, post=page.post, result=result, slots=(visits.slot,)),
            body,
        )
        if self._plan.watching and hub and (links or dated):
            self._calls.append(self._announcements(links, dated))

    def _with_past(self, entry: Entry, before: Annotations, result: Result, body: Body, changed: bool) -> Body:
        """The new body with the page's earlier versions, which the stored response joins unless it came again."""
        assert isinstance(entry.record, Page) and entry.record.result
        old, stored = entry.record.result, self._store.body(entry)
        past = versions.earlier(stored)
        if old.has_body and (changed or not (stored and _is_same_response(old, stored, result, body))):
            past.insert(0, retired(old, stored, before, result.fetched_at if changed else 0))
        newest = Version(result, body, length=_unpacked(body.annotations).get("length", 0))
        return with_earlier(newest, past, self._plan.settings.versions)

    def _new_links(self, page: Page, entry: Entry, outlinks: bytes) -> list[str]:
        """The links that the crawl may follow and the stored version lacks. An advert's is seldom among them."""
        if (stored := self._store.outlinks(entry)) == outlinks:
            return []
        known, scope, reach = unpack_outlinks(stored) if stored else {}, self._rules.scope, self._rules.settings.scope
        is_seed = not page.depth or page.linked & Linked.AS_SEQUEL
        if reach == "prefix" and is_seed and page.result and page.result.kind != "html":
            reach = "host"  # for the entries of a feed or sitemap
        return [
            url
            for url, link_kind in unpack_outlinks(outlinks).items()
            if link_kind not in NOT_FOLLOWED
            and known.get(url) != link_kind
            and (link_kind != LinkKind.LINE or page.sitemap or page.depth == 0)
            and (link_kind == LinkKind.SITEMAP or scope.covers(url, reach))
        ]

    def _announcements(self, links: list[str], dated: list[str]) -> Iterator[Page]:
        """Records that make these URLs due. They carry no depth or referrer, which come with the page's outlinks."""
        key = self._rules.key
        for url in dated:
            known = self._store.page(host_id := host_id_of(url, key), url)
            announced_at = max(int(self._rules.now * 1000), LINKED + 1, announced(known) + 1 if known else 0)
            yield announcement(url, host_id, announced_at)
        yield from (announcement(url, host_id_of(url, key), LINKED) for url in links if len(url) <= MAX_URL)


def _following(old: Result, new: Result, changed: bool) -> Result:
    changed_at = new.fetched_at if changed else old.changed_at
    return replace(new, version=old.version, first_at=first_fetched_at(old), changed_at=changed_at)


def _is_same_response(old: Result, stored: Body, new: Result, body: Body) -> bool:
    if (old.status, old.redirect, old.checksum, stored.dom) != (
        new.status,
        new.redirect,
        new.checksum,
        body.dom,
    ):
        return False
    # Only what a parser has read has a checksum, and that is of the decoded body.
    return (bool(new.checksum) or stored.data == body.data) and telling(stored.head) == telling(body.head)


def _reads_alike(old: Result, stored: Body, new: Result, body: Body) -> bool:
    """Other settings, extras or a later parser may find more in the same response."""
    before, after = (
        (each.outcome, each.final, each.code, each.noindex, each.kind, each.flags, each.reason) for each in (old, new)
    )
    # A recording's content tells the speed of its download.
    return (
        before == after and stored.outlinks == body.outlinks and (new.kind != "html" or stored.content == body.content)
    )


def _found(old: Result, new: Result, before: Annotations, after: Annotations) -> Finding:
    if new.outcome in (Outcome.DEAD, Outcome.REFUSED):
        was_there = old.outcome == Outcome.FETCHED or (old.outcome == Outcome.FAILED and old.changed_at)
        return Finding.GONE if was_there else Finding.SAME
    if new.outcome != Outcome.FETCHED:
        return Finding.CHANGED if old.outcome == Outcome.FETCHED else Finding.SAME
    if old.outcome != Outcome.FETCHED:
        return Finding.NEW
    if old.redirect or new.redirect:
        same = steady_target(old.redirect) == steady_target(new.redirect)
    elif "fingerprint" in before and "fingerprint" in after:
        same = not differs(before, after)
    else:
        same = old.checksum == new.checksum
    return Finding.SAME if same else Finding.CHANGED


def _newer(old: bytes | None, new: bytes | None, links: list[str]) -> list[str]:
    """The known entries of a sitemap whose lastmod has risen. Only the site's own dates are compared."""
    if not new or old == new:
        return []
    dates, added = _unpacked(unpack(old)) if old else {}, set(links)
    return [url for url, date in _unpacked(unpack(new)).items() if date > dates.get(url, 0) and url not in added]


def _described(visits: Visits, annotations: Annotations) -> Visits:
    return replace(visits, hub=bool(annotations.get("hub"))) if "hub" in annotations else visits


def _unpacked(annotations: bytes) -> Annotations:
    return msgpack.unpackb(annotations) if annotations else {}
