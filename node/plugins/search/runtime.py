"""Search inside a node: passes calls on to the search process, and logs the queries among them."""

from collections.abc import Callable
from pathlib import Path

from ringcrawl.node.common.registry import own
from ringcrawl.node.engine.core import Core
from ringcrawl.node.plugins.search import SearchSettings, calls
from ringcrawl.node.plugins.search.files import discard
from ringcrawl.node.plugins.search.impact import Weigher
from ringcrawl.node.plugins.search.indexing import Replay
from ringcrawl.node.plugins.search.messages import Results, Search
from ringcrawl.node.plugins.search.sidecar import Sidecar
from ringcrawl.node.runtime.hooks import RuntimeHooks
from ringcrawl.protocol import messages as m


class SearchHooks(RuntimeHooks):
    def __init__(self, core: Core, folder: str) -> None:
        super().__init__(core, folder)
        self._sidecar = Sidecar(core, folder)
        self._weigher = Weigher(core, folder, self._replay)
        self._folder, self._forgotten = Path(folder), core.store.meta("discarded") or 0

    def handle(self, request: bytes, respond: Callable[[m.Reply], None]) -> None:
        asked = calls.read_request(request)

        def answered(reply: m.Reply) -> None:
            respond(reply)
            if isinstance(asked, Search) and isinstance(results := calls.unwrap(reply), Results):
                self._weigher.note(asked, results)

        self._sidecar.handle(asked, answered)

    def _replay(self, request: Replay, respond: Callable[[object], None]) -> None:
        self._sidecar.handle(request, lambda reply: respond(calls.unwrap(reply)))

    def after_step(self) -> None:
        store = self.core.store
        # Not before the pages have gone from the store, from which the next index is built.
        if self._forgotten != store.forgotten.mark and not self.core.upkeep.purge.busy:
            self._sidecar.close()
            self._sidecar.interrupt("its index is being built anew, since pages were forgotten")
            discard(self._folder)
            self._forgotten = store.forgotten.mark
            store.set_meta("discarded", self._forgotten)
        self._weigher.follow()

    def tend(self) -> None:
        if self.core.membership.speaking:
            if self._sidecar.started or self._sidecar.keeps_current:
                self._sidecar.tend()
            self._weigher.tend()

    def problem(self) -> str | None:
        return self._weigher.problem

    def unfinished(self) -> str | None:
        if own(self.core.rules.settings, SearchSettings).index and not self._sidecar.is_ready():
            return "every page is fetched, and the search index is catching up"
        return None

    async def close(self) -> None:
        self._sidecar.close()
