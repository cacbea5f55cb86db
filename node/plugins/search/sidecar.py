"""The search process, as its node handles it. The node only passes messages on, so its heartbeats never wait."""

import itertools
import logging
import time
from collections.abc import Callable
from functools import cached_property

import msgspec
from msgspec import Struct

from ringcrawl.node.common import extras
from ringcrawl.node.common.channel import Channel
from ringcrawl.node.common.child import frame
from ringcrawl.node.common.registry import own
from ringcrawl.node.engine.core import Core
from ringcrawl.node.plugins.search import SearchSettings, calls
from ringcrawl.node.plugins.search.impact import is_wanted
from ringcrawl.node.plugins.search.indexing import AskOutlines, Outlines, Prepare, Readiness
from ringcrawl.node.plugins.search.ring import Situation
from ringcrawl.protocol import messages as m
from ringcrawl.ring.ledger import Ledger

log = logging.getLogger("ringcrawl")

_WAITING = 256  # requests
_DEATHS, _LATELY = 3, 30.0  # a process that dies so often within so many seconds is given a rest


class Start(Struct, frozen=True, tag=True):
    """The first message to the process."""

    name: str
    folder: str
    secret: str


class News(Struct, frozen=True, tag=True):
    """To the process: how the ring stands."""

    situation: Situation
    ending: int  # tells one end of the crawl from another


class Numbered(Struct, frozen=True, tag=True):
    """An encoded request to the process, or its encoded reply to the request with that number."""

    number: int
    data: bytes


class CaughtUp(Struct, frozen=True, tag=True):
    """From the process: the last end of the crawl for which the indexes are ready. Its first message has 0."""

    ending: int


_decode = msgspec.msgpack.Decoder(Numbered | CaughtUp).decode


class Sidecar:
    def __init__(self, core: Core, folder: str) -> None:
        self._core, self._folder = core, folder
        self._channel: Channel | None = None
        self._listening = False  # the process has finished its imports
        self.started = False
        self._waiting: dict[int, tuple[calls.Request, Callable[[m.Reply], None]]] = {}
        self._numbers = itertools.count()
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
    def keeps_current(self) -> bool:
        """Whether the index follows the crawl without waiting for a search."""
        settings = self._core.rules.settings
        return own(settings, SearchSettings).index or is_wanted(settings)

    @property
    def _problem(self) -> str | None:
        self._deaths = [at for at in self._deaths if at > time.monotonic() - _LATELY]
        dying = len(self._deaths) >= _DEATHS and not self._listening
        return self._lacking or ("its search process keeps dying; see its log" if dying else None)

    def is_ready(self) -> bool:
        """Since the crawl ended, the indexes have caught up; or they never will."""
        self.tend()
        return bool(self._problem) or self._ready_for == self._ending

    @property
    def _ending(self) -> int:
        return self._core.ending.poll + 1

    def handle(self, request: calls.Request, respond: Callable[[m.Reply], None]) -> None:
        self.tend()
        if problem := self._problem:
            respond(m.Refusal(problem, transient=True))
        elif len(self._waiting) >= _WAITING:
            respond(m.Refusal("too many searches are waiting", transient=True))
        elif not self._listening and isinstance(request, Prepare | AskOutlines):
            respond(calls.wrap(Readiness() if isinstance(request, Prepare) else Outlines(busy=True)))
        else:
            self._waiting[number := next(self._numbers)] = request, respond
            if self._listening:
                self._send(Numbered(number, m.encode(request)))

    def tend(self) -> None:
        """Start the process if it is not running, and tell it how the ring stands."""
        if not (self._channel or self._problem):
            self._start()
        if self._listening and (news := News(self._situation(), self._ending)) != self._news:
            self._news = news
            self._send(news)

    def close(self) -> None:
        if self._channel:
            self._channel.end()
        self._channel, self._listening = None, False

    def _situation(self) -> Situation:
        core, view, ledger = self._core, self._core.membership.view, self._core.membership.ledger
        return Situation(
            {x.name: x.address for x in view.table if x.active and x.incarnation},
            [Ledger.name(key) for key in ledger.missing(view)],
            ledger.copies(view) if core.membership.quorum.base.epoch else 1,
            core.ending.ended,
            self.keeps_current,
            own(core.rules.settings, SearchSettings).model,
        )

    def _send(self, message: Start | News | Numbered) -> None:
        if self._channel:
            self._channel.send(frame(message))

    def _start(self) -> None:
        self.started = True
        try:
            self._channel = Channel(f"{__package__}.process", (), self._receive, lambda _: self._lost("has died"))
        except OSError as error:
            self._lost(f"cannot start: {error}")
        self._send(Start(self._core.membership.name, self._folder, self._core.cluster.secret))

    def _lost(self, how: str) -> None:
        log.warning("the search process %s", how)
        self._deaths.append(time.monotonic())
        self.interrupt("its search process has died")

    def interrupt(self, reason: str) -> None:
        """The process has ended. The next is started when it is needed."""
        self._channel, self._listening, self._news, self._ready_for = None, False, None, -1
        waiting, self._waiting = self._waiting, {}
        for _, respond in waiting.values():
            respond(m.Refusal(reason, transient=True))

    def _receive(self, data: bytearray) -> None:
        if isinstance(message := _decode(data), Numbered):
            reply = m.decode(message.data)
            assert isinstance(reply, m.Reply)
            self._waiting.pop(message.number)[1](reply)
        elif self._listening:
            self._ready_for = message.ending
        else:
            self._listening = True
            self.tend()
            for number, (request, _) in self._waiting.items():
                self._send(Numbered(number, m.encode(request)))
