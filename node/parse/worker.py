"""A parser process: documents come in on standard input, and each is answered before the next is read.

A page that takes too much time or memory kills the process, and `pool` tells the cause from how it ended.
"""

import contextlib
import fcntl
import gc
import os
import resource
import signal
import sys
from collections.abc import Callable
from typing import TypeVar

import msgspec

from ringcrawl.node.parse.document import parse
from ringcrawl.node.parse.frames import HEADER, OUT_OF_MEMORY, READY, frame
from ringcrawl.node.parse.job import Document, Parsed

J = TypeVar("J")


def serve(job: type[J], work: Callable[[J], msgspec.Struct], answers_fd: int, cpu_limit: float) -> None:
    decoder = msgspec.msgpack.Decoder(job)
    documents = sys.stdin.buffer
    with open(answers_fd, "wb", closefd=False) as answers:
        answers.write(READY)
        answers.flush()
        while len(header := documents.read(HEADER.size)) == HEADER.size:
            (size,) = HEADER.unpack(header)
            if len(message := documents.read(size)) < size:
                return
            # The timer counts CPU time, so a stopped or busy machine does not set it off.
            signal.setitimer(signal.ITIMER_PROF, cpu_limit)
            answer = work(decoder.decode(message))
            signal.setitimer(signal.ITIMER_PROF, 0)
            answers.write(frame(answer))
            answers.flush()


def _parse(document: Document) -> Parsed:
    try:
        return parse(document)
    except MemoryError:
        raise
    except Exception as error:
        return Parsed.failed(f"the parser failed: {error!a:.200}")


def _die_with_parent(lifeline: int) -> None:
    """Nothing is written to the lifeline. When the parent's end closes, SIGIO ends us, even in the middle of a page."""
    with contextlib.suppress(OSError):
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def main(job: type[J], work: Callable[[J], msgspec.Struct]) -> None:
    answers, lifeline, cpu_limit, memory_limit = sys.argv[1:]
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    for number in (signal.SIGPROF, signal.SIGIO, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    _die_with_parent(int(lifeline))
    for kind, limit in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_AS, int(memory_limit))):
        with contextlib.suppress(ValueError, OSError):  # the limit is lower already, or the system has none
            resource.setrlimit(kind, (limit, limit))
    gc.freeze()
    gc.set_threshold(50_000)
    try:
        serve(job, work, int(answers), float(cpu_limit))
    except MemoryError:
        os._exit(OUT_OF_MEMORY)


if __name__ == "__main__":
    main(Document, _parse)
