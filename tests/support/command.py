"""The `ringcrawl` command as real processes or as calls, and a site that shows whether a crawl lost anything.

Each test runs in a temporary folder of its own (see conftest.py), so relative paths are safe, and
whatever `start` began is killed when the test ends.

    with Web(hosts=6) as web, Cluster("abc", delay=0, scope="any", allow_networks=LOOPBACK) as cluster:
        urls = plant(web, 200)
        cluster.run("seed", urls[0])
        cluster.run("wait")
        assert pages(cluster.export()) == set(urls)
"""

import json
import logging
import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest.mock import patch

from ringcrawl.node.cli import commands
from tests.support.web import Reply, page

COMMAND = [sys.executable, "-P", "-m", "ringcrawl.node"]
LOOPBACK = ["127.0.0.0/8"]
SECRET = "a-secret-for-the-tests-alone"
PATIENCE = 60  # seconds; only a failing test waits this long

_USUAL = (COMMAND[:], os.environ.get("PYTHONPATH"))

started = []


def until(holds, what="", seconds=PATIENCE):
    """Return the first true value of `holds()`."""
    deadline, spent = time.monotonic() + seconds, time.thread_time()
    while not (value := holds()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what or holds}"
        time.sleep(min(0.3, 0.02 + 10 * (time.thread_time() - spent)))  # a costly look is taken less often
        spent = time.thread_time()
    return value


class Output:
    """`out` and `err` are what a command has written so far."""

    def __init__(self, args):
        self.words = [*map(str, args)]
        self.files = {name: tempfile.TemporaryFile() for name in ("stdout", "stderr")}  # noqa: SIM115

    def _read(self, name):
        descriptor = self.files[name].fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode()

    @property
    def out(self):
        return self._read("stdout")

    @property
    def err(self):
        return self._read("stderr")

    @property
    def json(self):
        return json.loads(self.out)

    def check(self, code):
        """Check the exit code (unless that is None), and that there was no traceback."""
        assert code in (None, self.returncode), f"{self.words} gave {self.returncode}:\n{self.err}"
        assert "Traceback" not in self.err, self.err
        return self


class Call(Output):
    """A command that has run in this process."""

    def __init__(self, args, stdin):
        super().__init__(args)
        with ExitStack() as stack:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                stack.callback(signal.signal, number, signal.getsignal(number))
            streams = {
                name: stack.enter_context(open(os.dup(file.fileno()), "w", errors=errors))
                for (name, file), errors in zip(self.files.items(), ("strict", "backslashreplace"), strict=True)
            }
            stack.enter_context(patch.multiple(sys, argv=["ringcrawl", *self.words], stdin=stdin, **streams))
            stack.enter_context(patch.object(logging.root, "handlers", []))  # so that the log goes to `err`
            try:
                commands.run()
            except SystemExit as end:
                self.returncode = end.code or 0


class Process(Output, subprocess.Popen):
    """A command in a session of its own."""

    def __init__(self, args, env=None, **streams):
        Output.__init__(self, args)
        streams = {"stdin": subprocess.DEVNULL, **self.files, **streams}
        env = os.environ | (env or {})
        subprocess.Popen.__init__(self, [*COMMAND, *self.words], env=env, start_new_session=True, **streams)

    def finish(self, code=0):
        """Wait for the exit, and `check` it."""
        with suppress(subprocess.TimeoutExpired):
            self.wait(PATIENCE)
        assert self.returncode is not None, f"{self.words} is still running:\n{self.err}"
        return self.check(code)

    def family(self):
        """The ids of the living processes in its session: itself, its nodes and their parsers."""
        found = []
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with suppress(OSError):
                if os.getsid(pid) == self.pid and ") Z " not in Path(f"/proc/{pid}/stat").read_text():
                    found.append(pid)
        return found

    def signal_all(self, number):
        """As a terminal sends Ctrl-C."""
        os.killpg(self.pid, number)

    def discard(self):
        for pid in self.family():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.wait()
        for file in self.files.values():
            file.close()


def start(*args, env=None, **streams):
    """Begin `ringcrawl ARGS`. `env` adds variables; `stdin`, `stdout` and `stderr` are as for Popen."""
    started.append(process := Process(args, env, **streams))
    return process


