"""A line of JSON for each request. A thread writes them, so that no disk or pipe can hold up the node, or end it."""

import errno
import json
import logging
import os
import re
import sys
import threading
import time
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty, Full, Queue

import msgspec

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.times import iso
from ringcrawl.node.fetch.library import httpx
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.frontier.job import Job
from ringcrawl.protocol.codes import ErrorCode

log = logging.getLogger("ringcrawl")

_WAITING = 20_000  # lines, beyond which new ones are dropped
_BATCH = 500
_LAST_LINES = 2.0  # seconds that they get when the node stops
_SECRET = re.compile(
    r"([?&;][\w.%-]{0,64}?(?:pass(?:word|wd)?|pwd|secret|token|key|auth|sig(?:nature)?|credential|session|sess(?:ion)?_?id)=)"
    r"[^&;]+",
    re.IGNORECASE,
)


class Entry(msgspec.Struct, kw_only=True):
    time: str = ""  # when the request ended
    node: str = ""
    kind: str
    method: str = "GET"
    url: str
    status: int | None = None
    bytes: int = 0
    seconds: float = 0.0
    address: str | None = None
    code: str | None = None
    error: str | None = None


class RequestLog:
    """Appends to a file, which may be moved away or truncated at any time; "-" is standard output."""

    def __init__(self, path: str, node: str) -> None:
        self._path, self._node = path, node
        self._lines = Queue[bytes](_WAITING)  # an empty one ends the thread
        self._file: int | None = None
        self._lost, self._torn = 0, False
        try:
            self._open()
        except OSError as error:
            if error.errno not in (errno.ENXIO, errno.ENOSPC):  # a pipe's reader may yet come, and so may space
                raise RingcrawlError(f"cannot write the request log {path}: {error.strerror}") from None
        self._thread = threading.Thread(target=self._work, name="request log", daemon=True)
        self._thread.start()

    async def fetch(self, job: Job, url: str, post: bool, asking: Awaitable[Response]) -> Response:
        entry = Entry(kind=_kind(job, url), method="POST" if post else "GET", url=url)
        with self._timing(entry):
            response = await asking
            entry.status, entry.bytes = response.status, len(response.body)
            entry.address = str(response.address) if response.address else None
            if response.code is not ErrorCode.SKIPPED:
                entry.code, entry.error = response.code, response.error
        return response

    async def login(self, request: httpx.Request, asking: Awaitable[httpx.Response]) -> httpx.Response:
        """Only the origin is logged, since any other part of a script's request may be a secret."""
        entry = Entry(kind="login", method=request.method, url=f"{request.url.scheme}://{request.url.netloc.decode()}")
        with self._timing(entry):
            response = await asking
            entry.status, entry.bytes = response.status_code, len(response.content)
        return response

    @contextmanager
    def _timing(self, entry: Entry) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        except BaseException as error:
            entry.code = ErrorCode.UNREACHABLE if isinstance(error, Exception) else "cancelled"
            entry.error = type(error).__name__
            raise
        finally:
            entry.seconds = round(time.monotonic() - began, 3)
            if entry.code is not ErrorCode.WITHDRAWN:
                self.add(entry)

    def add(self, entry: Entry) -> None:
        entry.time, entry.node = iso(int(1000 * time.time())), self._node
        entry.url, entry.error = _SECRET.sub(r"\1***", entry.url), entry.error and _SECRET.sub(r"\1***", entry.error)
        line = json.dumps(msgspec.structs.asdict(entry), separators=(",", ":"))  # in ASCII, so it steers no terminal
        log.debug("%s", line)
        try:
            self._lines.put_nowait(f"{line}\n".encode())
        except Full:
            self._lose(1, "it is read too slowly")

    def close(self) -> None:
        with suppress(Full):
            self._lines.put(b"", timeout=_LAST_LINES)
            self._thread.join(_LAST_LINES)

    def _open(self) -> int:
        if self._path == "-":
            return sys.stdout.fileno()
        if self._file is not None:
            with suppress(FileNotFoundError):
                if os.path.samestat(os.stat(self._path), os.fstat(self._file)):
                    return self._file
            os.close(self._file)
            self._file, self._torn = None, False
        # Without O_NONBLOCK, opening a named pipe would wait for its reader.
        self._file = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NONBLOCK, 0o600)
        os.set_blocking(self._file, True)
        return self._file

    def _work(self) -> None:
        lines = [b"\n"]
        while all(lines):
            lines = [self._lines.get()]
            with suppress(Empty):
                while len(lines) < _BATCH:
                    lines.append(self._lines.get_nowait())
            if data := b"".join(lines):
                self._write(data)
        if self._file is not None:
            os.close(self._file)

    def _write(self, data: bytes) -> None:
        try:
            file = self._open()
            if self._torn:  # by a full disk; the next line stays whole
                os.write(file, b"\n")
                self._torn = False
            while data:
                written = os.write(file, data)
                self._torn, data = not data.endswith(b"\n", 0, written), data[written:]
        except OSError as error:
            self._lose(data.count(b"\n"), str(error.strerror))
        else:
            if self._lost and self._lines.empty():
                log.warning("the request log is written again, and lacks %d lines", self._lost)
                self._lost = 0

    def _lose(self, lines: int, why: str) -> None:
        if not self._lost:
            log.warning("lines of the request log %s are being dropped: %s", self._path, why)
        self._lost += lines


def _kind(job: Job, url: str) -> str:
    if job.robots:
        return "robots"
    if job.witness or job.page.task or url != job.url:
        return "other"
    if job.page.sitemap:
        return "sitemap"
    return "probe" if job.probe else "revisit" if job.revisit else "retry" if job.page.result else "page"
