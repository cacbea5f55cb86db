"""A page's changes as a Poisson process: its rate, and what a visit is worth. Times are in seconds."""

import math

from ringcrawl.node.plugins.recrawl.visits import MAX_INTERVALS, Interval


def noted(spans: tuple[Interval, ...], seconds: float) -> tuple[Interval, ...]:
    """With one more interval in which there was a change. Beyond the limit, the two most alike become one."""
    both = sorted([*spans, (seconds, 1.0)])
    if len(both) > MAX_INTERVALS:
        at = min(range(len(both) - 1), key=lambda at: both[at + 1][0] / both[at][0])
        (short, few), (long, more) = both[at : at + 2]
        both[at : at + 2] = [((short * few + long * more) / (few + more), few + more)]
    return tuple(both)


def estimate(changed: tuple[Interval, ...], unchanged: float, period: float) -> float:
    """The most likely rate, with one changed and one unchanged pseudo-visit at half the mean revisit period.

    It solves the sum of t / (e^(rate t) - 1) over the changed intervals = the sum of the unchanged ones.
    """
    spans, unchanged = (*changed, (period / 2, 1.0)), unchanged + period / 2
    # The left side is convex and falls, so Newton's method climbs to the root from this lower bound.
    rate = sum(count for _, count in spans) / (unchanged + sum(length * count for length, count in spans) / 2)
    for _ in range(100):
        excess, slope = -unchanged, 0.0
        for length, count in spans:
            term = length / math.expm1(min(rate * length, 700.0))
            excess += count * term
            slope += count * term * (term + length)
        rate += (step := excess / slope)
        if step < 1e-6 * rate:
            break
    return rate


def index(rate: float, weight: float, since: float) -> float:
    """(w / λ)(1 - e^(-λτ)(1 + λτ)), in a form that stays precise when λτ is small."""
    changes = rate * since
    return weight / rate * (-math.expm1(-changes) - changes * math.exp(-changes))
