"""A node's own resolver, uplink or proxy fails. No test allows a retry, so one try that is spent loses a page.

The resolver and the uplink are real: the node runs in a network namespace, with a resolv.conf of its own.
"""

import itertools
import shutil
import subprocess
import time
from pathlib import Path
from zlib import crc32

import pytest

from tests.e2e.test_namespaces import (
    SITES,
    hosts,  # noqa: F401
    inside,
    ip,
)
from tests.support import command
from tests.support.command import by_url, pages, run, start, until
from tests.support.dns import NXDOMAIN, SERVFAIL, SILENCE, serve_dns
from tests.support.proxy import Proxy
from tests.support.rings import Ring
from tests.support.web import Reply, Web, page, silence

WAITS = "waits, and spends no tries, because "
FLAGS = ("--retries", 0, "--delay", 0, "--allow-networks", "10.77.0.0/24")


def hurry(monkeypatch, patience=60):
    """Have `ringcrawl node` test its network sooner and more often than it would."""
    code = (
        "from ringcrawl.node.runtime.outage import monitor, path; from ringcrawl.node.cli import main;"
        f"path.INTERVAL, path.TIMEOUT, monitor.STALL, monitor.PATIENCE = 0.1, 0.7, 0.3, {patience}; main()"
    )
    monkeypatch.setattr(command, "COMMAND", [*command.COMMAND[:-2], "-c", code])


class Internet:
    """Every name under .test has a site, unless `faults` has a failure for it or for "*"."""

    def __init__(self, web, namespace):
        self.web, self.namespace, self.faults, self.asked = web, namespace, {}, []
        self.root = web.site
        for site in web.sites:
            site["*"] = page()

    def resolve(self, name):
        self.asked.append(name)
        fault = self.faults.get(name, self.faults.get("*", ""))
        fault = fault() if callable(fault) else fault
        return SITES[0 if name == "seed.test" else 1 + crc32(name.encode()) % 11] if fault == "" else fault

    def url(self, name):
        return f"http://{name}.test:{self.web.port}/"

    def start(self, *args):
        with inside(self.namespace):
            return start(*args, *FLAGS)

    def drop(self, match=None):
        """What comes from the sites' side and matches is lost. With no argument, nothing is."""
        chain = f"chain input {{ type filter hook input priority 0; iifname eth0 {match} drop; }}" if match else ""
        script = f"table ip lost\ndelete table ip lost\ntable ip lost {{\n{chain}\n}}\n"
        with inside(self.namespace):
            subprocess.run(["nft", "-f", "-"], input=script, text=True, check=True)

    def link(self, state):
        with inside(self.namespace):
            ip(f"link set eth0 {state}")


@pytest.fixture
def internet(hosts, monkeypatch):  # noqa: F811
    if not shutil.which("unshare") or subprocess.run(["unshare", "-m", "true"]).returncode:
        pytest.skip("this root may not make mount namespaces")
    (path := Path("resolv.conf").absolute()).write_text(f"nameserver {SITES[0]}\noptions timeout:1 attempts:1\n")
    wrapper = ["unshare", "-m", "sh", "-c", f'mount --bind {path} /etc/resolv.conf && exec "$@"', "sh"]
    monkeypatch.setattr(command, "COMMAND", wrapper + command.COMMAND)
    with Web(SITES) as web, serve_dns(SITES[0], (internet := Internet(web, hosts["a"])).resolve):
        yield internet


def test_a_ring_waits_for_its_resolver_though_only_one_node_has_used_it(internet):
    urls = [internet.url(f"host{n}") for n in range(30)]
    internet.root["/"] = lambda _: internet.faults.update({"*": SERVFAIL}) or page(*urls)
    crawl = internet.start("crawl", internet.url("seed"), "--scope", "any", "--nodes", 3, "--data", "data", "-o", "-")
    logs = [Path(f"data/n{n}/node.log") for n in (1, 2, 3)]
    until(lambda: all(log.exists() and WAITS + "its resolver" in log.read_text() for log in logs), "all to wait")
    internet.faults.clear()
    assert pages(by_url(crawl.finish().out)) >= set(urls)
    assert set(internet.asked) == {"seed.test", *(f"host{n}.test" for n in range(30))}


