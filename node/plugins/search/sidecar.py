"""The search process, as its node handles it. The node only passes messages on, so its heartbeats never wait."""

import asyncio
import itertools
import logging
import struct
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import msgspec

from ringcrawl.node.common import extras
from ringcrawl.node.common.registry import own
from ringcrawl.node.engine.core import Core
from ringcrawl.node.plugins.search import SearchSettings, calls
from ringcrawl.node.plugins.search.impact import is_wanted
from ringcrawl.node.plugins.search.indexing import AskOutlines, Outlines, Prepare, Readiness
from ringcrawl.node.plugins.search.ring import Situation
from ringcrawl.protocol import messages as m
from ringcrawl.ring.ledger import Ledger

log = logging.getLogger("ringcrawl")

HEADER = struct.Struct("<QI")  # a request's number, and the size of what follows
NEWS = 0  # in place of a number: `News` to the process, and from it the last ending for which the indexes are ready
_WAITING = 256  # requests
_DEATHS, _LATELY = 3, 30.0  # a process that dies so often within so many seconds is given a rest


class News(msgspec.Struct, frozen=True):
    situation: Situation
    ending: int  # tells one end of the crawl from another


class Sidecar:
    def __init__(self, core: Core, folder: str) -> None:
        self._core, self._folder = core, folder
        self._task: asyncio.Task[None] | None = None
        self._input: asyncio.StreamWriter | None = None
        self._waiting: dict[int, tuple[calls.Request, Callable[[m.Reply], None]]] = {}
        self._numbers = itertools.count(NEWS + 1)
        self._news: News | None = None
        self._ready_for = -1
        self._deaths: list[float] = []

    @cached_property
    def _lacking(self) -> str | None:
        try:
            extras.require("search", "searching")
        except extras.MissingExtraError as error:
            return str(error)
        return None

    @property
    def started(self) -> bool:
        return self._task is not None

    @property
    def keeps_current(self) -> bool:
        """Whether the index follows the crawl without waiting for a search."""
        settings = self._core.rules.settings
        return own(settings, SearchSettings).index or is_wanted(settings)

    @property
    def _problem(self) -> str | None:
        self._deaths = [at for at in self._deaths if at > time.monotonic() - _LATELY]
        dying = len(self._deaths) >= _DEATHS and not self._input
        return self._lacking or ("its search process keeps dying; see its log" if dying else None)

    def is_ready(self) -> bool:
        """Since the crawl ended, the indexes have caught up; or they never will."""
        self.tend()
        return bool(self._problem) or self._ready_for == self._ending

    @property
    def _ending(self) -> int:
        return self._core.ending.mark + 1

    def handle(self, request: calls.Request, respond: Callable[[m.Reply], None]) -> None:
        self.tend()
        if problem := self._problem:
            respond(m.Refusal(problem, transient=True))
        elif len(self._waiting) >= _WAITING:
            respond(m.Refusal("too many searches are waiting", transient=True))
        elif not self._input and isinstance(request, Prepare | AskOutlines):
            respond(calls.wrap(Readiness() if isinstance(request, Prepare) else Outlines(busy=True)))
        else:
            self._waiting[number := next(self._numbers)] = request, respond
            self._send(number, m.encode(request))

    def tend(self) -> None:
        """Start the process if it is not running, and tell it how the ring stands."""
        if (self._task is None or self._task.done()) and not self._problem:
            self._task = asyncio.create_task(self._run())
        if self._input and (news := News(self._situation(), self._ending)) != self._news:
            self._news = news
            self._send(NEWS, msgspec.msgpack.encode(news))

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    def _situation(self) -> Situation:
        core, view, ledger = self._core, self._core.membership.view, self._core.membership.ledger
        return Situation(
            {x.name: x.address for x in view.table if x.active and x.incarnation},
            [Ledger.name(key) for key in ledger.missing(view)],
            ledger.copies(view) if core.membership.quorum.base.epoch else 1,
            core.ending.ended,
            self.keeps_current,
        )

    def _send(self, number: int, data: bytes) -> None:
        if self._input and not self._input.is_closing():
            self._input.write(HEADER.pack(number, len(data)) + data)

    async def _run(self) -> None:
        command, pipe = (sys.executable, "-P", "-m", "ringcrawl.node.plugins.search.process"), asyncio.subprocess.PIPE
        process = None
        try:
            process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe)
            assert process.stdin and process.stdout
            start = self._core.membership.name, self._folder, self._core.cluster.secret
            process.stdin.write(msgspec.json.encode(start) + b"\n")
            while True:
                number, size = HEADER.unpack(await process.stdout.readexactly(HEADER.size))
                self._receive(number, await process.stdout.readexactly(size), process.stdin)
        except (OSError, asyncio.IncompleteReadError) as error:
            log.warning("the search process %s", "has died" if process else f"cannot start: {error}")
            self._deaths.append(time.monotonic())
            waiting, self._waiting = self._waiting, {}
            for _, respond in waiting.values():
                respond(m.Refusal("its search process has died", transient=True))
        finally:
            self._input = self._news = None
            if process:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.wait()

    def _receive(self, number: int, data: bytes, pipe: asyncio.StreamWriter) -> None:
        if number != NEWS:
            reply = m.decode(data)
            assert isinstance(reply, m.Reply)
            self._waiting.pop(number)[1](reply)
        elif self._input:
            self._ready_for = int(data)
        else:
            self._input = pipe
            self.tend()
            for number, (request, _) in self._waiting.items():
                self._send(number, m.encode(request))
