"""What to tell a user of one page's versions."""

from itertools import pairwise
from typing import NamedTuple

from ringcrawl.node.common.packing import unpack
from ringcrawl.node.plugins.recrawl.diff import MOST_LINES, diff
from ringcrawl.node.plugins.recrawl.json_values import edits, value_of
from ringcrawl.node.plugins.recrawl.noise import DATA
from ringcrawl.node.plugins.recrawl.notices import says_missing
from ringcrawl.node.plugins.recrawl.reading import Text
from ringcrawl.node.plugins.recrawl.versions import differs
from ringcrawl.node.store.versions import seen_at
from ringcrawl.protocol.records import Outcome, Version

_PREVIEW = 5  # lines of a page that is new or gone
_GONE = (404, 410)
_NOTICE, _TITLES = 1000, 120  # characters: the most of a notice, and of the titles that it shares with the page
_TOP = 3  # lines


class Change(NamedTuple):
    at: int
    kind: str  # new, changed or gone
    url: str
    status: int
    redirect: str
    since: int | None  # when the version that it is compared with was first seen
    diff: list[str]
    note: str = ""
    fields: dict[str, dict[str, list[str]]] | None = None  # the "old" and "new" values of those that changed
    echo_of: str = ""


class Step(NamedTuple):
    """Two versions to compare."""

    old: Version | None
    new: Version
    known: bool = True  # there was an earlier version, even if it is not kept
    note: str = ""
    direct: bool = True  # no change lies between the two


def without_noise(versions: list[Version]) -> list[Version]:
    """Keeps the last of each run that differs only in noise. The latest version comes first, here and below."""
    return versions[:1] + [old for new, old in pairwise(versions) if first_seen(old) != first_seen(new)]


def first_seen(version: Version) -> int:
    return seen_at(version.result)


def net(versions: list[Version], first_at: int, since: int) -> Step:
    """From the version of that time to the latest."""
    latest, *past = versions
    if first_at >= since and status_of(latest) not in _GONE:
        return Step(None, latest, known=False)
    if old := next((version for version in past if first_seen(version) < since <= version.until), None):
        return Step(old, latest, direct=old.until == first_seen(latest))
    later = [version for version in past if first_seen(version) >= since]
    old = later[-1] if later else past[0] if past else None
    if first_at >= since:
        return Step(old, latest)
    instead = f"; this is from {'a later' if later else 'an earlier'} one" if old else ""
    return Step(old, latest, note=f"the version of that time is not kept{instead}")


def steps(versions: list[Version], first_at: int, after: int | None) -> list[Step]:
    """Each change since the version that was first seen at `after`, or with None, all that are kept."""
    times = list(map(first_seen, versions))
    if after is not None:
        older = (n for n, at in enumerate(times) if n and at <= after)
        versions = versions[: 1 + (times.index(after) if after in times[1:] else next(older, len(times)))]
    found = [Step(old, new) for old, new in pairwise(reversed(versions))]
    if after is None and times[-1] == first_at:
        return [Step(None, versions[-1], known=False), *found] if is_there(versions[-1]) else found
    return found or [Step(None, versions[0])]


def status_of(version: Version) -> int:
    return 404 if version.result.outcome == Outcome.REFUSED else version.result.status


def is_there(version: Version) -> bool:
    return 200 <= status_of(version) < 300


def describe(url: str, step: Step, before: Text | None, after: Text | None) -> Change:
    """`before` and `after` are what was read from the step's two responses."""
    old, new = step.old, step.new
    before, after = before or _kept_text(old), after or _kept_text(new)
    was_there = step.known if old is None else 0 < status_of(old) < 400
    kind = "gone" if status_of(new) in _GONE else "changed" if was_there or not is_there(new) else "new"
    lines, note = list[str](), ""
    if kind == "changed" and before and after and _is_notice(after, before):
        kind, note = "gone", "it still answers, but with a notice in place of its text"
        lines = diff(before.main, "", _PREVIEW) + diff("", "\n".join(_own_lines(after, before)))
    elif kind == "changed" and before and after and _is_notice(before, after):
        kind, lines, note = "new", diff(before.main, after.main), "it was only a notice before"
    elif kind == "new":
        lines, note = diff("", after.main if after else "", _PREVIEW), "it is back" if old else ""
    elif not is_there(new):
        lines = diff(before.main if before and old and is_there(old) else "", "", _PREVIEW)
    elif old and not is_there(old):
        lines, note = diff("", after.main if after else "", _PREVIEW), "it no longer redirects"
    elif before is None or after is None:
        note = "the earlier response is not kept" if before is None else "the response cannot be read"
    elif not (lines := _edits(before, after)):
        same = not (
            step.direct or (before.annotations and after.annotations and differs(before.annotations, after.annotations))
        )
        note = "it changed, and changed back" if same else "the change is not in the text"
    since = first_seen(old) if old else None
    return Change(first_seen(new), kind, url, status_of(new), new.result.redirect, since, lines, step.note or note)


def _kept_text(version: Version | None) -> Text | None:
    return Text(unpack(version.text).decode(errors="replace")) if version and version.text else None


def _own_lines(text: Text, other: Text) -> list[str]:
    shared = set(other.main.split("\n"))
    return [line for line in text.main.split("\n") if line not in shared]


def _is_notice(text: Text, page: Text) -> bool:
    """Whether an HTML page has given way to a few lines that say it is missing, as a deleted page of a wiki does."""
    if not (text.annotations and page.annotations) or text.annotations["json"] or page.annotations["missing"]:
        return False
    if text.annotations["missing"]:
        return True
    own, lost = _own_lines(text, page), _own_lines(page, text)
    kept = len(page.main) - sum(map(len, lost))
    if not lost or len(text.main) > _NOTICE or kept > max(_TITLES, len(page.main) / 4):
        return False
    return any(map(says_missing, own[:_TOP])) and not any(map(says_missing, lost[:_TOP]))


def _json_edits(before: Text, after: Text) -> list[str]:
    old, new = ((text.annotations or {}).get("json") for text in (before, after))
    return list(edits(value_of(unpack(old).decode()), value_of(unpack(new).decode()))) if old and new else []


def _edits(before: Text, after: Text) -> list[str]:
    if lines := _json_edits(before, after):
        return lines
    if before.links is None or after.links is None:  # a text that was kept by itself does not tell its tables
        return diff(before.main.replace(DATA, ""), after.main.replace(DATA, ""))
    lines = diff(before.main, after.main)
    old, new = before.links, after.links
    if lines:  # they show the links that came or went with their words
        common = set(old) & set(new)
        old, new = ([link for link in side if link not in common] for side in (old, new))
        words = {text for text, _ in old} & {text for text, _ in new}
        old, new = ([link for link in side if link[0] in words] for side in (old, new))
    moved = diff(_listed(old), _listed(new))
    return lines + [line for line in moved if line[0] != " "][: max(0, MOST_LINES - len(lines))]


def _listed(links: list[tuple[str, str]]) -> str:
    return "\n".join(f"{DATA}[{text}]({url})" for text, url in links)
