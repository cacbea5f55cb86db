"""A page's selector answers as parsel's own does."""

import pytest
from parsel import Selector

from ringcrawl.node.parse.scraping import html_selector

PAGE = "<!--first--><html><body><p>12<!-- -->.50<b>new</b> each<!--<i>old</i>--></p></body></html><!--cached-->"


@pytest.mark.parametrize("query", ["//comment()", "//p/text()", "string(//p)", "//p", "//body/node()"])
def test_comments_are_kept(query):
    assert html_selector(PAGE).xpath(query).getall() == Selector(PAGE).xpath(query).getall()


@pytest.mark.parametrize("depth", [0, 3000])
def test_a_match_can_be_dropped(depth):
    selector = html_selector("<div>" * depth + "<p>one<b>two</b> three")
    selector.css("b").drop()
    assert selector.xpath("string(//p)").get() == "one three"
