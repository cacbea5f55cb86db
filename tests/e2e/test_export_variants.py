"""A corpus leaves a duplicate out only if it adds nothing to the page that is kept."""

from tests.e2e.test_export_corpus import article, corpus
from tests.support.command import run
from tests.support.web import Web, page
from tests.unit.export.test_duplicates import prose


def test_a_corpus_keeps_whatever_stands_on_one_page_only():
    first = '<link rel="canonical" href="/story">'
    manual = f'{prose(1)} <a href="#top">Up</a> <a href="next.html">Next</a><p>The limit is'
    pages = {
        "/v1/limits": article(f"{manual} 5."),
        "/v1/mirror/limits-copy": article(f"{manual} 5."),
        "/v2/limits": article(f"{manual} -5."),
        "/v2/limits?ref=menu": article(f"{manual} -5."),
        "/story": article(f"{prose(2)}<p>{prose(3)}"),
        "/story?page=2": article(prose(4), head=first),
        "/story?teaser": article(prose(2), head=first),
        "/lamp/1": article(f'{prose(5)} <img src="/red.jpg" alt="Lamp">'),
        "/lamp/2": article(f'{prose(5)} <img src="/blue.jpg" alt="Lamp">'),
    }
    post, entry = f"<h1>Quay</h1><p>{prose(6)}", f'<h2><a href="/posts/quay">Quay</a></h2><p>{prose(6)}'
    rows = ["<tr><td>a.txt<td>1", "<tr><td>b.txt<td>2"]
    table = '<h1>Files</h1><table><tr><th><a href="?by={}">Name</a><th>Size{}</table>'
    mains = {
        "/posts/quay": post,
        "/2026/05/": f"<h1>May</h1>{entry}",
        "/tag": f"<h1>Tag</h1><p>About quays.</p>{entry}",
        "/files": table.format("down", "".join(rows)),
        "/files?by=down": table.format("up", "".join(rows[::-1])),
    }
    pages |= {path: f"<title>Port</title><main>{main}</main>" for path, main in mains.items()}
    pages["/files?by=up"] = pages["/files"]
    menu = f'<html lang="en"><nav><a href="/">{prose(7)}</a></nav>'
    pages["/zh"] = f"{menu}<p>港务局星期一表示，这座老旧的平转桥将继续关闭，直到春季大潮过去为止。"
    with Web() as web:
        (site,) = web.sites
        for path, html in (pages | {"/": page(*pages)}).items():
            site[path] = html
        run("crawl", site.url(), "--delay", 0, "--format", "markdown", "-o", "corpus")
    files = corpus("corpus")
    copies = {"/v1/limits": "/v1/mirror/limits-copy", "/v2/limits": "/v2/limits?ref=menu", "/story": "/story?teaser"}
    assert files.pop(site.url("/files"))["duplicates"] == [site.url("/files?by=down"), site.url("/files?by=up")]
    assert files.pop(site.url("/zh"))["language"] == "zh"
    others = ["/", "/story?page=2", "/lamp/1", "/lamp/2", "/posts/quay", "/tag"]
    assert set(files) == set(map(site.url, [*copies, *others]))
    assert {url: file["duplicates"] for url, file in files.items() if "duplicates" in file} == {
        site.url(kept): [site.url(copy)] for kept, copy in copies.items()
    }
    variants = {"/v2/limits": "/v1/limits", "/story?page=2": "/story", "/lamp/2": "/lamp/1", "/tag": "/posts/quay"}
    assert {url: file["duplicate_of"] for url, file in files.items() if "duplicate_of" in file} == {
        site.url(variant): site.url(first) for variant, first in variants.items()
    }
    assert "The limit is -5." in files[site.url("/v2/limits")]["body"]
