"""Spreads an export's work over all cores, in order and in bounded memory."""

import asyncio
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import TypeVar

import msgspec

from ringcrawl.node.client.local import cores
from ringcrawl.node.client.pages import Found
from ringcrawl.node.common.child import frame
from ringcrawl.node.parse.pool import PIPELINE, WorkerPool

_AHEAD = 4 * PIPELINE  # records for each worker
_BYTES = 64 * 2**20

A = TypeVar("A")


def spread(
    make: Callable[[int], WorkerPool[A]], records: Iterable[Found], job_of: Callable[[Found], msgspec.Struct | None]
) -> Iterator[tuple[Found, A | None]]:
    """Each record with the answer to its job, if it has one."""
    workers = cores()
    pool, loop = make(workers), asyncio.new_event_loop()
    # In the main thread, the loop would swallow the exception that a signal raises.
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    window: deque[tuple[Found, Future[A] | None, int]] = deque()
    held = 0
    try:
        for found in records:
            job = job_of(found)
            answer = None if job is None else asyncio.run_coroutine_threadsafe(pool.run(frame(job)), loop)
            size = found.page.size + len(found.content or b"") + (found.body.size if found.body else 0)
            window.append((found, answer, size))
            held, last = held + size, found.last
            while window and (last or window[0][1] is None or len(window) > _AHEAD * workers or held > _BYTES):
                found, answer, size = window.popleft()
                held -= size
                yield found, answer.result() if answer else None
        for found, answer, _ in window:
            yield found, answer.result() if answer else None
    finally:
        # An abandoned generator may be closed as Python exits, when the thread no longer runs.
        if not sys.is_finalizing():
            asyncio.run_coroutine_threadsafe(_close(pool), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()


async def _close(pool: WorkerPool[A]) -> None:
    await pool.close()
    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)
