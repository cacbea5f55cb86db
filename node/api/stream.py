"""An iterator for `for` and `async for` alike, whose work is done in a thread of its own.

That thread keeps a running loop free, owns the connections whoever asks for the next value, and is out of Ctrl-C's
reach, so its cleaning up is never cut short. It works only when a value is asked for, and so holds none in memory.
"""

import asyncio
import atexit
import os
import sys
import threading
import weakref
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from concurrent.futures import Future, wait
from contextlib import closing
from queue import SimpleQueue
from typing import Any, Generic, Self, TypeVar

from ringcrawl.node.common.errors import RingcrawlError

T = TypeVar("T")

Check = Callable[[], None]  # to be called now and then while waiting; it raises once the stream is closed
Producer = Callable[[Check], Generator[T, None, None]]


class _ClosedError(BaseException):
    pass


class _Worker(Generic[T]):
    def __init__(self, produce: Producer[T]) -> None:
        self._produce, self._requests = produce, SimpleQueue[Future[T | None] | None]()
        self._thread: threading.Thread | None = None
        self.closed = self.exhausted = False
        self.gone = Future[None]()
        self.gone.set_running_or_notify_cancel()  # so that no waiter can cancel it

    def ask(self) -> Future[T | None]:
        """The next value, or None after the last."""
        answer = Future[T | None]()
        if self.exhausted:
            answer.set_result(None)
            return answer
        if self.closed:
            raise RingcrawlError("this stream was closed when its loop was left; start a new one")
        if self._thread is None:
            stopping = [other.gone for other in [*_workers] if other.closed]
            _workers.add(self)
            self._thread = threading.Thread(target=self._work, args=[stopping], name="ringcrawl", daemon=True)
            self._thread.start()
        self._requests.put(answer)
        return answer

    def stop(self) -> Future[None]:
        """Never waits, and is safe in a finalizer. What it returns is done when all is cleaned up."""
        self.closed = True
        self._requests.put(None)
        if self._thread is None and not self.gone.done():
            self.gone.set_result(None)
        return self.gone

    def finish(self) -> None:
        gone = self.stop()
        if threading.current_thread() is not self._thread:  # the garbage collector may run there
            gone.result()

    def _check(self) -> None:
        if self.closed:
            raise _ClosedError

    def _work(self, stopping: list[Future[None]]) -> None:
        wait(stopping)  # one of them may still hold the same data folder
        try:
            with closing(self._produce(self._check)) as values:
                while answer := self._requests.get():
                    if answer.set_running_or_notify_cancel():
                        self._answer(answer, values)
        finally:
            _workers.discard(self)
            self.gone.set_result(None)

    def _answer(self, answer: Future[T | None], values: Iterator[T]) -> None:
        try:
            value = next(values, None)
        except _ClosedError:
            answer.set_result(None)
        except BaseException as error:
            self.exhausted = True
            answer.set_exception(error)
        else:
            self.exhausted = value is None
            answer.set_result(value)


_workers: set[_Worker[Any]] = set()
os.register_at_fork(after_in_child=_workers.clear)  # their threads stay with the parent


@atexit.register
def _finish_all() -> None:
    for worker in [*_workers]:
        worker.finish()


def _stop_with_cell(worker: _Worker[Any], task: asyncio.Task[Any] | None) -> None:
    """IPython keeps a failed cell's frames, and so the iterator of a comprehension in it. Another task's runs on."""
    shell = (ipython := sys.modules.get("IPython")) and ipython.get_ipython()
    if not shell or threading.current_thread() is not threading.main_thread():
        return

    def after(result: Any) -> None:
        shell.events.unregister("post_run_cell", after)
        if not (result and result.success) and (task is None or task.done()):
            worker.stop()

    shell.events.register("post_run_cell", after)


class Stream(Generic[T]):
    """It starts with its first value, and stops when a loop over it is left, or it is closed or dropped."""

    def __init__(self, produce: Producer[T]) -> None:
        self._worker = _Worker(produce)
        weakref.finalize(self, self._worker.stop)

    def __iter__(self) -> Iterator[T]:
        # A generator, because Python closes one as soon as its loop is left.
        _stop_with_cell(self._worker, None)
        with closing(self):
            while (value := next(self, None)) is not None:
                yield value

    def __next__(self) -> T:
        try:
            if (value := self._worker.ask().result()) is None:
                raise StopIteration
        except BaseException:
            self.close()
            raise
        return value

    def __aiter__(self) -> AsyncIterator[T]:
        loop = _Loop(self)
        weakref.finalize(loop, self._worker.stop)  # an asynchronous generator would be closed only later
        _stop_with_cell(self._worker, asyncio.current_task())
        return loop

    async def __anext__(self) -> T:
        try:
            if (value := await asyncio.wrap_future(self._worker.ask())) is None:
                raise StopAsyncIteration
        except GeneratorExit:  # its task was dropped, so nothing can be awaited
            raise
        except BaseException:
            await self.aclose()
            raise
        return value

    def close(self) -> None:
        """Stop, and return when no process or temporary folder is left."""
        self._worker.finish()

    async def aclose(self) -> None:
        await asyncio.wrap_future(self._worker.stop())


class _Loop(Generic[T]):
    """Lives as long as one `async for` does."""

    def __init__(self, stream: Stream[T]) -> None:
        self._stream = stream

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        return await anext(self._stream)
