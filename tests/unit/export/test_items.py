"""Items in each format, from a source that stands in for a script."""

import csv
import json
import random
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest

from ringcrawl import RingcrawlError
from ringcrawl.node.client.pages import Found
from ringcrawl.node.export.cdxj import post_query
from ringcrawl.node.export.output import Output, format_of
from ringcrawl.node.export.source import Options
from ringcrawl.node.parse.derive.room import Room
from ringcrawl.node.parse.derive.selectors import select_each
from ringcrawl.node.parse.trees import stored_root
from ringcrawl.protocol.records import Page

ITEMS = [
    {"n": -1, "real": 1, "flag": True, "tags": [], "size": {"w": 1}, "mixed": "1", "Name": "=1+1", "name": ""},
    {"n": 2, "real": 2.5, "tags": ["a"], "size": {"h": [1.5]}, "mixed": 1, "name": "-5.50", "huge": 2**70},
    {"mixed": True, "empty": {}, 'a "b", c': None, "": 0},
]


def write(path, *pages, **options):
    said, crawl = [], SimpleNamespace(info=SimpleNamespace(private=False), shortfall=None)
    found = Found(Page("http://site.test/", 0, 0), 0, None)
    options = Options(items=lambda _: ((found, items) for items in pages), **options)
    Output(str(path), format_of(str(path)), options, said.append).write(crawl)
    return " ".join(said)


def test_parquet_has_the_narrowest_types_that_lose_nothing(tmp_path):
    write(path := tmp_path / "a.parquet", ITEMS)
    columns = pq.read_table(path).to_pydict()
    assert (
        repr([columns[name] for name in ("n", "real", "flag")])
        == "[[-1, 2, None], [1.0, 2.5, None], [True, None, None]]"
    )
    assert columns["tags"] == [[], ["a"], None]
    assert columns["size"] == [{"w": 1, "h": None}, {"w": None, "h": [1.5]}, None]
    assert columns["mixed"] == ['"1"', "1", "true"]
    assert (columns["huge"][1], columns["empty"][2], columns[""][2]) == (str(2**70), "{}", 0)


def test_sqlite_keeps_each_values_type_and_renames_what_it_must(tmp_path):
    path = tmp_path / "a.db"
    assert "'name' is 'name_2'" in write(path, ITEMS)
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT n, mixed, size, huge, name_2, _ FROM items").fetchall() == [
            (-1, "1", '{"w":1}', None, "", None),
            (2, 1, '{"h":[1.5]}', str(2**70), "-5.50", None),
            (None, "true", None, None, None, 0),
        ]


def test_csv_tells_null_from_empty_and_leaves_negative_numbers_alone(tmp_path):
    said = write(path := tmp_path / "a.csv", ITEMS, columns=("n", "Name", "name", "typo"))
    assert path.read_text("utf-8-sig").splitlines()[1:] == ['-1,"\'=1+1","",', '2,,"-5.50",', ",,,"]
    assert "No item has 'typo'" in said


def test_keys_beyond_the_last_column_are_kept_together(tmp_path):
    path = tmp_path / "a.csv"
    assert "other_keys" in write(path, [{f"k{n}": n} for n in range(1002)])
    assert [*csv.reader(path.read_text().splitlines())][-1][-1] == '{"k1001":1001}'


def anything(chance, depth=0):
    if depth > 2 or chance.random() < 0.5:
        return chance.choice([None, None, True, 1, -(2**63), 2**53 + 1, 2**64, 0.5, "é", "1"])
    members = [anything(chance, depth + 1) for _ in range(chance.randrange(3))]
    return members if chance.random() < 0.5 else {chance.choice(["a", "A", "b", ""]): each for each in members}


def holds(kept, value):
    if isinstance(kept, dict):
        return value.keys() <= kept.keys() and all(holds(each, value.get(key)) for key, each in kept.items())
    if isinstance(kept, list):
        return len(kept) == len(value) and all(map(holds, kept, value))
    return kept == value or json.loads(kept) == value


def test_any_items_can_be_read_back(tmp_path):
    chance = random.Random(1)
    for _ in range(300):
        items = [{"v": anything(chance)} for _ in range(chance.randrange(4))]
        for name in ("a.parquet", "a.json"):
            write(tmp_path / name, items)
        assert holds(pq.read_table(tmp_path / "a.parquet").to_pylist(), items), items
        assert json.loads((tmp_path / "a.json").read_text()) == items


def test_a_followed_page_that_comes_again_gives_only_its_new_items(tmp_path):
    a, b = {"x": 1, "y": 2}, {"x": 2}
    write(path := tmp_path / "a.jsonl", [a, a], [b, {"y": 2, "x": 1}], [a, a, a, b], follow=True)
    assert [*map(json.loads, path.read_text().splitlines())] == [a, a, b, a]
    with pytest.raises(RingcrawlError, match="--columns"):
        write(tmp_path / "a.csv", follow=True)


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("b", ["one", None]),
        ("//b", ["one", None]),
        ("(//b | //i)[last()]", ["two", "three"]),
        ("//b[2]", ["two", None]),
        ("//b[. != '//b']", ["one", None]),
        ("xpath:count(//b)", [2, 0]),
        ("xpath:normalize-space(//i)", [None, "three"]),
        *((own, ["/1", "/2"]) for own in ("@href", "::attr(href)", "a::attr(href)", "//a/@href", "//@href")),
        (".", ["one two", "three"]),
        ("../@id", ["all", "all"]),
    ],
)
def test_a_field_is_sought_inside_its_match(selector, expected):
    root = stored_root("<p id=all><b>out</b><a href=/1><b>one</b> <b>two</b></a><a href=/2><i>three</i></a>")
    assert [item["f"] for item in select_each(root, "a", {"f": selector}, Room())] == expected


def test_a_post_is_indexed_as_pywb_looks_it_up():
    assert post_query(b"application/x-www-form-urlencoded\nq=a+%26&n=1") == "__wb_method=POST&q=a &&n=1"
    posted = b'application/json\n{"a":{"n":[1.0,null]},"q":"a b"}'
    assert post_query(posted) == "__wb_method=POST&n=1&n.2_=null&q=a+b"
