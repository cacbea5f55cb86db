"""Tells Linux whether this process, and those that it starts, care more for throughput or for quick answers."""

import os
from contextlib import suppress


def run_in_batches(on: bool) -> None:
    """A batch process that wakes lets the running one finish its slice, which saves switches and keeps caches warm.

    A policy that the operator chose, such as SCHED_IDLE, stays.
    """
    with suppress(AttributeError, OSError):
        if os.sched_getscheduler(0) in (os.SCHED_OTHER, os.SCHED_BATCH):
            os.sched_setscheduler(0, os.SCHED_BATCH if on else os.SCHED_OTHER, os.sched_param(0))
