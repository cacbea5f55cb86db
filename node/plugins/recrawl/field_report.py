"""What to tell of a page whose fields are watched. Every stored response counts, also one that differs in noise."""

from itertools import pairwise

from msgspec.structs import replace

from ringcrawl.node.plugins.recrawl.diff import blocks
from ringcrawl.node.plugins.recrawl.reading import Text
from ringcrawl.node.plugins.recrawl.report import Change, Step, first_seen, is_there
from ringcrawl.node.store.versions import first_fetched_at, stored_at
from ringcrawl.protocol.records import Version

Values = dict[str, list[str]]


def field_steps(versions: list[Version], after: int, net: bool) -> list[Step]:
    """From the response that was stored at `after` to the latest: in one step, or through all that are kept."""
    latest = versions[0].result
    dated = [replace(each, result=replace(each.result, changed_at=stored_at(each.result))) for each in versions]
    if first_fetched_at(latest) > after:
        chain = dated[:1] if net else dated[::-1]
        return [Step(None, chain[0], known=False), *(Step(old, new) for old, new in pairwise(chain))]
    if len(versions) > 1 and 0 < versions[1].until <= after and versions[1].until == latest.changed_at:
        return [Step(dated[0], dated[0])]  # it was only read again, as after an upgrade
    times = list(map(first_seen, dated))
    start = times.index(after) if after in times else next((n for n, at in enumerate(times) if at <= after), None)
    chain = dated[: None if start is None else max(1, start) + 1][::-1]
    if len(chain) == 1:  # likewise, unless it is known to have changed
        return [Step(None if latest.changed_at > after else chain[0], chain[0])]
    note = "the version of that time is not kept; this is from a later one" * (start is None)
    first, *rest = pairwise([chain[0], chain[-1]] if net else chain)
    return [Step(*first, note=note), *(Step(old, new) for old, new in rest)]


def values_in(version: Version | None, text: Text | None) -> Values | None:
    """None if they cannot be known."""
    if text and text.annotations:
        return {name: list(values) for name, values in text.annotations["fields"].items()}
    return {} if version and not is_there(version) else None


def narrowed(change: Change, step: Step, old: Values | None, new: Values | None) -> Change | None:
    """The change with only its fields, if any of them differ."""
    note = step.note or change.note * (change.kind != "changed")
    if new is None:
        return change._replace(diff=[], fields={}, note="the response cannot be read") if old else None
    if old is None and step.known:
        note = "the earlier response is not kept"
    old = old or {}
    fields = {name: {"old": old.get(name, []), "new": new.get(name, [])} for name in old | new}
    fields = {name: sides for name, sides in fields.items() if sides["old"] != sides["new"]}
    lines = []
    for name, sides in fields.items():
        for i, i_end, j, j_end in blocks(sides["old"], sides["new"]):
            for sign, values in (("-", sides["old"][i:i_end]), ("+", sides["new"][j:j_end])):
                lines += [f"{sign} {name}: {' '.join(value.splitlines())}" for value in values]
    return change._replace(diff=lines, fields=fields, note=note) if fields else None
