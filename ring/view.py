"""The member table.

Entries only ever move forward: to a later state, or to a new incarnation. So
tables merge by maximum, and a view that a node has left never comes back.
"""

from collections.abc import Iterable
from enum import IntEnum
from functools import cached_property
from hashlib import blake2b
from typing import Annotated

from msgspec import Meta, Struct

from ringcrawl.ring.placement import Placement, Seat, place

Count = Annotated[int, Meta(ge=0, le=2**62)]
Name = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f-\x9f]*\Z", max_length=300)]


class MemberState(IntEnum):
    UP = 0
    LEAVING = 1  # takes part, but holds no range
    DEAD = 2
    STOPPED = 3  # said goodbye, and keeps its data
    REMOVED = 4


class Member(Struct, frozen=True, array_like=True, order=True):
    name: Name
    incarnation: Count  # 0 for a listed peer that has never spoken
    state: MemberState
    store: Name  # the random id of its data, so that a node that returns empty is known to be empty
    address: Name
    zone: Name = ""
    weight: Annotated[float, Meta(gt=0, le=100)] = 1.0

    @property
    def active(self) -> bool:
        return self.state <= MemberState.LEAVING

    @property
    def away(self) -> bool:
        return self.state in (MemberState.DEAD, MemberState.STOPPED)


class View:
    def __init__(self, members: Iterable[Member], replicas: int, virtual_nodes: int) -> None:
        self.members = {member.name: member for member in sorted(members)}
        self.table = tuple(self.members.values())
        self.active = tuple(member.name for member in self.table if member.active)
        self.up = tuple(member.name for member in self.table if member.state == MemberState.UP)
        self.removed = frozenset(member.name for member in self.table if member.state == MemberState.REMOVED)
        self.id = blake2b(repr(self.table).encode(), digest_size=8).hexdigest()
        # A later view has a higher epoch.
        self.epoch = sum(member.incarnation * len(MemberState) + member.state + 1 for member in self.table)
        self.replicas, self._virtual_nodes = replicas, virtual_nodes

    @cached_property
    def placement(self) -> Placement:
        seated = (self.members[name] for name in self.up or self.active or self.members)
        return place(tuple(Seat(m.name, m.zone, m.weight) for m in seated), self.replicas, self._virtual_nodes)

    def replaced(self, members: Iterable[Member]) -> "View":
        return View(members, self.replicas, self._virtual_nodes)

    def merged(self, members: Iterable[Member]) -> "View":
        """This view with whatever is newer in `members`; the same object if nothing is."""
        newer = {m.name: m for m in members if m.name not in self.members or m > self.members[m.name]}
        return self.replaced((self.members | newer).values()) if newer else self
