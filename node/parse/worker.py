"""A parser process: documents come in on standard input, and each is answered before the next is read.

A page that takes too much time or memory kills the process, and `pool` tells the cause from how it ended.
"""

import contextlib
import gc
import os
import resource
import signal
import sys
from collections.abc import Callable
from typing import BinaryIO, TypeVar

if __name__ == "__main__":
    gc.disable()  # imports make many objects, and no garbage

import msgspec

from ringcrawl.node.common.child import connect, frame, receive
from ringcrawl.node.parse.document import parse
from ringcrawl.node.parse.job import Document, Parsed
from ringcrawl.node.parse.process import OUT_OF_MEMORY

J = TypeVar("J")


def _serve(job: type[J], work: Callable[[J], msgspec.Struct], answers: BinaryIO, cpu_limit: float) -> None:
    jobs = open(os.dup(0), "rb")  # noqa: SIM115
    with open(os.devnull) as nothing:  # so that a user's code, or a program that it runs, cannot eat the next jobs
        os.dup2(nothing.fileno(), 0)
    answers.write(frame("ready"))
    answers.flush()
    for message in receive(job, jobs):
        # The timer counts CPU time, so a stopped or busy machine does not set it off.
        signal.setitimer(signal.ITIMER_PROF, cpu_limit)
        answer = work(message)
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


def main(job: type[J], work: Callable[[J], msgspec.Struct]) -> None:
    answers, (cpu_limit, memory_limit) = connect(), sys.argv[3:]
    for number in (signal.SIGPROF, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    for kind, limit in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_AS, int(memory_limit))):
        with contextlib.suppress(ValueError, OSError):  # the limit is lower already, or the system has none
            resource.setrlimit(kind, (limit, limit))
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    try:
        _serve(job, work, answers, float(cpu_limit))
    except MemoryError:
        os._exit(OUT_OF_MEMORY)


if __name__ == "__main__":
    main(Document, _parse)
