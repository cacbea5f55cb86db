import io
import resource
import shutil
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from msgspec.structs import replace
from PIL import Image

from ringcrawl.node.cli import report
from ringcrawl.node.cli.export import summary
from ringcrawl.node.client.pages import Pages
from ringcrawl.node.client.stopped import Stopped
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.packing import pack
from ringcrawl.node.common.states import State
from ringcrawl.node.common.times import iso
from ringcrawl.node.export import details, why
from ringcrawl.node.export.names import file_name
from ringcrawl.node.export.output import Output
from ringcrawl.node.export.record import content, fields
from ringcrawl.node.export.rows import with_details
from ringcrawl.node.export.selection import Selection
from ringcrawl.node.export.source import Export, Options
from ringcrawl.node.parse.job import Content, pack_content
from ringcrawl.protocol.codes import ErrorCode
from tests.support.command import run
from tests.support.web import Reply, Web, page, plain, redirect
from tests.unit.export.test_duplicates import prose

TITLE = 'a: "b" \\ #c --- {d} \x7f \u6587'
NOINDEX = '<meta name="robots" content="noindex">'


def article(text, title="Article", head=""):
    body = f'<nav><a href="/">Navigation</a></nav><main><h1>Heading</h1><p class="x">{text}</p></main>'
    return f"<!doctype html><html lang=en><title>{title}</title>{head}<body>{body}"


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    folder, picture = tmp_path_factory.mktemp("corpus"), io.BytesIO()
    Image.new("RGB", (3, 2)).save(picture, "PNG")
    with Web(hosts=2) as web:
        a, b = web.sites
        a["/one"], b["/one-copy"], b["/one-edit"] = (
            article(prose(1)),
            article(prose(1)),
            article(prose(1)) + "<!-- 2 -->",
        )
        a["/n"] = article(prose(1), head=NOINDEX)
        a["/two"] = article(prose(2), TITLE)
        a["/print"] = article(prose(2), head='<link rel="canonical" href="/moved">')
        a["/moved"] = redirect("/two")
        a["/notes.txt"] = plain("Some notes")
        a["/feed"] = Reply("<rss><channel><title>News</title></channel></rss>", type="application/rss+xml")
        a["/dot.png"] = Reply(picture.getvalue(), type="image/png")
        a["/"] = page(*a.routes, *map(b.url, b.routes), "/gone", title="Home")
        b["/"] = page(head=NOINDEX)
        flags = "--delay", 0, "--nodes", 2, "--data", folder / "data", "--field", "x=.x"
        run("crawl", a.url(), b.url(), *flags, "--format", "markdown", "-o", folder / "corpus")
    with Stopped(folder / "data") as stopped:
        yield SimpleNamespace(a=a, b=b, corpus=folder / "corpus", pages=Pages(stopped))


def corpus(folder):
    parts = (path.read_text()[4:].split("\n---\n", 1) for path in Path(folder).rglob("*.md"))
    return {(matter := yaml.safe_load(head))["url"]: matter | {"body": body} for head, body in parts}


def altered(pages, change):
    """The crawl, with `change` applied to each record."""

    def records(*args, keep=lambda _: True, **options):
        return filter(keep, map(change, pages.all(*args, **options)))

    return SimpleNamespace(all=records, info=pages.info, shortfall=None)


def with_result(found, **changes):
    return found._replace(page=replace(found.page, result=replace(found.page.result, **changes)))


def test_a_crawl_becomes_a_corpus(crawl):
    a, b, files = crawl.a, crawl.b, corpus(crawl.corpus)
    assert set(files) == set(map(a.url, ["/", "/one", "/two", "/notes.txt"]))
    one, two = files[a.url("/one")], files[a.url("/two")]
    assert one["duplicates"] == [b.url("/one-copy"), b.url("/one-edit")]
    assert (two["title"], two["duplicates"], two["fields"]) == (TITLE, [a.url("/print")], {"x": [prose(2)]})
    assert "# Heading" in one["body"]
    assert "Navigation" not in one["body"]


def test_only_a_changed_file_is_written_again(crawl):
    def fetched_again(found):
        if found.page.key.endswith("/two"):
            found = found._replace(body=found.body and replace(found.body, dom=pack(article("News").encode())))
        return with_result(found, fetched_at=2**43) if found.page.result else found

    def files():
        return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in Path("out").rglob("*.md")}

    shutil.copytree(crawl.corpus, "out")
    before = files()
    Output("out", "markdown", Options(selectors={"x": ".x"})).write(altered(crawl.pages, fetched_again))
    after = files()
    assert [name for name in before if before[name] != after[name]] == ["two.md"]
    for file in corpus("out").values():
        assert file["content_hash"] == "sha256:" + sha256(file["body"][1:].encode()).hexdigest()


def test_duplicates_are_found_among_the_chosen(crawl):
    options = Options(Selection(["200"], urls=["/one-|/n$|/two|/print"]), details=("duplicate_of",))
    found = {found.page.key: more["duplicate_of"] for found, more in with_details(Export(crawl.pages, options))}
    a, b = crawl.a.url, crawl.b.url
    kept = dict.fromkeys([b("/one-copy"), a("/n"), a("/two")])
    assert found == kept | {b("/one-edit"): b("/one-copy"), a("/print"): a("/two")}


