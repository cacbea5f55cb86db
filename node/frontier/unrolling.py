"""Turns a template's task into the next seeds, and a task for the rest."""

from collections.abc import Iterator
from contextlib import suppress

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.states import WORK
from ringcrawl.node.common.tasks import template_of
from ringcrawl.node.common.templates import Template
from ringcrawl.node.config.seeds import members, parse_text, task_seed
from ringcrawl.node.frontier.rules import Rules
from ringcrawl.node.store.records import LAST_KEY, Store
from ringcrawl.protocol.records import Fact, Page, Record

CHUNK = 250  # seeds
BARREN = 10_000  # seeds in a row that got no request, after which a long run is set aside
LONG = 100_000  # seeds still to come in a run
_SAMPLED = 200  # how many of those are checked
_ASIDE = "aside "


def unroll(store: Store, rules: Rules, task: Page) -> Iterator[Record]:
    template, start = template_of(task.key)
    origins = template.origins()
    if origins.placeholders:
        yield from _origins(rules, template, origins, start)
    elif (beyond := template.after_run(start)) - start > LONG and _is_all_refused(store, rules, task, template, start):
        # Refusals count against no page limit, so nothing else would end this.
        yield Fact(_ASIDE + task.key, task.host_id)
        yield from _rest(rules, template, beyond)
    else:
        yield from _chunk(rules, template, start)


def take_up(store: Store, rules: Rules, host_id: int) -> Iterator[Record]:
    """Go on with the runs that were set aside, since a seed of the host has been answered at a later try."""
    for entry in store.between(host_id, _ASIDE, _ASIDE + LAST_KEY, 1000):
        if isinstance(fact := entry.record, Fact) and not fact.serial:
            yield from _chunk(rules, *template_of(fact.key))
            yield Fact(fact.key, host_id, 1)


def _origins(rules: Rules, template: Template, origins: Template, start: int) -> Iterator[Record]:
    """Each origin gets a template of its own, so that no host waits for another's end."""
    end, stride, settings = min(start + CHUNK, origins.size), template.size // origins.size, rules.settings
    # The rest waits behind a real seed, or it would race ahead of the fetches. A host at its page limit has no turn.
    limit = settings.max_pages_per_host
    waits = limit is None or (limit > 1 and settings.strategy == "bfs")
    last = next(members(template, [(end - 1) * stride]), None) if waits and end < origins.size else None
    for index in range(start, end):
        with suppress(RingcrawlError):  # see `members`
            yield from rules.scope.seed_records(*parse_text(origins.at(index)), rules.key)
    if last:
        for seed in last, task_seed(last, template, end):
            yield from rules.scope.seed_records(*seed, rules.key)
    else:
        yield from _rest(rules, template, end, stride)


def _chunk(rules: Rules, template: Template, start: int) -> Iterator[Record]:
    for seed in members(template, range(start, end := min(start + CHUNK, template.size))):
        yield from rules.scope.seed_records(*seed, rules.key)
    yield from _rest(rules, template, end)


def _rest(rules: Rules, template: Template, start: int, stride: int = 1) -> Iterator[Record]:
    if seed := next(
        members(template, range(start * stride, min((start + CHUNK) * stride, template.size), stride)), None
    ):
        yield from rules.scope.seed_records(*task_seed(seed, template, start), rules.key)


def _is_all_refused(store: Store, rules: Rules, task: Page, template: Template, start: int) -> bool:
    if start < BARREN or template.after_run(start - BARREN) <= start:
        return False
    seeds = members(template, range(start - 1, start - BARREN, -max(1, BARREN // _SAMPLED)))
    pages = (store.page(task.host_id, seed.url) for seed in seeds)
    return not any(page is None or _was_answered(page) or rules.classify(page) in WORK for page in pages)


def _was_answered(page: Page) -> bool:
    return page.counted or bool(page.result and page.result.status)
