"""The node with a large frontier. It is filled once in a run, whichever parts use it."""

import atexit
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from benchmarks.rings import scratch

_URLS = 10_000_000
_HOSTS = 100_000
_STEPS = 20


@cache
def data() -> Path:
    """Where the node's data is, or will be. It is kept until the run ends."""
    exits = ExitStack()
    atexit.register(exits.close)
    return exits.enter_context(scratch()) / "data"


def hosts(scale: float) -> int:
    return max(20, round(_HOSTS * scale))


def steps(scale: float) -> list[range]:
    """The numbers of the URLs. Each step touches the whole index, so its pages fill as they do in random order."""
    size = max(100, round(_URLS * scale / _STEPS))
    return [range(step * size, (step + 1) * size) for step in range(_STEPS)]
