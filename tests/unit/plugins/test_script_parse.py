"""What `parse` can do with its page, and may yield."""

import sys

import pytest

from ringcrawl.node.parse.document import parse
from ringcrawl.node.parse.job import Document
from ringcrawl.node.plugins.script.loading import Source
from ringcrawl.node.plugins.script.output import ANNOTATOR, Call, output_in

LINKS = b'<a href="a">A</a><a name="top"></a><a href="mailto:ann@shop.example"></a><a href="/b#c">B</a>'


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path])
    monkeypatch.setattr("signal.alarm", lambda _: None)  # the alarm is pytest's
    monkeypatch.setattr("ringcrawl.node.plugins.script.annotate._prepare", lambda: None)

    def run(expression, body=LINKS, kind="text/html"):
        source = Source.of("/s.py", {"s.py": f"import array\ndef parse(page): return {expression}"})
        call = Call(source, 0, "", None, b"", 0)
        document = Document("http://shop.example/x/", kind, "", [], None, body, 10**6, "", False)
        document.annotators = {ANNOTATOR: call}
        return output_in(parse(document).annotations)

    return run


@pytest.mark.parametrize("links", ["css='a'", "xpath='//a/@href'", "page.css('a')", "page.links"])
def test_follow_all_passes_over_what_leads_nowhere(run, links):
    urls = [url for url, _, _ in run(f"page.follow_all({links})").requests]
    assert urls == ["http://shop.example/x/a", "http://shop.example/b"]


@pytest.mark.parametrize("query", ["a", "nothing"])
def test_follow_refuses_a_list_of_matches(run, query):
    output = run(f"page.follow(page.css('{query}'))")
    assert "use page.follow_all" in output.error and not output.requests


def test_views_iterators_and_arrays_are_lists(run):
    item = (
        "{'a': map(str.upper, page.jmespath('*.name').getall()), 'b': page.json().keys(), 'c': array.array('i', [1])}"
    )
    assert run(item, b'{"k": {"name": "tea"}}', "application/json").decoded() == [{"a": ["TEA"], "b": ["k"], "c": [1]}]


def test_an_item_that_no_export_could_read_costs_only_its_page(run):
    assert not run("{'wide': page.json()}", b"[%b[]]" % (b"[]," * 500), "application/json").error
    assert "at most 200 deep" in run("{'deep': page.json()}", b"[" * 200 + b"]" * 200, "application/json").error
