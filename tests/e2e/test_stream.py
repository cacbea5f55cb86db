"""`ringcrawl.crawl`."""

import asyncio
import os
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from inspect import signature
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

import ringcrawl
from ringcrawl.node.api.settings import Settings
from ringcrawl.node.config.settings import CrawlSettings
from tests.support.command import free_address, run, until
from tests.support.web import Reply, Web, page, redirect, silence


@pytest.fixture(scope="module")
def site():
    with Web() as web:
        site = web.site
        site["/two/"], site["/two/next"] = page("next", title="First"), page(title="Second")
        site["/stuck/"], site["/stuck/never"] = page("never", title="First"), silence()
        site["/walled/"] = redirect("/login")
        site["/login"] = '<title>Log in</title><form method="post"><input name="u"><input type="password" name="p">'
        site["/private/"] = lambda request: Reply(page(), 200 if "authorization" in request.headers else 401)
        yield site


@pytest.fixture
def traces(tmp_path, monkeypatch):
    """Gives the temporary folders, and the ids of the processes that were started to use them."""
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))

    def has_folder(pid):
        try:
            return f"TMPDIR={folder}\0".encode() in Path(f"/proc/{pid}/environ").read_bytes()
        except OSError:
            return False

    return lambda: [*folder.iterdir(), *map(int, filter(has_folder, filter(str.isdigit, os.listdir("/proc"))))]


def test_pages_come_before_the_end_and_leaving_the_loop_leaves_nothing(site, traces):
    stream = ringcrawl.crawl(site.url("/stuck/"), delay=0, timeout=600)
    for each in stream:
        assert each.title == "First" and len(traces()) >= 2
        break
    assert traces() == []
    with pytest.raises(ringcrawl.RingcrawlError, match="closed"):
        next(stream)

    stream = ringcrawl.crawl(site.url("/two/"), delay=0)
    with ThreadPoolExecutor(1) as other:
        assert [next(stream).title, other.submit(next, stream).result().title] == ["First", "Second"]
    del stream
    until(lambda: not traces())


def test_a_running_loop_stays_free_and_cancelling_leaves_nothing(site, traces):
    async def read(path, titles, **more):
        async for each in ringcrawl.crawl(site.url(path), delay=0, timeout=600, **more):
            titles.append(each.title)

    async def main():
        reading = asyncio.create_task(read("/stuck/", titles := []))
        while not titles:  # only a free loop gets here, since the second page never comes
            await asyncio.sleep(0.01)
        reading.cancel()
        await asyncio.wait([reading])
        assert reading.cancelled() and traces() == []

        async for _ in ringcrawl.crawl(site.url("/two/"), delay=0, data="data"):
            break
        await read("/two/", titles := [], data="data")
        assert titles == ["First", "Second"] and traces() == []

    asyncio.run(main())
    with pytest.raises(ringcrawl.RingcrawlError, match="different crawl"):
        next(ringcrawl.crawl(site.url("/stuck/"), data="data"))
    with ringcrawl.open("data") as crawl:
        assert [each.title for each in crawl.follow(match="next")] == ["Second"]


@pytest.mark.parametrize("rest", ["for page in pages: print(flush=True)", "next(pages); print(flush=True); input()"])
def test_ctrl_c_leaves_nothing(site, traces, rest):
    script = f"import ringcrawl; pages = ringcrawl.crawl({site.url('/stuck/')!r}, delay=0, timeout=600)\n{rest}"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script], start_new_session=True, **pipes) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        errors = process.stderr.read()
    assert errors.count(b"Traceback") == 1 and errors.endswith(b"KeyboardInterrupt\n") and traces() == []


def test_a_killed_node_is_started_again_and_stop_ends_the_loop(site, traces, caplog):
    stopper, titles = threading.Thread(target=lambda: until(lambda: caplog.text) and run("stop", "--data", "data")), []
    for each in ringcrawl.crawl(site.url("/stuck/"), data="data", delay=0, timeout=600):
        titles.append(each.title)
        os.kill(next(pid for pid in traces() if b"runtime" in Path(f"/proc/{pid}/cmdline").read_bytes()), 9)
        stopper.start()
    stopper.join()
    assert titles == ["First"] and "n1 was killed" in caplog.text


def test_mistakes_and_barren_seeds_raise_with_the_cause(site, traces, caplog):
    for seeds, settings, words in [
        ([], {}, "needs a URL"),
        ([[site.url()]], {}, "string of its own"),
        (["ftp://example.invalid/"], {}, "ftp"),
        ([site.url()], {"max_page": 1}, r"crawl\(\).*max_page"),
        ([site.url()], {"script": len}, "path of a Python file"),
        ([f"http://{free_address()}/"], {"retries": 0}, "refused"),
        ([site.url("/walled/")], {}, "login form.*logins="),
    ]:
        with pytest.raises(ringcrawl.RingcrawlError, match=words):
            list(ringcrawl.crawl(*seeds, delay=0, **settings))
    login = ringcrawl.Login(site.url(), user="ann", password="limpet-and-whelk")
    pages = ringcrawl.crawl(site.url("/private/"), site.url("/absent/"), delay=0, logins=[login])
    assert sorted(each.status for each in pages) == [200, 404]
    assert "1 seed gave no page" in caplog.text and traces() == []


def test_both_kinds_of_loop_work_in_jupyter_and_a_failed_cell_leaves_nothing(site, traces):
    manager, client = start_new_kernel()
    try:
        for loop in ("for", "async for"):
            said = []
            cell = (
                f"import ringcrawl\n{loop} page in ringcrawl.crawl({site.url('/two/')!r}, delay=0): print(page.title)"
            )
            reply = client.execute_interactive(cell, output_hook=said.append, timeout=60)
            assert reply["content"]["status"] == "ok", reply["content"]
            assert "".join(each["content"].get("text", "") for each in said).split() == ["First", "Second"]
            cell = f"[1 / 0 {loop} page in ringcrawl.crawl({site.url('/stuck/')!r}, delay=0, timeout=600)]"
            reply = client.execute_interactive(cell, output_hook=said.append, timeout=60)
            assert reply["content"]["ename"] == "ZeroDivisionError"
            until(lambda: not any(isinstance(each, Path) and "ringcrawl" in each.name for each in traces()))
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_every_keyword_is_typed():
    taken = {*CrawlSettings.__struct_fields__, *signature(ringcrawl.LocalRing).parameters} - {"crawl"}
    assert {*Settings.__annotations__, *signature(ringcrawl.crawl).parameters} - {"settings"} == taken | {"script"}


def test_a_refresh_gives_each_page_once_and_as_it_is_now(site):
    site["/news/"], site["/news/same"] = page("same", title="Calm", text="The sea is calm."), page(title="Same")
    list(ringcrawl.crawl(site.url("/news/"), data="data", delay=0))
    site["/news/"] = Reply(page("same", title="Storm", text="A storm has closed the harbour."), wait=0.3)
    assert [each.title for each in ringcrawl.crawl(data="data", delay=0, refresh=True)] == ["Storm", "Same"]
