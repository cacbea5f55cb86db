import csv
import io
import json
import random
import sqlite3
import unicodedata
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pytest

from ringcrawl.node.client.pages import Pages
from ringcrawl.node.client.stopped import Stopped
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.export import csv as csv_format
from ringcrawl.node.export.output import Output
from ringcrawl.node.export.selection import Selection
from ringcrawl.node.export.source import Options
from ringcrawl.node.export.tables import LINKS
from tests.support.command import run
from tests.support.web import Web, page

pq = pytest.importorskip("pyarrow.parquet")

TITLE = '=HYPERLINK("http://x/", "中文")'


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    data = tmp_path_factory.mktemp("tables")
    with Web() as web:
        links = ("/long", "@long"), ("/gone", 'a "b", c')
        web.site["/"] = page(*links, title=TITLE, text="<b>-5</b><b>x</b><a rel=nofollow href=/n>n</a>")
        web.site["/long"] = page(text="😀" * 40_000)
        run("crawl", web.site.url(), "--delay", 0, "--data", data)
    return data, web.site.url


@pytest.fixture
def export(crawl):
    def write(name, form, **options):
        with Stopped(crawl[0]) as stopped:
            return Output(name, form, Options(**options), print).write(Pages(stopped))

    return write


def test_the_language_field_names_its_extra(export, monkeypatch):
    monkeypatch.setattr("ringcrawl.node.common.extras.installed", lambda extra: extra != "languages")
    with pytest.raises(RingcrawlError, match="the field language needs ringcrawl's extra 'languages'"):
        export("out.csv", "csv", details=("language",))


def test_duckdb_reads_the_parquet(crawl, export):
    url = crawl[1]
    assert export("pages.parquet", "parquet", selectors={"bold": "b"}) == 3
    assert export("links.parquet", "parquet", links=True) == 3
    query = "SELECT source, l.text FROM 'links.parquet' l JOIN 'pages.parquet' ON url = target WHERE status = 404"
    assert duckdb.sql(query).fetchall() == [(url(), 'a "b", c')]
    assert duckdb.sql("SELECT target FROM 'links.parquet' WHERE nofollow").fetchall() == [(url("/n"),)]
    query = "SELECT title, bold, noindex, link_count, epoch(fetched_at) FROM 'pages.parquet' WHERE depth = 0"
    *values, seconds = duckdb.sql(query).fetchall()[0]
    assert values == [TITLE, ["-5", "x"], False, 3]
    assert 0 <= datetime.now(UTC).timestamp() - seconds < 600


def test_parts_and_an_empty_table_have_one_schema(export):
    export("whole.parquet", "parquet")
    assert export("none.parquet", "parquet", selection=Selection(["500"])) == 0
    for rows, parts in ((1, 3), (3, 1), (2, 2)):
        assert export("parts", "parquet", part_rows=rows) == 3
        assert len(list(Path("parts").glob("[!.]*"))) == parts
        assert duckdb.sql("SELECT count(DISTINCT url), count(*) FROM 'parts/*.parquet'").fetchall()[0] == (3, 3)
        schemas = [pq.read_schema(path) for path in Path().rglob("*.parquet")]
        assert all(schema == schemas[0] for schema in schemas)


def test_row_groups_are_bounded_by_bytes(monkeypatch):
    from ringcrawl.node.export import parquet

    monkeypatch.setattr(parquet, "GROUP_BYTES", 10_000)
    parquet.write_file(Path("l.parquet"), LINKS, (["a", "b", "x" * 4000, True] for _ in range(10)))
    metadata = pq.read_metadata("l.parquet")
    assert (metadata.num_rows, metadata.num_row_groups) == (10, 4)


def test_csv(crawl, export, capsys):
    url = crawl[1]
    export("pages.csv", "csv", selectors={"bold": "b"})
    export("links.csv", "csv", links=True)
    pages, links = (
        list(csv.DictReader(io.StringIO(Path(name).read_bytes().decode("utf-8-sig"), newline="")))
        for name in ("pages.csv", "links.csv")
    )
    pages = {row["url"]: row for row in pages}
    assert (pages[url()]["title"], json.loads(pages[url()]["bold"])) == (f"'{TITLE}", ["-5", "x"])
    assert pages[url("/long")]["text"] == "😀" * 16_380 + csv_format.CUT
    assert "Cells cut" in capsys.readouterr().out
    assert [(row["text"], row["nofollow"]) for row in links] == [
        ("n", "true"),
        ("'@long", "false"),
        ('a "b", c', "false"),
    ]
    assert duckdb.sql("SELECT sum(status), count(fetched_at) FROM 'pages.csv'").fetchall()[0] == (804, 3)


def test_no_cell_is_a_formula_whatever_the_separator():
    rng, cells = random.Random(5), csv_format.Cells()
    for _ in range(3000):
        text = "".join(rng.choices('=+-@＝＋－＠ \u3000\xa0\t\r\n;,"(a\0', k=rng.randrange(1, 7)))
        cell = cells.of(text)
        assert cell.replace("'", "") == text.replace("\0", "")
        assert not cell.startswith(("\t", "\r"))
        assert not unicodedata.normalize("NFKC", cell).lstrip().startswith(tuple("=+-@"))
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow([1, cell])
        for row in csv.reader(io.StringIO(line.getvalue(), newline=""), delimiter=";"):
            assert not any(piece.startswith(("=", "+(", "-(", "@(")) for piece in row)
    assert cells.of("a\n- item; b") == "a\n- item; b"


def test_a_long_list_stays_json():
    cell = csv_format.Cells().of([";=x"] * 20_000)
    assert len(cell) <= csv_format.LONGEST
    assert json.loads(cell)[-2:] == [";'=x", csv_format.CUT]


def test_sqlite(crawl, export):
    url = crawl[1]
    for _ in range(2):
        assert export("crawl.db", "sqlite", selectors={"order": "b"}) == 3
    with closing(sqlite3.connect("crawl.db")) as db:
        query = "SELECT source FROM links JOIN pages ON url = target WHERE status = 404"
        assert db.execute(query).fetchall() == [(url(),)]
        assert not any(
            "SCAN" in step[3] or "AUTOMATIC" in step[3] for step in db.execute(f"EXPLAIN QUERY PLAN {query}")
        )
        query = """SELECT title, json_extract("order", '$[1]'), date(fetched_at) > '2020' FROM pages WHERE depth = 0"""
        assert db.execute(query).fetchall() == [(TITLE, "x", 1)]


@pytest.mark.parametrize("form", ["csv", "parquet", "sqlite"])
def test_a_field_may_not_take_a_columns_name(form):
    for selectors in ({"Status": "b"}, {"price": "b", "PRICE": "i"}):
        with pytest.raises(RingcrawlError, match="clashes"):
            Output("out", form, Options(selectors=selectors))