def test_a_node_whose_resolver_has_never_worked_steps_out_and_loses_no_seed(internet, monkeypatch):
    (broken := Path("broken.conf").absolute()).write_text(f"nameserver {SITES[1]}\n")
    urls, mended = [internet.url(f"host{n}") for n in range(20)], []
    settings = {"retries": 0, "delay": 0, "sitemaps": False, "allow_networks": ["10.77.0.0/24"]}
    with serve_dns(SITES[1], lambda name: internet.resolve(name) if mended else NXDOMAIN):
        hurry(monkeypatch, patience=1)
        with inside(internet.namespace), Ring("abc", **settings) as ring:
            ring.kill("c")
            with monkeypatch.context() as patched:
                words = [word.replace(str(Path("resolv.conf").absolute()), str(broken)) for word in command.COMMAND]
                patched.setattr(command, "COMMAND", words)
                ring.start("c")
            until(lambda: "members:" in ring.nodes["c"].err, "c to join")
            crawl_more(ring, *urls)
            status = ring.until_ended()
            assert (status.counts["FETCHED"], status.nodes[2].state) == (20, "sick")
            mended.append(True)
            ring.until_replicated(c="up")


def test_a_node_waits_out_each_failure_of_its_network(internet, monkeypatch):
    def blind(on):
        internet.faults = {"*": NXDOMAIN} if on else {}

    faults = [
        (blind, "its resolver"),
        (lambda on: internet.link("down" if on else "up"), "its network"),
        (lambda on: internet.drop(on and "meta l4proto tcp"), "its network"),
    ]
    hurry(monkeypatch)
    settings = {"retries": 0, "timeout": 100, "delay": 0, "sitemaps": False, "allow_networks": ["10.77.0.0/24"]}
    with inside(internet.namespace), Ring("a", seeds=[internet.url("seed")], **settings) as ring:
        ring.until(lambda status: status.ended, "the seed")
        for number, (fail, cause) in enumerate(faults):
            fail(True)
            crawl_more(ring, *(internet.url(f"host{number}-{n}") for n in range(5)))
            ring.until_waiting(WAITS + cause)
            fail(False)
            status = ring.until(lambda status: status.ended, "the end")
            assert (status.waiting, status.counts["FETCHED"]) == ([], 6 + 5 * number)


def test_a_check_tells_dead_names_from_a_passing_failure(internet):
    once = iter([SERVFAIL] * 2)  # for A and AAAA
    faults = {"once": lambda: next(once, ""), "gone": NXDOMAIN, "lame": SERVFAIL, "mute": SILENCE}
    internet.faults = {f"{name}.test": fault for name, fault in faults.items()}
    internet.root["/"] = page(*map(internet.url, faults), "http://seed.test:1/", "http://10.77.0.112:2/")
    internet.drop("tcp sport 2")
    check = internet.start("check", internet.url("seed"), "--timeout", 1, "--json").finish(1)
    assert {link["url"]: link["verdict"] for link in check.json["links"]} == {
        internet.url("gone"): "broken",
        internet.url("lame"): "timed_out",
        internet.url("mute"): "timed_out",
        "http://seed.test:1/": "broken",
        "http://10.77.0.112:2/": "timed_out",
    }
    assert len(internet.web.log) == len(internet.web.hits()) == 4


def test_a_crawl_ends_when_its_only_host_dies(internet):
    internet.root["/"] = page("/last")
    internet.root["/last"] = lambda _: internet.drop("meta l4proto tcp") or silence()
    crawl = internet.start("crawl", internet.url("seed"), "--timeout", 0.3, "--no-sitemaps").finish()
    assert "1 failed" in crawl.err


