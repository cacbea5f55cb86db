"""Whether more stores are gone than the copies cover."""

from msgspec import Struct

from ring.view import Member, State, View


def _entry(member: Member) -> str:
    return f"{member.name} {member.store}"


def incomplete(names: list[str], copies: int) -> str:
    kept = "there is only one copy" if copies == 1 else f"there are only {copies} copies"
    return f"the crawl is incomplete: the data of {', '.join(sorted(names))} is missing, and {kept} of each page"


class Ledger(Struct, array_like=True):
    copies: int  # how many stores every record is known to be on
    # Each store that has been in the ring, with twice its incarnation, plus one once all
    # that it held has been copied elsewhere. Entries merge by maximum.
    stores: dict[str, int] = {}

    def merge(self, stores: dict[str, int]) -> None:
        if stores != self.stores:
            self.stores = self.stores | {key: mark for key, mark in stores.items() if mark > self.stores.get(key, 0)}

    def enter(self, view: View) -> None:
        self.merge({_entry(m): 2 * m.incarnation for m in view.table if m.active and m.incarnation})

    def missing(self, view: View) -> list[str]:
        """The stores that are out of the ring and have not been made up for, each as its node's name and its id."""
        present = {_entry(member) for member in view.table if member.active}
        return [key for key, mark in self.stores.items() if not mark & 1 and key not in present]

    @staticmethod
    def name(key: str) -> str:
        return key.rpartition(" ")[0]

    def settle(self, view: View) -> None:
        """Every member has copied everything to its holders in `view`."""
        copies, missing = min(view.replicas, len(view.up or view.active)), self.missing(view)
        if view.up:
            self.merge({_entry(m): 2 * m.incarnation + 1 for m in view.table if m.state == State.LEAVING})
        if len(missing) < self.copies:
            self.merge({key: self.stores[key] + 1 for key in missing})
            self.copies = copies
        else:
            self.copies = min(self.copies, copies)
