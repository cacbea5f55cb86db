"""Which nodes' stores are gone, and whether so many are that every copy of some record may be lost."""

from collections.abc import Iterable

from msgspec import Struct

from ringcrawl.ring.view import Count, Member, MemberState, View


class Account(Struct, frozen=True, array_like=True):
    """What is known of one store."""

    incarnation: Count  # the latest in which it was in the ring
    covered: bool  # since then, all that it held has been copied elsewhere
    epoch: Count  # of the last view that it settled in,
    copies: Count  # and how many stores each of its records was then on

    def merged(self, other: "Account") -> "Account":
        epoch, fewest = max((self.epoch, -self.copies), (other.epoch, -other.copies))
        return Account(*max((self.incarnation, self.covered), (other.incarnation, other.covered)), epoch, -fewest)


def key_of(member: Member) -> str:
    return f"{member.name} {member.store}"


def incomplete(names: list[str], copies: int) -> str:
    kept = "there is only one copy" if copies == 1 else f"there are only {copies} copies"
    return f"the crawl is incomplete: the data of {', '.join(sorted(names))} is missing, and {kept} of each page"


class Ledger(Struct, array_like=True):
    stores: dict[str, Account] = {}  # every store that has been in the ring, by its node's name and its id

    @staticmethod
    def name(key: str) -> str:
        return key.rpartition(" ")[0]

    def merge(self, stores: dict[str, Account]) -> None:
        if stores != self.stores:
            own = self.stores
            self.stores = own | {key: account.merged(own.get(key, account)) for key, account in stores.items()}

    def enter(self, view: View, *, newcomers: bool) -> None:
        """A new store need not be counted until the members agree on a view with it, as nothing relies on it before."""
        members = (m for m in view.table if m.active and m.incarnation and (newcomers or key_of(m) in self.stores))
        self.merge({key_of(member): Account(member.incarnation, False, 0, view.replicas) for member in members})

    def cover(self, view: View) -> None:
        self.merge({key: Account(self.stores[key].incarnation, True, 0, view.replicas) for key in self.missing(view)})

    def missing(self, view: View) -> list[str]:
        """The stores that are out of the ring and whose data has not been copied again."""
        present = {key_of(member) for member in view.table if member.active}
        return [key for key, account in self.stores.items() if not account.covered and key not in present]

    def _fewest(self, keys: Iterable[str], view: View) -> int:
        return min((self.stores[key].copies for key in keys if key in self.stores), default=view.replicas)

    def copies(self, view: View) -> int:
        """The fewest copies that any record may have. Losing that many stores could lose a record."""
        return self._fewest([*self.missing(view), *(key_of(member) for member in view.table if member.active)], view)

    def promised(self, member: Member, view: View) -> int:
        """How many copies the others believe each of this member's records to have."""
        return self._fewest([key_of(member)], view)

    def lost(self, view: View) -> list[str]:
        """The missing stores, if they may have held every copy of something."""
        missing = self.missing(view)
        return missing if len(missing) >= self._fewest(missing, view) else []

    def settle(self, view: View) -> None:
        """Every member has copied everything to its holders in `view`."""
        copies = min(view.replicas, len(view.up or view.active))
        if not self.lost(view):
            self.cover(view)
        for member in map(view.members.__getitem__, view.active):
            handed_over = member.state == MemberState.LEAVING and bool(view.up)
            self.merge({key_of(member): Account(member.incarnation, handed_over, view.epoch, copies)})
