"""A crawl of a database behind a search form, with the shipped core and parser on a virtual clock."""

from ringcrawl.node.config.settings import ClusterSettings, CrawlSettings
from ringcrawl.node.engine.core import STEP, Core
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.parse.document import parse
from ringcrawl.node.parse.job import Document
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.records import Store
from ringcrawl.ring.view import Member, MemberState
from tests.support.databases import Database

SHARE = 0.9


def crawl(database: Database, size: int) -> int | None:
    """Crawl to the end. Returns the queries that were made until the results had listed the share of the records."""
    me = Member("n1", 0, MemberState.UP, "store", "n1", "", 1.0)
    core, now, needed = Core(Store(connect(None)), me, [me], ClusterSettings(), 0.0), 0.0, None
    core.propose(CrawlSettings(forms=True, delay=0))
    core.add_seeds([("http://archive.test/", False)])
    while not core.ending.ended:
        core.step(now := now + STEP)
        while job := core.take(now, now):
            response, parsed = Response(404), None
            if body := database.answer(job.url):
                document = Document(job.url, "text/html", "", [], None, body, 2**20, "ringcrawl", False)
                document.annotators = core.rules.annotators(job.page)
                response, parsed = Response(200, body=body), parse(document)
            core.finish(job, Answer(response, parsed, now, now), now)
            if needed is None and len(database.listed) >= SHARE * size:
                needed = len(database.queries)
    return needed
