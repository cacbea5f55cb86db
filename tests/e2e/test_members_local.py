"""`LocalRing` changes its members."""

import os
import signal

import pytest

from ringcrawl import LocalRing
from ringcrawl.node.common.errors import RingcrawlError
from tests.support.command import LOOPBACK, by_url, until
from tests.support.rings import DELAY, HOSTS, QUICK, Vines, states
from tests.support.web import Web


def test_add_remove_kill_and_restart(tmp_path):
    with Web(HOSTS) as web:
        vines = Vines(web)
        ring = LocalRing("data", 2, cluster=QUICK, seeds=vines.seeds, scope="any", allow_networks=LOOPBACK, delay=DELAY)

        def settle(*names):
            until(lambda: (status := ring.status()).replicated and states(status) == dict.fromkeys(names, "up"))
            assert set(ring.pids) == set(names)

        with ring:
            vines.grow(1)
            assert ring.add() == "n3"
            settle("n1", "n2", "n3")
            ring.kill("n1", wipe=True)
            assert not (tmp_path / "data/n1").exists()
            ring.restart("n1")
            settle("n1", "n2", "n3")
            frozen = ring.pids["n2"]
            os.kill(frozen, signal.SIGSTOP)
            ring.restart("n2")
            assert ring.pids["n2"] != frozen
            ring.remove("n3")
            settle("n1", "n2")
            assert sorted(path.name for path in (tmp_path / "data").glob("n*")) == ["n1", "n2"]
            vines.cut()
            assert ring.wait(60).incomplete is None
            vines.check(by_url(ring.records()))
            pids = ring.pids
        assert not [pid for pid in pids.values() if os.path.exists(f"/proc/{pid}")]


def test_mistakes_are_named():
    ring = LocalRing("data")
    for call in (ring.status, ring.add, lambda: ring.restart("n1")):
        with pytest.raises(RingcrawlError, match="the ring is not running"):
            call()
    with ring:
        with pytest.raises(RingcrawlError, match="running already"):
            ring.start()
        for method in (ring.kill, ring.restart, ring.remove):
            with pytest.raises(RingcrawlError, match="no node named 'n7'; its members are n1"):
                method("n7")
        with pytest.raises(TimeoutError, match="there are no seeds yet"):
            ring.wait(0)
        ring.kill("n1", wipe=True)
        with pytest.raises(RingcrawlError, match="every node has been killed"):
            ring.status()
        with pytest.raises(RingcrawlError, match="n1 has no data, and no other node is running"):
            ring.restart("n1")
    with pytest.raises(RingcrawlError, match="the ring is not running"):
        ring.status()
