"""How evenly the ring is shared, and how many hosts a join moves. Run: python -m benchmarks.placement"""

from collections.abc import Iterable
from statistics import mean

from ringcrawl.ring.placement import Placement, Seat, position

SIZES = (2, 3, 5, 10, 20, 50)
VIRTUAL_NODES = (1, 16, 64, 256, 1024)
DEFAULT = 256
RINGS = 20  # of each size, with different names
HOSTS = [position(f"host{number}.example") for number in range(20_000)]


def rings(size: int) -> list[tuple[Seat, ...]]:
    return [tuple(Seat(f"ring{ring}.node{node}") for node in range(size)) for ring in range(RINGS)]


def imbalance(seats: tuple[Seat, ...], virtual_nodes: int) -> float:
    placement = Placement(seats, 2, virtual_nodes)
    return max(placement.share(seat.name) for seat in seats) * len(seats)


def moved_by_join(seats: tuple[Seat, ...]) -> float:
    before, after = Placement(seats[:-1], 2, DEFAULT), Placement(seats, 2, DEFAULT)
    return sum(before.owner(host) != after.owner(host) for host in HOSTS) / len(HOSTS)


def row(cells: Iterable[object]) -> None:
    print("".join(f"{cell!s:>13}" for cell in cells))


def main() -> None:
    print(f"The largest share over the mean share, by virtual_nodes: the mean (and the worst) of {RINGS} rings")
    row(["nodes", *VIRTUAL_NODES])
    for size in SIZES:
        figures = [[imbalance(seats, count) for seats in rings(size)] for count in VIRTUAL_NODES]
        row([size, *(f"{mean(values):.2f} ({max(values):.2f})" for values in figures)])

    print(f"\nThe share of {len(HOSTS):,} hosts that a join moves, at virtual_nodes = {DEFAULT}: mean of {RINGS} rings")
    row(["nodes", "1/N", "ring", "hash mod N"])
    for size in SIZES:
        modulo = sum(host % (size - 1) != host % size for host in HOSTS) / len(HOSTS)
        row([f"{size - 1} to {size}", *(f"{x:.1%}" for x in (1 / size, mean(map(moved_by_join, rings(size))), modulo))])


if __name__ == "__main__":
    main()
