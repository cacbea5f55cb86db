"""Queries the forms of the hosts that this node owns, one query at a time.

A form, each query that was put to it, and its end are facts at its host; the answers are ordinary pages. All else is
in memory, and a new owner rebuilds it by going through the same queries and their stored answers.
"""

from collections import deque
from collections.abc import Iterator, Mapping
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.states import WORK
from ringcrawl.node.hooks import Context, Hooks
from ringcrawl.node.plugins.forms import results
from ringcrawl.node.plugins.forms.form import Form, Query
from ringcrawl.node.plugins.forms.planner import MAX_QUERIES, Planner
from ringcrawl.node.store.records import LAST_KEY, Entry, Key
from ringcrawl.protocol.records import DEPTH_BITS, HOST_BITS, MAX_URL, Fact, Outcome, Page, Reach, Record, Result, Via

MAX_FORMS = 50  # of a host
MAX_TWINS = 3  # forms of a host that have the same fields and name no action
MAX_PAGES = 500  # that are read of one answer,
MAX_READ = 20_000  # and of all answers of a form
_UNANSWERED = 3  # queries in a row, after which the form waits for a retry
_STEPS = 10  # pages read in one call
_FORM = "form "
_SITES = (
    "SELECT host_id FROM hosts s WHERE EXISTS (SELECT 1 FROM records WHERE host_id = s.host_id AND key BETWEEN ? AND ?)"
)

Steps = Iterator[str | None]  # a URL to wait for, or None after a piece of work
T = TypeVar("T")


class _Kept(msgspec.Struct, array_like=True):
    distance: int  # of its queries; see `Page.distance`
    referrer: str
    form: Form

    def page(self, url: str, host_id: int, referrer: str = "") -> Page:
        reach, depth = divmod(self.distance, 1 << DEPTH_BITS)
        return Page(url, host_id, depth, Via.QUERY, 0, referrer or self.referrer, Reach(reach))


