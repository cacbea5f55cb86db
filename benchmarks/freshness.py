"""How fresh each policy keeps pages under a budget: `python -m benchmarks.freshness [--plot FILE]`.

The shipped scheduler and store choose the visits, on a virtual clock. Each visit draws whether the page has changed.
Freshness is the expected share of the time that a copy is current, given those visits, from the first fetch on.
"""

import argparse
import math
from collections.abc import Callable, Sequence

from benchmarks.tables import measures, table
from ringcrawl.node.plugins.recrawl.rates import index
from tests.support.freshness import DAY, freshness, make_web

PERIODS = (1, 7, 30)  # the budgets, as days between two fetches of a page
POLICIES = ("uniform", "cluster", "history")
PAGES, VISITS = 120, 200


def oracle(rates: Sequence[float], period: float) -> float:
    """The best that fixed intervals can do with the true rates: each page is fetched when its index reaches one bar."""

    def solve(low: float, high: float, too_small: Callable[[float], bool]) -> float:
        for _ in range(50):
            middle = math.sqrt(low * high)
            low, high = (middle, high) if too_small(middle) else (low, middle)
        return high

    def interval(rate: float, bar: float) -> float:
        return solve(1.0, 1e15, lambda since: index(rate, 1.0, since) < bar)

    bar = solve(1e-3, 1e9, lambda bar: sum(1 / interval(rate, bar) for rate in rates) > len(rates) / period)
    changes = [rate * interval(rate, bar) for rate in rates]
    return sum(-math.expm1(-each) / each for each in changes) / len(rates)


def plot(figures: dict[str, list[float]], path: str) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(7, 3.4), layout="constrained")
    width = 0.85 / len(figures)
    for number, (name, values) in enumerate(figures.items()):
        places = [at + (number - (len(figures) - 1) / 2) * width for at in range(len(values))]
        axes.bar_label(axes.bar(places, values, width, label=name), fmt="%.3f", fontsize=7)
    axes.set_xticks(range(len(PERIODS)), [str(days) for days in PERIODS])
    axes.set(xlabel="Budget: days for one fetch of each page", ylabel="Freshness", ylim=(0, 1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=2, fontsize=9)
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=PAGES)
    parser.add_argument("--visits", type=int, default=VISITS, help="for each page, on average")
    parser.add_argument("--plot", metavar="FILE", help="needs matplotlib")
    given = parser.parse_args()
    mixed, alike = make_web(given.pages, False), make_web(given.pages, True)
    runs = {policy: (mixed, policy) for policy in POLICIES} | {"cluster, folders alike": (alike, "cluster")}
    figures = {name: [freshness(*run, days * DAY, given.visits) for days in PERIODS] for name, run in runs.items()}
    figures["oracle"] = [oracle(list(mixed.values()), days * DAY) for days in PERIODS]
    head = ["Policy", *(f"Every {days} d" for days in PERIODS)]
    print(table(head, ([name, *(f"{value:.3f}" for value in values)] for name, values in figures.items())), end="\n\n")
    rows = []
    for at, days in enumerate(PERIODS):
        history, uniform, best = (figures[name][at] for name in ("history", "uniform", "oracle"))
        rows.append((f"history / uniform, {days} d", f"{history / uniform:.3f}"))
        rows.append((f"history / oracle, {days} d", f"{history / best:.1%}"))
    print(measures(rows))
    if given.plot:
        plot(figures, given.plot)


if __name__ == "__main__":
    main()
