"""Hands each message that arrives to the core or the service. What cannot be read is dropped and counted."""

import json
import logging
import math
from functools import partial

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config.files import crawl_settings
from ringcrawl.node.config.settings import SHARED
from ringcrawl.node.engine.core import Core
from ringcrawl.node.engine.service import Service
from ringcrawl.protocol import messages as m
from ringcrawl.protocol.endpoint import Endpoint, Route
from ringcrawl.protocol.records import Fact
from ringcrawl.ring.heartbeat import Heartbeat
from ringcrawl.ring.membership import RefusedError

log = logging.getLogger("ringcrawl")


class Inbox:
    def __init__(self, core: Core, service: Service, endpoint: Endpoint) -> None:
        self._core, self._service, self._endpoint = core, service, endpoint
        self.heard: set[str] = set()  # the addresses that heartbeats came from

    def receive(self, route: Route, data: bytes, now: float) -> None:
        try:
            message = m.decode(data)
            _check(message)
        except m.MalformedError as error:
            self._drop(route, error)
            return
        if isinstance(message, Heartbeat):
            self.heard.add(message.address)
        if isinstance(message, Heartbeat | m.Batch | m.Ack):
            self._core.receive(message, now)
        elif isinstance(message, m.Request):
            try:
                self._service.handle(message, partial(self._respond, route), now)
            except m.MalformedError as error:
                self._drop(route, error)

    def read_replies(self) -> None:
        """Refuse to join a ring whose members reply in another version of the protocol."""
        for address, data in self._endpoint.replies():
            try:
                m.decode(data)
            except m.MalformedError as error:
                if isinstance(error, m.VersionError) and not self._core.membership.speaking:
                    raise RefusedError(f"{address} answers, but {error}; run the same version on every node") from None

    def _drop(self, route: Route, error: m.MalformedError) -> None:
        self._core.reporter.dropped = count = self._core.reporter.dropped + 1
        if count.bit_count() == 1:
            log.warning("dropped a message (%d so far): %s", count, ascii(str(error))[1:-1])
        if route.label or (isinstance(error, m.VersionError) and self._core.membership.speaking):
            self._respond(route, m.Refusal(f"the node could not read the request: {error}"))

    def _respond(self, route: Route, reply: m.Reply) -> None:
        self._endpoint.reply(route, m.encode(reply))


def _check(message: m.AnyMessage) -> None:
    """Checks what the schema cannot. A bad fact, once stored and copied, would stop every node."""
    if isinstance(message, m.Reply):
        raise m.MalformedError("it is an answer that nobody asked for")
    for record in message.records if isinstance(message, m.Batch) else ():
        if isinstance(record, Fact) and not _is_usable(record):
            raise m.MalformedError(f"{record.value[:80]!r} is no value for {record.key[:80]!r}")


def _is_usable(fact: Fact) -> bool:
    kind, _, name = fact.key.partition(" ")
    try:
        if kind == "pace":  # a host's back-off
            return 0 <= float(fact.value) < math.inf
        if kind == "set":
            value = json.loads(fact.value)
            if name in SHARED:
                crawl_settings({name: value}, "a peer")
            if name == "logins":
                return isinstance(value, dict) and all(isinstance(each, int) for each in value.values())
            return name in SHARED or (isinstance(value, int) and 0 <= value < 2**62)
    except (ValueError, RecursionError, RingcrawlError):
        return False
    return True
