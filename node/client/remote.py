"""A running ring, as the commands see it. Any peer that is up answers."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Self, TypeVar

import zmq
from msgspec.structs import replace

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.tasks import seeds_in
from ringcrawl.node.config.seed_order import in_order
from ringcrawl.protocol import messages as m
from ringcrawl.protocol.browse import Browse, Browsed
from ringcrawl.protocol.survey import AwaitStop, Survey, Surveyed
from ringcrawl.protocol.transport import Context, Lines, Socket, frames, joined
from ringcrawl.ring.view import Member, MemberState

ANSWER = 10.0  # seconds that a peer has to answer
_CHANGE = 60.0  # seconds that the ring has to store a change
_CALL = 20.0  # seconds that a peer which is alive has to answer a plug-in's call
_PULSE = 0.5  # seconds between signs of life from it
_TAIL = 1.5  # seconds for an answer that is asked for again and again, and that other peers can give too
_BROWSE = 4.0  # seconds for one step through a listing
_DEAD = 0.5  # seconds for a member that the ring takes for dead, but that may be running
_ASK_DEAD = 5.0  # seconds between two such questions
_STALLS = 60  # times that a patient caller gives a silent ring `ANSWER` seconds more
_RESOLVING = 0.01  # seconds between looks at a name that is being resolved
_SEEDS = 5000  # in one request

R = TypeVar("R", bound=m.Reply)


class SilenceError(RingcrawlError):
    def __init__(self, addresses: Iterable[str], local: bool = False) -> None:
        super().__init__(
            "the crawl's node is running, but does not answer. It may be suspended, or the machine overloaded. "
            "All that it has stored is kept"
            if local
            else f"no answer from {', '.join(addresses)} within {ANSWER:g} s. Likely causes: the node is not running, "
            "its address is wrong or a firewall blocks it, or the secret is not the ring's. "
            "To read a crawl that is stopped, use --data DIR"
        )


class Remote:
    """`on_members` is told each member table that is seen, and `check` is called while waiting, and may raise.

    A `local` ring's nodes are known to be running. A `patient` caller waits for ten minutes when they stall.
    """

    def __init__(
        self,
        addresses: Sequence[str],
        secret: str,
        on_members: Callable[[Sequence[Member]], None] = lambda members: None,
        check: Callable[[], None] = lambda: None,
        *,
        local: bool = False,
        patient: bool = False,
    ) -> None:
        self.addresses, self._on_members, self._check = list(addresses), on_members, check
        self._local, self._patient = local, patient
        self._context: Context = zmq.Context()
        self._lines = Lines(self._context, secret, 16, ANSWER)
        self._numbers = itertools.count()
        self._peer: str | None = None
        self._callee: str | None = None
        self._sick: dict[str, str] = {}  # why they are, by address
        self._ask_dead_at = float("-inf")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._context.destroy(0)

    # Asking

    def _replies(
        self, addresses: Iterable[str], request: m.Request, seconds: float
    ) -> Iterator[tuple[str, m.AnyMessage]]:
        """Ask several peers at once, and yield their answers as they come."""
        number, data, poller = b"%d" % next(self._numbers), m.encode(request), zmq.Poller()
        unsent, asked = list(addresses), dict[Socket, str]()
        deadline = time.monotonic() + seconds
        while (unsent or asked) and (left := deadline - time.monotonic()) > 0:
            for address in unsent[:]:  # its name may not be resolved yet
                if socket := self._lines.send(address, number, data):
                    unsent.remove(address)
                    poller.register(socket, zmq.POLLIN)
                    asked[socket] = address
            if not asked:
                time.sleep(_RESOLVING)
            for socket, _ in poller.poll(int(1000 * min(left, _RESOLVING if unsent else 0.2)) + 1):
                answered, reply = joined(socket.recv_multipart())
                if answered == number:
                    poller.unregister(socket)
                    yield asked[socket], _decode(asked.pop(socket), reply)
            if unsent or asked:
                self._check()
        for address in (*unsent, *asked.values()):
            self._lines.hang_up(address)

    def ask_at(self, address: str, request: m.Request, kind: type[R], seconds: float = ANSWER) -> R:
        for _try in range(_STALLS):
            for _, reply in self._replies([address], request, seconds):
                if isinstance(reply, kind):
                    return reply
                raise RingcrawlError(_refusal(reply).reason)
            if not self._patient or seconds < ANSWER or address not in _heard(self.info()).values():
                break
        raise SilenceError([address], self._local)

    def info(self) -> m.RingInfo:
        """The ring as the first peer to answer sees it, preferring one that hears all the others."""
        deadline, refusal, stalls = time.monotonic() + ANSWER, None, 0
        while (left := deadline - time.monotonic()) > 0:
            best: tuple[str, m.RingInfo] | None = None
            seconds = min(left, 0.3 if refusal else ANSWER if stalls else 2.0)
            for address, reply in self._replies(self.addresses, m.AskRing(), seconds):
                if not isinstance(reply, m.RingInfo):
                    refusal = _refusal(reply).reason
                elif best is None or len(reply.silent) < len(best[1].silent):
                    best = address, reply
                    if not reply.silent:
                        break
            if best:
                self._peer, info = best
                members = (member.address for member in info.table if member.state != MemberState.REMOVED)
                self.addresses = list(dict.fromkeys([*self.addresses, *members]))
                self._on_members(info.table)
                return info
            time.sleep(0.05)
            # Counted, not timed, since this process may have stood still too.
            if self._patient and not refusal and stalls < _STALLS:
                deadline, stalls = time.monotonic() + ANSWER, stalls + 1
        raise RingcrawlError(refusal) if refusal else SilenceError(self.addresses, self._local)

    def ask(self, request: m.Request, kind: type[R], seconds: float = ANSWER) -> R:
        """Ask any peer, and another if that one fails. Every request may safely be repeated."""
        deadline = time.monotonic() + _CHANGE
        while True:
            if self._peer is None:
                self.info()
            assert self._peer
            _, reply = next(self._replies([self._peer], request, seconds), (None, None))
            if isinstance(reply, kind):
                return reply
            refusal = None if reply is None else _refusal(reply)
            if refusal and not refusal.transient:
                raise RingcrawlError(refusal.reason)
            if self._patient and not refusal:
                self.info()  # which waits out a stall
                deadline = time.monotonic() + _CHANGE
                continue
            if time.monotonic() > deadline:
                if refusal:
                    raise RingcrawlError(f"the ring did not confirm this: {refusal.reason}")
                raise SilenceError([self._peer], self._local)
            self._peer = None

    # The commands

    def status(self, hold: float = 0) -> m.Status:
        """`hold` is how long to wait for the end of the crawl first."""
        return self._with_sick(self.ask(m.AskStatus(hold), m.Status, hold + 2))

    def _with_sick(self, status: m.Status) -> m.Status:
        """A node that cannot write sends no heartbeats, so only it knows that it is not dead."""
        dead = [node.address for node in status.nodes if node.state == "dead"]
        if dead and time.monotonic() >= self._ask_dead_at:
            replies = self._replies(dead, m.AskRing(), _DEAD)
            self._sick = {at: reply.reason for at, reply in replies if isinstance(reply, m.Refusal) and reply.sick}
            self._ask_dead_at = time.monotonic() + _ASK_DEAD
        sick = {address: self._sick[address] for address in dead if address in self._sick}
        nodes = [replace(node, state="sick") if node.address in sick else node for node in status.nodes]
        return replace(status, nodes=nodes, waiting=[*sick.values(), *status.waiting])

    def seed(self, seeds: Iterable[tuple[str, bool]]) -> int:
        count, rest = 0, in_order(seeds, lambda: self.info().settings["max_pages"])
        while batch := [(url, guessed) for url, guessed in itertools.islice(rest, _SEEDS)]:
            self.ask(m.AddSeeds(batch), m.Done)
            count += sum(seeds_in(url) for url, _ in batch)
        return count

    def configure(
        self, settings: dict[str, Any], *, paused: bool | None = None, retry: bool = False, accept_loss: bool = False
    ) -> None:
        self.ask(m.Configure(settings, paused, retry, accept_loss), m.Done)

    def remove(self, name: str) -> Iterator[None]:
        """Yields now and then, until the node is out of the ring."""
        while not self.ask(m.Remove(name), m.Done, 2).count:
            yield
            time.sleep(0.2)

    def stop(self) -> list[str]:
        """Stop every node. Returns the names of those that did not answer."""
        info = self.info()
        members = {x.address: x.name for x in info.table if (x.active and x.incarnation) or x.name in info.out}
        stopped = [address for address, _ in self._replies(members, m.Stop(), ANSWER)]
        # One with a full disk counts as dead, and would start again when there is space.
        dead = {x.address for x in info.table if x.state == MemberState.DEAD} - members.keys()
        stopped += [address for address, _ in self._replies(dead, m.Stop(), 2 * _DEAD)]
        deadline = time.monotonic() + ANSWER
        while stopped and time.monotonic() < deadline:
            for address in stopped:
                members.pop(address, None)
            stopped = [address for address, _ in self._replies(stopped, m.Stop(), 0.5)]
            time.sleep(0.1)
        return sorted(members.values())

    def call(self, request: m.Call) -> bytes:
        """Any peer whose plug-in is able answers. One that falls silent is soon given up for another."""
        refusals, deadline = dict[str, str](), time.monotonic() + _CALL
        while time.monotonic() < deadline:
            if self._callee is None:
                if not refusals:
                    self.info()
                others = [address for address in self.addresses if address not in refusals]
                alive = (at for at, reply in self._replies(others, m.AskRing(), 2) if isinstance(reply, m.RingInfo))
                if (address := next(alive, None)) is None:
                    break
                self._callee = address
            reply = self._patiently(self._callee, request, deadline)
            if isinstance(reply, m.CallResult):
                return reply.data
            if reply is not None:
                if not (refusal := _refusal(reply)).transient:
                    raise RingcrawlError(refusal.reason)
                refusals[self._callee] = refusal.reason
            self._callee = None
        if refusals:
            raise RingcrawlError("; ".join(f"{address}: {reason}" for address, reason in refusals.items()))
        raise SilenceError(self.addresses, self._local)

    def _patiently(self, address: str, request: m.Request, deadline: float) -> m.AnyMessage | None:
        """Wait for an answer for as long as the peer shows that it is alive."""
        number, missed = b"%d" % next(self._numbers), 0
        socket = self._lines.send(address, number, m.encode(request))
        with suppress(zmq.ZMQError):
            while socket and missed < 3 and time.monotonic() < deadline:
                if socket.poll(int(1000 * _PULSE)):
                    (answered, reply), missed = joined(socket.recv_multipart()), 0
                    if answered == number:
                        return _decode(address, reply)
                else:
                    self._check()
                    missed += 1
                    socket.send_multipart(frames(b"pulse", m.encode(m.AskRing())), zmq.DONTWAIT)
        self._lines.hang_up(address)
        return None

    def surveys(self, request: Survey, seconds: float) -> dict[str, Surveyed]:
        """From each member that answers in time."""
        names = {address: name for name, address in _heard(self.info()).items()}
        return {names[at]: reply for at, reply in self._replies(names, request, seconds) if isinstance(reply, Surveyed)}

    def browsers(self, info: m.RingInfo) -> dict[str, Callable[[Browse], Browsed]]:
        """A way to list each member's hosts."""
        return {name: partial(self.ask_at, at, kind=Browsed, seconds=_BROWSE) for name, at in _heard(info).items()}

    def await_stop(self, seconds: float) -> Iterator[m.Farewell]:
        """Each member's final figures, if the ring is told to stop within this time."""
        replies = self._replies(_heard(self.info()).values(), AwaitStop(), seconds)
        return (reply for _, reply in replies if isinstance(reply, m.Farewell))

    def sources(self, info: m.RingInfo) -> dict[str, Callable[[m.Read], m.Rows]]:
        """A way to read each member's store."""

        def source(address: str) -> Callable[[m.Read], m.Rows]:
            return lambda request: self.ask_at(
                address, request, m.Rows, _TAIL if isinstance(request, m.Tail) else ANSWER
            )

        return {name: source(address) for name, address in _heard(info).items()}


def _heard(info: m.RingInfo) -> dict[str, str]:
    """The addresses of the members that are in touch, by name."""
    return {x.name: x.address for x in info.table if x.active and x.incarnation and x.name not in info.silent}


def _refusal(reply: m.AnyMessage) -> m.Refusal:
    return reply if isinstance(reply, m.Refusal) else m.Refusal("the node's answer does not fit the request")


def _decode(address: str, data: bytes) -> m.AnyMessage:
    try:
        return m.decode(data)
    except m.MalformedError as error:
        raise RingcrawlError(f"cannot read the answer from {address}: {error}") from None
