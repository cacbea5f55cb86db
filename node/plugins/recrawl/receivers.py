"""Where changes are sent. Crawled text travels only in a request's body or on standard input."""

import os
import signal
import subprocess
from typing import Protocol

import httpx

from ringcrawl.node import __version__
from ringcrawl.node.common.errors import RingcrawlError

_WEBHOOK_SECONDS, _COMMAND_SECONDS = 30, 300
_BUSY = (429, 502, 503, 504)


class DeliveryError(Exception):
    """`wait` is None if another change may well get through, or else the seconds that the receiver asks for."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Receiver(Protocol):
    name: str  # for messages and the state file, so it holds nothing that the user gave

    def send(self, message: bytes) -> None: ...


class Webhook:
    """Any part of the URL may be a secret, even its host, so none is ever shown."""

    name = "the webhook"

    def __init__(self, url: str) -> None:
        try:
            self._url = httpx.URL(url.strip())
            is_valid = self._url.scheme in ("http", "https") and self._url.host and (self._url.port or 0) < 2**16
        except (httpx.InvalidURL, ValueError):
            is_valid = False
        if not is_valid:
            raise RingcrawlError("--webhook needs a URL that begins with http:// or https://")
        headers = {"Content-Type": "application/json", "User-Agent": f"ringcrawl/{__version__}"}
        self._client = httpx.Client(headers=headers, timeout=_WEBHOOK_SECONDS, limits=httpx.Limits(keepalive_expiry=0))

    def send(self, message: bytes) -> None:
        try:
            with self._client.stream("POST", self._url, content=message) as answer:
                status, wait = answer.status_code, answer.headers.get("retry-after", "")
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            reason = str(error).replace(self._url.host, "…") if isinstance(error, httpx.ConnectError) else ""
            raise DeliveryError(reason or f"no answer ({type(error).__name__})", 0) from None
        if status in _BUSY:
            raise DeliveryError(f"HTTP {status}", float(wait) if wait.isdecimal() else 0)
        if not 200 <= status < 300:
            raise DeliveryError(f"HTTP {status}" + ", and a redirect is not followed" * (status < 400))


class Command:
    name = "the command"

    def __init__(self, line: str) -> None:
        if not line.strip():
            raise RingcrawlError("--exec needs a command")
        self._line = line

    def send(self, message: bytes) -> None:
        with subprocess.Popen(self._line, shell=True, stdin=subprocess.PIPE, process_group=0) as process:
            try:
                process.communicate(message + b"\n", _COMMAND_SECONDS)
            except subprocess.TimeoutExpired:
                raise DeliveryError(f"it did not end within {_COMMAND_SECONDS} seconds") from None
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
        if code := process.returncode:
            raise DeliveryError(f"exit code {code}" if code > 0 else f"signal {-code}")
