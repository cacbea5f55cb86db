"""Another installed package adds to the tables through its entry points."""

import csv
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.e2e.test_export_corpus import corpus
from tests.support.command import by_url, run
from tests.support.web import Reply, Web, page

MODULE = """
def read_notes(page, body):
    page.title, _, page.text = page.decode(body).partition("\\n")
    for word in page.text.split():
        if word.startswith("/"):
            page.add_link(word)

def read_badly(page, body):
    page.text = body.split()

def words(page) -> int:
    return len((page.text or "").split())

def first(page):
    return {"heading": page.root.find(".//h1").text}

def write_titles(records, file):
    for record in records:
        if record["title"]:
            file.write(f"{record['title']}: {record['words']}\\n".encode())

def write_badly(records, file):
    file.write("text")
"""
ENTRY_POINTS = """
[ringcrawl.readers]
application/x-notes = notes:read_notes
text/x-bad = notes:read_badly
text/x-gone = gone:read
[ringcrawl.fields]
words = notes:words
first = notes:first
gone = gone:field
title = notes:words
[ringcrawl.formats]
titles = notes:write_titles
bad = notes:write_badly
gone = gone:write
"""


@pytest.fixture(scope="module")
def added(tmp_path_factory):
    """A crawl made with the package: a function that exports it, and one that gives a path's URL."""
    folder = tmp_path_factory.mktemp("added")
    (folder / "notes.py").write_text(MODULE)
    (info := folder / "notes-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: notes\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    env = {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}
    with Web() as web:
        site = web.site
        site["/"] = page("/notes", "/bad", "/gone", "/moved", title="Home")
        site["/notes"] = Reply(b"Notes\nsee also /behind", type="application/x-notes")
        site["/behind"] = "<title>Behind</title><h1>Only here</h1>"
        site["/moved"] = Reply(b"<html><title>Sorry</title>It has moved.", type="application/x-notes")
        site["/bad"], site["/gone"] = (Reply(b"some words", type=f"text/x-{name}") for name in ("bad", "gone"))
        run("crawl", site.url(), "--delay", 0, "--data", folder / "data", env=env)
    return lambda *flags, code=0: run("export", "--data", folder / "data", *flags, env=env, code=code), site.url


def test_a_reader_and_a_field(added):
    export, url = added
    done = export("--with", "words,first")
    records = by_url(done.out)
    assert [records[url("/notes")][name] for name in ("title", "text", "words")] == ["Notes", "see also /behind", 3]
    assert records[url("/behind")]["first"] == {"heading": "Only here"}
    assert records[url("/moved")]["title"] == "Sorry"
    assert records[url("/notes")]["first"] is None and "the field first failed: AttributeError" in done.err
    assert "the reader notes:read_badly failed" in records[url("/bad")]["error"]
    assert "gone:read cannot be loaded" in records[url("/gone")]["error"]


def test_a_field_in_every_format(added):
    export, url = added
    for name in ("out.csv", "out.parquet", "out.db"):
        export("--with", "words,first", "-o", name)
    with open("out.csv", encoding="utf-8-sig") as file, closing(sqlite3.connect("out.db")) as db:
        db.row_factory = sqlite3.Row
        tables = csv.DictReader(file), pq.read_table("out.parquet").to_pylist(), db.execute("SELECT * FROM pages")
        rows = [by_url(table)[url("/behind")] for table in tables]
    assert [row["words"] for row in rows] == ["2", 2, 2]
    assert {row["first"] for row in rows} == {'{"heading":"Only here"}'}
    export("--with", "words", "--format", "markdown", "-o", "corpus")
    assert corpus("corpus")[url("/notes")]["words"] == 3


def test_a_format(added):
    export, _ = added
    export("--with", "words", "-o", "out.titles")
    assert "Notes: 3\n" in Path("out.titles").read_text() == export("--with", "words", "--format", "titles").out


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        (("--with", "gone"), "gone:field cannot be loaded"),
        (("--with", "title"), "'title' cannot name a field"),
        (("--format", "gone"), "gone:write cannot be loaded"),
        (("--format", "bad"), "the format bad failed: TypeError"),
    ],
)
def test_a_broken_entry_is_named(added, flags, told):
    assert told in added[0](*flags, "-o", "out", code=1).err
    assert not Path("out").exists()
