"""A site changes at random, and a copy of its chunks is updated now and then. All but the processes is real."""

import json
import random
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from ringcrawl.node.client.pages import Found
from ringcrawl.node.common.states import State
from ringcrawl.node.common.times import iso
from ringcrawl.node.export import details, unread, worker
from ringcrawl.node.export.output import Output
from ringcrawl.node.export.selection import Selection
from ringcrawl.node.export.source import Options
from ringcrawl.node.parse.job import Document
from ringcrawl.node.parse.worker import parse
from ringcrawl.node.plugins.recrawl.versions import retired, with_earlier
from ringcrawl.node.store.versions import earlier
from ringcrawl.protocol.records import Body, Outcome, Page, Result

SITE = "https://a.test"
PATHS = ["/a", "/bb", "/ccc", "/dddd"]


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    for module, work in ((details, worker.work), (unread, parse)):

        def spread(_, records, job_of, work=work, **__):
            return ((found, (job := job_of(found)) and work(job)) for found in records)

        monkeypatch.setattr(module, "spread", spread)


class Crawl:
    shortfall = None
    info = SimpleNamespace(private=False, settings={"max_size": 2**20, "user_agent": "test", "type_sizes": {}})

    def __init__(self, keep):
        self.keep, self.now, self.records = keep, 1000, {}

    def all(self, *_, keep=None, **__):
        return filter(keep, list(self.records.values()))

    def store(self, path, html, status=200):
        self.now += 1000
        url, to = SITE + path, f"{SITE}/a" * (status == 301)
        read = parse(Document(url, "text/html", "", [], None, html.encode(), 2**20, "test", False))
        outcome = Outcome.DEAD if status == 404 else Outcome.FETCHED
        result = Result(outcome, True, 1, self.now, "", status, "text/html", to, noindex=read.noindex, kind="html")
        body = Body(b"HTTP/1.1 200 OK\r\n\r\n", html.encode(), False, "", read.content, b"")
        if old := self.records.get(url):
            was = old.page.result
            result = replace(result, version=was.version + 1, first_at=was.first_at or was.fetched_at)
            past = [retired(was, old.body, {}, self.now), *earlier(old.body)]
            body = with_earlier(replace(retired(result, body, {}, 0), body=body), past, self.keep)
        state = {200: State.FETCHED, 301: State.REDIRECT, 404: State.DEAD}[status]
        self.records[url] = Found(Page(url, 1, 1, result=result), state, read.content, body)

    def export(self, since=None, statuses=()):
        Output("out", "chunks", Options(Selection(statuses, since=since and iso(since)))).write(self)
        return [json.loads(line) for line in Path("out").read_text().splitlines()]


def post(name, sections, head=""):
    body = "".join(f"<h2 id=s{n}>Part {n}</h2><p>The {name} has news number {n}.</p>" for n in sections)
    return f"<title>{name}</title>{head}<meta name=generator content=sphinx><h1>{name}</h1><p>About {name}.</p>{body}"


def change(crawl, rng):
    name, path = rng.choice(["Ferry", "Tug", "Yacht"]), rng.choice(PATHS)
    sections = rng.choice([[1], [1, 2], [2, 3], [1, 1]])
    heads = ["", "", "", "<meta name=robots content=noindex>", f"<link rel=canonical href={rng.choice(PATHS)}>"]
    if rng.random() < 0.1:
        crawl.store("/tag/x", f"<main><h1>Tag</h1><h2><a href={path}>{name}</a></h2><p>About {name}.</p></main>")
    else:
        crawl.store(path, post(name, sections, rng.choice(heads)), rng.choice([200] * 8 + [301, 404]))


@pytest.mark.parametrize("seed", range(6))
def test_updates_add_up_to_the_full_export(seed):
    rng, crawl = random.Random(seed), Crawl(keep=[0, 1, 5, 99][seed % 4])
    copy, synced, statuses = {}, 1, rng.choice([[], ["200"]])
    for _ in range(25):
        for _ in range(rng.choice([1, 1, 2, 4])):
            change(crawl, rng)
        for line in crawl.export(max(1, synced - rng.choice([0, 0, 3000])), statuses):
            if "keep" in line:
                copy = {id: old for id, old in copy.items() if old["page"] != line["page"] or id in line["keep"]}
            else:
                copy[line["id"]] = line
        synced = crawl.now + 1
        assert copy == {chunk["id"]: chunk for chunk in crawl.export(None, statuses)}


def test_an_update_has_only_what_changed():
    crawl = Crawl(keep=5)
    crawl.store("/a", post("Ferry", [1, 2]))
    crawl.store("/b", post("Tug", [1]))
    synced = crawl.now + 1
    assert crawl.export(synced) == []
    crawl.store("/a", post("Ferry", [1, 4]))
    crawl.store("/a", post("Ferry", [3, 1]))
    added, page = crawl.export(synced)
    assert added["url"] == f"{SITE}/a#s3"
    assert page == {"page": f"{SITE}/a", "keep": [each["id"] for each in crawl.export() if each["title"] == "Ferry"]}
