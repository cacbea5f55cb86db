"""What a policy can do. As it stands, it is uniform: the page that has waited longest goes next."""

from collections.abc import Iterable

from ringcrawl.node.store.records import Store
from ringcrawl.protocol.records import Fact, Page


class Policy:
    """`period` is the mean revisit period, in seconds."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def rate(self, page: Page, period: float) -> float | None:
        """Changes a second, or None to treat all pages alike."""
        return None

    def weight(self, page: Page) -> float:
        return 1.0

    def observe(self, page: Page, seconds: float, changed: bool, period: float) -> Iterable[Fact]:
        """What to store, besides the page's own visits, of a visit that came `seconds` after the last."""
        return ()
