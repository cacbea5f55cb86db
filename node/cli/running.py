"""Running a local ring to its end."""

import signal
import time
from collections.abc import Iterator

from ringcrawl.node.cli.common import InterruptError, say
from ringcrawl.node.cli.progress import HOLD, progress
from ringcrawl.node.cli.verbosity import Logs
from ringcrawl.node.client.local import LocalRing, NoNodesError
from ringcrawl.node.config.seeds import Seed
from ringcrawl.node.plugins.recrawl.figures import WATCHING

_WATCHING = 2.0  # seconds between updates, each of which wakes every node


def run(ring: LocalRing, seeds: Iterator[Seed]) -> bool:
    """Returns whether the crawl ended, and was not stopped by `ringcrawl stop`, or by a signal while watching."""
    watching, logs = False, Logs(ring.data)
    try:
        ring.start()
        ring.remote.seed(seeds)
        watching = ring.remote.info().settings["watch"]
        with progress(ring.remote) as update:
            while True:
                logs.relay()
                try:
                    ring.revive(say)
                    update(status := ring.remote.status(0 if watching else HOLD))
                    if status.ended:
                        return True
                    if watching := any(reason.startswith(WATCHING) for reason in status.waiting):
                        time.sleep(_WATCHING)
                except NoNodesError as error:
                    if error.on_purpose:
                        return False
    except InterruptError:
        if not watching:
            raise
        return False
    finally:
        handlers = {number: signal.signal(number, signal.SIG_IGN) for number in (signal.SIGINT, signal.SIGTERM)}
        ring.stop()
        for number, handler in handlers.items():
            signal.signal(number, handler)
        logs.relay()