class Searcher(Hooks):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._working: dict[Key, Steps] = {}  # by the form's fact
        self._waiting: dict[Key, set[Key]] = {}  # by page: the forms that wait for it
        self.due: dict[Key, None] = {}

    def _owns(self, host_id: int) -> bool:
        membership = self.context.membership
        return membership.view.placement.owner(host_id >> HOST_BITS) == membership.name

    def annotators(self, page: Page) -> Mapping[str, object]:
        return {f"{__package__}.annotate:annotate": None}

    def needs_refetch(self, url: str, result: Result) -> bool:
        return result.kind == "html" and not result.reason and not result.slot("forms")

    def discover(self, page: Page, entry: Entry) -> Iterator[Record]:
        """The fact and the first query for each new form on a page."""
        store, rules = self.store, self.rules
        if page.reach > Reach.LISTED:
            return
        for form in msgspec.convert(store.annotations(entry).get("forms", ()), list[Form]):
            host_id, key, url = host_id_of(form.action, rules.key), _FORM + form.name, form.url(Query())
            if len(url) > MAX_URL or (rules.settings.probe and not rules.in_scope(url)):
                continue
            if (fact := store.fact(host_id, key)) and (kept := _value(fact, _Kept)):
                # The first query may have been lost with the node that sent the fact.
                yield replace(kept, distance=min(kept.distance, page.distance + 1)).page(
                    kept.form.url(Query()), host_id
                )
                continue
            names = [name for name, _ in store.digests(host_id, _FORM, _FORM + LAST_KEY, False, MAX_FORMS)]
            twins = sum(name.startswith(key.rpartition(" ")[0]) for name in names)
            if len(names) < MAX_FORMS and not (form.unaddressed and (twins >= MAX_TWINS or page.via == Via.QUERY)):
                yield Fact(
                    key, host_id, 0, msgspec.json.encode(kept := _Kept(page.distance + 1, page.url, form)).decode()
                )
                yield kept.page(url, host_id)
                self._take_up(host_id)  # a link may have led to that URL already

    def reload(self) -> None:
        self._working = {key: steps for key, steps in self._working.items() if self._owns(key[0])}
        self._waiting, self.due = {}, dict.fromkeys(self._working)
        for (host_id,) in self.store.db.execute(_SITES, (_FORM, _FORM + LAST_KEY)).fetchall():
            self._take_up(host_id)

    def on_page(self, page: Page) -> None:
        if forms := self._waiting.pop((page.host_id, page.key), None):
            self.due |= dict.fromkeys(sorted(forms & self._working.keys()))
        elif page.via == Via.QUERY:
            self._take_up(page.host_id)

    def _take_up(self, host_id: int) -> None:
        if not self._owns(host_id):
            return
        for name, _ in self.store.digests(host_id, _FORM, _FORM + LAST_KEY, False, MAX_FORMS):
            if (host_id, name) not in self._working and not self.store.contains(host_id, f"worked {name}"):
                self._working[host_id, name] = self._search(host_id, name)
                self.due[host_id, name] = None

    def follow_up(self) -> bool:
        # Until a view is agreed, some of a form's earlier queries may not have arrived.
        for _ in range(_STEPS):
            if (key := next(iter(self.due), None)) is None or not self.context.membership.agreed:
                return False
            if (url := next(self._working[key], "") if self._owns(key[0]) else "") is None:
                continue
            del self.due[key]
            if url:
                self._waiting.setdefault((key[0], url), set()).add(key)
            else:
                del self._working[key]
        return bool(self.due)

    def _search(self, host_id: int, name: str) -> Steps:
        if kept := _value(self.store.fact(host_id, name), _Kept):
            planner, read, unanswered = Planner(kept.form), 0, 0
            for number in range(MAX_QUERIES):
                key = f"query {name} {number}"
                if (query := _value(self.store.fact(host_id, key), Query)) is None:
                    if read >= MAX_READ or (query := planner.choose()) is None:
                        break
                    self.context.put(Fact(key, host_id, 0, msgspec.json.encode(query).decode()))
                if len(url := kept.form.url(query)) <= MAX_URL:
                    self.context.put(kept.page(url, host_id))
                    # A form that is out of scope or forbidden waits here, in case that changes.
                    while self._is_pending(host_id, url) or not (number or self._has_status(host_id, url)):
                        yield url
                    unanswered = 0 if self._is_answered(host_id, url) else unanswered + 1
                    while unanswered >= _UNANSWERED and not self._is_answered(host_id, url):
                        yield url
                    for step in self._read(host_id, kept, query, planner):
                        read += step is None
                        yield step
                planner.close(query)
        self.context.put(Fact(f"worked {name}", host_id))

    def _read(self, host_id: int, kept: _Kept, query: Query, planner: Planner) -> Steps:
        queue = deque([kept.form.url(query)])
        known = set(queue)
        while queue:
            url = queue.popleft()
            while self._is_pending(host_id, url):
                yield url
            entry, onward = self.store.get(host_id, url), []
            result = entry.record.result if entry and isinstance(entry.record, Page) else None
            if entry and result and result.outcome in (Outcome.FETCHED, Outcome.REFUSED):
                if result.redirect and not result.error:
                    # The redirect's own record counts the hops, and may be out of scope.
                    while result.outcome == Outcome.FETCHED and self._is_awaited(host_id, result.redirect):
                        yield result.redirect
                    if result.redirect not in known and len(known) < MAX_PAGES:
                        known.add(result.redirect)
                        queue.append(result.redirect)
                elif content := self.store.content(entry):
                    planner.see(shown := results.read(kept.form, query, url, content))
                    onward = shown.pages
            for other in onward:
                if other not in known and len(known) < MAX_PAGES:
                    known.add(other)
                    queue.append(other)
                    self.context.put(kept.page(other, host_id, url))
            yield None

    def _is_awaited(self, host_id: int, url: str) -> bool:
        return host_id_of(url, self.rules.key) == host_id and not self.store.contains(host_id, url)

    def _is_pending(self, host_id: int, url: str) -> bool:
        """Whether the URL's answer is yet to come, from the host or from another node."""
        entry = self.store.get(host_id, url)
        if not (entry and isinstance(page := entry.record, Page)):
            return False
        bodiless = page.result and page.result.has_body and not entry.body_digest
        return bool(bodiless) or self.rules.classify(page) in WORK

    def _has_status(self, host_id: int, url: str) -> bool:
        page = self.store.page(host_id, url)
        return bool(page and page.result and page.result.status)

    def _is_answered(self, host_id: int, url: str) -> bool:
        page = self.store.page(host_id, url)
        return bool(page and page.result and page.result.final and page.result.status)


def _value(fact: Fact | None, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(fact.value, type=kind) if fact else None
    except msgspec.MsgspecError:
        return None
