"""One running node: wires the core to sockets, fetches, signals and the clock."""

import asyncio
import gc
import logging
import os
import signal
import sqlite3
import sys
import time
from collections.abc import Callable, Coroutine
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import uvloop

from ringcrawl.node.common import registry
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.urls import hostname, registered_domain
from ringcrawl.node.config import contacts
from ringcrawl.node.config.access import Proxies
from ringcrawl.node.config.settings import split_address
from ringcrawl.node.engine.service import Service
from ringcrawl.node.frontier.frontier import Job
from ringcrawl.node.frontier.scope import Scope
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.parse.job import Parsed
from ringcrawl.node.runtime import disk, new_logins
from ringcrawl.node.runtime.hooks import start_hooks
from ringcrawl.node.runtime.inbox import Inbox
from ringcrawl.node.runtime.journal import Journal, start_logging
from ringcrawl.node.runtime.launch import Launch, open_core
from ringcrawl.node.runtime.outage.monitor import Monitor
from ringcrawl.node.runtime.request_log import RequestLog
from ringcrawl.node.runtime.visitor import Visitor
from ringcrawl.node.store.damage import advice
from ringcrawl.node.store.folder import lock, make_private
from ringcrawl.protocol import messages
from ringcrawl.protocol.endpoint import Endpoint
from ringcrawl.ring.membership import RefusedError
from ringcrawl.ring.view import MemberState, View

log = logging.getLogger("ringcrawl")

_STARTS = 32  # fetches begun in one turn of the event loop
_LAST_FETCHES = 1.0  # seconds that open requests get when the node stops
_LAST_COPIES = 1.0  # and that their results get to reach the other holders

