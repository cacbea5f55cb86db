"""How badly each host is failing now, and why, judged by the order in which its results arrived."""

from collections import defaultdict
from collections.abc import Generator

from ringcrawl.node.common.states import FETCHED, State
from ringcrawl.node.store.answers import ERRORS, result_in
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.records import Page, Result

_WINDOW, _STEP = 20_000, 250  # arrivals
_LATEST = 30  # results of a host that count,
_DECAY = 0.8  # each by this much of the one after it
_MISSING = 0.1  # what a 404 weighs beside a failure, since the host that gave it is well
_PAST = 0.5  # what a host's failures weigh when none of its results is recent
_ERRORS = ", ".join(f"{state:d}" for state in ERRORS)
_ARRIVALS = (
    f"SELECT position, host_id, state, iif(state IN ({_ERRORS}), CAST(data AS BLOB), NULL)"
    f" FROM arrivals JOIN records USING (id) WHERE position < ? ORDER BY position DESC LIMIT {_STEP}"
)

Weighed = list[tuple[float, Result]]


class Failures:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._seen: dict[int, int] = {}
        self._recent: dict[int, Weighed] = defaultdict(list)

    def read(self) -> Generator[None, None, None]:
        """Go back through the latest arrivals, in steps."""
        position = 2**63 - 1
        for _ in range(_WINDOW // _STEP):
            if not (rows := self._store.db.execute(_ARRIVALS, (position,)).fetchall()):
                return
            position = rows[-1][0]
            for _, host_id, state, data in rows:
                if (data or state in FETCHED) and (age := self._seen.get(host_id, 0)) < _LATEST:
                    self._seen[host_id] = age + 1
                    if data and (result := result_in(data)):
                        self._recent[host_id].append((_weight(state) * _DECAY**age, result))
            yield

    def severity(self, host_id: int, fetched: int, errors: int, dead: int) -> float:
        """From 0 to 1, which is a host whose last many requests have all failed."""
        if host_id in self._seen:
            return (1 - _DECAY) * sum(weight for weight, _ in self._recent.get(host_id, ()))
        return _PAST * (errors - dead + _MISSING * dead) / (fetched + errors + 1 / (1 - _DECAY))

    def cause(self, host_id: int) -> str:
        """The commonest among its latest errors, or else among a sample of them."""
        weights: dict[tuple[str, int], float] = defaultdict(float)
        messages: dict[tuple[str, int], str] = {}
        for weight, result in self._recent.get(host_id) or self._sample(host_id):
            weights[result.code, result.detail] += weight
            messages.setdefault((result.code, result.detail), result.error)
        return messages[max(weights, key=weights.__getitem__)] if weights else ""

    def _sample(self, host_id: int) -> Weighed:
        weighed = []
        for state in ERRORS:
            entries = self._store.first(host_id, state, _LATEST)
            weight = _weight(state) * self._store.counters.get(host_id, state) / max(1, len(entries))
            weighed += [(weight, e.record.result) for e in entries if isinstance(e.record, Page) and e.record.result]
        return weighed


def _weight(state: int) -> float:
    return _MISSING if state == State.DEAD else 1.0
