"""A mistake gets a non-zero exit and a message that names it, with no traceback and nothing left behind."""

import os
import shlex
from pathlib import Path

import pytest

from tests.support.command import SECRET, free_address, run
from tests.support.web import Reply, Web, plain, redirect

EXAMPLE = Path(__file__).parents[2] / "cluster.example.toml"
MISTAKES = {
    "crawl": "no seeds",
    "crawl ftp://localhost/": "ftp://localhost/",
    "crawl seeds.txt": "-i seeds.txt",
    "crawl -i seeds.txt": "seeds.txt: line 2",
    "crawl -i missing.txt": "missing.txt",
    "crawl URL --config typo.toml": "'max_dept'; did you mean max_depth?",
    "crawl URL --config seeds.txt": "seeds.txt is not valid TOML",
    "crawl URL --delay soon": "--delay",
    "crawl URL --exclude *.pdf": "*.pdf",
    "crawl URL --nodes 0": "--nodes",
    "crawl URL -o missing/pages.jsonl": "missing/pages.jsonl",
    "crawl URL -o pages.docx": "pages.docx",
    "crawl URL --data seeds.txt": "seeds.txt",
    "init a": "NAME=HOST:PORT",
    "node --name a": "cluster.toml",
    "node --name a --config EXAMPLE": "placeholder",
    "node --name z --config ring.toml": "--address",
    "seed": "no seeds",
    "status": "no crawl in ringcrawl-data",
    "status --config ring.toml --data here": "not both",
    "status --peer 127.0.0.1:1": "--config",
    "export --data seeds.txt": "seeds.txt",
    "export --data damaged": "damaged/store.sqlite",
    "set --scope everything": "everything",
}


@pytest.mark.parametrize(("line", "words"), MISTAKES.items(), ids=list(MISTAKES))
def test_mistakes(line, words):
    url = f"http://{free_address()}/"
    Path("seeds.txt").write_text(f"{url}\nnot a url\n")
    Path("typo.toml").write_text("[crawl]\nmax_dept = 3\n")
    Path("ring.toml").write_text(f"[cluster]\nsecret = '{SECRET}'\n[[peers]]\nname = 'a'\naddress = '{free_address()}'")
    Path("damaged").mkdir()
    Path("damaged/store.sqlite").write_text("not a database " * 100)
    before = os.listdir()
    command = run(*({"URL": url, "EXAMPLE": EXAMPLE}.get(word, word) for word in shlex.split(line)), code=None)
    assert command.returncode > 0 and command.out == ""
    assert words in command.err
    assert os.listdir() == before


def test_a_crawl_without_a_page_fails_and_says_why():
    with Web(hosts=3) as web:
        gone, forbidden, circle = web.sites
        gone["/"], gone["/new"] = redirect("/new"), Reply(status=404)
        forbidden["/robots.txt"] = plain("User-agent: *\nDisallow: /")
        circle["/"], circle["/b"] = redirect("/b"), redirect("/")
        causes = {
            gone.url(): "HTTP 404",
            forbidden.url(): "forbidden by robots.txt",
            circle.url(): "go round in a circle",
            f"http://{free_address()}/": "refused",
        }
        error = run("crawl", *causes, "--delay", 0, "--retries", 0, code=1).err
    lines = dict(line.strip().split(": ", 1) for line in error.partition("no seed gave a page:\n")[2].splitlines())
    assert lines.keys() == causes.keys() and all(causes[url] in lines[url] for url in causes)
