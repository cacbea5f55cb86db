"""Real nodes join, leave and are changed on purpose, and those that do not fit are refused."""

import itertools
import shutil
import time

import zmq
from zmq.utils.monitor import recv_monitor_message

from ringcrawl.protocol import messages as m
from ringcrawl.protocol.transport import key_pair
from tests.support.command import SECRET, free_address, page_hits, pages, plant, run, start, until
from tests.support.rings import HOSTS, PATIENT, Ring, Vines, altered, crawling, states
from tests.support.web import Reply, Web, page, plain, redirect


def test_a_join_and_a_removal_fetch_nothing_again_and_keep_every_delay():
    with Web(HOSTS) as web:
        vines, slow = Vines(web), web.sites[::2]
        for site in slow:
            site["/robots.txt"] = plain("User-agent: *\nCrawl-delay: 0.6")
        with Ring("abc", cluster=PATIENT, seeds=vines.seeds) as ring:
            vines.grow(1)
            owners = [ring.owners(vines.seeds)]
            ring.start("d")
            ring.until_replicated(d="up")
            owners.append(ring.owners(vines.seeds))
            vines.grow(1)
            ring.run("remove", "b")
            assert "removed from the ring" in ring.nodes["b"].finish().err
            shutil.rmtree(ring.folder / "b")
            owners.append(ring.owners(vines.seeds))
            vines.grow(1)
            status = ring.finish(vines)

    joined, left = ([url for url in old if old[url] != new[url]] for old, new in itertools.pairwise(owners))
    assert {owners[1][url] for url in joined} == {"d"} and {owners[1][url] for url in left} == {"b"}
    assert set(joined) & set(vines.seeds[::2]) and set(left) & set(vines.seeds[::2])
    assert states(status) == dict.fromkeys("acd", "up") and status.replicated
    assert vines.refetches == 0
    assert min(gap for site in slow for gap in site.gaps) >= 0.59


def test_a_rolling_restart_fetches_nothing_again_and_moves_no_bodies():
    with crawling("abc", cluster=PATIENT) as (ring, vines):
        ring.finish(vines)
        before = {name: ring.bodies(name) for name in "abc"}
        for name in "abc":
            ring.nodes[name].terminate()
            ring.nodes[name].finish()
            status = ring.until(lambda status: status.ended and "stopped" in states(status).values(), "a goodbye")
            assert not status.replicated and "a node was stopped" in status.waiting[0]
            assert {name: ring.bodies(name) for name in "abc"} == before
            ring.start(name)
            ring.until_replicated(**{name: "up"})
        assert {name: ring.bodies(name) for name in "abc"} == before
        ring.finish(vines)
        assert vines.refetches == 0


def test_the_ring_is_found_when_all_the_listed_peers_are_gone(tmp_path):
    with crawling("a", cluster=PATIENT) as (ring, vines):
        ring.start("b")
        ring.until_up("b")
        ring.run("remove", "a")
        ring.nodes["a"].finish()
        assert ring.states() == {"b": "up"}
        stranger = {"XDG_STATE_HOME": str(tmp_path / "another machine")}
        status = ring.run("status", "--json", "--peer", ring.addresses["b"], env=stranger).json
        assert [node["name"] for node in status["nodes"]] == ["b"]

        ring.start("c")
        ring.until_replicated(b="up", c="up")
        ring.finish(vines)
        ring.run("stop")
        assert [ring.nodes[name].finish().returncode for name in "bc"] == [0, 0]


def test_nodes_that_do_not_fit_are_refused_with_the_cause():
    with Ring("ab") as ring:

        def node(name, data, config=ring.config):
            return start("node", "--config", config, "--name", name, "--data", data, "--address", free_address())

        def edited(old, new):
            (path := ring.folder / f"{new.split()[0]}.toml").write_text(ring.config.read_text().replace(old, new))
            return path

        with altered(VERSION=m.VERSION + 1):
            newer, newer_command = node("c", "c"), start("status", "--config", ring.config)
        versions = f"it is in protocol version {m.VERSION}, and this ringcrawl speaks {m.VERSION + 1}"
        assert versions in newer.finish(1).err and "c cannot join" in newer.err
        assert versions in newer_command.finish(1).err
        refused = {
            f"a node named b is already running at {ring.addresses['b']}": node("b", "twin"),
            f"{ring.folder / 'a'} is in use by another ringcrawl process": node("d", ring.folder / "a"),
            "replicas is 3 on e but 2 on": node("e", "e", edited("[crawl]", "replicas = 3\n[crawl]")),
            "failure_timeout is 5.0 on f but 2.0 on": node(
                "f", "f", edited("failure_timeout = 2", "failure_timeout = 5")
            ),
        }
        for cause, process in refused.items():
            assert cause in process.finish(1).err
        again = run("node", "--config", ring.config, "--name", "a", "--data", "again", code=1)
        assert f"a cannot listen at {ring.addresses['a']}" in again.err
        status = ring.until_replicated(a="up", b="up")
        assert {node.name: node.address for node in status.nodes} == ring.addresses


