"""What to tell a user of one page's versions."""

from itertools import pairwise
from typing import NamedTuple

from node.packing import unpack
from node.watch.diff import diff
from node.watch.versions import Version

_PREVIEW = 5  # lines of a page that is new or gone
_GONE = (404, 410)


class Change(NamedTuple):
    at: int
    kind: str  # new, changed or gone
    url: str
    status: int
    redirect: str
    since: int | None  # when the version that it is compared with was first seen
    diff: list[str]
    note: str = ""


def net(url: str, versions: list[Version], first_at: int, since: int) -> Change:
    """From the version of that time to the latest, which comes first in `versions`."""
    latest, *past = versions
    if first_at >= since and latest.status not in _GONE:
        return _between(url, None, latest)
    old = next((version for version in past if version.at < since), None)
    change = _between(url, old or (past[-1] if past else None), latest, known=True)
    if old is None and first_at < since and not change.note:
        return change._replace(
            note="the version of that time is not kept" + ("; this is from a later one" * bool(past))
        )
    if old and old is not past[0] and (old.gist, old.status) == (latest.gist, latest.status) and not change.diff:
        return change._replace(note="it changed, and changed back")
    return change


def steps(url: str, versions: list[Version], first_at: int, after: int | None) -> list[Change]:
    """Each change since the version that was first seen at `after`, or with None, all that are kept."""
    times = [version.at for version in versions]
    if after is not None:
        older = (n for n, at in enumerate(times) if n and at <= after)
        versions = versions[: 1 + (times.index(after) if after in times[1:] else next(older, len(times)))]
    changes = [_between(url, old, new, known=True) for old, new in pairwise(reversed(versions))]
    if after is None and versions[-1].at == first_at:
        return [_between(url, None, versions[-1]), *changes] if _is_page(versions[-1]) else changes
    return changes or [_between(url, None, versions[0], known=True)]


def _is_page(version: Version) -> bool:
    return 200 <= version.status < 300


def _between(url: str, old: Version | None, new: Version, *, known: bool = False) -> Change:
    """`known` says that there was an earlier version, even if it is not kept."""
    was_there = known if old is None else 0 < old.status < 400
    kind = "gone" if new.status in _GONE else "changed" if was_there or not _is_page(new) else "new"
    before, after = _text(old), _text(new)
    lines, note = list[str](), ""
    if kind == "new":
        lines, note = diff("", after or "", _PREVIEW), "it is back" if old else ""
    elif not _is_page(new):
        lines = diff(before or "", "", _PREVIEW)
    elif old and not _is_page(old):
        lines, note = diff("", after or "", _PREVIEW), "it no longer redirects"
    elif before is None or after is None:
        note = "the earlier text is not kept"
    elif not (lines := diff(before, after)) and old and old.gist != new.gist:
        note = "the change is not in the text that is kept"
    return Change(new.at, kind, url, new.status, new.redirect, old.at if old else None, lines, note)


def _text(version: Version | None) -> str | None:
    return None if version is None or version.main is None else unpack(version.main).decode(errors="replace")
