"""Which nodes hold which hosts."""

from collections import Counter
from random import Random

import pytest
from uhashring import HashRing

from ringcrawl.ring.placement import SIZE, Placement, Seat, position

HOSTS = [position(f"host{number}.example") for number in range(3000)]
shapes = pytest.mark.parametrize(("size", "points"), [(2, 256), (3, 1), (5, 256), (12, 16)])


def seats(size):
    return tuple(Seat(f"node{number}") for number in range(size))


def test_positions_never_change():
    assert [position("example.com"), position(17)] == [1113892123, 17]


@shapes
def test_a_failed_nodes_hosts_go_to_their_successor_which_holds_them_and_no_other_host_moves(size, points):
    before = Placement(seats(size), 2, points)
    for failed in seats(size):
        after = Placement(tuple(seat for seat in seats(size) if seat != failed), 2, points)
        for host in HOSTS:
            owner, successor = before.holders(host)
            assert after.owner(host) == (successor if owner == failed.name else owner)


@pytest.mark.parametrize("size", [2, 3, 5, 12])
def test_a_join_moves_about_one_nth_of_the_hosts_all_to_the_joiner(size):
    before, after = Placement(seats(size - 1), 2, 256), Placement(seats(size), 2, 256)
    moved = Counter(after.owner(host) for host in HOSTS if after.owner(host) != before.owner(host))
    assert list(moved) == [seats(size)[-1].name]
    assert moved.total() / len(HOSTS) == pytest.approx(1 / size, rel=0.25)


@shapes
def test_the_order_of_the_members_does_not_matter(size, points):
    one, other = (Placement(tuple(Random(seed).sample(seats(size), size)), 3, points) for seed in (1, 5))
    assert [one.holders(host) for host in HOSTS] == [other.holders(host) for host in HOSTS]


@shapes
def test_ranges_tile_the_ring_and_agree_with_the_owner(size, points):
    placement = Placement(seats(size), 2, points)
    ranges = sorted((*bounds, seat.name) for seat in seats(size) for bounds in placement.ranges(seat.name))
    assert [0, *(end for _, end, _ in ranges)] == [*(start for start, _, _ in ranges), SIZE]
    for start, end, name in ranges:
        assert {placement.owner(at) for at in (start, (start + end) // 2, end - 1)} == {name}
    assert sum(placement.share(seat.name) for seat in seats(size)) == pytest.approx(1)


def test_points_that_collide_belong_to_one_node_whatever_the_order():
    names, seen = ["spare"], {}
    for name in (seat.name for seat in seats(2000)):
        points = dict.fromkeys((position(f"{name}-{number}") for number in range(256)), name)
        if point := min(points.keys() & seen.keys(), default=0):
            names += [name, seen[point]]
            break
        seen |= points
    one, other = (Placement(tuple(map(Seat, order)), 2, 256) for order in (names, names[::-1]))
    assert one.owner(point - 1) in names[1:]
    for at in (point - 1, point):
        assert one.holders(at) == other.holders(at)
        assert any(start <= at < end for start, end in one.ranges(one.owner(at)))


@pytest.mark.parametrize(("size", "replicas"), [(1, 2), (2, 3), (5, 1), (5, 3)])
def test_holders_are_the_owner_and_the_next_distinct_nodes(size, replicas):
    placement = Placement(seats(size), replicas, 64)
    for host in HOSTS[:500]:
        clockwise = placement.clockwise(host)
        assert sorted(clockwise) == [seat.name for seat in seats(size)]
        assert list(placement.holders(host)) == clockwise[:replicas]


@pytest.mark.parametrize("weights", [(1,), (1, 1, 1), (8, 8, 0.01), (0.01, 0.5, 1, 2, 3)])
def test_the_order_clockwise_is_that_of_a_walk_along_the_points(weights):
    members = tuple(Seat(f"node{number}", weight=weight) for number, weight in enumerate(weights))
    placement = Placement(members, 2, 100)
    ring = HashRing({seat.name: {"vnodes": round(100 * seat.weight)} for seat in members}, hash_fn=position)
    for at in (0, SIZE - 1, *(point - before for point, _ in ring.get_points() for before in (0, 1))):
        assert placement.clockwise(at) == list(ring.iterate_nodes(at))


def test_shares_follow_weights():
    placement = Placement((Seat("a", weight=0.5), Seat("b"), Seat("c", weight=2.5)), 2, 256)
    assert [placement.share(name) for name in "abc"] == pytest.approx([0.125, 0.25, 0.625], rel=0.2)


@pytest.mark.parametrize("replicas", [2, 3])
def test_zones_keep_a_copy_in_another_zone_and_change_no_owner(replicas):
    zones = dict(zip("abcde", ["east"] * 4 + ["west"], strict=True))
    zoned = Placement(tuple(Seat(*pair) for pair in zones.items()), replicas, 256)
    plain = Placement(tuple(map(Seat, zones)), replicas, 256)
    for host in HOSTS:
        holders = zoned.holders(host)
        assert len(set(holders)) == replicas
        assert {zones[name] for name in holders} == {"east", "west"}
        assert holders[:-1] == plain.holders(host)[:-1]


def test_one_virtual_node_gives_each_node_one_range_and_one_successor():
    placement = Placement(seats(5), 2, 1)
    assert len({placement.holders(host) for host in HOSTS}) == 5
    # The range that holds position 0 is in two pieces.
    assert sorted(len(list(placement.ranges(seat.name))) for seat in seats(5)) == [1, 1, 1, 1, 2]
    assert placement.owner(0) == placement.owner(SIZE - 1)


def test_a_lone_node_of_another_zone_holds_everything():
    seats = (*(Seat(name, "big") for name in "abcd"), Seat("e", "small", 0.1))
    held = Placement(seats, 2, 256).held
    assert held["e"] == pytest.approx(1) and sum(held.values()) == pytest.approx(2)
