"""A crawl that goes on for as long as a test needs, on a ring that is watched from inside the test's process."""

import shutil
import signal
import sqlite3
import time
from contextlib import closing, contextmanager, suppress

from ringcrawl.node.client.remote import Remote
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.protocol.records import HOST_BITS
from ringcrawl.ring.view import View
from tests.support import command
from tests.support.command import LOOPBACK, SECRET, Cluster, page_hits, pages, until
from tests.support.web import Web, page

HOSTS = [f"127.77.0.{number}" for number in range(1, 17)]  # fixed, so that each always has the same owner
DELAY = 0.2
QUICK = {"failure_timeout": 2}
# Where no node is to be found dead: on a loaded machine, a short timeout could give a false death and a refetch.
PATIENT = {"failure_timeout": 40}


class Vines:
    """Chains of pages that wind through all hosts, and grow until they are `cut`.

    Each page is reached by one link alone, so a link that is lost leaves a page of `urls` unfetched.
    """

    def __init__(self, web):
        self.web, self.growing, self._pages = web, True, {}
        self.seeds = [site.url(f"/{number}/0") for number, site in enumerate(web.sites)]
        self.urls = set(self.seeds)
        for site in web.sites:
            site["/robots.txt"] = site["/sitemap.xml"] = b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"
            site["*"] = self._page

    def _page(self, request):
        if request.url not in self._pages:
            chain, step = map(int, request.target.split("/")[1:])
            site = self.web.sites[(chain + step + 1) % len(self.web.sites)]
            links = [site.url(f"/{chain}/{step + 1}")] if self.growing else []
            self.urls.update(links)
            self._pages[request.url] = page(*links, title=request.url)
        return self._pages[request.url]

    def grow(self, count=2):
        """Wait until every host has had `count` more requests for pages."""
        before = [len(site.log) for site in self.web.sites]

        def grown(site, since):
            return sum(request.target[1].isdigit() for request in site.log[since:]) >= count

        until(lambda: all(map(grown, self.web.sites, before)), "every host to be crawled")

    def cut(self):
        self.growing = False

    @property
    def refetches(self):
        return sum(hits - 1 for hits in page_hits(self.web).values())

    def check(self, records, delay=DELAY):
        """The export has each page with its own body, and no host was asked sooner than its delay allows."""
        assert pages(records) == self.urls
        assert [url for url in self.urls if records[url]["title"] != url] == []
        assert {site.host: min(site.gaps) for site in self.web.sites if min(site.gaps) < delay - 0.01} == {}


class Ring(Cluster):
    """A cluster that is asked directly, which is cheaper than a command for each look."""

    def __init__(self, names="abc", *, cluster=QUICK, **crawl):
        super().__init__(
            names, cluster=cluster, **{"scope": "any", "allow_networks": LOOPBACK, "delay": DELAY, **crawl}
        )

    def remote(self, *names):
        running = [name for name, process in self.nodes.items() if process.poll() is None]
        return Remote([self.addresses[name] for name in names or running], SECRET)

    def look(self, *names):
        """The status, from any of these nodes."""
        with self.remote(*names) as remote:
            return remote.status()

    def until(self, holds, what, *names):
        """Return the first status for which `holds`."""
        last, deadline = None, time.monotonic() + command.PATIENCE
        while time.monotonic() < deadline:
            with suppress(RingcrawlError):
                if holds(last := self.look(*names)):
                    return last
            time.sleep(0.1)
        logs = "\n".join(f"--- {name}\n{process.err}" for name, process in self.nodes.items())
        raise AssertionError(f"waited for {what}, and last saw {last}\n{logs}")

    def until_up(self, *names):
        self.until_states(**dict.fromkeys(names, "up"))

    def until_states(self, **wanted):
        return self.until(lambda status: states(status).items() >= wanted.items(), wanted)

    def until_replicated(self, **wanted):
        return self.until(lambda status: status.replicated and states(status).items() >= wanted.items(), "copies")

    def until_waiting(self, words, *names):
        return self.until(lambda status: any(words in reason for reason in status.waiting), words, *names)

    def until_ended(self):
        return self.until(lambda status: status.ended, "the end")

    def lose(self, *names):
        """Kill nodes, and delete their disks."""
        for name in names:
            self.nodes[name].signal_all(signal.SIGKILL)
        for name in names:
            self.nodes[name].wait()
            shutil.rmtree(self.folder / name)

    @contextmanager
    def frozen(self, name):
        self.nodes[name].send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.nodes[name].send_signal(signal.SIGCONT)

    def holders(self, urls):
        with self.remote() as remote:
            info = remote.info()
        placement = View(info.table, info.replicas, info.virtual_nodes).placement
        return {url: placement.holders(host_id_of(url, info.key) >> HOST_BITS) for url in urls}

    def owners(self, urls):
        return {url: names[0] for url, names in self.holders(urls).items()}

    def query(self, name, sql):
        with closing(sqlite3.connect(f"file:{self.folder / name}/store.sqlite?mode=ro", uri=True)) as db:
            return [value for (value,) in db.execute(sql)]

    def bodies(self, name):
        """The URLs whose bodies a node has on its disk."""
        return set(self.query(name, "SELECT key FROM records JOIN bodies USING (id)"))

    def finish(self, vines):
        """Let the crawl end, and check that nothing is missing."""
        vines.cut()
        status = self.until_ended()
        assert status.incomplete is None
        vines.check(self.export())
        return status


def states(status):
    return {node.name: node.state for node in status.nodes}


@contextmanager
def crawling(names="abc", **settings):
    """A ring and its vines, with every host being crawled."""
    with Web(HOSTS) as web:
        vines = Vines(web)
        with Ring(names, seeds=vines.seeds, **settings) as ring:
            vines.grow()
            yield ring, vines


@contextmanager
def altered(**values):
    """Commands that begin meanwhile have other values for constants of `protocol.messages`."""
    program = f"import ringcrawl.protocol.messages as m; vars(m).update({values}); "
    program += "from ringcrawl.node.cli import main; main()"
    usual = command.COMMAND[:]
    command.COMMAND[-2:] = ["-c", program]
    try:
        yield
    finally:
        command.COMMAND[:] = usual
