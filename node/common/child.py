"""A child process that runs a module of ours, and the messages that pass to and from it.

Each message is msgpack, behind its length. A child ends when its standard input closes, and so with its parent.
"""

import fcntl
import os
import signal
import site
import struct
import subprocess
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, BinaryIO, TypeVar

import msgspec

T = TypeVar("T")

HEADER = struct.Struct("<Q")
_ROOT = str(Path(__file__).parents[3])  # the folder that holds `ringcrawl`
_encoder = msgspec.msgpack.Encoder()


def frame(message: object) -> bytearray:
    data = bytearray(HEADER.size)
    _encoder.encode_into(message, data, HEADER.size)
    HEADER.pack_into(data, 0, len(data) - HEADER.size)
    return data


def receive(kind: type[T], source: BinaryIO | None = None) -> Iterator[T]:
    """The messages in `source`, until it closes. By default, those that a child gets from its parent."""
    decode, read = msgspec.msgpack.Decoder(kind).decode, (source or sys.stdin.buffer).read
    while len(header := read(HEADER.size)) == HEADER.size:
        (size,) = HEADER.unpack(header)
        if len(message := read(size)) < size:
            return
        yield decode(message)


class Child:
    """It never gets the `blocked` signals, not even during its imports. By default, Ctrl-C is left to the parent."""

    def __init__(
        self,
        module: str,
        arguments: Sequence[object] = (),
        *,
        descriptors: Collection[int] = (),
        log: IO[bytes] | None = None,
        environment: Mapping[str, str] | None = None,
        blocked: Collection[int] = (signal.SIGINT,),
    ) -> None:
        variables = {**(environment or {}), **os.environ}
        # The parent may have found ringcrawl in a place of its own. Site-packages must stay behind Python's library.
        if _ROOT not in (*site.getsitepackages(), site.getusersitepackages()):
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, (_ROOT, os.environ.get("PYTHONPATH"))))
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, blocked)  # which the child inherits
        try:
            self._popen = subprocess.Popen(
                # -P keeps the user's files in the working directory from standing in for modules.
                [sys.executable, "-P", "-m", module, *map(str, arguments)],
                stdin=subprocess.PIPE,
                stdout=log or subprocess.DEVNULL,
                stderr=log,
                pass_fds=descriptors,
                env=variables,
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        assert self._popen.stdin
        self.pid, self.input = self._popen.pid, self._popen.stdin

    @property
    def code(self) -> int | None:
        """Its exit status: None while it runs, and negative if a signal ended it."""
        return self._popen.poll()

    def tell(self, message: object) -> None:
        """Blocks until the message is written."""
        with suppress(BrokenPipeError):
            self.input.write(frame(message))
            self.input.flush()

    def hang_up(self) -> None:
        with suppress(BrokenPipeError):
            self.input.close()
        self._popen.send_signal(signal.SIGCONT)

    def terminate(self) -> None:
        self._popen.terminate()
        self._popen.send_signal(signal.SIGCONT)

    def reap(self, seconds: float) -> int:
        """Wait for its exit status, and kill it if that takes longer than `seconds`."""
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(max(0.0, seconds))
        self._popen.kill()
        code = self._popen.wait()
        self.hang_up()
        return code


def connect() -> BinaryIO:
    """In a `Channel`'s child: the file for its messages. From now on it dies with its parent, even while at work."""
    answers, lifeline = map(int, sys.argv[1:3])
    # Nothing is written to the lifeline, so SIGIO comes only when the parent's end closes.
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGIO])
    with suppress(OSError):
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    return open(answers, "wb", closefd=False)
