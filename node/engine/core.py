"""A node without its I/O. Messages, answers and the time go in; requests to make and messages to send come out.

`step` is the only source of messages, and commits before it returns them, so
nothing is ever said that a crash could take back.
"""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any

import msgspec

from ringcrawl.node.common import registry
from ringcrawl.node.common.states import State
from ringcrawl.node.config.settings import SHARED, ClusterSettings, CrawlSettings
from ringcrawl.node.engine.gaps import Gaps
from ringcrawl.node.engine.handover import Handover
from ringcrawl.node.engine.pulse import Pulse, news
from ringcrawl.node.engine.reporter import Reporter
from ringcrawl.node.engine.upkeep import Upkeep
from ringcrawl.node.frontier.expander import Expander
from ringcrawl.node.frontier.frontier import Frontier, Job
from ringcrawl.node.frontier.rules import Rules
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.store.forgotten import FORGET
from ringcrawl.node.store.records import Store
from ringcrawl.node.store.schema import COUNTED
from ringcrawl.node.sync.outbox import Outbox
from ringcrawl.node.sync.repair import Pass
from ringcrawl.protocol.messages import Ack, Batch
from ringcrawl.protocol.records import Body, Fact, Record
from ringcrawl.ring.budget import Budget
from ringcrawl.ring.ending import Ending
from ringcrawl.ring.health import Health
from ringcrawl.ring.heartbeat import Heartbeat, Report, Stage
from ringcrawl.ring.membership import Membership, Saved
from ringcrawl.ring.quorum import Standing
from ringcrawl.ring.view import Member, MemberState

STEP = 0.04  # seconds between steps while there is work, so that commits are grouped
LONG_STEP = 0.1  # see `Core.pause`
COMMIT = 0.25  # seconds between commits when nobody is waiting for one
_SWEEP = 2000  # pages whose state is checked in one step, after a change of settings
_MANY_CHANGES = 100  # with this many changes to send, a step does not wait for `LONG_STEP`

Outgoing = list[tuple[str, Heartbeat | Batch | Ack]]


