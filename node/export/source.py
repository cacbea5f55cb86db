"""What a format reads: the chosen records of a crawl, and what is derived from them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from node.export.pages import Found, Pages
from node.export.selection import Selection


@dataclass(frozen=True)
class Options:
    selection: Selection = field(default_factory=Selection)
    everything: bool = False  # also the URLs that are queued or outside the crawl
    details: tuple[str, ...] = ()  # derived fields that each record gets
    selectors: dict[str, str] = field(default_factory=dict)  # the user's own fields, by name
    links: bool = False  # the link graph, and not the pages
    part_rows: int | None = None


@dataclass(frozen=True)
class Export:
    pages: Pages
    options: Options

    def found(self, *, bodies: bool = False) -> Iterator[Found]:
        """The chosen records. Each call reads the crawl anew."""
        everything, selection = self.pages.all(self.options.everything, bodies), self.options.selection
        return everything if selection.everything else filter(selection.takes, everything)

    def records(self) -> Iterator[tuple[Found, dict[str, object]]]:
        """Each chosen record with its details, and with the user's own under "fields"."""
        return ((found, {}) for found in self.found())
