"""The hooks that the settings switch on. Each list holds only the methods that are overridden, so the rest are free."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

from ringcrawl.node.common import registry
from ringcrawl.node.common.states import Reason
from ringcrawl.node.frontier.revisits import Revisits
from ringcrawl.node.hooks import Context, Hooks, Strategy
from ringcrawl.protocol.records import Page

H = TypeVar("H", bound=Hooks)


class _UrlFilter(Hooks):
    """An entry of the table "filters": a function that says whether to keep a URL."""

    def __init__(self, context: Context, name: str) -> None:
        super().__init__(context)
        path, self._reason = registry.table("filters").get(name), registry.filter_reason(name)
        self._keeps = registry.load(path) if path else lambda url: False  # its package is gone, so nothing passes

    def filter(self, page: Page) -> Reason | None:
        try:
            return None if self._keeps(page.url) else self._reason
        except Exception as error:  # or one URL would end its owner, and then each successor
            logging.getLogger("ringcrawl").warning("the filter %s failed on %a: %r", self._reason.name, page.url, error)
            return self._reason


class Attached:
    """`earlier` is that of the last settings. Its hooks are kept, with what they have learnt, where they still fit."""

    def __init__(self, context: Context, earlier: "Attached | None") -> None:
        self._context, self._earlier = context, earlier._made if earlier else {}
        self._made: dict[str, tuple[object, Hooks]] = {}
        settings = context.rules.settings
        for name, plugin in registry.plugins().items():
            if plugin.hooks and (key := plugin.active(settings)):
                self._make(f"plug-in {name}", key, registry.load(plugin.hooks))
        for name in settings.filters:
            self._make(f"filter {name}", True, _UrlFilter, name)
        if not self._find(Strategy):
            path = registry.table("strategies").get(settings.strategy)
            self._make("strategy", settings.strategy, registry.load(path) if path else Strategy)
        self._earlier = {}
        self.strategy = self._find(Strategy)[0]
        self.revisits = next(iter(self._find(Revisits)), None) or Revisits(context)
        for each in self._find(Hooks):
            each.configure()

        def overriding(method: Callable[..., Any]) -> list[Hooks]:
            return [each for each in self._find(Hooks) if getattr(type(each), method.__name__) is not method]

        self.filter = [each.filter for each in overriding(Hooks.filter)]
        self.needs_refetch = [each.needs_refetch for each in overriding(Hooks.needs_refetch)]
        self.needs_rereading = [each.needs_rereading for each in overriding(Hooks.needs_rereading)]
        self.defers = [each.defers for each in overriding(Hooks.defers)]
        self.logins = [each.logins for each in overriding(Hooks.logins)]
        self.before_fetch = [each.before_fetch for each in overriding(Hooks.before_fetch)]
        self.annotators = [each.annotators for each in overriding(Hooks.annotators)]
        self.on_result = [each.on_result for each in overriding(Hooks.on_result)]
        self.on_revisit = [each.on_revisit for each in overriding(Hooks.on_revisit)]
        self.discover = [each.discover for each in overriding(Hooks.discover)]
        self.on_page = [each.on_page for each in overriding(Hooks.on_page)]
        self.on_fact = [each.on_fact for each in overriding(Hooks.on_fact)]
        self.reload = [each.reload for each in overriding(Hooks.reload)]
        self.follow_up = [each.follow_up for each in overriding(Hooks.follow_up)]
        self.tick = [each.tick for each in overriding(Hooks.tick)]
        self.figures = [each.figures for each in overriding(Hooks.figures)]
        self.status = [each.status for each in overriding(Hooks.status)]

    def _make(self, name: str, key: object, kind: Callable[..., Hooks], *arguments: object) -> None:
        kept = self._earlier.get(name)
        self._made[name] = kept if kept and kept[0] == key else (key, kind(self._context, *arguments))

    def _find(self, kind: type[H]) -> list[H]:
        return [each for _, each in self._made.values() if isinstance(each, kind)]
