"""One node process of a local ring, as its parent handles it."""

import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from ringcrawl.node.runtime.launch import Launch

STOPPING = 10.0  # seconds that a node gets to exit before it is killed


class NodeProcess:
    def __init__(self, launch: Launch) -> None:
        assert launch.descriptor is not None
        self._log = Path(launch.folder, "node.log")
        self._log.parent.mkdir(exist_ok=True)
        command, inherited = [sys.executable, "-P", "-m", "ringcrawl.node.runtime.child"], [launch.descriptor]
        with self._log.open("ab") as log:
            self._popen = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, pass_fds=inherited)
        assert self._popen.stdin
        self.pid, self._input = self._popen.pid, self._popen.stdin
        with suppress(BrokenPipeError):
            self._input.write(msgspec.json.encode(launch) + b"\n")
            self._input.flush()

    @property
    def code(self) -> int | None:
        """None while it runs; negative if a signal ended it."""
        return self._popen.poll()

    def last_words(self) -> str:
        last = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
        return f"{last} (see {self._log})"

    def hang_up(self) -> None:
        """Have it stop without a goodbye to its peers."""
        with suppress(BrokenPipeError):
            self._input.close()
        self._popen.send_signal(signal.SIGCONT)

    def terminate(self) -> None:
        """Have it say goodbye and stop."""
        self._popen.terminate()
        self._popen.send_signal(signal.SIGCONT)

    def reap(self, seconds: float = STOPPING) -> None:
        """Wait for its exit, and kill it if that takes longer than `seconds`."""
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(max(0.0, seconds))
        self._popen.kill()
        self._popen.wait()
        self.hang_up()
