"""Which nodes hold each position of the ring."""

from bisect import bisect, bisect_left
from collections.abc import Iterator
from functools import cached_property, lru_cache
from hashlib import blake2b
from itertools import pairwise
from typing import NamedTuple

from uhashring import HashRing

SIZE = 2**32


def position(key: str | int) -> int:
    """Where a key falls in 0..2^32. A position stands for itself."""
    if isinstance(key, int):
        return key
    return int.from_bytes(blake2b(key.encode(), digest_size=4).digest())


class Seat(NamedTuple):
    name: str
    zone: str = ""
    weight: float = 1.0


class Placement:
    """The first node clockwise from a position owns it; the owner and the next distinct nodes hold it."""

    def __init__(self, seats: tuple[Seat, ...], replicas: int, virtual_nodes: int) -> None:
        # Colliding points go to the node that was added last, so every node must add them in one order.
        points = {seat.name: {"vnodes": max(1, round(virtual_nodes * seat.weight))} for seat in sorted(seats)}
        self._ring = HashRing(points, hash_fn=position)
        self._points: list[int] = []
        self._indexes: dict[str, list[int]] = {}  # of each node's points
        for index, (point, name) in enumerate(self._ring.get_points()):
            self._points.append(point)
            self._indexes.setdefault(name, []).append(index)
        self._zones = {seat.name: seat.zone for seat in seats}
        self._zoned = replicas > 1 and len(set(self._zones.values())) > 1
        self._replicas = replicas
        self._holders: dict[int, tuple[str, ...]] = {}

    def clockwise(self, position: int) -> list[str]:
        """The owner, then its successors."""
        start: int = self._ring.get_node_pos(position)

        # HashRing.range copies the points for each call, and a walk may pass most of them to reach a light node.
        def steps_to(name: str) -> int:
            indexes = self._indexes[name]
            return (indexes[bisect_left(indexes, start) % len(indexes)] - start) % len(self._points)

        return sorted(self._indexes, key=steps_to)

    def holders(self, position: int) -> tuple[str, ...]:
        """The owner first. If all would share a zone, the last gives way to the nearest node of another."""
        arc = bisect(self._points, position)
        if (known := self._holders.get(arc)) is None:
            order = self.clockwise(position)
            names = order[: self._replicas]
            home = self._zones[names[0]]
            if self._zoned and all(self._zones[name] == home for name in names):
                names[-1] = next(name for name in order if self._zones[name] != home)
            known = self._holders[arc] = tuple(names)
        return known

    def owner(self, position: int) -> str:
        return self.holders(position)[0]

    def ranges(self, name: str) -> Iterator[tuple[int, int]]:
        """The positions that a node owns, as ascending half-open ranges."""
        points = self._ring.get_points()
        start, begun = 0, None
        for end, owner in [*points, (SIZE, points[0][1])]:
            if owner == name and begun is None:
                begun = start
            elif owner != name and begun is not None:
                yield begun, start
                begun = None
            start = end
        if begun is not None:
            yield begun, SIZE

    def share(self, name: str) -> float:
        return sum(end - start for start, end in self.ranges(name)) / SIZE

    @cached_property
    def held(self) -> dict[str, float]:
        """The part of the ring that each node keeps a copy of."""
        parts = dict.fromkeys(self._zones, 0.0)
        for start, end in pairwise([0, *self._points, SIZE]):
            for name in self.holders(start):
                parts[name] += (end - start) / SIZE
        return parts


place = lru_cache(maxsize=32)(Placement)
