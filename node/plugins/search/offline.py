"""A stopped crawl, searched in this process."""

import os
import shutil
import tempfile
from collections.abc import Collection
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from ringcrawl.node.client.local import cores
from ringcrawl.node.client.stopped import Stopped
from ringcrawl.node.common.registry import own
from ringcrawl.node.plugins.search import SearchSettings, calls
from ringcrawl.node.plugins.search.coordinator import Coordinator
from ringcrawl.node.plugins.search.files import FOLDER
from ringcrawl.node.plugins.search.ring import Situation
from ringcrawl.node.plugins.search.shard import Shard
from ringcrawl.node.store.folder import STORE
from ringcrawl.protocol import messages as m
from ringcrawl.ring.ledger import Ledger


class Offline:
    def __init__(self, crawl: Stopped) -> None:
        self._crawl, self._info, self._exits = crawl, crawl.info(), ExitStack()
        self._shards: dict[str, Shard] = {}
        self._model = own(crawl.rules.settings, SearchSettings).model
        self._workers = -(-cores() // len(crawl.folders)) if cores() > 1 else 0
        self._behind = crawl.behind  # the copies on the others stand in for these
        for name, folder in crawl.folders.items():
            if name in self._behind:
                continue
            shard = Shard(name, folder / STORE, self._writable(folder / FOLDER), self)
            self._shards[name] = self._exits.enter_context(closing(shard))
        self.search = Coordinator(self).search

    def close(self) -> None:
        for shard in self._shards.values():
            shard.halt()
        self._exits.close()

    @property
    def situation(self) -> Situation:
        missing = [Ledger.name(key) for key in self._info.missing] + sorted(self._behind)
        members, ended = dict.fromkeys(self._shards, ""), not self._crawl.running()
        return Situation(members, missing, self._info.copies, ended, model=self._model, workers=self._workers)

    def ask(self, request: calls.Request | m.Look, names: Collection[str], spare: int = 0) -> dict[str, object]:
        return {} if isinstance(request, m.Look) else {name: self._shards[name].answer(request) for name in names}

    def _writable(self, folder: Path) -> Path:
        """Even a reader takes a lock in the index's folder, so one that is read-only is copied."""
        if os.access(folder if folder.exists() else folder.parent, os.W_OK):
            return folder
        copy = Path(self._exits.enter_context(tempfile.TemporaryDirectory(prefix="ringcrawl-")), FOLDER)
        with suppress(OSError):
            for path in folder.rglob("*"):
                if path.is_file():
                    (target := copy / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, target)
        return copy
