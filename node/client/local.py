"""A ring of real node processes on this machine."""

import os
import secrets
import shutil
import socket
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import msgspec

from ringcrawl.node.client.remote import ANSWER, Remote
from ringcrawl.node.client.stopped import next_refresh_pass, store_paths
from ringcrawl.node.common import registry
from ringcrawl.node.common.child import Child
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config import logins, needs
from ringcrawl.node.config.access import Access
from ringcrawl.node.config.files import cluster_settings, crawl_settings
from ringcrawl.node.config.seeds import parse_seed
from ringcrawl.node.config.settings import FILES, ClusterSettings, Config, PeerSettings
from ringcrawl.node.runtime.launch import Launch
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.folder import LOCK, STORE, in_use, lock, make_private
from ringcrawl.protocol.messages import Status

RING_FILE = "ring.json"  # the secret and the addresses, by which commands find a running local ring
STOPPING = 10.0  # seconds that a node gets to exit before it is killed
_REVIVALS = 3  # of one node
_LOG = "node.log"
_NOT_RUNNING = "the ring is not running; use it in a `with` block, or call start()"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class RingFile(msgspec.Struct):
    """What is read of it. Its settings may be those of another release."""

    cluster: ClusterSettings
    peers: list[PeerSettings]
    crawl: dict[str, Any] = {}

    @property
    def files(self) -> dict[str, Any]:
        """The settings that the stores do not hold."""
        return {key: self.crawl.get(key, "") for key in FILES}


def read_ring(folder: Path) -> RingFile | None:
    try:
        return msgspec.json.decode((folder / RING_FILE).read_bytes(), type=RingFile)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, msgspec.MsgspecError) as error:
        raise RingcrawlError(f"cannot read {folder / RING_FILE}: {error}") from None


def delete_crawl(data: Path) -> None:
    with lock(data):
        if read_ring(data):
            for path in store_paths(data):
                shutil.rmtree(path.parent)
            (data / RING_FILE).unlink()


class NoNodesError(RingcrawlError):
    def __init__(self, on_purpose: bool) -> None:
        super().__init__("the ring was stopped" if on_purpose else "every node has been killed")
        self.on_purpose = on_purpose


