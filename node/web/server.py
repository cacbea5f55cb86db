"""Serves the page. Run as a module, it reads its `ServerPlan` as one line of JSON, and ends when its input does."""

import os
import signal
import socket
import sys
import threading

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, even during the imports

import msgspec
import uvicorn

from ringcrawl.node.web.app import application
from ringcrawl.node.web.plan import ServerPlan


def _start(plan: ServerPlan) -> threading.Thread:
    """Outside the main thread, uvicorn leaves the signals alone."""
    config = uvicorn.Config(
        application(plan),
        log_level="error",
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
    )
    listener = socket.socket(fileno=os.dup(plan.descriptor))
    thread = threading.Thread(target=uvicorn.Server(config).run, args=([listener],), daemon=True)
    thread.start()
    return thread


def serve(plan: ServerPlan) -> None:
    _start(plan).join()


if __name__ == "__main__":
    if line := sys.stdin.buffer.readline():
        given = msgspec.json.decode(line, type=ServerPlan)
        _start(given)
        os.close(given.descriptor)
        sys.stdin.buffer.read()
    os._exit(0)
