"""A stopped crawl's indexes ask each other from their own threads, also while they are being closed."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

from ringcrawl.node.plugins.search import shard
from ringcrawl.node.plugins.search.indexing import AskOutlines
from ringcrawl.node.plugins.search.ring import Situation
from ringcrawl.node.store.connection import connect


def test_a_store_is_not_closed_under_a_reader(tmp_path, monkeypatch):
    reading, go_on, read = threading.Event(), threading.Event(), []

    def stamp(store):
        reading.set()
        go_on.wait(10)
        read.append(store.db.execute("SELECT 1").fetchone())
        return ""

    monkeypatch.setattr(shard, "stamp", stamp)
    connect(tmp_path / "store").close()
    one = shard.Shard("a", tmp_path / "store", tmp_path / "search", SimpleNamespace(situation=Situation(ended=True)))
    with ThreadPoolExecutor(2) as pool:
        pool.submit(one.answer, AskOutlines(("", 0)))
        assert reading.wait(10)
        wait([pool.submit(one.close)], 0.1)
        go_on.set()
    assert read == [(1,)]
