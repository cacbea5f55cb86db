"""Progress on standard error: a live table for a terminal, and plain lines for anything else."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ringcrawl.node.cli import report
from ringcrawl.node.cli.common import printable, say
from ringcrawl.node.cli.estimate import Estimator
from ringcrawl.node.cli.verbosity import given
from ringcrawl.node.client.remote import Remote
from ringcrawl.node.client.totals import rate
from ringcrawl.protocol.messages import Status

HOLD = 0.5  # seconds between updates
_LINES = 5.0  # seconds between plain lines


class _Headline:
    def __init__(self, ring: Remote | None) -> None:
        self._began, self._estimator = time.monotonic(), Estimator(ring) if ring else None

    def of(self, status: Status) -> str:
        """To be called at every update, since the time left is worked out from a series of them."""
        minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
        clock = f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        left = self._estimator and self._estimator.remark(status)
        return f"{clock}  {report.headline(status)}, {rate(status):,} pages/s" + (f"; {left}" if left else "")


@contextmanager
def progress(ring: Remote | None = None) -> Iterator[Callable[[Status], None]]:
    """With a `ring` to ask, it tells the time left when the delay is what holds the crawl up."""
    if given("quiet"):
        yield lambda status: None
        return
    headline = _Headline(ring)
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield _Lines(headline).update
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
            live.update(Group(Text(headline.of(status) + "\n", "bold"), text), refresh=True)

        yield update


class _Lines:
    def __init__(self, headline: _Headline) -> None:
        self._headline, self._last = headline, time.monotonic()
        self._said: list[str] = []

    def update(self, status: Status) -> None:
        line = self._headline.of(status)
        if time.monotonic() < self._last + _LINES:
            return
        self._last = time.monotonic()
        nodes = ", ".join(f"{n.name} {n.fetched:,}" if n.state == "up" else f"{n.name} {n.state}" for n in status.nodes)
        say(line + (f" ({nodes})" if len(status.nodes) > 1 else ""))
        for reason in status.waiting:
            if reason not in self._said:
                say(reason)
        self._said = status.waiting
