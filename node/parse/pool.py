"""Parsing in worker processes, so that no page can stall or crash the node.

A worker answers in order. So when one dies, the oldest document that it has not answered is to blame, and the others
go to another worker.
"""

import asyncio
import signal
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from ringcrawl.node.common.channel import Channel
from ringcrawl.node.common.child import frame
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.parse.job import Document, Parsed
from ringcrawl.node.parse.process import MALLOC, OUT_OF_MEMORY

PIPELINE = 8  # documents sent to a worker ahead of its answers,
_BURST, _PROMPT = 32, 0.05  # and to one whose oldest has waited less than this many seconds
_BUSY = 2  # documents that keep a worker at work until the node has fetched more
_GATHERED, _GATHERING = 16, 0.02  # the most answers that are held back, and for how many seconds

A = TypeVar("A")


@dataclass(slots=True)
class _Job:
    message: bytearray
    answer: asyncio.Future[Any]
    retried: bool = False
    sent_at: float = 0.0


class _Worker:
    def __init__(self, pool: "WorkerPool[Any]") -> None:
        self.ready = False
        self.jobs: deque[_Job] = deque()
        self.channel = Channel(
            pool.module,
            [pool.cpu_limit, pool.memory_limit],
            on_message=lambda message: pool._answered(self, message),
            on_exit=lambda status: pool._exited(self, status),
            environment={"GLIBC_TUNABLES": MALLOC},
            blocked=(signal.SIGINT, signal.SIGTERM),
        )


class WorkerPool(Generic[A]):
    """Up to `workers` processes, started as the backlog calls for them. The limits are in CPU-seconds and bytes."""

    module: str  # what a worker runs; it calls `worker.main`
    decode: Callable[[bytearray], A]
    failed: Callable[[str], A]  # the answer for a job that killed its worker

    def __init__(self, workers: int, cpu_limit: float = 20, memory_limit: int = 2 * 2**30) -> None:
        self.cpu_limit = cpu_limit
        self.memory_limit = memory_limit
        self._most_workers = max(1, workers)
        self._workers: list[_Worker] = []
        self._waiting: deque[_Job] = deque()
        self._gathered: list[tuple[_Job, A]] = []
        self._timer: asyncio.TimerHandle | None = None
        self._backlog = 0
        self._closed = False

    @property
    def backlog(self) -> int:
        """Documents handed in and not yet answered."""
        return self._backlog

    async def run(self, message: bytearray) -> A:
        """A page's error comes back in the answer. Raises RingcrawlError only if no worker can start."""
        if self._closed:
            raise RuntimeError("the parser pool is closed")
        answer: asyncio.Future[A] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Job(message, answer))
        self._backlog += 1
        try:
            self._dispatch()
            return await answer
        finally:
            self._backlog -= 1

    def warm_up(self) -> None:
        """Start the first worker ahead of its first job."""
        if not self._workers:
            self._grow()

    async def close(self) -> None:
        """End the workers at once. Calls of `run` that still wait are cancelled."""
        self._closed = True
        self._hand_over()
        while self._workers:
            worker = self._workers.pop()
            worker.channel.end()
            self._waiting += worker.jobs
        while self._waiting:
            self._waiting.pop().answer.cancel()

    def _dispatch(self) -> None:
        while self._waiting:
            if self._waiting[0].answer.done():
                self._waiting.popleft()
                continue
            if (worker := self._choose(now := time.monotonic())) is None:
                self._grow()
                return
            job = self._waiting.popleft()
            job.sent_at = now
            worker.jobs.append(job)
            worker.channel.send(job.message)

    def _choose(self, now: float) -> _Worker | None:
        """A busy worker takes less CPU than several that keep falling asleep, so it gets all it keeps up with."""
        for worker in self._workers:
            if worker.ready and (
                not worker.jobs or (len(worker.jobs) < _BURST and now < worker.jobs[0].sent_at + _PROMPT)
            ):
                return worker
        least = min(self._workers, key=_load, default=None)
        return least if least and _load(least) < PIPELINE else None

    def _grow(self) -> None:
        if len(self._workers) < self._most_workers and all(worker.ready for worker in self._workers):
            try:
                self._workers.append(_Worker(self))
            except OSError as error:
                self._cannot_start(str(error))

    def _cannot_start(self, reason: str) -> None:
        if self._workers:
            self._most_workers = len(self._workers)
            return
        while self._waiting:
            if not (answer := self._waiting.popleft().answer).done():
                answer.set_exception(RingcrawlError(f"cannot start a parser process: {reason}"))

    def _answered(self, worker: _Worker, message: bytearray) -> None:
        if worker.ready:
            self._gathered.append((worker.jobs.popleft(), self.decode(message)))
        worker.ready = True
        self._dispatch()
        # The node takes less time for a page when it handles several in a row, and a busy worker can spare the wait.
        if len(worker.jobs) < _BUSY or len(self._gathered) >= _GATHERED:
            self._hand_over()
        elif self._gathered and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_GATHERING, self._hand_over)

    def _hand_over(self) -> None:
        if self._timer:
            self._timer.cancel()
        gathered, self._gathered, self._timer = self._gathered, [], None
        for job, answer in gathered:
            _settle(job, answer)

    def _exited(self, worker: _Worker, status: int) -> None:
        self._workers.remove(worker)
        if not worker.ready:
            self._cannot_start(f"it ended with {_describe(status)}")
        elif worker.jobs:
            suspect = worker.jobs[0]
            if status == -signal.SIGKILL and not suspect.retried:
                suspect.retried = True  # that signal came from outside, so the page may be innocent
            else:
                _settle(worker.jobs.popleft(), self.failed(self._cause(status)))
            self._waiting.extendleft(reversed(worker.jobs))
        self._dispatch()

    def _cause(self, status: int) -> str:
        if status == -signal.SIGPROF:
            return f"parsing took more than {self.cpu_limit:g} s of CPU time"
        if status == OUT_OF_MEMORY:
            return f"parsing took more than {self.memory_limit // 2**20:,} MiB of memory"
        return f"the parser crashed with {_describe(status)}"


class ParserPool(WorkerPool[Parsed]):
    module = "ringcrawl.node.parse.worker"
    decode = staticmethod(msgspec.msgpack.Decoder(Parsed).decode)
    failed = staticmethod(Parsed.failed)

    async def parse(self, document: Document) -> Parsed:
        try:
            message = frame(document)
        except UnicodeEncodeError:
            message = frame(_without_surrogates(document))
        return await self.run(message)


def _load(worker: _Worker) -> int:
    return len(worker.jobs) if worker.ready else PIPELINE


def _settle(job: _Job, answer: object) -> None:
    if not job.answer.done():
        job.answer.set_result(answer)


def _describe(status: int) -> str:
    return f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"exit status {status}"


def _without_surrogates(document: Document) -> Document:
    def clean(header: str) -> str:
        return header.encode(errors="replace").decode()

    return msgspec.structs.replace(
        document,
        content_type=document.content_type and clean(document.content_type),
        content_encoding=clean(document.content_encoding),
        robots_tags=[clean(tag) for tag in document.robots_tags],
        refresh=document.refresh and clean(document.refresh),
    )
