"""Figures on the hosts that a node owns."""

from collections.abc import Callable

from node.store.records import Store
from protocol.survey import Survey, Surveyed


def survey(store: Store, request: Survey, owns: Callable[[int], bool]) -> Surveyed:
    return Surveyed()
