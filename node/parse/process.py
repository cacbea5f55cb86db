"""The pool's end of one worker process."""

import asyncio
import contextlib
import fcntl
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from ringcrawl.node.parse.frames import HEADER

_PIPE_SIZE = 1 << 18
# Building and freeing a tree is cheaper without glibc's fast bins, and if its memory is kept for the next page.
MALLOC = ":".join(
    f"glibc.malloc.{tunable}"
    for tunable in ("mxfast=0", "trim_threshold=33554432", "mmap_threshold=4194304", "hugetlb=1")
)


class Process:
    """Calls `on_message` for each message from the worker, and `on_exit` with its status if it ends by itself."""

    def __init__(
        self,
        module: str,
        cpu_limit: float,
        memory_limit: int,
        on_message: Callable[[bytearray], None],
        on_exit: Callable[[int], None],
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._on_message, self._on_exit = on_message, on_exit
        self._unsent, self._unread = bytearray(), bytearray()
        with contextlib.ExitStack() as ours, contextlib.ExitStack() as theirs:
            documents, self._documents = _pipe(theirs, ours)
            self._answers, answers = _pipe(ours, theirs)
            lifeline, _ = _pipe(theirs, ours)
            for fd in (self._documents, self._answers):
                os.set_blocking(fd, False)
                with contextlib.suppress(AttributeError, OSError):
                    fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
            self._popen = _spawn(module, documents, answers, lifeline, cpu_limit, memory_limit)
            self._pipes = ours.pop_all()
        self._loop.add_reader(self._answers, self._read)

    def send(self, data: bytearray) -> None:
        if not self._unsent:
            data = data[self._write(data) :]
            if data:
                self._loop.add_writer(self._documents, self._flush)
        self._unsent += data

    def end(self) -> int:
        """Kill the worker if it still runs, and return its exit status."""
        self._loop.remove_reader(self._answers)
        self._loop.remove_writer(self._documents)
        self._popen.kill()
        self._pipes.close()
        return self._popen.wait()

    def _write(self, data: bytearray) -> int:
        try:
            return os.write(self._documents, data)
        except BlockingIOError:
            return 0
        except BrokenPipeError:
            return len(data)  # `_read` reports the exit, after the last answers

    def _flush(self) -> None:
        del self._unsent[: self._write(self._unsent)]
        if not self._unsent:
            self._loop.remove_writer(self._documents)

    def _read(self) -> None:
        try:
            data = os.read(self._answers, 1 << 16)
        except BlockingIOError:
            return
        if not data:
            self._on_exit(self.end())
            return
        unread = self._unread
        unread += data
        while len(unread) >= HEADER.size and len(unread) >= (end := HEADER.size + HEADER.unpack_from(unread)[0]):
            message = unread[HEADER.size : end]
            del unread[:end]
            self._on_message(message)


def _pipe(reader: contextlib.ExitStack, writer: contextlib.ExitStack) -> tuple[int, int]:
    ends = os.pipe()
    reader.callback(os.close, ends[0])
    writer.callback(os.close, ends[1])
    return ends


def _spawn(
    module: str, documents: int, answers: int, lifeline: int, cpu_limit: float, memory_limit: int
) -> subprocess.Popen[bytes]:
    # -P keeps a folder named "node" in the working directory from standing in for this package.
    command = [sys.executable, "-P", "-m", module, *map(str, (answers, lifeline, cpu_limit, memory_limit))]
    path = os.pathsep.join(filter(None, (str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH"))))
    # The worker inherits the mask, so Ctrl-C cannot reach it before it has chosen to ignore it.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM))
    try:
        return subprocess.Popen(
            command,
            stdin=documents,
            stdout=subprocess.DEVNULL,
            pass_fds=(answers, lifeline),
            env={"GLIBC_TUNABLES": MALLOC, **os.environ, "PYTHONPATH": path},
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
