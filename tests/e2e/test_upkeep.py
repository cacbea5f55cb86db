"""`verify`, `forget` and `refresh`, on real files and nodes."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.command import by_url, export, page_hits, pages, run
from tests.support.rings import Ring
from tests.support.web import Web, page

CRAWL = ["--delay", "0", "--no-sitemaps"]


def plant(site, count=6):
    site["/"] = page("/secret/", *(f"/open/{n}" for n in range(count)), title="Home")
    site["/secret/"] = page(*(f"/secret/{n}" for n in range(count)), title="Index")
    for n in range(count):
        site[f"/open/{n}"] = page("/secret/0", title=f"Open {n}", text="Plain words for everyone")
        site[f"/secret/{n}"] = page("/", title=f"Secret {n}", text="The zanzibar accounts")
    below = {site.url(f"/secret/{n}") for n in ("", *range(count))}
    return below, {site.url(), *(site.url(f"/open/{n}") for n in range(count))}


def flip(store, table, column, url):
    with closing(sqlite3.connect(store)) as db, db:
        where = "WHERE id = (SELECT id FROM records WHERE key = ?)"
        value = bytearray(db.execute(f"SELECT {column} FROM {table} {where}", (url,)).fetchone()[0])
        value[-3] ^= 4
        db.execute(f"UPDATE {table} SET {column} = ? {where}", (value, url))


def spoil_page(store, table):
    """Overwrite the root of a table or an index."""
    with closing(sqlite3.connect(store)) as db:
        (number,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (table,)).fetchone()
    with Path(store).open("r+b") as file:
        file.seek((number - 1) * 4096)
        file.write(b"\xff" * 4096)


def test_damage_in_a_stopped_crawl_is_mended_or_reported_and_fetched_again():
    with Web() as web:
        (site,) = web.sites
        plant(site)
        run("crawl", site.url(), "--data", "d", "--nodes", 2, *CRAWL)
        whole, stores = export("--data", "d"), ["d/n1/store.sqlite", "d/n2/store.sqlite"]
        for n, (table, column) in enumerate([("bodies", "content"), ("records", "data"), ("bodies", "data")] * 2):
            flip(stores[n // 3], table, column, site.url(f"/open/{n}"))
        assert export("--data", "d") == whole
        assert "found 6 damaged" in run("verify", "--data", "d").out

        spoil_page(stores[0], "by_key")
        assert "has been rebuilt" in run("verify", "--data", "d").err
        spoil_page(stores[1], "bodies")
        assert export("--data", "d") == whole
        run("verify", "--data", "d")
        assert "found 0 damaged" in run("verify", "--data", "d").out

        lost = {site.url("/secret/1"): ("bodies", "content"), site.url("/secret/2"): ("records", "data")}
        for store in stores:
            for url, place in lost.items():
                flip(store, *place, url)
        failed = run("export", "--data", "d", code=1)
        assert "good copy of 2 pages" in failed.err and pages(by_url(failed.out)) == whole.keys() - lost.keys()
        report = run("verify", "--data", "d", code=1).out
        assert all(f"No good copy: {url}" in report for url in lost)
        run("crawl", "--data", "d", "--nodes", 2)
        assert pages(export("--data", "d")) == whole.keys()
        assert {url for url, hits in page_hits(web).items() if hits > 1} == lost.keys()


def test_a_stopped_crawl_forgets_until_it_is_seeded_anew():
    pytest.importorskip("tantivy")
    with Web() as web:
        (site,) = web.sites
        secret, rest = plant(site)
        run("crawl", site.url(), "--data", "d", "--nodes", 2, *CRAWL)
        assert "/secret/1" in run("search", "zanzibar", "--data", "d").out
        shutil.copytree("d/n2", "away")
        assert "would delete 7 pages" in run("forget", site.url("/secret/"), "--data", "d", code=1).err
        run("forget", site.url("/secret/"), "--data", "d", "--yes")
        files = b"".join(path.read_bytes() for path in Path("d").rglob("*") if path.is_file())
        assert b"/secret/1" not in files and b"zanzibar" not in files

        shutil.rmtree("d/n2")
        Path("away").rename("d/n2")
        assert export("--data", "d").keys() == rest
        assert "/secret/" not in run("search", "zanzibar", "--data", "d", code=None).out
        site["/open/0"] = page("/secret/1", "/secret/new", title="Changed")
        site.log.clear()
        run("crawl", site.url(), "--data", "d", "--nodes", 2, "--refresh")
        assert "/open/0" in site.targets and not [target for target in site.targets if "secret" in target]
        assert b"zanzibar" not in b"".join(path.read_bytes() for path in Path("d").rglob("*") if path.is_file())
        run("seed", site.url("/secret/"), "--data", "d")
        run("crawl", "--data", "d", "--nodes", 2)
        assert pages(export("--data", "d")) == secret | rest


def test_a_standing_ring_refreshes_forgets_and_begins_its_next_crawl():
    pytest.importorskip("tantivy")
    with Web(2) as web:
        first, second = web.sites
        _, rest = plant(first)
        second["/"] = page(first.url("/open/1"), *(f"/{n}" for n in range(20)))
        second["*"] = page()
        with Ring("ab", seeds=[first.url()], scope="host", delay=0, max_pages=14, index=True, sitemaps=False) as ring:
            ring.run("wait")
            first["/open/0"] = page(title="Open 0", text="Something else is written here now")
            ring.run("refresh")
            ring.run("wait")
            assert set(page_hits(web).values()) == {2} and first.targets.count("/robots.txt") == 2
            assert by_url(ring.run("changes", "--json").out).keys() == {first.url("/open/0")}

            assert "/secret/1" in ring.run("search", "zanzibar").out
            ring.run("forget", "--match", r"secret/\d", "--yes")
            assert ring.export().keys() == rest | {first.url("/secret/")}
            assert "/secret/" not in ring.run("search", "zanzibar", code=None).out
            assert "/open/1" in ring.run("search", "everyone").out

            ring.run("forget", "--all", "--yes")
            first.log.clear()
            ring.kill("a")
            ring.start("a")
            ring.run("seed", second.url())
            ring.run("wait")
            assert len(records := ring.export()) == 14 and all(url.startswith(second.url()) for url in records)
            assert not first.log
            assert "All is whole" in ring.run("verify").out
