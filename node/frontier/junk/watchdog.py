"""Keeps junk to a small part of a crawl."""

from collections.abc import Callable

from node.frontier.results import Answer
from node.frontier.rules import Rules
from node.states import State
from node.store.records import Store
from protocol.records import Body, Page, Record, Result


class Watchdog:
    def __init__(self, store: Store, rules: Rules, put: Callable[[Record, Body | None], None]) -> None:
        self._store, self._rules, self._put = store, rules, put

    def refusal(self, page: Page) -> tuple[State, str] | None:
        """Why the page is not worth a request, if it is not: one of `JUNK`, and the reason in words."""
        return None

    def judge(self, page: Page, result: Result, answer: Answer) -> Result:
        """Learn from a result that is about to be stored. Returns what to store."""
        return result
