"""One node's knowledge of the ring. Heartbeats and the time go in; the view, and what it allows, come out."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from ringcrawl.ring.heartbeat import Heartbeat, Report, Stage, Voters
from ringcrawl.ring.ledger import Ledger
from ringcrawl.ring.liveness import HEARTBEATS_PER_TIMEOUT, Liveness
from ringcrawl.ring.placement import Placement
from ringcrawl.ring.quorum import Quorum, Standing
from ringcrawl.ring.view import Member, MemberState, View

GRACE = 300.0  # seconds before the bodies of a stopped node are copied


class RefusedError(Exception):
    """The ring will not have this node."""

    def __init__(self, cause: str, term: str = "") -> None:
        super().__init__(cause)
        self.term = term  # the one that it disagrees on, if that is why


class Saved(Struct, array_like=True):
    """What must be on disk before a heartbeat that reflects it is sent."""

    table: tuple[Member, ...]
    quorum: Quorum
    ledger: Ledger


class Membership:
    def __init__(
        self,
        me: Member,
        listed: Sequence[Member],
        saved: Saved | None,
        *,
        replicas: int,
        virtual_nodes: int,
        timeout: float,
        now: float,
    ) -> None:
        self.name, self.timeout, self.interval = me.name, timeout, timeout / HEARTBEATS_PER_TIMEOUT
        self.terms: dict[str, str] = {}  # the settings that must be the same on every node
        self._me = me
        self.contacts = {member.address for member in listed}  # these get heartbeats, members or not
        # A node listens before it claims its name, in case the ring has moved on. A new one waits until it hears.
        known = saved is not None or any(member.name == me.name for member in listed)
        self._speak_at = now + timeout / 2 if known else float("inf")
        resumed = saved is not None
        saved = saved or Saved(tuple(listed), Quorum(Voters(0, tuple(m.name for m in listed))), Ledger())
        self.view = View(saved.table, replicas, virtual_nodes)
        self.quorum, self.ledger = saved.quorum, saved.ledger
        self.liveness = Liveness(me.name, timeout, now)
        self.speaking = False  # it has claimed its name, and so takes part as a member
        self.stage = Stage.NEW
        self.heartbeats: dict[str, Heartbeat] = {}  # the latest of each member
        self.owed: set[str] = set()  # addresses that should get a heartbeat soon
        self.disagreements: dict[str, str] = {}
        self.agreed = False  # every member has synced for this view
        self.gained_at = now  # when hosts last moved here
        # The placements since the last agreed view. A host may be fetched if it was this node's in all of them.
        self._tenure: list[Placement] = []
        self._started = self._ticked = now
        # Of its last stall: when that ended, how long it was, and how long the node had run since the one before.
        self.woke_at, self.away_for, self.ran_for = float("-inf"), 0.0, float("inf")
        self._leaving = False  # as it was when it departed
        self._founding = False  # this is the ring's first view, so no host has had an owner
        self._stopped_at: dict[str, float] = {}
        self._rival: tuple[float, int] | None = None  # another node has this name: since when, and its counter
        self._standing = (Standing.MINORITY, now)  # and when to work it out again
        if resumed:
            self.start_if_alone(now)

    def start_if_alone(self, now: float) -> None:
        """For a node that is sure to know of all other members, and so need not listen for them."""
        if not self.speaking and self.view.members.keys() - self.view.removed == {self.name}:
            self._speak(now)

    @property
    def saved(self) -> Saved:
        return Saved(self.view.table, self.quorum, self.ledger)

    @property
    def peers(self) -> list[str]:
        return [name for name in self.view.active if name != self.name]

    @property
    def state(self) -> MemberState:
        return self.view.members[self.name].state if self.speaking else MemberState.DEAD

    # Heartbeats

    def addresses(self) -> set[str]:
        """Where regular heartbeats go. The dead get them too, which is how a partition heals."""
        known = {m.address for m in self.view.table if m.state != MemberState.REMOVED and m.name != self.name}
        return (known | self.contacts) - {self._me.address}

    def heartbeat(self, report: Report, urgent: bool, now: float) -> Heartbeat:
        view, counters = self.view, self.liveness.counters
        if self.speaking:
            self.liveness.advance(view.members[self.name].incarnation, now)
        return Heartbeat(
            sender=self.name,
            address=self._me.address,
            terms=self.terms,
            speaking=self.speaking,
            view=view.id,
            table=view.table,
            counters=tuple(counters.get(name, 0) for name in view.members),
            base=self.quorum.base,
            ledger=self.ledger.stores,
            stage=self.stage,
            urgent=urgent,
            report=report,
        )

    def hear(self, heartbeat: Heartbeat, now: float) -> None:
        self._notice_stall(now)
        if heartbeat.address == self._me.address or not self._agrees_with(heartbeat):
            return
        # A ring that exists has no use for the peers that a newcomer's file lists, and that may never start.
        if not (self.speaking or self.quorum.base.epoch) and heartbeat.base.epoch:
            self._enter(self.view.replaced(heartbeat.table), now)
        if not (heartbeat.speaking or heartbeat.base.epoch) and self.quorum.base.epoch:
            self.owed.add(heartbeat.address)
            return
        self.quorum.adopt(heartbeat.base)
        self.ledger.merge(heartbeat.ledger)
        if heartbeat.view != self.view.id:
            self._enter(self.view.merged(heartbeat.table), now)
        elif heartbeat.table != self.view.table:
            return
        self.liveness.hear(heartbeat, self.view, now)
        self._standing = (Standing.MINORITY, now)
        self._answer_for_name(heartbeat, now)
        if heartbeat.urgent or (heartbeat.view != self.view.id and self.speaking):
            self.owed.add(heartbeat.address)
        if heartbeat.speaking and _counter(heartbeat) >= _counter(self.heartbeats.get(heartbeat.sender, heartbeat)):
            self.heartbeats[heartbeat.sender] = heartbeat

    def _agrees_with(self, heartbeat: Heartbeat) -> bool:
        shared = [] if heartbeat.terms == self.terms else sorted(self.terms.keys() & heartbeat.terms.keys())
        for key in shared:
            if self.terms[key] != heartbeat.terms[key]:
                cause = f"{key} is {self.terms[key]} on {self.name} but {heartbeat.terms[key]} on {heartbeat.sender}"
                if heartbeat.speaking and not self.speaking:
                    raise RefusedError(f"{cause}; it must be the same on every node", key)
                if not heartbeat.speaking and self.speaking:
                    self.owed.add(heartbeat.address)
                self.disagreements[heartbeat.sender] = cause
                return False
        self.disagreements.pop(heartbeat.sender, None)
        return True

    def _answer_for_name(self, heartbeat: Heartbeat, now: float) -> None:
        """Take this node's name if it is free, and refute what is wrongly said of it."""
        entry, me = self.view.members.get(self.name), self._me
        if entry is not None and entry.incarnation and entry.active:
            if self.speaking and (entry.incarnation, entry.store, entry.address) == (
                me.incarnation,
                me.store,
                me.address,
            ):
                return
            # The same store at another address has moved, or is a copy. Only a peer that has heard the name can tell.
            was_heard = _counter(heartbeat, self.name) > 0
            if entry.address != me.address and (entry.store != me.store or self.speaking or self._rival or was_heard):
                self._watch_rival(entry, heartbeat, now)
                return
        if not (self.speaking and me.state >= MemberState.STOPPED):
            self._speak(now)

    def _watch_rival(self, entry: Member, heartbeat: Heartbeat, now: float) -> None:
        """The name is in use at another address: wait for that node to be found dead, or to show that it lives."""
        self.speaking, self.agreed, self._tenure = False, False, []
        counter = _counter(heartbeat, self.name)
        since, highest = self._rival or (now, counter)
        if counter > highest and now - since > self.timeout / 2:
            raise RefusedError(f"a node named {self.name} is already running at {entry.address}")
        self._rival = (since, max(counter, highest))
        if now - since > 2 * self.timeout:
            self._speak(now)

    def _speak(self, now: float) -> None:
        """Begin a new incarnation. It owns nothing until every member has synced with it."""
        entry = self.view.members.get(self.name)
        self._me = replace(self._me, incarnation=(entry.incarnation if entry else 0) + 1)
        self.speaking, self._rival, self._tenure = True, None, []
        self._enter(self.view.merged([self._me]), now)

    def _enter(self, view: View, now: float) -> None:
        if view is self.view:
            return
        for member in view.table:
            before = self.view.members.get(member.name)
            if member == before:
                continue
            if member.active and (before is None or member.incarnation > before.incarnation):
                self.liveness.expect(member.name, now)
            elif member.state == MemberState.STOPPED:
                self.liveness.dismiss(member.name)
                self._stopped_at[member.name] = now
        self.view, self.stage, self.agreed = view, Stage.NEW, False
        self.ledger.enter(view, newcomers=False)
        self._standing = (Standing.MINORITY, now)
        if self._tenure and view.placement is not self._tenure[-1]:
            self._tenure.append(view.placement)
        mine = view.members.get(self.name)
        if mine and mine.state == MemberState.LEAVING and mine.incarnation == self._me.incarnation:
            self._me = replace(self._me, state=MemberState.LEAVING)
        self.owed |= self.addresses()

    # Time

    def _notice_stall(self, now: float) -> None:
        if self._stalled(now):
            self.woke_at, self.away_for, self.ran_for = now, now - self._ticked, self._ticked - self.woke_at
            self.liveness.wake(now)
            if self.speaking and self._me.active:
                self._speak(now)
        self._ticked = now

    def _stalled(self, now: float) -> bool:
        return now - self._ticked > self.timeout / 2

    def tick(self, now: float) -> None:
        self._notice_stall(now)
        if not self.speaking:
            if not self._rival and now >= self._speak_at:
                self._speak(now)
            return
        # A node that hears no majority is the likelier one to be cut off, and accuses nobody.
        if silent := self.silent(now):
            heard = [name for name in self.view.active if self.liveness.silence(name, now) < self.timeout / 2]
            if self.quorum.standing(heard, self.view):
                self._enter(
                    self.view.merged(replace(self.view.members[n], state=MemberState.DEAD) for n in silent), now
                )

    def silent(self, now: float) -> list[str]:
        return [name for name in self.view.active if self.liveness.silence(name, now) >= self.timeout]

    def unheard(self, now: float) -> tuple[str, ...]:
        """Those that cannot reach this node. One that has stepped out learns from this when its link works again."""
        away = (m.name for m in self.view.table if m.away and m.name != self.name)
        return (*self.liveness.unheard(self.view, now), *(n for n in away if not self.liveness.hears(n, now)))

    # Changes on purpose

    def depart(self, state: MemberState, now: float) -> None:
        """Say goodbye, as STOPPED or REMOVED. No request may be open."""
        if self.speaking:
            self._leaving = self._me.state == MemberState.LEAVING
            self._me, self._tenure = replace(self._me, state=state), []
            self._enter(self.view.merged([self._me]), now)

    def come_back(self, now: float) -> None:
        """After it has departed as STOPPED."""
        self._me = replace(self._me, state=MemberState.LEAVING if self._leaving else MemberState.UP)
        self._speak(now)

    def remove(self, name: str, now: float) -> None:
        """Ask a live member to leave, or forget one that is not."""
        member = self.view.members[name]
        live = member.active and name not in self.silent(now)
        self._enter(
            self.view.merged([replace(member, state=MemberState.LEAVING if live else MemberState.REMOVED)]), now
        )
        self.owed.add(member.address)  # one that is only sick exits when it hears this

    def end_grace(self, name: str, now: float) -> None:
        """Have the bodies of a stopped member copied now, as those of a dead one are."""
        if (member := self.view.members[name]).state == MemberState.STOPPED:
            dead = replace(member, incarnation=member.incarnation + 1, state=MemberState.DEAD)
            self._enter(self.view.merged([dead]), now)

    # Progress through a view

    def may_sync(self, now: float) -> bool:
        """This view has a majority, and no absent voter can still believe that it owns a host."""
        if self.state > MemberState.LEAVING or not self.quorum.standing(self.view.active, self.view):
            return False
        return all(self.liveness.silence(name, now) >= self.timeout for name in self.absent())

    def absent(self) -> set[str]:
        return self.quorum.names - {*self.view.active, *self.view.removed}

    def in_grace(self, now: float) -> bool:
        """Only nodes that were stopped a short while ago are missing, so their bodies need no new copy yet."""
        missing = [Ledger.name(key) for key in self.ledger.missing(self.view)]
        if not missing or len(self.view.up) < max(self.view.replicas, len(self.view.active)):
            return False
        return all(
            name in self.view.members
            and self.view.members[name].state == MemberState.STOPPED
            and now - self._stopped_at.get(name, self._started) < GRACE
            for name in missing
        )

    def reach(self, stage: Stage, now: float) -> None:
        """Note this node's stage, and act on the lowest stage that all members have reached."""
        before = self.stage
        self.stage = max(before, stage)
        together = self.quorum.standing(self.view.active, self.view) == Standing.MAJORITY
        if before == Stage.NEW != self.stage:
            self._founding = not self.quorum.base.epoch
            self.ledger.enter(self.view, newcomers=True)
            if together:
                self.quorum.promise(self.view)
        lowest = self.lowest_stage()
        if lowest >= Stage.SYNCED and not self.agreed:
            self.agreed, self._tenure = True, [self.view.placement]
            self.gained_at = float("-inf") if self._founding else now
            if together:
                self.quorum.adopt(Voters(self.view.epoch, self.view.active))
            self._standing = (Standing.MINORITY, now)
        if lowest >= Stage.COPIED and self.stage == Stage.COPIED:
            self.stage = Stage.SETTLED
            self.ledger.settle(self.view)
        if self.stage != before:
            self.owed |= self.addresses()

    def current(self) -> dict[str, Heartbeat]:
        """The other members' latest heartbeats, where they are of this view."""
        return {
            name: heartbeat
            for name in self.peers
            if (heartbeat := self.heartbeats.get(name)) and heartbeat.view == self.view.id
        }

    def lowest_stage(self) -> Stage:
        heartbeats = self.current()
        if len(heartbeats) < len(self.peers):
            return Stage.NEW
        return min([self.stage, *(heartbeat.stage for heartbeat in heartbeats.values())])

    def next_counter(self) -> int:
        """The counter of this node's next heartbeat. Taking it begins a poll of the members; see `answered`."""
        return self.liveness.counters[self.name] + 1

    def answered(self, counter: int) -> bool:
        """Every member's latest heartbeat is of this view, and was made after it had heard `counter`."""
        heartbeats = self.current()
        return len(heartbeats) == len(self.peers) and all(
            _counter(heartbeat, self.name) >= counter for heartbeat in heartbeats.values()
        )

    # Ownership

    def owns(self, position: int) -> bool:
        """The position is this node's, and has been since the members last agreed."""
        for placement in self._tenure:
            if placement.holders(position)[0] != self.name:
                return False
        return bool(self._tenure)

    @property
    def trusted(self) -> bool:
        """The members have agreed on a view since this node last started, stalled or was taken for dead."""
        return bool(self._tenure)

    def standing(self, now: float) -> Standing:
        """Whether enough peers have heard this node lately for it to fetch."""
        if self._stalled(now):
            return Standing.MINORITY
        if now >= self._standing[1]:
            standing = self.quorum.standing(self.liveness.backers(now), self.view)
            self._standing = (standing, self.liveness.next_lapse(now))
        return self._standing[0]

    def lost(self) -> list[str]:
        """The nodes whose stores are missing, if they may have held every copy of some record."""
        return [Ledger.name(key) for key in self.ledger.lost(self.view)]

    def accept_loss(self) -> None:
        self.ledger.cover(self.view)
        self.owed |= self.addresses()

    @property
    def may_delete(self) -> bool:
        """A node that is leaving deletes nothing, since those that stay may be too few for every copy."""
        return self.agreed and self.state == MemberState.UP

    @property
    def copies_as_promised(self) -> bool:
        """Whether this view has enough nodes for as many copies as the ledger says that this node's records have."""
        view = self.view
        return self.agreed and len(view.up or view.active) >= self.ledger.promised(self._me, view)


def _counter(heartbeat: Heartbeat, name: str | None = None) -> int:
    """The counter that a heartbeat gives for a member: by default, its sender."""
    name = name or heartbeat.sender
    for member, counter in zip(heartbeat.table, heartbeat.counters, strict=False):
        if member.name == name:
            return counter
    return 0
