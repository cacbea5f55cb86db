"""How far a rendered page is scrolled, and which of its scripts' responses it keeps."""

import asyncio
import random

from ringcrawl.node.fetch.response import Response
from ringcrawl.node.plugins.render import loaded
from ringcrawl.node.plugins.render.order import Wanted
from ringcrawl.node.plugins.render.scrolling import MOST_GROWTHS, Scrolling

URL, LARGE = "http://a.example/data", random.Random(1).randbytes(2**16)


def keep(loads, body, url=URL, **headers):
    loads.keep(Wanted(url, False, True, {"accept": "*/*", **headers}, "all"), Response(200, body=body))
    return list(loads.statuses)


def test_only_a_large_file_that_any_request_gets_is_not_kept_for_each_page():
    seen = set()
    for body, headers, again in ((LARGE, {}, []), (LARGE, {"accept": "a/b"}, [URL]), (b"small", {}, [URL])):
        assert [keep(loaded.Loads(seen), body, **headers) for _ in range(2)] == [[URL], again]


def test_responses_past_the_limit_are_not_kept(monkeypatch):
    monkeypatch.setattr(loaded, "MOST_BYTES", 100_000)
    loads = loaded.Loads(set())
    assert keep(loads, LARGE) == [URL] and not loads.full
    assert keep(loads, LARGE, f"{URL}?2") == [URL] and loads.full


def test_an_endless_page_says_why_scrolling_ended():
    async def step():
        return {"moved": True, "grown": True, "careful": False, "size": 1, "lost": False}

    async def scroll(times, max_size=1000):
        scrolling = Scrolling(step, max_size)
        return sum([await scrolling.advance(True, 0) for _ in range(times)]), scrolling.cut_short()

    assert asyncio.run(scroll(5)) == (5, "timeout, while scrolling")
    assert asyncio.run(scroll(999)) == (MOST_GROWTHS + 1, "scrolling stopped, since the page had grown 100 times")
    assert asyncio.run(scroll(5, 1)) == (1, "scrolling stopped, since the page had grown to half of max_size")