def test_a_machine_that_resolves_no_name_crawls_its_seed_through_the_proxy(internet, monkeypatch):
    internet.faults["*"] = NXDOMAIN
    with inside(internet.namespace), Web() as web, Proxy(dict.fromkeys(["a.test", "www.a.test"], web.site.host)) as via:
        bare, www, other = (f"http://{name}.test:{web.port}" for name in ("a", "www.a", "b"))
        moved = lambda request: Reply(status=301, headers={"Location": www + request.target})  # noqa: E731
        web.site["*"] = lambda request: page("/next", other) if "www" in request.headers["host"] else moved
        report = run("check", "-i", "-", "--json", *FLAGS, stdin=bare, env={"http_proxy": via.address}).json
    (link,) = report["links"]
    assert (report["summary"]["pages"], link["url"], link["verdict"]) == (2, other + "/", "blocked")
    assert "proxy_resolves" in link["reason"]


class Relay:
    """A proxy that is its own web. `faults` has its answer for a URL's host, or for "*"."""

    def __init__(self, site):
        self.faults, self.site = {}, site
        site["*"] = lambda request: self.faults.get(
            "".join(request.target.split("/")[2:3]), self.faults.get("*", page())
        )

    def ring(self, **settings):
        ring = Ring("a", seeds=["http://127.9.0.1/"], retries=0, sitemaps=False, **settings)
        with ring.config.open("a") as file:
            file.write(f'[network]\nproxy = "{self.site.url()}"\n')
        return ring


def crawl_more(ring, *urls):
    with ring.remote() as remote:
        remote.seed((url, False) for url in urls)


def test_a_node_waits_for_its_proxy_and_asks_no_host_out_of_turn(monkeypatch):
    hurry(monkeypatch)
    with Web() as web, (relay := Relay(web.site)).ring(delay=0.1, timeout=100) as ring:
        ring.until(lambda status: status.ended, "the seed")
        for fault, url, cause in (
            (b"", "http://127.9.0.1/more", "gives no answers"),
            (Reply(status=503), "http://127.9.0.2/", "reaches no site"),
            (silence(), "http://127.9.0.3/", "hangs"),
        ):
            relay.faults["*"] = fault
            crawl_more(ring, url)
            assert "the proxy" in ring.until_waiting(cause).waiting[0]
            time.sleep(0.4 * (cause == "hangs"))  # so long that open requests are begun again
            relay.faults.clear()
            assert set(ring.until(lambda status: status.ended, "the end").counts) == {"FETCHED", "INTERNAL"}
    times = [request.arrived for request in web.log if request.target == "http://127.9.0.1/robots.txt"]
    assert min(b - a for a, b in itertools.pairwise(times)) > 0.09


def test_dead_hosts_behind_a_proxy_are_not_waited_for(monkeypatch):
    hurry(monkeypatch, patience=0.5)
    with Web() as web, (relay := Relay(web.site)).ring(delay=0, timeout=0.5) as ring:
        ring.until(lambda status: status.ended, "the seed")
        relay.faults = {"127.9.0.1": Reply(status=502)}
        crawl_more(ring, "http://127.9.0.1/more")
        ring.until(lambda status: status.ended and status.counts.get("FAILED") == 1, "its only host to fail")
        relay.faults = {"127.9.0.2": Reply(status=502), "127.9.0.3": b"", "127.9.0.4": silence()}
        crawl_more(ring, *(f"http://{host}/" for host in relay.faults))
        ring.until(lambda status: status.ended and status.counts.get("FAILED") == 4, "the others to fail")
        assert WAITS not in ring.nodes["a"].err

        # When all that had answered die too, it looks like an outage.
        relay.faults = {"127.9.0.1": Reply(status=502), "127.9.0.5": Reply(status=502)}
        crawl_more(ring, "http://127.9.0.5/")
        ring.until_waiting(WAITS)
        assert ring.until(lambda status: status.ended, "the end").counts["FAILED"] == 5


def test_a_proxy_that_never_worked_ends_the_crawl_and_is_named():
    with Web() as web:
        web.site["*"] = b""
        crawl = run("crawl", "http://127.9.0.1/", *FLAGS, env={"http_proxy": web.site.url()}, code=1)
    assert f"the proxy {web.site.host} port {web.port} closed the connection" in crawl.err
