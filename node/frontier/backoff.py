"""Backing off from a host that is slow or failing. The wait is stored, so the host's next owner keeps to it."""

from ringcrawl.node.fetch.robots import Robots
from ringcrawl.node.frontier.host import LONGEST_WAIT
from ringcrawl.node.frontier.job import Job
from ringcrawl.node.frontier.results import failure_of
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.records import Fact

BACKOFF = "pace seconds"  # the key of the fact
_PROBE_AFTER = 5  # failures in a row, after which robots.txt is fetched again to tell a dead host from bad pages


def adapt(store: Store, job: Job, base: str, answer: Answer, robots: Robots | None, delay: float) -> Fact | None:
    """Set the wait before the host's next request. Returns the fact to be stored, if the back-off has changed."""
    host, response, crawl_delay = job.host, answer.response, job.crawl_delay
    if job.robots:
        # Until the file is read, the back-off of the host's last owner is the best guess.
        crawl_delay = min(robots.crawl_delay or 0.0, LONGEST_WAIT) if robots else host.backoff
    if job.robots and host.failures >= _PROBE_AFTER and response.status and response.status < 429:
        host.slow = 0.0
    wait = host.answered(response, crawl_delay, delay, answer.at)
    if not job.robots and (response.status or 0) >= 400 and (asked := response.retry_after or 0) > LONGEST_WAIT:
        failure = failure_of(response)
        failure = failure._replace(message=f"{failure.message}, and a request to wait {asked:.0f} s")
        host.give_up(base, failure, answer.at + asked)
    elif not job.robots and host.failures >= _PROBE_AFTER:
        if response.status == 429:
            host.failures = 0
        else:
            host.attempt(base)
    backoff = wait if wait > delay else 0.0
    if abs(backoff - host.backoff) <= 0.001:
        return None
    fact = store.fact(host.id, BACKOFF)
    host.backoff = backoff
    return Fact(BACKOFF, host.id, fact.serial + 1 if fact else 0, f"{backoff:.3f}")