# Unlike the plain monotonic clock, this one runs on while the machine is suspended.
clock: Callable[[], float] = partial(time.clock_gettime, getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class Peer:
    def __init__(self, launch: Launch, endpoint: Endpoint, requests: RequestLog | None) -> None:
        self._launch, self._endpoint, self._loop = launch, endpoint, asyncio.get_running_loop()
        self._core = core = open_core(launch, clock())
        if launch.descriptor is None and not core.membership.quorum.base.epoch:
            core.membership.contacts.update(contacts.recall(launch.config))
        self._hooks = start_hooks(core, launch.folder)
        self._visitor = Visitor(core, launch.workers, clock, launch.access, self._hooks.values(), requests)
        self._service = Service(core, partial(self.stop, goodbye=False), self._hooks)
        self._inbox = Inbox(core, self._service, endpoint)
        self._journal = Journal(core, launch.config.crawl, self._remember, clock(), local=launch.descriptor is not None)
        self._monitor = Monitor(core, launch.access.proxy or Proxies(), clock, self._start, self._cancel, self._spawn)
        self._tasks: dict[Job, asyncio.Task[Answer | None]] = {}
        self._background: set[asyncio.Task[None]] = set()
        self._woken = asyncio.Event()
        self._failure: BaseException | None = None
        self._goodbye, self._rereading = False, False
        self._stop_at = float("inf")
        self._chores_at, self._redial_at = 0.0, clock() + core.cluster.failure_timeout

    def stop(self, *, goodbye: bool) -> None:
        """With a goodbye the others take over at once; without, they are stopping too."""
        if not self._core.stopping:
            self._core.stopping, self._goodbye, self._stop_at = True, goodbye, clock() + _LAST_FETCHES
            self._woken.set()

    async def run(self) -> None:
        core = self._core
        self._spawn(self._listen())
        try:
            while not self._finished(clock()):
                await self._turn()
                if self._failure:
                    raise self._failure
            if self._goodbye:
                core.membership.depart(MemberState.STOPPED, clock())
            self._step(clock())
            core.commit(clock())
            self._service.say_farewell()
            log.info("removed from the ring" if core.membership.state == MemberState.REMOVED else "stopped")
        finally:
            self._failure = self._failure or asyncio.CancelledError()
            for task in (*self._background, *self._tasks.values()):
                task.cancel()
            await self._visitor.close()
            await self._service.close()
            core.store.db.close()

    async def _reread(self) -> None:
        await new_logins.find_acting_links(self._core, self._visitor.parse)
        self._rereading = False
        self._core.poke()
        self._woken.set()

    @property
    def _has_room(self) -> bool:
        return self._visitor.has_room and not self._rereading

    def _finished(self, now: float) -> bool:
        core = self._core
        if core.stopping and not self._tasks:
            return not (self._goodbye and core.outbox.backlog) or now >= self._stop_at + _LAST_COPIES
        return core.membership.state == MemberState.REMOVED

    async def _turn(self) -> None:
        core, now = self._core, clock()
        if now >= self._chores_at:
            self._chores(now)
        if now >= core.due:
            self._step(now)
        for doomed in self._tasks if now >= self._stop_at else core.called_off(now):
            self._cancel(doomed)
        for _ in range(_STARTS):
            if not (self._has_room and (job := core.take(clock(), time.time()))):
                break
            self._start(job)
        due = min(core.due, now + core.pause) if core.stopping or self._service.busy else core.due
        core.due = due
        if self._has_room and core.fetching(now):
            due = min(due, core.frontier.schedule.next_at)
        timer = self._loop.call_later(max(0, min(due, self._chores_at) - clock() + 0.001), self._woken.set)
        await self._woken.wait()
        self._woken.clear()
        timer.cancel()

    def _start(self, job: Job) -> asyncio.Task[Answer | None]:
        visit = self._visit(job) if job.witness else self._monitor.attend(job, self._visit)
        task = self._tasks[job] = self._loop.create_task(visit)
        task.add_done_callback(partial(self._finish, job))
        return task

    def _cancel(self, job: Job) -> None:
        self._tasks[job].cancel()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._loop.create_task(work)
        task.add_done_callback(self._note_end)
        self._background.add(task)
        self._woken.set()

    async def _visit(self, job: Job) -> Answer:
        """A result that is too large for a message could never be copied, and would hold up all that follow."""
        if (proxies := self._launch.access.proxy) and _is_for_seed(job, self._core.rules.scope):
            proxies.seeds.add(hostname(job.url))
        answer = await self._visitor.visit(job)
        if (read := answer.parsed) and len(read.content) + len(read.outlinks) + len(
            read.annotations
        ) > messages.MAX_PARSED:
            return answer._replace(parsed=Parsed.failed("its text and links are too large to keep"))
        return answer

    def _step(self, now: float) -> None:
        encoded: dict[int, bytes] = {}
        for address, message in self._core.step(now):
            data = encoded[id(message)] = encoded.get(id(message)) or messages.encode(message)
            self._endpoint.send(address, data, bulk=isinstance(message, messages.Batch))
        self._service.poll(now)

    def _chores(self, now: float) -> None:
        self._chores_at = now + 0.5
        if self._core.rules.scope.logins:  # also another node's, of whose pages this one keeps copies
            make_private(Path(self._launch.folder))
            if not self._rereading and new_logins.pending(self._core):
                self._rereading = True
                self._spawn(self._reread())
        self._visitor.tidy()
        self._service.tend()
        if (halt := disk.shortage(self._launch.folder, bool(self._core.halt))) != self._core.halt:
            self._core.halt = halt
            self._core.poke()
        self._monitor.watch(now)
        self._inbox.read_replies()
        self._journal.write(now)
        if now >= self._redial_at:
            self._endpoint.keep_only(self._inbox.heard)
            self._inbox.heard, self._redial_at = set(), now + self._core.cluster.failure_timeout

    def _remember(self, view: View) -> None:
        if self._launch.descriptor is None:
            contacts.remember(self._launch.config, view.table)

    def _finish(self, job: Job, task: asyncio.Task[Answer | None]) -> None:
        del self._tasks[job]
        self._woken.set()
        if self._failure is None:
            try:
                self._core.finish(job, None if task.cancelled() else task.result(), clock())
            except Exception as error:
                self._failure = error

    def _note_end(self, task: asyncio.Task[None]) -> None:
        self._background.discard(task)
        if not task.cancelled():
            self._failure = self._failure or task.exception()
            self._woken.set()

    async def _listen(self) -> None:
        while True:
            route, data = await self._endpoint.receive()
            self._inbox.receive(route, data, clock())
            self._woken.set()
            await asyncio.sleep(0)


def _is_for_seed(job: Job, scope: Scope) -> bool:
    """It goes to a seed's host, or to where that host's robots.txt has moved within its domain."""
    domains = {registered_domain(hostname(url)) for url in (job.url, job.page.url)}
    return len(domains) == 1 and scope.covers(job.page.url, "host")


async def _run(launch: Launch, endpoint: Endpoint, requests: RequestLog | None) -> None:
    """A peer that could not write for lack of space is dropped, and a new one starts from what was committed."""
    loop, stopped, peer = asyncio.get_running_loop(), asyncio.Event(), Peer(launch, endpoint, requests)

    def stop(goodbye: bool) -> None:
        stopped.set()
        peer.stop(goodbye=goodbye)

    def hang_up() -> None:
        loop.remove_reader(sys.stdin.fileno())
        stop(False)

    loop.add_signal_handler(signal.SIGTERM, stop, True)
    if launch.descriptor is None:
        loop.add_signal_handler(signal.SIGINT, stop, True)
    else:
        # A local ring stops its nodes by closing their standard input, which its own death does too.
        loop.add_reader(sys.stdin.fileno(), hang_up)
    log.info("%s listens at %s, with its data in %s", launch.me.name, endpoint.address, launch.folder)
    gc.freeze()
    gc.set_threshold(20_000, 20, 50)
    while True:
        try:
            return await peer.run()
        except (sqlite3.Error, OSError) as error:
            if not disk.is_full(error, launch.folder):
                raise
        await disk.sit_out(launch.me.name, launch.folder, endpoint, stopped)
        if stopped.is_set():
            return None
        peer = Peer(msgspec.structs.replace(launch, rerun=False), endpoint, requests)


async def _serve(launch: Launch) -> None:
    cluster, me, address = launch.config.cluster, launch.me, launch.me.listen or launch.me.address
    try:
        endpoint = Endpoint(*split_address(address), cluster.secret, cluster.failure_timeout, launch.descriptor)
    except OSError as error:
        raise RingcrawlError(
            f"{me.name} cannot listen at {address}: {error.strerror}. It may be running already, "
            "or the address may be another machine's"
        ) from None
    with ExitStack() as exits:
        exits.callback(endpoint.close, linger=0.2)
        path = launch.request_log or (os.devnull if log.isEnabledFor(logging.DEBUG) else None)
        await _run(launch, endpoint, exits.enter_context(closing(RequestLog(path, me.name))) if path else None)


def _work_in_batches() -> None:
    """On a busy machine, the node then waits its turn for a core instead of interrupting a parser at every packet."""
    if hasattr(os, "SCHED_BATCH") and os.sched_getscheduler(0) == os.SCHED_OTHER:
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def serve(launch: Launch) -> None:
    """Run a node until it is stopped or removed."""
    start_logging(launch.log_level)
    _work_in_batches()
    with lock(Path(launch.folder)):
        try:
            uvloop.run(_serve(launch))
        except RefusedError as error:
            rollout = f". {plugin.rollout}" if (plugin := registry.plugins().get(error.term)) else ""
            raise RingcrawlError(f"{launch.me.name} cannot join: {error}{rollout}") from None
        except sqlite3.Error as error:
            what_now = advice(error, launch.folder) or ". All that was committed is kept"
            raise RingcrawlError(f"cannot use the store in {launch.folder}: {error}{what_now}") from None
