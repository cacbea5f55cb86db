"""One request that the frontier has chosen."""

from dataclasses import dataclass

from ringcrawl.node.frontier.host import Host
from ringcrawl.protocol.records import Page


@dataclass(slots=True, eq=False)
class Job:
    url: str
    page: Page  # the page that is fetched, or that waits for this robots.txt
    host: Host
    robots: bool
    counts_page: bool  # it newly counts against the page limits
    crawl_delay: float = 0.0
    probe: bool = False  # only the status is wanted
    revisit: bool = False  # the page has a result, with which the answer is compared
    witness: bool = False  # it tests for an outage, and nothing is recorded
    suspended: bool = False  # its request has failed, and it is not yet known whose fault that was
