"""Which of a page's earlier responses are kept."""

from typing import Any

from msgspec.structs import replace

from ringcrawl.node.store.versions import pack_versions
from ringcrawl.protocol.messages import MAX_BODY
from ringcrawl.protocol.records import Body, Outcome, Result, Version

Annotations = dict[str, Any]

MOST_BYTES = 64 * 2**20  # over all earlier versions of a page: more than five of the default `max_size`


def differs(old: Annotations, new: Annotations) -> bool:
    """Whether two fingerprints show a change. Text that gave the current time at both visits does not count."""
    (steady, timeless), (new_steady, new_timeless) = old["fingerprint"], new["fingerprint"]
    return bool(steady != new_steady and (timeless is None or timeless != new_timeless))


def is_page(result: Result) -> bool:
    return result.outcome == Outcome.FETCHED and not result.redirect


def retired(result: Result, body: Body | None, annotations: Annotations, until: int) -> Version:
    """A stored response as an earlier version, without what can be read from it again."""
    response = body and replace(body, content=b"", outlinks=b"", annotations=b"", earlier=b"")
    return Version(result, response, until, annotations.get("length", 0))


def with_earlier(newest: Version, versions: list[Version], keep: int) -> Body:
    """The newest body, with those of the earlier versions that are to be kept.

    An error, a redirect or a maintenance notice is a stand-in for the page, and must not push out a real version. So
    the two kinds are counted apart, and the last real version stays for as long as the newest is a stand-in.
    """
    assert newest.body
    stands_in, *others = _stand_ins([newest, *versions])
    pages = [n for n, other in enumerate(others) if not other]
    room = {False: keep + stands_in, True: keep}
    spared = {*(pages[:1] if stands_in else ()), 0}
    kept, size = [], 0
    for n in sorted(range(len(versions)), key=lambda n: (n not in spared, not versions[n].until, n)):
        most = min(MAX_BODY - newest.body.size, MAX_BODY if n in spared else MOST_BYTES)
        if room[others[n]] and size + versions[n].size <= most:
            room[others[n]] -= 1
            size += versions[n].size
            kept.append(n)
    return replace(newest.body, earlier=pack_versions([versions[n] for n in sorted(kept)]))


def _stand_ins(versions: list[Version]) -> list[bool]:
    """Whether each is no page, or has less than half the text of one before it, as a maintenance notice has."""
    found, longest = [], 0
    for version in reversed(versions):
        found.append(not is_page(version.result) or 0 < 2 * version.length < longest)
        longest = longest if found[-1] else max(longest, version.length)
    return found[::-1]