def test_only_the_secrets_own_key_is_admitted():
    with Ring("a") as ring, zmq.Context() as context, context.socket(zmq.DEALER) as stranger:
        stranger.linger, stranger.curve_serverkey = 0, key_pair(SECRET)[0]
        stranger.curve_publickey, stranger.curve_secretkey = key_pair("another secret")
        with stranger.get_monitor_socket(zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_SUCCEEDED) as events:
            stranger.connect(f"tcp://{ring.addresses['a']}")
            assert events.poll(60_000)
            assert recv_monitor_message(events)["event"] == zmq.EVENT_HANDSHAKE_FAILED_AUTH
        assert states(ring.look()) == {"a": "up"}


def test_a_joiner_that_reaches_nobody_starts_no_ring_and_joins_later():
    with Web() as web:
        urls = plant(web, 5)
        ring = Ring("a", cluster={"failure_timeout": 1}, seeds=urls[:1], delay=0)
        joiner = ring.start("b")
        until(lambda: "no peer answers" in joiner.err, "the joiner's complaint")
        time.sleep(1)
        assert web.log == [] and "members:" not in joiner.err
        with ring:
            ring.until_up("b")
            ring.until_ended()
            assert pages(ring.export()) == set(urls)


def test_scope_limits_and_exclusions_change_on_every_node_while_the_ring_runs():
    with Web(HOSTS) as web:
        urls = plant(web, 121)
        with Ring("abc", cluster=PATIENT, seeds=urls[:1], scope="page", delay=0) as ring:

            def after(*flags):
                ring.run("set", *flags)
                ring.until_ended()
                return page_hits(web)

            ring.until_ended()
            assert page_hits(web) == {urls[0]: 1}
            assert after("--scope", "any", "--max-depth", 2) == dict.fromkeys(urls[:13], 1)
            assert len(after("--max-depth", 3, "--max-pages", 30)) == 30
            # Pages 40 to 120 are at depth 4.
            hits = after("--max-depth", "none", "--max-pages", "none", "--exclude", r"/1\d\d\.html")
            assert hits == dict.fromkeys(urls[:100], 1)

            # A node that starts again with the old file does not undo the change.
            ring.nodes["b"].terminate()
            ring.nodes["b"].finish()
            ring.start("b")
            until(lambda: "using the ring's scope = 'any'" in ring.nodes["b"].err, "b's warning")
            assert after("--exclude", "") == dict.fromkeys(urls, 1)
            assert pages(ring.export()) == set(urls)


def test_a_crawl_delay_outlasts_a_change_of_settings_during_a_request():
    with Web() as web:
        site = web.site
        site["/robots.txt"], site["/"] = plain("User-agent: *\nCrawl-delay: 1"), Reply(page("/next"), wait=1)
        with Ring("a", seeds=[site.url()], sitemaps=False) as ring:
            until(lambda: "/" in site.targets)
            with ring.remote() as remote:
                remote.configure({"user_agent": "other"})
            ring.until_ended()
        assert "/next" in site.targets and min(site.gaps) >= 1


def test_a_new_ring_sends_its_first_request_without_waiting_out_the_delay():
    with Web() as web, Ring("ab", seeds=[web.site.url()], delay=500):
        until(lambda: web.site.targets == ["/robots.txt"])


def test_an_enormous_redirect_is_cut_short():
    with Web() as web:
        web.site["/"] = redirect("/" + "x" * 200_000)
        with Ring("ab", seeds=[web.site.url()]) as ring:
            ring.until_ended()
            (record,) = ring.export().values()
    assert len(record["redirect"]) == 8193 and "more than 8192 characters" in record["error"]


def test_remove_refuses_an_unknown_name_and_the_last_node():
    with Ring("a") as ring:
        assert "the ring has no node named 'z'; its members are a" in ring.run("remove", "z", code=1).err
        assert "a is the last node that is up" in ring.run("remove", "a", code=1).err
