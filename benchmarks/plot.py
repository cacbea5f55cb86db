"""One picture of the saved figures, with a panel for each that there is."""

from functools import partial
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.parts import peers
from benchmarks.tables import Figures

_OURS, _OTHERS, _REFERENCE = "#1f6fb2", "#8c8c8c", "#d0d0d0"


def lacking(results: Figures) -> list[str]:
    """The parts whose panels have no figures."""
    return sorted({part for part, _ in _PANELS} - results.keys())


def draw(results: Figures, path: Path) -> bool:
    """Returns whether there was anything to draw."""
    panels = [(panel, results[part]) for part, panel in _PANELS if part in results]
    if not panels:
        return False
    columns, rows = min(2, len(panels)), (len(panels) + 1) // 2
    figure = Figure(figsize=(5.5 * columns, 3.2 * rows), layout="constrained")
    for number, (panel, figures) in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number)
        axes.spines[["top", "right"]].set_visible(False)
        panel(axes, figures)
    figure.savefig(path, dpi=120)
    return True


def _peers(workload: str, axes: Axes, figures: Figures) -> None:
    runs = peers.medians(figures)[workload]
    colours = {peers.ONE: _OURS, peers.THREE: _OURS, peers.WGET: _REFERENCE}
    rates = [run["per_cpu"] for run in runs.values()]
    bars = axes.barh(list(runs), rates, color=[colours.get(name, _OTHERS) for name in runs])
    axes.bar_label(bars, fmt="{:,.0f}", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.12)
    axes.set(title=f"{workload[0].upper()}{workload[1:]}", xlabel="pages per CPU-second")


def _scaling(axes: Axes, figures: Figures) -> None:
    nodes, rates = list(map(int, figures)), [run["rate"] for run in figures.values()]
    axes.plot(nodes, [count * rates[0] for count in nodes], "--", color=_OTHERS, label="linear")
    axes.plot(nodes, rates, "o-", color=_OURS, label="ringcrawl")
    axes.legend(frameon=False)
    title = f"100 ms latency, {figures['1']['connections']:.0f} connections a node"
    axes.set(title=title, xlabel="nodes", ylabel="pages a second", xticks=nodes, ylim=0)


def _queue(axes: Axes, figures: Figures) -> None:
    steps = figures["steps"]
    memory = [step["mb"] for step in steps]
    axes.plot([step["urls"] / 1e6 for step in steps], memory, "o-", color=_OURS, markersize=3)
    axes.set(title=f"One node, {figures['hosts']:,} hosts", xlabel="million queued URLs", ylabel="peak memory, MB")
    axes.set_ylim(0, 1.3 * max(memory))


_PANELS = [
    ("peers", partial(_peers, peers.DEEP)),
    ("peers", partial(_peers, peers.BROAD)),
    ("scaling", _scaling),
    ("queue", _queue),
]
