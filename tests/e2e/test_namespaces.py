"""Three hosts on a bridge, each in a network namespace of its own, with links that nftables breaks.

The namespaces have no names and no route out. Each lasts while a descriptor or a process refers to it,
so nothing stays behind, however the test ends.
"""

import ctypes
import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from tests.support.rings import Ring, Vines, states
from tests.support.web import Web

CLONE_NEWNET = 0x40000000
ADDRESSES = {"a": "10.77.0.1", "b": "10.77.0.2", "c": "10.77.0.3"}
SITES = [f"10.77.0.{number}" for number in range(101, 113)]

libc = ctypes.CDLL(None, use_errno=True)


def call(function, *args):
    if function(*args):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def this_namespace():
    return open("/proc/thread-self/ns/net")


@contextmanager
def inside(namespace=None):
    """Move this thread, with the threads and processes that it starts meanwhile. By default, to a new namespace."""
    with this_namespace() as home:
        if namespace:
            call(libc.setns, namespace.fileno(), CLONE_NEWNET)
        else:
            call(libc.unshare, CLONE_NEWNET)
        try:
            yield
        finally:
            call(libc.setns, home.fileno(), CLONE_NEWNET)


def ip(*lines):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(lines), text=True, check=True)


@pytest.fixture
def hosts():
    """Each host's namespace. The test itself runs in the bridge's, which also has the sites' addresses."""
    if not hasattr(libc, "unshare") or os.geteuid() or not (shutil.which("ip") and shutil.which("nft")):
        pytest.skip("network namespaces need Linux, root, ip and nft")
    with ExitStack() as stack:
        try:
            stack.enter_context(inside())
        except PermissionError:
            pytest.skip("this root may not make network namespaces")
        ip("link add hub type bridge", "link set hub up", "link set lo up")
        ip(*(f"address add {address}/24 dev hub" for address in SITES))
        namespaces = {}
        for name, address in ADDRESSES.items():
            with inside():
                namespaces[name] = stack.enter_context(this_namespace())
            path = f"/proc/{os.getpid()}/fd/{namespaces[name].fileno()}"
            ip(f"link add to-{name} type veth peer name eth0 netns {path}", f"link set to-{name} master hub up")
            with inside(namespaces[name]):
                ip(f"address add {address}/24 dev eth0", "link set eth0 up", "link set lo up")
        yield namespaces


def cut(namespace, *names):
    """Drop all that passes between a host and these others, and nothing else."""
    rules = {
        hook: "".join(f"ip {field} {ADDRESSES[name]} drop; " for name in names)
        for hook, field in (("input", "saddr"), ("output", "daddr"))
    }
    chains = (f"chain {hook} {{ type filter hook {hook} priority 0; {drops}}}\n" for hook, drops in rules.items())
    script = f"table ip cut\ndelete table ip cut\ntable ip cut {{\n{''.join(chains)}}}\n"
    with inside(namespace):
        subprocess.run(["nft", "-f", "-"], input=script, text=True, check=True)


class Hosted(Ring):
    def __init__(self, hosts, **crawl):
        super().__init__("", **crawl)
        self.hosts, self.listed = hosts, list(hosts)
        self.addresses = {name: f"{address}:7401" for name, address in ADDRESSES.items()}
        with self.config.open("a") as file:
            file.writelines(f'[[peers]]\nname = "{name}"\naddress = "{at}"\n' for name, at in self.addresses.items())

    def start(self, name):
        with inside(self.hosts[name]):
            return super().start(name)


def test_a_partition_a_broken_link_and_the_healing(hosts):
    with Web(SITES) as web:
        vines = Vines(web)
        with Hosted(hosts, seeds=vines.seeds, allow_networks=["10.77.0.0/24"]) as ring:
            assert set(ring.owners(vines.seeds).values()) == set("abc")
            vines.grow()

            # c still reaches the sites, but no peer.
            cut(hosts["c"], "a", "b")
            ring.until(lambda status: states(status) == {"a": "up", "b": "up", "c": "dead"}, "c's death", "a")
            ring.until_waiting("no majority without a, b", "c")
            alone = ring.until(lambda status: not status.nodes[2].active, "c to halt", "c").nodes[2]
            vines.grow(3)
            assert ring.look("c").nodes[2].fetched == alone.fetched > 0
            assert "no majority without a, b" in ring.nodes["c"].err

            cut(hosts["c"])
            ring.until_replicated(a="up", b="up", c="up")
            ring.until(lambda status: status.nodes[2].fetched > alone.fetched, "c to fetch again")

            cut(hosts["c"], "a")
            ring.until_waiting("c has stepped out, and returns by itself when it is well: its link to a is broken", "b")
            ring.until(lambda status: states(status) == {"a": "up", "b": "up", "c": "sick"}, "c to be out", "b")
            vines.grow(2)

            cut(hosts["c"])
            ring.until_replicated(c="up")
            status = ring.finish(vines)
            assert status.replicated
            ring.until(lambda status: status.waiting == [], "the link to be found whole")