class LocalRing:
    """Starts and stops the nodes. `ringcrawl.LocalRing` describes the arguments, and adds ways to read the crawl.

    `access` reaches the nodes on their standard input, and is never written to disk.
    """

    _CALLED = "LocalRing"  # in messages about its arguments

    def __init__(
        self,
        data: str | os.PathLike[str],
        nodes: int = 1,
        *,
        cluster: dict[str, Any] | None = None,
        access: Access | None = None,
        refresh: bool = False,
        without: Collection[str] = (),
        request_log: str | os.PathLike[str] = "",
        **crawl: Any,
    ) -> None:
        if not (isinstance(nodes, int) and 1 <= nodes <= 64):
            raise RingcrawlError(f"a local ring has 1 to 64 nodes, not {nodes!r}")
        self.data, self._size = Path(data), nodes
        self._crawl = crawl_settings(crawl, self._CALLED)
        if refresh and crawl.get("watch"):
            raise RingcrawlError("a refresh revisits each page once and ends, so it cannot go with watch")
        self._refresh, self._without, self.refresh_pass = refresh, without, 0
        self._cluster = cluster_settings(cluster or {}, self._CALLED)
        self._access = access or logins.build([])
        self._peers: dict[str, PeerSettings] = {}
        self._founders: list[str] = []
        self._processes: dict[str, Child] = {}
        self._revived = Counter[str]()
        self._remote: Remote | None = None
        self._exits, self._give_up_at = ExitStack(), float("inf")
        self._request_log = os.path.abspath(request_log) if request_log else ""
        if request_log == "-":
            raise RingcrawlError("a local crawl's request log needs a file, or a named pipe")

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def remote(self) -> Remote:
        if self._remote is None:
            raise RingcrawlError(_NOT_RUNNING)
        return self._remote

    @property
    def pids(self) -> dict[str, int]:
        """The process ids of the nodes that are running, by name."""
        return {name: process.pid for name, process in self._processes.items() if process.code is None}

    def start(self) -> None:
        """Start the nodes, and return when they have formed a ring and hold the seeds."""
        if self._remote:
            raise RingcrawlError("the ring is running already")
        try:
            self._start()
        except BaseException:
            self.stop()
            raise

    def _start(self) -> None:
        registry.require(self._crawl)
        self._exits.enter_context(lock(self.data))
        earlier, folders = read_ring(self.data), [path.parent for path in store_paths(self.data)]
        if folders and earlier is None:
            raise RingcrawlError(f"{self.data} holds the data of `ringcrawl node`; choose another folder")
        if folders and earlier and (key := earlier.cluster.key) != self._cluster.key:
            raise RingcrawlError(
                f'{self.data} holds a crawl with key = "{key}", which cannot be changed to "{self._cluster.key}"'
            )
        secret = earlier.cluster.secret if earlier else secrets.token_hex(24)
        self._cluster = msgspec.structs.replace(self._cluster, secret=secret)
        self._founders = [f"n{number}" for number in range(1, self._size + 1)]
        spare = [folder.name for folder in folders if folder.name not in self._founders]
        # The nodes of a ring that was killed may still be stopping.
        self._until(lambda: not any(map(in_use, folders)), f"other processes to let go of {self.data}", STOPPING)
        for folder in folders:
            # An earlier format is migrated here, since the nodes have only so long to form a ring.
            with lock(folder):
                connect(folder / STORE).close()
        self.refresh_pass = next_refresh_pass(store_paths(self.data)) if self._refresh else 0
        needs.renew(self.data, self._access, self._without if folders else needs.KINDS)
        # Each node closes its own folder. This one is left alone if it holds the user's other files too.
        ours = {RING_FILE, needs.FILE, needs.ROUTING, LOCK, *(folder.name for folder in folders)}
        if self._access.logins and ours.issuperset(os.listdir(self.data)):
            make_private(self.data)
        self._peers = {}
        with ExitStack() as sockets:
            listeners = {name: sockets.enter_context(self._listen(name)) for name in (*self._founders, *spare)}
            self._write_ring()
            for name, listener in listeners.items():
                self._spawn(name, listener, rerun=True, leaving=name in spare)
        addresses = [self._peers[name].address for name in self._founders]
        self._remote = self._exits.enter_context(self._connect(addresses))
        self._until(lambda: self._are_up(self._founders), "the nodes to form a ring")
        for member in self.remote.info().table:
            if member.name not in self._founders:
                self.remove(member.name)
        self.seed(*self._crawl.seeds)

    def stop(self) -> None:
        """Stop every node. The data is kept."""
        processes, self._processes, self._remote = list(self._processes.values()), {}, None
        for process in processes:
            process.hang_up()
        deadline = time.monotonic() + STOPPING
        for process in processes:
            process.reap(deadline - time.monotonic())
        self._exits.close()

    # The crawl

    def seed(self, *urls: str) -> None:
        self.remote.seed(map(parse_seed, urls))

    def set(self, **crawl: Any) -> None:
        """Change [crawl] settings while the ring runs."""
        self.remote.configure(crawl)

    def status(self) -> Status:
        return self.remote.status()

    def wait(self, timeout: float | None = None) -> Status:
        """Return when the crawl has ended. Raises TimeoutError after `timeout` seconds."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        self._give_up_at = deadline + ANSWER
        try:
            while not (status := self.remote.status(hold=1)).ended:
                if time.monotonic() > deadline:
                    raise TimeoutError("; ".join([f"the crawl has not ended after {timeout:g} s", *status.waiting]))
        finally:
            self._give_up_at = float("inf")
        return status

    # The members

    def add(self) -> str:
        """Start one more node, and return its name when it has joined."""
        taken = {member.name for member in self.remote.info().table}
        name = next(name for number in range(1, len(taken) + 2) if (name := f"n{number}") not in taken)
        self._join(name)
        return name

    def remove(self, name: str) -> None:
        """Have a node hand over its data and exit, or forget a dead one. Its folder is deleted."""
        for _ in self.remote.remove(name):
            pass
        if process := self._processes.pop(name, None):
            process.hang_up()
            process.reap(STOPPING)
        self._peers.pop(name, None)
        self._write_ring()
        shutil.rmtree(self.data / name, ignore_errors=True)

    def kill(self, name: str, *, wipe: bool = False) -> None:
        """End a node as a power cut would; with `wipe`, its disk is lost too."""
        self._require(name)
        if process := self._processes.pop(name, None):
            process.reap(0)
        if wipe:
            shutil.rmtree(self.data / name, ignore_errors=True)

    def revive(self, say: Callable[[str], object]) -> None:
        """Start the nodes again that a signal from elsewhere has ended."""
        for name in [name for name, process in self._processes.items() if (process.code or 0) < 0]:
            self._revived[name] += 1
            if self._revived[name] > _REVIVALS:
                raise RingcrawlError(f"node {name} keeps being killed; is the machine out of memory?")
            say(f"Node {name} was killed, and is started again.")
            self.restart(name)

    def restart(self, name: str) -> None:
        """Start a node again, after stopping it with SIGTERM if it runs. Returns when it is back in the ring."""
        self._require(name)
        if process := self._processes.pop(name, None):
            process.terminate()
            process.reap(STOPPING)
        self._join(name)

    def _require(self, name: str) -> None:
        if self._remote is None:
            raise RingcrawlError(_NOT_RUNNING)
        if name not in self._peers:
            raise RingcrawlError(f"the ring has no node named {name!r}; its members are {', '.join(self._peers)}")

    def _join(self, name: str) -> None:
        if not (self.pids or store_paths(self.data / name)):
            raise RingcrawlError(f"{name} has no data, and no other node is running for it to join")
        with self._listen(name) as listener:
            self._write_ring()
            self._spawn(name, listener)
        self.remote.addresses.append(address := self._peers[name].address)
        with self._connect([address]) as remote:
            self._until(lambda: self._answers(remote), f"{name} to join")

    # Processes

    def _listen(self, name: str) -> socket.socket:
        """The node is handed a listening socket, so that no other program can take its port first."""
        port = int(self._peers[name].address.rpartition(":")[2]) if name in self._peers else 0
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except OSError:
            listener = socket.create_server(("127.0.0.1", 0))
        listener.setblocking(False)
        self._peers[name] = PeerSettings(name=name, address=f"127.0.0.1:{listener.getsockname()[1]}")
        return listener

    def _config(self, peers: Iterable[PeerSettings]) -> Config:
        return Config(cluster=self._cluster, peers=list(peers), crawl=msgspec.structs.replace(self._crawl, seeds=[]))

    def _write_ring(self) -> None:
        draft = self.data / f"{RING_FILE}.new"
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(msgspec.json.encode(self._config(self._peers.values())))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.data / RING_FILE)

    def _spawn(self, name: str, listener: socket.socket, *, rerun: bool = False, leaving: bool = False) -> None:
        launch = Launch(
            config=self._config(peer for peer in self._peers.values() if rerun or peer.name != name),
            me=self._peers[name],
            folder=str(self.data / name),
            workers=max(1, cores() // self._size),
            access=self._access,
            request_log=self._request_log,
            rerun=rerun,
            refresh_pass=self.refresh_pass,
            leaving=leaving,
            descriptor=listener.fileno(),
        )
        (self.data / name).mkdir(exist_ok=True)
        with (self.data / name / _LOG).open("ab") as log:
            self._processes[name] = Child("ringcrawl.node.runtime.child", descriptors=[listener.fileno()], log=log)
        self._processes[name].tell(launch)

    def _connect(self, addresses: list[str]) -> Remote:
        return Remote(addresses, self._cluster.secret, check=self._check, local=True, patient=True)

    def _check(self) -> None:
        """Raise if a node has failed, or none is left."""
        if time.monotonic() > self._give_up_at:
            raise TimeoutError("the crawl has not ended, and its nodes do not answer")
        for name, process in self._processes.items():
            if (process.code or 0) > 0:
                log = self.data / name / _LOG
                earlier, _, last = log.read_text(errors="replace").strip().rpartition("\n")
                raise RingcrawlError(f"node {name} failed: {last}" + (f" (see {log})" if earlier else ""))
        if self._remote and not self.pids:
            raise NoNodesError({process.code for process in self._processes.values()} == {0})

    def _are_up(self, names: list[str]) -> bool:
        if not self._answers(self.remote):
            return False
        members = {member.name: member for member in self.remote.info().table}
        return all(
            name in members and members[name].address == self._peers[name].address and members[name].incarnation
            for name in names
        )

    @staticmethod
    def _answers(remote: Remote) -> bool:
        try:
            return bool(remote.info())
        except NoNodesError:
            raise
        except RingcrawlError:
            return False

    def _until(self, holds: Callable[[], object], what: str, seconds: float = 120) -> None:
        deadline = time.monotonic() + seconds
        while not holds():
            self._check()
            if time.monotonic() > deadline:
                raise RingcrawlError(f"waited {seconds:g} s for {what}")
            time.sleep(0.01)