class Core:
    def __init__(
        self,
        store: Store,
        me: Member,
        listed: list[Member],
        cluster: ClusterSettings,
        now: float,
        wall: float = 0.0,
        files: dict[str, str] | None = None,
    ) -> None:
        self.store, self.cluster = store, cluster
        self._saved: bytes = store.meta("membership") or b""
        self.membership = membership = Membership(
            me,
            listed,
            msgspec.json.decode(self._saved, type=Saved) if self._saved else None,
            replicas=cluster.replicas,
            virtual_nodes=cluster.virtual_nodes,
            timeout=cluster.failure_timeout,
            now=now,
        )
        self._terms = {key: str(getattr(cluster, key)) for key in cluster.__struct_fields__ if key != "secret"}
        self.rules = Rules(store, cluster.key, files)
        self._terms |= {"plug-ins": registry.packages(), **registry.digests(self.rules.settings)}
        membership.terms = self._terms
        # `rules.now` starts from the wall clock, but never goes back and never jumps.
        self.rules.now = max(self.rules.now, wall or now)
        self._clock_offset = self.rules.now - now
        self.outbox = Outbox(store, me.name, membership.view)
        self.budget = Budget(membership)
        self.ending = Ending(membership)
        self.frontier = Frontier(store, self.rules, membership, self.budget, self.put)
        self.expander = Expander(store, self.outbox, me.name, self.rules, self.put)
        self.upkeep = Upkeep(store, self.rules, self.outbox, me.name, self.put)
        context = self.rules.context
        context.membership, context.put, context.rerank = membership, self.put, self.frontier.place_again
        context.wake = partial(self.frontier.notice, state=State.RETRY)
        self.reporter = Reporter(self.rules, self.membership, self.frontier, self.outbox, self.poll_members, now)
        self.health, self.gaps = Health(membership), Gaps(store, membership, self.put)
        self._handover, self._pulse = Handover(membership, self.frontier, self.outbox), Pulse(membership)
        self.halt: str | None = None  # why this node fetches nothing and takes no pages
        self.outage: str | None = None  # why it waits for its own network
        self.warning: str | None = None  # why its requests may be failing, although it does not wait
        self.stopping = False
        self.keep_until = now  # an export is reading, so nothing is deleted
        self.due = now  # when `step` should next be called
        self._acks: list[tuple[str, Ack]] = []
        self._view: object = None
        self._ranges: list[tuple[int, int]] = []
        self._loaded: object = None
        self._sequence = 0  # the outbox's sequence number at the last step
        self._stepped = self._committed = float("-inf")
        self._ticking = self._following_up = False  # some hook has more to do
        self._ended: bool | None = None

    # Records

    def put(self, record: Record, body: Body | None = None) -> None:
        """Store a change that this node has made, and queue it for the record's holders."""
        if (admitted := self.store.forgotten.admit(record)) and (merged := self._merge(admitted, body)):
            self.outbox.add(merged)

    def _merge(self, record: Record, body: Body | None) -> Record | None:
        if (entry := self.store.merge(record, body, self.rules.place)) is None:
            return None
        record = entry.record
        if isinstance(record, Fact):
            self.rules.learn(record)
            if record.key.startswith(FORGET):
                self.expander.start_afresh()
        else:
            self.frontier.placed(entry)
            self.expander.notice(record)
            for on_page in self.rules.hooks.on_page:
                on_page(record)
        return record

    def add_seeds(self, seeds: Iterable[tuple[str, bool]]) -> None:
        for url, guessed in seeds:
            for record in self.rules.scope.seeded_anew(url, guessed, self.cluster.key):
                self.put(record)

    def configure(self, values: dict[str, Any]) -> None:
        for fact in self.rules.changes(values):
            self.put(fact)

    def propose(self, settings: CrawlSettings) -> None:
        """Offer settings to a ring that has none. Any that it has will win, and founders must offer the same."""
        values = {name: getattr(settings, name) for name in SHARED if self.rules.serial(name) is None}
        for name, value in values.items():
            self.put(self.rules.fact(name, value, 0))
        if not self.membership.quorum.base.epoch:
            self.membership.terms = self._terms | {name: ascii(value)[:200] for name, value in values.items()}

    def is_safe(self, sequence: int) -> bool:
        """Every change up to this sequence number of the outbox is on all its holders."""
        membership = self.membership
        return membership.stage >= Stage.SYNCED and self._view is membership.view and self.outbox.reached(sequence)

    # Input

    def poke(self) -> None:
        self.due = min(self.due, self._stepped + self.pause)

    @property
    def pause(self) -> float:
        """Seconds between steps. In a ring each step costs a commit, so a steady crawl lets a few results gather."""
        membership, frontier = self.membership, self.frontier
        settled = (
            membership.agreed and membership.stage == Stage.SETTLED and not (membership.owed or self._pulse.urgent)
        )
        flowing = frontier.jobs and not (frontier.schedule.waits_for_budget or self._discovering)
        return LONG_STEP if settled and flowing and self.outbox.sequence - self._sequence < _MANY_CHANGES else STEP

    def receive(self, message: Heartbeat | Batch | Ack, now: float) -> None:
        self.rules.now = now + self._clock_offset
        if isinstance(message, Heartbeat):
            before = self.membership.heartbeats.get(message.sender)
            self.membership.hear(message, now)
            self._follow_view()
            if self.membership.owed or before is None or news(before) != news(message) or not self.ending.ended:
                self.poke()
            return
        self.poke()
        view = self.membership.view
        if isinstance(message, Ack):
            self.outbox.acknowledge(message, self.membership.may_delete)
        elif message.view == view.id and message.sender in view.members:
            self._accept(message)

    def _accept(self, batch: Batch) -> None:
        # A halted node still compares digests and learns facts, so that it can be removed.
        if self.halt and not all(isinstance(record, Fact) for record in batch.records):
            return
        ack = self.outbox.accept(batch, self._merge)
        self._acks.append((self.membership.view.members[batch.sender].address, ack))

    # Fetching

    def fetching(self, now: float) -> bool:
        blocked = self.halt or self.outage or self.outbox.full or self._discovering or self.upkeep.purge.of_all
        return not blocked and self.may_request(now)

    def may_request(self, now: float) -> bool:
        held = self.rules.paused or self.stopping or self.health.stepping_out
        return not held and self.membership.standing(now) != Standing.MINORITY

    def take_witness_job(self, host_id: int, url: str, now: float) -> Job | None:
        """A request that tests whether an outage is over. Unlike `take`, this gives a job during one."""
        standing = self.membership.standing(now)
        return self.frontier.take_witness_job(host_id, url, now, standing) if self.may_request(now) else None

    def take(self, now: float, wall: float) -> Job | None:
        if not self.fetching(now):
            return None
        changes, waits_for_budget = self.store.changes, self.frontier.schedule.waits_for_budget
        if self.rules.hooks.revisits.on:
            self.rules.now = now + self._clock_offset
            self.due = min(self.due, max(self.rules.hooks.revisits.offer() - self._clock_offset, self._stepped + STEP))
        job = self.frontier.take(now, wall, self.membership.standing(now))
        if job is None and (
            changes != self.store.changes
            or waits_for_budget != self.frontier.schedule.waits_for_budget
            or not self._pulse.quiet
        ):
            self.poke()
        return job

    def cleared(self, job: Job, now: float) -> bool:
        """Whether the job's request may still be sent. To be asked just before it leaves."""
        wanted = job.witness or not (self.outage or self.store.forgotten.covers(job.page))
        return wanted and self.membership.owns(job.host.position) and self.may_request(now)

    def called_off(self, now: float) -> Collection[Job]:
        """The open requests that must be dropped."""
        membership = self.membership
        if not membership.trusted or self.health.stepping_out or membership.standing(now) == Standing.MINORITY:
            # Other nodes may be about to take this node's hosts without waiting for it.
            return self.frontier.jobs
        return self._handover.called_off()

    def finish(self, job: Job, answer: Answer | None, now: float) -> None:
        self.rules.now = now + self._clock_offset
        self.frontier.finish(job, answer, now)
        self._discover()
        self.poke()

    def _discover(self) -> None:
        self.expander.expand()
        self._following_up = not self.upkeep.purge.busy and _any_of(self.rules.hooks.follow_up)

    @property
    def _discovering(self) -> bool:
        """Fetching waits, so that the next page is chosen from all the URLs that the last one revealed."""
        return self.expander.busy or self._following_up

    # Stepping

    def step(self, now: float) -> Outgoing:
        """Do a slice of each kind of work, commit it, and only then hand out the messages that tell of it."""
        membership = self.membership
        self._stepped, self.rules.now = now, now + self._clock_offset
        membership.tick(now)
        self._mind_health(now)
        self._follow_view()
        self.upkeep.step(now)
        self._work_on_records()
        may_sync, grace = membership.may_sync(now), membership.in_grace(now)
        ready = list(membership.current()) if membership.state <= MemberState.LEAVING else []
        out = self._copies(ready, now, 0 if not may_sync else Pass.BODIES if grace else len(Pass))
        membership.reach(self._handover.stage() if may_sync else Stage.NEW, now)
        self._take_up_work()
        self.gaps.follow(self.health.out)
        tidying = membership.may_delete and now >= self.keep_until and self.outbox.tidy()
        self._update_budget(now)
        if membership.state == MemberState.LEAVING and self._has_handed_over(now):
            membership.depart(MemberState.REMOVED, now)
        out += self._heartbeats(now, grace)
        if out or now >= self._committed + COMMIT or self.upkeep.busy:
            self.commit(now)
            self.upkeep.after_commit(now)
        self._plan_next_step(now, ready, tidying or self.upkeep.busy or (self.expander.may_record and may_sync))
        return out

    def _mind_health(self, now: float) -> None:
        if not self.stopping:
            self.health.observe(self.halt or self.outage or "", now)
            if self.health.stepping_out and not self.frontier.jobs:
                self.health.step_out(now)

    def _work_on_records(self) -> None:
        for entry in self.rules.sweep.advance(_SWEEP):
            self.frontier.placed(entry)
        self._discover()
        held_up = self.halt or self.upkeep.purge.busy
        self._ticking = self.membership.agreed and not held_up and _any_of(self.rules.hooks.tick)
        if self.membership.copies_as_promised:
            self.expander.record()

    def _copies(self, ready: list[str], now: float, passes: int) -> Outgoing:
        """The batches and acknowledgements to send. `passes` is how many passes of repair may be begun."""
        members, acks, self._acks = self.membership.view.members, self._acks, []
        return [*((members[peer].address, batch) for peer, batch in self.outbox.batches(ready, now, passes)), *acks]

    def _plan_next_step(self, now: float, ready: list[str], busy: bool) -> None:
        """Soon if work is left; else for the next heartbeat, commit or resend."""
        streams = [self.outbox.streams[peer] for peer in ready]
        busy = busy or self._ticking or self._discovering or self.rules.sweep.busy or bool(self.membership.owed)
        busy = busy or any(stream.idle and (stream.repairing or stream.queue) for stream in streams)
        due = min(
            now if busy else self._pulse.due,
            self._committed + COMMIT if self.store.db.in_transaction else float("inf"),
            *(stream.resend_at for stream in streams if not stream.idle),
        )
        self.due, self._sequence = max(due, now + STEP), self.outbox.sequence

    def commit(self, now: float) -> None:
        saved = msgspec.json.encode(self.membership.saved)
        if saved != self._saved and self.membership.speaking:
            self.store.set_meta("membership", saved)
            self._saved = saved
        if self._ended != self.ending.ended and not self.stopping:
            self._ended = self.ending.ended
            self.store.set_meta("ended", self._ended)
            if self._ended:
                self.rules.hooks.revisits.on_end()
        self.rules.sweep.save()
        if self.store.db.in_transaction:
            self.store.set_meta("fetched", self.frontier.fetched)
            if self.rules.hooks.revisits.on:
                self.store.set_meta("clock", self.rules.now)
            self.store.commit()
        self._committed = now

    def _follow_view(self) -> None:
        view, name = self.membership.view, self.membership.name
        if self._view is view:
            return
        self._view = view
        self._handover.begin()
        self.outbox.enter(view)
        self._ranges = list(view.placement.ranges(name))
        self.store.counters.own(self._ranges, lambda position: view.placement.owner(position) == name)
        self.frontier.release()

    def _has_handed_over(self, now: float) -> bool:
        # The others must have noted that its data has been copied, or they would count its going as a loss.
        settled = self.membership.lowest_stage() == Stage.SETTLED and bool(self.membership.view.up)
        return settled and not self.outbox.backlog and self.expander.quiet and now >= self.keep_until

    def _take_up_work(self) -> None:
        membership, rules = self.membership, self.rules
        if not membership.agreed or self._loaded == (membership.view, rules.generation):
            return
        membership.terms = self._terms
        self.configure({name: getattr(rules.settings, name) for name in SHARED if rules.serial(name) == 0})
        self._loaded = (membership.view, rules.generation)
        self.frontier.load(self._ranges)
        self.expander.reload()
        for reload in rules.hooks.reload:
            reload()

    def _update_budget(self, now: float) -> None:
        frontier, owned = self.frontier, self.store.counters.owned
        self.reporter.sample(now)
        # A node asks for what its waiting hosts need, and for about as much again as it has lately used.
        lately = self.reporter.lately_begun if frontier.working else 0
        wanted = 0 if self.rules.paused or self.halt or self.outage else frontier.schedule.waits_for_budget + lately
        limit, serial = self.rules.settings.max_pages, self.rules.serial("max_pages") or 0
        self.budget.update(limit, serial, owned[COUNTED], frontier.counting, wanted)

    def _heartbeats(self, now: float, grace: bool) -> Outgoing:
        membership = self.membership
        quiet = self._is_quiet(grace)
        changes = self.store.changes + self.rules.generation
        polling = self.ending.observe(Report(quiet and not self.rules.hooks.revisits.endless, changes))
        if polling and self.ending.poll > membership.liveness.counters[membership.name]:
            self._pulse.urgent = True
        if not (addresses := self._pulse.addresses(quiet, now)):
            return []
        figures = self.reporter.figures(now)
        self.gaps.note_uncopied(now, self.ending.ended or self.reporter.is_drained(figures))
        report = Report(
            quiet=quiet,
            changes=changes,
            claim=self.budget.claim,
            grants=self.budget.grants,
            figures=figures,
            waiting=self.waiting(now),
            sick=ascii(self.health.cause)[1:-1][:300],
            unheard=membership.unheard(now),
            resolved=self.reporter.resolved,
            uncopied=(self.gaps.uncopied or "")[:300],
        )
        return [*self._pulse.send(report, addresses, now)]

    def waiting(self, now: float) -> tuple[str, ...]:
        """What holds this node up, for `status`."""
        return self.reporter.waiting(now, (self.halt, self.outage, self.warning))

    def poll_members(self) -> int:
        """Ask every member for a fresh heartbeat. See `Membership.answered`."""
        self._pulse.urgent = True
        self.poke()
        return self.membership.next_counter()

    def _is_quiet(self, grace: bool) -> bool:
        membership = self.membership
        return (
            self._loaded == (membership.view, self.rules.generation)
            and membership.stage >= (Stage.SYNCED if grace else Stage.SETTLED)
            and not (self.rules.sweep.busy or self.outbox.backlog or self.outbox.behind(Pass.HELD))
            and not (self.expander.bodiless and membership.stage < Stage.SETTLED)
            and not (self._ticking or self._following_up or self.store.counters.owned[State.STALE])
            and not (self.upkeep.purge.busy or self.upkeep.mending)
            and self.expander.quiet
            and self.frontier.quiet
        )


def _any_of(hooks: list[Callable[[], bool]]) -> bool:
    """Like `any`, but every hook is called."""
    return sum(hook() for hook in hooks) > 0
