"""The ring's settings, as this node knows them from its facts."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec

from ringcrawl.node.config.settings import SHARED, CrawlSettings
from ringcrawl.node.store.records import LAST_KEY, Store
from ringcrawl.protocol.records import EVERYWHERE, Fact

SET = "set"  # the kind of these facts


class SharedSettings:
    """Besides the keys of [crawl], there are values that no file holds. A plug-in may add numbers and switches.

    `round` rises to try transient failures again. `logins` has, for each origin, the last round that began with a login
    for it. `files` are the settings that are this node's own.
    """

    def __init__(self, store: Store, files: Mapping[str, Any]) -> None:
        self._files = files
        self._facts: dict[str, Fact] = {}
        self.values: dict[str, Any] = {"round": 0, "paused": False, "logins": {}}
        self.values |= msgspec.structs.asdict(CrawlSettings())
        self.generation = 0  # rises with every change
        for entry in store.between(EVERYWHERE, f"{SET} ", f"{SET} {LAST_KEY}", 1000):
            assert isinstance(entry.record, Fact)
            self._take(entry.record)
        self._apply()

    def serial(self, name: str) -> int | None:
        return fact.serial if (fact := self._facts.get(name)) else None

    def fact(self, name: str, value: object, serial: int) -> Fact:
        return Fact(f"{SET} {name}", EVERYWHERE, serial, json.dumps(value))

    def changes(self, values: dict[str, Any]) -> list[Fact]:
        """The facts that would give the ring these values."""
        return [
            self.fact(name, value, (self.serial(name) or 0) + 1)
            for name, value in values.items()
            if value != self.values.get(name) or not self.serial(name)
        ]

    def learn_setting(self, fact: Fact) -> bool:
        """Returns whether its value is new."""
        if changed := self._take(fact):
            self._apply()
        return changed

    def _take(self, fact: Fact) -> bool:
        name, value = fact.key.removeprefix(f"{SET} "), json.loads(fact.value)
        self._facts[name] = fact
        changed, self.values[name] = value != self.values.get(name), value
        return bool(changed)

    def _apply(self) -> None:
        self.settings = CrawlSettings(**{name: self.values[name] for name in SHARED}, **self._files)
        self.paused: bool = self.values["paused"]
        self.round: int = self.values["round"]
        self.logins: dict[str, int] = self.values["logins"]
        self.generation += 1
