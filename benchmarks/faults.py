"""A ring of real nodes, and the faults that the soak gives it. Needs root, in network and mount namespaces."""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from benchmarks import rings
from benchmarks.meter import RINGCRAWL
from ringcrawl.node.client.remote import Remote
from ringcrawl.node.common.errors import RingcrawlError

NAMES = "abcde"
GUEST = "f"  # joins, and is removed again
SECRET = "a-secret-for-the-soak-alone"
PORT = 7401
PATIENCE = 600  # seconds for the ring to become whole again


def _host(name: str) -> str:
    return f"127.200.0.{ord(name)}"


def _group(name: str) -> int:
    """Each node runs in a group of its own, by which nftables tells whose a connection on loopback is."""
    return 60_000 + ord(name)


class Ring:
    """Each node has a tmpfs for a disk. A fault is a method that lasts for up to `seconds`, and then undoes itself."""

    def __init__(self, folder: Path, logs: Path, timeout: float, delay: float, disk_mb: int) -> None:
        self.folder, self._logs, self._disk_mb = folder, logs, disk_mb
        self.nodes: dict[str, subprocess.Popen[bytes]] = {}
        self.config = folder / "cluster.toml"
        self.config.write_text(
            f'[cluster]\nsecret = "{SECRET}"\nfailure_timeout = {timeout}\n'
            f'[crawl]\nscope = "any"\nallow_networks = ["127.0.0.0/8"]\ndelay = {delay}\navoid_traps = false\n'
            + "".join(f'[[peers]]\nname = "{name}"\naddress = "{_host(name)}:{PORT}"\n' for name in NAMES)
        )
        self.remote = Remote([f"{_host(name)}:{PORT}" for name in NAMES], SECRET)

    def __enter__(self) -> "Ring":
        for name in (*NAMES, GUEST):
            (self.folder / name).mkdir()
            subprocess.run(
                ["mount", "-t", "tmpfs", "-o", f"size={self._disk_mb}m", name, self.folder / name], check=True
            )
        for name in NAMES:
            self._start(name)
        return self

    def __exit__(self, *_: object) -> None:
        self.remote.close()
        for name in list(self.nodes):
            self._kill(name)
        for name in (*NAMES, GUEST):
            subprocess.run(["umount", "--lazy", self.folder / name], check=True)

    def command(self, *words: str) -> list[str]:
        return [*RINGCRAWL, *words, "--config", str(self.config)]

    def _start(self, name: str) -> None:
        words = ["node", "--name", name, "--data", str(self.folder / name / "data"), "--workers", "1"]
        with (self._logs / f"{name}.log").open("ab") as log:
            self.nodes[name] = subprocess.Popen(
                self.command(*words, "--address", f"{_host(name)}:{PORT}"),
                stdin=subprocess.DEVNULL,
                stderr=log,
                env=os.environ | {"XDG_STATE_HOME": str(self.folder)},
                group=_group(name),
                start_new_session=True,
            )

    def _signal(self, name: str, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.nodes[name].pid, number)

    def _kill(self, name: str) -> None:
        self._signal(name, signal.SIGKILL)
        self.nodes.pop(name).wait()

    def until_whole(self) -> None:
        """Wait until every node is up, and any one may be lost."""

        def whole() -> bool:
            if ended := [name for name, node in self.nodes.items() if node.poll() is not None]:
                raise RuntimeError(f"{', '.join(ended)} exited unasked; see {self._logs}")
            with suppress(RingcrawlError):
                status = self.remote.status()
                return status.replicated and {x.name: x.state for x in status.nodes} == dict.fromkeys(self.nodes, "up")
            return False

        rings.until(whole, "every node to be up, with all copies in place", PATIENCE, 1)

    # The faults

    def kill(self, name: str, other: str, seconds: float) -> None:
        self._kill(name)
        time.sleep(seconds)
        self._start(name)

    def lose_disk(self, name: str, other: str, seconds: float) -> None:
        self._kill(name)
        shutil.rmtree(self.folder / name / "data")
        time.sleep(seconds)
        self._start(name)

    def terminate(self, name: str, other: str, seconds: float) -> None:
        self.nodes[name].terminate()
        if code := self.nodes[name].wait(PATIENCE):
            raise RuntimeError(f"{name} exited with {code} on SIGTERM")
        time.sleep(seconds)
        self._start(name)

    def freeze(self, name: str, other: str, seconds: float) -> None:
        self._signal(name, signal.SIGSTOP)
        time.sleep(seconds)
        self._signal(name, signal.SIGCONT)

    def join_and_remove(self, name: str, other: str, seconds: float) -> None:
        self._start(GUEST)
        self.until_whole()
        time.sleep(seconds / 2)
        rings.until(lambda: next(self.remote.remove(GUEST), True), f"{GUEST} to be removed", PATIENCE)
        self.nodes[GUEST].wait(PATIENCE)
        del self.nodes[GUEST]
        shutil.rmtree(self.folder / GUEST / "data")

    def full_disk(self, name: str, other: str, seconds: float) -> None:
        filler = self.folder / name / "filler"
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(2**20))
        time.sleep(seconds)
        filler.unlink()

    def broken_link(self, name: str, other: str, seconds: float) -> None:
        drops = "".join(
            f"meta skgid {_group(one)} ip daddr {_host(two)} tcp dport {PORT} drop; "
            for one, two in ((name, other), (other, name))
        )
        table = f"table ip cut {{\nchain output {{ type filter hook output priority 0; {drops}}}\n}}\n"
        subprocess.run(["nft", "-f", "-"], input=table, text=True, check=True)
        time.sleep(seconds)
        subprocess.run(["nft", "delete", "table", "ip", "cut"], check=True)

    def one_second_in_seven(self, name: str, other: str, seconds: float) -> None:
        for _ in range(1 + int(seconds / 7)):
            self.freeze(name, other, 6)
            time.sleep(1)


Fault = Callable[[Ring, str, str, float], None]
RESTARTS: list[Fault] = [Ring.kill, Ring.lose_disk, Ring.terminate]
LASTING: list[Fault] = [Ring.full_disk, Ring.broken_link, Ring.one_second_in_seven]  # the node has to notice these
FAULTS = {fault.__name__: fault for fault in (*RESTARTS, Ring.freeze, Ring.join_and_remove, *LASTING)}
