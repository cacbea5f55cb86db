"""The other indexes, as one index or a search sees them."""

from collections.abc import Collection
from typing import Protocol

from msgspec import Struct

from ringcrawl.node.plugins.search import calls
from ringcrawl.protocol import messages as m


class Situation(Struct, frozen=True):
    members: dict[str, str] = {}  # the addresses of those that may be up
    missing: list[str] = []  # nodes that are gone, and whose data has not been made up for
    copies: int = 1
    ended: bool = False  # the stores are not expected to change
    index: bool = False  # the setting
    model: str = ""  # by which pages are indexed by meaning
    workers: int = 0  # processes that each index may start to read its pages


class Ring(Protocol):
    @property
    def situation(self) -> Situation: ...

    def ask(self, request: calls.Request | m.Look, names: Collection[str], spare: int = 0) -> dict[str, object]:
        """The answers that come in time. Up to `spare` of them are not waited for long."""
