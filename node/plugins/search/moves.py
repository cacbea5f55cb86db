"""Which pages moved a query's results by changing, as against those that were moved by others."""

from statistics import median_high, median_low

from ringcrawl.node.plugins.search.indexing import DEPTH, Ranking

_SHARE = 1 / 3  # of the shift that made two pages swap, for it to be a page's own doing
_NOISE = 0.01  # of a score


def movers(old: Ranking, new: Ranking) -> list[str]:
    before, after = ({url: score for url, score, _ in ranking.places} for ranking in (old, new))
    noted = {url: changed_at for url, _, changed_at in old.places}
    changed = {url for url, changed_at in new.changes.items() if changed_at > noted.get(url, old.at - 1)}
    both = [url for url in before if url in after]
    dated = new.search.sort == "date"
    if not dated:
        # All scores drift with the crawl's statistics. Pages that did not change show by how much.
        steady = [url for url in both if url not in changed] or both
        ratios = [after[url] / before[url] for url in steady if before[url] > 0] or [1.0]
        drift = min(max(1.0, median_low(ratios)), median_high(ratios))
        before = {url: score * drift for url, score in before.items()}
    places = {url: place for place, url in enumerate(after)}

    def overtook(url: str, other: str) -> bool:
        rose = places[url] < places[other]
        if rose == (both.index(url) < both.index(other)):
            return False
        own, others = ((after[each] - before[each]) * (1 if rose else -1) for each in (url, other))
        return own > (0 if dated else _NOISE * before[url]) and own >= _SHARE * (own - others)

    def beats_last(score: float, scores: dict[str, float]) -> bool:
        """Otherwise, the others' coming and going is enough to explain that it is in one list only."""
        return len(scores) < DEPTH or score > min(scores.values()) * (1 if dated else 1 + _NOISE)

    def moved(url: str) -> bool:
        if url not in before:
            return url in after and beats_last(after[url], before)
        if url not in after:
            return beats_last(before[url], after)
        return any(overtook(url, other) for other in both if other != url)

    return sorted(filter(moved, changed))
