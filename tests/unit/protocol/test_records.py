"""The merge of records, and messages as bytes."""

import itertools
from contextlib import suppress
from random import Random
from typing import get_args

import msgpack
import pytest
from msgspec.structs import replace

from ringcrawl.protocol import messages as m
from ringcrawl.protocol.records import UNEXPANDED, Outcome, Page, Result, Via, body_digest, merge, record_digest
from tests.support import samples
from tests.support.samples import URL

WRONG = [None, True, -2, 2**64 - 1, 0.5, float("nan"), "", "\0", b"\xff", [], [[]], {}, {1: 2}, msgpack.ExtType(1, b"")]


def triples():
    rng = Random(1)
    for _ in range(4000):
        results = [samples.result(rng) for _ in range(2)]
        yield [samples.page(rng, results=results) for _ in range(3)]
        yield [samples.fact(rng) for _ in range(3)]


def test_merge_is_commutative_associative_and_idempotent():
    for a, b, c in triples():
        assert merge(a, b) == merge(b, a)
        assert merge(merge(a, b), c) == merge(a, merge(b, c))
        assert merge(a, a) == a
        assert merge(merge(a, b), b) == merge(a, b)


def test_merge_keeps_the_shortest_route_the_most_tries_and_the_better_result_whole():
    fetched, failed = Result(Outcome.FETCHED, True, 0, status=200), Result(Outcome.FAILED, True, 5, error="gone")
    a = Page(URL, 7, 3, Via.LINK, 0, f"{URL}far", counted=True, tries=1, result=fetched, expanded=500)
    b = Page(URL, 7, 1, Via.LINK, 2, f"{URL}near", tries=4, result=failed, expanded=0)
    assert merge(a, b) == Page(
        URL, 7, 1, Via.LINK, 2, f"{URL}near", counted=True, tries=4, result=fetched, expanded=500
    )
    assert merge(a, b).unexpanded


def test_a_newer_result_is_expanded_afresh():
    old = Page(URL, 7, 1, result=Result(Outcome.FETCHED, True, 0, status=200), expanded=0)
    new = replace(old, result=replace(old.result, serial=1), expanded=UNEXPANDED)
    assert merge(old, new) == new
    assert body_digest(old) != body_digest(new)


def test_version_tells_apart_all_copies_but_those_that_differ_in_their_referrer():
    records = {record for triple in triples() for record in triple}
    pairs = {(replace(r, referrer="") if isinstance(r, Page) else r, record_digest(r)) for r in records}
    assert len(pairs) == len({record for record, _ in pairs}) == len({digest for _, digest in pairs}) > 5000
    assert all(0 < digest < 2**48 for _, digest in pairs)


def test_every_kind_of_message_survives_the_trip():
    for seed in range(50):
        messages = samples.messages(Random(seed))
        assert {type(message) for message in messages} == set(get_args(m.AnyMessage))
        assert [m.decode(m.encode(message)) for message in messages] == messages


def test_a_message_that_is_cut_short_or_runs_on_is_malformed():
    for data in map(m.encode, samples.messages(Random(2))):
        for bad in [*(data[:end] for end in range(len(data))), data + b"\0"]:
            with pytest.raises(m.MalformedError):
                m.decode(bad)


def spoiled(value):
    """Copies of `value` in which one part is replaced."""
    yield from WRONG
    if isinstance(value, list):
        for index, part in enumerate(value):
            yield from ([*value[:index], other, *value[index + 1 :]] for other in spoiled(part))
    elif isinstance(value, dict):
        for key, part in value.items():
            yield from (value | {key: other} for other in spoiled(part))


def test_a_spoiled_message_is_malformed_or_else_a_valid_one():
    rng = Random(3)
    for data in map(m.encode, samples.messages(rng)):
        retyped = map(msgpack.packb, spoiled(msgpack.unpackb(data, strict_map_key=False)))
        flipped = (data[:at] + rng.randbytes(1) + data[at + 1 :] for at in rng.choices(range(len(data)), k=500))
        for bad in itertools.chain(retyped, flipped):
            message = None
            with suppress(m.MalformedError):
                message = m.decode(bad)
            if message is not None:
                assert type(m.decode(m.encode(message))) is type(message)


@pytest.mark.parametrize(
    "fields",
    [
        ["ack", "a", "v", "1", []],
        ["ack", "a", "v", -1, []],
        ["ack", "a\nforged log line", "v", 1, []],
        ["ack", "a", "v", 1],
        ["dance"],
        ["askstatus", float("nan")],
        ["batch", "a", "v", 1, [[0, "file:///etc/passwd", 7, 0]], {}, []],
        ["batch", "a", "v", 1, [[0, URL, 2**63, 0]], {}, []],
        ["batch", "a", "v", 1, [[1, URL, 7]], {}, []],
    ],
)
def test_a_value_of_the_wrong_type_or_out_of_bounds_is_malformed(fields):
    with pytest.raises(m.MalformedError):
        m.decode(msgpack.packb([m.VERSION, fields]))


@pytest.mark.parametrize("data", [b"\x91" * 100_000, b"\xdd\xff\xff\xff\xff", b"\x81\x90\x00", b"\x92\x01\xa1\xff"])
def test_hostile_msgpack_is_malformed(data):
    with pytest.raises(m.MalformedError):
        m.decode(data)
