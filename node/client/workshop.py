"""The stores of a stopped crawl, opened for upkeep. They do it as their nodes would, and pass each other batches."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Self

from ringcrawl.node.client.pages import Source
from ringcrawl.node.client.stopped import Stopped, store_paths
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.engine.upkeep import Upkeep
from ringcrawl.node.frontier.rules import Rules
from ringcrawl.node.store import reader
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.folder import STORE, lock
from ringcrawl.node.store.records import Store
from ringcrawl.node.store.salvage import is_sound, salvage
from ringcrawl.node.sync.outbox import Outbox
from ringcrawl.node.sync.repair import Pass
from ringcrawl.protocol import messages as m
from ringcrawl.protocol.records import Body, Fact, Record
from ringcrawl.ring.view import View


class _Node:
    def __init__(self, name: str, store: Store, view: View, key: str) -> None:
        self.store, self.rules, self.outbox = store, Rules(store, key), Outbox(store, name, view)
        self.upkeep = Upkeep(store, self.rules, self.outbox, name, self.put)

    def merge(self, record: Record, body: Body | None) -> None:
        if (entry := self.store.merge(record, body, self.rules.place)) and isinstance(entry.record, Fact):
            self.rules.learn(entry.record)

    def put(self, record: Record) -> None:
        """Each holder is asked to do the same, so nothing needs to be sent."""
        if admitted := self.store.forgotten.admit(record):
            self.merge(admitted, None)
            self.store.set_meta("ended", False)

    def commit(self) -> None:
        self.rules.sweep.save()
        self.store.commit()


class Workshop:
    """With `on_salvage`, each file's structure is checked first, and that is told of those which were rebuilt."""

    def __init__(self, folder: Path, on_salvage: Callable[[Path, int], object] | None = None) -> None:
        with ExitStack() as stack:
            paths = store_paths(folder)
            for each in {folder, *(path.parent for path in paths)} if paths else ():
                stack.enter_context(lock(each))
            for path in paths:
                if on_salvage and not is_sound(path):
                    on_salvage(path, salvage(path))
            with Stopped(folder) as crawl:
                self._info, self.folders = crawl.info(), crawl.folders
            info = self._info
            view = View(info.table, info.replicas, info.virtual_nodes)
            self._nodes = {
                name: _Node(name, Store(stack.enter_context(closing(connect(path / STORE)))), view, info.key)
                for name, path in self.folders.items()
            }
            self._exits = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def info(self) -> m.RingInfo:
        return self._info

    def sources(self, info: m.RingInfo) -> dict[str, Source]:
        return {name: partial(reader.read, node.store, with_content=bool) for name, node in self._nodes.items()}

    def forget(self, request: m.Forget) -> None:
        if self._info.missing:
            raise RingcrawlError("some of this ring's stores are elsewhere; start it, and name it with --config FILE")
        nodes = self._nodes.values()
        known = [order for node in nodes for order in node.store.forgotten.log]
        for node in nodes:
            for order in known:
                node.merge(order, None)
            node.upkeep.check_order(request)
        for node in nodes:
            ended = node.store.meta("ended")
            node.upkeep.forget(request)
            node.store.set_meta("ended", ended or False)
            node.commit()

    def tend(self, request: m.Tend) -> dict[str, m.Tended]:
        """Each call does a step of the work."""
        now = time.monotonic()
        for node in self._nodes.values():
            node.upkeep.step(now)
            for peer, batch in node.outbox.batches([*node.outbox.streams] if request.run else [], now, len(Pass)):
                other = self._nodes[peer]
                node.outbox.acknowledge(other.outbox.accept(batch, other.merge), may_delete=False)
        answers = {name: node.upkeep.tend(request) for name, node in self._nodes.items()}
        for node in self._nodes.values():
            node.commit()
            node.upkeep.after_commit(now)
        return answers
