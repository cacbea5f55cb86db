"""Where the page listens, who may see it, and which crawl it shows. It needs no extra."""

import errno
import ipaddress
import os
import re
import secrets
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from ringcrawl.node.client.locate import Location
from ringcrawl.node.common.child import Child
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config.settings import split_address

PORTS = range(7480, 7544)  # the first that is free, so that several nodes can share a machine
LAST_LOOK = 8.0  # seconds that a command may wait at its end, while the last figures are read for a viewer
TOKEN_VARIABLE = "RINGCRAWL_WEB_TOKEN"
_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{16,512}")
_NAME = re.compile(r"[a-z0-9_.-]{1,253}")


class ServerPlan(msgspec.Struct, frozen=True):
    crawls: dict[str, Location]  # by name; a single one needs none
    descriptor: int  # a socket that already listens
    token: str  # empty if none is needed
    names: list[str]  # that a Host header may hold, besides localhost and addresses


def listen(address: str | None) -> socket.socket:
    host, ports = "127.0.0.1", PORTS
    if address is not None:
        host, port = split_address(f"{host}:{address.lstrip(':')}" if address.lstrip(":").isdigit() else address)
        ports = range(port, port + 1)
    for port in ports:
        try:
            return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            reason = "the port is in use" if error.errno == errno.EADDRINUSE else error.strerror
    raise RingcrawlError(f"the web page cannot listen at {host}:{port}: {reason}")


def make_plan(
    crawls: dict[str, Location], listener: socket.socket, address: str | None, names: Sequence[str]
) -> ServerPlan:
    names = [name.lower().removesuffix(".") for name in names]
    if bad := [name for name in names if not _NAME.fullmatch(name)]:
        raise RingcrawlError(f"{bad[0]!r} is no host name; write one such as crawl.example.com, without a port")
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if token and not _TOKEN.fullmatch(token):
        raise RingcrawlError(f"{TOKEN_VARIABLE} must have 16 to 512 letters, digits or signs among . _ ~ + / = -")
    if token and any(each.ring and token == each.ring.cluster.secret for each in crawls.values()):
        raise RingcrawlError(f"{TOKEN_VARIABLE} is the ring's secret, which must never reach a browser; choose another")
    # A name of its own means a proxy, which carries even a loopback port to other machines.
    if names or not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
        token = token or secrets.token_urlsafe(24)
        names += [socket.gethostname().lower(), (address or "").rpartition(":")[0].lower()]
    return ServerPlan(crawls, listener.fileno(), token, [name for name in names if name])


def announce(plan: ServerPlan, listener: socket.socket) -> str:
    """A token that was made here goes to a terminal or a private file, and never to a log."""
    host, port = listener.getsockname()[:2]
    host = socket.gethostname() if ipaddress.ip_address(host).is_unspecified else host
    line = f"The web page is at http://{f'[{host}]' if ':' in host else host}:{port}/"
    if not plan.token:
        return line
    if os.environ.get(TOKEN_VARIABLE, "").strip():
        return f"{line} and asks for the token in {TOKEN_VARIABLE}"
    if sys.stderr.isatty():
        return f"{line}#token={plan.token}"
    path = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "ringcrawl", f"web-{port}.token")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(f"{plan.token}\n")
    except OSError as error:
        raise RingcrawlError(f"cannot write the token to {path}: {error.strerror}; set {TOKEN_VARIABLE}") from None
    return f"{line} and asks for the token in {path}"


@contextmanager
def child(plan: ServerPlan) -> Iterator[None]:
    """Serve from another process, which ends when its standard input closes, and so with this one."""
    process = Child("ringcrawl.node.web.server", descriptors=[plan.descriptor])
    try:
        process.tell(plan)
        yield
    finally:
        process.hang_up()
        process.reap(LAST_LOOK + 2)