def run(*args, code=0, env=None, stdin=""):
    """Run `ringcrawl ARGS` to its end, and check its exit code.

    Starting Python costs more than most commands do, so this is a call, unless it needs another environment or is a
    server. A crawl's nodes are processes either way. To test the command's own process, use `start(...).finish()`.
    """
    with tempfile.TemporaryFile("w+") as file:
        file.write(stdin)
        file.seek(0)
        usual = not env and (COMMAND, os.environ.get("PYTHONPATH")) == _USUAL
        if usual and args[0] not in ("node", "web") and threading.current_thread() is threading.main_thread():
            return Call(args, file).check(code)
        return start(*args, env=env, stdin=file).finish(code)


def by_url(records):
    """Records, or the text of an export, by URL. No URL may come twice."""
    records = [json.loads(line) for line in records.split("\n") if line] if isinstance(records, str) else list(records)
    found = {record["url"]: record for record in records}
    assert len(found) == len(records)
    return found


def export(*args):
    return by_url(run("export", *args).out)


def pages(records):
    """The URLs of the records that hold a whole page."""
    return {
        url for url, record in records.items() if record["status"] == 200 and record["title"] and not record["error"]
    }


def plant(web, count, fanout=3, wait=0.0):
    """Spread a tree over the web's hosts, and return its URLs, the root's first.

    Page n has the title "Page n" and is reached by exactly one link, so a lost link loses all below it.
    """
    sites = [web.sites[n % len(web.sites)] for n in range(count)]
    urls = [site.url(f"/{n}.html") for n, site in enumerate(sites)]
    for n, site in enumerate(sites):
        site[f"/{n}.html"] = Reply(page(*urls[fanout * n + 1 : fanout * (n + 1) + 1], title=f"Page {n}"), wait=wait)
    return urls


def page_hits(web):
    """How often each URL was requested, apart from robots.txt and /sitemap.xml."""
    return {url: n for url, n in web.hits().items() if not url.endswith(("/robots.txt", "/sitemap.xml"))}


def free_address():
    """On a loopback host that nothing else uses, so that the port stays free."""
    host = "127." + ".".join(str(random.SystemRandom().randrange(1, 255)) for _ in range(3))
    with socket.create_server((host, 0)) as listener:
        return f"{host}:{listener.getsockname()[1]}"


class Cluster:
    """`ringcrawl node` processes from one config file. The keywords are its [crawl] table.

    Entering starts the listed nodes and waits until all are up. A node's data is in `folder / name`.
    """

    def __init__(self, names="abc", *, folder="cluster", cluster=None, **crawl):
        self.folder = Path(folder).absolute()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config = self.folder / "cluster.toml"
        self.listed = list(names)
        self.addresses = {name: free_address() for name in names}
        self.nodes = {}
        tables = [("[cluster]", {"secret": SECRET, **(cluster or {})}), ("[crawl]", crawl)]
        tables += [("[[peers]]", {"name": name, "address": address}) for name, address in self.addresses.items()]
        lines = (f"{head}\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in table.items()) for head, table in tables)
        self.config.write_text("\n".join(lines))

    def __enter__(self):
        for name in self.listed:
            self.start(name)
        self.until_up(*self.listed)
        return self

    def __exit__(self, *_):
        for name in self.nodes:
            self.kill(name)

    def start(self, name, *flags, env=None):
        """Begin a node, without waiting for it. A name that the file does not list joins at a new address."""
        if name not in self.listed:
            flags = ("--address", self.addresses.setdefault(name, free_address()), *flags)
        arguments = ("--config", self.config, "--name", name, "--data", self.folder / name, "--workers", 1)
        self.nodes[name] = start("node", *arguments, *flags, env=env)
        return self.nodes[name]

    def kill(self, name):
        """As a power cut would."""
        with suppress(ProcessLookupError):
            self.nodes[name].signal_all(signal.SIGKILL)
        self.nodes[name].wait()

    def run(self, command, *args, **options):
        return run(command, "--config", self.config, *args, **options)

    def status(self):
        return self.run("status", "--json").json

    def states(self):
        return {node["name"]: node["state"] for node in self.status()["nodes"]}

    def until_up(self, *names):
        until(lambda: self.states().items() >= dict.fromkeys(names, "up").items(), f"{names} to be up")

    def export(self, *args):
        return export("--config", self.config, *args)
