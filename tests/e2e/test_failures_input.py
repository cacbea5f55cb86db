"""Real nodes are sent what they cannot read, fetch what is hard to copy, and run out of disk."""

import base64
import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random

import msgpack
import pytest
import zmq
from msgspec.structs import fields

from ringcrawl.node.client import upkeep
from ringcrawl.node.config.settings import CrawlSettings
from ringcrawl.node.sync.stream import BATCH_BYTES
from ringcrawl.protocol import messages as m
from ringcrawl.protocol.records import EVERYWHERE, Fact
from ringcrawl.protocol.transport import FRAME, dial, frames, joined
from tests.support.command import SECRET, pages, until
from tests.support.rings import HOSTS, PATIENT, Ring, Vines, altered
from tests.support.web import Web, page


@contextmanager
def dialled(address):
    with zmq.Context() as context, dial(context, address, SECRET, 100, 10) as socket:
        socket.rcvtimeo = 60_000
        yield socket


def ask(socket, data):
    socket.send_multipart(frames(b"1", data))
    return m.decode(joined(socket.recv_multipart())[1])


def test_malformed_and_oversized_messages_are_dropped_and_counted():
    with altered(MAX_MESSAGE=3 * FRAME), Ring("a") as ring, dialled(ring.addresses["a"]) as socket:
        info = ask(socket, m.encode(m.AskRing()))
        facts = [("set delay", "{"), ("set delay", '"soon"'), ("set exclude", '["("]'), ("set round", "null")]
        facts += [("pace seconds", "nan")]
        bad = [b"", b"\xc1", m.encode(m.Stop())[:-1], msgpack.packb([m.VERSION, ["remove", 5]]), m.encode(m.Done())]
        bad += [m.encode(m.Batch("a", info.view, 1, [Fact(k, EVERYWHERE, 9, v)], {}, [])) for k, v in facts]
        bad.append(m.encode(m.Look([(0, "x" * 3 * FRAME)])))
        for data in bad:
            socket.send_multipart(frames(b"", data))
        assert ask(socket, m.encode(m.Look([(0, "x" * 2 * FRAME)]))).rows == []
        assert f"the limit is {3 * FRAME:,}" in ask(socket, bad[-1]).reason
        assert ask(socket, m.encode(m.AskRing())).settings == info.settings
        assert f"a has dropped {len(bad) + 1} malformed messages" in ring.run("status").out
        assert ring.nodes["a"].err.count("dropped a message") == 4  # the 1st, 2nd, 4th and 8th


def test_the_largest_record_fits_in_a_message():
    largest_body = next(each for each in fields(CrawlSettings) if each.name == "max_size").type.__metadata__[0].le
    assert 1.1 * (largest_body + m.MAX_PARSED + BATCH_BYTES) < m.MAX_MESSAGE


def test_a_page_of_many_frames_is_copied_and_one_with_too_much_text_costs_only_itself():
    def noise(size):
        return " ".join(base64.b64encode(Random(n).randbytes(750)).decode() for n in range(size // 750))

    with Web() as web, altered(MAX_PARSED=3 * FRAME):
        site, text = web.site, noise(2 * FRAME)
        site["/"] = page("/larger", "/last", text=text)
        site["/larger"], site["/last"] = page(text=noise(4 * FRAME)), page()
        with Ring("ab", cluster=PATIENT, seeds=[site.url()], delay=0) as ring:
            status, records = ring.until_ended(), ring.export()
            assert pages(records) == {site.url(), site.url("/last")}
            assert records[site.url()]["text"].startswith(text)
            assert records[site.url("/larger")]["error"] == "its text and links are too large to keep"
            assert ring.bodies("a") == ring.bodies("b") >= set(records)
            assert [node.dropped for node in status.nodes] == [0, 0]


@pytest.fixture
def small_disk():
    """A disk of 64 MiB at the data folder of node a."""
    if os.geteuid():
        pytest.skip("mounting a small disk needs root")
    (folder := Path("cluster/a").absolute()).mkdir(parents=True)
    mount = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "test", folder], capture_output=True, text=True)
    if mount.returncode:
        pytest.skip(f"cannot mount a tmpfs: {mount.stderr.strip()}")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder, spare):
    """Returns the file that takes up all but `spare` bytes."""
    with (folder / "filler").open("ab", buffering=0) as file, suppress(OSError):
        while (free := (disk := os.statvfs(folder)).f_bavail * disk.f_frsize) > spare:
            file.write(bytes(min(free - spare, 2**20)))
    return folder / "filler"


def test_a_node_that_is_short_of_disk_pauses_and_goes_on_when_there_is_space(small_disk):
    with Web(HOSTS) as web, Ring("ab", cluster=PATIENT, seeds=(vines := Vines(web)).seeds) as ring:
        vines.grow()
        filler = fill(small_disk, 7 * 2**20)
        ring.until_waiting("a: paused until its disk has 12 MiB free", "b")
        status = ring.until(lambda status: not any(node.active or node.rate for node in status.nodes), "a halt")
        assert not status.ended and "paused until its disk has 12 MiB free" in ring.nodes["a"].err
        filler.unlink()
        vines.grow()
        ring.finish(vines)
        assert vines.refetches == 0


def test_a_node_that_is_short_of_disk_can_be_removed(small_disk):
    with Web(HOSTS) as web, Ring("abc", cluster=PATIENT, seeds=(vines := Vines(web)).seeds) as ring:
        vines.grow()
        fill(small_disk, 7 * 2**20)
        ring.until_waiting("a: paused")
        with ring.remote() as remote:
            for _ in remote.remove("a"):
                pass
        ring.finish(vines)
        assert vines.refetches == 0


def test_a_node_whose_disk_fills_at_a_stroke_leaves_and_returns_with_a_sound_store(small_disk):
    with Web(HOSTS) as web, Ring("abc", seeds=(vines := Vines(web)).seeds) as ring:
        vines.grow()
        # It wakes to find that it has to write, and cannot.
        with ring.frozen("a"):
            filler = fill(small_disk, 0)
            ring.until_states(a="dead")
        until(lambda: "a has left the ring because its disk is full" in ring.nodes["a"].err, "a to give up")
        with ring.remote() as remote:
            status = remote.status()
            assert status.nodes[0].state == "sick" and "its disk is full" in status.waiting[0]
            assert upkeep.forget(remote, m.Forget(["http://a.example/"]))[0] == ["a"]
        vines.grow(1)
        filler.unlink()
        ring.until_replicated(a="up")
        ring.finish(vines)
        assert ring.query("a", "PRAGMA integrity_check") == ["ok"]


def test_stop_ends_a_node_whose_disk_is_full(small_disk):
    with Ring("abc") as ring:
        with ring.frozen("a"):
            fill(small_disk, 0)
            ring.until_states(a="dead")
        until(lambda: "its disk is full" in ring.nodes["a"].err, "a to give up")
        with ring.remote() as remote:
            assert remote.stop() == []
        until(lambda: ring.nodes["a"].poll() == 0, "a to exit")
