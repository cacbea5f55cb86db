"""A stopped crawl, searched in this process."""

import os
import shutil
import tempfile
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from ringcrawl.node.plugins.search.catalog import FOLDER
from ringcrawl.node.plugins.search.coordinator import Coordinator
from ringcrawl.node.plugins.search.ring import Situation
from ringcrawl.node.plugins.search.shard import Shard
from ringcrawl.node.store.folder import STORE
from ringcrawl.protocol import messages as m


class Offline:
    """`folders` are the nodes', by name."""

    def __init__(self, folders: dict[str, Path], situation: Callable[[], Situation]) -> None:
        self._situation, self._exits = situation, ExitStack()
        self._shards: dict[str, Shard] = {}
        for name, folder in folders.items():
            shard = Shard(name, folder / STORE, self._writable(folder / FOLDER), self)
            self._shards[name] = self._exits.enter_context(closing(shard))
        self.search = Coordinator(self).search

    def close(self) -> None:
        for shard in self._shards.values():
            shard.halt()
        self._exits.close()

    @property
    def situation(self) -> Situation:
        return self._situation()

    def ask(self, request: m.Request, names: Collection[str], spare: int = 0) -> dict[str, m.AnyMessage]:
        return {name: self._shards[name].answer(request) for name in names}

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
