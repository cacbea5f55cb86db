import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import uvloop
from msgspec.structs import replace

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.packing import unpack
from ringcrawl.node.parse.job import Document
from ringcrawl.node.parse.pool import ParserPool

SLOW = "slow"


@pytest.fixture(autouse=True)
def _workers_import_the_tests(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3]), prepend=os.pathsep)


def document(body, content_type="text/html"):
    plain = Document("http://site.test/", content_type, "", [], None, body.encode(), 10**8, "ringcrawl", False)
    return replace(plain, annotators={"tests.support.spin:spin": None}) if body == SLOW else plain


def text(parsed):
    return json.loads(unpack(parsed.content))["text"]


def pids(pool):
    return [worker.channel.child.pid for worker in pool._workers]


def start(pool, *bodies):
    return [asyncio.ensure_future(pool.parse(document(body))) for body in bodies]


def run(story, workers=1, runner=uvloop.run, **limits):
    async def main():
        pool = ParserPool(workers, **limits)
        try:
            await story(pool)
        finally:
            await pool.close()

    runner(main())


@pytest.mark.parametrize("runner", [asyncio.run, uvloop.run])
def test_workers_start_as_the_backlog_builds(runner):
    async def story(pool):
        assert pids(pool) == []
        for _ in range(20):
            assert text(await pool.parse(document("one"))) == "one"
        assert len(pids(pool)) == 1
        bodies = [f"{i} " * (200_000 if i % 50 == 0 else 1) + "end" for i in range(200)]
        answers = start(pool, *bodies)
        await asyncio.sleep(0)
        assert pool.backlog == 200
        assert [text(parsed) for parsed in await asyncio.gather(*answers)] == bodies
        assert (pool.backlog, len(pids(pool))) == (0, 2)

    run(story, workers=2, runner=runner)


@pytest.mark.parametrize(
    ("body", "limits", "error"),
    [
        (SLOW, {"cpu_limit": 0.2}, "parsing took more than 0.2 s of CPU time"),
        ("<p>x" * 2_000_000, {"memory_limit": 200 * 2**20}, "parsing took more than 200 MiB of memory"),
    ],
    ids=["time", "memory"],
)
def test_a_page_past_a_limit_costs_that_page_alone(body, limits, error):
    async def story(pool):
        before, bad, after = await asyncio.gather(*start(pool, "before", body, "after"))
        assert (text(before), text(bad), bad.error, text(after)) == ("before", None, error, "after")

    run(story, **limits)


def test_an_answer_does_not_wait_for_a_slow_page_behind_it():
    async def story(pool):
        first, slow, *_ = start(pool, "first", SLOW, "a", "b", "c")
        assert text(await first) == "first"
        assert not slow.done()

    run(story, cpu_limit=100)


def test_a_crash_costs_one_page():
    async def story(pool):
        await pool.parse(document("warm"))
        bad, after = start(pool, SLOW, "after")
        await asyncio.sleep(0)
        os.kill(*pids(pool), signal.SIGSEGV)
        assert "crashed with signal 11" in (await bad).error
        assert text(await after) == "after"

    run(story)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_signal_from_outside_costs_nothing(number):
    async def story(pool):
        await pool.parse(document("warm"))
        (pid,) = pids(pool)
        os.kill(pid, number)
        assert text(await pool.parse(document("next"))) == "next"
        assert (pids(pool) == [pid]) == (number != signal.SIGKILL)

    run(story)


def test_ctrl_c_cannot_reach_a_worker_that_is_starting():
    async def story(pool):
        (answer,) = start(pool, "page")
        await asyncio.sleep(0)
        os.kill(*pids(pool), signal.SIGINT)
        assert text(await answer) == "page"

    run(story)


def test_cancelled_calls_do_not_shift_the_answers():
    async def story(pool):
        await pool.parse(document("warm"))
        answers = start(pool, *map(str, range(30)))
        await asyncio.sleep(0)
        for answer in answers[::2]:
            answer.cancel()
        assert [text(await answer) for answer in answers[1::2]] == list(map(str, range(1, 30, 2)))
        assert pool.backlog == 0

    run(story)


def test_close_does_not_wait_for_a_page():
    async def story(pool):
        await pool.parse(document("warm"))
        (pid,) = pids(pool)
        (answer,) = start(pool, SLOW)
        await asyncio.sleep(0.05)
        await pool.close()
        with pytest.raises(asyncio.CancelledError):
            await answer
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)

    run(story)


def test_neither_odd_headers_nor_a_node_folder_matter(tmp_path, monkeypatch):
    (tmp_path / "node").mkdir()
    (tmp_path / "node" / "__init__.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)

    async def story(pool):
        assert text(await pool.parse(document("page", "text/html; name=\udce9"))) == "page"

    run(story)


@pytest.mark.parametrize("python", ["false", "/no/such/python"])
def test_a_worker_that_cannot_start_raises(python, monkeypatch):
    monkeypatch.setattr(sys, "executable", python)

    async def story(pool):
        with pytest.raises(RingcrawlError, match="cannot start a parser"):
            await pool.parse(document("page"))

    run(story)


PARENT = """
import asyncio, sys
from ringcrawl.node.parse.pool import ParserPool
from tests.unit.parse.test_parse_pool import SLOW, document, start

async def main():
    pool = ParserPool(1)
    await pool.parse(document("warm"))
    busy = start(pool, SLOW)
    await asyncio.sleep(0.2)
    print("busy", flush=True)
    await busy[0]

asyncio.run(main())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a busy worker lasts until its CPU limit")
def test_a_busy_worker_dies_with_its_parent():
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, "-c", PARENT], cwd=Path(__file__).parents[3], stdout=pipe, stderr=pipe
    ) as parent:
        assert parent.stdout.readline() == b"busy\n"
        parent.kill()
        killed = time.monotonic()
        assert parent.stderr.read() == b""  # the worker shares this pipe, so it ends when both are gone
        assert time.monotonic() - killed < 5


def test_the_main_process_does_not_load_the_parsers():
    code = "import sys, ringcrawl.node.parse.pool; sys.exit('lxml' in sys.modules or 'w3lib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[3], check=True)
