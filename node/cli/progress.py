"""Progress on standard error: a live table for a terminal, and plain lines for anything else."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ringcrawl.node.cli import report
from ringcrawl.node.cli.common import printable, say
from ringcrawl.protocol.messages import Status

HOLD = 0.5  # seconds between updates
_LINES = 5.0  # seconds between plain lines


def _line(status: Status, began: float) -> str:
    minutes, seconds = divmod(int(time.monotonic() - began), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}  {report.headline(status)}, {report.rate(status):,} pages/s"


@contextmanager
def progress() -> Iterator[Callable[[Status], None]]:
    began = time.monotonic()
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield _Lines(began).update
        return

    from rich.console import Console, Group
    from rich.live import Live
    from rich.text import Text

    with Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False) as live:

        def update(status: Status) -> None:
            head, *rows = report.members(status, live.console.width)
            text = Text(no_wrap=True, overflow="ellipsis")
            text.append(head + "\n", "dim")
            text.append(printable("\n".join(rows)))
            text.append(printable("".join(f"\n{reason}" for reason in status.waiting)), "yellow")
            live.update(Group(Text(_line(status, began) + "\n", "bold"), text), refresh=True)

        yield update


class _Lines:
    def __init__(self, began: float) -> None:
        self._began = self._last = began
        self._said: list[str] = []

    def update(self, status: Status) -> None:
        if time.monotonic() < self._last + _LINES:
            return
        self._last = time.monotonic()
        nodes = ", ".join(f"{n.name} {n.fetched:,}" if n.state == "up" else f"{n.name} {n.state}" for n in status.nodes)
        say(_line(status, self._began) + (f" ({nodes})" if len(status.nodes) > 1 else ""))
        for reason in status.waiting:
            if reason not in self._said:
                say(reason)
        self._said = status.waiting
