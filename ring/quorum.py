"""Whether a group of nodes may crawl, so that two sides of a partition never both do."""

from collections.abc import Collection
from enum import IntEnum

from msgspec import Struct

from ringcrawl.ring.heartbeat import Voters
from ringcrawl.ring.view import View


class Standing(IntEnum):
    MINORITY = 0
    ALONE = 1  # what is left of a ring of two: it goes on at twice the delay
    MAJORITY = 2


class Quorum(Struct, array_like=True):
    """A group needs a majority of the last fully synced view, and of each view that this node has synced for since.

    The later views count because other nodes may have seen one of them complete, and may measure their majority by it.
    """

    base: Voters  # epoch 0: the listed peers of a ring that has never synced
    promised: tuple[Voters, ...] = ()

    @property
    def names(self) -> set[str]:
        return {name for voters in (self.base, *self.promised) for name in voters.names}

    def standing(self, group: Collection[str], view: View) -> Standing:
        standing = Standing.MAJORITY
        for voters in (self.base, *self.promised):
            names = [name for name in voters.names if name not in view.removed]
            present = sum(name in group for name in names)
            if 2 * present > len(names) or not names:
                continue
            if len(names) == 2:
                if not (present and voters.epoch):
                    return Standing.MINORITY
                if len(group) == 1:
                    standing = Standing.ALONE
            elif 2 * present < len(names) or min(names) not in group:
                return Standing.MINORITY
        return standing

    def promise(self, view: View) -> None:
        others = (voters for voters in self.promised if voters.names != view.active)
        self.promised = (*others, Voters(view.epoch, view.active))

    def adopt(self, base: Voters) -> None:
        if base.epoch > self.base.epoch:
            self.base = base
            self.promised = tuple(voters for voters in self.promised if voters.epoch > base.epoch)
