"""Serves the page. Run as a module, it gets its `ServerPlan` from its parent, and ends when its input does."""

import os
import socket
import threading

import uvicorn

from ringcrawl.node.common.child import receive
from ringcrawl.node.web.app import Site, application
from ringcrawl.node.web.plan import ServerPlan


def _start(site: Site, plan: ServerPlan) -> threading.Thread:
    """Outside the main thread, uvicorn leaves the signals alone."""
    config = uvicorn.Config(
        application(site, plan),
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
    _start(Site(plan), plan).join()


if __name__ == "__main__":
    sites = []
    for given in receive(ServerPlan):
        sites.append(Site(given))
        _start(sites[-1], given)
        os.close(given.descriptor)
    for site in sites:
        site.close()
    os._exit(0)
