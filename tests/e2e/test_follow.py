"""The pages of a crawl as they are stored."""

import random
from collections import Counter

import msgpack

import ringcrawl
from ringcrawl.node.client.follow import Follower
from ringcrawl.node.client.locate import Connection, Location
from ringcrawl.node.client.pages import Pages
from ringcrawl.node.common.states import State
from ringcrawl.node.export.record import content
from tests.support.web import Reply, Web, in_turn, page, plain


def test_each_page_comes_once_while_nodes_die_join_restart_and_leave():
    with Web(hosts=6) as web:
        for site in web.sites:
            site["/robots.txt"] = plain("User-agent: *\nDisallow: /hidden")
            site["/"] = page(*(f"/{n}" for n in range(30)), "/shaky", "/hidden", "/secret", "/last")
            site["/shaky"] = in_turn(Reply(status=500), page(title="Steady"))
            site["*"] = lambda request: Reply(page(title=request.target), wait=0.02)
            site["/last"] = page(title="/last")
        seeds, cluster = [site.url() for site in web.sites], {"failure_timeout": 1.5}
        with (
            ringcrawl.LocalRing("data", 3, seeds=seeds, delay=0.05, exclude=["secret"], cluster=cluster) as ring,
            Connection(Location("data")) as connection,
        ):
            events = {
                10: lambda: ring.kill("n2", wipe=True),
                60: ring.add,
                100: lambda: ring.restart("n1"),
                140: lambda: ring.remove("n3"),
            }
            follower, stream = Follower(connection), []
            for found in follower.all(False, bodies=True, annotations=True):
                assert stream or not ring.status().ended
                stream.append(found)
                events.get(len(stream), lambda: None)()
            follower.require_whole()
            stored = {found.page.key: found.state for found in Pages(ring.remote).all(False)}
    assert follower.ended and len(stream) == len(stored) == 6 * 35
    assert {found.page.key: found.state for found in stream} == stored
    assert Counter(stored.values()) == {State.FETCHED: 6 * 33, State.ROBOTS: 6, State.EXCLUDED: 6}
    for found in (found for found in stream if found.state == State.FETCHED):
        assert content(found).title and found.body.data and isinstance(msgpack.unpackb(found.annotations), dict)


def test_a_changed_page_comes_again_and_the_stream_ends_when_the_crawl_is_stopped():
    with Web() as web:
        web.site["/"] = page("/same", "/large", "/larger", text="The tide is low today.")
        web.site["/same"] = page(text="The lighthouse stands.")
        web.site["/large"] = web.site["/larger"] = Reply(
            random.Random(1).randbytes(5 * 2**20), type="application/octet-stream"
        )
        settings = {"delay": 0, "watch": True, "min_interval": 0.2, "max_interval": 0.2}
        with (
            ringcrawl.LocalRing("data", seeds=[web.site.url()], **settings) as ring,
            Connection(Location("data")) as connection,
        ):
            follower, stream = Follower(connection), []
            for found in follower.all(False, bodies=True):
                stream.append(found)
                if len(stream) == 4:
                    web.site["/"] = page("/same", text="A storm has closed the harbour.")
                elif len(stream) == 5:
                    ring.stop()
            late = [found.page.key for found in Follower(connection).all(False, bodies=True) if found.body]
    assert not follower.ended and len(stream) == 5 and "storm" in content(stream[-1]).text
    assert sorted(late) == sorted(found.page.key for found in stream[:4])
