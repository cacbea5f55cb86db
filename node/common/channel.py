"""A child process that exchanges messages with an event loop, which never waits for it."""

import asyncio
import contextlib
import fcntl
import os
import signal
from collections.abc import Callable, Collection, Mapping, Sequence

from ringcrawl.node.common.child import HEADER, Child

_PIPE_SIZE = 1 << 18


class Channel:
    """Calls `on_message` for each message from the child, and `on_exit` with its status if it ends by itself.

    The child calls `child.connect`, and its `arguments` begin at `sys.argv[3]`. The other keywords are `Child`'s.
    """

    def __init__(
        self,
        module: str,
        arguments: Sequence[object],
        on_message: Callable[[bytearray], None],
        on_exit: Callable[[int], None],
        *,
        environment: Mapping[str, str] | None = None,
        blocked: Collection[int] = (signal.SIGINT,),
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._on_message, self._on_exit = on_message, on_exit
        self._unsent, self._unread = bytearray(), bytearray()
        with contextlib.ExitStack() as ours, contextlib.ExitStack() as theirs:
            self._answers, answers = _pipe(ours, theirs)
            lifeline, _ = _pipe(theirs, ours)
            ends = answers, lifeline
            self.child = Child(module, [*ends, *arguments], descriptors=ends, environment=environment, blocked=blocked)
            self._pipes = ours.pop_all()
        self._requests = self.child.input.fileno()
        for fd in (self._requests, self._answers):
            os.set_blocking(fd, False)
            with contextlib.suppress(AttributeError, OSError):
                fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
        self._loop.add_reader(self._answers, self._read)

    def send(self, data: bytearray) -> None:
        """`data` is what `frame` makes."""
        if not self._unsent:
            data = data[self._write(data) :]
            if data:
                self._loop.add_writer(self._requests, self._flush)
        self._unsent += data

    def end(self) -> int:
        """Kill the child if it still runs, and return its exit status."""
        self._loop.remove_reader(self._answers)
        self._loop.remove_writer(self._requests)
        with self._pipes:
            return self.child.reap(0)

    def _write(self, data: bytearray) -> int:
        try:
            return os.write(self._requests, data)
        except BlockingIOError:
            return 0
        except BrokenPipeError:
            return len(data)  # `_read` reports the exit, after the last answers

    def _flush(self) -> None:
        del self._unsent[: self._write(self._unsent)]
        if not self._unsent:
            self._loop.remove_writer(self._requests)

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
