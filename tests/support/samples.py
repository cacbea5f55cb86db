"""Random records and messages, from so few values that ties are common."""

from msgspec import inspect

from ringcrawl.protocol import messages as m
from ringcrawl.protocol.browse import Browse, Browsed
from ringcrawl.protocol.records import EVERYWHERE, UNEXPANDED, Body, Fact, Outcome, Page, Reach, Result, Via
from ringcrawl.protocol.survey import AwaitStop, Survey, Surveyed
from ringcrawl.ring.heartbeat import Claim, Heartbeat, Report, Stage, Voters
from ringcrawl.ring.view import Member, MemberState

URL = "http://example.test/"
_PLAIN = {
    inspect.IntType: 1,
    inspect.FloatType: 0.5,
    inspect.StrType: "é",
    inspect.BytesType: b"\0",
    inspect.BoolType: True,
}


def result(rng):
    return Result(
        rng.choice([Outcome.FAILED, Outcome.DEAD, Outcome.FETCHED]),
        rng.random() < 0.5,
        rng.randrange(2),
        rng.choice([0, 1_800_000_000_000]),
        rng.choice("ab"),
        rng.choice([0, 200]),
        error=rng.choice(["", "größe"]),
    )


def page(rng, key=URL, host_id=7, results=None):
    outcome = rng.choice([None, *(results or [result(rng)])])
    cash = {rng.randrange(4): rng.choice([0.25, 0.5]) for _ in range(rng.randrange(3))}
    return Page(
        key,
        host_id,
        rng.choice([0, 1, 2]),
        rng.choice(list(Via)),
        rng.choice([0, 1, 15]),
        rng.choice(["", f"{URL}a", f"{URL}b"]),
        rng.choice([Reach.LINKED, *Reach]),
        "",
        rng.random() < 0.3,
        rng.random() < 0.5,
        rng.randrange(2),
        rng.randrange(3),
        outcome,
        rng.choice([UNEXPANDED, 0, 193]),
        rng.random() < 0.3,
        () if outcome else tuple(sorted(cash.items(), key=lambda item: item[::-1], reverse=True)),
    )


def fact(rng, key="set delay", host_id=EVERYWHERE):
    return Fact(key, host_id, rng.randrange(3), rng.choice(["", "1.0", "0.5"]))


def body(rng):
    return Body(b"HTTP/1.1 200 OK", rng.randbytes(20), rng.random() < 0.5, "gzip", rng.randbytes(5), rng.randbytes(5))


def messages(rng):
    """One of each kind."""
    table = tuple(Member(name, 2, rng.choice(list(MemberState)), "f00d", "[::1]:7401", "rack", 0.5) for name in "ab")
    report = Report(True, 9, Claim("epoch", 1, 2, 3, 0), {"a": 4}, {"fetched": 2**40}, ("slow",))
    voters, spans = Voters(3, ("a", "b")), [m.Span(7, True, 2**62, URL, URL), m.Span(EVERYWHERE, False, 0)]
    node = m.NodeStatus("a", "[::1]:7401", "up", 0.5, 1, 2, 3, 4, 1.5, 6, 7)
    return [
        Heartbeat(
            "a", "[::1]:7401", {"key": "host"}, True, "v", table, (1, 2), voters, {}, Stage.COPIED, False, report
        ),
        m.Batch("a", "v", 1, [page(rng), fact(rng), page(rng, host_id=2**63 - 1)], {2: body(rng)}, spans),
        m.Ack("b", "v", 1, [0, 1]),
        m.AskStatus(0.5),
        m.AskRing(),
        m.AddSeeds([(URL, True)]),
        m.Configure({"exclude": ["é"], "max_pages": None}, False, True),
        m.Remove("b"),
        m.Stop(),
        m.Scan(7, URL, True),
        m.Tail(7, 100),
        m.Look([(7, URL)], True),
        m.Done(1),
        m.Refusal("busy", True),
        m.RingInfo("a", "v", table, ["b"], ["c 1"], 2, 2, 256, "host", {"delay": 1.0}),
        status := m.Status({"QUEUED": 1}, [node], True, False, False, ["slow"], None),
        m.Farewell("a", {"QUEUED": 1}, status),
        m.Rows([m.Row(page(rng), 3, True, b"\0"), m.Row(page(rng), 0, False, None)], (7, URL)),
        *of_each_kind(
            Survey | Surveyed | AwaitStop | Browse | Browsed | m.Forget | m.Tend | m.Tended | m.Call | m.CallResult
        ),
    ]


def of_each_kind(union):
    return [_any(kind) for kind in inspect.type_info(union).types]


def _any(kind):
    """Some value of a type, with every field filled in."""
    match kind:
        case inspect.StructType(cls=cls, fields=fields):
            return cls(**{field.name: _any(field.type) for field in fields})
        case inspect.UnionType(types=(first, *_)):
            return _any(first)
        case inspect.LiteralType(values=values):
            return values[-1]
        case inspect.ListType(item_type=item):
            return [_any(item)]
        case inspect.VarTupleType(item_type=item):
            return (_any(item),)
        case inspect.TupleType(item_types=items):
            return tuple(map(_any, items))
        case inspect.DictType(key_type=key, value_type=value):
            return {_any(key): _any(value)}
    return _PLAIN[type(kind)]
