"""A node's work in the background: deleting what is forgotten, checking its copies, and giving disk space back."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.patterns import check_pattern
from ringcrawl.node.config.seeds import is_normal
from ringcrawl.node.frontier.results import unanswered
from ringcrawl.node.frontier.rules import Rules
from ringcrawl.node.frontier.sweep import ALL_PAGES
from ringcrawl.node.store.damage import LISTED
from ringcrawl.node.store.forgotten import MATCH, MAX_PATTERNS
from ringcrawl.node.store.purge import Purge
from ringcrawl.node.store.records import FIRST, Entry, Key, Store
from ringcrawl.node.store.space import Space
from ringcrawl.node.sync.outbox import Outbox
from ringcrawl.protocol.codes import ErrorCode, Failure
from ringcrawl.protocol.messages import Forget, Tend, Tended
from ringcrawl.protocol.records import Outcome, Page, Record

_RECORDS, _BYTES = 1000, 8 * 2**20  # checked in one step
_ASK = 1.0  # seconds between two requests for mending, each of which has the holders compare everything
_LOST = Failure("every stored copy was damaged", ErrorCode.DAMAGED)


class Upkeep:
    def __init__(self, store: Store, rules: Rules, outbox: Outbox, name: str, put: Callable[[Record], None]) -> None:
        self._store, self._rules, self._outbox, self._name, self._put = store, rules, outbox, name, put
        self.purge, self._space = Purge(store, rules.key), Space(store)
        self._asked_for = 0  # the damage that had been found when the holders were last asked
        self._ask_at = float("-inf")
        self._run, self._found_before, self._checked = "", 0, 0
        self._check: Iterator[None] | None = None
        self._lacking: list[Key] | None = None  # once the check and the mending are over

    @property
    def busy(self) -> bool:
        """It wants the next step soon."""
        return self.purge.busy or self._space.busy or (bool(self._check) and not self._outbox.mending)

    @property
    def mending(self) -> bool:
        """A copy has been dropped as damaged, and the other holders have yet to send theirs."""
        return self._outbox.mending or self._asked_for != self._store.damage.found

    def step(self, now: float) -> None:
        if self.purge.busy:
            of_all = self.purge.of_all
            if self._store.unpurged:
                self._rules.start_afresh()
            self.purge.advance()
            if not self.purge.busy:
                self._space.begin(now)
                self._rules.start_afresh()
                self._rules.sweep.invalidate(ALL_PAGES if of_all else ())
        elif self._check and next(self._check, True):
            self._check = None
        if self._asked_for != self._store.damage.found and now >= self._ask_at:
            self._ask()
            self._ask_at = now + _ASK

    def _ask(self) -> None:
        self._asked_for = self._store.damage.found
        self._outbox.ask_again()

    def after_commit(self, now: float) -> None:
        if not (self.purge.busy or self._store.db.in_transaction):
            self._space.advance(now)

    # For the commands

    def check_order(self, request: Forget) -> None:
        if bad := [url for url in request.starts if not is_normal(url) or "#" in url]:
            raise RingcrawlError(f"{bad[0][:200]!r} is not a normalised URL")
        if request.pattern:
            check_pattern("--match", request.pattern)
            if len(self._store.forgotten.patterns - {MATCH + request.pattern}) >= MAX_PATTERNS:
                raise RingcrawlError(
                    f"a crawl can keep {MAX_PATTERNS} forgotten patterns, and this one has them; name URLs instead"
                )

    def forget(self, request: Forget) -> None:
        for order in self._store.forgotten.new_orders(request.starts, request.pattern, request.everything):
            self._put(order)

    def tend(self, request: Tend) -> Tended:
        damage = self._store.damage
        if request.run and request.run != self._run:
            self._run, self._found_before, self._checked = request.run, damage.found, 0
            self._check, self._lacking = self._check_all(), None
        if request.lost is not None:
            self._give_up(set(request.lost))
        deleting = self.purge.busy or self._space.busy
        found = damage.found - self._found_before
        return Tended(deleting, self._space.held_up, self._checked, found, self._lacking)

    def _check_all(self) -> Iterator[None]:
        store, resume, size = self._store, FIRST, 0
        while entries := store.after(resume, None, _RECORDS):
            for entry in entries:
                resume = entry.record.host_id, entry.record.key
                if entry.body_digest:
                    size += body.size if (body := store.body(entry)) else 0
                elif _lacks_body(entry):
                    store.damage.lack(resume)
                self._checked += 1
                if size >= _BYTES:
                    break
            size = 0
            yield
        self._ask()
        while self.mending:
            yield
        lacking, resume = list[Key](), FIRST
        while len(lacking) < LISTED and (keys := store.damage.after(resume, _RECORDS)):
            for resume in keys:
                if self._outbox.holds(self._name, resume[0]) and _is_lacking(store.identify(*resume)):
                    lacking.append(resume)
                else:
                    store.damage.clear(resume)
            yield
        self._lacking = lacking

    def _give_up(self, lost: set[Key]) -> None:
        """No node has a good copy of these, so they are queued."""
        store = self._store
        for key in lost.intersection(self._lacking or ()):
            (host_id, url), entry = key, store.get(*key)
            store.damage.clear(key)
            if not _is_lacking(entry):
                continue
            if entry and isinstance(page := entry.record, Page) and (old := page.result):
                result = replace(unanswered(page, Outcome.FAILED, _LOST, ""), version=old.version + 1)
                self._put(replace(page, result=result, expanded=0))
            elif (
                url.isprintable() and is_normal(url) and "#" not in url and host_id == host_id_of(url, self._rules.key)
            ):
                self._put(Page(url, host_id, 1))
        self._lacking = []


def _lacks_body(entry: Entry) -> bool:
    result = entry.record.result if isinstance(entry.record, Page) else None
    return bool(result and result.has_body and not entry.body_digest)


def _is_lacking(entry: Entry | None) -> bool:
    return entry is None or _lacks_body(entry)
