"""A page's earlier versions, which travel in the marks of its latest body."""

from typing import Any, NamedTuple

from protocol.records import Outcome, Result

Marks = dict[str, Any]

_MOST_BYTES = 2**20  # of packed text, over all earlier versions but the last


class Version(NamedTuple):
    at: int  # when it was first seen, in milliseconds since 1970
    status: int
    main: bytes | None  # packed; None if there was no text, or no room for it
    gist: int | None = None
    redirect: str = ""


def differs(old: Marks, new: Marks) -> bool:
    """What told the time at both visits is a clock. A date that was today's only once is still the same date."""
    if old.get("gist") == new.get("gist"):
        return False
    return "timeless" not in old or old["timeless"] != new.get("timeless")


def seen_at(result: Result) -> int:
    """When the page was first seen as it is now; 0 if it has never answered."""
    return result.changed_at or result.first_at or result.fetched_at


def current(marks: Marks, result: Result) -> Version:
    status = 404 if result.outcome == Outcome.JUNK else result.status
    return Version(seen_at(result), status, marks.get("main"), marks.get("gist"), result.redirect)


def earlier(marks: Marks) -> list[Version]:
    """The latest first."""
    return [Version(*fields) for fields in marks.get("past", ())]


def carry(old_marks: Marks, old_result: Result, new_marks: Marks, changed: bool, keep: int) -> Marks:
    """The marks to store with a new edition."""
    past = earlier(old_marks)
    if changed:
        past.insert(0, current(old_marks, old_result))
    kept: list[list[object]] = []
    room = _MOST_BYTES
    for version in past[:keep]:
        room -= len(version.main or b"") if kept else 0
        kept.append(list(version if room >= 0 else version._replace(main=None)))
    return new_marks | {"past": kept} if kept else dict(new_marks)
