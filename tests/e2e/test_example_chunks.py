import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import ringcrawl
from tests.support.command import run
from tests.support.web import Reply, Web

EXAMPLE = Path(__file__).parents[2] / "examples/sync_chunks.py"


def home(hour):
    fuel, ice = f"<h2 id=fuel>Fuel</h2><p>From {hour}.", "<h2 id=ice>Ice</h2><p class=x>It is <a href=/old>free</a>."
    return f"<title>Harbour</title><main><h1>Harbour</h1>{fuel}{ice}</main>"


def sync(url):
    said = subprocess.check_output([sys.executable, EXAMPLE, url], text=True)
    with closing(sqlite3.connect("chunks.sqlite")) as db:
        return said.split()[-1], dict(db.execute("SELECT url, text FROM chunks"))


def test_a_table_is_kept_in_step():
    with Web() as web:
        site = web.site
        site["/"], site["/old"] = home("nine"), "<p>Old news"
        ice = {site.url("/#ice"): "## Ice\n\nIt is free."}
        rest = {site.url("/#fuel"): "## Fuel\n\nFrom nine.", site.url("/old"): "Old news"}
        assert sync(site.url()) == ("3", ice | rest)

        said = run("export", "--data", "data", "--with", "markdown,main_text", "--content", ".x", "--no-link-targets")
        records = [json.loads(line) for line in said.out.splitlines()]
        assert [(each["markdown"], each["main_text"]) for each in records] == [
            ("It is free.\n", "It is free."),
            ("Old news\n", "Old news"),
        ]
        assert f"no text on 1 page, {site.url('/old')}" in said.err

        site["/"], site["/old"] = home("ten"), Reply(status=404)
        assert sync(site.url()) == ("1", ice | {site.url("/#fuel"): "## Fuel\n\nFrom ten."})

    followed = run("export", "--data", "data", "--format", "chunks", "--follow", "--status", 200).out
    lines = [*map(json.loads, followed.splitlines())]
    ids = [line["id"] for line in lines if "id" in line]
    assert len(ids) == 2
    assert {line["page"]: line["keep"] for line in lines if "keep" in line} == {site.url(): ids, site.url("/old"): []}

    with ringcrawl.open("data") as crawl:
        crawl.export("pages.sqlite", details="markdown")
        for mistake, options in {
            "bad selector": {"format": "chunks", "content": "p["},
            "elements": {"format": "chunks", "content": "p::text"},
            "at least": {"format": "chunks", "chunk_size": 0},
            "does not apply": {"chunk_size": 500},
            "--with markdown": {"link_targets": False},
            "--with main_text": {"content": "p"},
        }.items():
            with pytest.raises(ringcrawl.RingcrawlError, match=mistake):
                crawl.export("out.jsonl", **options)
    with closing(sqlite3.connect("pages.sqlite")) as db:
        assert f"[free]({site.url('/old')})" in db.execute("SELECT max(markdown) FROM pages").fetchone()[0]
