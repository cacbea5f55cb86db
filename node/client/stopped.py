"""A crawl read straight from its data folder, which needs no running node."""

import heapq
import itertools
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack, closing
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.states import FETCHED, State
from ringcrawl.node.common.tasks import seeds_in
from ringcrawl.node.config.seed_order import in_order
from ringcrawl.node.config.settings import SHARED, ClusterSettings
from ringcrawl.node.engine.gaps import lone_loss, stored_uncopied
from ringcrawl.node.frontier.rules import Rules
from ringcrawl.node.frontier.scope import Scope
from ringcrawl.node.frontier.shared_settings import SharedSettings
from ringcrawl.node.store import reader
from ringcrawl.node.store.browse import browse
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.counters import named
from ringcrawl.node.store.damage import DamagedStoreError, advice, is_corruption
from ringcrawl.node.store.folder import STORE, in_use, lock
from ringcrawl.node.store.records import Store
from ringcrawl.node.store.survey import survey
from ringcrawl.protocol import messages as m
from ringcrawl.protocol.browse import Browse, Browsed
from ringcrawl.protocol.records import HOST_BITS, Fact
from ringcrawl.protocol.survey import Survey, Surveyed
from ringcrawl.ring.ledger import Ledger, incomplete
from ringcrawl.ring.membership import Saved
from ringcrawl.ring.view import MemberState, View

T = TypeVar("T")

ON_DISK = "a node is running on this folder; reach its ring with --config FILE"


class NoCrawlError(RingcrawlError):
    pass


def store_paths(folder: Path) -> list[Path]:
    """The store of one node's folder, or those of the nodes' folders in it."""
    return [folder / STORE] if (folder / STORE).is_file() else sorted(folder.glob(f"*/{STORE}"))


def next_refresh_pass(paths: Iterable[Path]) -> int:
    """The number of a refresh that was interrupted, or else a new one."""
    passes, ended = [(0, False)], set()
    for path in paths:
        with closing(connect(path, readonly=True)) as db:
            values = SharedSettings(store := Store(db), {}).values
            passes.append((values.get("lap", 0), values.get("refreshing", False)))
            ended.add(store.meta("lap ended"))
    number, refreshing = max(passes)
    return number if refreshing and number not in ended else number + 1


