"""What a revisit needs of the stored page: the headers that make it conditional, and the old page to read again."""

import re

import msgpack

from ringcrawl.node.frontier.job import Job
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.parse.job import Document
from ringcrawl.node.plugins.recrawl.versions import differs, is_page
from ringcrawl.node.plugins.recrawl.visits import MAX_VALIDATOR, visits_of
from ringcrawl.node.runtime.hooks import RuntimeHooks, Visit
from ringcrawl.node.runtime.stored import stored_document
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.records import Body, Outcome, Page

FINGERPRINT = f"{__package__}.fingerprint:annotate"
_HEADERS = [
    re.compile(rb"^%s:[ \t]*+([ -~]{1,%d})\r?$" % (name, MAX_VALIDATOR), re.IGNORECASE | re.MULTILINE)
    for name in (b"etag", b"last-modified", b"date")
]


class Conditions(RuntimeHooks):
    def follows_up(self, job: Job) -> bool:
        return job.revisit

    def headers(self, job: Job, headers: dict[str, str]) -> dict[str, str]:
        stored = self.core.store.get(job.page.host_id, job.page.key)
        return (
            headers | conditions(job.page, self.core.store.head(stored)) if stored and stored.body_digest else headers
        )

    async def after_fetch(self, visit: Visit, answer: Answer) -> Answer:
        page = visit.job.page
        if body := to_read_again(self.core.store, page, answer, self.core.rules.hooks.revisits.endless):
            new = visit.document  # the old page is read within the same limits
            old = to_fingerprint(page, body, new.annotators, max_size=new.max_size, sizes=new.sizes, agent=new.agent)
            return answer._replace(before=(await visit.parse(old)).annotations)
        return answer


def validators(head: bytes) -> tuple[str, str]:
    """ETag and Last-Modified, each "" unless it can be sent back."""
    tag, modified, date = (match[1].decode().strip() if (match := each.search(head)) else "" for each in _HEADERS)
    # A page that was written in the second of its fetch may have been written again within that second.
    return tag, "" if modified == date else modified


def conditions(page: Page, head: bytes) -> dict[str, str]:
    result, visits = page.result, visits_of(page)
    if result is None or result.outcome != Outcome.FETCHED or result.redirect or page.post:
        return {}
    tag, date = visits.validators if visits and visits.basis == result.fetched_at else validators(head)
    return {name: value for name, value in (("If-None-Match", tag), ("If-Modified-Since", date)) if value}


def to_read_again(store: Store, page: Page, answer: Answer, watching: bool) -> Body | None:
    """The stored body, if this answer calls for its fingerprint and it has none, or one that says "changed".

    That one may have been made under other settings, or by the rules of an earlier release.
    """
    old, parsed, status = page.result, answer.parsed, answer.response.status
    if old is None or not is_page(old) or status is None or status >= 500:
        return None
    if (entry := store.get(page.host_id, page.key)) is None:
        return None
    if "fingerprint" in (before := store.annotations(entry)):
        after = msgpack.unpackb(parsed.annotations) if parsed and parsed.annotations else {}
        wanted = "fingerprint" in after and differs(before, after)
    else:
        same = status == 304 or (parsed and parsed.checksum == old.checksum and not answer.dom)
        wanted = not same or (watching and ((visits := visits_of(page)) is None or visits.hub is None))
    return store.body(entry, earlier=False) if wanted else None


def to_fingerprint(page: Page, body: Body, annotators: dict[str, object], **options: object) -> Document:
    assert page.result
    return stored_document(page, body, annotators=annotators | {FINGERPRINT: page.result.fetched_at / 1000}, **options)
