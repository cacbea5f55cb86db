"""A host's owner counts in memory, and writes a fact only when a verdict changes. Each holder ranks by that fact."""

import msgspec

from ringcrawl.node.hooks import Context, Hooks
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.plugins.defer.copies import is_copy
from ringcrawl.node.plugins.defer.shapes import Verdicts, is_folder, shapes_of
from ringcrawl.protocol.records import Fact, Flag, Linked, Outcome, Page, Result, Via

_KEY = "deferred shapes"
_ENOUGH, _ENOUGH_IN_FOLDER = 3, 5  # wasted requests, with no real page
# Verdicts for one host. Each new one has its queue ranked again.
_MOST, _MOST_FOLDERS = 64, 16
_REMEMBERED = 100_000  # hosts, and shapes
_REAL = -1
_ASKED_FOR = Linked.BY_SCRIPT | Linked.BY_SEED


class Deferrer(Hooks):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._verdicts: dict[int, Verdicts | None] = {}
        self._wasted: dict[int, int] = {}  # requests, or `_REAL`, by a hash of host and shape

    def defers(self, page: Page) -> bool:
        if not (page.depth and (verdicts := self._verdicts_of(page.host_id))):
            return False
        return page.via == Via.LINK and not page.linked & _ASKED_FOR and verdicts.defers(page.url)

    def on_fact(self, fact: Fact) -> None:
        if fact.key == _KEY:
            self._verdicts.pop(fact.host_id, None)
            self.rules.rank_again(fact.host_id)

    def _verdicts_of(self, host_id: int) -> Verdicts | None:
        if host_id not in self._verdicts:
            if len(self._verdicts) >= _REMEMBERED:
                self._verdicts.clear()
            fact = self.store.fact(host_id, _KEY)
            self._verdicts[host_id] = Verdicts(msgspec.json.decode(fact.value, type=dict[str, bool])) if fact else None
        return self._verdicts[host_id]

    def on_result(self, page: Page, result: Result, answer: Answer) -> Result:
        if result.outcome != Outcome.FETCHED or not result.final or result.flags & Flag.SKIPPED:
            return result
        if page.task or page.post or page.sitemap or page.requisite:
            return result
        if len(self._wasted) >= _REMEMBERED:
            self._wasted.clear()
        keys = {shape: hash((page.host_id, shape)) for shape in shapes_of(page.url)}
        undecided = {shape: key for shape, key in keys.items() if self._wasted.get(key) != _REAL}
        if len(undecided) < len(keys) and self._wasted.keys().isdisjoint(undecided.values()):
            # A new value among real pages is mostly a page's name, so it is worth a comparison only if it recurs.
            self._wasted.update(dict.fromkeys(undecided.values(), 0))
        elif (wasted := self._is_wasted(page, result, answer)) is not None:
            for key in undecided.values():
                self._wasted[key] = self._wasted.get(key, 0) + 1 if wasted else _REAL
            self._judge(page, {shape: self._wasted[key] for shape, key in undecided.items()})
        return result

    def _is_wasted(self, page: Page, result: Result, answer: Answer) -> bool | None:
        """None if the result tells nothing."""
        if result.redirect:
            target = self.store.page(page.host_id, result.redirect) if "?" in page.url else None
            return True if target and target.result else None
        if result.noindex:
            return True
        return bool("?" in page.url and answer.parsed and is_copy(self.store, page, result, answer.parsed.content))

    def _judge(self, page: Page, counts: dict[str, int]) -> None:
        verdicts = self._verdicts_of(page.host_id)
        known, changes = verdicts.shapes if verdicts else {}, {}
        deferred = bool(verdicts and verdicts.defers(page.url))
        for shape, count in counts.items():
            if count == _REAL:
                if known.get(shape) or (deferred and shape not in known and len(known) < _MOST):
                    changes[shape] = False
            elif not (deferred or changes) and _is_enough(shape, count, known):
                changes[shape] = True
        if changes:
            fact = self.store.fact(page.host_id, _KEY)
            value = msgspec.json.encode(known | changes).decode()
            self.context.put(Fact(_KEY, page.host_id, fact.serial + 1 if fact else 0, value))


def _is_enough(shape: str, wasted: int, known: dict[str, bool]) -> bool:
    if shape in known or len(known) >= _MOST:
        return False
    if is_folder(shape):
        return wasted >= _ENOUGH_IN_FOLDER and sum(map(is_folder, known)) < _MOST_FOLDERS
    return wasted >= _ENOUGH
