"""Chooses the next request. The queue itself stays in the store."""

import math
from collections.abc import Callable
from heapq import heappop, heappush

from ringcrawl.node.common.states import AHEAD, WORK, State
from ringcrawl.node.common.tasks import is_template
from ringcrawl.node.common.urls import origin
from ringcrawl.node.frontier.backoff import BACKOFF, adapt
from ringcrawl.node.frontier.host import LONGEST_WAIT, NEVER, Attempt, Host, group_id
from ringcrawl.node.frontier.job import Job as Job
from ringcrawl.node.frontier.recorder import SPENT, Recorder
from ringcrawl.node.frontier.revisits import QUEUE, Turn
from ringcrawl.node.frontier.robots_cache import RobotsCache
from ringcrawl.node.frontier.rules import Rules
from ringcrawl.node.frontier.schedule import Schedule
from ringcrawl.node.frontier.slots import slots_for
from ringcrawl.node.hooks import DEFERRED
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.store.records import Entry, Store
from ringcrawl.node.store.schema import COUNTED
from ringcrawl.protocol.codes import ErrorCode, Failure
from ringcrawl.protocol.records import HOST_BITS, Body, Outcome, Page, Record, Result
from ringcrawl.ring.budget import Budget
from ringcrawl.ring.membership import Membership
from ringcrawl.ring.quorum import Standing

_LONG_REST = 1.5  # seconds; a host that must wait longer is checked at once for whether it has work left
_WORK = 200  # hosts looked at in one call


