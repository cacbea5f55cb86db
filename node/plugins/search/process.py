"""The search process beside a node. Requests come in on standard input, and it ends when that closes."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ringcrawl.node.common.child import connect, frame, receive
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.plugins.search import calls
from ringcrawl.node.plugins.search.coordinator import Coordinator
from ringcrawl.node.plugins.search.files import FOLDER
from ringcrawl.node.plugins.search.indexing import Prepare, Replay
from ringcrawl.node.plugins.search.messages import Search
from ringcrawl.node.plugins.search.network import Network
from ringcrawl.node.plugins.search.replay import replay
from ringcrawl.node.plugins.search.shard import Shard
from ringcrawl.node.plugins.search.sidecar import CaughtUp, News, Numbered, Start
from ringcrawl.node.store.folder import STORE
from ringcrawl.protocol import messages as m

log = logging.getLogger("ringcrawl")

_TICK = 0.1  # seconds


class SearchProcess:
    def __init__(self, name: str, folder: Path, secret: str, send: Callable[[Numbered | CaughtUp], None]) -> None:
        self._send, self._network = send, Network(name, secret)
        self._network.own = self._shard = Shard(name, folder / STORE, folder / FOLDER, self._network)
        self.coordinator = Coordinator(self._network)
        self._name, self._store = name, folder / STORE
        # Apart, so that searches which wait for other nodes never hold up what those nodes ask of this one.
        self._searches, self._answers, self._checks = (ThreadPoolExecutor(size) for size in (4, 4, 1))
        self._ending, self._ended_at, self._told = 0, 0.0, 0

    def tick(self) -> None:
        """With the setting `index`, the node says that the crawl has ended only once the indexes are ready."""
        ending, situation = self._ending, self._network.situation
        awaited = situation.index and situation.ended and ending != self._told
        if awaited and self.coordinator.prepare(self._ended_at, 1.0).ready:
            self._told = ending
            self._send(CaughtUp(ending))

    def receive(self, message: News | Numbered) -> None:
        if isinstance(message, News):
            self._network.situation = message.situation
            if message.ending != self._ending:
                self._ended_at, self._ending = time.monotonic(), message.ending
            return
        request = calls.read_request(message.data)
        pools = {Search: self._searches, Replay: self._searches, Prepare: self._checks}
        pools.get(type(request), self._answers).submit(self._answer, message.number, request)

    def _answer(self, number: int, request: calls.Request) -> None:
        try:
            if isinstance(request, Replay):
                reply: calls.Reply | m.Refusal = replay(
                    request, self._name, self._store, self._network, self.coordinator
                )
            elif isinstance(request, Search):
                reply = self.coordinator.search(request)
            else:
                reply = self._shard.answer(request)
        except RingcrawlError as error:
            reply = m.Refusal(str(error))
        except BaseException as error:
            log.exception("a search failed")
            reply = m.Refusal(f"the search failed: {error!a:.200}")
        self._send(Numbered(number, m.encode(calls.wrap(reply))))

    def keep_ticking(self) -> None:
        while True:
            time.sleep(_TICK)
            try:
                self.tick()
            except Exception:
                log.exception("the search process's periodic work failed")
                time.sleep(10)


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S", level=logging.WARNING)
    log.setLevel(logging.INFO)
    sys.setswitchinterval(0.001)  # so that answers do not wait long for the thread that builds
    answers, lock = connect(), threading.Lock()

    def send(message: Numbered | CaughtUp) -> None:
        with lock:
            answers.write(frame(message))
            answers.flush()

    if start := next(receive(Start), None):
        process = SearchProcess(start.name, Path(start.folder), start.secret, send)
        threading.Thread(target=process.keep_ticking, daemon=True).start()
        send(CaughtUp(0))
        for message in receive(News | Numbered):  # type: ignore[arg-type]
            process.receive(message)


if __name__ == "__main__":
    try:
        main()
    except Exception:
        log.exception("the search process failed")
    os._exit(0)  # without waiting for the threads: the index is right whenever it is cut short
