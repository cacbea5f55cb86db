"""The paths that a node's requests depend on, and the witnesses that each has gained."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ringcrawl.node.common.addresses import Address
from ringcrawl.node.common.urls import hostname, origin
from ringcrawl.node.config.access import Proxies, Proxy
from ringcrawl.node.engine.reporter import Reporter
from ringcrawl.node.fetch.response import GATEWAY, Response
from ringcrawl.node.runtime.outage.path import Path
from ringcrawl.node.runtime.outage.probes import HANGS, HANGS_UP, Probes, has_route, needs_dns, zone_of

_ZONES = ("public", "private", "loopback")
_FRUITLESS = 3  # hosts that fail on a path that has never worked, before the node says so


class Through(NamedTuple):
    """What must work for a request through a proxy."""

    listens: Path  # it accepts a connection
    reacts: Path  # it does not hang on an OPTIONS request for itself
    speaks: Path  # it answers that request
    serves: Path  # and not with 407, nor with the status that it gives for a dead site
    reaches_sites: Path


class Paths:
    def __init__(self, proxies: Proxies, probes: Probes, reporter: Reporter, clock: Callable[[], float]) -> None:
        self._proxies, self._reporter = proxies, reporter
        self._names = {
            zone: Path("its resolver fails for names that it had resolved", probes.resolve, clock) for zone in _ZONES
        }
        self._links = {
            zone: Path("its network reaches no address that had answered", partial(probes.connect, zone), clock)
            for zone in _ZONES
        }
        self.through = {
            proxy: Through(
                Path(f"{proxy} cannot be reached", partial(probes.ask_proxy, proxy, ()), clock),
                Path(f"{proxy} hangs", partial(probes.ask_proxy, proxy, (HANGS,)), clock),
                Path(f"{proxy} gives no answers", partial(probes.ask_proxy, proxy, (HANGS, HANGS_UP)), clock),
                Path(f"{proxy} fails every request", partial(probes.ask_proxy, proxy, (407, *GATEWAY)), clock),
                Path(f"{proxy} reaches no site that had answered", probes.fetch_robots, clock),
            )
            for proxy in (proxies.http, proxies.https)
            if proxy
        }
        self._fruitless: dict[Proxy | None, set[str]] = defaultdict(set)  # None stands for the resolver
        # After a wait in vain, only an answer makes a witness, or the same dead hosts would be waited for again.
        self.wary = False

    @property
    def resolver(self) -> Path:
        return _widest(self._names)

    def link(self, address: Address | None = None) -> Path:
        return self._links[zone_of(address)] if address else _widest(self._links)

    def proxy_of(self, url: str) -> Proxy | None:
        return self._proxies.of(url.startswith("https:"), hostname(url).strip("[]"))

    def is_resolver(self, path: Path) -> bool:
        return path in self._names.values()

    def is_certain(self, path: Path) -> bool:
        """No site's death could make the path fail as it does."""
        return is_unrouted(path) or any(path is through.listens for through in self.through.values())

    def learn(self, url: str, response: Response, at: float, answered: bool) -> None:
        address, host = response.address, hostname(url)
        zone = zone_of(address) if address else ""
        if address and needs_dns(host) and (answered or not self.wary):
            self._names[zone].add(host, url)
            self._reporter.resolved = host[:255]
            self._reporter.has("resolved")
        if not answered:
            return
        if response.proxy:
            path = self.through[response.proxy].reaches_sites
            path.add(host, origin(url) + "/", None, response.seconds)
            self._trust(response.proxy)
        else:
            path = self._links[zone]
            path.add(address, url, address)
        path.worked_at = max(path.worked_at, at - response.seconds)
        self._reporter.has("answered")

    def borrow(self, referrer: str, address: Address | None) -> None:
        """A node that has no witness yet uses the referrer as one, if the same path has worked for another node."""
        if self.wary or not referrer:
            return
        host, others_have = hostname(referrer), self._reporter.others_have
        if others_have("resolved") and needs_dns(host) and not self.resolver.witnesses:
            self._names[_ZONES[-1]].add(host, referrer)
        if others_have("answered"):
            if proxy := self.proxy_of(referrer):
                self._trust(proxy)
            elif not (link := self.link(address)).witnesses:
                link.add(host, referrer)

    def borrow_names(self) -> None:
        """The names that the other nodes have resolved become witnesses."""
        names = self.resolver if self.resolver.witnesses else self._names[_ZONES[-1]]
        for host in self._reporter.names_resolved():
            names.add(host, f"http://{host}/")

    def _trust(self, proxy: Proxy) -> None:
        """The proxy has worked, and so is its own witness."""
        if not (through := self.through[proxy]).listens.witnesses:
            for path in (through.listens, through.reacts, through.speaks, through.serves):
                path.add(proxy, "http://proxy/")

    def give_up(self, paths: list[Path]) -> None:
        """Take the witnesses that fail for dead."""
        self.wary = True
        for path in paths:
            path.forget_failing()

    def note_fruitless(self, proxy: Proxy | None, host: str) -> None:
        """The host has failed at this proxy, or else at the resolver, which has no witness."""
        if len(hosts := self._fruitless[proxy]) < _FRUITLESS:
            hosts.add(host)

    def warning(self) -> str | None:
        for proxy, hosts in self._fruitless.items():
            if len(hosts) == _FRUITLESS and not (self.through[proxy].listens if proxy else self.resolver).witnesses:
                what = f"no request has got through {proxy}" if proxy else "its resolver has resolved no name"
                return f"{what}, so hosts are failing; if the fault is not theirs, mend it and run again"
        return None


def is_unrouted(path: Path) -> bool:
    return bool(path.witnesses) and not any(map(has_route, path.witnesses.values()))


def _widest(paths: dict[str, Path]) -> Path:
    """Of those that have witnesses, the one that reaches furthest: public, then private, then loopback."""
    return next((path for path in paths.values() if path.witnesses), paths[_ZONES[0]])