class Frontier:
    def __init__(
        self,
        store: Store,
        rules: Rules,
        membership: Membership,
        budget: Budget,
        put: Callable[[Record, Body | None], None],
    ) -> None:
        self._store, self._rules, self._membership, self._budget, self._put = store, rules, membership, budget, put
        self._robots = RobotsCache(store, rules, membership.name, put)
        self.recorder = Recorder(store, rules, membership.name, put, self._retry)
        self._hosts: dict[int, Host] = {}
        self.working: set[Host] = set()  # those that have work
        self._round = rules.round, store.forgotten.era
        self.schedule = Schedule()
        self.jobs: set[Job] = set()
        self.counting = 0  # jobs that newly count against the page limits
        self.begun = 0  # such jobs, ever

    @property
    def fetched(self) -> int:
        return self.recorder.fetched

    @property
    def quiet(self) -> bool:
        """Nothing is left to do, except perhaps what an exhausted budget holds back."""
        if self.jobs or (self.working and not self._budget.exhausted) or not self._rules.hooks.revisits.quiet:
            return False
        return all(host.waits_for_budget and not (host.retries or host.retrying) for host in self.working)

    # Which hosts are here

    def release(self) -> None:
        """The view has changed: forget the hosts that are no longer this node's."""
        for host in [host for host in self._hosts.values() if not self._membership.owns(host.position)]:
            self._drop(host)

    def _drop(self, host: Host) -> None:
        host.known, host.retries, host.retrying = False, None, None
        host.host_ids.clear()
        self.working.discard(host)
        if not host.in_flight:
            del self._hosts[host.id]

    def load(self, ranges: list[tuple[int, int]]) -> None:
        """Take up all stored work, after the members have agreed on a view or a setting has changed."""
        self._robots.follow_rules()
        if self._round != (now := (self._rules.round, self._store.forgotten.era)):
            self._round = now
            for host in self._hosts.values():
                host.attempts = {key: a for key, a in (host.attempts or {}).items() if not a.failure} or None
        for host_id, retries in self._store.counters.with_work(ranges):
            self.notice(host_id, State.RETRY if retries else State.QUEUED)
        self._rules.hooks.revisits.load(ranges, {job.page.key for job in self.jobs if not job.robots})

    def notice(self, host_id: int, state: int, rank: float | None = None) -> None:
        """A page of this host needs a request. If its rank is not given, it is taken to be the best."""
        if not self._membership.owns(host_id >> HOST_BITS):
            return
        host = self._host(host_id)
        if state in AHEAD:
            host.retrying = (host.retrying or set()) | {host_id}
        strategy = self._rules.hooks.strategy
        if not host.host_ids:
            host.rank = math.inf
        rank = strategy.best if rank is None or state in AHEAD else strategy.host_rank(host_id, rank)
        self.schedule.promote(host, rank)
        host.host_ids.offer(host_id, self._turn_rank(rank))
        self.working.add(host)
        if not host.waits_for_budget or state in AHEAD:
            # The pages of a host that asks for too long a delay are refused without a request, so without a wait.
            waits = host.known and host.rest < LONGEST_WAIT
            self.schedule.wake(host, host.ready_at(self._rules.settings, 1) if waits else 0.0)

    def _turn_rank(self, rank: float) -> float:
        """In a crawl without end, hosts that share a delay take turns, or one's queue could block the others."""
        return 0 if self._rules.hooks.revisits.endless else rank

    def _host(self, host_id: int) -> Host:
        number = group_id(host_id, self._rules.key)
        if (host := self._hosts.get(number)) is None:
            host = self._hosts[number] = Host(number, host_id >> HOST_BITS)
        return host

    def _recall_backoff(self, host: Host) -> None:
        # Its last owner may have had an answer from it until the moment of the handover.
        fact = self._store.fact(host.id, BACKOFF)
        host.known, host.last = True, max(host.last, self._membership.gained_at)
        host.rest = host.backoff = float(fact.value) if fact else 0.0

    # Choosing

    def take(self, now: float, wall: float, standing: Standing) -> Job | None:
        factor = 2 if standing == Standing.ALONE else 1
        choosy, slots = self._rules.hooks.strategy.choosy, self.schedule.slots
        limit = slots_for(self._rules.settings, len(self._membership.view.active)) if choosy else None
        if not slots.has_free(limit, now):
            return None
        for _ in range(_WORK):
            budget = self._budget.allows(self._store.counters.owned[COUNTED] + self.counting)
            if (host := self.schedule.pop(now, budget)) is None:
                break
            if self._hosts.get(host.id) is host and (job := self._next_job(host, now, wall, factor, budget)):
                host.last = now
                host.in_flight += ((job.page.host_id, job.page.key, job.counts_page),)
                self.counting += job.counts_page
                self.begun += job.counts_page
                self.jobs.add(job)
                if limit and job.counts_page:
                    slots.take(job, now)
                if len(host.in_flight) < self._rules.settings.host_concurrency:
                    self.schedule.wake(host, host.ready_at(self._rules.settings, factor))
                return job
        return None

    def take_witness_job(self, host_id: int, url: str, now: float, standing: Standing) -> Job | None:
        """A request for the robots.txt of the URL's origin, if its host may be asked now."""
        if not self._membership.owns(host_id >> HOST_BITS):
            return None
        if not (host := self._host(host_id)).known:
            self._recall_backoff(host)
        resting = host.ready_at(self._rules.settings, 2 if standing == Standing.ALONE else 1) > now
        if resting or any(job.host is host and not job.suspended for job in self.jobs):
            return None
        url = f"{origin(url)}/robots.txt"
        job = Job(url, Page.routeless(url, host_id, task="witness"), host, robots=True, counts_page=False, witness=True)
        host.last = now
        host.in_flight += ((host_id, job.page.key, False),)
        self.jobs.add(job)
        return job

    def _next_job(self, host: Host, now: float, wall: float, factor: int, budget: bool) -> Job | None:
        settings = self._rules.settings
        if not self._membership.owns(host.position):
            self._drop(host)
            return None
        if host.awaits_robots or len(host.in_flight) >= settings.host_concurrency:
            return None
        if not host.known:
            self._recall_backoff(host)
        turn, entry = self._choose(host, now, budget)
        if entry is None:
            self._rest(host, host.ready_at(settings, 2), now)
            return None
        page = entry.record
        assert isinstance(page, Page)
        host.least = self._rules.least_delay(page.url)
        ready, offered = host.ready_at(settings, factor), not turn.sources
        if self._store.forgotten.covers(page):
            self._store.delete(entry)
            job = None
        else:
            job = self._prepare(host, page, now, wall, offered and bool(page.result and page.result.final))
        if job is None:
            if offered:
                self._rules.hooks.revisits.release(page, spent=False)
            self.schedule.wake(host, now)
            return None
        if (job.robots or ready > now) and not offered and entry.state not in (State.QUEUED, State.SITEMAP):
            self._retry(host, NEVER, page)
        if ready > now:
            self.schedule.wake(host, ready)
            return None
        # While robots.txt is on its way, nothing else is asked of the host.
        host.awaits_robots, host.lane = job.robots, host.lane if job.robots else turn.lane
        return job

    def _choose(self, host: Host, now: float, budget: bool) -> tuple[Turn, Entry | None]:
        """The host's next page, and the turn on which it comes."""
        revisits, queue_asked = self._rules.hooks.revisits, False
        for turn in revisits.turns(host) if revisits.on else (QUEUE,):
            if not turn.sources:
                entry = revisits.offered(host, turn.lane, self._current)
            elif queue_asked:
                continue
            else:
                entry, queue_asked = self._due_retry(host, now) or self._next_queued(host, now, budget, turn), True
            if entry:
                return turn, entry
        return QUEUE, None

    def _rest(self, host: Host, ready: float, now: float) -> None:
        """The host has nothing to fetch at the moment."""
        if host.retries:
            self.schedule.wake(host, host.retries[0][0])
        elif not (host.in_flight or host.host_ids or host.retrying):
            self.working.discard(host)
            until = max([ready, *(attempt.down_until for attempt in (host.attempts or {}).values())])
            if until > now:
                self.schedule.wake(host, until)
            else:
                del self._hosts[host.id]

    def _retry(self, host: Host, at: float, page: Page) -> None:
        if host.retries is None:
            host.retries = []
        heappush(host.retries, (at, page.host_id, page.key))
        self.working.add(host)

    def _due_retry(self, host: Host, now: float) -> Entry | None:
        """Retries go ahead of the queue. They are stored; the host's heap holds the next few, with their times."""
        while host.retrying and not host.retries:
            host_id = host.retrying.pop()
            ahead = (entry for state in AHEAD for entry in self._store.first(host_id, state, 100 + len(host.in_flight)))
            keys = {entry.record.key for entry in ahead} - host.open_keys
            host.retries = [(NEVER, host_id, key) for key in sorted(keys)]
            if keys:
                host.retrying.add(host_id)
        while host.retries and host.retries[0][0] <= now:
            _, host_id, key = heappop(host.retries)
            entry = self._store.get(host_id, key)
            if entry and key not in host.open_keys and self._current(entry).state in (*AHEAD, State.REDIRECT):
                return entry
        if host.retrying and not host.retries:
            self.schedule.wake(host, now)
        return None

    def _next_queued(self, host: Host, now: float, budget: bool, turn: Turn) -> Entry | None:
        """The best page in the queue, unless the host must first go back in line.

        Hosts are ordered by a guess at their next page's rank. The guess is corrected here, when that page is read.
        """
        hooks = self._rules.hooks
        for _ in range(_WORK):
            if not host.host_ids:
                return None
            host_id = host.host_ids.pop()
            if self._is_full(host, host_id) or (entry := self._first(host, host_id, turn)) is None:
                continue
            rank = hooks.strategy.host_rank(host_id, entry.rank)
            host.host_ids.offer(host_id, self._turn_rank(rank))
            if self._turn_rank(rank) > host.host_ids.best:
                continue  # another host that shares the delay may have a better page
            guess, host.rank = host.rank, rank
            if not budget:
                self.schedule.wait_for_budget(host)
                return None
            if rank > guess and not hooks.revisits.has_offers(host) and self.schedule.outranked(host):
                break
            if (current := self._current(entry)).state == entry.state:
                self._store.keep_at_hand(current)
                return entry
        self.schedule.wake(host, now)
        return None

    def _is_full(self, host: Host, host_id: int) -> bool:
        if (limit := self._rules.settings.max_pages_per_host) is None:
            return False
        counting = sum(counts_page for other, _, counts_page in host.in_flight if other == host_id)
        return self._store.counters.get(host_id, COUNTED) + counting >= limit

    def _first(self, host: Host, host_id: int, turn: Turn) -> Entry | None:
        deferred = None
        for state, lowest, below in turn.sources:
            if entries := self._store.ranked(host_id, state, lowest, below, len(host.in_flight) + 1, host.open_keys):
                if entries[0].rank < DEFERRED:
                    return entries[0]
                deferred = entries[0]  # a sitemap may still name better pages
        return deferred

    def _current(self, entry: Entry) -> Entry:
        """The entry with its state brought up to date, in case a setting has just changed."""
        return self.place_again(entry) if self._rules.sweep.busy else entry

    def place_again(self, entry: Entry) -> Entry:
        """Give the entry the state and rank that it should have now."""
        assert isinstance(entry.record, Page)
        state, rank = self._rules.place(entry.record)
        if (state, rank) == (entry.state, entry.rank):
            return entry
        self.placed(entry := self._store.move(entry, state, rank))
        return entry

    def placed(self, entry: Entry) -> None:
        """A page has got a new state or rank."""
        if entry.state in WORK:
            self.notice(entry.record.host_id, entry.state, entry.rank)
        elif self._rules.hooks.revisits.on:
            self._rules.hooks.revisits.placed(entry)

    def _prepare(self, host: Host, page: Page, now: float, wall: float, revisit: bool) -> Job | None:
        """The request that the page needs next; or None, having recorded why it gets none."""
        refuse = self.recorder.refuse_revisit if revisit else self.recorder.refuse
        if is_template(page.key):
            self.recorder.record(
                page, Result(Outcome.FETCHED, final=True, serial=0, node=self._membership.name), None, SPENT, False
            )
            return None
        for before_fetch in () if revisit else self._rules.hooks.before_fetch:
            if refusal := before_fetch(page):
                refuse(page, Outcome.REFUSED, Failure(refusal.message, ErrorCode.REFUSED), int(refusal.reason))
                return None
        base = origin(page.url)
        if down := host.down(base, now):
            refuse(page, Outcome.ADDRESS if down.refused else Outcome.FAILED, down.failure)
            return None
        robots = self._robots.robots(page.host_id, base, now, wall)
        attempt: Attempt | None = host.attempts.get(base) if host.attempts else None
        if robots is None or attempt or page.key == f"{base}/robots.txt":
            return Job(host.attempt(base).url, page, host, robots=True, counts_page=False)
        url = host.spellings.get(page.key, page.url) if host.spellings else page.url
        if rule := robots.rule(url):
            refuse(page, Outcome.ROBOTS, Failure(f"forbidden by robots.txt ({rule[:200]})", ErrorCode.ROBOTS))
        elif (robots.crawl_delay or 0) > max(LONGEST_WAIT, self._rules.settings.delay):
            message = f"robots.txt asks for {robots.crawl_delay:g} s between requests"
            refuse(page, Outcome.FAILED, Failure(message, ErrorCode.CRAWL_DELAY))
        else:
            probe = self._rules.is_probed(page)
            free = revisit or page.counted or page.sitemap or page.task or self._rules.is_requisite(page)
            return Job(
                url,
                page,
                host,
                robots=False,
                counts_page=not (free or probe),
                crawl_delay=robots.crawl_delay or 0.0,
                probe=probe,
                revisit=revisit,
            )
        return None

    # Recording

    def suspend(self, job: Job, at: float) -> None:
        """The job's request failed at this time, but `finish` waits until it is known whether an outage caused that."""
        job.suspended, job.host.last = True, max(job.host.last, at)

    def finish(self, job: Job, answer: Answer | None, now: float) -> None:
        """`answer` is None if the request was called off."""
        host, page, base = job.host, job.page, origin(job.page.url)
        if job.robots and not job.witness:
            host.awaits_robots = False
        if self._store.forgotten.covers(page):
            answer = None
        if answer is None or job.witness or answer.response.code is ErrorCode.WITHDRAWN:
            host.last = now
            if page.result and page.result.redirect and not (job.robots or job.revisit):
                self._retry(host, NEVER, page)  # a second try for the sake of a cookie is not stored
            elif page.result or not job.counts_page:
                self.notice(page.host_id, State.RETRY)
        else:
            if job.robots:
                if self._rules.is_probed(page):  # one try is all that its host gets
                    host.attempt(base).tries = SPENT
                self._robots.answered(host, page.host_id, base, answer)
            else:
                self.recorder.store_answer(job, answer)
            if backoff := adapt(self._store, job, base, answer, self._robots.known(base), self._rules.settings.delay):
                self._put(backoff, None)
        self.jobs.discard(job)
        self.schedule.slots.release(job, now, self._rules.settings.delay)
        if not job.robots and self._rules.hooks.revisits.has_offers(host):
            self._rules.hooks.revisits.release(page, spent=True)
        self.counting -= job.counts_page
        host.in_flight = tuple(other for other in host.in_flight if other[1] != page.key)
        if self._membership.owns(host.position):
            self.notice(page.host_id, State.QUEUED, host.rank)
            # A long rest must not keep the crawl from ending, if the host has nothing more to fetch.
            ready = host.ready_at(self._rules.settings, 1)
            self.schedule.wake(host, now if ready > now + _LONG_REST else ready)
        else:
            self._drop(host)