def test_since_updates_a_folder(crawl):
    a, b, later = crawl.a.url, crawl.b.url, 2**43
    shutil.copytree(crawl.corpus, "out")

    def change(found):
        return with_result(found, fetched_at=later, noindex=True) if found.page.key == a("/one") else found

    out = Output("out", "markdown", Options(Selection(since=iso(later))))
    said = summary(out, out.write(altered(crawl.pages, change)))
    assert said.startswith("Wrote 1 page to out; left out 2: ")
    assert "1 noindex" in said
    assert "1 duplicate" in said
    assert set(corpus("out")) == {a("/"), a("/two"), a("/notes.txt"), b("/one-copy")}
    assert Path("out", file_name(b("/one-copy"), ".md")).exists()


@pytest.mark.parametrize(
    ("filters", "paths"),
    [
        ({"statuses": ["3xx, DEAD"]}, {"/moved", "/gone"}),
        ({"statuses": ["400-499"], "urls": ["on"]}, {"/gone"}),
        ({"statuses": ["200"], "types": ["text", "image/*"]}, {"/notes.txt", "/dot.png"}),
        ({"since": "1h", "urls": ["two$"]}, {"/two"}),
        ({"since": "2999-01-01"}, set()),
    ],
)
def test_filters(crawl, filters, paths):
    found = Export(crawl.pages, Options(Selection(**filters))).found()
    assert {found.page.key for found in found} == set(map(crawl.a.url, paths))


def test_mistakes_are_refused_at_once():
    for name, form, options in [
        ("-", "jsonl", Options(details=("colour",))),
        ("-", "jsonl", Options(selectors={"x": "p["})),
        ("-", "markdown", Options()),
        ("no/such/folder.jsonl", "jsonl", Options()),
    ]:
        with pytest.raises(RingcrawlError):
            Output(name, form, options)


def test_a_page_that_kills_its_worker_costs_only_its_details(crawl, monkeypatch):
    Path("fragile.py").write_text(
        "import os\nfrom ringcrawl.node.export.worker import DeriveJob, main, work\n"
        "main(DeriveJob, lambda job: os.abort() if job.url.endswith('/one') else work(job))"
    )
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()), prepend=":")
    monkeypatch.setattr(details._Derivers, "module", "fragile")

    def rendered(found):
        built = found.body and found.page.key.endswith("/two")
        return found._replace(body=replace(found.body, dom=pack(b"<p class=x>Built"))) if built else found

    said = []
    export = Export(altered(crawl.pages, rendered), Options(selectors={"x": ".x"}), said.append)
    found = {found.page.key: more["fields"]["x"] for found, more in with_details(export)}
    assert list(found) == [found.page.key for found in export.found()]
    assert [found[crawl.a.url(path)] for path in ("/one", "/two", "/print")] == [[], ["Built"], [prose(2)]]
    assert len(said) == 1
    assert "1 page could not" in said[0]


def test_an_unread_file_is_read_at_export(crawl):
    def unread(found):
        if found.page.key.endswith(".png"):
            found = next(f for f in crawl.pages.all(False, True) if f.page.key == found.page.key)
            found = with_result(found, error="unread", code=ErrorCode.MISSING_EXTRA)
            return found._replace(state=State.UNREAD, content=pack_content(Content()))
        return found

    (found,) = Export(altered(crawl.pages, unread), Options(Selection(types=["image"]))).found()
    assert (fields(found)["error"], content(found).file["width"]) == (None, 3)


def test_a_full_disk_leaves_the_earlier_export(crawl):
    Path("pages.jsonl").write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        with pytest.raises(RingcrawlError, match="cannot write"):
            Output("pages.jsonl", "jsonl", Options()).write(crawl.pages)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"pages.jsonl": "old"}


def test_a_narrower_export_counts_what_it_deletes(crawl):
    shutil.copytree(crawl.corpus, "out")
    before = len(corpus("out"))
    out = Output("out", "markdown", Options(Selection((), (), ("notes",), None)))
    assert summary(out, out.write(crawl.pages)).endswith(f" Deleted {before - 1} files of an earlier export.")


def test_a_database_that_cannot_be_written_is_named(crawl):
    out, limits = Output("a.sqlite", "sqlite", Options()), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        with pytest.raises(RingcrawlError, match=r"cannot write a\.sqlite"):
            out.write(crawl.pages)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_an_extra_that_has_come_is_not_asked_for(crawl):
    found = next(found for found in crawl.pages.all(False) if found.page.key.endswith(".png"))
    found = with_result(found, error="unread", code=ErrorCode.MISSING_EXTRA)._replace(state=State.UNREAD)
    (advice,) = report.advice(SimpleNamespace(counts={"UNREAD": 1}))
    for text in (advice, why.explain(found, crawl.pages.info.settings)["reason"]):
        assert "exports read" in text and "pip" not in text
