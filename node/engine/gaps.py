"""What may be missing although the ledger has enough stores for every copy: that which never got its second one."""

import json
from collections.abc import Callable

from ringcrawl.node.store.records import LAST_KEY, Store
from ringcrawl.protocol.records import EVERYWHERE, Fact
from ringcrawl.ring.ledger import Ledger, key_of
from ringcrawl.ring.membership import Membership

_ALONE = "alone"  # facts: the store of this key may have been given something while the only other node was away
_UNCOPIED = "uncopied"  # in `meta`: the message of `Gaps.uncopied`
_LACKING = "lacking"  # in `meta`: the counts that it was made from


def _doubts(store: Store) -> list[Fact]:
    entries = store.between(EVERYWHERE, f"{_ALONE} ", f"{_ALONE} {LAST_KEY}", 1000)
    return [fact for entry in entries if isinstance(fact := entry.record, Fact) and fact.value]


def lone_loss(store: Store, present: set[str]) -> str | None:
    """`present` are the keys of the stores that can be read."""
    for fact in _doubts(store):
        if (key := fact.key.partition(" ")[2]) not in present:
            name = Ledger.name(key)
            return (
                f"the crawl may be incomplete: the data of {name} is missing, and {fact.value} was away while it could "
                f"run alone. Unless it returns, give any seeds and settings of that time again, "
                "and run `ringcrawl resume --accept-loss`"
            )
    return None


def stored_uncopied(store: Store) -> str | None:
    return store.meta(_UNCOPIED) or None


class Gaps:
    def __init__(self, store: Store, membership: Membership, put: Callable[[Fact], None]) -> None:
        self._store, self._membership, self._put = store, membership, put
        self._woke_at = membership.woke_at
        self._view: object = None
        self._unseen = self._partners()  # since this node was away
        # By store: its changes that lacked a copy when it went.
        self._stuck: dict[str, int] = json.loads(store.meta(_LACKING) or "{}")
        self._drained = False
        self.uncopied = stored_uncopied(store)

    def _partners(self) -> set[str]:
        membership = self._membership
        names = membership.quorum.names - membership.view.removed
        keys = (key for key, account in membership.ledger.stores.items() if not account.covered)
        is_pair = len(names) == 2 and membership.name in names
        return {key for key in keys if is_pair and Ledger.name(key) in names - {membership.name}}

    def none_ran_alone(self) -> None:
        """The nodes have been started together."""
        self._unseen = set()

    @property
    def present(self) -> set[str]:
        return {key_of(member) for member in self._membership.view.table if member.active}

    @property
    def warning(self) -> str | None:
        """For an export, whichever node it asks."""
        told = (heartbeat.report.uncopied for heartbeat in self._membership.current().values() if not self._drained)
        return lone_loss(self._store, self.present) or self.uncopied or next(filter(None, told), None)

    def follow(self, out: bool) -> None:
        """To be called at each step. `out` says that this node has stepped out."""
        membership = self._membership
        if out or (self._woke_at != membership.woke_at and membership.away_for >= membership.timeout / 2):
            self._unseen |= self._partners()
        self._woke_at = membership.woke_at
        if self._view is not (view := membership.view) and membership.agreed:
            self._view, present = view, self.present
            for key in filter(self._is_gone, self._unseen - present):
                self._set(f"{_ALONE} {key}", membership.name)
            for fact in _doubts(self._store):
                if fact.key.partition(" ")[2] in present:
                    self._set(fact.key, "")
            self._unseen = set()

    def _is_gone(self, key: str) -> bool:
        """And has not handed its data over to a third node."""
        view, account = self._membership.view, self._membership.ledger.stores[key]
        return not (account.covered and Ledger.name(key) in view.removed and len(view.active) > 1)

    def note_uncopied(self, now: float, drained: bool) -> None:
        """What a lost node alone had is fetched again, so the gap has closed once the queue is `drained`."""
        membership, self._drained = self._membership, drained
        gone = {*membership.silent(now), *(member.name for member in membership.view.table if not member.active)}
        for name, heartbeat in membership.heartbeats.items():
            stuck, entry = heartbeat.report.figures.get("stuck", 0), next(m for m in heartbeat.table if m.name == name)
            key = key_of(entry)
            if name not in gone and entry.active:
                self._stuck[key] = stuck
        present = {key for key in self.present if Ledger.name(key) not in gone}
        if drained:
            self._stuck = {key: stuck for key, stuck in self._stuck.items() if key in present}
        lacking, message = {key: stuck for key, stuck in self._stuck.items() if stuck and key not in present}, None
        if lacking:
            names = ", ".join(sorted(set(map(Ledger.name, lacking))))
            message = (
                f"the export may lack pages: {names} went with {sum(lacking.values()):,} changes "
                "that had no copy. Those pages are fetched again as the crawl goes on"
            )
        if message != self.uncopied:
            self.uncopied = message
            self._store.set_meta(_UNCOPIED, message or "")
            self._store.set_meta(_LACKING, json.dumps(lacking))

    def accept(self) -> None:
        self._stuck.clear()
        self.uncopied = None
        self._store.set_meta(_UNCOPIED, "")
        self._store.set_meta(_LACKING, "")
        for fact in _doubts(self._store):
            self._set(fact.key, "")

    def _set(self, key: str, value: str) -> None:
        old = self._store.fact(EVERYWHERE, key)
        self._put(Fact(key, EVERYWHERE, old.serial + 1 if old else 0, value))
