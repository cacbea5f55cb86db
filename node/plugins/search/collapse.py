"""One result for each group of duplicates, among pages that come best first."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable

import msgspec

from ringcrawl.node.export.fingerprint import Fingerprint, alike
from ringcrawl.node.plugins.search.messages import Candidate

# Results are settled in blocks of this many, so that a later page of results never changes an earlier one.
BLOCK = 30
_COMPARISONS = 3
_OWN_PASSAGE = re.compile(b"\0{12}")  # ten words in a row that the other page lacks

unpack = msgspec.msgpack.Decoder(Fingerprint).decode


def same(a: Fingerprint, b: Fingerprint) -> bool:
    """Stricter than the export's test, as these texts include menus, beside which a page's own words may be few."""
    if a.exact == b.exact or (a.runs and a.runs == b.runs):
        return True
    ours, theirs = set(a.title), set(b.title)
    if ours - theirs and theirs - ours and not (a.headline and a.headline == b.headline):
        return False
    return alike(a, b) and not (_says_more(a, b) and _says_more(b, a))


def _says_more(a: Fingerprint, b: Fingerprint) -> bool:
    return bool(_OWN_PASSAGE.search(bytes(map(set(array("I", b.runs)).__contains__, array("I", a.runs)))))


def collapse(candidates: Iterable[Candidate], depth: int) -> list[Candidate]:
    """The first `depth` groups. Each has the place of its first page, and the URL of its best."""
    kept: list[Candidate] = []
    fingerprints: dict[int, Fingerprint] = {}
    groups: dict[str | bytes | int, int] = {}  # by URL, canonical URL, exact fingerprint and band
    for page in candidates:
        own = unpack(page.fingerprint) if page.fingerprint else None
        keys: list[str | bytes] = [key for key in (page.url, page.canonical, own and own.exact) if key]
        group = next((groups[key] for key in keys if key in groups), None)
        if group is None and own and (shared := [groups[band] for band in own.bands if band in groups]):
            likely = Counter(shared).most_common(_COMPARISONS)
            group = next((other for other, _ in likely if same(own, fingerprints[other])), None)
        if group is None:
            if (group := len(kept)) == depth:
                break
            kept.append(page)
            if own:
                fingerprints[group] = own
                groups.update(dict.fromkeys(own.bands, group))
        elif group // BLOCK == len(kept) // BLOCK:
            first = kept[group]
            best = min(first, page, key=_preference)
            kept[group] = msgspec.structs.replace(best, place=first.place, score=max(first.score, page.score))
        for key in keys:
            groups.setdefault(key, group)
    return kept


def _preference(page: Candidate) -> tuple[bool, float, int, str]:
    return bool(page.canonical), -page.importance, len(page.url) - page.url.startswith("https:"), page.url
