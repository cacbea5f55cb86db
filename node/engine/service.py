"""Answers the commands. An answer that promises something waits until it is true."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from msgspec.structs import replace

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.registry import plugins
from ringcrawl.node.config.files import crawl_settings
from ringcrawl.node.config.seeds import is_normal
from ringcrawl.node.config.settings import SHARED
from ringcrawl.node.engine.core import Core
from ringcrawl.node.engine.rests import shortest_rests
from ringcrawl.node.engine.status import ring_status, stepped_out, waiting
from ringcrawl.node.store import reader
from ringcrawl.node.store.browse import browse
from ringcrawl.node.store.survey import survey
from ringcrawl.protocol import messages as m
from ringcrawl.protocol.browse import Browse
from ringcrawl.protocol.records import HOST_BITS, MAX_URL
from ringcrawl.protocol.survey import AwaitStop, Survey
from ringcrawl.ring.ledger import Ledger

_FRESH = 0.6  # seconds that `status` waits to hear from every member
_PATIENCE = 4.0  # seconds that a change may take before the command is told to ask again
_READING = 15.0  # seconds after an export's last request during which nothing is deleted, to spare it a new start
_RETRY_ON = {"allow_networks", "networks", "user_agent", "ignore"}
_RETRY_ON.update(key for plugin in plugins().values() for key in plugin.retries_on)

Pending = Callable[[float], m.Reply | None]


class Attachment(Protocol):
    """What the service needs of a plug-in's `RuntimeHooks`, which describes each method."""

    def handle(self, request: bytes, respond: Callable[[m.Reply], None]) -> None: ...
    def after_step(self) -> None: ...
    def tend(self) -> None: ...
    def problem(self) -> str | None: ...
    def unfinished(self) -> str | None: ...
    async def close(self) -> None: ...


