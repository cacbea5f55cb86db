"""`ringcrawl demo`: a ring at work on a small web that is served from this process."""

import tempfile
import threading
import time
from collections.abc import Callable
from typing import Any

import click

from ringcrawl.node.api.ring import LocalRing
from ringcrawl.node.cli import report
from ringcrawl.node.cli.common import count, say
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.protocol.messages import Status


def _until(ring: LocalRing, holds: Callable[[Status], bool]) -> None:
    while not holds(status := ring.status()):
        time.sleep(0.1)
    say("\n".join(["", *(f"    {line}" for line in report.members(status)), ""]))


@click.command()
def demo() -> None:
    """Watch three nodes crawl a built-in site, lose a node and gain one."""
    from ringcrawl.node.cli.demo_site import PAGES, SITES, Web

    with Web() as web, tempfile.TemporaryDirectory(prefix="ringcrawl-demo-") as data:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        settings: dict[str, Any] = {
            "seeds": [web.url(0)],
            "scope": "any",
            "delay": 0.25,
            "allow_networks": ["127.0.0.1"],
        }
        say(f"Three nodes crawl {PAGES} pages on {SITES} hosts, all on this machine.")
        with LocalRing(data, 3, cluster={"failure_timeout": 2}, **settings) as ring:
            _until(ring, lambda status: len(web.hits) > PAGES / 5)
            say("Killing n2 and deleting its disk. Its hosts pass to their successors, which hold copies.")
            ring.kill("n2", wipe=True)
            _until(ring, lambda status: status.replicated and any(node.state == "dead" for node in status.nodes))
            say("Adding n4. It takes its share of the hosts from the others.")
            ring.add()
            _until(ring, lambda status: status.ended)
            titles = {record["title"] for record in ring.records()}
        web.shutdown()
    found = sum(f"Page {number}" in titles for number in range(PAGES))
    again = count(web.hits.total() - len(web.hits), "page")
    say(f"The export has {found} of the {PAGES} pages; {again} had to be fetched again.")
    if found < PAGES:
        raise RingcrawlError("pages were lost")
