"""The selector that users' code gets for a page, which answers as Scrapy's does."""

from lxml import etree, html
from parsel import Selector

from ringcrawl.node.parse.trees import stored_root

_PARSER = etree.HTMLParser(encoding="utf-8", huge_tree=True, collect_ids=False)
# `Selector.drop` needs these classes. lxml.html's own parser would choose each element's in Python.
_PARSER.set_element_class_lookup(etree.ElementDefaultClassLookup(html.HtmlElement, html.HtmlComment))


def html_selector(markup: str) -> Selector:
    return Selector(root=stored_root(markup, _PARSER), type="html")


def xml_selector(markup: str) -> Selector:
    return Selector(markup, type="xml")