class Service:
    def __init__(self, core: Core, stop: Callable[[], None], hooks: Mapping[str, Attachment] | None = None) -> None:
        self._core, self._stop, self._hooks = core, stop, hooks or {}
        self._pending: list[tuple[Pending, Callable[[m.Reply], None]]] = []
        self._awaiting_stop = deque[Callable[[m.Reply], None]](maxlen=64)  # each asks again every few seconds
        self._stopped_at: float | None = None  # when it was told to

    @property
    def busy(self) -> bool:
        return bool(self._pending)

    def tend(self) -> None:
        """To be called now and then."""
        for hook in self._hooks.values():
            hook.tend()

    def say_farewell(self) -> None:
        """To be called after the last step."""
        core = self._core
        if self._stopped_at is not None and core.membership.speaking:
            status = ring_status(core, self._stopped_at, fresh=True)
            while self._awaiting_stop:
                self._awaiting_stop.pop()(m.Farewell(core.membership.name, core.store.counters.figures(), status))

    async def close(self) -> None:
        for hook in self._hooks.values():
            await hook.close()

    def handle(self, request: m.Request, respond: Callable[[m.Reply], None], now: float) -> None:
        """Raises MalformedError if a plug-in cannot read its call."""
        if isinstance(request, AwaitStop):
            self._awaiting_stop.append(respond)
            return
        serving = self._core.membership.speaking and not (self._core.stopping or self._core.health.out)
        if isinstance(request, m.Call) and serving and (hook := self._hooks.get(request.plugin)):
            hook.handle(request.data, respond)
            return
        try:
            answer = self._answer(request, now)
        except RingcrawlError as error:
            answer = m.Refusal(str(error))
        if callable(answer):
            self._pending.append((answer, respond))
            self._core.poke()
        else:
            respond(answer)

    def poll(self, now: float) -> None:
        """To be called after each step."""
        for hook in self._hooks.values():
            hook.after_step()
        pending, self._pending = self._pending, []
        for answer, respond in pending:
            if (reply := answer(now)) is None:
                self._pending.append((answer, respond))
            else:
                self._core.commit(now)
                respond(reply)

    def _answer(self, request: m.Request, now: float) -> m.Reply | Pending:
        core, membership = self._core, self._core.membership
        if isinstance(request, m.Stop):
            self._stopped_at = now
            self._stop()
            return m.Done()
        if not membership.speaking or core.stopping:
            doing = (
                "is stopping" if core.stopping else "has not yet heard from the ring; check the peers and the secret"
            )
            return m.Refusal(f"{membership.name} {doing}", transient=True)
        if core.health.out:
            return m.Refusal(stepped_out(membership.name, core.health.cause), transient=True, sick=True)
        match request:
            case m.AskStatus():
                return self._status(now + request.hold, now + max(request.hold, _FRESH))
            case m.AskRing():
                return self._ring(now)
            case m.AddSeeds():
                if bad := [url for url, _ in request.seeds if not is_normal(url)]:
                    raise RingcrawlError(f"{bad[0][:200]!r} is not a normalised URL of at most {MAX_URL} characters")
                return self._change(lambda: core.add_seeds(request.seeds), now)
            case m.Configure():
                values = self._checked(request)
                if request.accept_loss:
                    membership.accept_loss()
                    core.gaps.accept()
                return self._change(lambda: core.configure(values), now)
            case m.Forget():
                core.upkeep.check_order(request)
                return self._change(lambda: core.upkeep.forget(request), now)
            case m.Tend():
                core.poke()
                tended = core.upkeep.tend(request)
                return tended if request.lost is None else lambda _: tended  # which is sent after a commit
            case m.Remove():
                return self._remove(request.name, now)
            case m.Scan() | m.Tail() | m.Look():
                return self._read(request, now)
            case Survey():
                return replace(survey(core.store, request, self._owns), rests=shortest_rests(core, now))
            case Browse():
                return browse(core.store, request, self._owns)
            case m.Call():
                return m.Refusal(f"{membership.name} has no plug-in {request.plugin!r}", transient=True)
        raise AssertionError(request)

    def _owns(self, host_id: int) -> bool:
        membership = self._core.membership
        return membership.view.placement.owner(host_id >> HOST_BITS) == membership.name

    def _read(self, request: m.Read, now: float) -> m.Rows:
        core, name, view = self._core, self._core.membership.name, self._core.membership.view
        # A brief scan may be repeated without end, and the node could never leave.
        if isinstance(request, m.Scan) and not request.brief:
            core.keep_until = now + _READING
        if isinstance(request, m.Tail) and (core.rules.sweep.busy or not core.membership.trusted):
            return m.Rows([], position=request.after)  # its states may not be those of the ring's settings yet
        rows = reader.read(core.store, request, self._owns)
        if isinstance(request, m.Tail) and rows.position > request.after:
            core.commit(now)  # or a crash would free these positions for other pages
        return replace(rows, stamp=f"{view.members[name].incarnation} {core.outbox.tidied} {core.store.forgotten.mark}")

    def _status(self, hold: float, deadline: float) -> Pending:
        core, counter = self._core, self._core.poll_members()

        def answer(now: float) -> m.Reply | None:
            fresh = core.membership.answered(counter)
            over = core.ending.ended and core.rules.scope.seeded()
            unfinished = [why for hook in self._hooks.values() if over and (why := hook.unfinished())]
            if now < deadline and not (fresh and ((over and not unfinished) or now >= hold)):
                return None
            status = ring_status(core, now, fresh)
            problems = [problem for hook in self._hooks.values() if (problem := hook.problem())]
            return replace(
                status, ended=status.ended and not unfinished, waiting=[*status.waiting, *problems, *unfinished]
            )

        return answer

    def _ring(self, now: float) -> m.RingInfo:
        membership, cluster = self._core.membership, self._core.cluster
        return m.RingInfo(
            name=membership.name,
            view=membership.view.id,
            table=membership.view.table,
            silent=membership.silent(now),
            missing=membership.ledger.missing(membership.view),
            # A node that has never synced knows nothing of the others' data, so none of them can be spared.
            copies=membership.ledger.copies(membership.view) if membership.quorum.base.epoch else 1,
            replicas=cluster.replicas,
            virtual_nodes=cluster.virtual_nodes,
            key=cluster.key,
            settings={name: getattr(self._core.rules.settings, name) for name in SHARED},
            private=bool(self._core.rules.scope.logins),
            refreshing=bool(self._core.rules.values.get("refreshing")),
            refresh_pass=self._core.rules.values.get("lap", 0),
            out=tuple(self._core.health.others_out(now)),
            gap=self._core.gaps.warning,
        )

    def _checked(self, request: m.Configure) -> dict[str, Any]:
        settings = crawl_settings(request.settings, "the new settings")
        values = {name: getattr(settings, name) for name in SHARED if name in request.settings}
        if request.paused is not None:
            values["paused"] = request.paused
        if request.refresh_pass:
            if self._core.rules.values["watch"]:
                raise RingcrawlError("this crawl is watched, so its pages are revisited already")
            values |= {"lap": request.refresh_pass, "refreshing": True}
        # What robots.txt or the address guard refused may be allowed now.
        if request.retry or values.keys() & _RETRY_ON:
            values["round"] = self._core.rules.round + 1
        return values

    def _change(self, make: Callable[[], None], asked: float) -> Pending:
        """Make a change once this node has the ring's latest facts, and answer once the holders have it."""
        core, sequence = self._core, None

        def answer(now: float) -> m.Reply | None:
            nonlocal sequence
            if sequence is None and core.membership.trusted and not core.outbox.full:
                make()
                sequence = core.outbox.sequence
            elif sequence is not None and core.is_safe(sequence):
                return m.Done()
            if now < asked + _PATIENCE:
                return None
            return m.Refusal("; ".join(waiting(core, now)) or "the ring is busy", transient=True)

        return answer

    def _remove(self, name: str, now: float) -> m.Reply | Pending:
        membership, view = self._core.membership, self._core.membership.view
        if name not in view.members:
            known = ", ".join(sorted(view.members.keys() - view.removed))
            raise RingcrawlError(f"the ring has no node named {name!r}; its members are {known}")
        if not set(view.up) - {name, *membership.silent(now)}:
            raise RingcrawlError(f"{name} is the last node that is up, so nobody could take its data; use `stop`")
        if name in self._core.health.others_out(now) and name in map(Ledger.name, membership.ledger.missing(view)):
            # It cannot hand its data over, so it stays until the others have made up for its copies.
            if name in membership.lost():
                cause = f"{name} has stepped out with the only copy of some pages; mend it, or end it to give those up"
                return m.Refusal(cause, transient=True)
            membership.end_grace(name, now)
            return lambda _: m.Done()
        membership.remove(name, now)
        removed = name in membership.view.removed
        return lambda _: m.Done(int(removed))
