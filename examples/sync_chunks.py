"""Keeps a SQLite table of chunks in step with a site. Run it as often as you like, in the same folder.

    python sync_chunks.py https://example.com/docs/

The crawl is kept in `data`, and the table in `chunks.sqlite`.
"""

import json
import sqlite3
import sys
from datetime import UTC, datetime
from pathlib import Path

import ringcrawl

db = sqlite3.connect("chunks.sqlite")
db.executescript("""
    CREATE TABLE IF NOT EXISTS chunks (id TEXT PRIMARY KEY, page TEXT, url TEXT, title TEXT, text TEXT);
    CREATE INDEX IF NOT EXISTS by_page ON chunks (page);
    CREATE TABLE IF NOT EXISTS syncs (time TEXT);
""")
(since,) = db.execute("SELECT max(time) FROM syncs").fetchone()

with ringcrawl.LocalRing("data", seeds=[sys.argv[1]], refresh=Path("data").exists(), delay=0.1) as ring:
    ring.wait()
now = datetime.now(UTC).isoformat()  # the crawl has stopped, so whatever it stores next is later
with ringcrawl.open("data") as crawl:
    written = crawl.export("update.jsonl", format="chunks", link_targets=False, since=since)

with db, open("update.jsonl", "rb") as lines:  # one transaction, so a sync that fails is made up for by the next
    for line in map(json.loads, lines):
        if "keep" in line:
            db.execute(
                "DELETE FROM chunks WHERE page = ? AND id NOT IN (SELECT value FROM json_each(?))",
                (line["page"], json.dumps(line["keep"])),
            )
        else:
            db.execute("REPLACE INTO chunks VALUES (:id, :page, :url, :title, :text)", line)
    db.execute("INSERT INTO syncs VALUES (?)", (now,))
print(f"Chunks written: {written}")