class Stopped:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._kept: dict[object, Any] = {}
        self._exits = ExitStack()
        paths = store_paths(folder)
        stores = [Store(connect(path, readonly=True)) for path in paths]
        for store in stores:
            store.db.execute("BEGIN")  # so that all reading is of one moment
        self._stores: dict[str, Store] = {store.meta("name"): store for store in stores if store.meta("membership")}
        folders = {store.meta("name"): path.parent for path, store in zip(paths, stores, strict=True)}
        self.folders = {name: folders[name] for name in self._stores}
        if not self._stores:
            raise NoCrawlError(f"there is no crawl in {folder}; name one with --data DIR or --config FILE")
        if len({store.meta("ring") for store in self._stores.values()}) > 1:
            raise RingcrawlError(f"{folder} holds the nodes of more than one ring; name one node's folder with --data")
        saved = {name: msgspec.json.decode(s.meta("membership"), type=Saved) for name, s in self._stores.items()}
        latest = max(saved, key=lambda name: saved[name].quorum.base.epoch)
        self._cluster = msgspec.json.decode(self._stores[latest].meta("cluster"), type=ClusterSettings)
        self.rules = Rules(self._stores[latest], self._cluster.key)
        view, self._ledger = View((), self._cluster.replicas, self._cluster.virtual_nodes), saved[latest].ledger
        for other in saved.values():
            view = view.merged(other.table)
            self._ledger.merge(other.ledger.stores)
        # The ring is shown as it would be if the nodes that are here were started.
        self._view = View(
            (
                msgspec.structs.replace(x, state=MemberState.UP if x.name in self._stores else MemberState.DEAD)
                for x in view.table
                if x.state != MemberState.REMOVED
            ),
            self._cluster.replicas,
            self._cluster.virtual_nodes,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()
        for store in self._stores.values():
            store.db.close()

    def running(self) -> bool:
        """Whether a node has one of the stores open after all."""
        return any(map(in_use, self.folders.values()))

    def seeded(self) -> bool:
        return any(Scope(store).seeded() for store in self._stores.values())

    def seed(self, seeds: Iterable[tuple[str, bool]]) -> int:
        """Every store gets them; those that should not hold them hand them over when they are started."""
        with ExitStack() as stack:
            paths = store_paths(self.folder)
            for folder in {self.folder, *(path.parent for path in paths)}:
                stack.enter_context(lock(folder))
            stores = [Store(stack.enter_context(closing(connect(path)))) for path in paths]
            rules, count = [Rules(store, self._cluster.key) for store in stores], 0
            for url, guessed in in_order(seeds, lambda: self.rules.settings.max_pages):
                count += seeds_in(url)
                for record in rules[0].scope.seeded_anew(url, guessed, self._cluster.key):
                    for store, own in zip(stores, rules, strict=True):
                        made = store.forgotten.admit(record)
                        if made and store.merge(made, None, own.place) and isinstance(record, Fact):
                            own.learn(record)
            for store, own in zip(stores, rules, strict=True):
                own.sweep.save()
                store.set_meta("ended", False)
                store.commit()
        return count

    def info(self) -> m.RingInfo:
        view, ledger, cluster = self._view, self._ledger, self._cluster
        settings = {name: getattr(self.rules.settings, name) for name in SHARED}
        shape = cluster.replicas, cluster.virtual_nodes, cluster.key
        members = view.id, view.table, list[str](), ledger.missing(view), ledger.copies(view)
        uncopied = stored_uncopied(self.rules.context.store) if ledger.missing(view) else None
        return m.RingInfo(
            "", *members, *shape, settings, bool(self.rules.scope.logins), gap=self._lone_loss or uncopied
        )

    @property
    def _lone_loss(self) -> str | None:
        present = {f"{name} {store.meta('id')}" for name, store in self._stores.items()}
        return lone_loss(self.rules.context.store, present)

    def count(self, host_ids: Iterable[int], states: Iterable[State]) -> int:
        """The URLs of these hosts that are in these states."""
        stores = self._stores.values()
        return sum(max(store.counters.get(*each) for store in stores) for each in itertools.product(host_ids, states))

    def keep(self, make: Callable[["Stopped"], AbstractContextManager[T]]) -> T:
        """What `make` gives. It is made once, and closed with this crawl."""
        if make not in self._kept:
            self._kept[make] = self._exits.enter_context(make(self))
        kept: T = self._kept[make]
        return kept

    def surveys(self, request: Survey, seconds: float) -> dict[str, Surveyed]:
        return {name: survey(store, request, partial(self._leads, name)) for name, store in self._stores.items()}

    def browsers(self, info: m.RingInfo) -> dict[str, Callable[[Browse], Browsed]]:
        return {name: partial(browse, store, owns=partial(self._leads, name)) for name, store in self._stores.items()}

    def _leads(self, name: str, host_id: int) -> bool:
        """Whether its copy of the host has come furthest. The owner's has not, if it was down before the others."""
        stores = self._stores
        return len(stores) == 1 or name == max(
            stores, key=lambda each: (_progress(stores[each].counters.row(host_id)), self._owns(each, host_id))
        )

    def _owns(self, name: str, host_id: int) -> bool:
        return self._view.placement.owner(host_id >> HOST_BITS) == name

    def sources(self, info: m.RingInfo) -> dict[str, Callable[[m.Read], m.Rows]]:
        return {name: partial(self._read, name) for name in self._stores}

    def _read(self, name: str, request: m.Read) -> m.Rows:
        try:
            return reader.read(self._stores[name], request, partial(self._owns, name))
        except sqlite3.Error as error:
            if not is_corruption(error):
                raise
            raise DamagedStoreError(f"cannot read {self.folders[name]}: {error}{advice(error, self.folder)}") from None

    @property
    def behind(self) -> set[str]:
        """The nodes that were away when something was forgotten, and so may still hold it."""
        latest = max(store.forgotten.mark for store in self._stores.values())
        return {name for name, store in self._stores.items() if store.forgotten.mark < latest}

    def status(self, hold: float = 0) -> m.Status:
        stores, placement = self._stores, self._view.placement
        owned, reasons = {name: [0] * len(State) for name in self._view.up}, Counter[int]()
        copies = (zip(store.counters.counts(), itertools.repeat(store)) for store in stores.values())
        for host_id, group in itertools.groupby(heapq.merge(*copies, key=itemgetter(0)), lambda copy: copy[0][0]):
            if owned:  # the folder of a node that was removed has no member
                owner = placement.owner(max(host_id, 0) >> HOST_BITS)
                (_, *row), store = max(group, key=lambda copy: _progress(copy[0]))
                owned[owner] = [*map(sum, zip(owned[owner], row, strict=True))]
                reasons.update(store.counters.reasons(host_id) if row[State.PLUGIN] else {})
        totals = Counter({state: sum(own[state] for own in owned.values()) for state in range(State.PLUGIN)})
        counts = named(totals + reasons)
        nodes = [self._node(name, own) for name, own in owned.items()]
        missing = [Ledger.name(key) for key in self._ledger.missing(self._view)]
        lost = incomplete(missing, self._ledger.copies(self._view)) if self._ledger.lost(self._view) else None
        ended = any(stores[name].meta("ended") for name in self._view.active)
        waiting = [] if ended else [ON_DISK if self.running() else "no node is running; start the crawl again to go on"]
        return m.Status(counts, nodes, not missing, self.rules.paused, ended, waiting, lost or self._lone_loss)

    def _node(self, name: str, owned: list[int]) -> m.NodeStatus:
        return m.NodeStatus(
            name,
            self._view.members[name].address,
            "running" if in_use(self.folders[name]) else "stopped",
            self._view.placement.share(name),
            fetched=self._stores[name].meta("fetched") or 0,
            queued=owned[State.QUEUED],
            errors=owned[State.FAILED] + owned[State.DEAD],
            active=0,
            rate=0.0,
            backlog=0,
            dropped=0,
            zone=self._view.members[name].zone,
            holds=self._view.placement.held[name],
        )


def _progress(row: tuple[int, ...]) -> tuple[int, int]:
    """Of a host's copies, the one that has come furthest counts."""
    return sum(row[1 + state] for state in (*FETCHED, State.DEAD, State.FAILED)), sum(row[1:])
