"""A status in the few figures that the commands and the web page show."""

from collections import Counter
from collections.abc import Iterable

import msgspec

from ringcrawl.node.common.states import FETCHED, NAMED, OUTSIDE, REFUSED, State, name_of
from ringcrawl.protocol.messages import Status


def groups() -> dict[str, Iterable[int]]:
    """The states that each figure counts."""
    return {
        "queued": [State.QUEUED, State.ASIDE],
        "retrying": [State.RETRY],
        "fetched": FETCHED,
        "dead": [State.DEAD],
        "failed": [State.FAILED],
        "refused": REFUSED,
        "skipped": OUTSIDE,
    }


def totals(status: Status) -> dict[str, int]:
    counts = Counter({NAMED.get(name, State.PLUGIN): number for name, number in status.counts.items()})
    return {name: sum(counts[state] for state in states) for name, states in groups().items()}


def status_json(status: Status) -> dict[str, object]:
    rest: dict[str, object] = msgspec.to_builtins(msgspec.structs.asdict(status))
    del rest["counts"]
    reasons = {name_of(state).lower(): status.counts.get(name_of(state), 0) for state in (*REFUSED, *OUTSIDE)}
    return {**totals(status), "rate": rate(status), "reasons": reasons, **rest}


def rate(status: Status) -> float:
    return round(sum(node.rate for node in status.nodes), 1)
