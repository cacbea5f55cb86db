"""Peers' names, looked up in threads of their own.

Given a name, ZeroMQ looks it up on its only I/O thread, where one slow answer holds up the messages to every peer.
"""

import ipaddress
import math
import os
import socket
import threading
import time
from functools import lru_cache

_FRESH, _RETRY = 3.0, 0.5  # seconds for which an address is believed, and a failure


@lru_cache(maxsize=1024)
def _is_number(host: str) -> bool:
    try:
        ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return False
    return True


def _look_up(host: str) -> list[str]:
    """A host's IPv4 addresses, or else its IPv6 addresses in brackets. Raises OSError."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except UnicodeError:
        raise socket.gaierror(socket.EAI_NONAME, "Not a valid name") from None
    ips = [str(place[0]) for *_, place in found]
    return [ip for ip in ips if ":" not in ip] or [f"[{ip}]" for ip in ips]


class _Name:
    def __init__(self, host: str) -> None:
        self._host, self._due = host, 0.0
        self.ip: str | None = None
        self.first_asked, self.answered = time.monotonic(), threading.Event()

    def refresh(self) -> None:
        if time.monotonic() >= self._due:
            self._due = math.inf
            threading.Thread(target=self._ask, name=f"resolve {self._host}", daemon=True).start()

    def _ask(self) -> None:
        lasts = _RETRY
        try:
            ips, lasts = _look_up(self._host), _FRESH
            self.ip = self.ip if self.ip in ips else ips[0]
        except OSError as error:
            # A resolver that is out of order changes nothing, but the address of a name that is gone may be reused.
            if error.errno == socket.EAI_NONAME:
                self.ip = None
        self._due = time.monotonic() + lasts
        self.answered.set()


_names: dict[str, _Name] = {}
os.register_at_fork(after_in_child=_names.clear)  # their threads stay with the parent


def resolved(address: str, wait: float = 0) -> str | None:
    """HOST:PORT as IP:PORT, as far as is known now. Waits only in the first `wait` seconds of a new name."""
    host, _, port = address.rpartition(":")
    if _is_number(host):
        return address
    name = _names.get(host) or _names.setdefault(host, _Name(host))
    name.refresh()
    name.answered.wait(max(0, name.first_asked + wait - time.monotonic()))
    return (ip := name.ip) and f"{ip}:{port}"


def to_bind(host: str) -> str:
    """The IP address at which to listen, so as to be reached under this name or number. Raises OSError.

    Debian and others give a machine's own name a loopback address, where no other machine would find it.
    """
    ips = _look_up(host)
    own = host.lower().partition(".")[0] == socket.gethostname().lower().partition(".")[0]
    hidden = "127.0.1.1" in ips or (own and any(ip.startswith("127.") for ip in ips))
    return "0.0.0.0" if hidden and not _is_number(host) and "localhost" not in host.lower() else ips[0]
